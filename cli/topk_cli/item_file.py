"""Reads the items of `topk create` from a plain list or a table."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import NoReturn

import polars as pl

from topk_client import Item
from topk_engine import InvalidInput
from topk_replay.reading.cells import numbers, plain, tidy
from topk_replay.reading.tables import read_table

# The usual names of each field's column, likeliest first.
_USUAL_NAMES = {
    "id": ("id", "item id", "product id", "sku", "item"),
    "label": ("label", "name", "title"),
    "text": ("text", "description"),
    "image": ("image", "image url", "picture", "photo"),
    "payload": ("payload",),
    "score": ("prior score",),
}
_FOOTERS = {"total", "totals", "grand total", "sum", "```"}
_TABLE_SUFFIXES = {".csv", ".tsv"}


@dataclass(frozen=True)
class ItemFile:
    items: list[Item]
    understood: str  # how the file was read, in a few words


def read_items(
    path: str, named: Mapping[str, str], no_header: bool, encoding: str, decimal: str | None
) -> ItemFile:
    """`named` gives the columns of those fields whose names are not the usual ones."""
    is_table = not _TABLE_SUFFIXES.isdisjoint(PurePath(path.lower()).suffixes)
    headers = {plain(name) for name in named.values()}.union(*_USUAL_NAMES.values())
    frame = read_table(path, () if no_header else headers, encoding, title_rows=is_table)
    if is_table and frame.width == 1 and frame.columns != ["line"]:
        # In a lone column, what lies above a word such as "name" may well be items.
        frame = read_table(path, headers, encoding, title_rows=False)
    if frame.columns == ["line"] and "line" not in headers:
        if named:
            _refuse(path, f"no header names the column {next(iter(named.values()))!r}")
        ids = _listed_ids(
            path, [line for line in map(tidy, frame["line"]) if line], is_table, no_header
        )
        return ItemFile([Item(item) for item in ids], f"one to a line, the first being {ids[0]!r}")

    columns = _choose_columns(path, frame.columns, named)
    understood = [f"{field} from the column {name!r}" for field, name in columns.items()]
    if "id" not in columns:
        understood.insert(0, "ids from the labels" if "label" in columns else "ids by row number")
    if unused := [name for name in frame.columns if name not in columns.values()]:
        understood.append(f"not used: {', '.join(map(repr, unused))}")
    return ItemFile(_table_items(path, frame, columns, decimal), "; ".join(understood))


def _listed_ids(path: str, lines: list[str], is_table: bool, no_header: bool) -> list[str]:
    if not lines:
        _refuse(path, "it holds no items")
    if not no_header and (is_table or any(all(s in line for line in lines) for s in ",;\t")):
        _refuse(
            path,
            f"cannot tell whether {lines[0]!r} is a header or an item: name the ids' column with"
            " --id-column, or give --no-header if each line is one item",
        )
    if not is_table:
        return lines
    rows = [[cell.strip() for cell in row if cell.strip()] for row in csv.reader(lines)]
    if wide := [row for row in rows if len(row) > 1]:
        _refuse(path, f"the row {wide[0]} has several cells: add a header, such as id,label")
    return [row[0] for row in rows if row] or _refuse(path, "it holds no items")


def _choose_columns(path: str, present: list[str], named: Mapping[str, str]) -> dict[str, str]:
    taken = {plain(name) for name in named.values()}
    if missing := taken.difference(present):
        _refuse(path, f"there is no column {min(missing)!r}; it has {', '.join(present)}")
    columns = {}
    for field, usual in _USUAL_NAMES.items():
        if field in named:
            columns[field] = plain(named[field])
        elif found := [name for name in usual if name in present and name not in taken]:
            columns[field] = found[0]
    if columns.keys() <= {"payload", "score"}:
        _refuse(path, f"name the ids' column with --id-column; it has {', '.join(present)}")
    return columns


def _table_items(
    path: str, frame: pl.DataFrame, columns: Mapping[str, str], decimal: str | None
) -> list[Item]:
    if frame.is_empty():
        _refuse(path, "it has a header but no items")
    cells = {field: list(map(tidy, frame[name].fill_null(""))) for field, name in columns.items()}
    ids = cells.get("id") or cells.get("label") or [str(at + 1) for at in range(frame.height)]
    if "" in ids:
        at = ids.index("")
        values = ", ".join(filter(None, frame.row(at)))
        _refuse(path, f"item {at + 1:,} has no id: {values[:80]}")
    if ids[-1].casefold().rstrip(":") in _FOOTERS and frame.row(-1).count(None) > frame.row(
        0
    ).count(None):
        _refuse(path, f"the last row, {ids[-1]!r}, looks like a footer: remove it or fill it in")
    shown = (cells.get(field, [""] * len(ids)) for field in ("label", "text", "image", "payload"))
    scores = [None] * len(ids)
    if "score" in columns:
        column = frame[columns["score"]]
        scores = numbers(column, decimal, None, lambda at: f"the score of {ids[at]!r}").to_list()
    return [Item(*row) for row in zip(ids, *shown, scores, strict=True)]


def _refuse(path: str, message: str) -> NoReturn:
    raise InvalidInput("file", f"{'standard input' if path == '-' else path}: {message}")
