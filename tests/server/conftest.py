import pytest
import redis

from tests.server.replica import running_replica
from tests.servers import running_store
from topk_server.planners import Planners


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(None, id="valkey"),
        pytest.param("redis-server", id="redis", marks=pytest.mark.tools),
    ],
)
def store_url(request, tmp_path_factory):
    with running_store(tmp_path_factory.mktemp("store"), program=request.param) as url:
        yield url


@pytest.fixture
def store(store_url):
    with redis.Redis.from_url(store_url) as client:
        yield client


@pytest.fixture(scope="session")
def planners():
    pool = Planners(1)
    yield pool
    pool.close()


@pytest.fixture
async def replica(store_url, planners):
    async with running_replica(store_url, planners) as running:
        yield running
