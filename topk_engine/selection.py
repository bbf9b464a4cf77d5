"""One selection: it checks the caller's input, holds the limits and drives a strategy."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec import DecodeError, Raw, Struct, structs
from numpy.typing import ArrayLike

from topk_engine import codec
from topk_engine.arrays import MAX_COUNT, as_counts, as_numbers, refuse_where
from topk_engine.blas import one_thread
from topk_engine.errors import InvalidInput, NewerFormat, WrongMoment
from topk_engine.job import Job, Stream
from topk_engine.registry import strategy_for
from topk_engine.report import build_result
from topk_engine.result import Ending, Result
from topk_engine.settings import MAX_ITEMS, Settings, whole_number
from topk_engine.strategy import Verdict
from topk_engine.votes import AllowedPairs, Round, Tally

FORMAT_VERSION = 1


class _Versioned(Struct):
    version: int


class _Saved(_Versioned):
    items: list[str]
    job: Job
    strategy: Raw
    open_round: Round | None
    ending: Ending


class Selection:
    """Finds the best k items: `ask` for a round, `tell` its votes, repeat, read the `result`.

    `prior_scores` (one for each item, higher is better, on any scale) and `prior_votes` steer
    which pairs are asked and never enter a proof. `pairs` and `max_per_pair` say which pairs can
    be compared, and how often at most.
    """

    def __init__(
        self,
        items: Iterable[str],
        k: int,
        epsilon: float = 0.1,
        delta: float = 0.05,
        max_rounds: int | None = None,
        budget: int | None = None,
        strategy: str = "adaptive",
        assume_sst: bool = True,
        seed: int = 0,
        *,
        prior_scores: ArrayLike | None = None,
        prior_votes: Tally | None = None,
        pairs: AllowedPairs | None = None,
        max_per_pair: int | None = None,
        r: int | None = None,
        n_max: int | None = None,
        samples_per_round: int | None = None,
    ) -> None:
        self._items = _checked_ids(items)
        n = len(self._items)
        settings = Settings(
            k=k,
            epsilon=epsilon,
            delta=delta,
            max_rounds=max_rounds,
            budget=budget,
            strategy=strategy,
            assume_sst=assume_sst,
            seed=seed,
            max_per_pair=max_per_pair,
            r=r,
            n_max=n_max,
            samples_per_round=samples_per_round,
        ).checked(n)
        kind = strategy_for(settings)
        self._job = Job(
            settings=settings,
            active=np.ones(n, bool),
            round_limit=settings.max_rounds or kind.default_rounds,
            pairs=None if pairs is None else pairs.checked("pairs", n),
            prior_scores=(
                None if prior_scores is None else as_numbers("prior_scores", prior_scores, n)
            ),
            prior_votes=(prior_votes or Tally.empty()).checked("prior_votes", n),
        )
        self._strategy = kind.start(self._job, self._job.rng(Stream.START))
        self._open_round: Round | None = None
        self._ending = Ending.RUNNING
        self._end_if_due()

    @property
    def items(self) -> list[str]:
        """Every item ever listed, in index order. Withdrawn items keep their place."""
        return list(self._items)

    @property
    def withdrawn(self) -> list[str]:
        return [self._items[index] for index in np.flatnonzero(~self._job.active)]

    @property
    def settings(self) -> Settings:
        return self._job.settings

    @property
    def round_limit(self) -> int | None:
        return self._job.round_limit

    @property
    def done(self) -> bool:
        return self._ending is not Ending.RUNNING

    @one_thread()
    def ask(self) -> Round | None:
        """The open round, planned now if there is none; None once the selection has ended."""
        if self._open_round is None and not self.done:
            proposed = self._strategy.propose(self._job, self._job.rng(Stream.PROPOSE))
            if proposed is None or not proposed.size:
                self.finish(Ending.EXHAUSTED)
            elif proposed.size > self._job.budget_left:
                self.finish(Ending.BUDGET)
            else:
                self._open_round = structs.replace(proposed, number=self._job.rounds + 1)
        if (asked := self._open_round) is not None:
            # `tell` reads these arrays, so a caller that shuffled them would misplace votes.
            for column in asked.first, asked.second, asked.repeats:
                column.setflags(write=False)
        return asked

    @one_thread()
    def tell(
        self,
        first_wins: ArrayLike,
        second_wins: ArrayLike,
        ties: ArrayLike | None = None,
        *,
        allow_extra: bool = False,
    ) -> None:
        """Closes the open round with the votes that each of its comparisons got.

        A comparison may get fewer votes than it asked for or, with `allow_extra`, more.
        """
        asked = self._open_round
        if asked is None:
            raise WrongMoment("no round is open: call ask() before tell()")
        size = len(asked.repeats)
        tally = Tally(
            asked.first,
            asked.second,
            as_counts("first_wins", first_wins, size),
            as_counts("second_wins", second_wins, size),
            np.zeros(size, np.int64) if ties is None else as_counts("ties", ties, size),
        )
        if not allow_extra:
            excess = tally.counts > asked.repeats
            refuse_where("votes", excess, tally.counts, "must not pass the comparison's repeats")
        tally = Tally.merged(tally)
        self._count(tally)
        self._job.rounds += 1
        self._job.asked += asked.size
        self._open_round = None
        self._strategy.absorb(self._job, tally, self._job.rng(Stream.ABSORB))
        self._end_if_due()

    def tell_late(self, votes: Tally, round_number: int) -> None:
        """Adds votes that answer the prompts of a closed round.

        They count for estimates, and for the claims that were committed to by that round.
        """
        if self.done:
            raise WrongMoment(f"the selection has ended ({self._ending}) and takes no more votes")
        if not self._job.rounds:
            raise WrongMoment("no round has closed yet, so no vote is late")
        number = whole_number("round_number", round_number, 1, self._job.rounds)
        tally = votes.checked("votes", self._job.n)
        self._count(tally)
        self._strategy.absorb_late(self._job, tally, number, self._job.rng(Stream.ABSORB))
        if self._open_round is None:
            self._end_if_due()

    def withdraw(self, items: Iterable[str]) -> None:
        """Takes items out. The open round stays as it is, and may go unanswered for them."""
        self._check_items_can_change()
        index = {item: at for at, item in enumerate(self._items)}
        active = self._job.active.copy()
        for item in _checked_ids(items):
            if item not in index:
                raise InvalidInput("items", f"{item!r} is not an item of this selection")
            active[index[item]] = False
        if active.sum() < self.settings.k:
            message = f"that would leave {active.sum()} items, fewer than k = {self.settings.k}"
            raise InvalidInput("items", message)
        self._job.active = active
        if self._open_round is None:
            self._end_if_due()

    def add(self, items: Iterable[str], prior_scores: ArrayLike | None = None) -> None:
        """Puts new items in, from the next round on."""
        self._check_items_can_change()
        job, added = self._job, _checked_ids(items)
        if job.pairs is not None:
            raise InvalidInput("items", "new items would have no allowed pair to be compared in")
        everything = _checked_ids([*self._items, *added])
        if prior_scores is not None or job.prior_scores is not None:
            scores = np.full(len(everything), np.nan)
            if prior_scores is not None:
                scores[job.n :] = as_numbers("prior_scores", prior_scores, len(added))
            if job.prior_scores is not None:
                scores[: job.n] = job.prior_scores
            job.prior_scores = scores
        self._items = everything
        job.active = np.append(job.active, np.ones(len(added), bool))

    def limit_rounds(self, more: int) -> None:
        """Allows at most `more` rounds beyond those already asked. The limit never rises."""
        job = self._job
        asked = job.rounds + (self._open_round is not None)
        limit = asked + whole_number("more", more, 1, MAX_COUNT)
        job.round_limit = min(limit, job.round_limit or limit)

    def finish(self, ending: Ending = Ending.CANCELLED) -> None:
        """Ends the selection with its best answer so far, dropping any open round."""
        if ending in (Ending.RUNNING, Ending.CERTIFIED):
            raise InvalidInput("ending", f"a caller cannot end a selection as {ending}")
        if not self.done:
            self._ending = Ending.CERTIFIED if self._certified() else ending
            self._open_round = None

    @one_thread()
    def result(self) -> Result:
        """The answer, or before the end the best answer so far."""
        if self._keeps_every_item():
            verdict = Verdict(top=np.flatnonzero(self._job.active), certified=True, epsilon=0.0)
        else:
            verdict = self._strategy.verdict(self._job)
        return build_result(self._items, self._job, verdict, self._ending)

    def save(self) -> bytes:
        strategy = Raw(codec.encode(self._strategy))
        return codec.encode(
            _Saved(FORMAT_VERSION, self._items, self._job, strategy, self._open_round, self._ending)
        )

    @classmethod
    def load(cls, data: bytes) -> Self:
        selection = cls.__new__(cls)
        try:
            version = codec.decode(data, _Versioned).version
            if version > FORMAT_VERSION:
                raise NewerFormat(
                    f"the state has format {version}; this release reads up to {FORMAT_VERSION}"
                )
            saved = codec.decode(data, _Saved)
            selection._strategy = codec.decode(saved.strategy, strategy_for(saved.job.settings))
        except DecodeError as error:
            raise InvalidInput("data", f"not a saved selection: {error}") from None
        selection._items, selection._job = saved.items, saved.job
        selection._open_round, selection._ending = saved.open_round, saved.ending
        return selection

    def _count(self, tally: Tally) -> None:
        left = self._job.budget_left
        if tally.counts.sum(dtype=float) > left:
            raise InvalidInput("votes", f"more votes than the {left} left in the budget")
        self._job.votes = Tally.merged(self._job.votes, tally)

    def _keeps_every_item(self) -> bool:
        return bool(self._job.active.sum() == self.settings.k)

    def _certified(self) -> bool:
        return self._keeps_every_item() or self._strategy.certified(self._job)

    def _end_if_due(self) -> None:
        if self._certified():
            self._ending = Ending.CERTIFIED
        elif self._job.budget_left <= 0:
            self._ending = Ending.BUDGET
        elif self._job.rounds_left <= 0:
            self._ending = Ending.MAX_ROUNDS

    def _check_items_can_change(self) -> None:
        if self.done:
            raise WrongMoment(f"the selection has ended ({self._ending}), so its items are fixed")
        self._strategy.check_items_can_change(self._job)


def _checked_ids(items: Iterable[str]) -> list[str]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InvalidInput("items", "items must be a list of ids")
    ids = list(items)
    if not 1 <= len(ids) <= MAX_ITEMS:
        raise InvalidInput("items", f"items needs 1 to {MAX_ITEMS:,} ids, got {len(ids):,}")
    for at, item in enumerate(ids):
        if not isinstance(item, str) or not item:
            raise InvalidInput("items", f"items[{at}] must be a non-empty string, got {item!r}")
    if len(set(ids)) < len(ids):
        repeated, _ = Counter(ids).most_common(1)[0]
        raise InvalidInput("items", f"duplicate item id {repeated!r}")
    return [str(item) for item in ids]
