"""A log of votes on pairs, with who cast each and on which test input."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from topk_engine.arrays import Bools, Floats, Ints

Codes: TypeAlias = NDArray[np.int32]
Amounts: TypeAlias = NDArray[Any]  # small integers where they will do, and otherwise floats

FIRST, SECOND, TIE = range(3)  # outcomes
UNNAMED = 0  # in place of a voter or an input
MOST_VOTES = 10**12
_FEW_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class VoteLog:
    """Items and pairs are sorted, so that no result depends on the order of the rows."""

    items: list[str]
    labels: dict[str, str]
    # For each pair, with first < second:
    first: Ints
    second: Ints
    # For each row:
    cell: Codes  # 3 * pair + outcome
    count: Floats | None  # how many votes it stands for, if not always one
    weight: Floats | None  # the importance of each, if they differ
    clusters: dict[str, Codes]  # its "voter" and "input", numbered from 1, if the log names them

    @classmethod
    def of(cls, items: list[str], labels: dict[str, str], votes: pl.DataFrame) -> Self:
        """`votes` has item indices in `left` and `right`, and is emptied to save memory."""
        n = len(items)
        left, right, outcome = (
            votes.drop_in_place(c).to_numpy() for c in ("left", "right", "outcome")
        )
        outcome = np.where((left > right) & (outcome != TIE), FIRST + SECOND - outcome, outcome)
        keys = np.minimum(left, right).astype(np.int32 if n * n < 2**31 else np.int64)
        keys *= n
        keys += np.maximum(left, right)
        del left, right
        pair = _numbered(pl.Series(keys)) - 1
        distinct = np.zeros(pair.max() + 1, np.int64)
        distinct[pair] = keys
        count, weight = (
            votes.drop_in_place(name).fill_null(1).to_numpy() if name in votes.columns else None
            for name in ("count", "weight")
        )
        if weight is not None:
            # Scaled to add up to the number of equal votes that would say as much.
            weight = weight / weight.max()
            weight = (
                weight * np.average(weight, weights=count) / np.average(weight**2, weights=count)
            )
        clusters = {name: _numbered(votes.drop_in_place(name)) for name in votes.columns}
        return cls(
            items, labels, *np.divmod(distinct, n), 3 * pair + outcome, count, weight, clusters
        )

    @property
    def n(self) -> int:
        return len(self.items)

    @property
    def pair(self) -> Codes:
        return self.cell // 3

    @property
    def mass(self) -> Floats | None:
        """What each row weighs in all, if not always one."""
        if self.count is None or self.weight is None:
            return self.weight if self.count is None else self.count
        return self.count * self.weight

    def named(self, item: str) -> str:
        return f"{item} ({self.labels[item]})" if item in self.labels else item

    def by_outcome(self, amounts: Floats | None) -> Amounts:
        """The rows' amounts, by default 1, summed for each pair (rows) and outcome (columns)."""
        sums = np.zeros(3 * len(self.first), np.int32 if amounts is None else float)
        np.add.at(sums, self.cell, np.int32(1) if amounts is None else amounts)
        return sums.reshape(-1, 3)

    def votes_on_pairs(self) -> Floats:
        return np.bincount(self.pair, self.count, len(self.first)).astype(float, copy=False)

    def where(self, rows: Bools) -> "VoteLog":
        """These rows alone. Pairs keep their numbers, even those left with no votes."""
        return replace(
            self,
            cell=self.cell[rows],
            count=None if self.count is None else self.count[rows],
            weight=None if self.weight is None else self.weight[rows],
            clusters={name: codes[rows] for name, codes in self.clusters.items()},
        )

    def on_pairs(self, pairs: Bools) -> "VoteLog":
        if pairs.all():
            return self
        part = self.where(pairs[self.pair])
        shift = (3 * np.cumsum(~pairs)).astype(np.int32)
        cell = part.cell - shift[part.pair]
        return replace(part, first=self.first[pairs], second=self.second[pairs], cell=cell)

    def among(self, members: Ints) -> "VoteLog":
        """The log of these items alone. `members` is sorted."""
        if len(members) == self.n:
            return self
        index = np.full(self.n, -1)
        index[members] = np.arange(len(members))
        part = self.on_pairs((index[self.first] >= 0) & (index[self.second] >= 0))
        items = [self.items[at] for at in members]
        return replace(part, items=items, first=index[part.first], second=index[part.second])

    def groups(self) -> list[Ints]:
        """The sets of items that votes connect: the largest first, then the most voted on."""
        starts = np.searchsorted(self.first, np.arange(self.n + 1))
        links = sparse.csr_array((np.ones(len(self.first)), self.second, starts), (self.n, self.n))
        count, group = connected_components(cast(Any, links), directed=False)
        if count == 1:
            return [np.arange(self.n)]
        sizes = np.bincount(group)
        votes = np.bincount(group[self.first], self.votes_on_pairs(), count)
        members = np.split(np.argsort(group, kind="stable"), sizes.cumsum()[:-1])
        return [members[at] for at in np.lexsort((-votes, -sizes))]


def _numbered(values: pl.Series) -> Codes:
    """Numbers the distinct values from 1, in order. A look-up is quicker if they are few."""
    if cast(int, values.approx_n_unique()) > _FEW_VALUES:
        numbers = values.rank("dense")
    else:
        distinct = values.unique().drop_nulls().sort()
        numbers = values.replace_strict(distinct, distinct.rank("dense"), default=None)
    return numbers.fill_null(UNNAMED).to_numpy().view(np.int32)
