"""Hours, impressions and wasted votes under simulated traffic: python -m benchmarks.traffic"""

import argparse
import asyncio
import tempfile
from statistics import mean

import numpy as np
import structlog

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server import traffic
from tests.server.replica import START, running_replica
from tests.server.traffic import HOUR
from tests.servers import running_store
from topk_cli.terminal import print_table
from topk_engine.simulation import from_scores
from topk_server.limits import BATCH
from topk_server.planners import Planners

PANEL = [f"rater-{number}" for number in range(8)]


def page_views(lag=traffic.about_three_hours, hours=None, hints=True, views_an_hour=60_000):
    async def job(replica, seeds):
        settings = traffic.page_view_hints() if hints else {}
        if hours:
            settings["finish_by"] = {"seconds": START + hours * HOUR}
        runs = [await traffic.start(replica, 100, 5, seed, **settings) for seed in seeds]
        await traffic.page_views(
            replica, runs, views_an_hour, lag, step=BATCH * HOUR // views_an_hour
        )
        return runs

    return job


def people(items, k, names, batch, skip_rate=0.0, **settings):
    async def job(replica, seeds):
        runs = []
        for seed in seeds:
            runs.append(await traffic.start(replica, items, k, seed, **settings))
            await traffic.people(replica, runs[-1], names, batch, skip_rate=skip_rate)
        return runs

    return job


JOBS = {
    "page views": page_views(),
    "page views, no hints": page_views(hints=False),
    "page views, finish in 48 h": page_views(hours=48),
    "page views, finish in 24 h": page_views(hours=24),
    "the same, with 5 times the views": page_views(hours=24, views_an_hour=300_000),
    "page views, exponential lag": page_views(lambda rng, *_: rng.exponential(3 * HOUR)),
    "paid panel": people(60, 5, PANEL, 25, 0.03, panel_size=8, paid=True, budget=5_000),
    "one person": people(20, 3, ["me"], 1, panel_size=1, allow_repeats=True, budget=100),
}
COLUMNS = {
    "hours": lambda run: run.hours,
    "rounds": lambda run: run.selection.result.rounds,
    "prompts": lambda run: run.selection.prompts,
    "answers": lambda run: run.outcomes.total(),
    "surplus": lambda run: run.outcomes[pb.OUTCOME_SURPLUS],
    "needed %": lambda run: 100 * run.needed_share,
    "certified %": lambda run: 100 * run.selection.result.certified,
    "within ε %": lambda run: 100 * (run.margin < 0.1),
}


async def slower_side(replica):
    """Two equal items. Those who prefer item 0 take 1.25 times as long to answer, and thrice as
    many answer as the hint says. Returns item 0's share of the first third, and of all counted."""

    def prefers_0(shown, choice):
        return (shown.left == "0") == (choice == pb.CHOICE_LEFT)

    def lag(rng, prompt, choice):
        return rng.exponential(3 * HOUR) * (1.25 if prefers_0(prompt, choice) else 1)

    hints = traffic.page_view_hints() | {"response_rate": 0.3}
    run = await traffic.start(replica, 2, 1, 0, strategy="one-round", epsilon=0.02, **hints)
    run.truth = from_scores(np.zeros(2))
    await traffic.page_views(replica, [run], 60_000, lag, rate=0.9)
    for_0 = [prefers_0(vote, vote.choice) for vote in await replica.export(run.id)]
    return mean(for_0[: len(for_0) // 3]), mean(for_0)


async def measure(url, seeds):
    planners, rows = Planners(1), []
    try:
        for name, job in JOBS.items():
            async with running_replica(url, planners) as replica:
                runs = await job(replica, range(seeds))
            means = [mean(map(column, runs)) for column in COLUMNS.values()]
            rows.append([name, *(f"{n:,.1f}" if n < 100 else f"{n:,.0f}" for n in means)])
        async with running_replica(url, planners) as replica:
            early, counted = await slower_side(replica)
    finally:
        planners.close()
    print_table(["job", *COLUMNS], rows, right=range(1, len(COLUMNS) + 1))
    print(f"A slower side's true 50%: {early:.1%} of the first third, {counted:.1%} as counted")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="selections of each job")
    seeds = parser.parse_args().seeds
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    with tempfile.TemporaryDirectory() as folder, running_store(folder) as url:
        asyncio.run(measure(url, seeds))


if __name__ == "__main__":
    main()
