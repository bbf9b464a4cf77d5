"""How long `adaptive` takes over a round on one core, and in how much memory.

    python -m benchmarks.planning

A round's time is the CPU time of `ask` and `tell` together. Each size runs in a new process.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from topk_engine import Selection
from topk_engine.simulation import bradley_terry, vote

# n, k, runs
SIZES = [(100, 5, 20), (1_000, 10, 5), (1_000, 500, 1), (10_000, 10, 2), (100_000, 10, 1)]


def timed(call, *arguments):
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def measure(n, k, runs):
    rounds, reads, results = [], [], []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        voters = bradley_terry(n, rng)
        selection = Selection(voters.items, k, seed=seed)
        while not selection.done:
            asked, planning = timed(selection.ask)
            if asked is not None:
                rounds.append(planning + timed(selection.tell, *vote(voters, asked, rng))[1])
        result, reading = timed(selection.result)
        results.append(result)
        reads.append(reading)
    certified = sum(result.certified for result in results)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"| {n:,} | {k} | {1e3 * np.mean(rounds):,.0f} | {1e3 * np.quantile(rounds, 0.95):,.0f} "
        f"| {1e3 * np.mean(reads):,.0f} | {peak:,.0f} | {len(selection.save()) / 1e3:,.0f} "
        f"| {np.mean([r.votes for r in results]):,.0f} | {certified}/{runs} |"
    )


if __name__ == "__main__":
    print("| n | k | Round, ms | p95 | result(), ms | Peak MB | State, kB | Votes | Certified |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for size in SIZES:
            print(pool.submit(measure, *size).result(), flush=True)
