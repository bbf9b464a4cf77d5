"""The two steps that move a selection on: review its open round, and plan the next.

Each works from a snapshot and ends in one compare-and-set, so any replica may take any step at
any time. The loser of a race changes nothing.
"""

import time
from collections.abc import Callable

import structlog
from msgspec import structs

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import changes, metrics, pacing, planning
from topk_server.errors import Reason, ServiceError
from topk_server.planners import Planners, Size
from topk_server.store.head import Phase
from topk_server.store.selections import Change, SelectionStore, Snapshot
from topk_server.terms import Terms

Clock = Callable[[], int]  # milliseconds since the epoch

log = structlog.get_logger()

_MOST_ATTEMPTS = 5


class Steps:
    def __init__(self, store: SelectionStore, planners: Planners, clock: Clock) -> None:
        self._store = store
        self._planners = planners
        self._clock = clock

    async def review(self, seen: Snapshot, terms: Terms) -> bool:
        """Decides about an open round that is due. True if this call closed it."""
        head, now = seen.head, self._clock()
        if ending := pacing.ending_due(head, terms, now):
            change = changes.closing(seen, terms, now, ending)
        elif head.shut and pacing.settles_at(head, terms) <= now:
            change = await self._after_wave(seen, terms, now)
        elif pacing.closes_at_deadline(head, seen.books, terms, now):
            change = changes.closing(seen, terms, now)
        else:
            change = Change(head=pacing.deadline_fields(head, terms, seen.books.span, now))
        if head.paid and now >= head.issued_at + terms.prompt_ttl:
            change.head |= {"void_below": head.serial, "held": 0}
            change.expect["serial"] = head.serial
        committed = await self._store.commit(seen, change, now)
        if committed and "deadline" in change.head:
            metrics.ROUNDS_EXTENDED.inc()
        return committed and "phase" in change.head

    async def plan(self, closed: Snapshot, terms: Terms) -> None:
        started, now = time.perf_counter(), self._clock()
        seen = await self._store.read_whole(closed.ref, "state", "story", "summary")
        head, books, (state, story, summary) = seen.head, seen.books, seen.parts
        if (head.nonce, head.revision) != (closed.head.nonce, closed.head.revision):
            return
        if not books.ending and (ending := pacing.ending_due(head, terms, now)):
            await self._store.commit(seen, changes.closing(seen, terms, now, ending), now)
            return

        if head.attempts >= _MOST_ATTEMPTS:
            await self._give_up(seen, terms, summary)
            return
        told = seen.chunks if head.phase is Phase.SEALED else books.frozen
        if not (outcome := await self._attempt(seen, state, told, terms)):
            return

        now = self._clock()
        change, result = changes.planned(outcome, head, books, terms, story, now)
        change.books["absorbed"] = told
        # A final result must hold every vote that was acknowledged.
        change.chunks = None if outcome.round else told
        if await self._store.commit(seen, change, now):
            if result.rounds == head.round:
                metrics.count_closed_round(books)
            report_plan(seen.ref.id, outcome, result, time.perf_counter() - started)
        elif not outcome.round:
            await self._store.commit(seen, Change(head={"phase": Phase.SEALED}), now)

    async def _after_wave(self, seen: Snapshot, terms: Terms, now: int) -> Change:
        head = seen.head
        learnt = {} if terms.tallies else pacing.lessons(head, seen.books)
        books = structs.replace(seen.books, **learnt)
        wave = planning.Wave(0)
        if terms.tallies or not pacing.is_finished(head, books, terms):
            # A newer plan than the snapshot's does no harm: the commit then fails.
            (plan,) = (await self._store.read_whole(seen.ref, "plan")).parts
            votes = await self._votes(seen, seen.chunks)
            rate = changes.brief(head, books, terms, now).rate
            most = books.asked - head.received if terms.adaptive and not terms.tallies else None
            wave = await self._planners.run(
                _size(seen, len(votes)), planning.top_up, plan, votes, head.round, rate, most
            )
        if wave.votes:
            change = Change(head={"silences": pacing.silences_after(head, books)})
            changes.start_wave(change, wave, head.received)
        else:
            change = changes.closing(seen, terms, now)
        change.books |= learnt
        return change

    async def _votes(self, seen: Snapshot, stop: int) -> bytes:
        """The log from where the engine's state leaves off."""
        return b"".join(
            [part async for part in self._store.read_log(seen, seen.books.absorbed, stop)]
        )

    async def _attempt(
        self, seen: Snapshot, state: bytes, told: int, terms: Terms
    ) -> planning.Outcome | None:
        """None after a first failure. A later one raises, which leaves the retry to the lease."""
        head, now, votes = seen.head, self._clock(), await self._votes(seen, told)
        # Counted beforehand, in case the plan takes the whole replica down with it.
        await self._store.count_attempts(seen, head.attempts + 1, now)
        log.debug("planning", selection=seen.ref.id, round=head.round + 1)
        size = _size(seen, len(state) + len(votes))
        brief = changes.brief(head, seen.books, terms, now)
        try:
            outcome = await self._planners.run(size, planning.advance, state, votes, brief)
        except Exception as error:
            if isinstance(error, ServiceError) and error.reason is Reason.NEWER_FORMAT:
                await self._store.count_attempts(seen, head.attempts, now)
                raise
            metrics.PLANNING_FAILURES.inc()
            log.exception("planning failed", selection=seen.ref.id, round=head.round + 1)
            if head.attempts:
                raise ServiceError(Reason.TRY_AGAIN, "planning has failed again") from None
            return None
        await self._store.count_attempts(seen, 0, self._clock())
        return outcome

    async def _give_up(self, seen: Snapshot, terms: Terms, packed_summary: bytes) -> None:
        now, summary = self._clock(), pb.Selection.FromString(packed_summary)
        summary.result.ending = pb.ENDING_FAILED
        change = Change(parts={"summary": summary.SerializeToString()})
        changes.end(change, terms, now)
        if await self._store.commit(seen, change, now):
            log.error("ended", selection=seen.ref.id, reason=metrics.count_ending(summary.result))


def report_plan(id_: str, outcome: planning.Outcome, result: pb.Result, seconds: float) -> None:
    metrics.PLANNING.observe(seconds)
    if outcome.round:
        metrics.QUERIES["asked"].inc(outcome.asked)
        log.info("planned", selection=id_, round=outcome.round, asked=outcome.asked)
    else:
        reason = metrics.count_ending(result)
        log.info("ended", selection=id_, reason=reason, votes=result.votes, rounds=result.rounds)


def _size(seen: Snapshot, data_bytes: int) -> Size:
    return Size.of(seen.head.items, seen.books.pairs, data_bytes)
