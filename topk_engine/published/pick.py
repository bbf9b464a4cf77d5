"""Choosing items that nobody left out is seen to beat by a margin."""

import numpy as np

from topk_engine.arrays import Bools, Floats, Ints
from topk_engine.published.calls import (
    Call,
    Comparisons,
    Goal,
    Observed,
    hoeffding,
    pairs_between,
)


def topological_order(beaten_by: Bools, column: Ints, rank: Floats | Ints, count: int) -> Ints:
    """The first `count` rows, each after those that beat it, and the lowest `rank` when free.

    `beaten_by[r, c]` says that the item of column c beats that of row r, whose own column is
    `column[r]`. Inside a cycle, the row that the fewest remaining items beat goes next.
    """
    by_rank = np.argsort(rank, kind="stable")
    blockers = beaten_by.sum(axis=1, dtype=float)[by_rank]
    order = np.empty(count, np.int64)
    for place in range(count):
        free = blockers.argmin()
        order[place] = by_rank[free]
        blockers -= beaten_by[by_rank, column[order[place]]]
        blockers[free] = np.inf
    return order


class Pick(Call, kw_only=True):
    """Compare each candidate with all the items, and pick k that no other leads by `margin`.

    The pick is ε-optimal, with or without SST, unless a lead of ε or more was underestimated by
    ε - margin. Each pair can do that in one direction only.
    """

    goal: Goal
    candidates: Ints
    times: int
    margin: float
    anchored: bool = False

    def __post_init__(self) -> None:
        if self.goal.k == self.goal.n:
            self.answer = self.goal.items

    def comparisons(self) -> list[Comparisons]:
        goal = self.goal
        pairs = pairs_between(len(self.candidates), goal.n)
        return [
            Comparisons(
                these=self.candidates,
                those=goal.items,
                times=self.times,
                enough=hoeffding(goal.epsilon - self.margin, pairs, goal.delta),
                anchored=self.anchored,
            )
        ]

    def advance(self, seen: Observed, rng: np.random.Generator) -> None:
        leads = seen.leads(self.candidates, self.goal.items)
        beaten_by = leads >= self.margin
        column = np.searchsorted(self.goal.items, self.candidates)
        chosen = topological_order(beaten_by, column, leads.sum(axis=1), self.goal.k)
        seen.blocked |= bool(np.delete(beaten_by[chosen], column[chosen], axis=1).any())
        self.answer = np.sort(self.candidates[chosen])
