"""What a caller asks of a selection, and the limits on it."""

import math
from numbers import Integral, Real

from msgspec import Struct, structs

from topk_engine.arrays import MAX_COUNT
from topk_engine.errors import InvalidInput

MAX_ITEMS = 1_000_000
MIN_EPSILON = 1e-4
MIN_DELTA = 1e-12


class Settings(Struct, frozen=True, kw_only=True):
    k: int
    epsilon: float = 0.1
    delta: float = 0.05
    max_rounds: int | None = None
    budget: int | None = None
    strategy: str = "adaptive"
    assume_sst: bool = True
    seed: int = 0
    max_per_pair: int | None = None
    # Options of single strategies; each names its own in `Strategy.options`.
    r: int | None = None
    n_max: int | None = None
    samples_per_round: int | None = None

    def checked(self, n: int) -> "Settings":
        """These settings in plain Python types, if they suit n items."""
        if not isinstance(self.strategy, str):
            raise InvalidInput("strategy", f"strategy must be a name, got {self.strategy!r}")
        if self.assume_sst not in (True, False):
            raise InvalidInput("assume_sst", "assume_sst must be true or false")
        limits = {
            name: whole_number(name, value, 1, MAX_COUNT)
            for name in ("max_rounds", "budget", "max_per_pair", *STRATEGY_OPTIONS)
            if (value := getattr(self, name)) is not None
        }
        return structs.replace(
            self,
            k=whole_number("k", self.k, 1, n),
            epsilon=_fraction("epsilon", self.epsilon, MIN_EPSILON, 0.5),
            delta=_fraction("delta", self.delta, MIN_DELTA, 1.0),
            assume_sst=bool(self.assume_sst),
            seed=whole_number("seed", self.seed, 0, 2**64 - 1),
            **limits,
        )


STRATEGY_OPTIONS = ("r", "n_max", "samples_per_round")


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        rule = f"of at least {low}" if high == MAX_COUNT else f"from {low} to {high}"
        raise InvalidInput(name, f"{name} must be a whole number {rule}, got {value!r}")
    return int(value)


def _fraction(name: str, value: object, low: float, limit: float) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    if not low <= number < limit:
        raise InvalidInput(
            name, f"{name} must be at least {low:g} and below {limit:g}, got {value!r}"
        )
    return number
