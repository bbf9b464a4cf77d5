"""`adaptive`: joins the planner, which may be wrong, to the verifier, which alone claims."""

from bisect import bisect_left
from typing import ClassVar, Self

import numpy as np

from topk_engine.adaptive import single_round
from topk_engine.adaptive.beliefs import log_odds_margin
from topk_engine.adaptive.planner import Planner
from topk_engine.adaptive.routes import MOST_DIRECT_PAIRS
from topk_engine.adaptive.verifier import Proof, Verifier
from topk_engine.cost import Cost, all_pairs, refuse_unless_within
from topk_engine.job import Job
from topk_engine.model import fit_job
from topk_engine.settings import Settings
from topk_engine.strategy import Strategy, Verdict
from topk_engine.transitivity import contradicts_sst
from topk_engine.votes import Round, Tally

_TOLERANCES = np.unique(np.round(np.geomspace(1e-4, 0.499, 1000), 4))
# How far the model may rate an outsider above a member of a set with only a looser proof.
_OF_EPSILON = 0.75
_AS_GOOD = 0.05  # log-odds, however small ε is


class Adaptive(Strategy, kw_only=True):
    default_rounds: ClassVar[int | None] = 12

    verifier: Verifier
    only_round: single_round.Sizes | None = None  # while such a round is open

    @classmethod
    def needs(cls, n: int, settings: Settings) -> Cost:
        """Only a proof in one round, or one without SST, needs pairs that grow faster than n."""
        if settings.budget is not None or settings.k == n:
            return Cost()
        direct_pairs = 0 if settings.assume_sst else settings.k * (n - settings.k)
        cost = Cost(pairs=all_pairs(n) if settings.max_rounds == 1 else direct_pairs)
        refuse_unless_within(cost, settings, MOST_DIRECT_PAIRS)
        return cost

    @classmethod
    def start(cls, job: Job, rng: np.random.Generator) -> Self:
        settings = job.settings
        cls.needs(job.n, settings)
        return cls(
            verifier=Verifier(settings.k, settings.epsilon, settings.delta, settings.assume_sst)
        )

    def propose(self, job: Job, rng: np.random.Generator) -> Round | None:
        if job.round_limit == 1 and (sizes := single_round.sizes(job)):
            self.only_round = sizes
            return single_round.every_pair(job, sizes.repeats)
        if (plan := Planner(job, self.verifier, rng).plan()) is None:
            return None
        self.verifier.open_round(plan.bets)
        return plan.asked

    def absorb(self, job: Job, tally: Tally, rng: np.random.Generator) -> None:
        if self.only_round is None:
            self.absorb_late(job, tally, job.rounds, rng)
        elif len(self.only_round.active) == job.n:  # an item added meanwhile has no votes
            single_round.prove(job, self.verifier, self.only_round, rng)
            self._watch_sst(job)

    def absorb_late(
        self, job: Job, tally: Tally, round_number: int, rng: np.random.Generator
    ) -> None:
        self.verifier.record(tally, round_number, rng)
        self._watch_sst(job)

    def certified(self, job: Job) -> bool:
        return bool(self.verifier.holding(job.settings.epsilon, job.active))

    def verdict(self, job: Job) -> Verdict:
        """The best proved set, unless it lacks the asked guarantee and the model doubts it."""
        epsilon, holding = job.settings.epsilon, self.verifier.holding
        looser = [float(tolerance) for tolerance in _TOLERANCES if tolerance > epsilon]
        proofs = holding(epsilon, job.active)
        if not proofs and not (looser and holding(looser[-1], job.active)):
            return Verdict()
        if len(proofs) == 1:
            return self._claim(job, proofs[0], epsilon)
        scores = fit_job(job).scores
        if proofs:
            return self._claim(job, max(proofs, key=lambda p: scores[p.members].sum()), epsilon)
        slack = max(_AS_GOOD, _OF_EPSILON * log_odds_margin(epsilon))

        def looks_right(proof: Proof) -> bool:
            best_left_out = scores[proof.outside(job.n) & job.active].max()
            return bool(best_left_out - scores[proof.members].min() <= slack)

        def good(tolerance: float) -> list[Proof]:
            return list(filter(looks_right, holding(tolerance, job.active)))

        at = bisect_left(looser, True, key=lambda tolerance: bool(good(tolerance)))
        return self._claim(job, good(looser[at])[0], looser[at]) if at < len(looser) else Verdict()

    def check_items_can_change(self, job: Job) -> None:
        """They can, at any time."""

    def _claim(self, job: Job, proof: Proof, tolerance: float) -> Verdict:
        return Verdict(
            top=proof.members,
            certified=tolerance == job.settings.epsilon,
            epsilon=tolerance,
            assumes_sst=proof not in self.verifier.holding(tolerance, job.active, False),
        )

    def _watch_sst(self, job: Job) -> None:
        if self.verifier.trusts_sst and contradicts_sst(job.votes):
            self.verifier.trusts_sst = False
