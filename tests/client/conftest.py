import pytest

from tests.client.helpers import awaited_client, server  # noqa: F401
from topk_client import TopKClient


@pytest.fixture(params=[TopKClient, awaited_client], ids=["blocking", "asyncio"])
def connect(request):
    return request.param


@pytest.fixture
def client(connect, server):  # noqa: F811
    with connect(server.address) as connected:
        yield connected
