"""Algorithm 4: at most 2r + 4 rounds and O(nk (log^(r) n + log(k/δ)) / ε²) comparisons.

The winners of k random groups are anchors that few items beat by ε/3. Eliminate finds those items,
W. Under SST, whatever beats an anchor or a member of W by ε is itself in W. So either the best k of
W, or W with anchors to fill it, are ε-optimal. Each of the four steps has δ/4 to spend.
"""

from math import floor, log
from typing import ClassVar

import numpy as np

from topk_engine.arrays import Ints
from topk_engine.cost import Cost
from topk_engine.published.calls import Caller, Goal
from topk_engine.published.draws import Outlook
from topk_engine.published.eliminate import Eliminate, Funnel, iterated_log
from topk_engine.published.one_round import one_round, one_round_cost
from topk_engine.published.pick import Pick
from topk_engine.published.select import fill
from topk_engine.published.strategy import Published
from topk_engine.published.top_one import TopOne, top_one, top_one_cost
from topk_engine.settings import Settings, whole_number

MAX_R = 10  # beyond log* n, which is at most 3 here, a round of Eliminate drops nothing


class LogStar(Caller, kw_only=True):
    goal: Goal
    r: int
    calls: list[TopOne | Eliminate | Pick]

    def proceed(self, answers: list[Ints], rng: np.random.Generator) -> None:
        goal, found = self.goal, np.unique(np.concatenate(answers))
        match self.calls[0]:
            case TopOne():
                funnel = _funnel(goal.n, goal.k, self.r, goal.epsilon, goal.delta)
                self.calls = [Eliminate(items=goal.items, anchor=a, funnel=funnel) for a in answers]
            case Eliminate() if len(found) >= goal.k:
                self.calls = [one_round(Goal(found, goal.k, goal.epsilon, goal.delta / 4))]
            case Eliminate():
                anchors = [call.anchor for call in self.calls if isinstance(call, Eliminate)]
                self.answer = fill(found, np.concatenate(anchors), goal.k)
            case Pick():
                self.answer = found


def log_star(goal: Goal, r: int, rng: np.random.Generator) -> LogStar:
    # Even groups are never empty, and miss the best items no more often than the paper's groups.
    groups = np.array_split(rng.permutation(goal.items), goal.k)
    epsilon, delta = goal.epsilon / 3, goal.delta / (4 * goal.k)
    winners = [top_one(Goal(np.sort(group), 1, epsilon, delta), r, rng) for group in groups]
    return LogStar(goal=goal, r=r, calls=[*winners]).run_on(rng)


def _funnel(n: int, k: int, r: int, epsilon: float, delta: float) -> Funnel:
    return Funnel.for_tolerance(n, r, epsilon, delta / (4 * k), k * log(4 * k / delta))


def _round_parameter(n: int, settings: Settings) -> int:
    """The caller's r, or else log* n, lowered if need be to fit max_rounds."""
    if settings.r is not None:
        return whole_number("r", settings.r, 1, MAX_R)
    r = next(r for r in range(1, MAX_R) if iterated_log(n, r) <= 1)
    return r if settings.max_rounds is None else max(min(r, (settings.max_rounds - 4) // 2), 1)


class LogStarStrategy(Published, kw_only=True):
    options: ClassVar[tuple[str, ...]] = ("r",)
    call: LogStar

    @staticmethod
    def round_bound(n: int, settings: Settings) -> int:
        return 2 * _round_parameter(n, settings) + 4

    @staticmethod
    def begin(goal: Goal, settings: Settings, rng: np.random.Generator) -> LogStar:
        return log_star(goal, _round_parameter(goal.n, settings), rng)

    @staticmethod
    def cost_of(n: int, k: int, settings: Settings, outlook: Outlook) -> Cost:
        r, epsilon, delta = _round_parameter(n, settings), settings.epsilon, settings.delta
        size, larger = divmod(n, k)
        small, large = (
            top_one_cost(group, r, epsilon / 3, delta / (4 * k), outlook)
            for group in (size, size + (larger > 0))
        )
        in_groups = Cost(
            (k - larger) * small.votes + larger * large.votes,
            large.rounds,
            k * large.pairs,
            large.per_pair,
        )
        funnel = _funnel(n, k, r, epsilon, delta)
        one = funnel.cost(outlook)
        # A pair of anchors is asked by the calls of both.
        against_anchors = Cost(k * one.votes, one.rounds, k * one.pairs, 2 * one.per_pair)
        winners = min(floor(funnel.k_prime), n) if outlook is Outlook.HIGH else 1
        return in_groups.then(against_anchors).then(one_round_cost(winners, epsilon, delta / 4))
