"""The one error that operations raise, and the status code of each of its reasons."""

from enum import StrEnum

from grpc import StatusCode


class Reason(StrEnum):
    """The proto's ErrorReason."""

    INVALID_FIELD = "INVALID_FIELD"
    TOO_LARGE = "TOO_LARGE"
    SELECTION_NOT_FOUND = "SELECTION_NOT_FOUND"
    REQUEST_ID_REUSED = "REQUEST_ID_REUSED"
    WRONG_FEED = "WRONG_FEED"
    SELECTION_ENDED = "SELECTION_ENDED"
    PAGE_EXPIRED = "PAGE_EXPIRED"
    TOO_MANY_SELECTIONS = "TOO_MANY_SELECTIONS"
    TOO_MANY_PROMPTS = "TOO_MANY_PROMPTS"
    STORE_FULL = "STORE_FULL"
    STORE_UNAVAILABLE = "STORE_UNAVAILABLE"
    NEWER_FORMAT = "NEWER_FORMAT"
    TRY_AGAIN = "TRY_AGAIN"
    BAD_TOKEN = "BAD_TOKEN"
    INTERNAL = "INTERNAL"


STATUS_CODES = {
    Reason.INVALID_FIELD: StatusCode.INVALID_ARGUMENT,
    Reason.TOO_LARGE: StatusCode.INVALID_ARGUMENT,
    Reason.SELECTION_NOT_FOUND: StatusCode.NOT_FOUND,
    Reason.REQUEST_ID_REUSED: StatusCode.ALREADY_EXISTS,
    Reason.WRONG_FEED: StatusCode.FAILED_PRECONDITION,
    Reason.SELECTION_ENDED: StatusCode.FAILED_PRECONDITION,
    Reason.PAGE_EXPIRED: StatusCode.ABORTED,
    Reason.TOO_MANY_SELECTIONS: StatusCode.RESOURCE_EXHAUSTED,
    Reason.TOO_MANY_PROMPTS: StatusCode.RESOURCE_EXHAUSTED,
    Reason.STORE_FULL: StatusCode.RESOURCE_EXHAUSTED,
    Reason.STORE_UNAVAILABLE: StatusCode.UNAVAILABLE,
    Reason.NEWER_FORMAT: StatusCode.UNAVAILABLE,
    Reason.TRY_AGAIN: StatusCode.UNAVAILABLE,
    Reason.BAD_TOKEN: StatusCode.UNAUTHENTICATED,
    Reason.INTERNAL: StatusCode.INTERNAL,
}


class ServiceError(Exception):
    """A call has failed. The message is meant for the caller; `field` is the one at fault."""

    def __init__(self, reason: Reason, message: str, field: str = "") -> None:
        super().__init__(reason, message, field)
        self.reason = reason
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return self.message

    @property
    def code(self) -> StatusCode:
        return STATUS_CODES[self.reason]


class Gone(ServiceError):
    """The selection does not exist, or is not the one that the caller knew by that id."""

    def __init__(self, selection_id: str) -> None:
        message = (
            f"there is no selection {selection_id[:64]!r}: it may have expired or been deleted"
        )
        super().__init__(Reason.SELECTION_NOT_FOUND, message, "selection_id")


class StartupError(Exception):
    """The server cannot start; the message says why."""


def invalid(field: str, message: str) -> ServiceError:
    return ServiceError(Reason.INVALID_FIELD, message, field)


def too_large(field: str, size: int, limit: int, unit: str) -> ServiceError:
    message = f"{field} has {size:,} {unit}; the limit is {limit:,}"
    return ServiceError(Reason.TOO_LARGE, message, field)


def reused() -> ServiceError:
    message = "request_id was used before, with other contents"
    return ServiceError(Reason.REQUEST_ID_REUSED, message, "request_id")


def ended() -> ServiceError:
    return ServiceError(Reason.SELECTION_ENDED, "the selection has ended")
