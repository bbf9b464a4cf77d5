"""Votes and rounds at equal accuracy: an ε-optimal answer in 95% of runs.

    python -m benchmarks.votes MATRICES --plot docs/images/votes.png

MATRICES is a folder of win-count matrices. A method with a guarantee stops by itself. One without
gets the smallest budget on a ladder at which it is accurate enough, which only hindsight can know.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from benchmarks import duelpy_races
from benchmarks import votes_rivals as rivals
from topk_engine import STRATEGIES, Selection
from topk_engine import simulation as sim

DELTA = 0.05
LADDER = np.geomspace(100, 102_400, 21).round().astype(int).tolist()  # each step is √2
FEW_RUNS = 3  # for strategies whose cost hardly varies
MODELS = {
    "Bradley-Terry": sim.bradley_terry,
    "Thurstone": sim.thurstone,
    "constant noise": sim.constant_noise,
    "SST, no triangle": sim.random_sst,
}
MATRICES = {
    "jester_100": (5, 0.1),
    "chatbot_arena_35": (5, 0.05),
    "irish_meath_14": (3, 0.05),
    "breakfast_15": (3, 0.1),
    "movielens_50": (5, 0.1),
}


def instances(folder):
    """Each has a name, a function from a generator to a matrix of chances, k and ε."""
    for name, model in MODELS.items():
        yield name, lambda rng, model=model: model(50, rng).matrix(), 5, 0.1
    for name, (k, epsilon) in MATRICES.items():
        wins = pd.read_csv(folder / f"{name}.csv", index_col=0).to_numpy(float)
        total = wins + wins.T
        chances = np.divide(wins, total, out=np.full_like(wins, 0.5), where=total > 0)
        yield name, partial(shuffled, chances), k, epsilon


def shuffled(chances, rng):
    order = rng.permutation(len(chances))
    return chances[np.ix_(order, order)]


def engine(chances, k, rng, **settings):
    voters = sim.from_matrix(chances)
    selection = Selection(voters.items, k, delta=DELTA, seed=int(rng.integers(2**31)), **settings)
    result = sim.run(selection, voters, rng)
    return result.top_k, result.votes, result.rounds, result.certified


def adaptive_on_a_budget(chances, k, budget, rng):
    return engine(chances, k, rng, epsilon=0.01, budget=budget, max_rounds=8)[:3]


def duelpy_borda(chances, k, budget, rng):
    pairs = len(chances) * (len(chances) - 1) // 2
    n_max, seed = max(budget // pairs, 1), int(rng.integers(2**31))
    return *duelpy_races.race("borda", chances, k, n_max, DELTA, seed), n_max


WITHOUT_A_CLAIM = {
    "adaptive, on a budget": adaptive_on_a_budget,
    "successive halving": rivals.halving,
    "TrueSkill, Swiss": rivals.swiss,
    "uniform, choix": rivals.uniform,
    "duelpy Borda race": duelpy_borda,
}


def measure(method, draw, epsilon, runs, most_wrong=np.inf):
    """Means over seeded runs; None as soon as more than `most_wrong` answers are wrong."""
    rows, wrong = [], 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        chances = draw(rng)
        top, *cost = method(chances, rng=rng)
        wrong += sim.from_matrix(chances).margin(top) >= epsilon
        if wrong > most_wrong:
            return None
        rows.append(cost)
    means = dict(zip(("votes", "rounds", "certified"), np.mean(rows, 0), strict=False))
    return means | {"right": 1 - wrong / runs}


def compare(draw, k, epsilon, runs):
    ours = partial(engine, k=k, epsilon=epsilon)
    for rounds in 12, 5, 3, 2, 1:
        method = partial(ours, max_rounds=rounds)
        yield f"adaptive, max_rounds={rounds}", measure(method, draw, epsilon, runs)
    method = partial(rivals.quick_select, k=k, epsilon=epsilon, delta=DELTA)
    yield "ε-quick-select", measure(method, draw, epsilon, runs // 2)
    for name in STRATEGIES:
        if name != "adaptive":
            yield name, measure(partial(ours, strategy=name), draw, epsilon, FEW_RUNS)
    for name, method in WITHOUT_A_CLAIM.items():
        tries = (
            measure(partial(method, k=k, budget=budget), draw, epsilon, runs, DELTA * runs)
            for budget in LADDER
        )
        yield name, next(filter(None, tries), {})


def short(votes):
    for size, unit in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if votes >= size:
            return f"{votes / size:.3g}{unit}"
    return f"{votes:.0f}"


def cell(row):
    if np.isnan(row.votes):
        return f"over {short(LADDER[-1])}"
    notes = [f"{row[share]:.0%} {share}" for share in ("certified", "right") if row[share] < 0.95]
    return f"{short(row.votes)} ({', '.join([f'{row.rounds:,.0f}', *notes])})"


def plot(table, path):
    figure, axes = plt.subplots(3, 3, figsize=(12, 10), layout="constrained")
    for (instance, rows), axis in zip(
        table.groupby("instance", sort=False), axes.flat, strict=True
    ):
        ours = rows.method.str.startswith("adaptive, max_rounds")
        axis.loglog(rows.rounds[ours], rows.votes[ours], "ko-", label="adaptive")
        for row, colour in zip(rows[~ours].itertuples(), plt.cm.tab20.colors, strict=False):
            marker = "x" if row.method in WITHOUT_A_CLAIM else "s"
            axis.loglog(row.rounds, row.votes, marker, color=colour, mew=2, label=row.method)
        axis.set(title=instance, xlabel="rounds", ylabel="votes")
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle("Votes against rounds. Crosses prove nothing, and had their budget tuned.")
    figure.savefig(path, dpi=75)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("matrices", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    rivals.check_rate_against_the_library()
    found = []
    for name, draw, k, epsilon in instances(arguments.matrices):
        for method, row in compare(draw, k, epsilon, arguments.runs):
            found.append({"instance": name, "method": method, **row})
            print(found[-1], file=sys.stderr)
    table = pd.DataFrame(found)
    table["cell"] = table.apply(cell, axis=1)
    print("| Method |", " | ".join(table.instance.unique()), "|")
    for method, rows in table.groupby("method", sort=False):
        print(f"| {method} |", " | ".join(rows.cell), "|")
    if arguments.plot:
        plot(table, arguments.plot)


if __name__ == "__main__":
    main()
