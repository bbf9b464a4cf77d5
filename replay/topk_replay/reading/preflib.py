"""Reads PrefLib's orders (.soc, .soi, .toc and .toi) as each voter's ratings."""

import hashlib
import re

import numpy as np
import polars as pl

from topk_replay.reading.cells import ItemIds, tidy
from topk_replay.reading.parts import FileReading, Part
from topk_replay.reading.ratings import MOST_PAIRS
from topk_replay.reading.sources import refuse

_MARK = re.compile(r"^\s*#\s*(NUMBER ALTERNATIVES|ALTERNATIVE NAME \d+)\s*:", re.M | re.I)
_SUFFIX = re.compile(r"\.[st]o[ci](\.gz)?$", re.I)
_FIELD = re.compile(r"#\s*([^:]*?)\s*:(.*)")
_NUMBER = r"\d{1,12}"
_PLACE = rf"(?:{_NUMBER}|\{{(?:{_NUMBER}(?:,{_NUMBER})*)?\}})"
_ORDER = re.compile(rf"({_NUMBER}):({_PLACE}(?:,{_PLACE})*),?")
_SPACES_AROUND_MARKS = re.compile(r"\s*([:,{}])\s*")


def is_preflib(path: str, head: str) -> bool:
    return bool(_SUFFIX.search(path) or _MARK.search(head, 0, 10_000))


def read_preflib(text: str, ids: ItemIds) -> Part:
    """An item that a voter did not rank is compared with nothing for that voter."""
    fields: dict[str, str] = {}
    orders: list[tuple[int, list[int], list[int]]] = []
    for number, line in enumerate(map(tidy, text.split("\n")), 1):
        if field := _FIELD.match(line):
            fields[field[1].upper()] = field[2].strip()
        elif line and not line.startswith("#"):
            orders.append(_order(line, number))
    _check_header(fields, sum(count for count, _, _ in orders))
    if sum(count * len(ranked) for count, ranked, _ in orders) > MOST_PAIRS:
        refuse(f"the orders give more than the limit of {MOST_PAIRS:,} votes")
    names = _names(fields, {item for _, ranked, _ in orders for item in ranked})
    number_of = dict(zip(names, ids.number(list(names.values())).tolist(), strict=True))
    orders.sort()  # so that voters are numbered alike whatever the order of the lines
    frame = pl.DataFrame(
        [(count, [number_of[i] for i in ranked], places) for count, ranked, places in orders],
        {"count": pl.Int64, "item": pl.List(pl.Int32), "rating": pl.List(pl.Float64)},
        orient="row",
    )
    # The voters of one file are not those of another.
    salt = int.from_bytes(hashlib.sha256(repr((names, orders)).encode()).digest()[:7])
    voters = frame[np.repeat(np.arange(len(orders)), frame["count"].to_numpy())].select(
        "item", "rating", voter=pl.int_range(pl.len(), dtype=pl.UInt64) + salt
    )
    return Part(
        FileReading("PrefLib", "rankings", {}, len(orders), {}),
        voters.explode("item", "rating"),
        listed=list(number_of.values()),
    )


def _order(line: str, number: int) -> tuple[int, list[int], list[int]]:
    """How many voters gave an order, its items, and a rating for each that falls with its place."""
    found = _ORDER.fullmatch(_SPACES_AROUND_MARKS.sub(r"\1", line))
    if not found:
        refuse(f"line {number:,} is not an order such as '3: 2,{{1,4}},3': it holds {line[:60]!r}")
    ranked, ratings = [], []
    for place, tied in enumerate(re.findall(_PLACE, found[2])):
        for item in filter(None, tied.strip("{}").split(",")):
            ranked.append(int(item))
            ratings.append(-place)
    if len(set(ranked)) < len(ranked):
        refuse(f"line {number:,} ranks an item twice")
    return int(found[1]), ranked, ratings


def _check_header(fields: dict[str, str], voters: int) -> None:
    kind = fields.get("DATA TYPE", "soc").lower()
    if kind not in ("soc", "soi", "toc", "toi"):
        refuse(f"PrefLib's {kind!r} type is not read; use soc, soi, toc or toi")
    if not voters:
        refuse("there are no orders below the header")
    stated = fields.get("NUMBER VOTERS", "")
    if stated.isdecimal() and int(stated) != voters:
        refuse(f"NUMBER VOTERS says {stated} but the orders add up to {voters}; is the file whole?")


def _names(fields: dict[str, str], ranked: set[int]) -> dict[int, str]:
    names = {
        int(found[1]): name or found[1]
        for key, name in fields.items()
        if (found := re.fullmatch(rf"ALTERNATIVE NAME ({_NUMBER})", key))
    } or {item: str(item) for item in ranked}
    if unnamed := ranked - names.keys():
        refuse(f"an order holds item {min(unnamed)}, which has no ALTERNATIVE NAME")
    if len(set(names.values())) < len(names):
        names = {item: f"{name} ({item})" for item, name in names.items()}
    return dict(sorted(names.items()))
