"""The claims that would finish a proof, and how many votes each gets in this round."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from topk_engine.arrays import Bools, Floats, Ints

_EXTRA_NATS = 0.3  # lost to bets that are not quite right
_EARLY_SHARE = 0.45  # of a claim's expected votes, while many rounds are left
_SHARE_DECAY = 0.65
_URGENCY = 0.3  # costly claims go faster, as they are the ones that can sink the proof
_SAFETY = 0.9  # standard deviations, in the last round but one
_SAFETY_DECAY = 0.5
_DOUBT_SAFETY = 0.6
_DOUBT = 0.45
_LEAST_OF_GAP, _LEAST_OF_LEVEL = 0.5, 0.25
_LAST_ROUND_OPTIONS = np.geomspace(0.7, 100, 20)


class Claims(NamedTuple):
    """Each says that `item`'s chance against `opponent` is below a threshold."""

    item: Ints
    opponent: Ints
    anchored: Bools  # the threshold is ½, not ½ + tolerance
    nats: Floats  # the evidence still needed
    gap: Floats  # up to the threshold, in standard deviations of one vote
    gap_sd: Floats
    level_gap: float  # the gap of a direct claim between equals
    cost: float  # the votes that all of them are expected to take

    def votes(self, rounds_left: int, failure_cost: float) -> Floats:
        """Early rounds ask too little, so as not to overshoot. The last insures against failure."""
        least = np.minimum(self.gap, self.level_gap) * _LEAST_OF_GAP
        least = np.maximum(least, _LEAST_OF_LEVEL * self.level_gap)
        gap = np.maximum(self.gap, least)
        if rounds_left == 1:
            options = np.ceil(_LAST_ROUND_OPTIONS[:, None] * (self._reach / gap) ** 2)
            best = (options - failure_cost * self._passing(options)).argmin(0)
            return np.asarray(options[best, np.arange(len(best))])
        spare = min(rounds_left, 10) - 2
        early = _EARLY_SHARE * (2 * self.level_gap / gap) ** _URGENCY
        share = early + (1 - early) * _SHARE_DECAY**spare
        safety = _SAFETY * _SAFETY_DECAY**spare
        # A claim in doubt first gets the votes that tell whether it is worth pursuing.
        least = np.maximum(least, self.gap_sd * _DOUBT * min(rounds_left - 1, 4))
        gap = np.maximum(self.gap - _DOUBT_SAFETY * safety * self.gap_sd, least)
        return np.ceil(share * ((self._reach + safety) / gap) ** 2)

    def risk(self, votes: Floats) -> float:
        """The chance that some claim does not pass on these votes."""
        return float(1 - self._passing(votes).prod())

    @property
    def _reach(self) -> Floats:
        """How many standard errors below its threshold a claim's votes must come out."""
        return np.sqrt(2 * (self.nats + _EXTRA_NATS))

    def _passing(self, votes: Floats) -> Floats:
        lead = self.gap - self._reach / np.sqrt(votes)
        return np.asarray(ndtr(lead / np.sqrt(self.gap_sd**2 + 1 / votes)))
