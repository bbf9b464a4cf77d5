"""The model of one job: its votes, with what the caller knew beforehand as a hint."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr, ndtri

from topk_engine.arrays import Bools, Floats
from topk_engine.bradley_terry import Fit, Hint, fit
from topk_engine.job import Job
from topk_engine.votes import Tally

Z_95 = 1.96
_DRAWN_VALUES = 40_000
_FITS: WeakKeyDictionary[Tally, Fit] = WeakKeyDictionary()


def fit_job(job: Job) -> Fit:
    """Fitted once for a plan and its result: only new votes or new items change it."""
    known = _FITS.get(job.votes)
    if known is None or len(known.scores) != job.n:
        known = _FITS[job.votes] = _fit_with_hints(job)
    return known


def _fit_with_hints(job: Job) -> Fit:
    hint = None
    if job.prior_scores is not None:
        hint = Hint(_normal_scores(job.prior_scores), slope=0.5, spread=0.85)
    if job.prior_votes.size:
        # A hint, not pooled votes, so that new votes can overrule any number of stale ones.
        earlier = fit(job.n, job.prior_votes, hint)
        hint = Hint(earlier.scores, 1 / earlier.curvature.diagonal, slope=1.0, spread=0.3)
    return fit(job.n, job.votes, hint)


def summarise(model: Fit, active: Bools, k: int) -> tuple[Floats, Floats, Floats]:
    """Each active item's centred score, its standard deviation, and its chance of the top k.

    Only an item's opponents are sampled. Its own spread around them is known exactly, so that few
    draws are enough.
    """
    curvature = model.curvature
    count = int(np.clip(_DRAWN_VALUES // len(active), 12, 1000))
    errors = curvature.draw(count, np.random.default_rng(0))
    centres = (curvature.neighbours(errors) / curvature.diagonal[:, None])[active]
    errors, own_variance = errors[active], 1 / curvature.diagonal[active]
    scores = model.scores[active] - model.scores[active].mean()
    n = len(scores)
    shift = (errors.sum(0) - errors + centres) / n
    sd = np.sqrt(own_variance * (1 - 1 / n) ** 2 + np.mean((centres - shift) ** 2, axis=1))
    sd = np.hypot(sd, np.broadcast_to(model.spread_doubt, len(active))[active])
    if k == n:
        return scores, sd, np.ones(n)
    drawn = scores[:, None] + errors
    first_out, last_in = np.partition(drawn, [n - k - 1, n - k], axis=0)[n - k - 1 : n - k + 1]
    to_beat = np.where(drawn >= last_in, first_out, last_in)
    lead = (scores[:, None] + centres - to_beat) / np.sqrt(own_variance)[:, None]
    return scores, sd, ndtr(lead).mean(1)


def _normal_scores(values: Floats) -> Floats:
    """Only the order of a caller's scores is used, as their scale is unknown. NaN gives 0."""
    known = ~np.isnan(values)
    _, group, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    scores = np.zeros(len(values))
    scores[known] = ndtri((sizes.cumsum() - sizes / 2)[group] / known.sum())
    return scores
