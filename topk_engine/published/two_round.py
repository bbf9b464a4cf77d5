"""Algorithm 1: two rounds and O(max(n^(4/3), nk) log²(n/δ) / ε²) comparisons."""

from math import log, sqrt

import numpy as np

from topk_engine.cost import Cost
from topk_engine.published.calls import Goal
from topk_engine.published.draws import Outlook, draw_anchors, size_of_draw
from topk_engine.published.select import Select, select_cost
from topk_engine.published.strategy import Published
from topk_engine.settings import Settings


def two_round(goal: Goal, rng: np.random.Generator) -> Select:
    anchors = draw_anchors(goal.items, _anchor_chance(goal.n, goal.k, goal.delta), goal.k, rng)
    return Select(goal=goal, anchors=anchors, q=_q(goal.n, goal.k))


def two_round_cost(n: int, k: int, epsilon: float, delta: float, outlook: Outlook) -> Cost:
    chance = _anchor_chance(n, k, delta)
    anchors = size_of_draw(n, chance, k, outlook)
    # When every item is an anchor, winners are earlier anchors, so Select ends in case 1.
    second_round = outlook is Outlook.HIGH and chance < 1
    return select_cost(n, k, epsilon, delta, anchors, _q(n, k), second_round)


def _anchor_chance(n: int, k: int, delta: float) -> float:
    return 2 * log(9 * n / delta) / min(float(n ** (2 / 3)), n / k)


def _q(n: int, k: int) -> float:
    return 4 * max(sqrt(n * k), float(n ** (2 / 3)))


class TwoRoundStrategy(Published, kw_only=True):
    call: Select

    @staticmethod
    def round_bound(n: int, settings: Settings) -> int:
        return 2

    @staticmethod
    def begin(goal: Goal, settings: Settings, rng: np.random.Generator) -> Select:
        return two_round(goal, rng)

    @staticmethod
    def cost_of(n: int, k: int, settings: Settings, outlook: Outlook) -> Cost:
        return two_round_cost(n, k, settings.epsilon, settings.delta, outlook)
