"""Serves the operations over gRPC. One wrapper does tokens, errors and metrics for them all, since
an interceptor would cost more than a vote does."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import metrics
from topk_server.access import DEFAULT_TENANT, Tokens
from topk_server.errors import Reason, ServiceError
from topk_server.operations import Operations

SERVICE = pb.DESCRIPTOR.services_by_name["TopKService"]

_MESSAGE_BYTES = 2_000  # clients drop trailers above 8 KB, and gRPC may triple each byte

log = structlog.get_logger()

Context = grpc.aio.ServicerContext[bytes, bytes]


def register(server: grpc.aio.Server, operations: Operations, tokens: Tokens) -> None:
    handlers = {method.name: _handler(method, operations, tokens) for method in SERVICE.methods}
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
    )


def _handler(
    method: MethodDescriptor, operations: Operations, tokens: Tokens
) -> "grpc.RpcMethodHandler[bytes, bytes]":
    operation = getattr(operations, re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower())
    parse = getattr(pb, method.input_type.name).FromString
    duration, calls = metrics.RPC_DURATION[method.name], metrics.RPCS[method.name]

    def tenant_of(context: Context) -> str:
        if not tokens.required:
            return DEFAULT_TENANT
        return tokens.tenant(context.invocation_metadata() or ())

    async def answer(
        work: Callable[[bytes, Context], Awaitable[Any]], data: bytes, context: Context
    ) -> Any:
        started, code = time.perf_counter(), "OK"
        try:
            return await work(data, context)
        except asyncio.CancelledError:
            code = "CANCELLED"
            raise
        except Exception as caught:
            error = _for_caller(caught, method)
            code = error.code.name
        finally:
            calls[code].inc()
            duration.observe(time.perf_counter() - started)
        trailers = {"topk-reason": error.reason.value, "topk-field": error.field}
        message = error.message.encode()[:_MESSAGE_BYTES].decode(errors="ignore")
        return await context.abort(error.code, message, tuple(t for t in trailers.items() if t[1]))

    async def unary(data: bytes, context: Context) -> bytes:
        reply: Message = await operation(tenant_of(context), parse(data))
        return reply.SerializeToString()

    async def stream(data: bytes, context: Context) -> None:
        replies: AsyncIterator[Message] = operation(tenant_of(context), parse(data))
        async for reply in replies:
            tenant_of(context)  # a token that has been withdrawn ends the stream
            await context.write(reply.SerializeToString())

    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(partial(answer, stream))
    return grpc.unary_unary_rpc_method_handler(partial(answer, unary))


def _for_caller(error: Exception, method: MethodDescriptor) -> ServiceError:
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, DecodeError):
        return ServiceError(Reason.INVALID_FIELD, f"not a valid {method.input_type.name}")
    if isinstance(error, grpc.aio.BaseError):  # the caller has left in mid-stream
        return ServiceError(Reason.TRY_AGAIN, "the stream was broken off")
    log.error("call failed", method=method.name, exc_info=error)
    return ServiceError(Reason.INTERNAL, "the server has met a fault, and has logged it")
