"""The best way to settle one item against a known cut, by dynamic programming over rounds.

The item's score is Gaussian, `distance` standard deviations from the cut. Ending on the wrong side
costs how far on that side it is. A round may multiply its precision by 1 + gain, at `price` for
each unit of gain. Measured in the item's own standard deviations nothing else matters, so one
small table serves every item of every selection.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from topk_engine.arrays import Floats, Ints

HORIZON = 12  # more rounds than this save next to nothing, so they are not planned for
_DISTANCES = np.linspace(0, 6, 49)
_LOG_PRICES = np.linspace(-22, 1, 64)
_GAINS = np.append(0, np.geomspace(0.08, 200, 19))


class Policy(NamedTuple):
    """By distance and price."""

    gain_now: Floats
    gain_in_all: Floats  # expected, over this round and those after it


def _wrong_side_loss(distance: Floats) -> Floats:
    return np.asarray(np.exp(-(distance**2) / 2) / np.sqrt(2 * np.pi) - distance * ndtr(-distance))


def cell(distance: Floats, log_price: Floats) -> tuple[Ints, Ints]:
    return _nearest(_DISTANCES, distance), _nearest(_LOG_PRICES, log_price)


def policy(rounds: int) -> Policy:
    return _solve()[min(rounds, HORIZON) - 1]


@cache
def _solve() -> list[Policy]:
    gain = _GAINS[:, None, None]
    # For each gain: the chances of each next distance, and the weights of each next price.
    edges = np.concatenate([[0], (_DISTANCES[1:] + _DISTANCES[:-1]) / 2, [np.inf]])
    centre, sd = _DISTANCES[:, None] * np.sqrt(1 + gain), np.sqrt(gain) + 1e-9
    moves = np.diff(ndtr((edges - centre) / sd) - ndtr((-edges - centre) / sd))
    next_price = (_LOG_PRICES + 1.5 * np.log1p(gain)).clip(max=_LOG_PRICES[-1])
    rises = (1 - np.abs(next_price - _LOG_PRICES[:, None]) / np.diff(_LOG_PRICES)[0]).clip(0)

    cost = np.outer(_wrong_side_loss(_DISTANCES), np.ones(len(_LOG_PRICES)))
    spent, policies = np.zeros_like(cost), []
    for _ in range(HORIZON):
        costs = np.exp(_LOG_PRICES) * gain + moves @ cost @ rises / np.sqrt(1 + gain)
        spending = gain + (1 + gain) * (moves @ spent @ rises)
        best = costs.argmin(0)
        cost, spent = costs.min(0), np.take_along_axis(spending, best[None], 0)[0]
        policies.append(Policy(_GAINS[best], spent))
    return policies


def _nearest(grid: Floats, values: Floats) -> Ints:
    steps = (values - grid[0]) / (grid[1] - grid[0])
    return np.asarray(steps.clip(0, len(grid) - 1).round().astype(np.int64))
