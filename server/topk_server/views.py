"""A stored selection as the API shows it."""

from google.protobuf.timestamp_pb2 import Timestamp

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.store.head import Books, Head, Phase

STATES = {
    Phase.COLLECTING: pb.STATE_COLLECTING,
    Phase.PLANNING: pb.STATE_PLANNING,
    Phase.SEALED: pb.STATE_PLANNING,
    Phase.DONE: pb.STATE_DONE,
}


def timestamp(millis: int) -> Timestamp:
    return Timestamp(seconds=millis // 1000, nanos=millis % 1000 * 1_000_000)


def round_progress(head: Head, books: Books) -> pb.RoundProgress:
    is_open = head.phase is Phase.COLLECTING
    return pb.RoundProgress(
        number=head.round,
        pairs=books.pairs,
        asked=books.asked,
        answered=head.received if is_open else books.answered,
        open_time=timestamp(books.opened_at),
        deadline=timestamp(head.deadline) if is_open else None,
        close_time=None if is_open else timestamp(books.closed_at),
    )


def selection(head: Head, books: Books, *stored: bytes) -> pb.Selection:
    """`stored` are serialised parts of the message, which protobuf merges as it parses them."""
    shown = pb.Selection(
        state=STATES[head.phase],
        votes=head.votes,
        skips=head.skips,
        prompts=head.serial,
        round=round_progress(head, books) if head.round else None,
        end_time=timestamp(head.active_at) if head.phase is Phase.DONE else None,
        expire_time=timestamp(head.expires_at),
    )
    shown.MergeFromString(b"".join(stored))
    return shown
