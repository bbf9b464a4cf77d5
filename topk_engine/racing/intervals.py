"""Confidence intervals on every pair's chance, which all hold at every count but for chance δ.

By Hoeffding's inequality, the mean of s votes is out by √(log(2n²·n_max/δ) / 2s) with chance at
most δ/(n²·n_max). Over n²/2 pairs and the counts up to n_max, that adds up to δ/2. Extra and late
votes can take a pair past n_max; there s²/n_max stands in for n_max, which adds the other δ/2.
"""

import numpy as np

from topk_engine.arrays import Floats
from topk_engine.votes import Tally


def radius(counts: Floats, n: int, n_max: int, delta: float) -> Floats:
    return np.sqrt(np.log(2 * n**2 / delta * np.maximum(n_max, counts**2 / n_max)) / (2 * counts))


class Intervals:
    """At [i, j], what is known of the chance that i beats j. The diagonal is exactly ½."""

    def __init__(self, votes: Tally, n: int, n_max: int, delta: float) -> None:
        counts = votes.counts
        self.counts = np.zeros((n, n), np.int64)
        self.counts[votes.first, votes.second] = self.counts[votes.second, votes.first] = counts
        self.share = np.full((n, n), 0.5)
        self.share[votes.first, votes.second] = share = votes.first_points / counts
        self.share[votes.second, votes.first] = 1 - share
        # With no vote, a radius of ½ already spans every chance.
        self.radius = 0.5 - np.eye(n) / 2
        known = radius(counts.astype(float), n, n_max, delta)
        self.radius[votes.first, votes.second] = self.radius[votes.second, votes.first] = known
        self.low: Floats = np.maximum(self.share - self.radius, 0)
        self.high: Floats = np.minimum(self.share + self.radius, 1)
