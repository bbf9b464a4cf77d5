"""The processes that run the engine, so that it never holds up the event loop."""

import asyncio
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

import topk_engine
from topk_server.errors import Reason, ServiceError, invalid

P = ParamSpec("P")
T = TypeVar("T")

_LARGE_ITEMS, _LARGE_PAIRS, _LARGE_BYTES = 1_000, 100_000, 2 << 20
_NICENESS = {False: 5, True: 19}
_FIELDS = {name: f"settings.{name}" for name in topk_engine.Settings.__struct_fields__} | {
    "prior_scores": "items",
    "pairs": "allowed_pairs",
}


def is_large(items: int, pairs: int, data_bytes: int) -> bool:
    return items >= _LARGE_ITEMS or pairs >= _LARGE_PAIRS or data_bytes >= _LARGE_BYTES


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
    """Large jobs have a pool of their own, so that small ones never queue behind them."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._pools: dict[bool, ProcessPoolExecutor] = {}

    async def run(self, large: bool, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if large not in self._pools:
            # Forking is unsafe once gRPC has threads.
            context = multiprocessing.get_context("spawn")
            self._pools[large] = ProcessPoolExecutor(
                self._processes, context, partial(_prepare, _NICENESS[large])
            )
        pool = self._pools[large]
        try:
            with engine_errors():
                return await asyncio.wrap_future(pool.submit(work, *args, **kwargs))
        except BrokenExecutor:
            if self._pools.get(large) is pool:
                del self._pools[large]
            raise ServiceError(Reason.TRY_AGAIN, "a planner process died") from None

    async def warm_up(self) -> None:
        await self.run(False, os.getpid)

    def close(self) -> None:
        """Does not wait: another replica, or the next start, takes over a plan in progress."""
        for pool in self._pools.values():
            for process in list(pool._processes.values()):  # kill_workers() needs Python 3.14
                process.kill()
            pool.shutdown(cancel_futures=True)
        self._pools.clear()


def _prepare(niceness: int) -> None:
    import topk_server.planning  # noqa: F401  (loads the BLAS that is limited below)

    threadpool_limits(1)
    os.setpgrp()  # a terminal's Ctrl-C is for the server alone
    os.nice(niceness)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
