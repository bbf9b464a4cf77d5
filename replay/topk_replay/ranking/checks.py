"""How far a ranking can be trusted: split halves, and the fit of SST and of Bradley-Terry."""

import numpy as np
import polars as pl
from msgspec import Struct
from scipy.special import expit

from topk_engine.arrays import Floats, Ints
from topk_replay.fitting import best_first
from topk_replay.log import VoteLog
from topk_replay.ranking.evidence import Evidence
from topk_replay.ranking.scores import Scores
from topk_replay.splits import draw_share, ways_to_split

_MOST_SPLITS = 10
_SPLIT_WORK = 100_000
_LEADERS_CHECKED = 100
_PLAIN = 3.0  # standard deviations


class Halves(Struct, frozen=True):
    """Means over random splits."""

    split_by: str
    splits: int
    top_k_shared: float
    rank_correlation: float


class SstFit(Struct, frozen=True):
    leaders: int  # the items checked
    triples: int  # among them, with votes on all three pairs
    bent: int  # whose shares break SST, as chance alone makes some do
    broken: int  # whose bounds break it


class BradleyTerryFit(Struct, frozen=True):
    pairs: int
    dispersion: float  # the pairs' squared errors over what chance explains
    misfit: float  # a typical pair's error in its chance, beyond what chance explains
    rejected: bool


def halves(log: VoteLog, k: int) -> list[Halves]:
    rng = np.random.default_rng(0)
    splits = int(np.clip(_SPLIT_WORK // (len(log.first) + len(log.cell) // 50), 1, _MOST_SPLITS))
    found = []
    for by in ways_to_split(log):
        shared, correlations = [], []
        for _ in range(splits):
            one, other = _fit_halves(log, by, rng)
            if one.any() and other.any():
                shared.append(len(np.intersect1d(best_first(one)[:k], best_first(other)[:k])))
                correlations.append(np.corrcoef(_ranks(one), _ranks(other))[0, 1])
        if shared:
            means = (round(float(np.mean(values)), 3) for values in (shared, correlations))
            found.append(Halves(by or "vote", len(shared), *means))
    return found


def _fit_halves(log: VoteLog, by: str | None, rng: np.random.Generator) -> tuple[Floats, Floats]:
    half = draw_share(log, by, 0.5, rng)
    scores = half.scores(log)
    half = half.rest(log)  # one half at a time is held
    return scores, half.scores(log)


def _ranks(values: Floats) -> Floats:
    return pl.Series(values).rank().to_numpy()


def sst_fit(evidence: Evidence, order: Ints) -> SstFit:
    """Where h beats i and i beats j, SST has h beat j at least as clearly as either."""
    size = min(len(order), _LEADERS_CHECKED)
    place = np.argsort(order)
    a, b = place[evidence.item], place[evidence.opponent]
    leading = (a < size) & (b < size)

    def table(values: Floats) -> Floats:
        cells = np.full((size, size), np.nan)
        cells[a[leading], b[leading]] = values[leading]
        return cells

    def breaking(low: Floats, high: Floats) -> int:
        h_i, i_j = low[:, :, None], low[None, :, :]
        breaks = (h_i > 0.5) & (i_j > 0.5) & (high[:, None, :] < np.maximum(h_i, i_j) - 1e-9)
        return len(np.unique(np.sort(np.argwhere(breaks), axis=1) @ [size**2, size, 1]))

    share = table(evidence.share)
    met = np.isfinite(share).astype(float)
    triples = round(np.trace(met @ met @ met) / 6)
    broken = breaking(table(evidence.lower), table(evidence.upper))
    return SstFit(size, triples, breaking(share, share), broken)


def bradley_terry_fit(evidence: Evidence, scores: Scores, pairs: int) -> BradleyTerryFit | None:
    """Pearson's test on the examined pairs; None if the scores could match any shares."""
    once = evidence.item < evidence.opponent
    free = 1 - (len(scores.value) - 1) / max(pairs, 1)
    if not once.any() or free <= 0:
        return None
    chance = expit(scores.value[evidence.item[once]] - scores.value[evidence.opponent[once]])
    votes, spread = evidence.votes[once], chance * (1 - chance)
    errors = votes * (evidence.share[once] - chance) ** 2
    terms = errors / (scores.noise * spread)
    # Lopsided pairs with few votes have heavier tails than the χ² law.
    variance = np.sum(2 + np.maximum(1 / spread - 6, 0) / votes)
    misfit = np.sqrt(max(np.sum(errors - free * scores.noise * spread) / votes.sum(), 0))
    return BradleyTerryFit(
        pairs=len(terms),
        dispersion=round(float(terms.mean() / free), 2),
        misfit=round(float(misfit), 3),
        rejected=bool(terms.sum() - free * len(terms) > _PLAIN * np.sqrt(variance)),
    )
