"""Turns a strategy's verdict and the model's estimates into a `Result`."""

import numpy as np

from topk_engine.job import Job
from topk_engine.model import fit_job, summarise
from topk_engine.result import NOTHING_PROVED, Ending, Estimates, Result
from topk_engine.strategy import Verdict

_Z_95 = 1.96
_ABOUT_VOTES = [
    "Votes are independent.",
    "The side on which an item is shown is random.",
    "Whether and when a prompt is answered does not depend on the answer.",
]
SST_ASSUMPTION = (
    "Preferences have strong stochastic transitivity (SST): the items have an order, and an item "
    "further down it is never harder to beat."
)


def build_result(items: list[str], job: Job, verdict: Verdict, ending: Ending) -> Result:
    model, k = fit_job(job), job.settings.k
    scores, sd, chance = summarise(model, job.active, k)
    order = np.argsort(-scores, kind="stable")
    ranking = np.flatnonzero(job.active)[order]
    top = ranking[:k] if verdict.top is None else verdict.top
    if verdict.ranked_by == "pairwise":
        top = ranking[np.isin(ranking, top)]
    scores, margin = scores[order], _Z_95 * sd[order]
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
        estimates=Estimates(
            [items[index] for index in ranking],
            scores,
            scores - margin,
            scores + margin,
            chance[order],
        ),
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
