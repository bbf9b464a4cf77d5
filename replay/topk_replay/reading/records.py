"""JSON and JSON Lines. All JSON is first put as one record to a line."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

import msgspec
import polars as pl

from topk_replay.reading.sources import BLOCK_SIZE, Table, next_lines, refuse

_MOST_CUTS_TRIED = 500
_OPTIONAL_KEYS = ("valid", "is_valid", "invalid", "excluded", "count", "weight", "voter")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{\]"]|-?[\d.]+\s*,))')
_REMARK = re.compile(r"\s*(```|//|#).*\n")
_TWO_RECORDS = re.compile(r"\s*\{.*\}\s*?\n\s*\{")
_RECORD_END = re.compile(r"\}\s*,")


def is_json(head: str) -> bool:
    if (remark := _REMARK.match(head)) and _JSON_START.match(head, remark.end()):
        refuse(f"JSON allows no comment or code fence, such as {remark[0].strip()[:40]!r}")
    return _JSON_START.match(head) is not None


def json_table(stream: IO[str], head: str) -> Table:
    if is_array(head):
        return _records("JSON", _array_blocks(stream, head))
    if _TWO_RECORDS.match(head):
        return _records("JSON Lines", chain([head], iter(lambda: next_lines(stream), "")))
    return _records("JSON", iter([_document_as_lines(head + stream.read())]))


def _records(format: str, blocks: Iterator[str]) -> Table:
    """JSON objects, one to a line. The first block shows which keys there are."""
    head = next(blocks)
    columns = _keys(head, 1)
    if not columns:
        refuse("the file holds no records")

    def batches(wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        schema, record = {columns[at]: pl.String for at in wanted}, 1
        for block in filter(str.strip, chain([head], blocks)):
            if record > 1 and (key := _late_key(block, columns, record)):
                refuse(
                    f"the key {key!r} first appears after record {record - 1:,}; "
                    "add it to the first record, even as null"
                )
            try:
                batch = pl.read_ndjson(block.encode(), schema=schema)
            except pl.exceptions.ComputeError:
                batch = pl.read_ndjson(
                    _as_lines(_parse_lines(block, record)).encode(), schema=schema
                )
            batch.columns = [str(at) for at in wanted]
            yield batch
            record += batch.height

    return Table(format, columns, batches)


def _keys(block: str, first: int) -> list[str]:
    try:
        records = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines(block)
    except msgspec.DecodeError:
        records = _parse_lines(block, first)
    return list(dict.fromkeys(chain.from_iterable(records)))


def _late_key(block: str, known: list[str], first: int) -> str | None:
    """A key that would change the result, and that only some records carry."""
    spelled = [f'"{key}"' for key in _OPTIONAL_KEYS if key not in known]
    if not spelled or not pl.Series([block]).str.contains_any(spelled).item():
        return None
    return next((k for k in _keys(block, first) if k in _OPTIONAL_KEYS and k not in known), None)


def is_array(head: str) -> bool:
    found = _JSON_START.match(head)
    return found is not None and found[1].startswith("[")


def _array_blocks(stream: IO[str], text: str) -> Iterator[str]:
    """A JSON array as blocks of lines. A cut is between records if the text before it parses."""
    while more := stream.read(BLOCK_SIZE):
        tail = max(len(text) - BLOCK_SIZE // 16, 0)
        cuts = [found.span() for found in _RECORD_END.finditer(text, tail)]
        for start, end in reversed(cuts[-_MOST_CUTS_TRIED:]):
            if (lines := _array_as_lines(text[: start + 1] + "]")) is not None:
                yield lines
                text = "[" + text[end:] + more
                break
        else:
            text += more + stream.read()
    yield _array_as_lines(text) or _document_as_lines(text)


def _array_as_lines(text: str) -> str | None:
    try:
        records = msgspec.json.decode(text.replace("\n", " "), type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return None
    return b"\n".join(records).decode()


def _document_as_lines(text: str) -> str:
    """A list of records, an object that holds one such list, or an object of columns."""
    document = parse_json(text, "")
    if isinstance(document, list):
        return _as_lines(document)
    values = list(document.values())
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) == 1:
        return _as_lines(tables[0])
    columns = [list(v.values()) if isinstance(v, dict) else v for v in values]
    if not any(isinstance(column, list) for column in columns):
        return _as_lines([document])
    if tables or not all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        refuse("the JSON must be a list of records, or an object with exactly one such list")
    return _as_lines([dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)])


def _parse_lines(block: str, first: int) -> list[Any]:
    records = []
    for number, line in enumerate(filter(str.strip, block.split("\n")), first):
        records.append(parse_json(line, f"record {number:,} is "))
        if not isinstance(records[-1], dict):
            refuse(f"record {number:,} is not a JSON object with named fields")
    return records


def parse_json(text: str, subject: str) -> Any:
    """Slower than polars, but it says where an error is, and takes the NaN that Python writes."""
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        refuse(f"{subject}not valid JSON ({error})")


def _as_lines(records: list[Any]) -> str:
    return msgspec.json.Encoder().encode_lines(records).decode()
