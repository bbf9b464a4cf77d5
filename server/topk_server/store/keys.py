"""The names of all keys."""

import secrets
from typing import NamedTuple

# A selection's keys, in the order in which every script gets them; see scripts/prelude.lua.
PARTS = (
    "head",  # counters and timers: a `Head`
    "blobs",  # hash: settings, result, request ids, panel names
    "state",  # the engine's
    "catalog",  # the items' ids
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
    stem = _stem(prefix, ref)
    return [stem + suffix for suffix in _SUFFIXES]


def staging_key(prefix: str, ref: Ref) -> bytes:
    """A new key for a large value on its way in."""
    return _stem(prefix, ref) + f"staged:{secrets.token_hex(8)}".encode()


def due_key(prefix: str) -> bytes:
    """Sorted set: when each selection next needs a look."""
    return f"{prefix}:{{index}}:due".encode()


def tenant_keys(prefix: str, tenant: str) -> list[bytes]:
    """A tenant's listing entries in order, its entry for each id, and its running ids."""
    names = ("listing", "entries", "running")
    return [f"{prefix}:{{index}}:{tenant}:{name}".encode() for name in names]


def _stem(prefix: str, ref: Ref) -> bytes:
    return f"{prefix}:{{{ref.tenant}:{ref.id}}}:".encode()
