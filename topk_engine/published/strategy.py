"""Runs a published algorithm as a strategy: real rounds, with votes missing, extra or late.

A step of the algorithm waits until each of its pairs has enough fresh votes for its proof, and a
shortfall is asked again while rounds remain. When a step ends depends on how many votes came and
never on what they say, so Hoeffding's inequality holds at whatever count a pair reaches.
"""

from typing import ClassVar, Self

import numpy as np
from msgspec import field, structs

from topk_engine.arrays import Ints, no_ints
from topk_engine.cost import Cost, refuse_unless_job_allows
from topk_engine.errors import InvalidInput
from topk_engine.job import Job
from topk_engine.published.calls import Call, Goal, Observed
from topk_engine.published.draws import Outlook
from topk_engine.settings import Settings
from topk_engine.strategy import Strategy, Verdict
from topk_engine.transitivity import contradicts_sst
from topk_engine.votes import Round, Tally

_UNFINISHED = "Nothing is proved, as the algorithm has not had all its votes: this is an estimate."
_INTRANSITIVE = "Nothing is proved, as the votes are not transitive enough: this is an estimate."


class Published(Strategy, kw_only=True):
    needs_sst: ClassVar[bool] = True

    call: Call
    step_votes: Tally = field(default_factory=Tally.empty)
    step_began: int = 1  # the step's first round
    blocked: bool = False  # the votes gave a cycle, so the answer cannot be certified
    proved: Ints | None = None

    @staticmethod
    def round_bound(n: int, settings: Settings) -> int:
        """The most rounds that the algorithm takes when every comparison is answered."""
        raise NotImplementedError

    @staticmethod
    def begin(goal: Goal, settings: Settings, rng: np.random.Generator) -> Call:
        raise NotImplementedError

    @staticmethod
    def cost_of(n: int, k: int, settings: Settings, outlook: Outlook) -> Cost:
        """For a k from 1 to n/2."""
        raise NotImplementedError

    @classmethod
    def cost(cls, n: int, settings: Settings, outlook: Outlook) -> Cost:
        k = min(settings.k, n - settings.k)
        return cls.cost_of(n, k, settings, outlook) if k else Cost()

    @classmethod
    def needs(cls, n: int, settings: Settings) -> Cost:
        """The most that a run takes: one that is cut short proves nothing."""
        if settings.k == n:
            return Cost()
        if cls.needs_sst and not settings.assume_sst:
            message = (
                f"the {settings.strategy} strategy assumes SST; one-round and adaptive need not"
            )
            raise InvalidInput("assume_sst", message)
        most = cls.cost(n, settings, Outlook.HIGH)
        return structs.replace(most, rounds=cls.round_bound(n, settings))

    @classmethod
    def start(cls, job: Job, rng: np.random.Generator) -> Self:
        settings = job.settings
        refuse_unless_job_allows(cls.needs(job.n, settings), job)
        job.round_limit = settings.max_rounds or cls.round_bound(job.n, settings)
        k = job.n - settings.k if _seeks_the_worst(job) else settings.k
        # With k = n the selection ends at once; one item stands in so that nothing is drawn.
        goal = Goal(np.arange(job.n if k else 1), k or 1, settings.epsilon, settings.delta)
        return cls(call=cls.begin(goal, settings, rng))

    def propose(self, job: Job, rng: np.random.Generator) -> Round | None:
        if self.step_votes.size:  # late votes may have made up the shortfall
            self._advance_if_answered(job, rng)
        if self.call.answer is not None:
            return None
        first, second, missing = self._shortfall()
        anchors = [asked.these for asked in self.call.comparisons() if asked.anchored]
        wanted = Round.of(first, second, missing, np.unique(np.concatenate([no_ints(), *anchors])))
        if not job.limits_pairs:
            return wanted
        repeats = np.minimum(wanted.repeats, job.room(wanted.first, wanted.second))
        return Round.of(wanted.first, wanted.second, repeats, wanted.anchors)

    def absorb(self, job: Job, tally: Tally, rng: np.random.Generator) -> None:
        self.step_votes = Tally.merged(self.step_votes, tally) if self.step_votes.size else tally
        self._advance_if_answered(job, rng)

    def absorb_late(
        self, job: Job, tally: Tally, round_number: int, rng: np.random.Generator
    ) -> None:
        if round_number >= self.step_began and self.call.answer is None:
            self.step_votes = Tally.merged(self.step_votes, tally)

    def verdict(self, job: Job) -> Verdict:
        if self.proved is None:
            return Verdict(claim=_UNFINISHED if self.call.answer is None else _INTRANSITIVE)
        epsilon = job.settings.epsilon
        return Verdict(top=self.proved, certified=True, epsilon=epsilon, assumes_sst=self.needs_sst)

    def _shortfall(self) -> tuple[Ints, Ints, Ints]:
        """The step's pairs, each with the votes that it lacks: none once it has enough."""
        step = self.call.comparisons()
        firsts, seconds = zip(*(asked.pairs() for asked in step), strict=True)
        first, second, sizes = np.concatenate(firsts), np.concatenate(seconds), [*map(len, firsts)]
        times = np.repeat([asked.times for asked in step], sizes)
        enough = np.repeat([min(asked.enough, asked.times) for asked in step], sizes)
        have = np.sum(self.step_votes.between(first, second), axis=0)
        return first, second, np.where(have < enough, times - have, 0)

    def _advance_if_answered(self, job: Job, rng: np.random.Generator) -> None:
        if self._shortfall()[2].any():
            return
        seen = Observed(self.step_votes, upside_down=_seeks_the_worst(job))
        self.call.advance(seen, rng)
        self.blocked |= seen.blocked
        self.step_votes, self.step_began = Tally.empty(), job.rounds + 1
        if (found := self.call.answer) is not None and not self.blocked:
            top = np.setdiff1d(np.arange(job.n), found) if _seeks_the_worst(job) else found
            if not _contradicted(top, job):
                self.proved = top


def _seeks_the_worst(job: Job) -> bool:
    """The algorithms take k up to n/2. Beyond that they find the n - k items to leave out."""
    return 2 * job.settings.k > job.n


def _contradicted(top: Ints, job: Job) -> bool:
    """Whether an outsider was seen to win by ε, or the answer leans on SST and the votes deny it.

    Withholding a claim never makes one false, so this spends none of δ.
    """
    votes, epsilon = job.votes, job.settings.epsilon
    chosen = np.zeros(job.n, np.int8)
    chosen[top] = 1
    across = chosen[votes.second] - chosen[votes.first]
    if ((votes.first_points / votes.counts - 0.5) * across >= epsilon).any():
        return True
    leans_on_sst = int(np.count_nonzero(across)) < len(top) * (job.n - len(top))
    return leans_on_sst and contradicts_sst(votes, epsilon / 4)
