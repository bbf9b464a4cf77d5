"""This replica's cache of what does not change in a selection. Redis has the last word: each
script checks the nonce that a cached entry came with."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from grpc import StatusCode
from msgspec import Struct, msgpack

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine.arrays import Ints
from topk_server import records
from topk_server.catalog import Catalog
from topk_server.errors import ServiceError
from topk_server.store.keys import Ref
from topk_server.store.selections import SelectionStore, Snapshot
from topk_server.terms import Terms

T = TypeVar("T")

_SELECTIONS, _ITEMS, _PAIRS = 50_000, 2_000_000, 12_000_000
_RANGES_AT_ONCE = 500


class Identity(Struct, frozen=True):
    secret: bytes  # signs prompts and links
    fingerprint: bytes  # of the request that created the selection
    spec: bytes  # a pb.Selection with its id, settings, labels and time of creation


class Known(Struct, frozen=True):
    ref: Ref
    nonce: int
    identity: Identity
    terms: Terms


class Directory:
    def __init__(self, store: SelectionStore) -> None:
        self._store = store
        self._known: LRUCache[Ref, Known] = LRUCache(_SELECTIONS)
        self._catalogs: LRUCache[tuple[Ref, int], Catalog] = LRUCache(
            _ITEMS, lambda catalog: len(catalog.ids) + 20
        )
        self._pairs: LRUCache[tuple[Ref, int, int], Ints] = LRUCache(
            _PAIRS, lambda pairs: len(pairs) + 100
        )
        self._loading: dict[object, asyncio.Future[Any]] = {}

    async def known(self, seen: Snapshot) -> Known:
        cached = self._known.get(seen.ref)
        if cached is not None and cached.nonce == seen.head.nonce:
            return cached
        return await self._load(seen.ref, seen.head.nonce)

    async def using(self, ref: Ref, work: Callable[[Known], Awaitable[T]]) -> T:
        """Does `work` without a read first. It is done again if it fails on a cached entry, since
        that may be of a deleted selection that had the same id."""
        if (cached := self._known.get(ref)) is not None:
            try:
                return await work(cached)
            except ServiceError as error:
                if error.code in (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED):
                    raise
                self._known.pop(ref, None)
        return await work(await self._load(ref, 0))

    async def catalog(self, known: Known, items: int) -> Catalog:
        """With at least `items` items: they are only ever appended."""
        key = known.ref, known.nonce

        async def load() -> Catalog:
            seen = await self._store.read_whole(known.ref, "catalog", nonce=known.nonce)
            self._catalogs[key] = loaded = Catalog(seen.parts[0])
            return loaded

        cached = self._catalogs.get(key)
        if cached is not None and len(cached.ids) >= items:
            return cached
        return await self._once((key, items), load)

    async def fill_items(
        self, known: Known, catalog: Catalog, indices: Sequence[int], items: Sequence[pb.Item]
    ) -> None:
        """Writes each item into the empty message that is given for it."""
        for item, index in zip(items, indices, strict=True):
            item.id = catalog.ids[index]
        at = np.array(indices, np.int64)
        bounds = zip(
            items, catalog.bounds[at].tolist(), catalog.bounds[at + 1].tolist(), strict=True
        )
        detailed = [
            (item, ("details", start, end - 1)) for item, start, end in bounds if end > start
        ]
        for first in range(0, len(detailed), _RANGES_AT_ONCE):
            some, ranges = zip(*detailed[first : first + _RANGES_AT_ONCE], strict=True)
            seen = await self._store.read(known.ref, ranges=ranges, nonce=known.nonce)
            for item, details in zip(some, seen.parts, strict=True):
                item.MergeFromString(details)

    async def planned_pairs(self, seen: Snapshot) -> Ints | None:
        """The sorted pairs of the snapshot's round; None if a later plan has replaced them."""
        key = seen.ref, seen.head.nonce, seen.head.round

        async def load() -> Ints | None:
            now = await self._store.read_whole(seen.ref, "plan", nonce=seen.head.nonce)
            if now.head.round != seen.head.round or not now.parts[0]:
                return None
            self._pairs[key] = pairs = np.frombuffer(now.parts[0], records.PLAN_ROW)["pair"].copy()
            return pairs

        return self._pairs[key] if key in self._pairs else await self._once(key, load)

    async def _load(self, ref: Ref, nonce: int) -> Known:
        seen = await self._store.read(ref, "identity", nonce=nonce)
        identity = msgpack.decode(seen.parts[0], type=Identity)
        terms = Terms.of(pb.Selection.FromString(identity.spec).settings)
        self._known[ref] = known = Known(ref, seen.head.nonce, identity, terms)
        return known

    async def _once(self, key: object, load: Callable[[], Awaitable[T]]) -> T:
        """Callers that miss the same large value at the same time share one read."""
        if key not in self._loading:
            self._loading[key] = asyncio.ensure_future(load())
            self._loading[key].add_done_callback(lambda _: self._loading.pop(key))
        loading: asyncio.Future[T] = self._loading[key]
        return await asyncio.shield(loading)
