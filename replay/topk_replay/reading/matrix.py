"""Reads a win-count matrix: a cell counts the times its row beat its column, a tie as a half."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from topk_engine.arrays import Floats
from topk_replay.log import MOST_VOTES
from topk_replay.reading.cells import ItemIds, likeness, numbers, plain, tidy
from topk_replay.reading.options import ReadOptions
from topk_replay.reading.parts import FileReading, Part
from topk_replay.reading.rows import one_row_per_outcome
from topk_replay.reading.sources import Table, refuse

_SHAPE = "a win-count matrix (each row's wins; two ties look like a win and a loss)"
_MARGINS = {"", "total", "totals", "sum", "all"}


def starts_matrix(header: list[str], below: list[str]) -> bool:
    numeric = sum(cell[:1].isdigit() for cell in below[1:])
    return 2 * numeric >= len(below) - 1 > 1 and likeness(below[0]) in map(likeness, header)


def read_matrix(table: Table, options: ReadOptions, ids: ItemIds) -> Part | None:
    """None if the first column does not name the others."""
    header = [tidy(name) for name in table.columns]
    # R writes no name above the first column, so its rows have one cell more than its header.
    batches = list(table.batches(range(len(header) + bool(table.separator))))
    if not batches:
        return None
    cells = pl.concat(batches)
    rows = [tidy(text or "") for text in cells[:, 0]]
    if header[0] and header[0] in rows and table.separator and cells[:, -1].is_not_null().any():
        header.insert(0, "")
    spelled = {likeness(name): name for name in rows} | {name: name for name in rows}
    columns = ["", *(spelled.get(name, spelled.get(likeness(name), name)) for name in header[1:])]
    names = [name for name in dict.fromkeys(columns) if name and spelled.get(name) == name]
    if len(names) > 2 and plain(names[-1]) in _MARGINS:
        names.pop()
    if 2 * len(names) < max(len(columns) - 1, 3):
        return None
    row_of = _places(rows, names, "row", lambda at: cells[at].transpose()[1:, 0])
    column_of = _places(columns, names, "column", cells.to_series)
    wins = _values(cells[row_of, column_of], table, options, row_of, column_of)
    np.fill_diagonal(wins, 0)
    _check_counts(wins, names)
    first, second = np.nonzero(np.triu(wins + wins.T))
    number = ids.number(names)
    tallies = {
        "left": number[first],
        "right": number[second],
        "left_count": np.floor(wins[first, second]),
        "right_count": np.floor(wins[second, first]),
        "tie_count": 2 * (wins[first, second] % 1),
    }
    return Part(
        FileReading(table.format, _SHAPE, {}, len(names), {}),
        one_row_per_outcome(pl.DataFrame(tallies)),
        listed=number.tolist(),
    )


def _places(
    found: list[str], names: list[str], kind: str, cells_at: Callable[[int], pl.Series]
) -> list[int]:
    """Where each item's row, or column, is. Others are passed over if they hold no counts."""
    times, wanted = Counter(found), set(names)
    for at, name in enumerate(found):
        if name in wanted and times[name] > 1:
            refuse(f"the matrix has {times[name]} {kind}s for {name!r}")
        if name in wanted or plain(name) in _MARGINS:
            continue
        if cells_at(at).str.strip_chars().cast(pl.Float64, strict=False).is_not_null().any():
            refuse(f"the matrix needs a row and a column for {name!r}, and has only a {kind}")
    place = {name: at for at, name in enumerate(found)}
    return [place[name] for name in names]


def _values(
    cells: pl.DataFrame, table: Table, options: ReadOptions, rows: list[int], columns: list[int]
) -> Floats:
    def where(index: int) -> str:
        column, row = divmod(index, len(rows))
        return f"{table.place(rows[row])}, cell {columns[column] + 1}"

    texts = pl.concat(cells.get_columns(), rechunk=True).replace(["x", "X"], None)
    values = numbers(texts, options.decimal, table.separator, where).fill_null(0)
    return values.to_numpy().reshape(len(columns), len(rows)).T.copy()


def _check_counts(wins: Floats, names: list[str]) -> None:
    bad = (wins < 0) | (wins > MOST_VOTES) | (2 * wins % 1 != 0) | ((wins + wins.T) % 1 != 0)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        refuse(
            f"{names[row]!r} has {wins[row, column]:g} wins over {names[column]!r} and "
            f"{wins[column, row]:g} losses; a matrix must count votes, with a tie as a half to each"
        )
