"""How many votes each item should get so that the right k are chosen.

An item on the wrong side of the k-th place costs its distance from it. Votes are worth the part of
that expected loss which they remove (the knowledge gradient), and each item takes votes for as long
as they are worth their price.
"""

import numpy as np
from scipy.special import ndtr

from topk_engine.adaptive.beliefs import Beliefs
from topk_engine.arrays import Floats

# The options for each item: new information, as a multiple of what is already known about it.
_GAINS = np.append(0, np.geomspace(0.05, 200, 24))
_INFORMATION_PER_VOTE = 0.44  # about 0.22 for each of its two items
_USEFUL_OPPONENTS = 4.0


class Doubts:
    def __init__(self, beliefs: Beliefs, harmless: float = 0.0, wariness: float = 1.0) -> None:
        """Being on the wrong side by less than `harmless`, in log-odds, costs nothing.

        `wariness` above 1 keeps outside chances in play for longer than the model would.
        """
        self._n, self._items = beliefs.job.n, beliefs.ranking
        scores, sd = beliefs.scores[self._items], beliefs.sd[self._items]
        distance = np.abs(scores - _cut(scores, sd, beliefs.job.settings.k)) + harmless
        move = sd[:, None] * np.sqrt(_GAINS / (1 + _GAINS)) + 1e-12
        z = distance[:, None] / (move * wariness)
        self._worth = move * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))
        # Once scores are known better than pairs follow them, more votes teach little.
        wasted = (1 + beliefs.misfit / (_USEFUL_OPPONENTS * sd**2)) ** 2
        self._votes_to_double = wasted * beliefs.noise / (_INFORMATION_PER_VOTE * sd**2)
        self._votes = self._votes_to_double[:, None] * _GAINS

    @property
    def loss(self) -> float:
        """The expected loss, in log-odds, of choosing now."""
        return float(self._worth[:, -1].sum())

    def at_price(self, price: float, rounds: float = 1.0) -> Floats:
        """Each item's votes in the first of `rounds`, if a vote must remove `price` of the loss."""
        gain = _GAINS[(self._worth - price * self._votes).argmax(1)]
        votes = np.zeros(self._n)
        votes[self._items] = self._votes_to_double * ((1 + gain) ** (1 / rounds) - 1)
        return votes

    def for_total(self, total: float, rounds: float = 1.0) -> Floats:
        """The same, at the price at which all rounds together take about `total` votes."""
        low, high = -700.0, 2.0
        for _ in range(14):
            middle = (low + high) / 2
            enough = self.at_price(np.exp(middle)).sum() >= total
            low, high = (middle, high) if enough else (low, middle)
        return self.at_price(np.exp(low), rounds)


def _cut(scores: Floats, sd: Floats, k: int) -> float:
    """The score that k items are expected to pass. In a clear gap, the middle of the gap."""
    low, high = float((scores - 4 * sd).min()), float((scores + 4 * sd).max())
    for _ in range(16):
        middle = (low + high) / 2
        z = (scores - middle) / sd
        too_low = ndtr(z[k:]).sum() + 1e-300 * (middle < scores[k - 1 : k + 1].mean())
        low, high = (middle, high) if too_low > ndtr(-z[:k]).sum() else (low, middle)
    return (low + high) / 2
