"""Algorithm 3: three rounds and O(nk log²(n/δ) / ε²) comparisons.

A first round among many anchors keeps the best k of them, and Select does the rest.
"""

from math import ceil, log, sqrt

import numpy as np

from topk_engine.arrays import Ints
from topk_engine.cost import Cost, all_pairs
from topk_engine.published.calls import Caller, Goal
from topk_engine.published.draws import Outlook, draw_anchors, size_of_draw
from topk_engine.published.pick import Pick
from topk_engine.published.select import Select, select_cost
from topk_engine.published.strategy import Published
from topk_engine.settings import Settings


class ThreeRound(Caller, kw_only=True):
    goal: Goal
    calls: list[Pick | Select]

    def proceed(self, answers: list[Ints], rng: np.random.Generator) -> None:
        goal, (found,) = self.goal, answers
        if isinstance(self.calls[0], Pick):
            self.calls = [Select(goal=goal, anchors=found, q=_q(goal.n, goal.k))]
        else:
            self.answer = found


def three_round(goal: Goal, rng: np.random.Generator) -> ThreeRound:
    anchors = draw_anchors(goal.items, _anchor_chance(goal.n, goal.k, goal.delta), goal.k, rng)
    best_anchors = Pick(
        goal=Goal(anchors, goal.k, goal.epsilon / 2, goal.delta),
        candidates=anchors,
        times=_times(goal.n, goal.epsilon, goal.delta),
        margin=goal.epsilon / 4,
        anchored=True,
    )
    return ThreeRound(goal=goal, calls=[best_anchors]).run_on(rng)


def _anchor_chance(n: int, k: int, delta: float) -> float:
    return 2 * log(9 * n / delta) / min(sqrt(n), n / k)


def _q(n: int, k: int) -> float:
    return 4 * sqrt(n * k)


def _times(n: int, epsilon: float, delta: float) -> int:
    return ceil(16 / epsilon**2 * log(9 * n / delta))


class ThreeRoundStrategy(Published, kw_only=True):
    call: ThreeRound

    @staticmethod
    def round_bound(n: int, settings: Settings) -> int:
        return 3

    @staticmethod
    def begin(goal: Goal, settings: Settings, rng: np.random.Generator) -> ThreeRound:
        return three_round(goal, rng)

    @staticmethod
    def cost_of(n: int, k: int, settings: Settings, outlook: Outlook) -> Cost:
        epsilon, delta = settings.epsilon, settings.delta
        chance = _anchor_chance(n, k, delta)
        anchors = size_of_draw(n, chance, k, outlook)
        # When every item is drawn, the k anchors kept hold all their winners: that is case 1.
        last_round = outlook is Outlook.HIGH and chance < 1
        return Cost.of_round(all_pairs(anchors), _times(n, epsilon, delta)).then(
            select_cost(n, k, epsilon, delta, k, _q(n, k), last_round)
        )
