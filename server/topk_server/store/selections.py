"""Reads and changes one selection. Every method raises `Gone` if it does not exist."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cachetools import LRUCache
from msgspec import Struct, field, msgpack, structs

from topk_server.errors import ServiceError
from topk_server.store import scripts
from topk_server.store.client import RedisClient
from topk_server.store.head import Books, Head
from topk_server.store.keys import PARTS, Ref, selection_keys, staging_key

ANY_NONCE = 0
Range = tuple[str, int, int]  # a string key's part name, its first byte and its last

# Redis does one thing at a time, so large values go in and out in pieces.
_PIECE_BYTES = 64 * 1024
_MOST_REMEMBERED = 50_000
_HEAD = msgpack.Decoder(Head)
_BOOKS = msgpack.Decoder(Books)


class Snapshot(Struct, frozen=True):
    ref: Ref
    head: Head
    books: Books
    chunks: int  # the length of the log
    parts: list[bytes]  # the blobs that were asked for, empty if missing, then the ranges


class Change(Struct, kw_only=True):
    head: dict[str, Any] = field(default_factory=dict)
    books: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, bytes] = field(default_factory=dict)
    new_wave: bool = False
    expect: dict[str, int] = field(default_factory=dict)  # of the head, beside its revision
    chunks: int | None = None  # the length that the log must still have


class Taken(Struct, frozen=True):
    round: int
    first_serial: int
    items: int
    rows: bytes
    head: Head | None = None  # only if there are too few, or these are the wave's last
    turned_away: int = 0


class SelectionStore:
    def __init__(self, redis: RedisClient) -> None:
        self._redis = redis
        self._confirmed: LRUCache[Ref, tuple[int, int]] = LRUCache(_MOST_REMEMBERED)

    async def read(
        self, ref: Ref, *blobs: str | bytes, ranges: Sequence[Range] = (), nonce: int = ANY_NONCE
    ) -> Snapshot:
        """Only gives a revision that the Redis replicas have, so that no failover undoes it."""
        keys = self._keys(ref)
        places = [n for part, start, end in ranges for n in (PARTS.index(part) + 1, start, end)]

        async def run(script: scripts.Script) -> Snapshot:
            head, chunks, books, *parts = await self._redis.run(
                script, keys, nonce, len(blobs) + 1, "books", *blobs, *places
            )
            parts = [part or b"" for part in parts]
            return Snapshot(ref, _HEAD.decode(head), _BOOKS.decode(books), chunks, parts)

        seen = await run(scripts.READ)
        if self._redis.needs_confirmations(keys[0]) and self._confirmed.get(ref) != _version(seen):
            seen = await run(scripts.CONFIRMED_READ)
            self._confirmed[ref] = _version(seen)
        return seen

    async def read_whole(self, ref: Ref, *names: str, nonce: int = ANY_NONCE) -> Snapshot:
        """Blobs and whole string keys, of any size, as of one revision."""
        blobs = [name for name in names if name not in PARTS]
        strings = [name for name in names if name in PARTS]
        while True:
            firsts = [(name, 0, _PIECE_BYTES - 1) for name in strings]
            seen = latest = await self.read(ref, *blobs, ranges=firsts, nonce=nonce)
            found = dict(zip(blobs + strings, seen.parts, strict=True))
            for name in strings:
                pieces = [found[name]]
                while len(pieces[-1]) == _PIECE_BYTES:
                    start = len(pieces) * _PIECE_BYTES
                    piece = name, start, start + _PIECE_BYTES - 1
                    latest = await self.read(ref, ranges=[piece], nonce=seen.head.nonce)
                    pieces += latest.parts
                found[name] = b"".join(pieces)
            if latest.head.revision == seen.head.revision:
                return structs.replace(seen, parts=[found[name] for name in names])

    async def read_log(self, seen: Snapshot, start: int, stop: int) -> AsyncIterator[bytes]:
        keys = self._keys(seen.ref)
        while start < stop:
            start, records = await self._redis.run(
                scripts.READ_LOG, keys, seen.head.nonce, start, stop
            )
            yield records

    async def create(self, ref: Ref, head: Head, books: Books, change: Change, now: int) -> bool:
        """False if the selection exists already."""
        order = {"create": True, "set": structs.asdict(head) | change.head}
        return await self._commit(ref, ANY_NONCE, order, _parts(books, change), now)

    async def commit(self, seen: Snapshot, change: Change, now: int) -> bool:
        """False, with nothing changed, if the selection has had a revision since it was seen."""
        revision = seen.head.revision
        order = {
            "expect": change.expect | {"revision": revision},
            "chunks": change.chunks,
            "set": change.head | {"revision": revision + 1},
            "new_wave": change.new_wave,
        }
        return await self._commit(seen.ref, seen.head.nonce, order, _parts(seen.books, change), now)

    async def count_attempts(self, seen: Snapshot, attempts: int, now: int) -> None:
        order = {"expect": {}, "set": {"attempts": attempts}}
        await self._commit(seen.ref, seen.head.nonce, order, {}, now)

    async def delete(self, ref: Ref, nonce: int = ANY_NONCE) -> None:
        await self._redis.run(scripts.DELETE, self._keys(ref), nonce)

    async def take_prompts(
        self, ref: Ref, nonce: int, now: int, count: int, limit: int, voter: bytes, name: str
    ) -> Taken:
        reply = await self._redis.run(
            scripts.PROMPTS, self._keys(ref), nonce, now, count, limit, voter, name
        )
        if len(reply) > 4:
            reply[4] = _HEAD.decode(reply[4])
        return Taken(*reply)

    async def add_votes(
        self, ref: Ref, nonce: int, now: int, tickets: bytes, choices: bytes
    ) -> tuple[bytes, int, int, int]:
        """The outcomes, the skips, the late votes, and whether to review the round."""
        outcomes, skips, late, review = await self._redis.run(
            scripts.VOTES, self._keys(ref), nonce, now, tickets, choices
        )
        return outcomes, skips, late, review

    async def add_tallies(
        self, seen: Snapshot, now: int, mark: tuple[str, bytes], round: int, votes: int, log: bytes
    ) -> tuple[str, Head, bool]:
        """The outcome, the head after it, and whether to review the round."""
        outcome, head, review = await self._redis.run(
            scripts.TALLIES, self._keys(seen.ref), seen.head.nonce, now, *mark, round, votes, log
        )
        return outcome.decode(), _HEAD.decode(head), bool(review)

    def _keys(self, ref: Ref) -> list[bytes]:
        return selection_keys(self._redis.prefix, ref)

    async def _commit(
        self, ref: Ref, nonce: int, order: Mapping[str, Any], parts: Mapping[str, bytes], now: int
    ) -> bool:
        named: list[str | bytes] = []
        staged: dict[bytes, tuple[str, int]] = {}
        try:
            for name, value in parts.items():
                if name not in PARTS or len(value) <= _PIECE_BYTES:
                    named += name, value
                    continue
                staged[key := staging_key(self._redis.prefix, ref)] = name, len(value)
                for start in range(0, len(value), _PIECE_BYTES):
                    await self._redis.run(scripts.STAGE, [key], value[start : start + _PIECE_BYTES])
            packed = msgpack.encode({**order, "staged": list(staged.values())})
            keys = [*self._keys(ref), *staged]
            return bool(await self._redis.run(scripts.COMMIT, keys, nonce, now, packed, *named))
        finally:
            for key in staged:
                with suppress(ServiceError):
                    await self._redis.call(key, ("UNLINK", key), writes=True)


def _version(seen: Snapshot) -> tuple[int, int]:
    return seen.head.nonce, seen.head.revision


def _parts(books: Books, change: Change) -> dict[str, bytes]:
    return change.parts | {"books": msgpack.encode(structs.replace(books, **change.books))}
