"""Reading, following, ending and exporting selections, and the links to their pages."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from hmac import compare_digest

import numpy as np

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine import Ending
from topk_server import limits, links, records, views
from topk_server.errors import Gone, Reason, ServiceError, invalid
from topk_server.operations import base
from topk_server.store.head import Phase
from topk_server.store.keys import Ref
from topk_server.store.selections import Snapshot

_LIST_TOKEN = re.compile(r"([0-9a-f]{12} [0-9a-f]{20})?")
_LISTED_AT_ONCE = 100
_WATCH_SECONDS = 0.2
_EXPORTED_AT_ONCE = 2_000


class Selections(base.Base):
    async def get_selection(
        self, tenant: str, request: pb.GetSelectionRequest
    ) -> pb.GetSelectionResponse:
        ref = base.ref_of(tenant, request.selection_id)
        return pb.GetSelectionResponse(selection=await self._show(ref))

    async def list_selections(
        self, tenant: str, request: pb.ListSelectionsRequest
    ) -> pb.ListSelectionsResponse:
        size = limits.page_size(request.page_size, default=100, most=1_000)
        limits.check_labels(request.labels)
        if not _LIST_TOKEN.fullmatch(request.page_token):
            raise invalid("page_token", "page_token is not one that this call gave out")
        found, stopped_at = await self._index.scan(tenant, request.labels, request.page_token)
        page, room = pb.ListSelectionsResponse(next_page_token=stopped_at), limits.PAGE_BYTES
        step = min(size, _LISTED_AT_ONCE)
        for first in range(0, len(found), step):
            positions, refs = zip(*found[first : first + step], strict=True)
            listed = await asyncio.gather(*(self._listed(ref, request) for ref in refs))
            for position, selection in zip(positions, listed, strict=True):
                if selection is not None:
                    page.selections.append(selection)
                    room -= selection.ByteSize()
                if (len(page.selections) == size or room < 0) and position != found[-1][0]:
                    page.next_page_token = position
                    return page
        return page

    async def watch_selection(
        self, tenant: str, request: pb.WatchSelectionRequest
    ) -> AsyncIterator[pb.WatchSelectionResponse]:
        ref, last_head, last = base.ref_of(tenant, request.selection_id), None, None
        while not self.draining:
            head = (await self._store.read(ref)).head
            if head != last_head and (selection := await self._show(ref)) != last:
                yield pb.WatchSelectionResponse(selection=selection)
                if selection.state == pb.STATE_DONE:
                    return
                last = selection
            last_head = head
            await asyncio.sleep(_WATCH_SECONDS)
        raise ServiceError(Reason.TRY_AGAIN, "this replica is stopping: watch again")

    async def cancel_selection(
        self, tenant: str, request: pb.CancelSelectionRequest
    ) -> pb.CancelSelectionResponse:
        ref = base.ref_of(tenant, request.selection_id)
        while True:
            seen, known = await self._open(ref)
            if seen.head.phase is Phase.DONE:
                return pb.CancelSelectionResponse(selection=await self._show(ref))
            if seen.books.ending or await self.lifecycle.close(seen, known.terms, Ending.CANCELLED):
                await self.lifecycle.settle(ref, None)

    async def delete_selection(
        self, tenant: str, request: pb.DeleteSelectionRequest
    ) -> pb.DeleteSelectionResponse:
        ref = base.ref_of(tenant, request.selection_id)
        await self.lifecycle.hold(ref)
        await self._store.delete(ref)
        await self.lifecycle.forget(ref)
        return pb.DeleteSelectionResponse()

    async def export_votes(
        self, tenant: str, request: pb.ExportVotesRequest
    ) -> AsyncIterator[pb.ExportVotesResponse]:
        seen, known = await self._open(base.ref_of(tenant, request.selection_id))
        ids = (await self._directory.catalog(known, seen.head.items)).ids
        step = _EXPORTED_AT_ONCE * records.VOTE.itemsize
        async for packed in self._store.read_log(seen, 0, seen.chunks):
            for start in range(0, len(packed), step):
                log = records.Log(packed[start : start + step], tallies=known.terms.tallies)
                yield _exported(log, ids, await self._voter_names(seen, log))

    async def get_links(self, tenant: str, request: pb.GetLinksRequest) -> pb.GetLinksResponse:
        _, known = await self._open(base.ref_of(tenant, request.selection_id))

        def url(scope: links.Scope) -> str:
            # A fragment never reaches a log or a Referer header.
            token = links.token_for(known.ref, known.identity.secret, scope)
            return f"{self.public_url.rstrip('/')}/{scope}#{token}"

        voting_url = "" if known.terms.tallies else url("vote")
        return pb.GetLinksResponse(voting_url=voting_url, progress_url=url("progress"))

    async def open_link(self, token: str, scope: links.Scope) -> Ref:
        """The tenant and the selection that a link's token stands for."""
        ref = links.claimed_ref(token)
        with suppress(Gone):
            _, known = await self._open(ref)
            if compare_digest(token, links.token_for(ref, known.identity.secret, scope)):
                return ref
        raise links.bad_link()

    async def _listed(self, ref: Ref, request: pb.ListSelectionsRequest) -> pb.Selection | None:
        try:
            seen, known = await self._open(ref, "summary")
        except Gone:
            return None
        shown = views.selection(seen.head, seen.books, known.identity.spec, *seen.parts)
        labelled = all(shown.labels.get(key) == value for key, value in request.labels.items())
        return shown if labelled and request.state in (pb.STATE_UNSPECIFIED, shown.state) else None

    async def _voter_names(self, seen: Snapshot, log: records.Log) -> dict[int, str]:
        voters = np.unique(log.voter[log.voter != 0]).tolist()
        names = [f"voter-{voter:012x}" for voter in voters]
        if seen.head.panel:
            blobs = (b"name:" + voter.to_bytes(records.VOTER_BYTES, "little") for voter in voters)
            names = [name.decode() for name in (await self._store.read(seen.ref, *blobs)).parts]
        return {0: "", **dict(zip(voters, names, strict=True))}


def _exported(
    log: records.Log, ids: tuple[str, ...], names: dict[int, str]
) -> pb.ExportVotesResponse:
    page = pb.ExportVotesResponse()
    columns = log.left, log.right, log.choice + 1, log.count, log.round, log.voter, log.seconds
    for left, right, choice, count, number, voter, seconds in np.column_stack(columns).tolist():
        vote = page.votes.add(
            left=ids[left],
            right=ids[right],
            choice=choice,
            count=count,
            round=number,
            voter=names[voter],
        )
        vote.time.seconds = seconds
    return page
