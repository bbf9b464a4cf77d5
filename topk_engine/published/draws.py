"""Random sets of items, and the sizes to expect of them."""

from enum import IntEnum
from math import sqrt

import numpy as np

from topk_engine.arrays import Ints


class Outlook(IntEnum):
    """How a run's luck falls, in standard deviations of the size of each random set.

    Only HIGH counts the rounds whose size the votes decide, each at the paper's bound on it.
    """

    LOW = -4
    TYPICAL = 0
    HIGH = 4


def draw_each(items: Ints, chance: float, rng: np.random.Generator) -> Ints:
    return items[rng.random(len(items)) < chance]


def draw(items: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`count` of the items, or all if there are no more."""
    return np.sort(rng.choice(items, min(count, len(items)), replace=False))


def draw_anchors(items: Ints, chance: float, k: int, rng: np.random.Generator) -> Ints:
    """Select may need k anchors, so a smaller draw is topped up."""
    anchors = draw_each(items, chance, rng)
    return np.union1d(anchors, draw(np.setdiff1d(items, anchors), max(k - len(anchors), 0), rng))


def size_of_draw(n: int, chance: float, least: int, outlook: Outlook) -> int:
    mean = n * min(chance, 1)
    return min(max(round(mean + outlook * sqrt(mean * (1 - mean / n))), least), n)
