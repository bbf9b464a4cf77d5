"""Decides each round: explore or prove, and at what tolerance."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from topk_engine.adaptive.beliefs import Beliefs, log_odds_margin
from topk_engine.adaptive.bets import Bets
from topk_engine.adaptive.exploring import Doubts
from topk_engine.adaptive.lookahead import HORIZON
from topk_engine.adaptive.pairing import apportion, pair_up
from topk_engine.adaptive.proving import Proving
from topk_engine.adaptive.routes import IMPOSSIBLE
from topk_engine.adaptive.verifier import Verifier
from topk_engine.adaptive.wagering import bets_on, round_for
from topk_engine.arrays import Floats
from topk_engine.job import Job
from topk_engine.votes import Round

_PROVING_SHARE = 0.6  # of the rounds
_ROUNDS_FOR_A_RESTART = 4

# Exploring before a proof.
_HARMLESS = 0.32  # of the tolerance
_VALUE = 8.0  # typical costs, for a loss as wide as the tolerance
_VALUE_IF_RUSHED = 6.0
_VALUE_IF_ONE_TRY = 250.0  # a set that is proved in one round cannot be corrected
_FEW = 0.2  # of a typical cost
_FEW_AT_MOST = 10.0  # times 1/ε²

# Under a budget that is too small for the proof that was asked for.
_WHOLE_COST = 1.6  # typical costs, with exploring
_LOOSEST = 0.45
_WORTH_A_RESERVE = 0.25  # a looser claim is not worth votes that could improve the answer
_RESERVE = 0.3  # of the budget
_HEADROOM = 1.4
_SPARE_VOTES = 5  # for each member, so that one unlucky item can still meet them all
_BEFORE_THE_LAST = 0.55  # of what is left: some claim always falls short, and needs another round
_WITHOUT_A_BUDGET = 6.0  # typical costs, once the asked tolerance is out of reach


class Plan(NamedTuple):
    asked: Round
    bets: Bets


class Planner:
    def __init__(self, job: Job, verifier: Verifier, rng: np.random.Generator) -> None:
        self._job, self._verifier, self._rng = job, verifier, rng
        self._beliefs, self._epsilon = Beliefs(job), job.settings.epsilon
        self._typical = self._beliefs.typical_cost(self._epsilon)
        self._horizon = min(job.rounds + job.rounds_left, HORIZON)
        self._proving_rounds = max(1, int(self._horizon * _PROVING_SHARE + 0.45))

    def plan(self) -> Plan | None:
        """The next round and the bets on it. Stakes are committed along the way."""
        job = self._job
        if not self._verifier.proofs and (plan := self._before_any_proof()):
            return plan
        budget = job.budget_left
        proving = Proving(self._beliefs, self._verifier, self._epsilon)
        if self._fits(proving, budget):
            restarts = proving.best.is_draft and self._verifier.proofs
            return (restarts and self._explore(_ROUNDS_FOR_A_RESTART)) or self._prove(proving)
        if job.settings.budget is None:
            budget = int(max(_WITHOUT_A_BUDGET * self._typical - job.votes.size, self._typical / 2))
        loosened = self._tightest(budget)
        if loosened is not None and len(loosened.best.claims.item):
            return self._prove(loosened)
        if job.settings.budget is None:
            return self._explore(0)
        if loosened is not None and proving.best.claims.cost <= budget:
            return self._prove(proving)  # a looser claim is secured, so the rest can be risked
        return self._choose(budget, job.rounds_left)

    def _before_any_proof(self) -> Plan | None:
        job, budget, rush = self._job, self._job.settings.budget, self._beliefs.rush
        if budget is None or budget >= _WHOLE_COST * rush * self._typical:
            return self._explore(self._proving_rounds)
        reserve = int(_RESERVE * budget)
        can_prove = reserve >= self._beliefs.typical_cost(_WORTH_A_RESERVE) * rush
        votes = job.budget_left - reserve * can_prove
        rounds = job.rounds_left - max(1, self._horizon // 3) * can_prove
        if votes <= 0 or rounds <= 0 or self._wishes(rounds, self._proving_rounds) is None:
            return None
        return self._choose(votes, rounds)

    def _wishes(self, rounds: int, proving_rounds: int) -> Floats | None:
        """Each item's votes that make a proof cheaper by more than they cost; None if too few."""
        margin = log_odds_margin(self._epsilon)
        rushed = _VALUE_IF_ONE_TRY if proving_rounds == 1 else _VALUE_IF_RUSHED
        value = _VALUE * (1 + rushed / (proving_rounds or HORIZON) ** 2)
        doubts = Doubts(self._beliefs, _HARMLESS * margin)
        now, in_all = doubts.at_price(margin / (value * self._typical), rounds)
        # A few more votes are not worth a round that the proof could use.
        few = min(_FEW * self._typical, _FEW_AT_MOST / self._epsilon**2) * bool(proving_rounds)
        return now if in_all > few and now.any() else None

    def _explore(self, proving_rounds: int) -> Plan | None:
        planned = max(HORIZON - proving_rounds - self._job.rounds, 1)
        rounds = min(self._job.rounds_left - proving_rounds, planned)
        if rounds <= 0 or (wishes := self._wishes(rounds, proving_rounds)) is None:
            return None
        votes = min(int(wishes.sum()) + 1, -(-self._job.budget_left // 3))
        return self._without_bets(pair_up(self._beliefs, wishes, votes, self._rng))

    def _choose(self, votes: int, rounds: int) -> Plan | None:
        """This round's part of the votes that are to be spent on the best answer."""
        rounds = min(rounds, max(HORIZON - self._job.rounds, 2))
        wishes = Doubts(self._beliefs).for_total(votes, rounds)
        size = int(np.clip(np.ceil(wishes.sum()), -(-votes // (2 * rounds - 1)), votes))
        return self._without_bets(pair_up(self._beliefs, wishes, size, self._rng))

    def _prove(self, proving: Proving) -> Plan:
        asked, goals = round_for(proving, proving.commit(self._rng))
        budget = self._job.budget_left
        if self._job.rounds_left > 1:
            budget = int(np.ceil(_BEFORE_THE_LAST * budget))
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
        """With room for bad luck. The last round's votes have more than enough built in."""
        cost = proving.best.claims.cost
        if 0 < cost < IMPOSSIBLE and self._job.rounds_left == 1:
            return bool(proving.votes(proving.best).sum() <= budget * _HEADROOM)
        return not cost or cost * _HEADROOM + _SPARE_VOTES * self._job.settings.k <= budget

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
