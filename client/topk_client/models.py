"""What the client takes and returns. The proto's comments say more about each field."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypedDict

# A value that a later service adds arrives as "unknown".
Choice = Literal["left", "right", "tie", "skip"]
Feed = Literal["prompts", "tallies"]
State = Literal["collecting", "planning", "done"]
Outcome = Literal[
    "counted", "duplicate", "surplus", "unknown_prompt", "repeat", "expired", "invalid_choice"
]
Shortage = Literal["awaiting_votes", "planning", "nothing_for_voter", "budget_reserved", "done"]
Ending = Literal[
    "certified", "budget", "max_rounds", "exhausted", "cancelled", "deadline", "abandoned", "failed"
]


class Settings(TypedDict, total=False):
    """A selection's settings besides k. None means the default; a bare number is in seconds."""

    epsilon: float | None
    delta: float | None
    max_rounds: int | None
    budget: int | None
    strategy: str | None
    assume_sst: bool | None
    seed: int | None
    max_per_pair: int | None
    r: int | None
    n_max: int | None
    samples_per_round: int | None
    feed: Feed | None
    response_rate: float | None
    response_lag: timedelta | float | None
    panel_size: int | None
    allow_repeats: bool | None
    paid: bool | None
    prompt_ttl: timedelta | float | None
    round_timeout: timedelta | float | None
    min_round_votes: int | None
    finish_by: datetime | None
    idle_timeout: timedelta | float | None
    retention: timedelta | float | None
    question: str | None


class Item(NamedTuple):
    id: str
    label: str = ""
    text: str = ""
    image_url: str = ""
    payload: str = ""
    prior_score: float | None = None


class Prompt(NamedTuple):
    id: str
    left: str
    right: str


class Prompts(list[Prompt]):
    """A list of prompts, which also says why it is short, if it is, and when to ask again."""

    round: int
    shortage: Shortage | None
    retry_after: float  # seconds
    items: dict[str, Item]  # filled only with include_items


class Comparison(NamedTuple):
    first: str
    second: str
    repeats: int


class Tally(NamedTuple):
    first: str
    second: str
    first_wins: int
    second_wins: int
    ties: int = 0


TallyRow = tuple[str, str, int, int] | tuple[str, str, int, int, int]  # the fields of a Tally
PairRow = tuple[str, str] | tuple[str, str, int]  # first, second and the most votes it can get


@dataclass(frozen=True)
class Round:
    number: int
    comparisons: list[Comparison]
    asked: int  # votes, over all the comparisons
    anchors: list[str]


class RoundProgress(NamedTuple):
    number: int
    pairs: int
    asked: int
    answered: int
    open_time: datetime | None
    deadline: datetime | None
    close_time: datetime | None


class Estimate(NamedTuple):
    """A model's view of one item. None of it is proved."""

    item: str
    score: float  # log-odds of beating an average item
    low: float  # the score's 95% interval
    high: float
    chance: float  # of being among the best k


class Standing(NamedTuple):
    item: Item
    estimate: Estimate | None
    withdrawn: bool


@dataclass(frozen=True)
class Result:
    top_k: list[str]  # best first; that order is an estimate
    certified: bool  # the guarantee that was asked for is proved
    certified_epsilon: float  # the tightest tolerance proved, or 0.5
    votes: int
    rounds: int
    ending: Ending | None
    ranked_by: str
    claim: str  # what is proved, in a sentence
    assumes_sst: bool
    assumptions: list[str]
    leaders: list[Estimate]


@dataclass(frozen=True)
class Selection:
    """A selection as it stood at one moment."""

    id: str
    state: State
    k: int
    settings: Settings
    labels: dict[str, str]
    item_count: int
    votes: int
    skips: int
    prompts: int
    round: RoundProgress | None  # the open round, or else the last
    closed_rounds: list[RoundProgress]
    round_limit: int | None
    result: Result  # until `done`, the best answer as of the last closed round
    create_time: datetime | None
    end_time: datetime | None
    expire_time: datetime | None

    @property
    def done(self) -> bool:
        return self.state == "done"


class RecordedVote(NamedTuple):
    left: str
    right: str
    choice: Choice
    repeats: int  # 1, unless the votes came in a tally
    round: int
    voter: str
    time: datetime


class Links(NamedTuple):
    voting_url: str
    progress_url: str


class Span(NamedTuple):
    low: float
    typical: float
    high: float


class Quality(NamedTuple):
    recall: float | None  # the share of the true top k that the answer holds
    chance_optimal: float
    certified_epsilon: float


class Forecast(NamedTuple):
    strategy: str
    refusal: str | None  # why creation would be refused
    votes: Span | None
    rounds: Span | None
    chance_certified: float | None
    quality: Quality | None  # only with a budget
    basis: str
