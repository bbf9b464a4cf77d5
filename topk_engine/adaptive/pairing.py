"""Turns each item's wish for votes into pairs of like strength."""

import numpy as np

from topk_engine.adaptive.beliefs import Beliefs
from topk_engine.arrays import Floats, Ints
from topk_engine.votes import Round, totals

_MOST_OPPONENTS = 24  # on average; beyond this pairs are repeated, which keeps rounds small
_MANY_PAIRS = 24_000  # from here on, items get as few as 4 opponents
_SPARE_ITEMS, _SPARE_ITEMS_IF_LIMITED = 30, 300
_JITTER = 1.15  # in log-odds; near equals alone would leave the ranking loosely tied together


def pair_up(beliefs: Beliefs, wishes: Floats, votes: int, rng: np.random.Generator) -> Round:
    """Exactly `votes` comparisons, unless the pairs that are allowed have no room for them."""
    wishes = wishes + 1e-6 * beliefs.nearness * (wishes.max() or 1)
    shares, wanted = wishes / wishes.sum(), int((wishes > 1e-3 * wishes.max()).sum())
    matches = min(votes, max(min(_MOST_OPPONENTS * wanted // 2, _MANY_PAIRS), 2 * wanted))
    seats = np.repeat(np.arange(len(shares)), apportion(shares, 2 * matches, rng))
    blur = np.hypot(beliefs.sd[seats], _JITTER) * rng.standard_normal(len(seats))
    seats = seats[np.argsort(beliefs.scores[seats] + blur)]
    a, b = seats[::2], seats[1::2].copy()
    alone = np.flatnonzero(a == b)
    alone = alone[np.argsort(a[alone])]
    b[alone] = np.roll(b[alone], len(alone) // 2)
    drawn = Round.of(a, b, apportion(np.ones(matches), votes, rng))
    repeats = np.minimum(drawn.repeats, beliefs.useful_room(drawn.first, drawn.second))
    asked = Round.of(drawn.first, drawn.second, repeats)
    return asked if asked.size == votes else _fill(beliefs, shares, asked, votes, rng)


def _fill(
    beliefs: Beliefs, shares: Floats, asked: Round, votes: int, rng: np.random.Generator
) -> Round:
    """Places the votes that found no partner, or no room, on pairs that can take them."""
    job, n = beliefs.job, len(shares)
    shares = shares + 1e-2 * beliefs.nearness
    if job.pairs is None:
        spare = _SPARE_ITEMS_IF_LIMITED if job.limits_pairs else _SPARE_ITEMS
        items = np.argsort(-shares)[:spare]
        a, b = (items[side] for side in np.triu_indices(len(items), 1))
    else:
        a, b = job.pairs.first, job.pairs.second
    chance = beliefs.modelled(a, b).chance
    appeal, room = chance * (1 - chance) * job.active[a] * job.active[b], beliefs.useful_room(a, b)

    def by_item(of_first: Floats | Ints, of_second: Floats | Ints, pairs: Round) -> Floats:
        return totals(pairs.first, of_first, n) + totals(pairs.second, of_second, n)

    for _ in range(6):
        free = room - asked.repeats_of(a, b)
        seated = by_item(asked.repeats, asked.repeats, asked)
        lacking = np.maximum(2 * votes * shares - seated, 0) + shares
        to_a, to_b = appeal * (free > 0) * shares[a], appeal * (free > 0) * shares[b]
        choices = by_item(to_b, to_a, Round(a, b, free)) + 1e-300
        weights = lacking[a] * to_b / choices[a] + lacking[b] * to_a / choices[b]
        if asked.size == votes or not weights.any():
            break
        more = np.minimum(apportion(weights, votes - asked.size, rng), free)
        asked = asked.plus(Round(a, b, more))
    return asked


def apportion(weights: Floats, total: int, rng: np.random.Generator) -> Ints:
    """Whole numbers that sum to `total`, each within one of its share."""
    order = rng.permutation(len(weights))
    running = weights[order].cumsum()
    edges = np.minimum(np.floor(running / running[-1] * total + rng.random()), total)
    counts = np.empty(len(weights), np.int64)
    counts[order] = np.diff(edges, prepend=0)
    return counts
