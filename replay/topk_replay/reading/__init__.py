"""Reads the files that people have into one `VoteLog`, and says what it understood of them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import Struct

from topk_engine import InvalidInput
from topk_engine.settings import MAX_ITEMS
from topk_replay.log import MOST_VOTES, TIE, Codes, VoteLog
from topk_replay.reading.cells import ItemIds, likeness
from topk_replay.reading.columns import find_layout
from topk_replay.reading.matrix import read_matrix, starts_matrix
from topk_replay.reading.options import ReadOptions
from topk_replay.reading.parts import CLUSTERS, FileReading, Part
from topk_replay.reading.preflib import is_preflib, read_preflib
from topk_replay.reading.ratings import most_rated, votes_from
from topk_replay.reading.rows import read_rows
from topk_replay.reading.sources import opened, refuse
from topk_replay.reading.tables import first_block, open_table

__all__ = ["ReadOptions", "Reading", "read_logs"]


class Reading(Struct, frozen=True):
    files: list[FileReading]
    votes: int
    ties: int
    items: int
    pairs: int  # that have votes
    clusters: dict[str, int]  # how many voters and inputs are named
    notes: list[str]


def read_logs(paths: Sequence[str], options: ReadOptions | None = None) -> tuple[VoteLog, Reading]:
    """Reads files of any mix of shapes; "-" is standard input."""
    options = options or ReadOptions()
    if len({Path(path).resolve() for path in paths}) < len(paths):
        refuse("a file is named twice, which would count its votes twice")
    ids = ItemIds()
    parts = [_read_file(path, options, ids) for path in paths]
    files = [part.reading for part in parts]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    items, index = _index_items(parts, ids.names, options.merge_similar_ids, notes)
    labels = {items[index[item]]: text for part in parts for item, text in part.labels.items()}
    votes = _all_votes([part.frame for part in parts], index, options.most_rated)
    del parts
    if votes.is_empty():
        reasons = ", ".join({reason: None for file in files for reason in file.left_out})
        refuse("the log holds no votes" + (f" (rows were left out: {reasons})" if reasons else ""))
    log = VoteLog.of(items, labels, votes)
    if options.most_rated:
        log = log.among(np.union1d(log.first, log.second))
    alone = {name for name, codes in log.clusters.items() if (codes == 1).all()}
    if "input" in alone:
        notes.append("All votes are on one input, so the results are about it alone.")
        del log.clusters["input"]
    if "voter" in alone:
        notes.append(
            "All votes are one voter's, which says little about others. For results about that "
            "voter alone, pass the column to --ignore."
        )
    counts = log.by_outcome(log.count)
    if counts.sum(dtype=float) > MOST_VOTES:
        refuse(f"the counts add up to more than the limit of {MOST_VOTES:,} votes")
    clusters = {name: int(codes.max()) for name, codes in log.clusters.items()}
    total, ties = int(counts.sum()), int(counts[:, TIE].sum())
    return log, Reading(files, total, ties, log.n, len(counts), clusters, notes)


def _read_file(path: str, options: ReadOptions, ids: ItemIds) -> Part:
    def is_header(row: list[str], below: list[str]) -> bool:
        with suppress(InvalidInput):
            return bool(find_layout(row, options))
        return starts_matrix(row, below)

    with opened(path, options.encoding) as stream:
        head = first_block(stream)
        if head is not None and is_preflib(path, head):
            return read_preflib(head + str(stream.read()), ids)
        table = open_table(stream, head, is_header)
        try:
            layout = find_layout(table.columns, options)
        except InvalidInput:
            if matrix := read_matrix(table, options, ids):
                return matrix
            raise
        return read_rows(table, layout, options, ids)


def _index_items(
    parts: list[Part], names: list[str], merge: bool, notes: list[str]
) -> tuple[list[str], Codes]:
    """The ids in use, sorted, and the place among them of each that `ItemIds` numbered."""
    uses = np.zeros(len(names), np.int64)
    for part in parts:
        uses[part.listed] += 1
        for column in {"left", "right", "item"}.intersection(part.frame.columns):
            uses += np.bincount(part.frame[column].to_numpy(), minlength=len(names))
    used = sorted(np.flatnonzero(uses).tolist(), key=lambda at: names[at])
    if len(used) > MAX_ITEMS:
        refuse(f"the log has {len(used):,} items, and the limit is {MAX_ITEMS:,}")
    alike = defaultdict(list)
    for at in used:
        alike[likeness(names[at])].append(at)
    clashes = [group for group in alike.values() if len(group) > 1]
    spelling = np.arange(len(names))
    if clashes:
        example = " and ".join(repr(names[at]) for at in clashes[0][:2])
        more = f" (and {len(clashes) - 1:,} more like them)" if len(clashes) > 1 else ""
        action = "are merged" if merge else "are kept apart; --merge-similar-ids joins them"
        notes.append(f"The ids {example}{more} differ only in case or spelling, and {action}.")
    for group in clashes if merge else ():
        spelling[group] = max(group, key=lambda at: uses[at])
    kept = [at for at in used if spelling[at] == at]
    index = np.zeros(len(names), np.int32)
    index[kept] = np.arange(len(kept))
    return [names[at] for at in kept], index[spelling]


def _all_votes(frames: list[pl.DataFrame], index: Codes, rated: int | None) -> pl.DataFrame:
    """Ratings are pooled first, since one person's may be spread over several files."""

    def renumbered(group: list[pl.DataFrame], *columns: str) -> pl.DataFrame:
        frame = pl.concat(group, how="diagonal", rechunk=False)
        return frame.with_columns(pl.Series(c, index[frame[c].to_numpy()]) for c in columns)

    votes = [renumbered([f], "left", "right") for f in frames if "left" in f.columns]
    if group := [frame for frame in frames if "rating" in frame.columns]:
        ratings = renumbered(group, "item")
        votes.append(votes_from(most_rated(ratings, rated) if rated else ratings))
    frame = pl.concat(votes, how="diagonal", rechunk=False)
    if (same := frame["left"] == frame["right"]).any():  # merged ids may have met
        frame = frame.filter(~same)
    unused = [c for c in CLUSTERS if c in frame.columns and frame[c].is_null().all()]
    return frame.drop(unused)
