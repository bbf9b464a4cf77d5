"""A selection's items: the ids, which prompts need, apart from the details, which few do."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from msgspec import msgpack

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine.arrays import Ints
from topk_server import limits
from topk_server.errors import invalid, too_large

_DECODER = msgpack.Decoder(tuple[tuple[str, ...], bytes])


class Catalog:
    """Item i's details are bytes `bounds[i]` up to `bounds[i + 1]` of the selection's details."""

    def __init__(self, packed: bytes = msgpack.encode(((), bytes(8)))) -> None:
        self.ids, bounds = _DECODER.decode(packed)
        self.bounds = np.frombuffer(bounds, "<i8")

    @cached_property
    def index(self) -> dict[str, int]:
        return {item: at for at, item in enumerate(self.ids)}

    def indices(self, field: str, pairs: Sequence[pb.Tally | pb.AllowedPair]) -> tuple[Ints, Ints]:
        """The item indices of a request's pairs."""
        index = self.index
        first = np.array([index.get(pair.first, -1) for pair in pairs], np.int64)
        second = np.array([index.get(pair.second, -1) for pair in pairs], np.int64)
        for side, found in ("first", first), ("second", second):
            if (found < 0).any():
                at = int(found.argmin())
                name = getattr(pairs[at], side)[: limits.ID_BYTES]
                raise invalid(f"{field}[{at}].{side}", f"{name!r} is not an item of the selection")
        if (first == second).any():
            at = int((first == second).argmax())
            raise invalid(f"{field}[{at}]", f"{field}[{at}] compares an item with itself")
        return first, second

    def extended(self, items: Sequence[pb.Item]) -> tuple[bytes, bytes]:
        """The packed catalog with these items checked and added, and the details to append."""
        details = [
            b"" if _is_bare(item) else _details(f"items[{at}]", item)
            for at, item in enumerate(items)
        ]
        ends = np.array(list(accumulate(map(len, details))), "<i8") + self.bounds[-1]
        ids = [*self.ids, *(item.id for item in items)]
        return msgpack.encode((ids, self.bounds.tobytes() + ends.tobytes())), b"".join(details)


def counts_of(tallies: Iterable[pb.Tally]) -> Ints:
    rows = [(tally.first_wins, tally.second_wins, tally.ties) for tally in tallies]
    return np.array(rows, np.int64).reshape(-1, 3)


def prior_scores_of(items: Sequence[pb.Item]) -> list[float] | None:
    scores = [item.prior_score for item in items if item.HasField("prior_score")]
    if scores and len(scores) < len(items):
        raise invalid("items", "give a prior_score for every item or for none")
    return scores or None


def _is_bare(item: pb.Item) -> bool:
    """Whether it is a short id and nothing else: such a field takes two bytes beside its text."""
    return item.ByteSize() == len(item.id) + 2 <= limits.ID_BYTES


def _details(field: str, item: pb.Item) -> bytes:
    limits.check_text(f"{field}.id", item.id)
    limits.check_text(f"{field}.label", item.label, limits.LABEL_BYTES)
    size = len(f"{item.text}{item.image_url}{item.payload}".encode())
    if size > limits.DETAIL_BYTES:
        raise too_large(field, size, limits.DETAIL_BYTES, "bytes of text, image_url and payload")
    if item.image_url and not item.image_url.lower().startswith(("http://", "https://")):
        raise invalid(
            f"{field}.image_url", f"{field}.image_url must start with http:// or https://"
        )
    rest = pb.Item()
    rest.CopyFrom(item)
    rest.DiscardUnknownFields()
    rest.ClearField("id")
    return rest.SerializeToString()
