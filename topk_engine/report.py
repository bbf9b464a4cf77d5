"""Turns a strategy's verdict and the model's estimates into a `Result`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import structs

from topk_engine.arrays import Ints
from topk_engine.blas import one_thread
from topk_engine.job import Job
from topk_engine.model import Z_95, fit_job, summarise
from topk_engine.result import NOTHING_PROVED, Ending, Estimates, Result
from topk_engine.strategy import Verdict

_ABOUT_VOTES = [
    "Votes are independent.",
    "The side on which an item is shown is random.",
    "Whether and when a prompt is answered does not depend on the answer.",
]
SST_ASSUMPTION = (
    "Preferences have strong stochastic transitivity (SST): the items have an order, and an item "
    "further down it is never harder to beat."
)


@dataclass
class _Standings:
    items: list[str]
    job: Job

    @cached_property
    def ranking(self) -> Ints:
        active = np.flatnonzero(self.job.active)
        return active[np.argsort(-fit_job(self.job).scores[active], kind="stable")]

    @one_thread()
    def estimates(self) -> Estimates:
        active, model = self.job.active, fit_job(self.job)
        order = (active.cumsum() - 1)[self.ranking]
        scores, sd, chance = np.array(summarise(model, active, self.job.settings.k))[:, order]
        items = [self.items[index] for index in self.ranking]
        return Estimates(items, scores, scores - Z_95 * sd, scores + Z_95 * sd, chance)


def build_result(items: list[str], job: Job, verdict: Verdict, ending: Ending) -> Result:
    job, k = structs.replace(job), job.settings.k  # a copy, as estimates may be read much later
    standings = _Standings(items, job)
    top = standings.ranking[:k] if verdict.top is None else verdict.top
    if verdict.ranked_by == "pairwise":
        top = standings.ranking[np.isin(standings.ranking, top)]
    claim = verdict.claim or tolerance_claim(
        job.active.sum() == k, verdict.epsilon, job.settings.delta
    )
    claims_something = verdict.epsilon < NOTHING_PROVED or verdict.claim is not None
    rests_on_votes = job.active.sum() > k and claims_something
    assumes_sst = bool(rests_on_votes and verdict.assumes_sst)
    return Result(
        top_k=[items[index] for index in top],
        certified=verdict.certified,
        certified_epsilon=verdict.epsilon,
        votes=job.votes.size,
        rounds=job.rounds,
        ending=ending,
        ranked_by=verdict.ranked_by,
        claim=claim,
        assumes_sst=assumes_sst,
        assumptions=(_ABOUT_VOTES if rests_on_votes else [])
        + ([SST_ASSUMPTION] if assumes_sst else []),
        _estimate=standings.estimates,
    )


def tolerance_claim(keeps_every_item: bool, epsilon: float, delta: float) -> str:
    if keeps_every_item:
        return "Every item is chosen, so there is nothing to prove."
    if epsilon >= NOTHING_PROVED:
        return "Nothing is proved: this answer is an estimate."
    return (
        f"With {100 * (1 - delta):.12g}% confidence, no item left out beats a chosen "
        f"one {100 * (0.5 + epsilon):.12g}% of the time or more."
    )
