"""Times every call other than prompts and votes, at several sizes, through both clients.

    python -m benchmarks.calls [--sizes 10 1000 100000]

Each cell is the median wall time in milliseconds, with the client's own CPU time in brackets.
"""

import argparse
import asyncio
import inspect
import random
import time
from collections import defaultdict
from statistics import median
from tempfile import TemporaryDirectory

from tests.servers import Server
from topk_client import AsyncTopKClient, TopKClient

PLAN_WAIT = 60


class Stopwatch:
    """Times the calls of either client."""

    def __init__(self, client):
        self.client = client
        self.samples = defaultdict(list)

    async def __call__(self, name, *args, repeat=1, **kwargs):
        for _ in range(repeat):
            wall, cpu = time.perf_counter(), time.process_time()
            value = await self.untimed(name, *args, **kwargs)
            self.samples[name].append((time.perf_counter() - wall, time.process_time() - cpu))
        return value

    async def untimed(self, name, *args, **kwargs):
        value = getattr(self.client, name)(*args, **kwargs)
        if inspect.isasyncgen(value):
            return [each async for each in value]
        if inspect.isgenerator(value):
            return list(value)
        return await value if inspect.isawaitable(value) else value

    def cell(self, row):
        wall, cpu = (1e3 * median(column) for column in zip(*self.samples[row], strict=True))
        digits = 1 if wall < 100 else 0
        return f"{wall:,.{digits}f} ({cpu:,.{digits}f})"


def tallies_for(asked, rng):
    """All but the last comparison's votes, so that the round stays open. Low ids tend to win."""
    for first, second, repeats in asked.comparisons[:-1]:
        chance = 0.7 if int(first) < int(second) else 0.3
        wins = sum(rng.random() < chance for _ in range(repeats))
        yield first, second, wins, repeats - wins


async def one_life(timed, n, rng):
    """Makes each call on one selection, from its creation to its deletion."""
    k, few = min(10, n // 3), 20 if n <= 1_000 else 1
    sel = await timed("create", [str(i) for i in range(n)], k, feed="tallies")
    asked = await timed("round", sel.id, repeat=few)
    await timed("report", sel.id, asked.number, list(tallies_for(asked, rng)))
    await timed("close_round", sel.id, asked.number, wait=PLAN_WAIT)
    for name in ("get", "links"):
        await timed(name, sel.id, repeat=50)
    await timed("selections", repeat=50)
    for name in ("items", "export"):
        await timed(name, sel.id, repeat=few)
    await timed("add", sel.id, ["new"])
    await timed("withdraw", sel.id, ["new"])
    await timed("cancel", sel.id)
    await timed("watch", sel.id, repeat=20)
    await timed("delete", sel.id)
    await timed("estimate", n, k, strategy="adaptive")


async def measure(address, kind, n, lives):
    timed = Stopwatch(kind(address))
    warm = await timed.untimed("create", ["a", "b"], 1)
    await timed.untimed("delete", warm.id)
    for life in range(lives):
        await one_life(timed, n, random.Random(life))
    await timed.untimed("close")
    return timed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 1_000, 100_000])
    parser.add_argument("--lives", type=int, default=3, help="selections for each column")
    args = parser.parse_args()
    with TemporaryDirectory() as folder, Server(folder) as server:
        columns = {
            f"n = {n:,}, {name}": asyncio.run(measure(server.address, kind, n, args.lives))
            for n in args.sizes
            for name, kind in (("blocking", TopKClient), ("asyncio", AsyncTopKClient))
        }
    print("| Call |", " | ".join(columns), "|")
    print("|---|" + "---:|" * len(columns))
    for row in next(iter(columns.values())).samples:
        print(f"| `{row}` |", " | ".join(timed.cell(row) for timed in columns.values()), "|")


if __name__ == "__main__":
    main()
