"""A call of one of the paper's procedures, held as data so that it can be saved between rounds."""

from collections.abc import Sequence
from math import ceil, log
from typing import Self

import numpy as np
from msgspec import Struct

from topk_engine.arrays import Floats, Ints
from topk_engine.cost import all_pairs
from topk_engine.votes import Tally, pair_keys


class Goal(Struct, frozen=True, eq=False):
    """Find k of the items that are ε-optimal among them, failing with chance at most δ."""

    items: Ints  # sorted, as is every set of items in this package
    k: int
    epsilon: float
    delta: float

    @property
    def n(self) -> int:
        return len(self.items)


class Comparisons(Struct, frozen=True, kw_only=True, eq=False):
    """Compare each of `these` with each of `those`, `times` times."""

    these: Ints
    those: Ints
    times: int
    enough: int  # the fewest votes a pair for which the proof holds; the paper's `times` has slack
    anchored: bool  # `these` are anchors

    def pairs(self) -> tuple[Ints, Ints]:
        listed_twice = np.isin(self.those, self.these) & (self.those <= self.these[:, None])
        rows, columns = np.nonzero(~listed_twice)
        return self.these[rows], self.those[columns]


def pairs_between(some: int, n: int) -> int:
    """How many pairs of n items hold at least one of `some` given items."""
    return all_pairs(n) - all_pairs(n - some)


def hoeffding(precision: float, events: float, risk: float) -> int:
    """Votes a pair so that, but for `risk`, none of `events` one-sided errors is `precision`."""
    return ceil(log(events / risk) / (2 * precision**2))


class Observed:
    """The votes of one round. With `upside_down`, the worse item counts as the winner."""

    def __init__(self, votes: Tally, upside_down: bool = False) -> None:
        self._keys = pair_keys(votes.first, votes.second)
        self._leads = (votes.first_points / votes.counts - 0.5) * (-1 if upside_down else 1)
        self.blocked = False  # set by a call whose rule these votes make impossible to follow

    def leads(self, these: Ints, those: Ints) -> Floats:
        """At [a, i], the lead of `those[i]` over `these[a]`."""
        rows = these[:, None]
        at = np.searchsorted(self._keys, pair_keys(rows, those)).clip(max=len(self._keys) - 1)
        leads: Floats = self._leads[at] * np.sign(rows - those)
        return leads


class Call(Struct, kw_only=True, eq=False, tag=True):
    answer: Ints | None = None  # set once the call has returned

    def comparisons(self) -> list[Comparisons]:
        """What its next round asks."""
        raise NotImplementedError

    def advance(self, seen: Observed, rng: np.random.Generator) -> None:
        """Runs on from that round's votes, until it needs another round or returns."""
        raise NotImplementedError


class Caller(Call, kw_only=True):
    """A call that gets its votes through other calls, which run side by side and share rounds."""

    calls: Sequence[Call]

    def proceed(self, answers: list[Ints], rng: np.random.Generator) -> None:
        """Given the answers of `calls`, sets the next calls or its own answer."""
        raise NotImplementedError

    def comparisons(self) -> list[Comparisons]:
        return [asked for call in self._running() for asked in call.comparisons()]

    def advance(self, seen: Observed, rng: np.random.Generator) -> None:
        for call in self._running():
            call.advance(seen, rng)
        self.run_on(rng)

    def run_on(self, rng: np.random.Generator) -> Self:
        """Moves past the calls that have returned, as some do without a vote."""
        while self.answer is None and not self._running():
            self.proceed([call.answer for call in self.calls if call.answer is not None], rng)
        return self

    def _running(self) -> list[Call]:
        return [call for call in self.calls if call.answer is None]
