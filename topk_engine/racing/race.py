"""The race that all three scores share: sample the live pairs until the top k is settled.

While the pairs' intervals hold, each item's true score lies within every bound ever found for it.
So when k items' lower bounds reach the upper bounds of all the rest, those k are a true top k.
"""

from typing import ClassVar, Self

import numpy as np

from topk_engine.arrays import MAX_COUNT, Bools, Floats, Ints
from topk_engine.cost import Cost, all_pairs, refuse_unless_job_allows
from topk_engine.errors import InvalidInput
from topk_engine.job import Job
from topk_engine.racing.intervals import Intervals
from topk_engine.racing.schedule import most_samples, next_level, round_limit, rounds_needed
from topk_engine.settings import Settings, whole_number
from topk_engine.strategy import Strategy, Verdict
from topk_engine.votes import Round, Tally

MAX_RACERS = 2_000  # a race holds several n × n matrices
_WORTH_ASKING_AGAIN = 0.02  # of n_max; a smaller shortfall moves a radius by under 1%


class Race(Strategy, kw_only=True):
    options: ClassVar[tuple[str, ...]] = ("n_max", "samples_per_round")
    score_name: ClassVar[str]

    n_max: int
    level: int = 0  # the samples that a live pair should have by now
    low: Floats  # bounds on each item's score
    high: Floats

    @staticmethod
    def scores(chances: Floats) -> Floats:
        raise NotImplementedError

    @classmethod
    def bounds(cls, pairs: Intervals) -> tuple[Floats, Floats]:
        """Bounds on the true scores. By default, for a score that no rise in a chance lowers."""
        return cls.scores(pairs.low), cls.scores(pairs.high)

    @staticmethod
    def pace(pairs: Intervals, racing: Bools) -> Floats | Bools:
        """The share of the level that each pair should reach. A pair of settled items is dead."""
        return racing[:, None] | racing

    @classmethod
    def needs(cls, n: int, settings: Settings) -> Cost:
        """The least that a run takes: a race that is cut short still has its empirical answer."""
        if settings.k == n:
            return Cost()
        if n > MAX_RACERS:
            message = f"the {settings.strategy} strategy takes at most {MAX_RACERS:,} items"
            raise InvalidInput("items", f"{message}; {n:,} make {all_pairs(n):,} pairs")
        pairs = all_pairs(n)
        if settings.n_max is not None:
            whole_number("n_max", settings.n_max, 1, MAX_COUNT // pairs)
        return Cost(pairs, rounds_needed(settings), pairs, settings.n_max or 1)

    @classmethod
    def start(cls, job: Job, rng: np.random.Generator) -> Self:
        refuse_unless_job_allows(cls.needs(job.n, job.settings), job)
        job.round_limit = round_limit(job.settings)
        n_max = most_samples(job.settings)
        return cls(n_max=n_max, low=np.zeros(job.n), high=np.full(job.n, float(job.n)))

    def propose(self, job: Job, rng: np.random.Generator) -> Round | None:
        pairs = self._intervals(job)
        pace = self.pace(pairs, ~self._accepted(job) & ~self._rejected(job))
        first, second = np.nonzero(np.triu(pace, 1))
        if not len(first):
            return None
        pace, have = pace[first, second], pairs.counts[first, second].astype(np.int64)
        room = job.room(first, second)
        goal = min(self.n_max, int((have + room).max()))
        affordable = int((job.budget_left + have.sum()) / pace.sum())

        def short_of(level: int) -> Ints:
            return (np.ceil(level * pace).astype(np.int64) - have).clip(0, room)

        self.level = max(self.level, int(have.min()))  # extra votes may have run ahead
        while self.level < goal:
            reach = min(goal, max(affordable, self.level + 1))
            self.level = next_level(self.level, reach, job)
            if (wanted := short_of(self.level)).any():
                break
        else:
            wanted = short_of(goal)
            wanted[wanted < _WORTH_ASKING_AGAIN * goal] = 0
        wanted = _within(job.budget_left, wanted, rng)
        return Round(first[wanted > 0], second[wanted > 0], wanted[wanted > 0])

    def absorb(self, job: Job, tally: Tally, rng: np.random.Generator) -> None:
        self._tighten(job)

    def absorb_late(
        self, job: Job, tally: Tally, round_number: int, rng: np.random.Generator
    ) -> None:
        self._tighten(job)

    def certified(self, job: Job) -> bool:
        return self._settled_top(job) is not None

    def verdict(self, job: Job) -> Verdict:
        k, share = job.settings.k, self._intervals(job).share
        settled = self._settled_top(job)
        sure = self._accepted(job) if settled is None else np.isin(np.arange(job.n), settled)
        standing = np.where(sure, 0, 1 + self._rejected(job))
        # Equal scores, common under Copeland's rule, go by the mean share.
        top = np.lexsort((-share.sum(axis=1), -self.scores(share), standing))[:k]
        return Verdict(
            top=top,
            certified=settled is not None,
            ranked_by=job.settings.strategy,
            claim=self._claim(job, int(sure.sum())),
        )

    def _intervals(self, job: Job) -> Intervals:
        return Intervals(job.votes, job.n, self.n_max, job.settings.delta)

    def _tighten(self, job: Job) -> None:
        low, high = self.bounds(self._intervals(job))
        self.low, self.high = np.maximum(self.low, low), np.minimum(self.high, high)

    def _accepted(self, job: Job) -> Bools:
        """Surely above n - k others."""
        return self.low > float(np.sort(self.high)[job.n - job.settings.k - 1])

    def _rejected(self, job: Job) -> Bools:
        """Surely below k others."""
        return self.high < float(np.sort(self.low)[-job.settings.k])

    def _settled_top(self, job: Job) -> Ints | None:
        order, k = np.argsort(-self.low - self.high, kind="stable"), job.settings.k
        settled = self.low[order[:k]].min() >= self.high[order[k:]].max()
        return order[:k] if settled else None

    def _claim(self, job: Job, sure: int) -> str:
        """The first `sure` items of the answer are proved to belong in it."""
        confidence = f"With {100 * (1 - job.settings.delta):.12g}% confidence"
        k, score = job.settings.k, self.score_name
        if sure == k:
            return f"{confidence}, no item left out has a higher {score} than a chosen one."
        if sure:
            places = "item is" if sure == 1 else f"{sure} items are"
            proof = f"{confidence}, the first {places} in the top {k} by {score}."
            return f"{proof} The rest of the answer is an estimate."
        return f"Nothing is proved: this answer has the best observed {score}."


def _within(budget: int, wanted: Ints, rng: np.random.Generator) -> Ints:
    """`wanted`, scaled down to the budget if it is over. The odd votes go to random pairs."""
    total = int(wanted.sum())
    if total <= budget:
        return wanted
    scaled = (wanted * (budget / total)).astype(np.int64)
    scaled[rng.permutation(np.flatnonzero(scaled < wanted))[: budget - scaled.sum()]] += 1
    return scaled
