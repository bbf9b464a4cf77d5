"""What the planner expects of items and pairs. It steers, and is never part of a claim."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from topk_engine.adaptive.lookahead import HORIZON
from topk_engine.arrays import Floats, Ints
from topk_engine.bradley_terry import flattened
from topk_engine.job import Job
from topk_engine.model import fit_job

_SUREST = 0.995
_SATURATED = 3.0  # a pair's votes then know it this many times better than the model does

# The rough cost of a proof, fitted to simulated selections.
_FAR_VOTES = 10.0
_NEAR_VOTES = 60.0
_BLUR = 2.6
_RUSH = 10.0
_CROWDING = 0.2


class Forecast(NamedTuple):
    chance: Floats  # that the first item wins
    sd: Floats


def log_odds_margin(tolerance: float) -> float:
    return float(logit(0.5 + tolerance))


class Beliefs:
    def __init__(self, job: Job) -> None:
        self.job, k = job, job.settings.k
        model = fit_job(job)
        self.scores, self.noise, self.misfit = model.scores, model.noise, model.misfit
        active = np.flatnonzero(job.active)
        self.ranking: Ints = active[np.argsort(-self.scores[active], kind="stable")]
        self.cut = float(self.scores[self.ranking[k - 1 : k + 1]].mean())
        # How near each item ranks to the k-th place. Only differences from those items matter.
        self.nearness = np.zeros(job.n)
        self.nearness[self.ranking] = 1 / (9 + (np.arange(len(active)) - k + 0.5) ** 2)
        precision = model.curvature.diagonal
        around = self.nearness * precision
        from_cut = model.curvature.variance_from(around / around.sum())
        self.variance: Floats = np.maximum(from_cut, 0.8 / precision)
        self.sd: Floats = np.sqrt(self.variance)

    def modelled(self, a: Ints, b: Ints) -> Forecast:
        """The chance that a beats b, from their scores alone."""
        variance = self.variance[a] + self.variance[b] + self.misfit
        flattening = flattened(variance)
        chance = expit((self.scores[a] - self.scores[b]) * flattening).clip(1 - _SUREST, _SUREST)
        return Forecast(chance, chance * (1 - chance) * np.sqrt(variance) * flattening)

    def forecast(self, a: Ints, b: Ints) -> Forecast:
        """The same, moved towards the pair's own votes as far as pairs stray from the model."""
        chance, sd = self.modelled(a, b)
        wins, ties, losses = self.job.votes.between(a, b)
        count, spread = np.maximum(wins + ties + losses, 1e-9), chance * (1 - chance)
        trust = 1 / (1 + count * spread * self.misfit / self.noise)
        variance = (trust * sd) ** 2 + trust * (1 - trust) * self.misfit * spread**2
        chance = trust * chance + (1 - trust) * (wins + ties / 2) / count
        variance = np.minimum(variance, self.noise * spread / count)
        return Forecast(chance.clip(1 - _SUREST, _SUREST), np.sqrt(variance))

    def useful_room(self, a: Ints, b: Ints) -> Ints:
        """How many more votes on each pair would say much about scores, not just about the pair."""
        enough = int(_SATURATED * 4 * self.noise / self.misfit)
        useful = np.maximum(enough - sum(self.job.votes.between(a, b)), 0)
        return np.minimum(useful, self.job.room(a, b))

    def noise_at(self, chance: Floats) -> Floats:
        """Ties cut the noise of a level pair; a lopsided one has few."""
        return 1 - (1 - self.noise) * 4 * chance * (1 - chance)

    @property
    def rush(self) -> float:
        """Roughly how many times more a selection costs for having few rounds."""
        rounds = min(self.job.rounds + self.job.rounds_left, HORIZON)
        return float(1 + _RUSH * (rounds**-1.5 - HORIZON**-1.5))

    def typical_cost(self, tolerance: float) -> float:
        """Roughly the votes that a proof takes once a good set is known: the scale of the job."""
        margin, items = log_odds_margin(tolerance), self.ranking
        reach = (np.abs(self.scores[items] - self.cut) + margin) ** 2 + _BLUR * self.variance[items]
        k, n = self.job.settings.k, len(items)
        crowd = min(1 + float(np.sum(margin**2 / reach)), 2.0 * min(k, n - k))
        far = _FAR_VOTES * (n if self.job.settings.assume_sst else k * (n - k) * 0.7)
        return float(self.noise * (far + np.sum(_NEAR_VOTES / reach) * (crowd / 4) ** _CROWDING))
