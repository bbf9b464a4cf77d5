"""Table 1 of Agarwal, Khanna and Patil: measured comparisons beside the predicted growth.

    python -m benchmarks.table1 --plot docs/images/table1.png

Each figure is one whole selection on Bradley-Terry votes. The largest takes about 4 GB.
"""

import argparse
from math import log
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from topk_engine import InvalidInput, Selection
from topk_engine.simulation import bradley_terry, run

EPSILON, DELTA = 0.1, 0.05
SWEEPS = {
    "n": [(n, 10) for n in (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)],
    "k": [(3_000, k) for k in (1, 3, 10, 30, 100)],
}
# The paper's bounds, less their constant and the factor 1/ε².
PREDICTED = {
    "one-round": lambda n, k: n**2 * log(n / DELTA),
    "two-round": lambda n, k: (n ** (4 / 3) + n * k) * log(n / DELTA) ** 2,
    "three-round": lambda n, k: n * k * log(n / DELTA) ** 2,
    "log-star": lambda n, k: (n * k + (k * log(k / DELTA)) ** 2) * log(k / DELTA),
}


def measure(strategy, n, k):
    row = {"strategy": strategy, "n": n, "k": k}
    row["predicted"] = PREDICTED[strategy](n, k) / EPSILON**2
    rng = np.random.default_rng([n, k])
    truth = bradley_terry(n, rng)
    try:
        selection = Selection(truth.items, k, EPSILON, DELTA, strategy=strategy)
    except InvalidInput as refusal:
        print(f"n={n:,}, k={k}: {refusal}")
        return row
    result = run(selection, truth, rng)
    return row | {
        "measured": result.votes,
        "ratio": result.votes / row["predicted"],
        "rounds": result.rounds,
        "proved and true": result.certified and truth.margin(result.top_k) < EPSILON,
    }


def plot(tables, path):
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    for (varied, table), axis in zip(tables.items(), axes, strict=True):
        for strategy, rows in table.groupby("strategy", sort=False):
            (line,) = axis.loglog(rows[varied], rows.measured, "o-", label=strategy)
            constant = rows.ratio.dropna().iloc[-1]
            axis.loglog(rows[varied], constant * rows.predicted, ":", color=line.get_color())
        fixed = "k" if varied == "n" else "n"
        axis.set(xlabel=varied, ylabel="comparisons", title=f"{fixed} = {table[fixed][0]:,}")
    axes[0].plot([], "k:", label="predicted, scaled to the last point")
    axes[0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--max-items", type=int, default=100_000)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    tables = {
        varied: pd.DataFrame(
            measure(strategy, min(n, arguments.max_items), k)
            for strategy in PREDICTED
            for n, k in sizes
        ).drop_duplicates()
        for varied, sizes in SWEEPS.items()
    }
    formats = {"ratio": "{:.1f}".format}
    for table in tables.values():
        text = table.to_string(
            index=False, na_rep="", float_format="{:.3g}".format, formatters=formats
        )
        print(f"\n{text}")
    if arguments.plot:
        plot(tables, arguments.plot)


if __name__ == "__main__":
    main()
