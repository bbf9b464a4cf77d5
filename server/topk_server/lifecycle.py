"""Keeps selections moving, whether or not anybody polls and whichever replicas die.

Every selection has one entry in the due set, never later than it next needs a step. Whoever
takes a step first brings the entry forward to the end of a lease, and moves it on afterwards.
If they die between, the entry comes due and another replica's sweep takes over.
"""

import asyncio
from contextlib import suppress

import structlog

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine import Ending
from topk_server import changes, metrics, pacing
from topk_server.directory import Directory
from topk_server.errors import Gone, ServiceError
from topk_server.steps import Clock, Steps
from topk_server.store.head import Head, Phase
from topk_server.store.index import Index
from topk_server.store.keys import Ref
from topk_server.store.selections import SelectionStore, Snapshot
from topk_server.terms import Terms, millis

log = structlog.get_logger()

_MOST_AT_ONCE = 128
_FIRST_POLL, _SLOWEST_POLL = 0.01, 0.25


class Lifecycle:
    def __init__(
        self,
        store: SelectionStore,
        index: Index,
        directory: Directory,
        steps: Steps,
        clock: Clock,
        lease_seconds: float,
    ) -> None:
        self._store = store
        self._index = index
        self._directory = directory
        self._steps = steps
        self._clock = clock
        self._lease_seconds = lease_seconds
        self._tasks: dict[Ref, asyncio.Task[None]] = {}
        self._wanted: dict[Ref, bool] = {}  # whether the next look may also plan

    @property
    def lease_end(self) -> int:
        return self._clock() + int(self._lease_seconds * 1000)

    async def hold(self, ref: Ref) -> None:
        """Makes sure that some replica looks at the selection soon, even if this one dies."""
        await self._index.schedule(ref, "by", self.lease_end)

    def kick(self, ref: Ref, *, plan: bool = False) -> None:
        """Takes the steps that are due, in the background.

        Without `plan` it leaves a round that is already closed to whoever closed it.
        """
        self._wanted[ref] = plan or self._wanted.get(ref, False)
        if ref not in self._tasks:
            self._tasks[ref] = asyncio.create_task(self._look(ref))

    def kick_if_due(self, ref: Ref, head: Head, terms: Terms) -> bool:
        due = head.phase is Phase.COLLECTING and pacing.next_review(head, terms) <= self._clock()
        if due:
            self.kick(ref)
        return due

    async def close(self, seen: Snapshot, terms: Terms, ending: Ending | None = None) -> bool:
        """Closes the round on a caller's word. False if the snapshot is out of date."""
        await self.hold(seen.ref)
        now = self._clock()
        closed = await self._store.commit(seen, changes.closing(seen, terms, now, ending), now)
        self.kick(seen.ref, plan=closed)
        return closed

    async def settle(self, ref: Ref, seconds: float | None) -> None:
        """Waits, for at most that long, until no step is in progress."""
        pause = _FIRST_POLL
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    if task := self._tasks.get(ref):
                        await asyncio.wait([task])
                    if (await self._store.read(ref)).head.phase in (Phase.COLLECTING, Phase.DONE):
                        return
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _SLOWEST_POLL)

    async def sweep(self) -> None:
        """Starts on every selection that is due, a bounded number at a time."""
        while True:
            room = max(_MOST_AT_ONCE - len(self._tasks), 0)
            refs, overdue = await self._index.claim(self._clock(), self.lease_end, room)
            metrics.OVERDUE.set(overdue / 1000)
            for ref in refs:
                self.kick(ref, plan=True)
            if len(refs) < room:
                return
            await asyncio.sleep(_FIRST_POLL)

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def stop(self) -> None:
        """Drops the steps in progress, and hands their selections to the next sweep."""
        refs = list(self._tasks)
        for task in self._tasks.values():
            task.cancel()
        await self.idle()
        handovers = (self._index.schedule(ref, "by", self._clock()) for ref in refs)
        await asyncio.gather(*handovers, return_exceptions=True)

    async def _look(self, ref: Ref) -> None:
        try:
            while ref in self._wanted:
                try:
                    await self._advance(ref, self._wanted.pop(ref))
                except Gone:
                    await self.forget(ref)
        except ServiceError as error:
            log.warning("step put off", selection=ref.id, reason=error.reason.value)
        except Exception:
            log.exception("step failed", selection=ref.id)
        finally:
            self._wanted.pop(ref, None)
            del self._tasks[ref]

    async def _advance(self, ref: Ref, may_plan: bool) -> None:
        # The selection is read again after each write to the due set, which may have overwritten
        # an earlier time from a call that has just changed it.
        scheduled: int | None = None
        while True:
            seen = await self._store.read(ref)
            head, terms = seen.head, (await self._directory.known(seen)).terms
            if head.phase in (Phase.PLANNING, Phase.SEALED):
                if not may_plan:
                    return await self.hold(ref)
                await self._plan(seen, terms)
                scheduled = None
                continue
            done = head.phase is Phase.DONE
            due = head.expires_at if done else pacing.next_review(head, terms)
            if due > self._clock():
                if scheduled is not None and due >= scheduled:
                    return None
                await self._index.schedule(ref, "ended" if done else "at", due)
                scheduled, may_plan = due, False
            elif done:
                await self._store.delete(ref, head.nonce)
            else:
                await self.hold(ref)
                scheduled, may_plan = None, await self._steps.review(seen, terms) or may_plan

    async def _plan(self, seen: Snapshot, terms: Terms) -> None:
        async def renew_lease() -> None:
            while True:
                with suppress(ServiceError):
                    await self._index.schedule(seen.ref, "at", self.lease_end)
                await asyncio.sleep(self._lease_seconds / 3)

        renewal = asyncio.create_task(renew_lease())
        try:
            await self._steps.plan(seen, terms)
        finally:
            renewal.cancel()

    async def forget(self, ref: Ref) -> None:
        await self._index.schedule(ref, "gone", 0)
        with suppress(Gone):  # unless it has just been created anew
            known = await self._directory.known(await self._store.read(ref))
            spec = pb.Selection.FromString(known.identity.spec)
            await self._index.register(ref, millis(spec.create_time), spec.labels, self._clock())
