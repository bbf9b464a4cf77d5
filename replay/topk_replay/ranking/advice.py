"""Which further votes would help most."""

import math

import numpy as np
from msgspec import Struct
from scipy.special import expit, ndtr, rel_entr

from topk_engine.arrays import Ints
from topk_engine.model import Z_95
from topk_replay.ranking.evidence import Evidence
from topk_replay.ranking.scores import Scores

MOST_ADVICE = 5
_MEMBERS, _OUTSIDERS = 30, 300  # looked at, nearest the k-th place
_MODEL_WORTH = 30  # votes, beside a pair's own
_MIXTURE_COST = 2.0  # log wealth lost by not knowing the best bet


class NextVotes(Struct, frozen=True):
    chosen: str
    rival: str
    doubt: float | None  # the estimated chance that the rival is better; None if they never met
    votes: int | None  # about how many more would settle the pair, if it looks provable


def next_votes(
    items: list[str], scores: Scores, evidence: Evidence, top: Ints, epsilon: float
) -> list[NextVotes]:
    """The pairs across the k-th place that are not yet settled, the most doubtful first."""
    rest = scores.order[~np.isin(scores.order, top)][:_OUTSIDERS]
    members = top[-_MEMBERS:]
    row, column = np.full(len(items), -1), np.full(len(items), -1)
    row[rest], column[members] = np.arange(len(rest)), np.arange(len(members))
    near = (row[evidence.item] >= 0) & (column[evidence.opponent] >= 0)
    cells = row[evidence.item[near]], column[evidence.opponent[near]]
    votes, share, settled = np.zeros((3, len(rest), len(members)))
    votes[cells], share[cells] = evidence.votes[near], evidence.share[near]
    settled[cells] = evidence.upper[near] <= 0.5 + epsilon

    lead = scores.value[rest, None] - scores.value[members]
    doubt = Z_95 * lead / np.hypot(scores.margin[rest, None], scores.margin[members])
    chance = (votes * share + _MODEL_WORTH * expit(lead)) / (votes + _MODEL_WORTH)
    gain = rel_entr(chance, 0.5 + epsilon) + rel_entr(1 - chance, 0.5 - epsilon)
    advice = []
    for at in np.argsort(-doubt.round(6), axis=None, kind="stable"):
        j, i = divmod(int(at), len(members))
        if settled[j, i]:
            continue
        more = None
        if chance[j, i] < 0.5 + 0.9 * epsilon:
            exact = max((evidence.needed + _MIXTURE_COST) / gain[j, i] - votes[j, i], 1)
            more = int(float(f"{math.ceil(exact):.2g}"))
        rounded = round(float(ndtr(doubt[j, i])), 3)
        advice.append(NextVotes(items[members[i]], items[rest[j]], rounded, more))
        if len(advice) == MOST_ADVICE:
            break
    return advice
