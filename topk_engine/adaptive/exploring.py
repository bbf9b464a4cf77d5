"""How many votes each item should get so that the right k are chosen.

An item on the wrong side of the k-th place costs its distance from it. Given a price for votes,
items can be settled one by one, each by the best policy for the rounds that are left.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from topk_engine.adaptive import lookahead
from topk_engine.adaptive.beliefs import Beliefs
from topk_engine.arrays import Floats

_INFORMATION_PER_VOTE = 0.42  # half for each of its two items
_USEFUL_OPPONENTS = 1.8


class Wishes(NamedTuple):
    now: Floats  # votes, by item
    in_all: float  # expected over all rounds


class Doubts:
    def __init__(self, beliefs: Beliefs, harmless: float = 0.0) -> None:
        """Being on the wrong side by less than `harmless`, in log-odds, costs nothing."""
        self._n, self._items = beliefs.job.n, beliefs.ranking
        scores, sd = beliefs.scores[self._items], beliefs.sd[self._items]
        cut = _cut(scores, sd, beliefs.job.settings.k)
        self._distance = (np.abs(scores - cut) + harmless) / sd
        # Once scores are known better than pairs follow them, more votes teach little.
        wasted = (1 + beliefs.misfit / (_USEFUL_OPPONENTS * sd**2)) ** 2
        self._votes_to_double = wasted * beliefs.noise / (_INFORMATION_PER_VOTE * sd**2)
        self._log_scale = np.log(self._votes_to_double / sd)

    def at_price(self, price: float, rounds: int) -> Wishes:
        """A vote must remove `price` of the loss."""
        policy = lookahead.policy(rounds)
        cell = lookahead.cell(self._distance, np.log(price) + self._log_scale)
        now = np.zeros(self._n)
        now[self._items] = policy.gain_now[cell] * self._votes_to_double
        return Wishes(now, float(policy.gain_in_all[cell] @ self._votes_to_double))

    def for_total(self, total: int, rounds: int) -> Floats:
        """Each item's votes now, if all rounds together are to take `total`."""
        low, high = 1e-30, 1.0
        for _ in range(12):
            middle = float(np.sqrt(low * high))
            enough = self.at_price(middle, rounds).in_all >= total
            low, high = (middle, high) if enough else (low, middle)
        now, in_all = self.at_price(low, rounds)
        return now * total / max(in_all, 1e-9)


def _cut(scores: Floats, sd: Floats, k: int) -> float:
    """The score that k items are expected to pass."""
    middle = scores[k - 1 : k + 1].mean()
    low, high = middle - 4 * sd.max(), middle + 4 * sd.max()
    for _ in range(12):
        z = (scores - middle) / sd
        surplus = ndtr(z[k:]).sum() - ndtr(-z[:k]).sum()
        low, high = (middle if surplus >= 0 else low), (middle if surplus <= 0 else high)
        middle = (low + high) / 2
    return float(middle)
