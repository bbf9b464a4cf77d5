"""Runs commands on the right master, and turns Redis's failures into the service's errors."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import structlog
from redis import exceptions
from redis.asyncio.sentinel import MasterNotFoundError

from topk_server import metrics
from topk_server.errors import Gone, Reason, ServiceError
from topk_server.settings import Settings
from topk_server.store.node import Command, Node, Unconfirmed
from topk_server.store.scripts import Script
from topk_server.store.topology import topology_for

log = structlog.get_logger()

_MISROUTED = (exceptions.MovedError, exceptions.ReadOnlyError, MasterNotFoundError)
_FAULTS_OF_OURS = ("user_script", "WRONGTYPE")


class RedisClient:
    def __init__(self, settings: Settings, url: str) -> None:
        self.prefix = settings.key_prefix
        self._timeout = settings.redis_timeout
        self._topology = topology_for(settings, url)
        self._discovery: asyncio.Task[str | None] | None = None

    async def run(self, script: Script, keys: Sequence[bytes], *args: bytes | str | int) -> Any:
        rest = len(keys), *keys, *args
        try:
            return await self.call(keys[0], (b"EVALSHA", script.sha, *rest), writes=script.writes)
        except exceptions.NoScriptError:
            return await self.call(keys[0], (b"EVAL", script.source, *rest), writes=script.writes)

    async def call(self, key: bytes, command: Command, *, writes: bool = False) -> Any:
        reply = await self._submit(key, command, writes)
        if isinstance(reply, _MISROUTED):  # so the command has not run
            with suppress(TimeoutError):
                await asyncio.wait_for(self._discover(), self._timeout)
            reply = await self._submit(key, command, writes)
        if isinstance(reply, Exception):
            raise _translated(reply)
        return reply

    def needs_confirmations(self, key: bytes) -> bool:
        node = self._topology.master_of(key)
        return node is None or node.confirmations_needed > 0

    async def check(self) -> str | None:
        """What is wrong with Redis, or None. Also follows failovers and updates the gauges."""
        lost = await self._discover()
        masters = self._topology.masters
        problems = await asyncio.gather(*map(_check_master, masters)) if masters else [lost]
        problem = next(filter(None, problems), None)
        metrics.REDIS_UP.set(problem is None)
        if problem is None:
            used, most = max(map(_memory, masters), key=lambda m: (m[1] and m[0] / m[1], m[0]))
            metrics.REDIS_MEMORY_USED.set(used)
            metrics.REDIS_MEMORY_MAX.set(most)
        return problem

    async def close(self) -> None:
        if self._discovery is not None:
            await self._discovery
        await self._topology.close()

    def _submit(self, key: bytes, command: Command, writes: bool) -> asyncio.Future[Any]:
        if node := self._topology.master_of(key):
            return (node.writes if writes else node.reads).submit(command)
        refusal = asyncio.get_running_loop().create_future()
        refusal.set_result(MasterNotFoundError())
        return refusal

    async def _discover(self) -> str | None:
        async def discover() -> str | None:
            try:
                await self._topology.discover()
            except exceptions.RedisError as error:
                return str(error)
            return None

        if self._discovery is None or self._discovery.done():
            self._discovery = asyncio.create_task(discover())
        return await asyncio.shield(self._discovery)


async def _check_master(node: Node) -> str | None:
    info = await node.reads.submit(("INFO",))
    if isinstance(info, Exception):
        return str(info)
    node.note(info)
    version = node.info.get("redis_version", "7")
    if int(version.partition(".")[0]) < 7:
        return f"Redis {version} is too old: 7.0 or later is needed"
    if node.info.get("loading") == "1":
        return "Redis is loading its data"
    if node.info.get("role") == "slave":
        node.reconnect()
        return "Redis is a replica, not a master"
    if node.info.get("maxmemory", "0") != "0" and node.info["maxmemory_policy"] != "noeviction":
        return "Redis may evict votes: set its maxmemory-policy to noeviction"
    return None


def _memory(node: Node) -> tuple[int, int]:
    return int(node.info.get("used_memory", 0)), int(node.info.get("maxmemory", 0))


def _translated(error: Exception) -> Exception:
    text = str(error)
    if isinstance(error, exceptions.NoScriptError):
        return error
    if text.startswith("TOPK GONE"):
        return Gone(text.split()[2])
    if text.startswith("TOPK NEWER"):
        return ServiceError(Reason.NEWER_FORMAT, "a later release has written this selection")
    if text.startswith("TOPK TOO_MANY_PROMPTS"):
        message = "the selection has handed out as many prompts as this server allows"
        return ServiceError(Reason.TOO_MANY_PROMPTS, message)
    if isinstance(error, exceptions.OutOfMemoryError):
        metrics.REDIS_ERRORS["full"].inc()
        message = "Redis is out of memory: delete selections or give it more"
        return ServiceError(Reason.STORE_FULL, message)
    if isinstance(error, Unconfirmed):
        metrics.REDIS_ERRORS["unconfirmed"].inc()
        message = "too few Redis replicas confirmed the write: send the call again"
        return ServiceError(Reason.STORE_UNAVAILABLE, message)
    if any(mark in text for mark in _FAULTS_OF_OURS):
        metrics.REDIS_ERRORS["other"].inc()
        return error
    if not isinstance(error, exceptions.ConnectionError):
        log.warning("redis refused a command", error=text[:200])
    metrics.REDIS_ERRORS["unavailable"].inc()
    return ServiceError(Reason.STORE_UNAVAILABLE, "Redis is unavailable: send the call again")
