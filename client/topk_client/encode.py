"""From the caller's values to messages. The service judges values; this checks only types."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from pairwise_topk.v1 import topk_pb2 as pb
from topk_client.errors import InvalidRequest
from topk_client.models import Item, PairRow, TallyRow

T = TypeVar("T")
M = TypeVar("M", bound=Message)

_CHOICES = {
    "left": pb.CHOICE_LEFT,
    "right": pb.CHOICE_RIGHT,
    "tie": pb.CHOICE_TIE,
    "skip": pb.CHOICE_SKIP,
}


@contextmanager
def checking(field: str) -> Iterator[None]:
    """Blames the field for any value that protobuf cannot take."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidRequest(f"{field}: {error}", "INVALID_FIELD", field) from None


def message(kind: type[M], **fields: Any) -> M:
    """A message with these fields; those that are None stay unset."""
    try:
        return kind(**fields)
    except (TypeError, ValueError, OverflowError):
        for name, value in fields.items():
            with checking(name):
                kind(**{name: value})
        raise


def duration(field: str, value: timedelta | float) -> Duration:
    span = Duration()
    with checking(field):
        span.FromTimedelta(value if isinstance(value, timedelta) else timedelta(seconds=value))
    return span


def _timestamp(field: str, value: object) -> Timestamp:
    stamp = Timestamp()
    with checking(field):
        if not isinstance(value, datetime):
            raise TypeError(f"expected a datetime, got {value!r}")
        stamp.FromDatetime(value.astimezone(UTC))  # protobuf would take a naive time for UTC
    return stamp


def enum_name(prefix: str, value: str | None) -> str | None:
    return None if value is None else f"{prefix}_{value}".upper()


def settings(k: int, given: Mapping[str, Any]) -> pb.Settings:
    fields = {"k": k, **given, "feed": enum_name("feed", given.get("feed"))}
    for field in pb.Settings.DESCRIPTOR.fields:
        if field.message_type and (value := fields.get(field.name)) is not None:
            convert = duration if field.message_type.name == "Duration" else _timestamp
            fields[field.name] = convert(field.name, value)
    return message(pb.Settings, **fields)


def listed(field: str, values: Iterable[T]) -> list[T]:
    with checking(field):
        if isinstance(values, str | bytes | Item):
            raise TypeError(f"expected a list, got the single value {values!r}")
        each = iter(values)
    return list(each)


def add_items(
    request: pb.CreateSelectionRequest | pb.AddItemsRequest,
    items: Iterable[str | Item],
    prior_scores: Iterable[float] | None,
) -> None:
    add, items = request.items.add, listed("items", items)
    with checking("items"):
        for item in items:
            if isinstance(item, str):
                add(id=item)
            elif isinstance(item, Item):
                add(**item._asdict())
            else:
                raise TypeError(f"an item is a string or an Item, got {item!r}")
    if prior_scores is not None:
        scores = listed("prior_scores", prior_scores)
        with checking("prior_scores"):
            if len(scores) != len(request.items):
                raise ValueError(f"got {len(scores)} scores for {len(request.items)} items")
            for added, score in zip(request.items, scores, strict=True):
                added.prior_score = score


def add_tallies(request: Message, field: str, tallies: Iterable[TallyRow]) -> None:
    add = getattr(request, field).add
    with checking(field):
        for row in tallies:
            first, second, first_wins, second_wins, ties = (*row, 0) if len(row) == 4 else row
            add(
                first=first,
                second=second,
                first_wins=first_wins,
                second_wins=second_wins,
                ties=ties,
            )


def add_pairs(request: pb.CreateSelectionRequest, pairs: Iterable[PairRow]) -> None:
    add = request.allowed_pairs.add
    with checking("pairs"):
        for row in pairs:
            if isinstance(row, str):
                raise TypeError(f"expected (first, second), got {row!r}")
            first, second, most = (*row, None) if len(row) == 2 else row
            add(first=first, second=second, most=most)


def votes(batch: Iterable[tuple[str, str]]) -> pb.SendVotesRequest:
    request = pb.SendVotesRequest()
    add, choice_of = request.votes.add, _CHOICES.get
    with checking("votes"):
        for prompt_id, choice in batch:
            # An unknown choice gets its own outcome, and does not sink the batch.
            add(prompt_id=prompt_id, choice=choice_of(choice))
    return request
