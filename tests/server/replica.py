"""The service in this process, on a real store and a clock that the caller moves."""

import secrets
from contextlib import asynccontextmanager

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.operations import Operations
from topk_server.settings import Settings
from topk_server.store.client import RedisClient

TENANT = "shop"
START = 1_800_000_000  # seconds


class Clock:
    def __init__(self):
        self.seconds = START

    def __call__(self):
        return round(self.seconds * 1000)


class Replica:
    """`replica.get_round(selection_id=...)` and so on build the request and make the call."""

    def __init__(self, operations, clock, prefix):
        self.operations, self.clock, self.prefix = operations, clock, prefix

    def __getattr__(self, name):
        request = getattr(pb, name.title().replace("_", "") + "Request")
        operation = getattr(self.operations, name)
        return lambda tenant=TENANT, **fields: operation(tenant, request(**fields))

    async def create(self, items, k=1, *, request=(), **settings):
        """The id of a new selection of `items` items, which are named by their indices."""
        listed = [pb.Item(id=str(index)) for index in range(items)]
        reply = await self.create_selection(
            items=listed, settings=pb.Settings(k=k, **settings), **dict(request)
        )
        await self.settle()
        return reply.selection.id

    async def get(self, selection_id):
        return (await self.get_selection(selection_id=selection_id)).selection

    async def take(self, selection_id, count=10_000, voter=""):
        reply = await self.get_prompts(selection_id=selection_id, count=count, voter=voter)
        await self.settle()
        return reply

    async def vote(self, answers):
        """The outcomes of (prompt, choice) pairs, once every step that they set off is taken."""
        votes = [pb.Vote(prompt_id=prompt.id, choice=choice) for prompt, choice in answers]
        reply = await self.send_votes(votes=votes)
        await self.settle()
        return list(reply.outcomes)

    async def export(self, selection_id):
        pages = self.export_votes(selection_id=selection_id)
        return [vote async for page in pages for vote in page.votes]

    async def settle(self):
        await self.operations.lifecycle.idle()

    async def wait(self, seconds):
        """Moves the clock on, and does what a sweep then finds due."""
        self.clock.seconds += seconds
        await self.operations.lifecycle.sweep()
        await self.settle()


@asynccontextmanager
async def running_replica(url, planners, beside=None, **settings):
    """It has keys and a clock of its own, unless it runs `beside` another replica."""
    clock, prefix = (beside.clock, beside.prefix) if beside else (Clock(), secrets.token_hex(4))
    chosen = Settings(redis_url=url, key_prefix=prefix, redis_timeout=30, **settings)
    redis = RedisClient(chosen, url)
    operations = Operations(chosen, redis, planners, clock)
    try:
        yield Replica(operations, clock, prefix)
    finally:
        await operations.lifecycle.stop()
        await redis.close()
