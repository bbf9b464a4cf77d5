"""Table 1 of Agarwal, Khanna and Patil: measured comparisons beside the predicted growth.

    python -m benchmarks.table1 --plot docs/images/table1.png

Each row is one whole selection on Bradley-Terry votes. The largest takes about 4 GB.
"nk part" counts the comparisons made once the k final anchors are found.
"""

import argparse
from functools import cache
from math import log
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from topk_engine import InvalidInput, Selection
from topk_engine.published.calls import pairs_between
from topk_engine.simulation import bradley_terry, vote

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


@cache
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
    nk_part = np.nan
    while (asked := selection.ask()) is not None:
        against_all = len(asked.anchors) == k and len(asked.repeats) == pairs_between(k, n)
        nk_part = asked.size if against_all else nk_part + asked.size
        selection.tell(*vote(truth, asked, rng))
    result = selection.result()
    return row | {
        "measured": float(result.votes),
        "ratio": result.votes / row["predicted"],
        "nk part": float(nk_part),
        "rounds": result.rounds,
        "proved and true": result.certified and truth.margin(result.top_k) < EPSILON,
    }


def plot(tables, path):
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
    for (varied, table), axis in zip(tables.items(), axes, strict=True):
        for strategy, rows in table.groupby("strategy", sort=False):
            (line,) = axis.loglog(rows[varied], rows.measured, "o-", label=strategy)
            axis.loglog(rows[varied], rows["nk part"], "x--", color=line.get_color())
            constant = rows.ratio.dropna().iloc[-1]
            axis.loglog(rows[varied], constant * rows.predicted, ":", color=line.get_color())
        fixed = "k" if varied == "n" else "n"
        axis.set(xlabel=varied, ylabel="comparisons", title=f"{fixed} = {table[fixed].iloc[0]:,}")
    axes[0].plot([], "k:", label="predicted, scaled to the last point")
    axes[0].plot([], "kx--", label="once the k anchors are found")
    axes[0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--max-items", type=int, default=100_000, help="of the sweep over n")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    tables = {
        varied: pd.DataFrame(
            measure(strategy, n, k)
            for strategy in PREDICTED
            for n, k in sizes
            if varied == "k" or n <= arguments.max_items
        )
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
