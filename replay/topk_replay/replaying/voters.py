"""Simulated voters who answer with a log's votes, and never with a vote of their own."""

import numpy as np

from topk_engine import AllowedPairs, Round
from topk_engine.arrays import Ints
from topk_engine.votes import look_up, pair_keys
from topk_replay.log import FIRST, SECOND, TIE, VoteLog
from topk_replay.splits import Share


class LogVoters:
    """They draw from `pool` with replacement or, if `once`, use each of its votes at most once."""

    def __init__(self, log: VoteLog, pool: Share, once: bool, rng: np.random.Generator) -> None:
        voted = pool.votes.any(1)
        self._left, self._mass = pool.votes[voted].astype(np.int64), pool.mass[voted]
        self._once, self._rng = once, rng
        self.pairs = AllowedPairs(
            log.first[voted], log.second[voted], self._left.sum(1) if once else None
        )
        self._keys = pair_keys(self.pairs.first, self.pairs.second)

    def answer(self, asked: Round) -> tuple[Ints, Ints, Ints]:
        """First wins, second wins and ties. A pair that has run out of votes goes unanswered."""
        numbers = np.arange(1, len(self._keys) + 1)
        pair = look_up(self._keys, numbers, pair_keys(asked.first, asked.second)) - 1
        known = pair >= 0
        drawn = np.zeros((len(pair), 3), np.int64)
        drawn[known] = self._draw(pair[known], asked.repeats[known])
        in_order = asked.first < asked.second
        low, high = drawn[:, FIRST], drawn[:, SECOND]
        return np.where(in_order, low, high), np.where(in_order, high, low), drawn[:, TIE]

    def _draw(self, pair: Ints, wanted: Ints) -> Ints:
        if not self._once:
            mass = self._mass[pair]
            return self._rng.multinomial(wanted, mass / mass.sum(1, keepdims=True))
        low, high, ties = self._left[pair].T
        wanted = np.minimum(wanted, low + high + ties)
        tied = self._rng.hypergeometric(ties, low + high, wanted)
        won = self._rng.hypergeometric(low, high, wanted - tied)
        drawn = np.column_stack([won, wanted - tied - won, tied])
        self._left[pair] -= drawn
        return drawn


def uniform_round(pairs: AllowedPairs, votes: int, rng: np.random.Generator) -> Round:
    """Spreads `votes` as evenly over the pairs as their limits allow."""
    most = np.full(len(pairs.first), votes) if pairs.most is None else pairs.most
    limits = np.sort(most)
    # What it takes to bring every pair up to each limit, or to its own if that is lower.
    costs = np.cumsum(limits, dtype=float) + limits * np.arange(len(limits) - 1, -1, -1.0)
    full = int(np.searchsorted(costs, votes, side="right"))
    level = (votes - int(limits[:full].sum())) // max(len(limits) - full, 1)
    repeats = most.copy() if full == len(limits) else np.minimum(most, level)
    spare = rng.permutation(np.flatnonzero(repeats < most))
    repeats[spare[: votes - int(repeats.sum())]] += 1
    return Round.of(pairs.first, pairs.second, repeats)
