"""One replica on a store that syncs every write, and the traffic of benchmarks.service."""

import asyncio
import random
from contextlib import asynccontextmanager
from itertools import cycle, islice
from tempfile import TemporaryDirectory

import grpc
import redis

from benchmarks.service_load import SERVICE, timed
from pairwise_topk.v1 import topk_pb2 as pb
from tests.servers import Server, running_store
from topk_client import AsyncTopKClient

ITEMS = [f"item-{number:07}" for number in range(10_000)]
# Rounds that stay open while they are measured.
PAGE_VIEWS = {"response_rate": 0.05, "response_lag": 10_800}
ONE_LONG_ROUND = {"strategy": "one-round"}
WEIGHED = 10_000  # votes


class Rig:
    def __init__(self, server, store):
        self.client, self.store = AsyncTopKClient(server.address, timeout=600), store
        self.pids = [server.process.pid, store.info()["process_id"]]
        channel = grpc.aio.insecure_channel(server.address)
        self.get_prompts = channel.unary_unary(f"/{SERVICE}/GetPrompts")
        self.send_votes = channel.unary_unary(f"/{SERVICE}/SendVotes")

    async def create(self, settings):
        return (await self.client.create(ITEMS[:100], 5, **settings)).id

    async def prompts(self, ids, calls, size, voters=None):
        """The speed and the prompts' ids. Each call takes the next of `ids` and of `voters`."""
        requests = [
            pb.GetPromptsRequest(selection_id=id_, count=size, voter=voters and next(voters))
            for id_ in islice(ids, calls)
        ]
        speed, replies = await timed(self.get_prompts, serialised(requests), size, self.pids)
        taken = [p.id for reply in replies for p in pb.GetPromptsResponse.FromString(reply).prompts]
        assert len(taken) == calls * size, "a call got too few prompts"
        return speed, taken

    async def votes(self, prompt_ids, size):
        speed, replies = await timed(self.send_votes, ballots(prompt_ids, size), size, self.pids)
        outcomes = {o for reply in replies for o in pb.SendVotesResponse.FromString(reply).outcomes}
        assert outcomes == {pb.OUTCOME_COUNTED}, outcomes
        return speed

    @asynccontextmanager
    async def planning(self, selections):
        """Meanwhile, plans one round after another for selections of 10,000 items."""
        huge = [await self._half_answered_round() for _ in range(selections)]

        async def close_every_round():
            for now in huge:
                while not now.done:
                    now = await self.client.close_round(now.id, now.round.number, wait=60)

        closing = asyncio.create_task(close_every_round())
        yield
        assert not closing.done(), "planning ended before the measurement did"
        closing.cancel()
        for selection in huge:
            await self.client.cancel(selection.id)  # waits for the plan in progress
            await self.client.delete(selection.id)

    async def bytes_a_vote(self, size, answered_one_in, voters=None):
        ids = cycle([await self.create(ONE_LONG_ROUND)])
        keys = self.store.keys(f"*:{next(ids)}}}:*")
        before = self._size_of(keys)
        _, prompt_ids = await self.prompts(ids, WEIGHED * answered_one_in // size, size, voters)
        await self.votes(prompt_ids[::answered_one_in], 10)
        return (self._size_of(keys) - before) / WEIGHED

    def used_memory(self):
        memory = self.store.info("memory")
        return memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"]

    async def _half_answered_round(self):
        selection = await self.client.create(ITEMS, 10, feed="tallies")
        asked = (await self.client.round(selection.id)).comparisons[::2]
        wins = ((c, random.randint(0, c.repeats)) for c in asked)
        tallies = [(c.first, c.second, won, c.repeats - won) for c, won in wins]
        return await self.client.report(selection.id, 1, tallies)

    def _size_of(self, keys):
        return sum(self.store.memory_usage(key, samples=0) for key in keys)


@asynccontextmanager
async def running_rig(program):
    durable = "--appendonly", "yes", "--appendfsync", "always"
    with (
        TemporaryDirectory() as folder,
        running_store(folder, *durable, program=program) as url,
        Server(folder, "--redis-url", url) as server,
        redis.Redis.from_url(url) as store,
    ):
        rig = Rig(server, store)
        async with rig.client:
            yield rig


def serialised(messages):
    return [message.SerializeToString() for message in messages]


def ballots(prompt_ids, size):
    votes = [pb.Vote(prompt_id=id_, choice=random.randint(1, 3)) for id_ in prompt_ids]
    batches = (votes[at : at + size] for at in range(0, len(votes), size))
    return serialised(pb.SendVotesRequest(votes=batch) for batch in batches)
