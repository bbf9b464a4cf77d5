"""The random-walk ranking: the time that a walker spends at each item, moving towards winners.

From item j the walker steps to i with chance S[i,j] = P[i,j] / c[j], where c[j] is the sum of
column j of P, diagonal ½ included. With chance 1 - α it jumps to any item instead. The score is the
stationary distribution π.

The bound. Write ^ for the observed, D = P - P^, and A for the group inverse of I less the observed
chain. Funderlic and Meyer's identity is π - π^ = αA(S - S^)π. Column j of S - S^ is
(D[:,j] - S^[:,j]·ΣD[:,j]) / c[j], so with B = AS^,

    π[i] - π^[i] = α Σ_j (π[j] / c[j]) Σ_l D[l,j] (A[i,l] - B[i,j]).

With |D| ≤ R and c ≥ c_low, that gives |π - π^| ≤ Mπ, where

    M[i,j] = α ((|A|R)[i,j] + |B[i,j]| ΣR[:,j]) / c_low[j].

As π sums to 1, item i is out by at most e[i] = max_j M[i,j]; and any bound e gives another,
M(π^ + e). Taking norms instead, as the paper does, is about n times wider.
"""

from typing import ClassVar

import numpy as np

from topk_engine.arrays import Bools, Floats
from topk_engine.racing.intervals import Intervals
from topk_engine.racing.race import Race

DAMPING = 0.98  # α
_REFINEMENTS = 4


class Walk:
    """The observed chain, and how an error in a pair's chance moves each score."""

    def __init__(self, pairs: Intervals) -> None:
        steps = pairs.share / pairs.share.sum(axis=0)
        resolvent = _resolvent(pairs.share)
        self.scores: Floats = (1 - DAMPING) * resolvent.mean(axis=1)
        # On vectors that sum to 0, the resolvent acts as the group inverse does, and so does any
        # shift of its rows. The median makes |A| least.
        inverse = resolvent - np.median(resolvent, axis=1, keepdims=True)
        self.direct: Floats = np.abs(inverse)  # |A|
        self.through_sums: Floats = np.abs(inverse @ steps)  # |B|
        self.column_weight: Floats = DAMPING / pairs.low.sum(axis=0)


def _resolvent(chances: Floats) -> Floats:
    """(I - αS)⁻¹."""
    steps = chances / chances.sum(axis=0)
    return np.linalg.inv(np.eye(len(chances)) - DAMPING * steps).astype(float, copy=False)


class RandomWalk(Race):
    score_name: ClassVar[str] = "random-walk score (share of a walk towards winners)"

    @staticmethod
    def scores(chances: Floats) -> Floats:
        stationary: Floats = (1 - DAMPING) * _resolvent(chances).mean(axis=1)
        return stationary

    @classmethod
    def bounds(cls, pairs: Intervals) -> tuple[Floats, Floats]:
        walk, radius = Walk(pairs), pairs.radius
        effect = walk.column_weight * (
            walk.direct @ radius + walk.through_sums * radius.sum(axis=0)
        )
        error = effect.max(axis=1)
        for _ in range(_REFINEMENTS):
            error = np.minimum(error, effect @ (walk.scores + error))
        return walk.scores - error, walk.scores + error

    @staticmethod
    def pace(pairs: Intervals, racing: Bools) -> Floats:
        """Pairs that add more than most to the racing items' bounds get every sample.

        A pair of weight w adds w/√s, and a sum of such terms is least with s in proportion to w^⅔.
        """
        walk = Walk(pairs)
        effect = walk.direct[racing].sum(axis=0)[:, None] + walk.through_sums[racing].sum(axis=0)
        weight = effect * walk.column_weight * walk.scores
        weight += weight.T
        np.fill_diagonal(weight, 0)
        paces: Floats = np.minimum(weight / weight.mean(), 1) ** (2 / 3)
        return paces
