"""What a selection answers, with proof and estimate kept apart."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from topk_engine.arrays import Floats

NOTHING_PROVED = 0.5


class Ending(StrEnum):
    RUNNING = "running"
    CERTIFIED = "certified"
    BUDGET = "budget"  # the budget is spent
    MAX_ROUNDS = "max_rounds"
    EXHAUSTED = "exhausted"  # the strategy has nothing left that it can ask
    # The engine has no clock, so a caller gives these to `Selection.finish`.
    CANCELLED = "cancelled"
    DEADLINE = "deadline"
    ABANDONED = "abandoned"


class Estimates(Struct, frozen=True, eq=False):
    """A Bradley-Terry model's view of the items, best first. None of it is proved."""

    items: list[str]
    score: Floats  # log-odds of beating an average item
    low: Floats  # the score's 95% interval
    high: Floats
    chance: Floats  # of being among the best k


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    top_k: list[str]  # best first; that order is an estimate
    certified: bool  # the guarantee that was asked for is proved
    certified_epsilon: float  # the tightest tolerance proved, or 0.5
    votes: int
    rounds: int
    ending: Ending
    ranked_by: str  # "pairwise" for an ε-optimal set, or the score that a racer ranks by
    claim: str  # what is proved, in a sentence
    assumes_sst: bool
    assumptions: list[str]  # what the claim rests on
    _estimate: Callable[[], Estimates] = field(repr=False)

    @cached_property
    def estimates(self) -> Estimates:
        """Worked out when first read, as that can take longer than all the rest."""
        return self._estimate()
