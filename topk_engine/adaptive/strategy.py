"""All pairs in growing rounds, proved by a union bound."""

from typing import ClassVar, Self

import numpy as np

from topk_engine.betting import log_wealth
from topk_engine.job import Job
from topk_engine.model import fit_job
from topk_engine.strategy import Strategy, Verdict
from topk_engine.votes import Round, Tally


class Adaptive(Strategy, kw_only=True):
    default_rounds: ClassVar[int | None] = 12

    @classmethod
    def start(cls, job: Job, rng: np.random.Generator) -> Self:
        return cls()

    def _open(self, job):
        order = np.argsort(-np.where(job.active, fit_job(job).scores, -np.inf))
        top, rest = order[: job.settings.k], order[job.settings.k : job.active.sum()]
        a, b = np.repeat(rest, len(top)), np.tile(top, len(rest))
        wealth = log_wealth(*job.votes.between(a, b), 0.5 + job.settings.epsilon)
        short = wealth < np.log(job.n**2 / job.settings.delta)
        return top, a[short], b[short]

    def propose(self, job: Job, rng: np.random.Generator) -> Round | None:
        _, a, b = self._open(job)
        if job.pairs is not None:
            a, b = job.pairs.first, job.pairs.second
        repeats = np.minimum(int(8 * 1.7**job.rounds), job.room(a, b))
        repeats = np.diff(np.minimum(repeats.cumsum(), job.budget_left), prepend=0)
        return Round.of(a, b, repeats)

    def absorb(self, job: Job, tally: Tally, rng: np.random.Generator) -> None:
        pass

    def verdict(self, job: Job) -> Verdict:
        top, a, _ = self._open(job)
        return (
            Verdict() if len(a) else Verdict(top=top, certified=True, epsilon=job.settings.epsilon)
        )

    def check_items_can_change(self, job: Job) -> None:
        pass
