"""What a user can say about a log that the conventions do not cover."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line flag of the same name."""

    # Columns.
    left: str | None = None
    right: str | None = None
    winner: str | None = None
    loser: str | None = None
    left_score: str | None = None
    right_score: str | None = None
    left_count: str | None = None
    right_count: str | None = None
    tie_count: str | None = None
    item: str | None = None
    rating: str | None = None
    count: str | None = None
    weight: str | None = None
    valid: str | None = None
    voter: str | None = None
    input: str | None = None
    ignore: tuple[str, ...] = ()
    # Values of the winner column.
    left_wins: tuple[str, ...] = ()
    right_wins: tuple[str, ...] = ()
    tie: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    winner_is_item: bool = False
    # The rest.
    encoding: str = "utf-8"
    decimal: str | None = None
    merge_similar_ids: bool = False
    most_rated: int | None = None
