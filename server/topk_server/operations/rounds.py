"""Whole rounds: reading them, reporting their tallies and closing them."""

import numpy as np
from msgspec import msgpack

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine.arrays import Ints
from topk_server import limits, metrics, records, views
from topk_server.catalog import counts_of
from topk_server.directory import Known
from topk_server.errors import ended, invalid, reused
from topk_server.operations import base
from topk_server.store.head import Head, Phase
from topk_server.store.keys import Ref
from topk_server.store.selections import Snapshot

_BYTES_BESIDE_IDS = 24


class Rounds(base.Base):
    async def get_round(self, tenant: str, request: pb.GetRoundRequest) -> pb.GetRoundResponse:
        ref = base.ref_of(tenant, request.selection_id)
        size, token = limits.page_size(request.page_size), request.page_token
        if not token:
            await self.lifecycle.settle(ref, limits.wait_seconds(request))
        head, page = await self._round_page(ref, size, token)
        return pb.GetRoundResponse(round=page, state=views.STATES[head.phase])

    async def report_tallies(
        self, tenant: str, request: pb.ReportTalliesRequest
    ) -> pb.ReportTalliesResponse:
        ref = base.ref_of(tenant, request.selection_id)
        if not request.request_id:
            raise invalid("request_id", "request_id is required, so that a retry counts once")
        limits.check_text("request_id", request.request_id)
        limits.check_batch("tallies", request.tallies)
        seen, known = await self._open(ref)
        if not known.terms.tallies:
            raise base.wrong_feed("FEED_TALLIES")
        _check_round(request.round, seen.head)
        counts = counts_of(request.tallies)
        first, second = await self._checked_pairs(seen, known, request, counts)

        now, votes = self._clock(), sum(counts.sum(axis=1).tolist())
        content = pb.ReportTalliesRequest(round=request.round, tallies=request.tallies)
        mark = base.request_blob("report", request.request_id), base.fingerprint(content)
        log = records.tally_records(first, second, counts, request.round, now // 1000)
        outcome, head, review = await self._store.add_tallies(
            seen, now, mark, request.round, votes, log
        )
        _count_report(outcome, head, votes)

        if request.close_round:
            await self._close(ref, request.round)
        elif review:
            await self.lifecycle.hold(ref)
            self.lifecycle.kick(ref)
        if request.close_round or review:
            await self.lifecycle.settle(ref, limits.wait_seconds(request))
        selection = await self._show(ref)
        return pb.ReportTalliesResponse(selection=selection, duplicate=outcome == "duplicate")

    async def close_round(
        self, tenant: str, request: pb.CloseRoundRequest
    ) -> pb.CloseRoundResponse:
        ref = base.ref_of(tenant, request.selection_id)
        await self._close(ref, request.round)
        await self.lifecycle.settle(ref, limits.wait_seconds(request))
        return pb.CloseRoundResponse(selection=await self._show(ref))

    async def _close(self, ref: Ref, number: int) -> None:
        while True:
            seen = await self._store.read(ref)
            _check_round(number, seen.head)
            if seen.head.round > number or seen.head.phase is not Phase.COLLECTING:
                return
            if await self.lifecycle.close(seen, (await self._directory.known(seen)).terms):
                return

    async def _round_page(
        self, ref: Ref, size: int, token: str = ""
    ) -> tuple[Head, pb.Round | None]:
        start, width = base.page_start(token), records.PLAN_ROW.itemsize
        rows = (
            "plan",
            start * width,
            (start + size + 1) * width - 1,
        )  # one more shows if more follow
        seen, known = await self._open(ref, *([] if token else ["anchors"]), ranges=[rows])
        head, is_open = seen.head, seen.head.phase is Phase.COLLECTING
        base.check_page(token, head.round if is_open else 0, "the round has closed")
        if not is_open:
            return head, None

        page = pb.Round(number=head.round, pairs=seen.books.pairs, asked=seen.books.asked)
        if not token:
            page.anchors.extend(msgpack.decode(seen.parts[0]))
        plan = np.frombuffer(seen.parts[-1], records.PLAN_ROW)
        ids, add = (await self._directory.catalog(known, head.items)).ids, page.comparisons.add
        low, high = records.items_of(plan["pair"])
        room = limits.PAGE_BYTES
        for at, (a, b, repeats) in enumerate(
            zip(low.tolist(), high.tolist(), plan["repeats"].tolist(), strict=True)
        ):
            if at == size or room < 0:
                page.next_page_token = base.page_token(head.round, start + at)
                break
            if repeats:
                add(first=ids[a], second=ids[b], repeats=repeats)
                room -= len(ids[a]) + len(ids[b]) + _BYTES_BESIDE_IDS
        return head, page

    async def _checked_pairs(
        self, seen: Snapshot, known: Known, request: pb.ReportTalliesRequest, counts: Ints
    ) -> tuple[Ints, Ints]:
        catalog = await self._directory.catalog(known, seen.head.items)
        first, second = catalog.indices("tallies", request.tallies)
        faults = {
            "has a negative count": (counts < 0).any(axis=1),
            "has a count above 2^48": (counts > records.MOST_IN_A_TALLY).any(axis=1),
        }
        if request.round == seen.head.round and len(first):
            planned = await self._directory.planned_pairs(seen)
            if planned is not None:
                pairs = records.pairs_of(first, second)
                nearest = planned[np.searchsorted(planned, pairs).clip(max=len(planned) - 1)]
                faults[f"is for a pair that round {request.round} does not ask"] = nearest != pairs
        for fault, found in faults.items():
            if found.any():
                field = f"tallies[{found.argmax()}]"
                raise invalid(field, f"{field} {fault}")
        return first, second


def _check_round(number: int, head: Head) -> None:
    if not head.round:
        raise ended()
    if not 1 <= number <= head.round:
        raise invalid("round", f"round must be from 1 to {head.round}, the latest, got {number}")


def _count_report(outcome: str, head: Head, votes: int) -> None:
    if outcome == "reused":
        raise reused()
    if outcome == "ended":
        metrics.QUERIES["surplus"].inc(votes)
        raise ended()
    if outcome == "over budget":
        left = head.budget - head.votes
        raise invalid("tallies", f"the tallies hold {votes:,} votes; the budget has {left:,} left")
    metrics.QUERIES["duplicate" if outcome == "duplicate" else "answered"].inc(votes)
    if outcome == "late":
        metrics.QUERIES["late"].inc(votes)
