"""The blocking client and the asyncio client: the same operations on two transports."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from topk_client.connection import Connection
from topk_client.operations import Operations
from topk_client.transport import AsyncTransport, BlockingTransport

P = ParamSpec("P")
T = TypeVar("T")


class AsyncTopKClient(Operations):
    """The service for asyncio. Tasks of one event loop can share it."""

    _transport_kind = AsyncTransport

    async def close(self) -> None:
        await self._transport.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _finish(step: Awaitable[T]) -> T:
    """Runs a coroutine that never suspends."""
    try:
        next(step.__await__())
    except StopIteration as stop:
        return cast(T, stop.value)
    raise RuntimeError("an operation suspended on the blocking transport")


def _blocking(
    operation: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate["TopKClient", P], T]:
    @wraps(operation)
    def method(self: "TopKClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(operation(self, *args, **kwargs))

    return method


def _iterating(
    operation: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["TopKClient", P], Generator[T, None, None]]:
    @wraps(operation)
    def method(
        self: "TopKClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> Generator[T, None, None]:
        values = operation(self, *args, **kwargs)
        try:
            while True:
                yield _finish(anext(values))
        except StopAsyncIteration:
            return
        finally:
            _finish(values.aclose())

    return method


class TopKClient(Connection):
    """The service, with calls that block. Threads can share it."""

    _transport_kind = BlockingTransport

    create = _blocking(Operations.create)
    get = _blocking(Operations.get)
    selections = _iterating(Operations.selections)
    watch = _iterating(Operations.watch)
    cancel = _blocking(Operations.cancel)
    delete = _blocking(Operations.delete)
    prompts = _blocking(Operations.prompts)
    vote = _blocking(Operations.vote)
    round = _blocking(Operations.round)
    report = _blocking(Operations.report)
    close_round = _blocking(Operations.close_round)
    items = _blocking(Operations.items)
    add = _blocking(Operations.add)
    withdraw = _blocking(Operations.withdraw)
    export = _iterating(Operations.export)
    links = _blocking(Operations.links)
    estimate = _blocking(Operations.estimate)

    def close(self) -> None:
        self._transport.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
