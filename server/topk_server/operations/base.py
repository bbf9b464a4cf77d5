"""What all operations share."""

import hashlib
import re
import time
from collections.abc import Sequence

from google.protobuf.message import Message

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import views
from topk_server.directory import Directory, Known
from topk_server.errors import Gone, Reason, ServiceError, invalid
from topk_server.lifecycle import Lifecycle
from topk_server.planners import Planners
from topk_server.settings import Settings
from topk_server.steps import Clock, Steps
from topk_server.store.client import RedisClient
from topk_server.store.index import Index
from topk_server.store.keys import Ref
from topk_server.store.selections import Range, SelectionStore, Snapshot

is_selection_id = re.compile(r"[0-9a-f]{20}").fullmatch
_PAGE_TOKEN = re.compile(r"(\d{1,12})-(\d{1,12})", re.ASCII)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Base:
    def __init__(
        self, settings: Settings, redis: RedisClient, planners: Planners, clock: Clock = wall_clock
    ) -> None:
        self.public_url = settings.public_url or ""
        self.draining = False
        self._settings = settings
        self._planners = planners
        self._clock = clock
        self._store = SelectionStore(redis)
        self._index = Index(redis)
        self._directory = Directory(self._store)
        self.lifecycle = Lifecycle(
            self._store,
            self._index,
            self._directory,
            Steps(self._store, planners, clock),
            clock,
            settings.planning_lease,
        )

    async def _open(
        self, ref: Ref, *blobs: str, ranges: Sequence[Range] = ()
    ) -> tuple[Snapshot, Known]:
        seen = await self._store.read(ref, *blobs, ranges=ranges)
        known = await self._directory.known(seen)
        self.lifecycle.kick_if_due(ref, seen.head, known.terms)
        return seen, known

    async def _open_whole(self, ref: Ref, *names: str) -> tuple[Snapshot, Known]:
        seen = await self._store.read_whole(ref, *names)
        return seen, await self._directory.known(seen)

    async def _show(self, ref: Ref) -> pb.Selection:
        seen, known = await self._open(ref, "summary", "story")
        return views.selection(seen.head, seen.books, known.identity.spec, *seen.parts)


def ref_of(tenant: str, selection_id: str) -> Ref:
    if not selection_id:
        raise invalid("selection_id", "selection_id is required")
    if not is_selection_id(selection_id):
        raise Gone(selection_id)
    return Ref(tenant, selection_id)


def fingerprint(request: Message) -> bytes:
    return hashlib.sha256(request.SerializeToString(deterministic=True)).digest()[:16]


def request_blob(kind: str, request_id: str) -> str:
    """The blob that holds the fingerprint of a request that has been carried out."""
    return f"{kind}:{hashlib.sha256(request_id.encode()).hexdigest()[:24]}"


def page_start(token: str) -> int:
    """A page token is the version of what is paged through, and the first row."""
    if not token:
        return 0
    if not (parts := _PAGE_TOKEN.fullmatch(token)):
        raise invalid("page_token", "page_token is not one that this call gave out")
    return int(parts[2])


def page_token(version: int, start: int) -> str:
    return f"{version}-{start}"


def check_page(token: str, version: int, what_happened: str) -> None:
    if token and token != page_token(version, page_start(token)):
        message = f"{what_happened} since the last page: start again from the first"
        raise ServiceError(Reason.PAGE_EXPIRED, message, "page_token")


def wrong_feed(needed: str) -> ServiceError:
    return ServiceError(Reason.WRONG_FEED, f"this call needs a selection created with {needed}")
