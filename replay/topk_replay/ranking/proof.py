"""What follows about a set of items from bounds that all hold at once.

A set is ε-optimal if P[j,i] < ½+ε for every member i and outsider j. A pair's own bound shows that
directly. Under SST, P[j,i] cannot fall when j gives way to a better item or i to a worse one. So
the bound on P[a,b] serves too if a is j or is proved above it, and b is i or is proved below it;
and ½ serves if a is b. "Proved above" means by a chain of bounds of ½ or less.
"""

from dataclasses import dataclass

import numpy as np

from topk_engine.arrays import Floats, Ints
from topk_engine.result import NOTHING_PROVED
from topk_replay.ranking.evidence import Evidence

_MOST_SWAPS = 3
_MOST_CELLS = 20_000_000  # of a table of bounds for every item against every member


@dataclass(frozen=True, eq=False)
class Proof:
    top: Ints
    epsilon: float = NOTHING_PROVED
    assumes_sst: bool = False


def prove(evidence: Evidence, order: Ints, k: int, epsilon: float, assume_sst: bool) -> Proof:
    """The proof for the first k of `order`, unless only a set a few swaps away meets `epsilon`."""
    first = proof = _prove_set(evidence, order, order[:k], epsilon, assume_sst)
    for _ in range(_MOST_SWAPS):
        across = _across(evidence, proof.top)
        if proof.epsilon <= epsilon or not (evidence.share[across] > 0.5).any():
            break
        worst = across[np.argmax(evidence.lower[across])]
        top = np.append(proof.top[proof.top != evidence.opponent[worst]], evidence.item[worst])
        proof = _prove_set(evidence, order, order[np.isin(order, top)], epsilon, assume_sst)
    return proof if proof.epsilon <= epsilon else first


def _prove_set(
    evidence: Evidence, order: Ints, top: Ints, epsilon: float, assume_sst: bool
) -> Proof:
    across = evidence.upper[_across(evidence, top)]
    complete = len(across) == len(top) * (len(order) - len(top))
    direct = _tolerance(across.max(initial=0) if complete else 1)
    if direct > epsilon and assume_sst:
        chained = _tolerance(_bound_under_sst(evidence, order, top))
        if chained < direct:
            return Proof(top, chained, assumes_sst=True)
    return Proof(top, direct)


def _across(evidence: Evidence, top: Ints) -> Ints:
    """Where the evidence is of an outsider against a member."""
    return np.flatnonzero(~np.isin(evidence.item, top) & np.isin(evidence.opponent, top))


def _tolerance(bound: float) -> float:
    return round(max(float(bound) - 0.5, 0), 9)


def _bound_under_sst(evidence: Evidence, order: Ints, top: Ints) -> float:
    """The highest bound of an outsider against a member; 1 if the votes contradict the chains."""
    n, k = len(order), len(top)
    if len(np.unique(evidence.item)) < n or n * k > _MOST_CELLS:
        return 1.0
    place = np.argsort(order)
    by_item = np.argsort(evidence.item, kind="stable")
    starts = np.searchsorted(evidence.item[by_item], np.arange(n + 1))
    opponents, uppers = evidence.opponent[by_item], evidence.upper[by_item]
    # Only chains that run down `order` are used, so that one pass in that order follows them all.
    is_above = (uppers <= 0.5) & (place[opponents] < place[evidence.item[by_item]])
    spans = [slice(starts[item], starts[item + 1]) for item in range(n)]
    above = [opponents[span][is_above[span]] for span in spans]

    below = np.zeros((n, k), bool)  # the item is the member, or is proved below it
    below[top, np.arange(k)] = True
    for item in order:
        below[item] |= below[above[item]].any(0)
    bound: Floats = np.where(below, 0.5, 1.0)
    for item in order:
        links = np.where(below[opponents[spans[item]]], uppers[spans[item], None], 1.0)
        bound[item] = np.vstack([bound[item], links, bound[above[item]]]).min(0)

    across, column = _across(evidence, top), np.zeros(n, np.int64)
    column[top] = np.arange(k)
    implied = bound[evidence.item[across], column[evidence.opponent[across]]]
    if (implied < evidence.lower[across]).any():
        return 1.0
    return float(np.delete(bound, top, axis=0).max())
