"""Handing out prompts and taking votes: one script for each selection, and never the engine."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import limits, metrics, pacing, tickets
from topk_server.directory import Known
from topk_server.errors import Gone, invalid, too_large
from topk_server.operations import base
from topk_server.records import INDEX_BITS, INDEX_MASK, SIDE_BIT
from topk_server.store.head import Head, Phase
from topk_server.store.keys import Ref
from topk_server.store.selections import Taken
from topk_server.terms import Terms

_CHOICES = frozenset(pb.Choice.values()) - {pb.CHOICE_UNSPECIFIED}
_RETRY_WHILE_PLANNING = 200
_UNCOUNTED = {
    pb.OUTCOME_DUPLICATE: "duplicate",
    pb.OUTCOME_SURPLUS: "surplus",
    pb.OUTCOME_UNKNOWN_PROMPT: "unknown",
    pb.OUTCOME_REPEAT: "refused",
    pb.OUTCOME_EXPIRED: "refused",
    pb.OUTCOME_INVALID_CHOICE: "refused",
}


class Prompts(base.Base):
    async def get_prompts(
        self, tenant: str, request: pb.GetPromptsRequest
    ) -> pb.GetPromptsResponse:
        ref = base.ref_of(tenant, request.selection_id)
        if request.count < 0:
            raise invalid("count", f"count must not be negative, got {request.count}")
        if request.count > limits.BATCH:
            raise too_large("count", request.count, limits.BATCH, "prompts")
        limits.check_text("voter", request.voter)
        reply = await self._directory.using(ref, lambda known: self._prompts(known, request))
        if reply.shortage == pb.SHORTAGE_PLANNING and not reply.prompts:
            await self.lifecycle.settle(ref, limits.wait_seconds(request))
            reply = await self._directory.using(ref, lambda known: self._prompts(known, request))
        return reply

    async def send_votes(
        self, tenant: str, request: pb.SendVotesRequest, only: str | None = None
    ) -> pb.SendVotesResponse:
        """With `only`, the prompts of any other selection are unknown."""
        limits.check_batch("votes", request.votes)
        votes = list(request.votes)
        ids, choices = [vote.prompt_id for vote in votes], [vote.choice for vote in votes]
        outcomes: list[int] = [pb.OUTCOME_UNKNOWN_PROMPT] * len(votes)
        places: defaultdict[str, list[int]] = defaultdict(list)
        for at, prompt_id in enumerate(ids):
            if choices[at] in _CHOICES:
                places[prompt_id[: tickets.ID_LENGTH]].append(at)
            else:
                outcomes[at] = pb.OUTCOME_INVALID_CHOICE

        async def record(selection_id: str, own: list[int]) -> None:
            own_ids, own_choices = [ids[at] for at in own], [choices[at] for at in own]
            try:
                genuine, recorded = await self._directory.using(
                    Ref(tenant, selection_id),
                    lambda known: self._votes(known, own_ids, own_choices),
                )
            except Gone:
                return
            for at, outcome in zip(genuine, recorded, strict=True):
                outcomes[own[at]] = outcome

        jobs = [
            record(selection_id, own)
            for selection_id, own in places.items()
            if base.is_selection_id(selection_id) and only in (None, selection_id)
        ]
        await (jobs[0] if len(jobs) == 1 else asyncio.gather(*jobs))
        if outcomes.count(pb.OUTCOME_COUNTED) < len(outcomes):
            for outcome, label in _UNCOUNTED.items():
                metrics.QUERIES[label].inc(outcomes.count(outcome))
        return pb.SendVotesResponse(outcomes=outcomes)  # type: ignore[arg-type]

    async def _prompts(self, known: Known, request: pb.GetPromptsRequest) -> pb.GetPromptsResponse:
        ref, terms, secret = known.ref, known.terms, known.identity.secret
        if terms.tallies:
            raise base.wrong_feed("FEED_PROMPTS")
        if terms.panel and not request.voter:
            raise invalid("voter", "voter is required, because the selection has a panel")
        now, count = self._clock(), request.count or 1
        voter = tickets.voter_digest(secret, request.voter)
        name = request.voter if terms.panel else ""
        taken = await self._store.take_prompts(
            ref, known.nonce, now, count, self._settings.max_prompts, voter, name
        )
        reply = pb.GetPromptsResponse(round=taken.round)
        if taken.rows:
            words = tickets.draw_sides(taken.rows, taken.round)
            prompt_ids = tickets.issue(ref.id, secret, words, taken.first_serial, now, voter)
            await self._fill(reply, known, taken, words, prompt_ids, request.include_items)
            metrics.PROMPTS.inc(len(words))
        if (head := taken.head) is not None:
            if head.shut and (taken.rows or taken.turned_away):  # this call has shut the wave
                due = max(pacing.next_review(head, terms), now)
                await self._index.schedule(ref, "by", due)
            in_review = self.lifecycle.kick_if_due(ref, head, terms)
            if len(reply.prompts) < count:
                _explain(reply, head, terms, taken, in_review, now)
        return reply

    async def _fill(
        self,
        reply: pb.GetPromptsResponse,
        known: Known,
        taken: Taken,
        words: Sequence[int],
        prompt_ids: Sequence[str],
        with_items: bool,
    ) -> None:
        catalog = await self._directory.catalog(known, taken.items)
        ids, add = catalog.ids, reply.prompts.add
        for word, prompt_id in zip(words, prompt_ids, strict=True):
            low, high = ids[word >> INDEX_BITS & INDEX_MASK], ids[word & INDEX_MASK]
            if word & SIDE_BIT:
                low, high = high, low
            add(id=prompt_id, left=low, right=high)
        if with_items:
            shown = {word >> shift & INDEX_MASK for word in words for shift in (0, INDEX_BITS)}
            items = [reply.items[ids[index]] for index in shown]
            await self._directory.fill_items(known, catalog, list(shown), items)

    async def _votes(
        self, known: Known, prompt_ids: Sequence[str], choices: Sequence[int]
    ) -> tuple[list[int], bytes]:
        """The positions of the genuine prompts, and their outcomes."""
        genuine, packed = tickets.check(known.identity.secret, prompt_ids)
        outcomes, skips, late, review = await self._store.add_votes(
            known.ref, known.nonce, self._clock(), packed, bytes([choices[at] for at in genuine])
        )
        metrics.QUERIES["answered"].inc(outcomes.count(pb.OUTCOME_COUNTED) - skips)
        if skips or late:
            metrics.QUERIES["skipped"].inc(skips)
            metrics.QUERIES["late"].inc(late)
        if review:
            await self.lifecycle.hold(known.ref)
            self.lifecycle.kick(known.ref)
        return genuine, outcomes


def _explain(
    reply: pb.GetPromptsResponse, head: Head, terms: Terms, taken: Taken, in_review: bool, now: int
) -> None:
    if head.phase is Phase.DONE:
        reply.shortage = pb.SHORTAGE_DONE
        return
    retry_after = pacing.retry_after(head, terms, now)
    if in_review or head.phase is not Phase.COLLECTING:
        reply.shortage, retry_after = pb.SHORTAGE_PLANNING, _RETRY_WHILE_PLANNING
    elif taken.turned_away:
        reply.shortage = pb.SHORTAGE_NOTHING_FOR_VOTER
    elif pacing.budget_is_reserved(head):
        reply.shortage = pb.SHORTAGE_BUDGET_RESERVED
    else:
        reply.shortage = pb.SHORTAGE_AWAITING_VOTES
    reply.retry_after.FromMilliseconds(retry_after)
