"""One round: compare every pair (section 3). It needs no SST."""

from math import ceil, log
from typing import ClassVar

import numpy as np

from topk_engine.cost import Cost, all_pairs
from topk_engine.published.calls import Goal
from topk_engine.published.draws import Outlook
from topk_engine.published.pick import Pick
from topk_engine.published.strategy import Published
from topk_engine.settings import Settings


def one_round(goal: Goal) -> Pick:
    times = _times(goal.n, goal.epsilon, goal.delta)
    return Pick(goal=goal, candidates=goal.items, times=times, margin=goal.epsilon / 2)


def one_round_cost(n: int, epsilon: float, delta: float) -> Cost:
    return Cost.of_round(all_pairs(n), _times(n, epsilon, delta))


def _times(n: int, epsilon: float, delta: float) -> int:
    return ceil(2 / epsilon**2 * log(n**2 / delta))


class OneRoundStrategy(Published, kw_only=True):
    needs_sst: ClassVar[bool] = False
    call: Pick

    @staticmethod
    def round_bound(n: int, settings: Settings) -> int:
        return 1

    @staticmethod
    def begin(goal: Goal, settings: Settings, rng: np.random.Generator) -> Pick:
        return one_round(goal)

    @staticmethod
    def cost_of(n: int, k: int, settings: Settings, outlook: Outlook) -> Cost:
        return one_round_cost(n, settings.epsilon, settings.delta)
