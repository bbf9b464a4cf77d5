"""Comparisons and their votes, always held as pairs with counts."""

from typing import Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import ArrayLike

from topk_engine.arrays import Bools, Floats, Ints, as_counts, no_ints, refuse_where

_INDEX_BITS = 32


def pair_keys(a: Ints, b: Ints) -> Ints:
    """One integer for each unordered pair of item indices."""
    return np.asarray(np.minimum(a, b) << _INDEX_BITS | np.maximum(a, b))


def split_keys(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> _INDEX_BITS, keys & ((1 << _INDEX_BITS) - 1)


def look_up(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value stored for each wanted key, or 0. `keys` is sorted."""
    if not len(keys):
        return np.zeros_like(wanted)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], 0)


def totals(index: Ints, values: Floats | Ints, size: int) -> Floats:
    """The sum of the values at each index below `size`."""
    return np.bincount(index, values, size).astype(float, copy=False)


def sum_by_key(keys: Ints, *columns: Ints) -> tuple[Ints, ...]:
    """The distinct keys in order, then each column summed over equal keys."""
    distinct, group = np.unique(keys, return_inverse=True)
    return distinct, *(np.bincount(group, c, len(distinct)).astype(np.int64) for c in columns)


def _as_pairs(name: str, first: ArrayLike, second: ArrayLike, n: int) -> tuple[Ints, Ints]:
    a = as_counts(f"{name}.first", first)
    b = as_counts(f"{name}.second", second, len(a))
    refuse_where(f"{name}.first", a >= n, a, f"must be an item index below {n}")
    refuse_where(f"{name}.second", b >= n, b, f"must be an item index below {n}")
    refuse_where(f"{name}.second", a == b, b, "must differ from first")
    return a, b


class Round(Struct, frozen=True, eq=False):
    """Compare items `first[i]` and `second[i]`, `repeats[i]` times. No pair is listed twice."""

    first: Ints
    second: Ints
    repeats: Ints
    anchors: Ints = field(default_factory=no_ints)
    number: int = 0  # counted from 1, and set by `Selection`

    @classmethod
    def of(cls, first: Ints, second: Ints, repeats: Ints, anchors: Ints | None = None) -> Self:
        """Adds up the repeats of equal pairs, and drops pairs that are asked for no times."""
        wanted = (repeats > 0) & (first != second)
        keys, total = sum_by_key(pair_keys(first, second)[wanted], repeats[wanted])
        return cls(*split_keys(keys), total, no_ints() if anchors is None else anchors)

    def plus(self, other: "Round") -> "Round":
        columns = ("first", "second", "repeats")
        return Round.of(*(np.append(getattr(self, c), getattr(other, c)) for c in columns))

    def repeats_of(self, a: Ints, b: Ints) -> Ints:
        """How often each pair is asked for, in a round made by `of`."""
        return look_up(pair_keys(self.first, self.second), self.repeats, pair_keys(a, b))

    @property
    def size(self) -> int:
        """How many votes the round asks for."""
        return int(self.repeats.sum())


class Tally(Struct, frozen=True, eq=False, weakref=True):
    """Votes on pairs of item indices."""

    first: Ints
    second: Ints
    first_wins: Ints
    second_wins: Ints
    ties: Ints

    @classmethod
    def empty(cls) -> Self:
        return cls(*(no_ints() for _ in range(5)))

    @classmethod
    def merged(cls, *tallies: "Tally") -> Self:
        """One row for each pair that has votes, with first < second, sorted by pair."""
        a, b, a_wins, b_wins, ties = (
            np.concatenate([getattr(tally, name) for tally in tallies])
            for name in cls.__struct_fields__
        )
        voted, in_order = a_wins + b_wins + ties > 0, a < b
        keys, *counts = sum_by_key(
            pair_keys(a, b)[voted],
            np.where(in_order, a_wins, b_wins)[voted],
            np.where(in_order, b_wins, a_wins)[voted],
            ties[voted],
        )
        return cls(*split_keys(keys), *counts)

    def checked(self, name: str, n: int) -> "Tally":
        """A caller's tally, validated against n items and merged."""
        a, b = _as_pairs(name, self.first, self.second, n)
        counts = (
            as_counts(f"{name}.{column}", getattr(self, column), len(a))
            for column in ("first_wins", "second_wins", "ties")
        )
        return Tally.merged(Tally(a, b, *counts))

    def where(self, keep: Bools) -> "Tally":
        return Tally(*(getattr(self, name)[keep] for name in self.__struct_fields__))

    def between(self, a: Ints, b: Ints) -> tuple[Ints, Ints, Ints]:
        """The wins, ties and losses of each a against its b. The tally must be merged."""
        if not len(self.first):
            none = np.zeros(np.broadcast_shapes(a.shape, b.shape), np.int64)
            return none, none.copy(), none.copy()
        keys, wanted = pair_keys(self.first, self.second), pair_keys(a, b)
        at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found, in_order = keys[at] == wanted, a < b
        low_wins, high_wins = self.first_wins[at] * found, self.second_wins[at] * found
        return (
            np.where(in_order, low_wins, high_wins),
            self.ties[at] * found,
            np.where(in_order, high_wins, low_wins),
        )

    @property
    def counts(self) -> Ints:
        return self.first_wins + self.second_wins + self.ties

    @property
    def first_points(self) -> Floats:
        return self.first_wins + self.ties / 2

    @property
    def size(self) -> int:
        """How many votes the tally holds."""
        return int(self.counts.sum())


class AllowedPairs(Struct, frozen=True, eq=False):
    """The only pairs that can be compared and, if `most` is given, how many votes each can get."""

    first: Ints
    second: Ints
    most: Ints | None = None

    def checked(self, name: str, n: int) -> "AllowedPairs":
        """A caller's pairs, validated against n items and sorted, with first < second."""
        a, b = _as_pairs(name, self.first, self.second, n)
        if self.most is None:
            return AllowedPairs(*split_keys(np.unique(pair_keys(a, b))))
        keys, most = sum_by_key(pair_keys(a, b), as_counts(f"{name}.most", self.most, len(a)))
        return AllowedPairs(*split_keys(keys), most)
