"""The errors that the client raises."""

from collections.abc import Iterable
from typing import cast

import grpc


class TopKError(Exception):
    """A failed call.

    `reason` is the service's stable name for the cause, such as "SELECTION_NOT_FOUND", and `field`
    names the field at fault. Either is empty where there is none.
    """

    def __init__(self, message: str, reason: str = "", field: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        self.field = field


class InvalidRequest(TopKError, ValueError):
    """A value cannot be used, or is past a limit."""


class NotFound(TopKError):
    """The tenant has no such selection, or it has expired."""


class Conflict(TopKError):
    """The call does not fit the selection as it is, or its request id was used for another."""


class AccessDenied(TopKError):
    """The token is missing or unknown."""


class LimitReached(TopKError):
    """A quota is used up, or the store is full."""


class Unavailable(TopKError):
    """Every attempt failed. The call may have taken effect all the same."""


class DeadlineExceeded(TopKError):
    """No reply came in time. The call may have taken effect all the same."""


_KINDS: dict[grpc.StatusCode, type[TopKError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequest,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.ALREADY_EXISTS: Conflict,
    grpc.StatusCode.FAILED_PRECONDITION: Conflict,
    grpc.StatusCode.ABORTED: Conflict,
    grpc.StatusCode.UNAUTHENTICATED: AccessDenied,
    grpc.StatusCode.PERMISSION_DENIED: AccessDenied,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitReached,
    grpc.StatusCode.UNAVAILABLE: Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceeded,
}


def from_rpc(error: grpc.RpcError, address: str) -> TopKError:
    kind = _KINDS.get(error.code(), TopKError)
    # Through iter, because older asyncio metadata only half behaves as a mapping.
    trailers = dict(iter(cast(Iterable[tuple[str, str]], error.trailing_metadata() or ())))
    message, reason = error.details() or error.code().name, trailers.get("topk-reason", "")
    if kind in (Unavailable, DeadlineExceeded) and not reason:
        message = f"no answer from the service at {address}: {message}"
    return kind(message, reason, trailers.get("topk-field", ""))
