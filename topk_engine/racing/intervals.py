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
        points = np.zeros((n, n))
        points[votes.first, votes.second] = votes.first_points
        points[votes.second, votes.first] = votes.second_wins + votes.ties / 2
        self.counts: Floats = points + points.T
        # A pair with no vote counts as one tie, whose radius spans every chance.
        counts = np.maximum(self.counts, 1)
        self.share: Floats = 0.5 + (points - points.T) / (2 * counts)
        self.radius: Floats = np.minimum(radius(counts, n, n_max, delta), 1)
        np.fill_diagonal(self.radius, 0)
        self.low: Floats = np.maximum(self.share - self.radius, 0)
        self.high: Floats = np.minimum(self.share + self.radius, 1)
