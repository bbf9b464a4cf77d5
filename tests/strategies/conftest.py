from tests.client.helpers import client, server  # noqa: F401
