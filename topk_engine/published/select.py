"""Algorithm 2, 2-Round-Select: compare anchors with everything, then settle one winner set.

Suppose SST, and that no lead is out by ε/4. Then an anchor's winners W all precede it, and include
every item that beats it by ε. So an item that beats a member of W by ε is itself in W, which makes
each case below ε-optimal whichever anchors were drawn. The draw decides only the cost.
"""

from math import ceil, floor, log

import numpy as np

from topk_engine.arrays import Ints
from topk_engine.cost import Cost, all_pairs
from topk_engine.published.calls import (
    Call,
    Comparisons,
    Goal,
    Observed,
    hoeffding,
    pairs_between,
)
from topk_engine.published.draws import draw
from topk_engine.published.pick import Pick, topological_order


class Select(Call, kw_only=True):
    goal: Goal
    anchors: Ints
    q: float  # the largest set in which all pairs are compared
    chosen: Ints | None = None  # T, while the second round is out
    second_round: Pick | None = None

    def __post_init__(self) -> None:
        if self.goal.k == self.goal.n:
            self.answer = self.goal.items

    def comparisons(self) -> list[Comparisons]:
        if self.second_round is not None:
            return self.second_round.comparisons()
        goal = self.goal
        errors = 2 * pairs_between(len(self.anchors), goal.n)
        return [
            Comparisons(
                these=self.anchors,
                those=goal.items,
                times=_times(goal.n, goal.epsilon, goal.delta),
                enough=hoeffding(goal.epsilon / 4, errors, goal.delta / 2),
                anchored=True,
            )
        ]

    def advance(self, seen: Observed, rng: np.random.Generator) -> None:
        if self.second_round is None:
            self._after_first_round(seen, rng)
        else:
            self.second_round.advance(seen, rng)
        if self.chosen is not None and self.second_round and self.second_round.answer is not None:
            self.answer = np.union1d(self.chosen, self.second_round.answer)

    def _after_first_round(self, seen: Observed, rng: np.random.Generator) -> None:
        items, k, epsilon = self.goal.items, self.goal.k, self.goal.epsilon
        leads = seen.leads(self.anchors, items)
        winners, ahead = leads >= 3 * epsilon / 4, leads >= epsilon / 4
        column = np.searchsorted(items, self.anchors)
        anchors_ahead = ahead[:, column]
        order = topological_order(anchors_ahead, np.arange(len(column)), winners.sum(axis=1), k)
        place = np.full(len(column), k)
        place[order] = np.arange(k)
        seen.blocked |= bool((anchors_ahead[order] & (place > place[order, None])).any())

        chosen = np.zeros(len(items), bool)
        t = 0
        while t < k and (chosen | winners[order[t]]).sum() < k:
            chosen |= winners[order[t]]
            t += 1

        if t == k:  # Case 1
            self.answer = fill(items[chosen], self.anchors[order], k)
            return
        undecided = winners[order[t]] & ~chosen
        if undecided.sum() <= self.q:  # Case 2a
            self._pick_rest(items[chosen], items[undecided], items[undecided])
            return
        safe = ahead[order[:t]].any(axis=0)  # Case 2b
        if (chosen | safe).sum() >= k:
            best_first = np.argsort(-leads[order[:t]].sum(axis=0)[safe], kind="stable")
            self.answer = fill(items[chosen], items[safe][best_first], k)
            return
        left = items[undecided & ~safe]
        sample = draw(left, _sample_size(k, self.goal.delta), rng)
        self._pick_rest(items[chosen | safe], left, sample)

    def _pick_rest(self, chosen: Ints, among: Ints, candidates: Ints) -> None:
        goal = self.goal
        self.chosen = chosen
        self.second_round = Pick(
            goal=Goal(among, goal.k - len(chosen), goal.epsilon, goal.delta / 2),
            candidates=candidates,
            times=_times(goal.n, goal.epsilon, goal.delta),
            margin=3 * goal.epsilon / 4,
        )


def fill(chosen: Ints, spare: Ints, k: int) -> Ints:
    """`chosen`, with the first of `spare` that it lacks, to make k items."""
    return np.union1d(chosen, spare[~np.isin(spare, chosen)][: k - len(chosen)])


def select_cost(
    n: int, k: int, epsilon: float, delta: float, anchors: int, q: float, second_round: bool
) -> Cost:
    times = _times(n, epsilon, delta)
    case_2a = all_pairs(min(floor(q), n))
    case_2b = pairs_between(min(_sample_size(k, delta), n), n) if n > q else 0
    second = Cost.of_round(max(case_2a, case_2b) if second_round else 0, times)
    return Cost.of_round(pairs_between(anchors, n), times).then(second)


def _times(n: int, epsilon: float, delta: float) -> int:
    return ceil(16 / epsilon**2 * log(3 * n / delta))


def _sample_size(k: int, delta: float) -> int:
    return ceil(6 * k * log(3 / delta))
