"""A selection's settings: their defaults, their checks, and the forms that the server uses."""

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from msgspec import Struct

import topk_engine
from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine.arrays import MAX_COUNT
from topk_server import limits
from topk_server.errors import invalid

SECOND, HOUR, DAY = 1_000, 3_600_000, 86_400_000
LEAST_RATE = 0.001

_LONGEST = 3_650 * DAY
_DURATIONS = {
    "prompt_ttl": HOUR,
    "round_timeout": DAY,
    "idle_timeout": 7 * DAY,
    "retention": 30 * DAY,
}
_ENGINE = topk_engine.Settings(k=1)
_OPTIONAL = ("max_rounds", "budget", "max_per_pair", "r", "n_max", "samples_per_round")
_ABOUT_PROMPTS = ("response_rate", "panel_size", "allow_repeats", "paid", "prompt_ttl")


class Terms(Struct, frozen=True, kw_only=True):
    """What pacing needs of completed settings. Times are milliseconds; 0 stands for none."""

    tallies: bool
    adaptive: bool  # the other strategies need every vote that they ask for
    budget: int
    paid: bool
    panel: int
    allow_repeats: bool
    response_rate: float
    response_lag: int
    prompt_ttl: int
    round_timeout: int
    min_round_votes: int
    finish_by: int
    idle_timeout: int
    retention: int

    @classmethod
    def of(cls, settings: pb.Settings) -> "Terms":
        return cls(
            tallies=settings.feed == pb.FEED_TALLIES,
            adaptive=settings.strategy == "adaptive",
            budget=settings.budget or MAX_COUNT,
            paid=settings.paid,
            panel=settings.panel_size,
            allow_repeats=settings.allow_repeats,
            response_rate=settings.response_rate or 1.0,
            response_lag=millis(settings.response_lag),
            min_round_votes=settings.min_round_votes,
            finish_by=millis(settings.finish_by),
            **{name: millis(getattr(settings, name)) for name in _DURATIONS},
        )


def millis(time: Duration | Timestamp) -> int:
    return time.seconds * SECOND + time.nanos // 1_000_000


def completed(given: pb.Settings, now: int) -> pb.Settings:
    """A checked copy with the defaults filled in. The engine checks its own settings."""
    _check(given, now)
    settings = pb.Settings(
        epsilon=_ENGINE.epsilon,
        delta=_ENGINE.delta,
        assume_sst=_ENGINE.assume_sst,
        strategy=_ENGINE.strategy,
        feed=pb.FEED_PROMPTS,
    )
    settings.MergeFrom(given)
    settings.DiscardUnknownFields()
    for name, default in _DURATIONS.items():
        if not millis(getattr(settings, name)) and (name != "prompt_ttl" or settings.paid):
            getattr(settings, name).FromMilliseconds(default)
    if given.panel_size and not given.allow_repeats and not given.HasField("max_per_pair"):
        settings.max_per_pair = given.panel_size
    return settings


def for_engine(settings: pb.Settings) -> topk_engine.Settings:
    present = {field.name: value for field, value in settings.ListFields()}
    return topk_engine.Settings(
        k=settings.k,
        epsilon=settings.epsilon,
        delta=settings.delta,
        strategy=settings.strategy,
        assume_sst=settings.assume_sst,
        seed=settings.seed,
        **{name: present.get(name) for name in _OPTIONAL},
    )


def _check(settings: pb.Settings, now: int) -> None:
    present = {field.name: value for field, value in settings.ListFields()}

    def require(name: str, holds: bool, rule: str) -> None:
        if name in present and not holds:
            raise invalid(f"settings.{name}", f"{name} {rule}")

    limits.check_text("settings.question", settings.question, limits.LABEL_BYTES)
    limits.check_text("settings.strategy", settings.strategy, limits.ID_BYTES)
    require("feed", settings.feed in pb.Feed.values(), "must be FEED_PROMPTS or FEED_TALLIES")
    rate = settings.response_rate
    require("response_rate", LEAST_RATE <= rate <= 1, f"must be from {LEAST_RATE} to 1, got {rate}")
    require("panel_size", settings.panel_size >= 1, "must be at least 1")
    require("min_round_votes", 1 <= settings.min_round_votes <= MAX_COUNT, "must be from 1 to 2^53")
    require("paid", "budget" in present, "needs a budget")
    require("prompt_ttl", settings.paid, "applies only with paid")
    for name in _DURATIONS:
        length = millis(getattr(settings, name))
        require(name, 1 <= length <= _LONGEST, "must be from 1 ms to 10 years")
    require("response_lag", 0 <= millis(settings.response_lag) <= _LONGEST, "must be 0 to 10 years")
    ahead = millis(settings.finish_by) - now
    require("finish_by", 0 < ahead <= _LONGEST, "must be in the future, by at most 10 years")
    for name in _ABOUT_PROMPTS:
        require(name, settings.feed != pb.FEED_TALLIES, "applies only with FEED_PROMPTS")
