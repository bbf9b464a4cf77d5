"""One Redis master, reached through pipes that merge concurrent commands into round trips."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, cast

import hiredis
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from topk_server import metrics

Command = tuple[bytes | str | int, ...]

_pack = cast(Callable[[Command], bytes], hiredis.pack_command)
_REPLICA_MISSED_SECONDS = 60.0
_MOST_BYTES_A_TRIP = 1 << 20


class Unconfirmed(exceptions.RedisError):
    """The master has the write, but too few replicas confirmed it in time."""


class Node:
    def __init__(
        self, connect: Callable[[], AbstractConnection], timeout: float, wait_for: int | None
    ) -> None:
        self.timeout = timeout
        self.has_listed_replica: bool | None = (
            None  # says Sentinel or the cluster, if either is used
        )
        self.info: dict[str, str] = {}
        self._has_linked_replica = False
        self._replica_seen_at = -math.inf
        self._wait_for = wait_for
        # Two connections, so that reads go on while WAIT holds up the writes.
        self.reads = Pipe(self, connect(), writes=False)
        self.writes = Pipe(self, connect(), writes=True)

    @property
    def confirmations_needed(self) -> int:
        if self._wait_for is not None:
            return self._wait_for
        if self.has_listed_replica is None:
            # A replica whose link has just broken is the very one that may be promoted.
            return int(time.monotonic() - self._replica_seen_at < _REPLICA_MISSED_SECONDS)
        return int(self.has_listed_replica or self._has_linked_replica)

    def note(self, info: bytes) -> None:
        lines = info.decode(errors="replace").splitlines()
        self.info = dict(line.split(":", 1) for line in lines if ":" in line)
        # A backup in progress, or a replica in its first sync, is listed too but cannot confirm.
        self._has_linked_replica = any(
            line.startswith("slave") and "state=online" in line and "port=0," not in line
            for line in lines
        )
        if self._has_linked_replica:
            self._replica_seen_at = time.monotonic()

    def reconnect(self) -> None:
        """For a master that has been demoted: its name may now stand for the new one."""
        self.reads.stale = self.writes.stale = True

    async def close(self) -> None:
        await self.reads.close()
        await self.writes.close()


class Pipe:
    """Sends all that was submitted during one round trip as the next. It never sends twice."""

    def __init__(self, node: Node, connection: AbstractConnection, *, writes: bool) -> None:
        self.stale = False
        self._node = node
        self._connection = connection
        self._writes = writes
        self._duration = metrics.REDIS_DURATION["write" if self._writes else "read"]
        self._queue: list[tuple[bytes, asyncio.Future[Any]]] = []
        self._runner: asyncio.Task[None] | None = None

    def submit(self, command: Command) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        reply = loop.create_future()
        self._queue.append((_pack(command), reply))
        if self._runner is None:
            self._runner = loop.create_task(self._run())
        return reply

    async def close(self) -> None:
        if self._runner is not None:
            await asyncio.wait([self._runner])
        await self._connection.disconnect(nowait=True)

    async def _run(self) -> None:
        while self._queue:
            batch = self._take_batch()
            started = time.perf_counter()
            try:
                replies = await self._round_trip([packed for packed, _ in batch])
            except Exception as error:
                await self._connection.disconnect(nowait=True)
                batch, self._queue = batch + self._queue, []
                replies = [exceptions.ConnectionError(str(error) or "timed out") for _ in batch]
            self._duration.observe(time.perf_counter() - started)
            for (_, future), reply in zip(batch, replies, strict=True):
                if not future.done():
                    future.set_result(reply)
        self._runner = None

    def _take_batch(self) -> list[tuple[bytes, asyncio.Future[Any]]]:
        size = count = 0
        while count < len(self._queue) and size < _MOST_BYTES_A_TRIP:
            size += len(self._queue[count][0])
            count += 1
        batch, self._queue = self._queue[:count], self._queue[count:]
        return batch

    async def _round_trip(self, commands: list[bytes]) -> list[Any]:
        """One reply for each command; an error is returned, not raised."""
        node = self._node
        if not await self._is_usable():
            async with asyncio.timeout(node.timeout):
                await self._connect()
        needed = node.confirmations_needed if self._writes else 0
        if needed:
            commands.append(_pack(("WAIT", needed, int(node.timeout * 750) + 1)))
        async with asyncio.timeout(node.timeout):
            replies = await self._exchange(commands)
        if self._writes and any(isinstance(reply, exceptions.ReadOnlyError) for reply in replies):
            node.reconnect()
        if needed and not (isinstance(confirmed := replies.pop(), int) and confirmed >= needed):
            return [r if isinstance(r, Exception) else Unconfirmed() for r in replies]
        return replies

    async def _is_usable(self) -> bool:
        connection = self._connection
        try:
            return connection.is_connected and not self.stale and not await connection.can_read()
        except exceptions.ConnectionError:  # Redis closed it while it was idle
            return False

    async def _connect(self) -> None:
        connection, self.stale = self._connection, False
        await connection.disconnect(nowait=True)
        await connection.connect()  # type: ignore[no-untyped-call]
        (info,) = await self._exchange([_pack(("INFO",))])
        if isinstance(info, Exception):
            raise info
        self._node.note(info)

    async def _exchange(self, commands: list[bytes]) -> list[Any]:
        connection = self._connection
        await connection.send_packed_command(b"".join(commands), check_health=False)
        replies = []
        for _ in commands:
            try:
                replies.append(await connection.read_response())
            except exceptions.ResponseError as error:
                replies.append(error.with_traceback(None))
        return replies
