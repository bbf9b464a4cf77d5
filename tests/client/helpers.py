"""What the tests of the client, the commands and the pages share."""

import asyncio
import inspect
from contextlib import contextmanager

import pytest

from tests.servers import Server
from topk_client import AsyncTopKClient, TopKClient

ITEMS = ["a", "b", "c", "d", "e", "f"]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def client(server):
    with TopKClient(server.address) as connected:
        yield connected


def alphabetical(prompts):
    """The votes of people who always prefer the id that sorts first."""
    return [(p.id, "left" if p.left < p.right else "right") for p in prompts]


def vote_to_the_end(client, selection):
    while not selection.done:
        client.vote(alphabetical(client.prompts(selection.id, count=1000)))
        selection = client.get(selection.id)
    return selection


class _Awaited:
    """The asyncio client behind blocking calls, so that one test drives either client."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        async def result(*args, **kwargs):
            started = getattr(self._client, name)(*args, **kwargs)
            return (
                [value async for value in started] if inspect.isasyncgen(started) else await started
            )

        return lambda *args, **kwargs: self._runner.run(result(*args, **kwargs))


@contextmanager
def awaited_client(*args, **kwargs):
    with asyncio.Runner() as runner:
        awaited = _Awaited(AsyncTopKClient(*args, **kwargs), runner)
        try:
            yield awaited
        finally:
            awaited.close()
