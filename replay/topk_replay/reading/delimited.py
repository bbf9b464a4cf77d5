"""CSV and TSV, with whatever separator splits the header and whatever stands above it."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, TypeAlias

import polars as pl

from topk_replay.reading.sources import Table, next_lines, refuse

# Whether a row, given the row below it, holds the names of the columns.
IsHeader: TypeAlias = Callable[[list[str], list[str]], bool]

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 30  # rows

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole conversation


def delimited_table(stream: IO[str], head: str, is_header: IsHeader) -> Table:
    header = find_header(head, is_header) or _first_full_row(head)
    width = len(header.cells)
    # One spare column shows up the rows that have too many cells.
    schema = {str(at): pl.String for at in range(width + 1)}

    def batches(wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        names, row = [str(at) for at in {*wanted, width}], header.number + 1
        for block in _whole_rows(stream, head[header.end :]):
            batch = _parse_rows(block, header.separator, schema, names, row)
            spilled = batch[str(width)].str.strip_chars().fill_null("") != ""
            if width not in wanted and spilled.any():
                refuse(
                    f"row {row + spilled.arg_true()[0]:,} has more cells than the header's {width};"
                    f" put quotes around a value that holds {header.separator!r}"
                )
            yield batch.select(map(str, wanted))
            row += batch.height

    name = "TSV" if header.separator == "\t" else "CSV"
    return Table(name, header.cells, batches, header.number + 1, header.separator)


@dataclass(frozen=True)
class Row:
    number: int
    separator: str
    cells: list[str]
    below: list[str]
    end: int  # offset in the text

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def _top_rows(head: str) -> list[Row]:
    """The first rows as each separator would split them, top first and then widest first."""
    found = []
    for separator in _SEPARATORS:
        text = io.StringIO(head)
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        rows = [([c.strip() for c in row], text.tell()) for row in islice(reader, _HEADER_WITHIN)]
        for number, (cells, end) in enumerate(rows, 1):
            below = next((row for row, _ in rows[number:] if row and row[0]), [])
            found.append(Row(number, separator, cells, below, end))
    return sorted(found, key=lambda row: (row.number, -row.filled))


def find_header(head: str, is_header: IsHeader) -> Row | None:
    return next((row for row in _top_rows(head) if is_header(row.cells, row.below)), None)


def _first_full_row(head: str) -> Row:
    rows = _top_rows(head)
    most = max(row.filled for row in rows)
    return next(row for row in rows if 3 * row.filled >= 2 * most)


def _whole_rows(stream: IO[str], block: str) -> Iterator[str]:
    """Blocks that do not end inside a quoted cell."""
    while block := block or next_lines(stream):
        parts, quotes = [block], block.count('"')
        while quotes % 2 and (line := stream.readline()):
            parts.append(line)
            quotes += line.count('"')
        yield "".join(parts)
        block = ""


def _parse_rows(
    block: str, separator: str, schema: dict[str, Any], names: list[str], first_row: int
) -> pl.DataFrame:
    def parse(text: str) -> pl.DataFrame:
        return (
            pl.scan_csv(
                text.encode(),
                has_header=False,
                separator=separator,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
            )
            .select(names)
            .collect()
        )

    if '"' not in block or f'{separator} "' not in block:
        try:
            return parse(block)
        except pl.exceptions.ComputeError:
            pass
    # polars takes only strict quoting; the csv module also takes `a, "b"` and `12" vinyl`.
    reader = csv.reader(io.StringIO(block), delimiter=separator, skipinitialspace=True, strict=True)
    strict = io.StringIO()
    writer = csv.writer(strict, delimiter=separator, lineterminator="\n")
    try:
        for row in reader:
            writer.writerow(row)
            first_row += 1
    except csv.Error as error:
        refuse(f"row {first_row:,} has a quote that is not closed where its cell ends ({error})")
    return parse(strict.getvalue())
