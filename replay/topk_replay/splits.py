"""Random splits of a log that keep each voter's, or each input's, votes together."""

from dataclasses import dataclass

import numpy as np

from topk_engine.arrays import Floats
from topk_replay.fitting import fit
from topk_replay.log import UNNAMED, Amounts, VoteLog


@dataclass(frozen=True, eq=False)
class Share:
    """Some of a log's votes, for each of its pairs (rows) and outcomes (columns)."""

    votes: Amounts
    weighted: Amounts | None  # if the votes differ in importance

    @classmethod
    def whole(cls, log: VoteLog) -> "Share":
        weighted = None if log.weight is None else log.by_outcome(log.mass)
        return cls(log.by_outcome(log.count), weighted)

    @property
    def mass(self) -> Amounts:
        return self.votes if self.weighted is None else self.weighted

    def scores(self, log: VoteLog) -> Floats:
        return fit(log.n, log.first, log.second, self.mass).scores.round(9)

    def rest(self, log: VoteLog) -> "Share":
        rest = Share.whole(log)
        rest.votes[:] -= self.votes
        if rest.weighted is not None:
            rest.weighted[:] = np.where(rest.votes > 0, rest.weighted - self.mass, 0).clip(0)
        return rest


def ways_to_split(log: VoteLog) -> list[str | None]:
    """The kinds of cluster of which the log has several; or None, for single votes."""
    return [name for name, codes in log.clusters.items() if (codes != codes[:1]).any()] or [None]


def draw_share(log: VoteLog, by: str | None, fraction: float, rng: np.random.Generator) -> Share:
    """About `fraction` of the clusters of kind `by`, and of the votes that belong to none."""
    if by is None:
        return _thinned(log, fraction, rng)
    codes = log.clusters[by]
    present = np.flatnonzero(np.bincount(codes, minlength=1))
    named = rng.permutation(present[present != UNNAMED])
    drawn = np.zeros(codes.max(initial=0) + 1, bool)
    drawn[named[: max(round(fraction * len(named)), 1)]] = True
    share = Share.whole(log.where(drawn[codes]))
    if UNNAMED in present[:1]:
        loose = _thinned(log.where(codes == UNNAMED), fraction, rng)
        share.votes[:] += loose.votes
        if share.weighted is not None:
            share.weighted[:] += loose.mass
    return share


def _thinned(log: VoteLog, fraction: float, rng: np.random.Generator) -> Share:
    """Votes are drawn from each pair's totals, so that the order of the rows plays no part."""
    share = Share.whole(log)
    for outcome in range(3):
        voted = np.flatnonzero(share.votes[:, outcome])
        votes = share.votes[voted, outcome].astype(np.int64)
        share.votes[voted, outcome] = kept = rng.binomial(votes, fraction)
        if share.weighted is not None:
            share.weighted[voted, outcome] *= kept / votes
    return share
