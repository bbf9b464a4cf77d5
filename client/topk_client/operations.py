"""Every call of the service, written once for both clients."""
# ruff: noqa: ASYNC109
# The timeouts are gRPC deadlines, which the blocking client needs too.

import sys
import time
from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import aclosing
from typing import TypeVar, Unpack
from uuid import uuid4

from pairwise_topk.v1 import topk_pb2 as pb
from topk_client import decode, encode
from topk_client.connection import Connection
from topk_client.errors import DeadlineExceeded
from topk_client.models import (
    Forecast,
    Item,
    Links,
    Outcome,
    PairRow,
    Prompts,
    RecordedVote,
    Round,
    Selection,
    Settings,
    Standing,
    State,
    TallyRow,
)

T = TypeVar("T")

_BATCH = 10_000  # the most rows that one message holds
_LISTING_PAGE = 1_000
_PLAN_WAIT = 2.0


class Operations(Connection):
    async def create(
        self,
        items: Iterable[str | Item],
        k: int,
        *,
        request_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        prior_scores: Iterable[float] | None = None,
        prior_votes: Iterable[TallyRow] = (),
        pairs: Iterable[PairRow] = (),
        **settings: Unpack[Settings],
    ) -> Selection:
        """Starts a selection, or returns the one that was made with this `request_id`.

        `prior_scores` and `prior_votes` steer the planner and never enter a proof. If `pairs` are
        given, as (first, second) or (first, second, most votes), no other pair is asked.
        """
        request = encode.message(
            pb.CreateSelectionRequest,
            request_id=request_id or uuid4().hex,
            settings=encode.settings(k, settings),
            labels=labels,
            page_size=1,  # `round` reads the comparisons, for the callers that want them
        )
        encode.add_items(request, items, prior_scores)
        encode.add_tallies(request, "prior_votes", prior_votes)
        encode.add_pairs(request, pairs)
        reply = await self._transport.call(request, pb.CreateSelectionResponse)
        return decode.selection(reply.selection)

    async def get(self, selection_id: str) -> Selection:
        """The selection's progress and its best answer so far."""
        request = encode.message(pb.GetSelectionRequest, selection_id=selection_id)
        reply = await self._transport.call(request, pb.GetSelectionResponse)
        return decode.selection(reply.selection)

    async def selections(
        self, *, labels: Mapping[str, str] | None = None, state: State | None = None
    ) -> AsyncGenerator[Selection, None]:
        """The selections with all these labels, newest first, without closed rounds and leaders."""
        request = encode.message(
            pb.ListSelectionsRequest,
            labels=labels,
            state=encode.enum_name("state", state),
            page_size=_LISTING_PAGE,
        )
        while True:
            page = await self._transport.call(request, pb.ListSelectionsResponse)
            for message in page.selections:
                yield decode.selection(message)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def watch(
        self, selection_id: str, *, timeout: float | None = None
    ) -> AsyncGenerator[Selection, None]:
        """The selection now and whenever it changes, until it is done or `timeout` seconds pass."""
        request = encode.message(pb.WatchSelectionRequest, selection_id=selection_id)
        stream = self._transport.stream(request, pb.WatchSelectionResponse, timeout)
        async with aclosing(stream):
            async for reply in stream:
                if reply is not None:
                    yield decode.selection(reply.selection)

    async def cancel(self, selection_id: str) -> Selection:
        """Ends the selection with the best answer that its votes give."""
        request = encode.message(pb.CancelSelectionRequest, selection_id=selection_id)
        reply = await self._transport.call(request, pb.CancelSelectionResponse)
        return decode.selection(reply.selection)

    async def delete(self, selection_id: str) -> None:
        """Removes the selection with its votes and links, if it is still there."""
        request = encode.message(pb.DeleteSelectionRequest, selection_id=selection_id)
        await self._transport.call(request, pb.DeleteSelectionResponse)

    async def prompts(
        self,
        selection_id: str,
        count: int = 1,
        voter: str | None = None,
        *,
        include_items: bool = False,
        wait: float = _PLAN_WAIT,
    ) -> Prompts:
        """Up to `count` prompts. Waits up to `wait` seconds for a round that is being planned."""
        with encode.checking("count"):
            if count < 1:
                raise ValueError(f"must be at least 1, got {count}")
        request = encode.message(
            pb.GetPromptsRequest,
            selection_id=selection_id,
            count=min(count, _BATCH),
            voter=voter,
            include_items=include_items,
            wait=encode.duration("wait", wait),
        )
        taken = Prompts()
        taken.items = {}
        while True:
            reply = await self._transport.call(request, pb.GetPromptsResponse, wait)
            taken += decode.prompts(reply.prompts)
            taken.items.update((key, decode.item(item)) for key, item in reply.items.items())
            if len(reply.prompts) < request.count or len(taken) >= count:
                break
            request.count = min(count - len(taken), _BATCH)
        taken.round, taken.shortage = reply.round, decode.SHORTAGES[reply.shortage]
        taken.retry_after = reply.retry_after.ToNanoseconds() / 1e9
        return taken

    async def vote(self, votes: Iterable[tuple[str, str]]) -> list[Outcome]:
        """Sends (prompt id, "left" | "right" | "tie" | "skip") for any selections.

        Returns each vote's outcome, in order. A vote counts once however often it is sent, so
        after a retry "duplicate" is as good as "counted".
        """
        outcomes: list[Outcome] = []
        for request in [encode.votes(batch) for batch in _batches("votes", votes)]:
            reply = await self._transport.call(request, pb.SendVotesResponse)
            outcomes += map(decode.OUTCOMES.__getitem__, reply.outcomes)
        return outcomes

    async def round(self, selection_id: str) -> Round | None:
        """The whole open round, once it is planned; None if the selection is done."""
        deadline = time.monotonic() + self._transport.timeout
        request = encode.message(pb.GetRoundRequest, selection_id=selection_id, page_size=_BATCH)
        while time.monotonic() < deadline:
            pages = await self._transport.all_pages(
                request, pb.GetRoundResponse, lambda pages: pages[-1].round.next_page_token
            )
            if pages[-1].state == pb.STATE_DONE:
                return None
            if pages[-1].HasField("round"):
                first = pages[0].round
                rows = [row for page in pages for row in decode.comparisons(page.round.comparisons)]
                return Round(first.number, rows, first.asked, list(first.anchors))
        raise DeadlineExceeded(f"the next round of {selection_id} is still being planned")

    async def report(
        self,
        selection_id: str,
        round: int,
        tallies: Iterable[TallyRow],
        *,
        close_round: bool = False,
        request_id: str | None = None,
        wait: float = _PLAN_WAIT,
    ) -> Selection:
        """Adds (first, second, first_wins, second_wins[, ties]) to the round with this number.

        Tallies sent again under one `request_id` count once. Each 10,000 are recorded all or none.
        """
        name = request_id or uuid4().hex
        requests = []
        for part, batch in enumerate(_batches("tallies", tallies) or [[]]):
            request = encode.message(
                pb.ReportTalliesRequest,
                selection_id=selection_id,
                request_id=f"{name}/{part}" if part else name,
                round=round,
                wait=encode.duration("wait", wait),
            )
            encode.add_tallies(request, "tallies", batch)
            requests.append(request)
        requests[-1].close_round = close_round
        for request in requests:
            reply = await self._transport.call(request, pb.ReportTalliesResponse, wait)
        return decode.selection(reply.selection)

    async def close_round(
        self, selection_id: str, round: int, *, wait: float = _PLAN_WAIT
    ) -> Selection:
        """Closes the round with this number, with the votes that it has, and plans the next."""
        request = encode.message(
            pb.CloseRoundRequest,
            selection_id=selection_id,
            round=round,
            wait=encode.duration("wait", wait),
        )
        reply = await self._transport.call(request, pb.CloseRoundResponse, wait)
        return decode.selection(reply.selection)

    async def items(self, selection_id: str, limit: int = sys.maxsize) -> list[Standing]:
        """The first `limit` items with their estimates: best first, then the withdrawn ones."""

        def next_token(pages: list[pb.ListItemsResponse]) -> str:
            enough = sum(len(page.standings) for page in pages) >= limit
            return "" if enough else pages[-1].next_page_token

        request = encode.message(
            pb.ListItemsRequest, selection_id=selection_id, page_size=min(limit, _BATCH)
        )
        pages = await self._transport.all_pages(request, pb.ListItemsResponse, next_token)
        return [decode.standing(standing) for page in pages for standing in page.standings][:limit]

    async def add(
        self,
        selection_id: str,
        items: Iterable[str | Item],
        *,
        prior_scores: Iterable[float] | None = None,
        request_id: str | None = None,
    ) -> Selection:
        """Puts new items into a running selection, from its next round on."""
        request = encode.message(
            pb.AddItemsRequest, selection_id=selection_id, request_id=request_id or uuid4().hex
        )
        encode.add_items(request, items, prior_scores)
        reply = await self._transport.call(request, pb.AddItemsResponse)
        return decode.selection(reply.selection)

    async def withdraw(self, selection_id: str, item_ids: Iterable[str]) -> Selection:
        """Takes items out of a running selection."""
        ids = encode.listed("item_ids", item_ids)
        request = encode.message(pb.WithdrawItemsRequest, selection_id=selection_id, item_ids=ids)
        reply = await self._transport.call(request, pb.WithdrawItemsResponse)
        return decode.selection(reply.selection)

    async def export(
        self, selection_id: str, *, timeout: float | None = None
    ) -> AsyncGenerator[RecordedVote, None]:
        """Every counted vote and every skip, once each, in the order of arrival."""
        request = encode.message(pb.ExportVotesRequest, selection_id=selection_id)
        stream = self._transport.stream(request, pb.ExportVotesResponse, timeout)
        given = received = 0  # the log only grows, so a restarted stream begins with what was given
        async with aclosing(stream):
            async for reply in stream:
                if reply is None:
                    received = 0
                    continue
                for vote in decode.recorded_votes(reply.votes[given - received :]):
                    yield vote
                received += len(reply.votes)
                given = max(given, received)

    async def links(self, selection_id: str) -> Links:
        """The addresses of the voting page and the progress page. Each is a secret."""
        request = encode.message(pb.GetLinksRequest, selection_id=selection_id)
        reply = await self._transport.call(request, pb.GetLinksResponse)
        return Links(reply.voting_url, reply.progress_url)

    async def estimate(
        self, item_count: int, k: int, *, spread: float | None = None, **settings: Unpack[Settings]
    ) -> list[Forecast]:
        """The votes and rounds to expect from each strategy, or from the one that is named.

        `spread` is the assumed standard deviation of the items' Bradley-Terry scores.
        """
        request = encode.message(
            pb.EstimateCostRequest,
            item_count=item_count,
            spread=spread,
            settings=encode.settings(k, settings),
        )
        reply = await self._transport.call(request, pb.EstimateCostResponse)
        return [decode.forecast(message) for message in reply.forecasts]


def _batches(field: str, rows: Iterable[T]) -> list[list[T]]:
    every = encode.listed(field, rows)
    return [every[start : start + _BATCH] for start in range(0, len(every), _BATCH)]
