"""A round of proof at one tolerance: the set to pursue, its fallbacks, their stakes and bets."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from topk_engine.adaptive.beliefs import Beliefs, log_odds_margin
from topk_engine.adaptive.bets import Bets
from topk_engine.adaptive.candidates import cheapest_set, fallbacks
from topk_engine.adaptive.claims import Claims
from topk_engine.adaptive.routes import IMPOSSIBLE, Router
from topk_engine.adaptive.verifier import Evidence, Proof, Verifier
from topk_engine.arrays import Floats, Ints, no_ints
from topk_engine.votes import Round, pair_keys, split_keys

_KEPT_BACK = 0.15  # of what is left of δ, for a later change of mind
_SWITCH = 1.2  # how much cheaper a new proof must look
_FAILURE_COST = 20.0  # of ending without a proof, in typical costs of one
_GOOD_MARGIN = 0.5  # of the tolerance; a set that is off by more is costly to prove
_MOST_FALLBACKS = 6
_LEAST_CHANCE = 0.01  # for a fallback to get a stake
_EARLY_CHANCE = 0.15  # for it to get votes of its own before the last round
_FALLBACK_STAKE = 1.0
_ALWAYS = 0
_BEYOND = 0.01
_WIDTH = 1.0
_SPARE_NATS = 0.8


class Attempt(NamedTuple):
    proof: Proof  # a draft, unless it is among the verifier's
    claims: Claims
    chance: float = 1.0  # that the selection comes to depend on it


class Proving:
    def __init__(self, beliefs: Beliefs, verifier: Verifier, tolerance: float) -> None:
        self.tolerance, self._beliefs, self._verifier = tolerance, beliefs, verifier
        self._job, self._left = beliefs.job, beliefs.job.rounds_left
        self._router = Router(beliefs, tolerance, verifier.trusts_sst)
        self._typical = beliefs.typical_cost(tolerance)
        self._cash = verifier.unspent * (1 if self._left == 1 else 1 - _KEPT_BACK)

    @cached_property
    def best(self) -> Attempt:
        """The proof that is cheapest to finish, or a draft if starting anew is cheaper."""
        held = min(self._held, key=self._expected_cost, default=None)
        if held is not None and self._expected_cost(held) < self._typical / 3:
            return held
        draft = self._draft(cheapest_set(self._beliefs, self._router), self._cash)
        if held is None or self._expected_cost(draft) * _SWITCH < self._expected_cost(held):
            return draft
        return held

    @property
    def starts_anew(self) -> bool:
        return self._is_draft(self.best)

    @property
    def cost(self) -> float:
        """The votes that finishing takes, with the last round's insurance if this is it."""
        if self._left > 1 or self.best.claims.cost >= IMPOSSIBLE:
            return self.best.claims.cost
        return float(self._votes(self.best).sum())

    def commit(self, rng: np.random.Generator) -> list[Attempt]:
        """Stakes on the best set and its fallbacks, and returns those that are to get votes."""
        best, *others = self._with_fallbacks(rng)
        weights = [best.chance] + [other.chance * _FALLBACK_STAKE for other in others]
        staked = [w for w, a in zip(weights, [best, *others], strict=True) if self._is_draft(a)]
        # A proof under way is likelier than any draft, so drafts leave most of δ for later.
        cash = self._cash * (1 if self.starts_anew or self._left == 1 else 0.5)
        pursued = []
        for attempt, weight in zip([best._replace(chance=1.0), *others], weights, strict=True):
            if self._is_draft(attempt):
                stake = min(cash * weight / sum(staked), self._verifier.unspent)
                proof = self._verifier.commit(attempt.proof.members, stake, self._job.active)
                if stake != attempt.proof.stake:
                    attempt = Attempt(
                        proof, self._draft(proof.members, stake).claims, attempt.chance
                    )
            if self._left == 1 or attempt.chance > (_EARLY_CHANCE if self._left == 2 else 0.999):
                pursued.append(attempt)
        return pursued

    def round_for(self, attempts: list[Attempt]) -> tuple[Round, Floats]:
        """The comparisons that serve all attempts, and the nats wanted from each of their bets."""
        job, scores = self._job, self._beliefs.scores
        item, opponent, anchored, nats = (
            np.concatenate([getattr(attempt.claims, name) for attempt in attempts])
            for name in ("item", "opponent", "anchored", "nats")
        )
        keys, pair = np.unique(pair_keys(item, opponent), return_inverse=True)
        votes, goals = np.zeros(len(keys)), np.full((3, len(keys)), -np.inf)
        np.maximum.at(votes, pair, np.concatenate([self._votes(a) for a in attempts]))
        a, b = split_keys(keys)
        on_underdog = item == np.where(scores[a] <= scores[b], a, b)[pair]
        np.maximum.at(goals, (np.where(anchored, 0, 2 - on_underdog), pair), nats)
        if self._left <= 2 and job.asked:
            votes = np.ceil(votes / np.clip(job.votes.size / job.asked, 1 / 3, 1))
        return Round(a, b, np.minimum(votes, job.room(a, b)).astype(np.int64)), goals

    def bets(self, asked: Round, goals: Floats) -> Bets:
        """Kelly bets on the forecasts, but no larger than it takes to meet the goals this round."""
        beliefs, a, b = self._beliefs, asked.first, asked.second
        lead = beliefs.scores[b] - beliefs.scores[a]
        underdog, favourite = np.where(lead >= 0, a, b), np.where(lead >= 0, b, a)
        chance, sd = beliefs.forecast(underdog, favourite)
        scale = 1 / ((0.25 - self.tolerance**2 / 2) * beliefs.noise_at(chance))
        # At a loosened tolerance, evidence beyond the goal proves a tighter one.
        beyond = _BEYOND if self.tolerance == self._job.settings.epsilon else 1e9
        return Bets(
            underdog,
            favourite,
            anchored=(goals[0] > 0) | self._router.is_clear(np.abs(lead) / 1.5),
            lean=(0.5 - chance) * scale,
            slack=self.tolerance * scale,
            width=sd * scale * _WIDTH,
            most=np.sqrt(2 * (goals.max(0) + _SPARE_NATS) * scale / np.maximum(asked.repeats, 1)),
            goals=goals + beyond,
        )

    @cached_property
    def _held(self) -> list[Attempt]:
        verifier, n = self._verifier, self._job.n
        if not (proofs := verifier.usable(self.tolerance, self._job.active)):
            return []
        won = verifier.winnings(self.tolerance)
        return [Attempt(p, self._router.claims(p, verifier.evidence(p, won, n))) for p in proofs]

    def _with_fallbacks(self, rng: np.random.Generator) -> list[Attempt]:
        """With rounds to spare a failed proof can be started anew. Without, others join it."""
        best = self.best
        if (self._left > 2 and not (_ALWAYS and self.starts_anew)) or not self._cash:
            return [best]
        risk = best.claims.risk(best.claims.votes(1, _FAILURE_COST * self._typical))
        if risk < _LEAST_CHANCE:
            return [best]
        margin = _GOOD_MARGIN * log_odds_margin(self.tolerance)
        sets = fallbacks(self._beliefs, best.proof.members, margin, rng)
        _, good = next(sets)
        attempts = [best._replace(chance=max(good, 0.3))]
        for members, chance in islice(sets, _MOST_FALLBACKS):
            chance *= min(1, 2 * risk / (1 - good))
            if chance < _LEAST_CHANCE:
                break
            held = [a for a in self._held if np.array_equal(a.proof.members, members)]
            other = (held or [self._draft(members, self._cash * chance)])[-1]._replace(
                chance=chance
            )
            if other.claims.cost < IMPOSSIBLE and (self.starts_anew or self._pays(other)):
                attempts.append(other)
        return attempts

    def _pays(self, fallback: Attempt) -> bool:
        if self._left > 1:
            return fallback.chance > _EARLY_CHANCE
        return bool(self._votes(fallback).sum() < fallback.chance * _FAILURE_COST * self._typical)

    def _draft(self, members: Ints, stake: float) -> Attempt:
        job = self._job
        proof = Proof(members, max(stake, 1e-300), 0, job.n, np.flatnonzero(~job.active))
        nothing = Evidence(np.zeros(job.n), no_ints(), no_ints(), np.zeros(0))
        claims = self._router.claims(proof, nothing)
        worth_a_stake = stake > 1e-200 and (claims.gap[~claims.anchored] > 0).all()
        return Attempt(proof, claims if worth_a_stake else claims._replace(cost=IMPOSSIBLE))

    def _is_draft(self, attempt: Attempt) -> bool:
        return all(attempt.proof is not held.proof for held in self._held)

    def _votes(self, attempt: Attempt) -> Floats:
        return attempt.claims.votes(self._left, attempt.chance * _FAILURE_COST * self._typical)

    def _expected_cost(self, attempt: Attempt) -> float:
        if self._left > 1 or attempt.claims.cost >= IMPOSSIBLE:
            return attempt.claims.cost
        votes = self._votes(attempt)
        return float(votes.sum()) + attempt.claims.risk(votes) * _FAILURE_COST * self._typical
