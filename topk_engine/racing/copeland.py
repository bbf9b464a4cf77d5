"""Copeland's ranking: an item scores one for each opponent that it beats more often than not.

Its score lies between its sure wins, and n - 1 less its sure losses.
"""

from typing import ClassVar

from topk_engine.arrays import Bools, Floats
from topk_engine.racing.intervals import Intervals
from topk_engine.racing.race import Race


class Copeland(Race):
    score_name: ClassVar[str] = "Copeland score (opponents beaten)"

    @staticmethod
    def scores(chances: Floats) -> Floats:
        beaten: Floats = (chances > 0.5).sum(axis=1, dtype=float)
        return beaten

    @staticmethod
    def pace(pairs: Intervals, racing: Bools) -> Bools:
        """A pair also dies once its interval excludes ½."""
        return (racing[:, None] | racing) & (pairs.low <= 0.5) & (pairs.low.T <= 0.5)
