"""From the service's messages to plain values."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, cast

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from pairwise_topk.v1 import topk_pb2 as pb
from topk_client.models import (
    Comparison,
    Estimate,
    Forecast,
    Item,
    Prompt,
    Quality,
    RecordedVote,
    Result,
    RoundProgress,
    Selection,
    Settings,
    Span,
    Standing,
)


def _names(enum: EnumDescriptor) -> dict[int, Any]:
    """CHOICE_LEFT becomes "left", and the unspecified value None."""
    names = {value.number: value.name.partition("_")[2].lower() for value in enum.values}
    return defaultdict(lambda: "unknown", {**names, 0: None})


OUTCOMES = _names(pb.Outcome.DESCRIPTOR)
SHORTAGES = _names(pb.Shortage.DESCRIPTOR)
_CHOICES = _names(pb.Choice.DESCRIPTOR)
_ENDINGS = _names(pb.Ending.DESCRIPTOR)
_FEEDS = _names(pb.Feed.DESCRIPTOR)
_STATES = _names(pb.State.DESCRIPTOR)

# Builds a named tuple without its Python constructor, which doubles the time of a large batch.
_new = tuple.__new__


def selection(message: pb.Selection) -> Selection:
    return Selection(
        id=message.id,
        state=_STATES[message.state],
        k=message.settings.k,
        settings=_settings(message.settings),
        labels=dict(message.labels),
        item_count=message.item_count,
        votes=message.votes,
        skips=message.skips,
        prompts=message.prompts,
        round=_progress(message.round) if message.HasField("round") else None,
        closed_rounds=[_progress(closed) for closed in message.closed_rounds],
        round_limit=message.round_limit or None,
        result=_result(message.result),
        create_time=_time(message.create_time),
        end_time=_time(message.end_time),
        expire_time=_time(message.expire_time),
    )


def prompts(messages: Iterable[pb.Prompt]) -> list[Prompt]:
    return [_new(Prompt, (m.id, m.left, m.right)) for m in messages]


def comparisons(messages: Iterable[pb.Comparison]) -> list[Comparison]:
    return [_new(Comparison, (m.first, m.second, m.repeats)) for m in messages]


def item(m: pb.Item) -> Item:
    prior_score = m.prior_score if m.HasField("prior_score") else None
    return _new(Item, (m.id, m.label, m.text, m.image_url, m.payload, prior_score))


def standing(m: pb.Standing) -> Standing:
    estimate = _estimate(m.estimate) if m.HasField("estimate") else None
    return _new(Standing, (item(m.item), estimate, m.withdrawn))


def recorded_votes(messages: Iterable[pb.RecordedVote]) -> list[RecordedVote]:
    time = cache(partial(datetime.fromtimestamp, tz=UTC))  # many votes share a second
    rows = (
        (m.left, m.right, _CHOICES[m.choice], m.count, m.round, m.voter, time(m.time.seconds))
        for m in messages
    )
    return [_new(RecordedVote, row) for row in rows]


def forecast(m: pb.Forecast) -> Forecast:
    recall = m.quality.recall if m.quality.HasField("recall") else None
    quality = Quality(recall, m.quality.chance_optimal, m.quality.certified_epsilon)
    return Forecast(
        strategy=m.strategy,
        refusal=m.refusal or None,
        votes=_span(m.votes) if m.HasField("votes") else None,
        rounds=_span(m.rounds) if m.HasField("rounds") else None,
        chance_certified=m.chance_certified if m.HasField("chance_certified") else None,
        quality=quality if m.HasField("quality") else None,
        basis=m.basis,
    )


def _span(message: pb.Span) -> Span:
    return Span(message.low, message.typical, message.high)


def _settings(message: pb.Settings) -> Settings:
    values: dict[str, Any] = dict.fromkeys(Settings.__annotations__)
    values.update(seed=0, allow_repeats=False, paid=False)  # zeros are not sent
    for field, value in message.ListFields():
        if isinstance(value, Duration):
            value = value.ToTimedelta()
        elif isinstance(value, Timestamp):
            value = _time(value)
        values[field.name] = value
    values.pop("k", None)
    values["feed"] = _FEEDS[message.feed]
    return cast(Settings, values)


def _result(message: pb.Result) -> Result:
    return Result(
        top_k=list(message.top_k),
        certified=message.certified,
        certified_epsilon=message.certified_epsilon,
        votes=message.votes,
        rounds=message.rounds,
        ending=_ENDINGS[message.ending],
        ranked_by=message.ranked_by,
        claim=message.claim,
        assumes_sst=message.assumes_sst,
        assumptions=list(message.assumptions),
        leaders=[_estimate(leader) for leader in message.leaders],
    )


def _estimate(m: pb.Estimate) -> Estimate:
    return _new(Estimate, (m.item, m.score, m.low, m.high, m.chance))


def _progress(m: pb.RoundProgress) -> RoundProgress:
    times = _time(m.open_time), _time(m.deadline), _time(m.close_time)
    return RoundProgress(m.number, m.pairs, m.asked, m.answered, *times)


def _time(stamp: Timestamp) -> datetime | None:
    seconds = stamp.seconds + stamp.nanos / 1e9
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
