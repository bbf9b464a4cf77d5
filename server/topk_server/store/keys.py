"""The names of all keys."""

from typing import NamedTuple

# A selection's keys, in the order in which every script gets them; see scripts/prelude.lua.
PARTS = (
    "head",  # counters and timers: a `Head`
    "blobs",  # hash: settings, engine state, item ids, result, request ids, panel names
    "plan",  # the open round: `records.PLAN_ROW`s
    "schedule",  # the prompts still to hand out: `records.schedule`
    "standings",  # the estimates: `records.STANDING`s
    "details",  # the items' labels and payloads, end to end
    "seen",  # one bit for each prompt, set once it is answered
    "log",  # list: chunks of `records.VOTE`s
    "voters",  # hash: the pairs that each named voter has answered
    "offered",  # hash: the pairs that each paid or panel voter holds in this wave
)
_SUFFIXES = [part.encode() for part in PARTS]


class Ref(NamedTuple):
    """Names one selection."""

    tenant: str
    id: str


def selection_keys(prefix: str, ref: Ref) -> list[bytes]:
    stem = f"{prefix}:{{{ref.tenant}:{ref.id}}}:".encode()
    return [stem + suffix for suffix in _SUFFIXES]


def due_key(prefix: str) -> bytes:
    """Sorted set: when each selection next needs a look."""
    return f"{prefix}:{{index}}:due".encode()


def tenant_keys(prefix: str, tenant: str) -> list[bytes]:
    """A tenant's listing entries in order, its entry for each id, and its running ids."""
    names = ("listing", "entries", "running")
    return [f"{prefix}:{{index}}:{tenant}:{name}".encode() for name in names]
