"""The Bundesliga experiment of Busa-Fekete and others: three races against uniform sampling.

    python -m benchmarks.bundesliga DATA --plot docs/images/bundesliga.png

DATA/matrices/bundesliga_9.csv counts the wins of each row over each column, a draw as a half.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from benchmarks import duelpy_races
from topk_engine import Selection
from topk_engine.simulation import from_matrix, vote

K, DELTA = 3, 0.1
N_MAX = [100, 500, 1_000, 5_000, 10_000]
BEYOND_THE_PAPER = [10**5, 10**8]  # enough for a proof, and too slow in duelpy
SCORES = ["copeland", "borda", "random-walk"]


def scores_of(name, chances):
    """Each score by its definition, sharing no code with the engine."""
    n = len(chances)
    if name == "copeland":
        return (chances > 0.5).sum(axis=1)
    if name == "borda":
        return chances.mean(axis=1, where=~np.eye(n, dtype=bool))
    values, vectors = np.linalg.eig(0.98 * chances / chances.sum(axis=0) + 0.02 / n)
    stationary = vectors[:, values.real.argmax()].real
    return stationary / stationary.sum()


@dataclass
class Run:
    top: np.ndarray
    votes: int
    rounds: float = np.nan
    certified: float = np.nan
    result_ms: float = np.nan  # mostly the estimates of every item, which the others do not give


def timed(function, *args):
    began = time.process_time()
    return function(*args), 1000 * (time.process_time() - began)


def ours(name, chances, n_max, seed):
    truth = from_matrix(chances)
    selection = Selection(truth.items, K, delta=DELTA, strategy=name, n_max=n_max, seed=seed)
    rng = np.random.default_rng(seed)
    while (asked := selection.ask()) is not None:
        selection.tell(*vote(truth, asked, rng))
    result, ms = timed(selection.result)
    return Run(np.array(result.top_k, int), result.votes, result.rounds, result.certified, ms)


def uniform(name, chances, n_max, seed):
    n = len(chances)
    leads = np.triu(np.random.default_rng(seed).binomial(n_max, chances) / n_max - 0.5, 1)
    shares = 0.5 + leads - leads.T
    top = np.lexsort((-shares.sum(axis=1), -scores_of(name, shares)))[:K]
    return Run(top, n_max * n * (n - 1) // 2, 1)


def duelpy(name, chances, n_max, seed):
    return Run(*duelpy_races.race(name, chances, K, n_max, DELTA, seed))


def measure(method, name, chances, n_max, runs):
    """Regret is the score of the true top k, less that of the answer."""
    rows = []
    for seed in range(runs):
        order = np.random.default_rng([seed, 1]).permutation(len(chances))
        shuffled = chances[np.ix_(order, order)]
        done, ms = timed(method, name, shuffled, n_max, seed)
        scores = scores_of(name, shuffled)
        regret = round(np.sort(scores)[-K:].sum() - scores[done.top].sum(), 12)
        rows.append(
            {
                "votes": done.votes,
                "rounds": done.rounds,
                "regret": abs(regret),
                "right": regret == 0,
                "certified": done.certified,
                "certified wrongly": done.certified * (regret > 0),
                "ms": ms,
                "of it result()": done.result_ms,
            }
        )
    labels = {"score": name, "n_max": n_max, "method": method.__name__}
    return labels | pd.DataFrame(rows).astype(float).mean().to_dict()


def plot(table, path):
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    for name, axis in zip(SCORES, axes, strict=True):
        for method, rows in table[(table.score == name) & table.n_max.isin(N_MAX)].groupby(
            "method", sort=False
        ):
            if method != "duelpy":  # too few runs for a mean regret
                axis.semilogx(rows.votes, rows.regret, "o-", label=method)
        axis.set(title=name, xlabel="votes")
    axes[0].set_ylabel("mean regret in that score")
    axes[0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--duelpy-runs", type=int, default=10)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    wins = pd.read_csv(arguments.data / "matrices" / "bundesliga_9.csv", index_col=0).to_numpy()
    wins = wins + np.eye(len(wins))  # so that the diagonal comes out as ½
    chances = wins / (wins + wins.T)
    methods = {ours: arguments.runs, uniform: arguments.runs, duelpy: arguments.duelpy_runs}
    table = pd.DataFrame(
        measure(method, name, chances, n_max, runs)
        for name in SCORES
        for n_max in N_MAX + BEYOND_THE_PAPER
        for method, runs in methods.items()
        if method is not duelpy or (name in duelpy_races.RACES and n_max in N_MAX)
    )
    formats = {"votes": "{:,.0f}".format, "regret": "{:.2g}".format}
    print(table.to_string(index=False, na_rep="", float_format="{:.2f}".format, formatters=formats))
    if arguments.plot:
        plot(table, arguments.plot)


if __name__ == "__main__":
    main()
