"""Bradley-Terry scores, with intervals that allow for voters and test inputs. All estimates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from topk_engine.arrays import Floats, Ints
from topk_engine.bradley_terry import Fit
from topk_replay.fitting import POINTS, best_first, fit, with_margins
from topk_replay.log import UNNAMED, VoteLog

_ROWS_AT_ONCE = 1 << 20
_SOLVER_WORK = 50_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    value: Floats  # log-odds of beating an average item
    margin: Floats  # half the width of the 95% interval
    widening: float  # of a typical interval, against one that takes the votes as independent
    noise: float  # a vote's variance as a share of p(1-p)

    @property
    def order(self) -> Ints:
        return best_first(self.value)


def score(log: VoteLog) -> Scores:
    """The items must all be connected by votes."""
    if log.n == 1:
        return Scores(np.zeros(1), np.zeros(1), 1.0, 1.0)
    model = fit(log.n, log.first, log.second, log.by_outcome(log.mass))
    value, margin = with_margins(model)
    independent = margin**2
    squared = independent.copy()
    for name in log.clusters:
        squared += _cluster_excess(log, name, model, independent)
    widening = float(np.median(np.sqrt(squared / independent)))
    return Scores(value, np.sqrt(squared), widening, model.noise)


def _cluster_excess(log: VoteLog, name: str, model: Fit, independent: Floats) -> Floats:
    """What one kind of cluster adds to each squared margin.

    This is the sandwich estimate less its part for independent votes. The excesses of voters and
    of inputs add up, as in Cameron, Gelbach and Miller's two-way estimate. Few clusters get a
    leverage correction and Student's t.
    """
    pull, size, unclustered = _cluster_sums(log, name, model)
    total = np.maximum(size.sum(1), 1e-300)
    leverage = size / total[:, None]
    shift = model.curvature.solve(pull)  # how far each cluster moves each score
    variance = (shift**2 / np.maximum(1 - leverage, 0.1)).sum(1)
    clusters = 1 / np.maximum((leverage**2).sum(1), 1e-9)
    t = stdtrit(np.maximum(clusters - 1, 1), 0.975)
    excess = t**2 * variance - independent * unclustered / model.curvature.diagonal
    # At worst the votes of a cluster are all one vote. One cluster cannot show that they are not.
    worst = independent * np.maximum(total / clusters - 1, 0)
    return np.asarray(np.where(clusters < 2, worst, excess.clip(0, worst)))


def _cluster_sums(log: VoteLog, name: str, model: Fit) -> tuple[Floats, Floats, Floats]:
    """By item and cluster, the votes' pull on the fit and their mass; by item, the squared pulls.

    Many clusters are pooled into fewer, which are just as independent.
    """
    codes, mass, n = log.clusters[name], log.mass, log.n
    affordable = np.clip(_SOLVER_WORK // (len(log.first) + 25 * n), 32, 2000)
    width = int(min(codes.max(), affordable))
    pull, size, squares = np.zeros(n * width), np.zeros(n * width), np.zeros(n)
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        rows = start + np.flatnonzero(codes[start : start + _ROWS_AT_ONCE] != UNNAMED)
        pair, outcome = np.divmod(log.cell[rows].astype(np.int64), 3)
        amount = None if mass is None else mass[rows]
        first, second = log.first[pair], log.second[pair]
        each = (POINTS[outcome] - expit(model.scores[first] - model.scores[second])) / model.noise
        pulls = each if amount is None else each * amount
        squared = pulls * each if log.weight is None else pulls * each * log.weight[rows]
        pool = codes[rows] % width
        for item, sign in ((first, 1), (second, -1)):
            place = item * width + pool
            pull += sign * np.bincount(place, pulls, len(pull))
            size += np.bincount(place, amount, len(pull))
            squares += np.bincount(item, squared, n)
    return pull.reshape(n, width), size.reshape(n, width), squares
