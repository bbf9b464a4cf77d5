"""Algorithm 6, Top-1: an ε-best item in at most r + 3 rounds.

The winner of a sample is an anchor that few items beat by ε/3. Eliminate finds those, and one round
among them finds their best. Each of the four steps, the sample included, has δ/4 to spend.
"""

from math import floor, log

import numpy as np

from topk_engine.arrays import Ints
from topk_engine.cost import Cost
from topk_engine.published.calls import Caller, Goal
from topk_engine.published.draws import Outlook, draw_each, size_of_draw
from topk_engine.published.eliminate import Eliminate, Funnel
from topk_engine.published.one_round import one_round, one_round_cost
from topk_engine.published.pick import Pick
from topk_engine.published.select import Select
from topk_engine.published.two_round import two_round, two_round_cost


class TopOne(Caller, kw_only=True):
    goal: Goal
    r: int
    calls: list[Select | Eliminate | Pick]

    def proceed(self, answers: list[Ints], rng: np.random.Generator) -> None:
        goal, (found,) = self.goal, answers
        match self.calls[0]:
            case Select() if goal.n > 1:
                funnel = _funnel(goal.n, self.r, goal.epsilon, goal.delta)
                self.calls = [Eliminate(items=goal.items, anchor=found, funnel=funnel)]
            case Eliminate(anchor=anchor) if not len(found):
                self.answer = anchor
            case Eliminate():
                self.calls = [one_round(Goal(found, 1, goal.epsilon, goal.delta / 4))]
            case _:
                self.answer = found


def top_one(goal: Goal, r: int, rng: np.random.Generator) -> TopOne:
    while not len(sample := draw_each(goal.items, _sample_chance(goal.n), rng)):
        pass
    best_of_sample = two_round(Goal(sample, 1, goal.epsilon / 3, goal.delta / 4), rng)
    return TopOne(goal=goal, r=r, calls=[best_of_sample]).run_on(rng)


def top_one_cost(n: int, r: int, epsilon: float, delta: float, outlook: Outlook) -> Cost:
    sample = size_of_draw(n, _sample_chance(n), 1, outlook)
    funnel = _funnel(n, r, epsilon, delta)
    winners = min(floor(funnel.k_prime), n - 1) if outlook is Outlook.HIGH else 1
    return (
        two_round_cost(sample, 1, epsilon / 3, delta / 4, outlook)
        .then(funnel.cost(outlook))
        .then(one_round_cost(winners, epsilon, delta / 4))
    )


def _sample_chance(n: int) -> float:
    return float(n ** (-1 / 3))


def _funnel(n: int, r: int, epsilon: float, delta: float) -> Funnel:
    # The paper passes k' = 1, but its proof needs a bound on the rank of the sample's best item.
    return Funnel.for_tolerance(n, r, epsilon, delta / 4, log(4 / delta) / _sample_chance(n))
