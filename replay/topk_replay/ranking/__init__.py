"""What the logged votes themselves show."""

import numpy as np
from msgspec import Struct

from topk_engine import Settings
from topk_engine.arrays import Ints
from topk_engine.blas import one_thread
from topk_engine.report import SST_ASSUMPTION, tolerance_claim
from topk_engine.result import NOTHING_PROVED
from topk_replay.log import VoteLog
from topk_replay.ranking import checks
from topk_replay.ranking.advice import MOST_ADVICE, NextVotes, next_votes
from topk_replay.ranking.evidence import weigh
from topk_replay.ranking.proof import Proof, prove
from topk_replay.ranking.scores import Scores, score

_GROUPS_SCORED = 10


class Standing(Struct, frozen=True, omit_defaults=True):
    item: str
    score: float  # log-odds of beating an average item of its group
    low: float  # the score's 95% interval
    high: float
    votes: int
    label: str | None = None


class Group(Struct, frozen=True):
    items: list[str]
    ranking: list[Standing]  # empty for all but the largest groups


class Ranking(Struct, frozen=True, kw_only=True):
    """All but `other_groups` is about the largest group of items that votes connect."""

    top_k: list[str]
    certified: bool
    certified_epsilon: float
    votes: int
    items: int
    claim: str
    assumes_sst: bool
    assumptions: list[str]
    ranking: list[Standing]
    other_groups: list[Group]
    widening: float  # of a typical interval, by allowing for voters and inputs
    halves: list[checks.Halves]
    sst: checks.SstFit
    bradley_terry: checks.BradleyTerryFit | None
    next_votes: list[NextVotes]


@one_thread()
def rank(log: VoteLog, settings: Settings) -> Ranking:
    """Reads `k`, `epsilon`, `delta` and `assume_sst` from the settings."""
    settings = settings.checked(log.n)
    largest, *others = log.groups()
    main = log.among(largest)
    k, scores = min(settings.k, main.n), score(main)
    evidence = weigh(main, np.argsort(scores.order), k, settings.delta)
    sst = checks.sst_fit(evidence, scores.order)
    if others:
        proof = Proof(scores.order[:k])
    else:
        lean_on_sst = settings.assume_sst and not sst.broken
        proof = prove(evidence, scores.order, k, settings.epsilon, lean_on_sst)
    top_k = [main.items[at] for at in proof.top]
    groups = [_group(log, members, at < _GROUPS_SCORED) for at, members in enumerate(others)]
    if settings.k == log.n:
        top_k += [item for group in groups for item in group.items]
        proof = Proof(proof.top, epsilon=0.0)
    certified = proof.epsilon <= settings.epsilon
    advice = []
    if not certified:
        advice = [NextVotes(top_k[-1], g.items[0], None, None) for g in groups[:MOST_ADVICE]]
        advice += next_votes(main.items, scores, evidence, proof.top, settings.epsilon)
    rests_on_votes = proof.epsilon < NOTHING_PROVED and settings.k < log.n
    return Ranking(
        top_k=top_k,
        certified=certified,
        certified_epsilon=proof.epsilon,
        votes=int(log.votes_on_pairs().sum()),
        items=log.n,
        claim=tolerance_claim(settings.k == log.n, proof.epsilon, settings.delta),
        assumes_sst=proof.assumes_sst,
        assumptions=_assumptions(log, proof) if rests_on_votes else [],
        ranking=_standings(main, scores),
        other_groups=groups,
        widening=round(scores.widening, 2),
        halves=checks.halves(main, k),
        sst=sst,
        bradley_terry=checks.bradley_terry_fit(evidence, scores, len(main.first)),
        next_votes=advice[:MOST_ADVICE],
    )


def _group(log: VoteLog, members: Ints, scored: bool) -> Group:
    if not scored or len(members) == 1:
        return Group([log.items[at] for at in members], [])
    part = log.among(members)
    ranking = _standings(part, score(part))
    return Group([standing.item for standing in ranking], ranking)


def _standings(log: VoteLog, scores: Scores) -> list[Standing]:
    on_pair = log.votes_on_pairs()
    votes = np.bincount(log.first, on_pair, log.n) + np.bincount(log.second, on_pair, log.n)
    value, margin = scores.value, scores.margin
    rows = (np.column_stack([value, value - margin, value + margin]).round(4) + 0.0).tolist()
    standings = [
        Standing(item, middle, low, high, int(count), log.labels.get(item))
        for item, (middle, low, high), count in zip(log.items, rows, votes, strict=True)
    ]
    return [standings[at] for at in scores.order]


def _assumptions(log: VoteLog, proof: Proof) -> list[str]:
    kinds = " and ".join(f"{name}s" for name in log.clusters)
    independent = "Votes are independent: the log does not tell voters or inputs apart."
    if kinds:
        independent = f"The {kinds} are independent draws. Votes that share one need not be."
    return [
        independent,
        "Which pairs were shown, on which side, and which votes were logged does not depend on "
        "the answers.",
        *[SST_ASSUMPTION] * proof.assumes_sst,
    ]
