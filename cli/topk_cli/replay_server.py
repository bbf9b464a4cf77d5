"""A selection on a running server, made to look like one in this process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from msgspec import structs

from topk_client import TopKClient, TopKError
from topk_engine import AllowedPairs, Round, Settings
from topk_engine.arrays import Ints
from topk_replay.replaying.driver import Session


class _Served:
    def __init__(self, client: TopKClient, selection_id: str, items: list[str]) -> None:
        self._client, self._id = client, selection_id
        self._index = {item: at for at, item in enumerate(items)}

    def ask(self) -> Round | None:
        if (opened := self._client.round(self._id)) is None:
            return None
        self._open, index = opened, self._index
        rows = [(index[a], index[b], repeats) for a, b, repeats in opened.comparisons]
        first, second, repeats = np.array(rows, np.int64).T
        return Round(first, second, repeats)

    def tell(self, first_wins: Ints, second_wins: Ints, ties: Ints) -> None:
        counts = np.column_stack([first_wins, second_wins, ties]).tolist()
        tallies = [
            (a, b, won, lost, tied)
            for (a, b, _), (won, lost, tied) in zip(self._open.comparisons, counts, strict=True)
            if won + lost + tied
        ]
        self._client.report(self._id, self._open.number, tallies, close_round=True)

    def result(self) -> object:
        return self._client.get(self._id).result


@contextmanager
def on_server(
    client: TopKClient, items: list[str], settings: Settings, pairs: AllowedPairs | None
) -> Iterator[Session]:
    """The selection is deleted afterwards: simulated votes have no place among real ones."""
    allowed = []
    if pairs is not None:
        columns = [pairs.first, pairs.second, *([] if pairs.most is None else [pairs.most])]
        allowed = [(items[a], items[b], *most) for a, b, *most in np.column_stack(columns).tolist()]
    selection = client.create(
        items,
        **structs.asdict(settings),
        pairs=allowed,
        feed="tallies",
        labels={"source": "replay"},
    )
    try:
        yield _Served(client, selection.id, items)
    finally:
        with suppress(TopKError):  # it expires by itself, and the first error matters more
            client.delete(selection.id)
