"""Turns the claims of the proofs in pursuit into one round of comparisons, and bets on it."""

import numpy as np

from topk_engine.adaptive.bets import Bets
from topk_engine.adaptive.proving import Attempt, Proving
from topk_engine.arrays import Floats
from topk_engine.votes import Round, pair_keys, split_keys

_LOWEST_ANSWER_RATE = 1 / 3  # that the last rounds make up for
_SPARE_NATS = 1.1
_GOAL_MARGIN = 0.01  # nats, against rounding
_TIGHTENING = 0.75
_CLEAR_BY = 1.25  # a bet that no claim asked for needs a wider lead to count as an anchor


def round_for(proving: Proving, attempts: list[Attempt]) -> tuple[Round, Floats]:
    """The comparisons that serve all attempts, and the nats wanted from each of their bets."""
    job, scores = proving.beliefs.job, proving.beliefs.scores
    item, opponent, anchored, nats = (
        np.concatenate([getattr(attempt.claims, name) for attempt in attempts])
        for name in ("item", "opponent", "anchored", "nats")
    )
    keys, pair = np.unique(pair_keys(item, opponent), return_inverse=True)
    votes, goals = np.zeros(len(keys)), np.full((3, len(keys)), -np.inf)
    np.maximum.at(votes, pair, np.concatenate([proving.votes(attempt) for attempt in attempts]))
    a, b = split_keys(keys)
    on_underdog = item == np.where(scores[a] <= scores[b], a, b)[pair]
    np.maximum.at(goals, (np.where(anchored, 0, 2 - on_underdog), pair), nats)
    if job.rounds_left <= 2 and job.asked:
        votes = np.ceil(votes / np.clip(job.votes.size / job.asked, _LOWEST_ANSWER_RATE, 1))
    return Round(a, b, np.minimum(votes, job.room(a, b)).astype(np.int64)), goals


def bets_on(proving: Proving, asked: Round, goals: Floats) -> Bets:
    """Kelly bets on the forecasts, but no larger than it takes to meet the goals in this round."""
    beliefs, tolerance, a, b = proving.beliefs, proving.tolerance, asked.first, asked.second
    lead = beliefs.scores[b] - beliefs.scores[a]
    underdog, favourite = np.where(lead >= 0, a, b), np.where(lead >= 0, b, a)
    chance, sd = beliefs.forecast(underdog, favourite)
    scale = 1 / ((0.25 - tolerance**2 / 2) * beliefs.noise_at(chance))
    # A loosened tolerance may yet tighten, so its bets are smaller and do not stop at their goals.
    epsilon = beliefs.job.settings.epsilon
    # A lost bet that no claim asked for takes another round to make up.
    unasked = proving.router.is_clear(np.abs(lead) / _CLEAR_BY) & (beliefs.job.rounds_left > 2)
    return Bets(
        underdog,
        favourite,
        anchored=(goals[0] > 0) | unasked,
        lean=(0.5 - chance) * scale,
        slack=max(tolerance * _TIGHTENING, epsilon) * scale,
        width=sd * scale,
        most=np.sqrt(2 * (goals.max(0) + _SPARE_NATS) * scale / np.maximum(asked.repeats, 1)),
        goals=goals + _GOAL_MARGIN if tolerance == epsilon else np.full_like(goals, np.inf),
    )
