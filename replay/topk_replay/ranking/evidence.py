"""Bounds on pairs' chances that hold all at once, whatever is then made of them.

Dependence. Voters are independent draws, and so are inputs, but votes that share either may
depend on each other in any way. On one pair, give each vote a fraction f <= 1 such that the
fractions of one voter, and those of one input, add up to at most 1. Finner's inequality says that
E ∏ g^f <= ∏ (E g)^f for non-negative functions g of single votes. So a bet that cannot gain on one
vote cannot gain on all of them when each counts as its fraction, and its wealth reaches 1/α with
probability at most α.

Selection. Each of the log's m pairs gets two upper bounds, one for each item's chance, at level
δ/2m. All hold together with probability 1 - δ. Any set, anchor or tolerance may then be chosen
after seeing them, and leaving a pair's bounds uncomputed only weakens what follows.
"""

from dataclasses import dataclass

import numpy as np

from topk_engine.arrays import Floats, Ints
from topk_engine.betting import log_wealth
from topk_replay.log import UNNAMED, VoteLog

STEPS = 10_000  # a bound is a whole number of these parts of 1
_FEWEST_VOTES = 3
_PAIRS_EXAMINED = (20_000, 200_000)  # at least and at most, of a log that has more
_PAIRS_AT_ONCE = 4096
_ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each examined pair stands twice, once from each item's side."""

    item: Ints
    opponent: Ints
    votes: Floats  # how many independent votes the pair's votes are worth
    share: Floats  # of those, that the item won, with a tie as a half
    upper: Floats  # the item's chance is below this, unless it is 1
    needed: float  # the log wealth that a bound takes

    @property
    def lower(self) -> Floats:
        return 1 - np.roll(self.upper, len(self.upper) // 2)


def weigh(log: VoteLog, place: Ints, k: int, delta: float) -> Evidence:
    """`place` ranks the items. In a large log, only the pairs nearest the top are examined."""
    needed = float(np.log(2 * max(len(log.first), 1) / delta))
    candidates = np.flatnonzero(log.votes_on_pairs() >= _FEWEST_VOTES)
    best = np.minimum(place[log.first[candidates]], place[log.second[candidates]])
    examined = np.zeros(len(log.first), bool)
    count = np.clip(np.count_nonzero(best <= k), *_PAIRS_EXAMINED)
    examined[candidates[np.argsort(best, kind="stable")[:count]]] = True
    part = log.on_pairs(examined)
    one, other, ties = part.by_outcome(independent_worth(part)).T.astype(float).round(9)
    wins, losses, ties = np.append(one, other), np.append(other, one), np.tile(ties, 2)
    votes = wins + ties + losses
    upper = np.ones(len(wins))
    for start in range(0, len(wins), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        upper[some] = _upper_bounds(wins[some], ties[some], losses[some], needed)
    return Evidence(
        np.append(part.first, part.second),
        np.append(part.second, part.first),
        votes,
        (wins + ties / 2) / np.maximum(votes, 1e-9),
        upper,
        needed,
    )


def independent_worth(log: VoteLog) -> Floats | None:
    """How many independent votes each row is worth; None if every row is worth one."""
    if not log.clusters and log.weight is None:
        return log.count
    pair, mass = log.pair, log.mass
    heaviest = np.ones(len(log.first))
    if log.weight is not None:
        heaviest[:] = 0
        np.maximum.at(heaviest, pair, log.weight)
    worth = np.empty(len(pair))
    parts = min(len(pair) // _ROWS_AT_ONCE + 1, 256)
    part_of = (pair % parts).astype(np.uint8)
    for part in range(parts):
        rows = np.flatnonzero(part_of == part)
        pairs = pair[rows].astype(np.int64)
        amount, load = np.ones(len(rows)) if mass is None else mass[rows], heaviest[pairs]
        for codes in log.clusters.values():
            _, together = np.unique(pairs << 32 | codes[rows], return_inverse=True)
            shared = np.bincount(together, amount)[together]
            load = np.maximum(load, shared * (codes[rows] != UNNAMED))
        worth[rows] = amount / load
    return worth


def _upper_bounds(wins: Floats, ties: Floats, losses: Floats, needed: float) -> Floats:
    """The least threshold that the votes refute. Wealth rises with it, so bisection finds it."""
    standing, refuted = np.zeros(len(wins), np.int64), np.full(len(wins), STEPS)
    for _ in range(STEPS.bit_length()):
        middle = (standing + refuted) // 2
        passed = log_wealth(wins, ties, losses, middle / STEPS) >= needed
        standing, refuted = np.where(passed, standing, middle), np.where(passed, middle, refuted)
    return np.asarray(refuted / STEPS)
