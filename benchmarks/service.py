"""Throughput, latency and memory of one replica, beside a bare grpc.aio echo in the same run.

    python -m benchmarks.service [--selections 10000] [--store redis-server]

The store syncs every write to disk. The load generator, the server and the store share the machine.
"""

import argparse
import asyncio
import gc
import random
import subprocess
import sys
from contextlib import contextmanager
from itertools import cycle, islice
from statistics import median
from tempfile import TemporaryDirectory

import grpc
import redis
import uvloop

from benchmarks.service_load import SERVICE, closed_loop, cpu_seconds, p99_at
from pairwise_topk.v1 import topk_pb2 as pb
from tests.servers import Server, free_port, running_store
from topk_cli.terminal import print_table
from topk_client import AsyncTopKClient

SINGLE_CALLS, BATCH_CALLS, BATCH = 6_000, 150, 1_000
LATENCY_SECONDS = 3
WEIGHED = 10_000  # votes
ITEMS = [f"item-{number:07}" for number in range(10_000)]
# Rounds that stay open while they are measured.
PAGE_VIEWS = {"response_rate": 0.05, "response_lag": 10_800}
ONE_LONG_ROUND = {"strategy": "one-round"}


class Bench:
    def __init__(self, address, echo_address, pids, echo_pid, store):
        self.client, self.store = AsyncTopKClient(address, timeout=600), store
        self.pids, self.echo_pid = pids, echo_pid
        channel, echo_channel = map(grpc.aio.insecure_channel, (address, echo_address))
        self.get_prompts = channel.unary_unary(f"/{SERVICE}/GetPrompts")
        self.send_votes = channel.unary_unary(f"/{SERVICE}/SendVotes")
        self.echo = echo_channel.unary_unary(f"/{SERVICE}/SendVotes")

    async def timed(self, call, requests, size):
        """Items a second, µs of server and store CPU an item, and the replies."""
        pids = [self.echo_pid] if call is self.echo else self.pids
        cpu = cpu_seconds(pids)
        seconds, replies = await closed_loop(call, requests, 64 if size == 1 else 8)
        items = len(requests) * size
        return items / seconds, 1e6 * (cpu_seconds(pids) - cpu) / items, replies

    async def prompts(self, ids, calls, size, voters=None):
        """`ids` and `voters` are iterators, of which each call takes the next."""
        requests = [
            pb.GetPromptsRequest(selection_id=id_, count=size, voter=voters and next(voters))
            for id_ in islice(ids, calls)
        ]
        *figures, replies = await self.timed(self.get_prompts, serialised(requests), size)
        taken = [p.id for reply in replies for p in pb.GetPromptsResponse.FromString(reply).prompts]
        assert len(taken) == calls * size, "a call got too few prompts"
        return figures, taken

    async def votes(self, prompt_ids, size):
        *figures, replies = await self.timed(self.send_votes, ballots(prompt_ids, size), size)
        outcomes = {o for reply in replies for o in pb.SendVotesResponse.FromString(reply).outcomes}
        assert outcomes == {pb.OUTCOME_COUNTED}, outcomes
        return figures

    async def rates(self, single_ids, batch_ids, repeats):
        """Each path's median figures, with its rate relative to the echo's just before it."""
        rows, sample = {}, ballots(["0" * 72] * SINGLE_CALLS, 1)
        for _ in range(repeats):
            for ids, size, calls in (single_ids, 1, SINGLE_CALLS), (batch_ids, BATCH, BATCH_CALLS):
                *echo, _ = await self.timed(self.echo, sample, 1)
                asked, prompt_ids = await self.prompts(ids, calls, size)
                voted = await self.votes(prompt_ids, size)
                paths = {
                    "echo": echo,
                    f"{size:,} prompts a call": asked,
                    f"{size:,} votes a call": voted,
                }
                for path, (rate, cpu) in paths.items():
                    rows.setdefault(path, []).append((rate, rate / echo[0], cpu))
        return {path: [*map(median, zip(*runs, strict=True))] for path, runs in rows.items()}

    async def latency(self, ids, rates, repeats):
        """Rows of p99, each at half of its own peak, over several windows."""
        rate, echo_rate = rates["1 votes a call"][0] / 2, rates["echo"][0] / 2
        windows = {"echo": [], "a vote": [], "a vote, while planning 10,000 items": []}
        echo, quiet, busy = windows.values()
        for _ in range(repeats):
            count = int(rate * LATENCY_SECONDS / BATCH) + 1
            first, second = [ballots((await self.prompts(ids, count, BATCH))[1], 1) for _ in "12"]
            echo.append(await p99_at(echo_rate, self.echo, first))
            quiet.append(await p99_at(rate, self.send_votes, first))
            huge = [await self.half_answered_round() for _ in range(2)]
            planning = asyncio.create_task(self.keep_planning(huge))
            busy.append(await p99_at(rate, self.send_votes, second))
            assert not planning.done(), "planning ended before the measurement did"
            planning.cancel()
            for selection in huge:
                await self.client.delete(selection.id)
        return [
            [path, *(f"{1000 * pick(p99):.1f}" for pick in (median, min, max))]
            for path, p99 in windows.items()
        ]

    async def keep_planning(self, selections):
        for now in selections:
            while not now.done:
                now = await self.client.close_round(now.id, now.round.number, wait=60)

    async def half_answered_round(self):
        selection = await self.client.create(ITEMS, 10, feed="tallies")
        asked = (await self.client.round(selection.id)).comparisons[::2]
        wins = ((c, random.randint(0, c.repeats)) for c in asked)
        tallies = [(c.first, c.second, won, c.repeats - won) for c, won in wins]
        return await self.client.report(selection.id, 1, tallies)

    async def bytes_a_vote(self, size, answered_one_in, voters=None):
        ids = cycle([await self.create(ONE_LONG_ROUND)])
        keys = self.store.keys(f"*:{next(ids)}}}:*")
        before = self.size_of(keys)
        _, prompt_ids = await self.prompts(ids, WEIGHED * answered_one_in // size, size, voters)
        await self.votes(prompt_ids[::answered_one_in], 10)
        return f"{(self.size_of(keys) - before) / WEIGHED:.1f}"

    async def create(self, settings):
        return (await self.client.create(ITEMS[:100], 5, **settings)).id

    def size_of(self, keys):
        return sum(self.store.memory_usage(key, samples=0) for key in keys)

    def used_memory(self):
        memory = self.store.info("memory")
        return memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"]


def serialised(messages):
    return [message.SerializeToString() for message in messages]


def ballots(prompt_ids, size):
    votes = [pb.Vote(prompt_id=id_, choice=random.randint(1, 3)) for id_ in prompt_ids]
    batches = (votes[at : at + size] for at in range(0, len(votes), size))
    return serialised(pb.SendVotesRequest(votes=batch) for batch in batches)


def print_rates(title, rates):
    rows = [
        [path, f"{r:,.0f}", f"{ratio:.2f}", f"{cpu:.1f}"] for path, (r, ratio, cpu) in rates.items()
    ]
    print_table([title, "a second", "× echo", "CPU µs each"], rows, right=(1, 2, 3))


async def measure(bench, options):
    one = cycle([await bench.create(ONE_LONG_ROUND)])
    await bench.rates(one, one, 1)  # warms up
    print_rates("one selection", rates := await bench.rates(one, one, options.repeats))
    latency = await bench.latency(one, rates, options.repeats)
    print_table(["p99 ms", "median", "least", "most"], latency, right=(1, 2, 3))
    if not options.selections:
        return

    before = bench.used_memory()
    _, ids = await closed_loop(bench.create, [PAGE_VIEWS] * options.selections, 4)
    each = (bench.used_memory() - before) // len(ids)
    random.shuffle(ids)
    # A batch would fill one of their rounds, so batches go to others, each for the first time.
    long = [await bench.create(ONE_LONG_ROUND) for _ in range(options.repeats * BATCH_CALLS)]
    rates = await bench.rates(cycle(ids), iter(long), options.repeats)
    print_rates(f"{len(ids):,} selections", rates)
    for what, prompt_ids in {
        "each vote is for another selection": (await bench.prompts(cycle(ids), 10 * BATCH, 1))[1],
        "each batch fills a round": (await bench.prompts(iter(ids), BATCH_CALLS, BATCH))[1],
    }.items():
        print(
            f"Batches where {what}: {(await bench.votes(prompt_ids, BATCH))[0]:,.0f} votes a second"
        )

    voters = (f"visitor-{number}" for number in range(10**9))
    memory = {
        "an open selection of 100 items": f"{each:,}",
        "a vote": await bench.bytes_a_vote(BATCH, 1),
        "a vote, with 1 prompt in 20 answered": await bench.bytes_a_vote(BATCH, 20),
        "a vote by a voter of its own": await bench.bytes_a_vote(1, 1, voters),
    }
    print_table(["Redis memory", "bytes"], list(memory.items()), right=(1,))


@contextmanager
def running_echo():
    address = f"127.0.0.1:{free_port()}"
    with subprocess.Popen([sys.executable, "-m", "benchmarks.service_load", address]) as process:
        try:
            with grpc.insecure_channel(address) as channel:
                grpc.channel_ready_future(channel).result(60)
            yield address, process.pid
        finally:
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--selections", type=int, default=10_000, help="0 leaves that part out")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--store", help="a Redis program to use in place of the embedded Valkey")
    options = parser.parse_args()
    durable = "--appendonly", "yes", "--appendfsync", "always"
    gc.disable()  # the generator's own pauses are no part of the result
    with (
        TemporaryDirectory() as folder,
        running_store(folder, *durable, program=options.store) as url,
        running_echo() as (echo_address, echo_pid),
        Server(folder, "--redis-url", url) as server,
        redis.Redis.from_url(url) as store,
    ):
        pids = [server.process.pid, store.info()["process_id"]]

        async def run():
            await measure(Bench(server.address, echo_address, pids, echo_pid, store), options)

        uvloop.run(run())


if __name__ == "__main__":
    main()
