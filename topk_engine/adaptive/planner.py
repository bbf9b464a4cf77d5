"""Decides each round: explore or prove, and at what tolerance."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from topk_engine.adaptive.beliefs import Beliefs, log_odds_margin
from topk_engine.adaptive.bets import Bets
from topk_engine.adaptive.exploring import Doubts
from topk_engine.adaptive.pairing import apportion, pair_up
from topk_engine.adaptive.proving import Proving
from topk_engine.adaptive.routes import IMPOSSIBLE
from topk_engine.adaptive.verifier import Verifier
from topk_engine.adaptive.wagering import bets_on, round_for
from topk_engine.job import Job
from topk_engine.votes import Round

_HORIZON = 12  # more rounds than this save next to nothing, so they are not planned for
_PROVING_SHARE = 0.6  # of the rounds
_ROUNDS_FOR_A_RESTART = 4

# Exploring before a proof.
_HARMLESS = 0.3  # of the tolerance
_VALUE = 8.0  # typical costs, for a loss as wide as the tolerance
_VALUE_IF_RUSHED = 6.0
_ENOUGH = 0.1  # of a typical cost

# Under a budget that is too small for the proof that was asked for.
_WHOLE_COST = 1.6  # typical costs, with exploring
_LOOSEST = 0.45
_WORTH_A_RESERVE = 0.25  # a looser claim is not worth votes that could improve the answer
_RESERVE = 0.3  # of the budget
_CHOSEN_WELL = 0.005  # loss for each member, as a share of the tolerance within reach
_HEADROOM = 1.15
_WITHOUT_A_BUDGET = 6.0  # typical costs, once the asked tolerance is out of reach


class Plan(NamedTuple):
    asked: Round
    bets: Bets


class Planner:
    def __init__(self, job: Job, verifier: Verifier, rng: np.random.Generator) -> None:
        self._job, self._verifier, self._rng = job, verifier, rng
        self._beliefs, self._epsilon = Beliefs(job), job.settings.epsilon
        self._typical = self._beliefs.typical_cost(self._epsilon)
        self._horizon = min(job.rounds + job.rounds_left, _HORIZON)
        self._proving_rounds = max(1, int(self._horizon * _PROVING_SHARE + 0.45))

    def plan(self) -> Plan | None:
        """The next round and the bets on it. Stakes are committed along the way."""
        if not self._verifier.proofs and (plan := self._before_any_proof()):
            return plan
        budget = self._job.budget_left
        proving = Proving(self._beliefs, self._verifier, self._epsilon)
        # Estimates of cost are cautious, so the asked tolerance gets the benefit of the doubt.
        if proving.best.claims.cost <= budget * _HEADROOM:
            restarts = proving.best.is_draft and self._verifier.proofs
            return (restarts and self._explore(_ROUNDS_FOR_A_RESTART)) or self._prove(proving)
        if self._job.settings.budget is None:
            spent = self._job.votes.size / self._typical
            budget = int(self._typical * max(_WITHOUT_A_BUDGET - spent, 0.5))
        loosened = self._tightest(budget)
        if loosened is not None and len(loosened.best.claims.item):
            return self._prove(loosened)
        if self._job.settings.budget is None:
            return self._explore(0)
        return self._choose(budget, self._job.rounds_left)

    def _before_any_proof(self) -> Plan | None:
        job, budget = self._job, self._job.settings.budget
        rush = 1 + 10 / self._horizon**1.5 - 10 / _HORIZON**1.5
        if budget is None or budget >= _WHOLE_COST * rush * self._typical:
            return self._explore(self._proving_rounds)
        reserve = int(_RESERVE * budget)
        can_prove = reserve >= self._beliefs.typical_cost(_WORTH_A_RESERVE) * rush
        votes = job.budget_left - reserve * can_prove
        rounds = job.rounds_left - max(1, self._horizon // 3) * can_prove
        if votes <= 0 or rounds <= 0:
            return None
        reach = self._epsilon * np.sqrt(self._typical / job.budget_left)
        harmless = _CHOSEN_WELL * log_odds_margin(np.clip(reach, self._epsilon, _WORTH_A_RESERVE))
        if Doubts(self._beliefs).loss < harmless * min(job.settings.k, 10):
            return None
        return self._choose(votes, rounds)

    def _explore(self, proving_rounds: int) -> Plan | None:
        """Votes that make the coming proof cheaper by more than they cost."""
        job, margin = self._job, log_odds_margin(self._epsilon)
        rounds = job.rounds_left - proving_rounds
        if rounds <= 0:
            return None
        value = _VALUE * (1 + _VALUE_IF_RUSHED / (proving_rounds or _HORIZON) ** 2)
        price = margin / (value * self._typical)
        doubts = Doubts(self._beliefs, _HARMLESS * margin)
        wishes, in_all = doubts.at_price(price, rounds)
        if in_all <= _ENOUGH * self._typical or not wishes.any():
            return None
        votes = min(int(wishes.sum()) + 1, -(-job.budget_left // 3))
        return self._without_bets(pair_up(self._beliefs, wishes, votes, self._rng))

    def _choose(self, votes: int, rounds: int) -> Plan | None:
        """This round's part of the votes that are to be spent on the best answer."""
        rounds = min(rounds, max(_HORIZON - self._job.rounds, 2))
        wishes = Doubts(self._beliefs).for_total(votes, rounds)
        size = int(np.clip(np.ceil(wishes.sum()), -(-votes // (2 * rounds - 1)), votes))
        return self._without_bets(pair_up(self._beliefs, wishes, size, self._rng))

    def _prove(self, proving: Proving) -> Plan:
        asked, goals = round_for(proving, proving.commit(self._rng))
        budget = self._job.budget_left
        loosened = proving.tolerance > self._epsilon and self._job.settings.budget is not None
        if asked.size > budget or (loosened and self._job.rounds_left == 1 and asked.size):
            repeats = apportion(asked.repeats.astype(float), budget, self._rng)
            room = self._job.room(asked.first, asked.second)
            asked = structs.replace(asked, repeats=np.minimum(repeats, room))
        return Plan(
            Round.of(asked.first, asked.second, asked.repeats), bets_on(proving, asked, goals)
        )

    def _without_bets(self, asked: Round) -> Plan | None:
        return Plan(asked, Bets.empty()) if asked.size else None

    def _fits(self, proving: Proving, budget: int) -> bool:
        """With room for bad luck. The last round's votes have that built in."""
        cost = proving.best.claims.cost
        if cost < IMPOSSIBLE and self._job.rounds_left == 1:
            return bool(proving.votes(proving.best).sum() <= budget * _HEADROOM)
        return cost * _HEADROOM <= budget

    def _tightest(self, budget: int) -> Proving | None:
        """The proof at the tightest tolerance that the budget is likely to reach."""
        low, high = self._epsilon, _LOOSEST
        best = Proving(self._beliefs, self._verifier, high)
        if low >= high or not self._fits(best, budget):
            return None
        while high > 1.1 * low:
            proving = Proving(self._beliefs, self._verifier, float(np.sqrt(low * high)))
            if self._fits(proving, budget):
                best, high = proving, proving.tolerance
            else:
                low = proving.tolerance
        return best
