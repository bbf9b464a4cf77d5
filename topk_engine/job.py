"""All that a strategy may know: the settings, the items, the limits and the votes so far."""

from enum import IntEnum

import numpy as np
from msgspec import Struct, field

from topk_engine.arrays import MAX_COUNT, Bools, Floats, Ints
from topk_engine.settings import Settings
from topk_engine.votes import AllowedPairs, Tally, look_up, pair_keys


class Stream(IntEnum):
    START = 0
    PROPOSE = 1
    ABSORB = 2


class Job(Struct, kw_only=True, eq=False):
    """Only `Selection` changes it, but a strategy's `start` may set its own `round_limit`."""

    settings: Settings
    active: Bools  # by item index; indices are never reused, so a withdrawn item stays as False
    round_limit: int | None = None
    rounds: int = 0  # closed so far
    asked: int = 0  # votes that those rounds asked for
    votes: Tally = field(default_factory=Tally.empty)  # merged
    pairs: AllowedPairs | None = None
    prior_scores: Floats | None = None  # NaN for an item without one
    prior_votes: Tally = field(default_factory=Tally.empty)

    @property
    def n(self) -> int:
        """How many item indices there are, withdrawn items included."""
        return len(self.active)

    @property
    def rounds_left(self) -> int:
        return MAX_COUNT if self.round_limit is None else self.round_limit - self.rounds

    @property
    def budget_left(self) -> int:
        budget = self.settings.budget
        return MAX_COUNT if budget is None else budget - self.votes.size

    @property
    def limits_pairs(self) -> bool:
        return self.pairs is not None or self.settings.max_per_pair is not None

    def rng(self, stream: Stream) -> np.random.Generator:
        """Randomness that is new after every vote, and needs no state to be saved."""
        return np.random.default_rng([stream, self.rounds, self.votes.size, self.settings.seed])

    def room(self, a: Ints, b: Ints) -> Ints:
        """How many more votes each pair can get."""
        most = np.where(a == b, 0, self.settings.max_per_pair or MAX_COUNT)
        if not self.limits_pairs:
            return most
        if (pairs := self.pairs) is not None:
            listed = np.full(len(pairs.first), MAX_COUNT) if pairs.most is None else pairs.most
            keys = pair_keys(pairs.first, pairs.second)
            most = np.minimum(most, look_up(keys, listed, pair_keys(a, b)))
        wins, ties, losses = self.votes.between(a, b)
        return np.maximum(most - wins - ties - losses, 0)
