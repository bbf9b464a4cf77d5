"""What a replica tells Prometheus. No label ever names a selection, item, voter or tenant."""

from collections.abc import Iterable
from typing import TypeVar

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.errors import STATUS_CODES
from topk_server.store.head import Books

disable_created_metrics()  # type: ignore[no-untyped-call]

Metric = TypeVar("Metric", Counter, Histogram)

METHODS = [method.name for method in pb.DESCRIPTOR.services_by_name["TopKService"].methods]
_CODES = ["OK", "CANCELLED", *sorted({code.name for code in STATUS_CODES.values()})]
_ENDINGS = {
    value: name.removeprefix("ENDING_").lower() for name, value in pb.Ending.items() if value
}

_COUNTS = [step * 10**power for power in range(9) for step in (1, 3)]
_LATENCIES = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60]


def _each(metric: Metric, values: Iterable[str]) -> dict[str, Metric]:
    """Every series starts at zero, so that rate() sees its first event."""
    return {value: metric.labels(value) for value in values}


ROUND_QUERIES = _each(
    Histogram(
        "topk_round_queries",
        "Votes that a round asked for, and that it got while it was open.",
        ["kind"],
        buckets=_COUNTS,
    ),
    ["asked", "answered"],
)
QUERIES = _each(
    Counter("topk_queries", "Votes that rounds asked for, and answers by outcome.", ["outcome"]),
    ["asked", "answered", "skipped", "late", "duplicate", "surplus", "unknown", "refused"],
)
PROMPTS = Counter("topk_prompts", "Prompts handed out.")
ROUND_DURATION = Histogram(
    "topk_round_duration_seconds",
    "Time from a round's opening to its close.",
    buckets=[0.1, 1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400],
)
ROUNDS_EXTENDED = Counter("topk_rounds_extended", "Deadlines that a round met short of votes.")
SELECTIONS_CREATED = Counter("topk_selections_created", "Selections created.")
SELECTIONS_ENDED = _each(
    Counter("topk_selections_ended", "Selections ended, by reason.", ["reason"]), _ENDINGS.values()
)
SELECTION_VOTES = Histogram("topk_selection_votes", "Votes of an ended selection.", buckets=_COUNTS)
SELECTION_ROUNDS = Histogram(
    "topk_selection_rounds",
    "Rounds of an ended selection.",
    buckets=[1, 2, 3, 4, 5, 6, 8, 10, 12, 20, 50, 100, 1000],
)
PLANNING = Histogram(
    "topk_planning_seconds",
    "Time to plan a round, the wait for a planner included.",
    buckets=[0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300],
)
PLANNING_FAILURES = Counter("topk_planning_failures", "Attempts to plan a round that failed.")
OVERDUE = Gauge("topk_overdue_seconds", "Age of the oldest due work that no replica has taken.")

RPC_DURATION = _each(
    Histogram(
        "topk_rpc_duration_seconds", "Time to answer a call.", ["method"], buckets=_LATENCIES
    ),
    METHODS,
)
_RPCS = Counter("topk_rpc", "Calls answered, by status code.", ["method", "code"])
RPCS = {method: {code: _RPCS.labels(method, code) for code in _CODES} for method in METHODS}

REDIS_DURATION = _each(
    Histogram(
        "topk_redis_duration_seconds",
        "Time of one round trip to Redis, which may carry many commands.",
        ["operation"],
        buckets=_LATENCIES,
    ),
    ["read", "write"],
)
REDIS_ERRORS = _each(
    Counter("topk_redis_errors", "Commands that Redis did not carry out or confirm.", ["kind"]),
    ["unavailable", "unconfirmed", "full", "other"],
)
REDIS_UP = Gauge("topk_redis_up", "Whether every Redis master answers.")
REDIS_MEMORY_USED = Gauge("topk_redis_memory_used_bytes", "Memory used by the fullest master.")
REDIS_MEMORY_MAX = Gauge("topk_redis_memory_max_bytes", "That master's maxmemory; 0 for no limit.")


def count_closed_round(books: Books) -> None:
    ROUND_QUERIES["asked"].observe(books.asked)
    ROUND_QUERIES["answered"].observe(books.answered)
    ROUND_DURATION.observe((books.closed_at - books.opened_at) / 1000)


def count_ending(result: pb.Result) -> str:
    """Returns the reason's label."""
    reason = _ENDINGS[result.ending]
    SELECTIONS_ENDED[reason].inc()
    SELECTION_VOTES.observe(result.votes)
    SELECTION_ROUNDS.observe(result.rounds)
    return reason
