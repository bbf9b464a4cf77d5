"""What a strategy does: propose a round, absorb its tally, and say what is proved."""

from typing import ClassVar, Self

import numpy as np
from msgspec import Struct

from topk_engine.arrays import Ints
from topk_engine.cost import Cost
from topk_engine.errors import InvalidInput
from topk_engine.job import Job
from topk_engine.result import NOTHING_PROVED
from topk_engine.settings import Settings
from topk_engine.votes import Round, Tally


class Verdict(Struct, frozen=True, kw_only=True, eq=False):
    top: Ints | None = None  # None leaves the answer to the model's estimates
    certified: bool = False
    epsilon: float = NOTHING_PROVED  # `top` is proved ε-optimal at this tolerance
    assumes_sst: bool = False
    ranked_by: str = "pairwise"  # under any other name, the order of `top` is kept
    claim: str | None = None  # for a claim other than ε-optimality


class Strategy(Struct, kw_only=True, eq=False):
    """A strategy's fields are its whole state, and are saved with the selection."""

    default_rounds: ClassVar[int | None] = None  # the limit when the caller sets none
    options: ClassVar[tuple[str, ...]] = ()  # those of `STRATEGY_OPTIONS` that it reads

    @classmethod
    def needs(cls, n: int, settings: Settings) -> Cost:
        """What is known of the cost before any vote."""
        raise NotImplementedError

    @classmethod
    def start(cls, job: Job, rng: np.random.Generator) -> Self:
        """The state before any vote. Raises `InvalidInput` if the job's limits cannot be met."""
        raise NotImplementedError

    def propose(self, job: Job, rng: np.random.Generator) -> Round | None:
        """The next round, within `job.budget_left` and `job.room`; None if nothing is left."""
        raise NotImplementedError

    def absorb(self, job: Job, tally: Tally, rng: np.random.Generator) -> None:
        """Takes the votes of the round just closed. They are merged, and already in `job`."""
        raise NotImplementedError

    def absorb_late(
        self, job: Job, tally: Tally, round_number: int, rng: np.random.Generator
    ) -> None:
        """Takes more votes for a closed round. By default only the estimates gain from them."""

    def verdict(self, job: Job) -> Verdict:
        raise NotImplementedError

    def certified(self, job: Job) -> bool:
        return self.verdict(job).certified

    def check_items_can_change(self, job: Job) -> None:
        name = job.settings.strategy
        raise InvalidInput("items", f"the {name} strategy needs a fixed set of items; use adaptive")
