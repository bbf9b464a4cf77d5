"""A selection's items: their standings, and adding and withdrawing them."""

import math
from collections.abc import Iterable

import numpy as np

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import changes, limits, pacing, planning, records
from topk_server.errors import ended, invalid, reused, too_large
from topk_server.operations import base
from topk_server.planners import Size
from topk_server.store.head import Phase
from topk_server.store.selections import Snapshot

_BYTES_BESIDE_DETAILS = 64


class Items(base.Base):
    async def list_items(self, tenant: str, request: pb.ListItemsRequest) -> pb.ListItemsResponse:
        size, start = limits.page_size(request.page_size), base.page_start(request.page_token)
        width = records.STANDING.itemsize
        seen, known = await self._open(
            base.ref_of(tenant, request.selection_id),
            ranges=[("standings", start * width, (start + size) * width - 1)],
        )
        base.check_page(request.page_token, seen.books.ranked_at, "the estimates have changed")
        catalog = await self._directory.catalog(known, seen.head.items)
        rows = np.frombuffer(seen.parts[0], records.STANDING)
        at = rows["item"]
        id_sizes = np.array([len(catalog.ids[index].encode()) for index in at.tolist()])
        sizes = catalog.bounds[at + 1] - catalog.bounds[at] + 2 * id_sizes
        rows = rows[np.cumsum(sizes + _BYTES_BESIDE_DETAILS) <= limits.PAGE_BYTES]

        page = pb.ListItemsResponse()
        indices, items = rows["item"].tolist(), []
        for index, figures in zip(indices, rows["estimate"].tolist(), strict=True):
            standing = page.standings.add()
            items.append(standing.item)
            if math.isnan(figures[0]):
                standing.withdrawn = True
            else:
                estimate = standing.estimate
                estimate.item = catalog.ids[index]
                estimate.score, estimate.low, estimate.high, estimate.chance = figures
        await self._directory.fill_items(known, catalog, indices, items)
        if start + len(rows) < seen.head.items:
            page.next_page_token = base.page_token(seen.books.ranked_at, start + len(rows))
        return page

    async def items_by_id(
        self, tenant: str, selection_id: str, ids: Iterable[str]
    ) -> dict[str, pb.Item]:
        seen, known = await self._open(base.ref_of(tenant, selection_id))
        catalog = await self._directory.catalog(known, seen.head.items)
        items = {item_id: pb.Item() for item_id in ids}
        indices = [catalog.index[item_id] for item_id in items]
        await self._directory.fill_items(known, catalog, indices, list(items.values()))
        return items

    async def add_items(self, tenant: str, request: pb.AddItemsRequest) -> pb.AddItemsResponse:
        ref = base.ref_of(tenant, request.selection_id)
        limits.check_text("request_id", request.request_id)
        done_blob, mark = base.request_blob("add", request.request_id), base.fingerprint(request)
        packed = request.SerializeToString()
        while True:
            seen, known = await self._open_whole(ref, done_blob, "state", "catalog", "story")
            earlier, state, catalog, story = seen.parts
            if earlier:
                if earlier != mark:
                    raise reused()
                break
            _check_running(seen)
            if (count := seen.head.items + len(request.items)) > self._settings.max_items:
                raise too_large("items", count, self._settings.max_items, "items in all")
            size = Size.of(count, seen.books.pairs, len(state) + len(packed))
            outcome = await self._planners.run(size, planning.add_items, state, catalog, packed)
            change, _ = changes.showing(outcome, seen.head, seen.books, known.terms, story)
            change.head["items"] = count
            if request.request_id:
                change.parts[done_blob] = mark
            if await self._store.commit(seen, change, self._clock()):
                break
        return pb.AddItemsResponse(selection=await self._show(ref))

    async def withdraw_items(
        self, tenant: str, request: pb.WithdrawItemsRequest
    ) -> pb.WithdrawItemsResponse:
        ref = base.ref_of(tenant, request.selection_id)
        limits.check_batch("item_ids", request.item_ids, self._settings.max_items)
        ids = list(dict.fromkeys(request.item_ids))
        if not ids:
            raise invalid("item_ids", "item_ids is empty")
        while True:
            seen, known = await self._open_whole(ref, "state", "story", "plan", "schedule")
            head, books, (state, story, plan, schedule) = seen.head, seen.books, seen.parts
            if head.phase >= Phase.SEALED and await self._all_withdrawn(seen, ids):
                break  # a repeat of the call that ended the selection
            _check_running(seen)
            size = Size.of(head.items, books.pairs, len(state))
            outcome = await self._planners.run(
                size, planning.withdraw_items, state, plan, schedule, ids
            )
            change, _ = changes.showing(outcome, head, books, known.terms, story)
            if head.phase is Phase.COLLECTING:
                change.books |= {"pairs": outcome.pairs, "asked": outcome.asked}
                minimum = pacing.minimum_votes(known.terms, outcome.asked)
                change.head["minimum"] = min(minimum, head.minimum)
                if known.terms.tallies:
                    change.head["target"] = 0  # the review counts what is still missing
                else:
                    change.head |= outcome.wave.head_fields
                    change.parts["schedule"] = outcome.wave.schedule
            await self.lifecycle.hold(ref)
            if await self._store.commit(seen, change, self._clock()):
                self.lifecycle.kick(ref)
                break
        return pb.WithdrawItemsResponse(selection=await self._show(ref))

    async def _all_withdrawn(self, seen: Snapshot, ids: list[str]) -> bool:
        final, known = await self._open_whole(seen.ref, "standings")
        names = (await self._directory.catalog(known, final.head.items)).ids
        rows = np.frombuffer(final.parts[0], records.STANDING)
        withdrawn = rows["item"][np.isnan(rows["estimate"][:, 0])].tolist()
        return {names[index] for index in withdrawn}.issuperset(ids)


def _check_running(seen: Snapshot) -> None:
    if seen.head.phase >= Phase.SEALED:
        raise ended()
