"""Throughput, latency and memory of one replica, beside a bare grpc.aio echo in the same run.

    python -m benchmarks.service [latency] [rates] [--selections 10000] [--store redis-server]

The store syncs every write to disk. The load generator, the server and the store share the machine.
"""

import argparse
import gc
import random
from collections import defaultdict
from itertools import cycle

import numpy as np
import uvloop

from benchmarks.service_load import closed_loop, latencies_at, running_echo, timed
from benchmarks.service_rig import ONE_LONG_ROUND, PAGE_VIEWS, ballots, running_rig
from topk_cli.terminal import print_table

SINGLE_CALLS, BATCH_CALLS, BATCH = 6_000, 300, 1_000
MIXED_CALLS = 40
WINDOW_SECONDS, PLANNED_IN_A_WINDOW = 10, 15  # selections, each with a dozen rounds
ECHOED = ballots(["0" * 72], 1)


async def echo_speed(echo):
    speed, _ = await timed(echo.call, ECHOED * SINGLE_CALLS, 1, [echo.pid])
    return speed


async def both_paths(rig, ids, size):
    asked, prompt_ids = await rig.prompts(ids, SINGLE_CALLS if size == 1 else BATCH_CALLS, size)
    voted = await rig.votes(prompt_ids, size)
    return {f"{size:,} prompts a call": asked, f"{size:,} votes a call": voted}


async def rates(echo, options):
    """Two replicas take turns, so that the machine's swings fall on both alike."""
    async with running_rig(options.store) as alone, running_rig(options.store) as crowded:
        one = cycle([await alone.create(ONE_LONG_ROUND)])
        before = crowded.used_memory()
        _, ids = await closed_loop(crowded.create, [PAGE_VIEWS] * options.selections, 4)
        each = (crowded.used_memory() - before) / len(ids)
        random.shuffle(ids)
        # A batch would fill one of their rounds, so batches go to others.
        _, long = await closed_loop(crowded.create, [ONE_LONG_ROUND] * BATCH_CALLS, 4)
        spread = {1: cycle(ids), BATCH: cycle(long)}

        runs = defaultdict(list)
        for size in [1, BATCH] * (options.repeats + 1):
            echoed = await echo_speed(echo)
            runs["echo"].append([*echoed, 1])
            single = await both_paths(alone, one, size)
            for path, among in (await both_paths(crowded, spread[size], size)).items():
                ratios = single[path].rate / echoed.rate, among.rate / single[path].rate
                runs[path].append([*single[path], ratios[0], among.rate, ratios[1]])
        header = ["path", "a second", "CPU µs each", "× echo", f"among {len(ids):,}", "× alone"]
        formats = "{:,.0f}", "{:.1f}", "{:.2f}", "{:,.0f}", "{:.2f}"
        rows = [
            [path, *map(str.format, formats, np.median(figures[1:], axis=0))]  # the first warms up
            for path, figures in runs.items()
        ]
        print_table(header, rows, right=range(1, len(header)))
        await mixed_batches(crowded, ids, long)
        await memory(crowded, each)


async def mixed_batches(rig, ids, long):
    rows = []
    for count, pool in (10, long), (100, long), (BATCH, ids):
        _, prompt_ids = await rig.prompts(cycle(pool), MIXED_CALLS * count, BATCH // count)
        rows.append([f"are for {count:,} selections", await rig.votes(prompt_ids, BATCH)])
    _, prompt_ids = await rig.prompts(cycle(ids), min(BATCH_CALLS, len(ids)), BATCH)
    rows.append(["fill a round, so that a plan follows", await rig.votes(prompt_ids, BATCH)])
    rows = [[what, f"{speed.rate:,.0f}"] for what, speed in rows]
    print_table([f"the {BATCH:,} votes of each call", "votes a second"], rows, right=(1,))


async def memory(rig, each_selection):
    voters = (f"visitor-{number}" for number in range(10**9))
    sizes = {
        "an open selection of 100 items": each_selection,
        "a vote": await rig.bytes_a_vote(BATCH, 1),
        "a vote, with 1 prompt in 20 answered": await rig.bytes_a_vote(BATCH, 20),
        "a vote by a voter of its own": await rig.bytes_a_vote(1, 1, voters),
    }
    rows = [[what, f"{size:,.1f}"] for what, size in sizes.items()]
    print_table(["Redis memory", "bytes"], rows, right=(1,))


async def latency(echo, options):
    """Each window runs at half of the peak just before it, which is measured with no planning."""
    async with running_rig(options.store) as rig:
        one = cycle([await rig.create(ONE_LONG_ROUND)])
        await both_paths(rig, one, 1)  # warms up

        async def echoes():
            rate = (await echo_speed(echo)).rate / 2
            return rate, echo.call, ECHOED * int(rate * WINDOW_SECONDS)

        async def votes():
            _, prompt_ids = await rig.prompts(one, SINGLE_CALLS // BATCH, BATCH)
            rate = (await rig.votes(prompt_ids, 1)).rate / 2
            _, prompt_ids = await rig.prompts(one, int(rate * WINDOW_SECONDS / BATCH) + 1, BATCH)
            return rate, rig.send_votes, ballots(prompt_ids, 1)

        windows = defaultdict(list)
        for _ in range(options.repeats):
            for load in echoes, votes:
                windows[load.__name__].append(await latencies_at(*await load()))
            for load in votes, echoes:
                prepared = await load()
                async with rig.planning(PLANNED_IN_A_WINDOW):
                    seconds = await latencies_at(*prepared)
                windows[f"{load.__name__}, while planning"].append(seconds)

    rows = []
    for path, seconds in windows.items():
        overall = 1000 * np.quantile(np.concatenate(seconds), [0.5, 0.99])
        each = [1000 * np.quantile(window, 0.99) for window in seconds]
        rows.append([path, *(f"{ms:.1f}" for ms in (*overall, *np.quantile(each, [0.5, 0, 1])))])
    header = ["latency in ms", "p50", "p99", "p99 of the median window", "best", "worst"]
    print_table(header, rows, right=range(1, len(header)))


PARTS = {"latency": latency, "rates": rates}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default both")
    parser.add_argument("--selections", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--store", help="a Redis program to use in place of the embedded Valkey")
    options = parser.parse_args()
    gc.disable()  # the generator's own pauses are no part of the result

    async def run():
        async with running_echo() as echo:
            for part in options.parts or PARTS:
                await PARTS[part](echo, options)

    uvloop.run(run())


if __name__ == "__main__":
    main()
