"""CSV, TSV, JSON, JSON Lines and Parquet, told apart by content, as batches of text cells.

polars parses one block at a time, so memory does not grow with the columns that are not used.
"""

import io
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any

import polars as pl

from topk_replay.reading.cells import plain
from topk_replay.reading.delimited import IsHeader, delimited_table, find_header
from topk_replay.reading.records import is_array, is_json, json_table, parse_json
from topk_replay.reading.sources import BLOCK_SIZE, Table, opened, refuse


def read_table(
    path: str, headers: Collection[str], encoding: str = "utf-8", *, title_rows: bool = True
) -> pl.DataFrame:
    """A whole table under plain column names, with its cells stripped and no blank rows.

    Text in which no row holds one of `headers` becomes one column, `line`; without `title_rows`,
    only the first row may. A JSON array of plain values becomes one column, `id`.
    """

    def is_header(row: list[str], _below: list[str]) -> bool:
        return any(plain(cell) in headers for cell in row)

    def has_header(text: str) -> bool:
        top = text if title_rows else text.lstrip().partition("\n")[0]
        return find_header(top, is_header) is not None

    with opened(path, encoding) as stream:
        head = first_block(stream)
        if head is not None and is_array(head) and not head.lstrip("[ \t\n").startswith("{"):
            frame = _plain_values(parse_json(head + str(stream.read()), ""))
        elif head is not None and not is_json(head) and not has_header(head):
            frame = pl.DataFrame({"line": (head + str(stream.read())).split("\n")})
        else:
            frame = _whole(open_table(stream, head, is_header))
    frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def first_block(stream: IO[Any]) -> str | None:
    """The start of a text file; None for Parquet."""
    if not isinstance(stream, io.TextIOBase):
        return None
    head: str = stream.read(BLOCK_SIZE)
    if not head.strip():
        refuse("the file is empty")
    # A JSON array may be one enormous line.
    return head if is_array(head) else head + stream.readline()


def open_table(stream: IO[Any], head: str | None, is_header: IsHeader) -> Table:
    if head is None:
        return _parquet_table(stream)
    return json_table(stream, head) if is_json(head) else delimited_table(stream, head, is_header)


def _parquet_table(stream: IO[bytes]) -> Table:
    scan = pl.scan_parquet(stream)

    def batches(wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        cells = scan.select(pl.nth(at).cast(pl.String).alias(str(at)) for at in wanted)
        return iter(cells.collect_batches(chunk_size=250_000))

    return Table("Parquet", scan.collect_schema().names(), batches)


def _whole(table: Table) -> pl.DataFrame:
    """Of columns with the same plain name, the first is kept."""
    names = [plain(name) for name in table.columns]
    wanted = {str(names.index(name)): name for name in names if name}
    empty = pl.DataFrame(schema=dict.fromkeys(wanted, pl.String))
    return pl.concat([empty, *table.batches([int(at) for at in wanted])]).rename(wanted)


def _plain_values(values: list[Any]) -> pl.DataFrame:
    if any(isinstance(value, list | dict) for value in values):
        refuse("a JSON array must hold either plain values or objects with named fields")
    return pl.DataFrame({"id": [None if v is None else str(v) for v in values]}, {"id": pl.String})
