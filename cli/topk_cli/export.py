"""`topk export`: a selection's votes, as a file that spreadsheets and `topk rank` both read."""

import csv
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

import click

from topk_cli.connect import with_client
from topk_cli.live import selection_argument

if TYPE_CHECKING:
    from topk_client import RecordedVote, TopKClient

Row = tuple[int, int, str, str, str, int, str, str]

_FORMAT_VERSION = 1
_COLUMNS = ("topk_export", "round", "left", "right", "winner", "count", "voter", "time")

# What a spreadsheet would run (=1+1) or retype (007, TRUE, MARCH1).
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d",
    re.IGNORECASE,
)


@click.command()
@selection_argument
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="The file to write. Default: standard output.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "jsonl"]),
    help="Default: jsonl for a file named *.jsonl, else csv.",
)
@with_client
def export(client: "TopKClient", selection_id: str, output: str, kind: str | None) -> None:
    """Write a selection's votes as CSV or JSON Lines.

    In CSV, an id that a spreadsheet would run or retype gets an apostrophe in front, which
    `topk rank` takes off again. JSON Lines holds every id as it is.
    """
    as_lines = kind == "jsonl" if kind else output.lower().endswith(".jsonl")
    write = _write_json_lines if as_lines else _write_csv
    # A broken export must neither pass for a whole one nor replace an earlier file.
    with TemporaryFile("w+", encoding="utf-8", newline="") as draft:
        write(draft, _rows(client.export(selection_id)))
        draft.seek(0)
        with click.open_file(output, "wb") as target:
            shutil.copyfileobj(draft.buffer, target)


def _rows(votes: Iterable["RecordedVote"]) -> Iterator[Row]:
    iso = lru_cache(1)(lambda time: time.isoformat())
    for left, right, choice, repeats, number, voter, time in votes:
        yield _FORMAT_VERSION, number, left, right, choice, repeats, voter, iso(time)


def _write_csv(file: IO[str], rows: Iterable[Row]) -> None:
    file.write("\ufeff" + ",".join(_COLUMNS) + "\r\n")  # Excel needs the mark to read UTF-8
    text = cache(lambda cell: f"'{cell}" if _NOT_PLAIN_TEXT.match(cell) else cell)
    # Quoted, so that a spreadsheet that also splits at semicolons or tabs keeps each cell whole.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        (version, number, text(left), text(right), choice, repeats, text(voter), time)
        for version, number, left, right, choice, repeats, voter, time in rows
    )


def _write_json_lines(file: IO[str], rows: Iterable[Row]) -> None:
    file.writelines(json.dumps(dict(zip(_COLUMNS, row, strict=True))) + "\n" for row in rows)
