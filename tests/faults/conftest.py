import pytest

from tests.faults.topologies import Plain, as_variables
from tests.servers import Server

QUICK = {"planning_lease": 1, "sweep_interval": 0.1, "log_level": "debug"}


@pytest.fixture
def serve(tmp_path):
    """Starts `topk serve` processes with the given settings, and kills them after the test."""
    servers = []

    def start(wait=True, **settings):
        servers.append(Server(tmp_path, env=as_variables(QUICK | settings)))
        return servers[-1].start(wait)

    yield start
    for server in servers:
        server.kill()
        print(server.log[-4000:])  # Shown only if the test failed.


@pytest.fixture
def plain(tmp_path):
    with Plain(tmp_path) as topology:
        yield topology
