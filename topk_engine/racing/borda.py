"""Borda's ranking, the paper's sum of expectations: an item's mean chance against the others.

Its score lies between the means of its pairs' bounds.
"""

from typing import ClassVar

from topk_engine.arrays import Floats
from topk_engine.racing.race import Race


class Borda(Race):
    score_name: ClassVar[str] = "Borda score (mean chance of beating another item)"

    @staticmethod
    def scores(chances: Floats) -> Floats:
        means: Floats = (chances.sum(axis=1) - 0.5) / (len(chances) - 1)
        return means
