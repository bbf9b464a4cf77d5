"""What the reader of one file hands over."""

from dataclasses import dataclass, field

import polars as pl
from msgspec import Struct

CLUSTERS = ("voter", "input")


class FileReading(Struct, frozen=True):
    """What was understood of one file."""

    format: str
    shape: str
    columns: dict[str, str]  # by role
    rows: int
    left_out: dict[str, int]  # rows, by reason


@dataclass(frozen=True)
class Part:
    """Items are numbered by `ItemIds`. A voter or an input is a hash, and null if unnamed.

    Votes have `left`, `right` and `outcome`, and may have `count` and `weight`. Ratings have
    `item` and `rating`. Either may have `voter` and `input`.
    """

    reading: FileReading
    frame: pl.DataFrame
    labels: dict[int, str] = field(default_factory=dict)
    listed: list[int] = field(default_factory=list)  # items that count even if they have no votes
    notes: list[str] = field(default_factory=list)
