"""Checks `topk estimate` against whole runs, on Bradley-Terry votes.

python -m benchmarks.forecast
"""

import argparse
import time

import numpy as np
import pandas as pd

from topk_engine import Selection, Settings
from topk_engine.forecast import forecast
from topk_engine.simulation import from_scores, run

CASES = [
    (20, 3, {}),
    (100, 5, {}),
    (100, 5, {"max_rounds": 1}),
    (500, 490, {}),
    (1_000, 10, {}),
    (1_000, 10, {"max_rounds": 3}),
    (1_000, 10, {"assume_sst": False}),
    (1_000, 3, {"epsilon": 0.03}),
    (2_000, 200, {}),
    (10_000, 10, {}),
    (100_000, 10, {}),
    (50, 5, {"budget": 500}),
    (1_000, 10, {"budget": 3_000}),
    (1_000, 10, {"budget": 20_000}),
    (10_000, 10, {"budget": 20_000}),
    (10_000, 10, {"budget": 150_000}),
    (200, 10, {"strategy": "copeland"}),
    (200, 10, {"strategy": "borda"}),
    (200, 10, {"strategy": "random-walk"}),
    (200, 10, {"strategy": "borda", "budget": 100_000}),
]


def whole_run(n, k, settings, seed):
    rng = np.random.default_rng([seed, n, k])
    scores = rng.normal(size=n)
    truth = from_scores(scores)
    result = run(Selection(truth.items, k, seed=seed, **settings), truth, rng)
    recall = np.mean(scores[np.array(result.top_k, int)] >= np.sort(scores)[-k])
    return result.votes, result.rounds, result.certified, recall, result.certified_epsilon


def compare(n, k, settings):
    asked = Settings(k=k, **settings)
    began = time.process_time()
    (told,) = forecast(n, asked, strategies=[asked.strategy])
    seconds = time.process_time() - began
    runs = [whole_run(n, k, settings, seed) for seed in range(np.clip(3_000 // n, 1, 10))]
    votes, rounds, certified, recall, epsilon = np.array(runs).T
    quality = told.quality
    return {
        "n": n,
        "k": k,
        "settings": " ".join(f"{name}={value}" for name, value in settings.items()),
        "forecast": f"{told.votes.typical:,}",
        "real": f"{np.median(votes):,.0f}",
        "in range": f"{((told.votes.low <= votes) & (votes <= told.votes.high)).sum()}/{len(runs)}",
        "rounds": f"{told.rounds.typical} | {np.median(rounds):.0f}",
        "certified": f"{told.chance_certified:.2f} | {certified.mean():.2f}",
        "recall": f"{quality.recall:.2f} | {recall.mean():.2f}" if quality else "",
        "proved": f"{quality.certified_epsilon:.2f} | {np.median(epsilon):.2f}" if quality else "",
        "seconds": f"{seconds:.1f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--max-items", type=int, default=100_000)
    most = parser.parse_args().max_items
    print("Each pair of figures is the forecast, then the real one.")
    print(pd.DataFrame(compare(*case) for case in CASES if case[0] <= most).to_string(index=False))


if __name__ == "__main__":
    main()
