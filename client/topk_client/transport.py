"""Channels, deadlines and retries.

The client's logic is written once, as coroutines on a `Transport`. The blocking transport never
suspends, so those coroutines run to their end on it without an event loop.
"""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from pairwise_topk.v1.topk_pb2_grpc import TopKServiceStub
from topk_client.errors import Conflict, InvalidRequest, TopKError, Unavailable, from_rpc

Reply = TypeVar("Reply", bound=Message)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_MOST_RESTARTS = 5
_CHANNEL_OPTIONS = {
    "grpc.lb_policy_name": "round_robin",
    "grpc.max_receive_message_length": -1,
    # gRPC's own backoff grows to two minutes, and would outlast our retries.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    # Streams have no deadline by default: pings find a peer that has gone silent.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
}


@dataclass
class Transport(ABC):
    address: str
    token: str | Callable[[], str] | None
    timeout: float
    retries: int
    credentials: grpc.ChannelCredentials | None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} to {self.address}>"  # never the token

    async def call(self, request: Message, reply: type[Reply], wait: float = 0.0) -> Reply:
        """Sends the request until it is answered. The service may hold it for `wait` seconds."""
        deadline = time.monotonic() + self.timeout + wait
        failures = 0
        while True:
            try:
                answer: Reply = await self._reply(self._start(request, deadline))
                return answer
            except grpc.RpcError as error:
                failure = from_rpc(error, self.address)
            await self._pause_or_raise(failure, failures, self.retries, deadline)
            failures += 1

    async def all_pages(
        self, request: Any, reply: type[Reply], next_token: Callable[[list[Reply]], str]
    ) -> list[Reply]:
        """The pages of one snapshot: if what is listed changes meanwhile, it starts again."""
        pages: list[Reply] = []
        restarts = 0
        while not pages or next_token(pages):
            request.page_token = next_token(pages) if pages else ""
            try:
                pages.append(await self.call(request, reply))
            except Conflict as error:
                if error.reason != "PAGE_EXPIRED" or restarts >= _MOST_RESTARTS:
                    raise
                pages, restarts = [], restarts + 1
        return pages

    async def stream(
        self, request: Message, reply: type[Reply], seconds: float | None
    ) -> AsyncGenerator[Reply | None, None]:
        """The replies. None says that the stream broke and starts again from its beginning."""
        deadline = None if seconds is None else time.monotonic() + seconds
        failures, retries = 0, self.retries
        while True:
            call, opened, answered = self._start(request, deadline), time.monotonic(), False
            try:
                async with aclosing(self._replies(call)) as replies:
                    async for message in replies:
                        answered = True
                        yield message
                return
            except grpc.RpcError as error:
                failure = from_rpc(error, self.address)
            finally:
                call.cancel()
            if answered:
                # A stream that has worked waits out a restart, but does not flap for ever.
                retries = self.retries + int(self.timeout / _LONGEST_PAUSE)
                if time.monotonic() - opened > _LONGEST_PAUSE:
                    failures = 0
            await self._pause_or_raise(failure, failures, retries, deadline)
            failures += 1
            yield None

    async def _pause_or_raise(
        self, error: TopKError, failures: int, retries: int, deadline: float | None
    ) -> None:
        pause = min(_FIRST_PAUSE * 2 ** min(failures, 10), _LONGEST_PAUSE) * random.uniform(0.7, 1)
        too_late = deadline is not None and time.monotonic() + pause >= deadline
        if not isinstance(error, Unavailable) or failures >= retries or too_late:
            raise error
        await self._sleep(pause)

    def _start(self, request: Message, deadline: float | None) -> Any:
        method = getattr(self._stub, type(request).__name__.removesuffix("Request"))
        timeout = None if deadline is None else deadline - time.monotonic()
        return method(request, timeout=timeout, metadata=self._metadata())

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        token = (self.token() if callable(self.token) else self.token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidRequest("the token must be one line of ASCII", "INVALID_FIELD", "token")
        return (("authorization", f"Bearer {token}"),) if token else ()

    # Made on first use, since an asyncio channel belongs to the loop that it is made in.
    @cached_property
    def channel(self) -> Any:
        is_local = self.address.startswith(("127.", "localhost:", "[::1]"))
        options = [*_CHANNEL_OPTIONS.items(), ("grpc.enable_http_proxy", int(not is_local))]
        if self.credentials is None:
            return self._grpc.insecure_channel(self.address, options)
        return self._grpc.secure_channel(self.address, self.credentials, options)

    @cached_property
    def _stub(self) -> TopKServiceStub:
        return TopKServiceStub(self.channel)

    @property
    @abstractmethod
    def _grpc(self) -> Any: ...

    @abstractmethod
    async def _reply(self, call: Any) -> Any: ...

    @abstractmethod
    def _replies(self, call: Any) -> AsyncGenerator[Any, None]: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...


class BlockingTransport(Transport):
    _grpc = grpc

    async def _reply(self, call: Any) -> Any:
        return call

    async def _replies(self, call: Any) -> AsyncGenerator[Any, None]:
        for message in call:
            yield message

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


class AsyncTransport(Transport):
    _grpc = grpc.aio

    async def _reply(self, call: Any) -> Any:
        return await call

    async def _replies(self, call: Any) -> AsyncGenerator[Any, None]:
        async for message in call:
            yield message

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
