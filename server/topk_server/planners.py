"""The processes that run the engine, so that it never holds up the event loop."""

import asyncio
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from typing import ParamSpec, TypeVar

import topk_engine
from topk_server import priority
from topk_server.errors import Reason, ServiceError, invalid

P = ParamSpec("P")
T = TypeVar("T")

_FIELDS = {name: f"settings.{name}" for name in topk_engine.Settings.__struct_fields__} | {
    "prior_scores": "items",
    "pairs": "allowed_pairs",
}


class Size(IntEnum):
    """Of a job. The value is the niceness of the processes that do such jobs."""

    SMALL = 5  # a fraction of a second
    MEDIUM = 15  # seconds
    LARGE = 19

    @classmethod
    def of(cls, items: int, pairs: int, data_bytes: int) -> "Size":
        weight = max(items, pairs // 100, data_bytes // 2_000)
        return cls.SMALL if weight < 1_000 else cls.MEDIUM if weight < 15_000 else cls.LARGE


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except topk_engine.InvalidInput as error:
        name, dot, rest = error.field.partition(".")
        raise invalid(_FIELDS.get(name, name) + dot + rest, error.message) from None
    except topk_engine.NewerFormat as error:
        raise ServiceError(Reason.NEWER_FORMAT, str(error)) from None


class Planners:
    """Each size has a pool, started on demand, so that no job queues behind a far larger one."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._pools: dict[Size, ProcessPoolExecutor] = {}

    async def run(self, size: Size, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if size not in self._pools:
            # Forking is unsafe once gRPC has threads.
            context = multiprocessing.get_context("spawn")
            self._pools[size] = ProcessPoolExecutor(
                self._processes, context, partial(_prepare, size)
            )
        pool = self._pools[size]
        try:
            with engine_errors():
                return await asyncio.wrap_future(pool.submit(work, *args, **kwargs))
        except BrokenExecutor:
            if self._pools.get(size) is pool:
                del self._pools[size]
            raise ServiceError(Reason.TRY_AGAIN, "a planner process died") from None

    async def warm_up(self) -> None:
        await self.run(Size.SMALL, os.getpid)

    def close(self) -> None:
        """Does not wait: another replica, or the next start, takes over a plan in progress."""
        for pool in self._pools.values():
            for process in list(pool._processes.values()):  # kill_workers() needs Python 3.14
                process.kill()
            pool.shutdown(cancel_futures=True)
        self._pools.clear()


def _prepare(size: Size) -> None:
    import topk_server.planning  # noqa: F401  (so that the first job does not wait for it)

    os.setpgrp()  # a terminal's Ctrl-C is for the server alone
    os.nice(size)
    if size is not Size.SMALL:
        priority.give_way()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
