"""Listings, quotas and due work.

In a cluster these live apart from the selections, so they are hints: written before the change
that needs them, checked against the selection by whoever reads them, and pruned.
"""

import hashlib
from collections.abc import Mapping
from typing import Literal

from topk_server.store import scripts
from topk_server.store.client import RedisClient
from topk_server.store.keys import Ref, due_key, tenant_keys

_SCANNED_AT_ONCE = 2_000


class Index:
    def __init__(self, redis: RedisClient) -> None:
        self._redis = redis
        self._due = due_key(redis.prefix)

    async def register(
        self, ref: Ref, created_at: int, labels: Mapping[str, str], due: int, quota: int = 0
    ) -> bool:
        """False if the tenant has `quota` other selections running."""
        entry = " ".join([f"{created_at:012x}", ref.id, *_label_digests(labels)])
        member = " ".join(ref)
        return bool(
            await self._redis.run(
                scripts.REGISTER, self._keys(ref), member, due, ref.id, entry, quota
            )
        )

    async def running(self, tenant: str) -> int:
        *_, running = tenant_keys(self._redis.prefix, tenant)
        return int(await self._redis.call(running, ("SCARD", running)))

    async def schedule(self, ref: Ref, how: Literal["at", "by", "ended", "gone"], due: int) -> None:
        await self._redis.run(scripts.SCHEDULE, self._keys(ref), " ".join(ref), due, ref.id, how)

    async def claim(self, now: int, lease_end: int, most: int) -> tuple[list[Ref], int]:
        """Due selections, now leased to the caller, and for how long the rest have been due."""
        members, oldest = await self._redis.run(scripts.CLAIM, [self._due], now, lease_end, most)
        refs = [Ref(*member.decode().split()) for member in members]
        return refs, 0 if oldest is None else now - int(float(oldest))

    async def scan(
        self, tenant: str, labels: Mapping[str, str], before: str
    ) -> tuple[list[tuple[str, Ref]], str]:
        """The next selections that may have the labels, newest first, each with its position.

        Also where the scan stopped, which is empty at the end of the listing.
        """
        listing, *_ = tenant_keys(self._redis.prefix, tenant)
        start = f"({before}" if before else "+"
        command = ("ZRANGE", listing, start, "-", "BYLEX", "REV", "LIMIT", 0, _SCANNED_AT_ONCE)
        entries = [entry.decode().split() for entry in await self._redis.call(listing, command)]
        wanted = _label_digests(labels)
        found = [
            (f"{time} {id_}", Ref(tenant, id_))
            for time, id_, *digests in entries
            if wanted.issubset(digests)
        ]
        return found, " ".join(entries[-1][:2]) if len(entries) == _SCANNED_AT_ONCE else ""

    def _keys(self, ref: Ref) -> list[bytes]:
        return [self._due, *tenant_keys(self._redis.prefix, ref.tenant)]


def _label_digests(labels: Mapping[str, str]) -> set[str]:
    texts = (f"{key}\0{value}".encode() for key, value in labels.items())
    return {hashlib.blake2s(text, digest_size=4).hexdigest() for text in texts}
