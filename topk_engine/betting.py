"""Evidence that an item's chance against an opponent is below a threshold t.

Score a vote y = 1, ½ or 0 as the item wins, ties or loses. A bet of size λ multiplies its wealth by
1 + λ(t - y) on each vote. If the chance is really t or more, no such bet gains on average, and
neither does a mixture of bets fixed before the votes. By Ville's inequality the wealth then ever
reaches 1/α with probability at most α, however the votes are scheduled or stopped.

Wealth never falls as t rises, so evidence against one threshold holds against every higher one.
"""

import numpy as np
from numpy.typing import ArrayLike

from topk_engine.arrays import Floats

_MOST_RISKED = 0.98
_GENERAL_SIZES = np.geomspace(0.01, 8.0, 16)


def log_wealth(
    wins: ArrayLike,
    ties: ArrayLike,
    losses: ArrayLike,
    threshold: ArrayLike,
    sizes: Floats = _GENERAL_SIZES,
) -> Floats:
    """The log wealth of an even mixture of the bets in the last axis of `sizes`.

    The threshold is below 1. The default sizes suit a pair about which nothing is known.
    """
    won, tied, lost, t = (np.asarray(v, float)[..., None] for v in (wins, ties, losses, threshold))
    size = np.clip(sizes, 0, _MOST_RISKED / (1 - t))
    each = (
        won * np.log1p(size * (t - 1))
        + tied * np.log1p(size * (t - 0.5))
        + lost * np.log1p(size * t)
    )
    best = each.max(-1, keepdims=True)
    return np.asarray(best[..., 0] + np.log(np.exp(each - best).mean(-1)))
