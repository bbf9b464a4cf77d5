"""Signs in the votes that SST is false, so that an answer which leans on it is not certified.

Withholding a claim never makes one false, so these checks spend none of δ.
"""

import numpy as np

from topk_engine.arrays import Ints
from topk_engine.votes import Tally

_ANCHORS_CHECKED = 32
_PRECISE = 64  # this many votes over ε² give a lead a standard error of at most ε/16


def contradicted(top: Ints, votes: Tally, n: int, epsilon: float) -> bool:
    chosen = np.zeros(n, np.int8)
    chosen[top] = 1
    across = chosen[votes.second] - chosen[votes.first]
    leads = votes.first_points / votes.counts - 0.5
    if (leads * across >= epsilon).any():
        return True
    every_outsider_met_every_member = np.count_nonzero(across) == len(top) * (n - len(top))
    return not every_outsider_met_every_member and _breaks_sst(votes, n, epsilon)


def _breaks_sst(votes: Tally, n: int, epsilon: float) -> bool:
    """Whether some item is well ahead of one anchor, yet not ahead of an anchor behind that one."""
    opponents = np.bincount(votes.first, minlength=n) + np.bincount(votes.second, minlength=n)
    anchors = np.argsort(-opponents, kind="stable")[:_ANCHORS_CHECKED]
    wins, ties, losses = votes.between(np.arange(n), anchors[:, None])
    counts = wins + ties + losses
    leads = (wins - losses) / np.where(counts >= _PRECISE / epsilon**2, 2 * counts, np.nan)
    well_ahead, not_ahead = leads >= 3 * epsilon / 4, leads < epsilon / 4
    witnesses = not_ahead.astype(np.float32) @ well_ahead.T
    return bool(witnesses[leads[:, anchors] >= epsilon / 4].any())
