"""The fixed limits on requests, which the proto states too. The rest are settings."""

from collections.abc import Mapping, Sized

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.errors import invalid, too_large

MESSAGE_BYTES = 64 << 20
ID_BYTES = 256  # also a voter, a request id, a label's key and its value
LABEL_BYTES = 1_024
DETAIL_BYTES = 16_384
LABELS = 16
BATCH = 10_000
PAGE_BYTES = 3 << 20  # below the 4 MiB that gRPC clients accept by default

_DEFAULT_WAIT, _LONGEST_WAIT = 2.0, 60.0


def check_text(field: str, text: str, limit: int = ID_BYTES) -> None:
    if (size := len(text.encode())) > limit:
        raise too_large(field, size, limit, "bytes")


def check_batch(field: str, batch: Sized, limit: int = BATCH) -> None:
    if len(batch) > limit:
        raise too_large(field, len(batch), limit, "entries")


def check_labels(labels: Mapping[str, str]) -> None:
    check_batch("labels", labels, LABELS)
    for key, value in labels.items():
        check_text("labels", key)
        check_text("labels", value)


def page_size(asked: int, default: int = 1_000, most: int = BATCH) -> int:
    if asked < 0:
        raise invalid("page_size", f"page_size must not be negative, got {asked}")
    return min(asked or default, most)


def wait_seconds(
    request: pb.GetPromptsRequest
    | pb.GetRoundRequest
    | pb.ReportTalliesRequest
    | pb.CloseRoundRequest,
) -> float:
    if not request.HasField("wait"):
        return _DEFAULT_WAIT
    return min(max(request.wait.seconds + request.wait.nanos / 1e9, 0.0), _LONGEST_WAIT)
