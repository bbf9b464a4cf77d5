"""Which proof to pursue at one tolerance, which sets to keep in reserve, and their stakes."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from topk_engine.adaptive.beliefs import Beliefs, log_odds_margin
from topk_engine.adaptive.candidates import cheapest_set, fallbacks
from topk_engine.adaptive.claims import Claims
from topk_engine.adaptive.lookahead import HORIZON
from topk_engine.adaptive.routes import IMPOSSIBLE, Router
from topk_engine.adaptive.verifier import Evidence, Proof, Verifier
from topk_engine.arrays import Floats, Ints, no_ints

_KEPT_BACK = 0.1  # of what is left of δ, for a later change of mind
_NEARLY_DONE = 0.33  # of a typical cost; no other proof is then looked at
_SWITCH = 1.25  # how much cheaper a new proof must look
_FAILURE_COST = 14.0  # of ending without a proof, in typical costs
_GOOD_MARGIN = 0.5  # of the tolerance; a set that is off by more is costly to prove
_MOST_FALLBACKS = 6
_LEAST_CHANCE = 0.01  # for a fallback to get a stake
_EARLY_CHANCE = 0.15  # for it to get votes of its own in the last round but one
_FALLBACK_STAKE = 0.6  # less than its chance, as a good set often proves despite the odds
_LEAST_STAKE = 1e-200


class Attempt(NamedTuple):
    proof: Proof
    claims: Claims
    is_draft: bool  # not yet committed
    chance: float = 1.0  # that the selection comes to depend on it


class Proving:
    def __init__(self, beliefs: Beliefs, verifier: Verifier, tolerance: float) -> None:
        self.beliefs, self.tolerance, self._verifier = beliefs, tolerance, verifier
        self.router = Router(beliefs, tolerance, verifier.trusts_sst)
        self._job, self._left = beliefs.job, beliefs.job.rounds_left
        self._typical = beliefs.typical_cost(tolerance)
        self._failure_cost = _FAILURE_COST * self._typical * beliefs.rush
        self._cash = verifier.unspent * (1 if self._left == 1 else 1 - _KEPT_BACK)
        self._proofs = verifier.usable(tolerance, self._job.active)
        self._won = verifier.winnings(tolerance)

    @cached_property
    def best(self) -> Attempt:
        """The proof that is cheapest to finish, or a draft if starting anew is cheaper."""
        options = []
        for proof in sorted(self._proofs, key=lambda proof: -proof.stake):
            attempt = self._resumed(proof)
            cost = self._expected_cost(attempt)
            if cost < _NEARLY_DONE * self._typical:
                return attempt
            options.append((cost, attempt))
        draft = self._draft(cheapest_set(self.beliefs, self.router), self._cash)
        options.append((self._expected_cost(draft) * _SWITCH, draft))
        return min(options, key=lambda option: option[0])[1]

    def votes(self, attempt: Attempt, rounds_left: int | None = None) -> Floats:
        """For each of its claims, in this round."""
        failure_cost = attempt.chance * self._failure_cost
        planned = min(self._left, max(HORIZON - self._job.rounds, 2))
        return attempt.claims.votes(rounds_left or planned, failure_cost)

    def commit(self, rng: np.random.Generator) -> list[Attempt]:
        """Stakes on the best set and its fallbacks, and returns those that are to get votes."""
        best = self.best
        good, others = self._fallbacks(rng)
        weights = [good] + [other.chance * _FALLBACK_STAKE for other in others]
        attempts = list(zip([best, *others], weights, strict=True))
        drafted = sum(weight for attempt, weight in attempts if attempt.is_draft)
        # Beside a proof that is under way, drafts leave something for the round after.
        cash = self._cash * (1 if best.is_draft or self._left == 1 else 0.5)
        pursued = []
        for attempt, weight in attempts:
            gets_votes = attempt is best or self._left == 1
            gets_votes |= self._left == 2 and attempt.chance > _EARLY_CHANCE
            if attempt.is_draft:
                stake = min(cash * weight / drafted, self._verifier.unspent)
                proof = self._verifier.commit(attempt.proof.members, stake, self._job.active)
                if gets_votes:
                    attempt = self._resumed(proof)._replace(chance=attempt.chance)
            if gets_votes:
                pursued.append(attempt)
        return pursued

    def _fallbacks(self, rng: np.random.Generator) -> tuple[float, list[Attempt]]:
        """The chance that the best set is a good one, and the sets for when it is not.

        They are staked with a new proof, whose votes then count for them too, and again near the
        end, when it is too late to start anew.
        """
        best = self.best
        if not self._cash or (self._left > 2 and not best.is_draft):
            return 1.0, []
        risk = best.claims.risk(self.votes(best, rounds_left=1))
        if risk < _LEAST_CHANCE:
            return 1.0, []
        margin = _GOOD_MARGIN * log_odds_margin(self.tolerance)
        sets = fallbacks(self.beliefs, best.proof.members, margin, rng)
        (_, good), others = next(sets), []
        for members, suits in islice(sets, _MOST_FALLBACKS):
            chance = suits * min(1, 2 * risk / (1 - good))
            if chance < _LEAST_CHANCE:
                break
            held = [proof for proof in self._proofs if np.array_equal(proof.members, members)]
            other = self._resumed(held[-1]) if held else self._draft(members, self._cash * chance)
            other = other._replace(chance=chance)
            if other.claims.cost < IMPOSSIBLE and (best.is_draft or self._pays(other)):
                others.append(other)
        return max(good, 0.3), others

    def _pays(self, fallback: Attempt) -> bool:
        if self._left > 1:
            return fallback.chance > _EARLY_CHANCE
        return bool(self.votes(fallback).sum() < fallback.chance * self._failure_cost)

    def _resumed(self, proof: Proof) -> Attempt:
        evidence = self._verifier.evidence(proof, self._won, self._job.n)
        return Attempt(proof, self.router.claims(proof, evidence), is_draft=False)

    def _draft(self, members: Ints, stake: float) -> Attempt:
        n, absent = self._job.n, np.flatnonzero(~self._job.active)
        proof = Proof(members, max(stake, _LEAST_STAKE), 0, n, absent)
        claims = self.router.claims(proof, Evidence(np.zeros(n), no_ints(), no_ints(), np.zeros(0)))
        if stake < _LEAST_STAKE or (claims.gap[~claims.anchored] <= 0).any():
            claims = claims._replace(cost=IMPOSSIBLE)  # a set that looks wrong gets no stake
        return Attempt(proof, claims, is_draft=True)

    def _expected_cost(self, attempt: Attempt) -> float:
        if self._left > 1 or attempt.claims.cost >= IMPOSSIBLE:
            return attempt.claims.cost
        votes = self.votes(attempt)
        return float(votes.sum()) + attempt.claims.risk(votes) * self._failure_cost
