"""The one loop that runs a selection to its end, in this process or on a server."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from msgspec import Struct, convert, structs

from topk_engine import AllowedPairs, Round, Selection, Settings, Tally
from topk_engine.arrays import Ints
from topk_replay.replaying.voters import LogVoters

_CHECKPOINT_GROWTH = 1.15


class Session(Protocol):
    """The part of `Selection` that a replay uses."""

    def ask(self) -> Round | None: ...
    def tell(self, first_wins: Ints, second_wins: Ints, ties: Ints) -> None: ...
    def result(self) -> object:
        """Has the fields of `Answer`."""


Start: TypeAlias = Callable[
    [list[str], Settings, AllowedPairs | None], AbstractContextManager[Session]
]


class Answer(Struct, frozen=True, kw_only=True):
    top_k: list[str]
    certified: bool
    certified_epsilon: float
    votes: int
    rounds: int
    ending: str
    ranked_by: str
    claim: str
    assumes_sst: bool


@dataclass(frozen=True)
class Run:
    answer: Answer
    round_votes: list[int]
    checkpoints: list[Tally]  # all the votes so far, after some of the rounds and after the last


def in_process(
    items: list[str], settings: Settings, pairs: AllowedPairs | None
) -> AbstractContextManager[Session]:
    return nullcontext(Selection(items, **structs.asdict(settings), pairs=pairs))


def drive(
    start: Start,
    items: list[str],
    settings: Settings,
    voters: LogVoters,
    trace: bool = False,
    on_round: Callable[[int], None] = lambda _number: None,
) -> Run:
    n, pairs = len(items), voters.pairs
    unlimited = pairs.most is None and len(pairs.first) == n * (n - 1) // 2
    round_votes: list[int] = []
    checkpoints, so_far, noted = [], Tally.empty(), 0
    with start(items, settings, None if unlimited else pairs) as session:
        while (asked := session.ask()) is not None:
            tally = Tally(asked.first, asked.second, *voters.answer(asked))
            session.tell(tally.first_wins, tally.second_wins, tally.ties)
            round_votes.append(tally.size)
            on_round(len(round_votes))
            if trace:
                so_far = Tally.merged(so_far, tally)
                if so_far.size > _CHECKPOINT_GROWTH * noted:
                    checkpoints.append(so_far)
                    noted = so_far.size
        answer = convert(session.result(), Answer, from_attributes=True)
    if so_far.size > noted:
        checkpoints.append(so_far)
    return Run(answer, round_votes, checkpoints)
