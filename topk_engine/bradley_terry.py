"""A Bayesian Bradley-Terry model: P[a,b] is about expit(score[a] - score[b]).

It steers and estimates, and never proves. The fit is a Gaussian approximation that also learns how
far scores spread, how far a caller's hint can be trusted, how much ties cut the noise, and how far
single pairs stray from the model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from topk_engine.arrays import Floats
from topk_engine.curvature import Curvature
from topk_engine.votes import Tally

_MOST_STEPS = 40
_NEAR, _SETTLED = 3.0, 0.1  # the largest step, in posterior standard deviations
_SPREAD_WEIGHT = 2.0  # the guess at the spread counts as much as this many well-known items
_SLOPE_SD = 0.5
_MISFIT_GUESS = 0.1**2
_MISFIT_WEIGHT = 2.0  # the guess counts as much as this many well-known pairs


@dataclass(frozen=True)
class Hint:
    """A belief held before the votes: score ~ N(slope * values, variance + spread²)."""

    values: Floats
    variance: Floats | float = 0.0
    slope: float = 0.0  # a guess, as is the spread: the votes correct both
    spread: float = 1.0


@dataclass(frozen=True)
class Fit:
    scores: Floats
    curvature: Curvature  # the inverse of the scores' covariance
    spread: float
    noise: float  # a vote's variance as a share of p(1-p); ties bring it below 1
    misfit: float  # the variance of a pair's true log-odds around the model's
    spread_doubt: Floats | float = 0.0  # how far each score moves if the spread is one sd off


def fit(n: int, votes: Tally, hint: Hint | None = None) -> Fit:
    """Newton's method on the scores, taking turns with updates to the other unknowns."""
    hint = hint or Hint(np.zeros(n))
    a, b, counts = votes.first, votes.second, votes.counts.astype(float)
    shares, ties = votes.first_points / np.maximum(counts, 1), float(votes.ties.sum())
    slope, spread, misfit = hint.slope, hint.spread, _MISFIT_GUESS
    scores = slope * hint.values
    curvature, blur = Curvature(n, a, b), np.zeros(n)
    for _ in range(_MOST_STEPS):
        # Averaging over the scores' uncertainty gives their means; their modes are too timid.
        flattening = flattened(blur[a] + blur[b])
        p = expit((scores[a] - scores[b]) * flattening)
        variance = p * (1 - p)
        noise = max(1 - ties / (4 * counts @ variance + 10), 0.1)
        information = counts * variance * flattening / noise
        # A pair that strays from the model says less about the scores than its count suggests.
        kept = 1 / (1 + information * misfit)
        precision = 1 / (hint.variance + np.full(n, spread**2))
        curvature.update(information * kept, precision)
        blur = 1 / curvature.diagonal
        pull = counts * kept * (shares - p) / noise
        offsets = scores - slope * hint.values
        step = curvature.solve(
            np.bincount(a, pull, n) - np.bincount(b, pull, n) - precision * offsets
        )
        if hint.slope:
            follows = curvature.solve(precision * hint.values)
            weighted = precision * hint.values
            change = (weighted @ (offsets + step) + (hint.slope - slope) / _SLOPE_SD**2) / (
                weighted @ (hint.values - follows) + 1 / _SLOPE_SD**2
            )
            slope, step = slope + change, step + change * follows
        scores = scores + step.clip(-1.5, 1.5)
        distance = float(np.max(np.abs(step) * np.sqrt(curvature.diagonal)))
        before = np.array([spread, misfit + _MISFIT_GUESS])
        spread = _spread(scores - slope * hint.values, spread, hint, curvature)
        if distance < _NEAR:
            misfit = _misfit((shares - p) / (variance + 1e-9), information, misfit, curvature)
        if distance < _SETTLED and np.allclose([spread, misfit + _MISFIT_GUESS], before, rtol=0.04):
            break
    pinned = np.sum((1 - precision / curvature.diagonal) ** 2) + _SPREAD_WEIGHT
    pulled_in = curvature.solve((precision * spread) ** 2 * offsets)
    return Fit(scores, curvature, spread, noise, misfit, pulled_in * np.sqrt(2 / pinned))


def flattened(variance: Floats) -> Floats:
    """The mean of expit over a Gaussian is about expit of its mean times this."""
    return 1 / np.sqrt(1 + variance * np.pi / 8)


def _spread(offsets: Floats, spread: float, hint: Hint, curvature: Curvature) -> float:
    """MacKay's update: squared offsets over the number of offsets that the votes pin down."""
    share = spread**2 * curvature.prior
    pinned = 1 - curvature.prior / curvature.diagonal
    squares = np.sum((share * offsets) ** 2) + _SPREAD_WEIGHT * hint.spread**2
    return float(np.clip(np.sqrt(squares / (share @ pinned + _SPREAD_WEIGHT)), 0.02, 5.0))


def _misfit(residuals: Floats, information: Floats, misfit: float, curvature: Curvature) -> float:
    """The residual variance beyond sampling noise, from pairs with enough votes to show any."""
    shown = information > 1.5
    residuals, information = residuals[shown], information[shown]
    unexplained = (1 - curvature.leverage()[shown]).clip(0, 1)
    trust = curvature.weights[shown] ** 2
    guess_trust = _MISFIT_WEIGHT / (misfit + _MISFIT_GUESS) ** 2
    excess = trust @ (residuals**2 - unexplained / information) + guess_trust * _MISFIT_GUESS
    estimate = np.clip(excess / (trust @ unexplained + guess_trust), 0.01**2, 4.0)
    return float((misfit + 2 * estimate) / 3)  # damped, as the weights depend on it
