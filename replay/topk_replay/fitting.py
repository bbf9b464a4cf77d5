"""The textbook Bradley-Terry fit, in little memory.

The engine's model also learns how far pairs stray, which suits planning. For a log, scores should
match those of other tools, and ten million pairs have to fit in memory.
"""

import numpy as np
from scipy.special import expit

from topk_engine import Tally
from topk_engine.arrays import Floats, Ints
from topk_engine.bradley_terry import Fit
from topk_engine.curvature import Curvature
from topk_engine.model import Z_95, summarise
from topk_replay.log import TIE, Amounts

POINTS = np.array([1.0, 0.0, 0.5])  # to a pair's first item, by outcome

_MOST_STEPS = 100
_SETTLED = 0.01  # standard deviations
_PAIRS_AT_ONCE = 1 << 18
_GUESS_WORTH = 3  # a spread of 1 counts as much as this many well-known items


def fit(n: int, first: Ints, second: Ints, by_outcome: Amounts) -> Fit:
    """Newton's method. A Gaussian prior, whose spread is learnt, keeps the undefeated finite."""
    scores, spread, ties = np.zeros(n), 1.0, float(by_outcome[:, TIE].sum())
    curvature, information = Curvature(n, first, second), np.empty(len(first))
    for _ in range(_MOST_STEPS):
        pull = np.zeros(n)
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            chance = expit(scores[first[some]] - scores[second[some]])
            amounts = by_outcome[some].astype(float)
            counts = amounts @ np.ones(3)
            information[some] = counts * chance * (1 - chance)
            surprise = amounts @ POINTS - counts * chance
            pull += np.bincount(first[some], surprise, n) - np.bincount(second[some], surprise, n)
        noise = max(1 - ties / (4 * information.sum() + 10), 0.1)  # ties vary less than wins do
        information /= noise
        curvature.update(information, np.full(n, spread**-2))
        step = curvature.solve(pull / noise - curvature.prior * scores)
        scores += step / max(np.abs(step).max() / 2, 1)
        pinned = np.sum(1 - curvature.prior / curvature.diagonal)
        before = spread
        spread = float(np.sqrt((scores @ scores + _GUESS_WORTH) / (pinned + _GUESS_WORTH)))
        if max(np.max(np.abs(step) * curvature.diagonal**0.5), abs(spread / before - 1)) < _SETTLED:
            break
    return Fit(scores, curvature, spread, noise, misfit=0.0)


def fit_tally(n: int, votes: Tally) -> Fit:
    by_outcome = np.column_stack([votes.first_wins, votes.second_wins, votes.ties])
    return fit(n, votes.first, votes.second, by_outcome)


def with_margins(model: Fit) -> tuple[Floats, Floats]:
    """Centred scores, and half the width of their 95% intervals if votes are independent."""
    n = len(model.scores)
    scores, sd, _ = summarise(model, np.ones(n, bool), n)
    return scores, Z_95 * sd


def best_first(scores: Floats) -> Ints:
    """Equal scores keep the order of their ids, whatever the rounding errors."""
    return np.argsort(-scores.round(9), kind="stable")
