"""Starting a selection, and telling beforehand what it would cost."""

import hashlib
import secrets
import time
from contextlib import suppress

from google.protobuf.json_format import ParseDict
from msgspec import msgpack, to_builtins

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine.forecast import Forecast, forecast, most_pairs
from topk_server import changes, limits, metrics, pacing, planning, tickets, views
from topk_server.directory import Identity
from topk_server.errors import Gone, Reason, ServiceError, invalid, reused
from topk_server.operations import base
from topk_server.operations.rounds import Rounds
from topk_server.planners import Size, engine_errors
from topk_server.steps import report_plan
from topk_server.store.head import Head
from topk_server.store.keys import Ref
from topk_server.terms import Terms, completed, for_engine


class Creation(Rounds):
    async def create_selection(
        self, tenant: str, request: pb.CreateSelectionRequest
    ) -> pb.CreateSelectionResponse:
        size = limits.page_size(request.page_size)
        limits.check_text("request_id", request.request_id)
        limits.check_labels(request.labels)
        limits.check_batch("items", request.items, self._settings.max_items)
        request.ClearField("page_size")
        named = f"{tenant}\0{request.request_id or secrets.token_hex()}".encode()
        ref = Ref(tenant, hashlib.sha256(named).hexdigest()[: tickets.ID_LENGTH])
        mark = base.fingerprint(request)
        while not await self._exists(ref, mark) and not await self._create(ref, request, mark):
            pass  # a concurrent call has created it
        _, page = await self._round_page(ref, size)
        return pb.CreateSelectionResponse(selection=await self._show(ref), round=page)

    async def estimate_cost(
        self, tenant: str, request: pb.EstimateCostRequest
    ) -> pb.EstimateCostResponse:
        count, most = request.item_count, self._settings.max_items
        if not 1 <= count <= most:
            raise invalid("item_count", f"item_count must be from 1 to {most:,}, got {count}")
        forecasts = await self._planners.run(
            Size.MEDIUM,
            forecast,
            count,
            for_engine(completed(request.settings, self._clock())),
            spread=request.spread if request.HasField("spread") else 1.0,
            strategies=[request.settings.strategy] if request.settings.strategy else None,
            max_pairs=self._settings.max_round_pairs,
        )
        return pb.EstimateCostResponse(forecasts=map(_forecast, forecasts))

    async def _exists(self, ref: Ref, mark: bytes) -> bool:
        with suppress(Gone):
            _, known = await self._open(ref)
            if known.identity.fingerprint != mark:
                raise reused()
            return True
        return False

    async def _create(self, ref: Ref, request: pb.CreateSelectionRequest, mark: bytes) -> bool:
        settings = completed(request.settings, self._clock())
        terms, pairs = Terms.of(settings), self._checked_pairs_a_round(request, settings)
        quota = self._settings.max_open_selections
        if await self._index.running(ref.tenant) >= quota:  # `register` has the last word
            raise _too_many(quota)

        started, books = time.perf_counter(), pacing.first_books(terms)
        head = Head(
            nonce=secrets.randbits(52) + 1,
            items=len(request.items),
            budget=terms.budget,
            paid=terms.paid,
            panel=terms.panel,
            repeats=terms.allow_repeats,
            lifetime=terms.idle_timeout + terms.retention,
        )
        packed = request.SerializeToString()
        outcome = await self._planners.run(
            Size.of(head.items, pairs, len(packed)),
            planning.start,
            *(
                packed,
                settings.SerializeToString(),
                changes.brief(head, books, terms, self._clock()),
            ),
        )
        if not terms.tallies:
            self._check_prompts_needed(settings.strategy, outcome.asked)

        now = head.active_at = self._clock()
        change, result = changes.planned(outcome, head, books, terms, b"", now)
        spec = pb.Selection(
            id=ref.id, settings=settings, labels=request.labels, create_time=views.timestamp(now)
        )
        identity = Identity(secrets.token_bytes(32), mark, spec.SerializeToString())
        change.parts["identity"] = msgpack.encode(identity)
        if not await self._index.register(ref, now, spec.labels, self.lifecycle.lease_end, quota):
            raise _too_many(quota)
        if not await self._store.create(ref, head, books, change, now):
            return False
        # Again, in case a sweep pruned the entry before the selection was there.
        await self._index.register(ref, now, spec.labels, self.lifecycle.lease_end)
        metrics.SELECTIONS_CREATED.inc()
        report_plan(ref.id, outcome, result, time.perf_counter() - started)
        self.lifecycle.kick(ref)
        return True

    def _checked_pairs_a_round(
        self, request: pb.CreateSelectionRequest, settings: pb.Settings
    ) -> int:
        if not request.items:
            raise invalid("items", "items is empty: a selection needs at least one")
        with engine_errors():
            count = len(request.items)
            pairs = most_pairs(count, for_engine(settings))
        if pairs > (limit := self._settings.max_round_pairs):
            raise _beyond_server(settings.strategy, f"up to {pairs:,} pairs in one round", limit)
        return pairs

    def _check_prompts_needed(self, strategy: str, asked: int) -> None:
        if asked > (limit := self._settings.max_prompts):
            raise _beyond_server(strategy, f"{asked:,} prompts for its first round", limit)


def _beyond_server(strategy: str, need: str, limit: int) -> ServiceError:
    message = f"the {strategy} strategy needs {need}; this server's limit is {limit:,}"
    return ServiceError(Reason.TOO_LARGE, message, "settings.strategy")


def _too_many(quota: int) -> ServiceError:
    message = f"the limit of {quota:,} open selections is reached: cancel or delete some"
    return ServiceError(Reason.TOO_MANY_SELECTIONS, message)


def _forecast(figures: Forecast) -> pb.Forecast:
    return ParseDict(to_builtins(figures), pb.Forecast())
