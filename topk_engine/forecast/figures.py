"""What a forecast says. None of it is a promise."""

from msgspec import Struct


class Span(Struct, frozen=True):
    low: int
    typical: int
    high: int


class Quality(Struct, frozen=True, kw_only=True):
    """The answer to expect for a budget."""

    recall: float | None  # the share of the true top k found, where that was simulated
    chance_optimal: float  # that the answer is ε-optimal, proved or not
    certified_epsilon: float  # the tolerance that it proves, or 0.5


class Forecast(Struct, frozen=True, kw_only=True):
    strategy: str
    refusal: str | None = None  # why such a selection cannot be created, with the number needed
    votes: Span | None = None
    rounds: Span | None = None
    chance_certified: float | None = None
    quality: Quality | None = None  # given a budget
    basis: str  # where the figures come from, in a sentence
