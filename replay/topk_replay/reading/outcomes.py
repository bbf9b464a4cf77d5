"""What the values of a winner column mean."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from topk_engine.arrays import Bools
from topk_replay.log import FIRST, SECOND, TIE, Codes
from topk_replay.reading.cells import MISSING, NO, YES, ItemIds, keyword
from topk_replay.reading.columns import Layout
from topk_replay.reading.options import ReadOptions
from topk_replay.reading.sources import refuse

SKIP, _UNKNOWN = 3, 4

TIES = {
    *("tie", "tied", "draw", "drawn", "d", "=", "equal", "same", "even", "both", "neither"),
    *("tie bothbad", "tie both bad", "both bad", "bothbad", "both good", "no preference"),
    "1 2 1 2",  # chess: 1/2-1/2
}
_SKIPS = MISSING | {"skip", "skipped", "pass", "abstain", "unknown", "unsure", "?", "*"}
_SCORE_LINE = re.compile(r"\s*(\d{1,3})\s*[-:–]\s*(\d{1,3})\s*")


def side_words(layout: Layout, columns: list[str]) -> dict[str, int]:
    """The words that can only mean one side, given the names of the item columns."""
    spellings = [layout.sides, *([("left", "right"), ("first", "second")] * layout.only_sides)]
    words = dict.fromkeys(TIES, TIE) | dict.fromkeys(_SKIPS, SKIP)
    if "home" in layout.sides:
        spellings += [("h", "a"), ("1", "2")]
        words["x"] = TIE
    elif layout.only_sides:
        spellings += [("a", "b"), ("l", "r")]
    if layout.sides == ("0", "1"):
        spellings.remove(layout.sides)  # 1 may as well say that the first item won
    for pair in spellings:
        for word, outcome in zip(pair, (FIRST, SECOND), strict=True):
            words |= dict.fromkeys((word, f"{word} wins", f"{word} win", f"{word} won"), outcome)
    for side, outcome in (("left", FIRST), ("right", SECOND)):
        words[keyword(columns[layout.roles[side]])] = outcome
    return words


def chosen_words(side: int) -> dict[str, int]:
    """The values of a column that says whether `side` was chosen."""
    other = FIRST + SECOND - side
    words = dict.fromkeys(TIES | {"0.5"}, TIE) | dict.fromkeys(_SKIPS, SKIP)
    return words | dict.fromkeys(YES, side) | dict.fromkeys(NO, other)


def read_outcomes(
    texts: list[str],
    cells: Codes,
    words: dict[str, int],
    names: tuple[Codes, Codes, Codes] | None,
    live: Bools,
    options: ReadOptions,
    where: Callable[[int], str],
) -> NDArray[np.int8]:
    """Each row's outcome. `cells` index `texts`.

    `names` holds the item that each row's value would name, and the row's two items. A column is
    read wholly as sides or wholly as names, so that an item called "A" cannot flip a vote.
    """
    stated = {
        keyword(value): outcome
        for values, outcome in zip(
            (options.left_wins, options.right_wins, options.tie, options.skip),
            (FIRST, SECOND, TIE, SKIP),
            strict=True,
        )
        for value in values
    }
    if sides_stated := bool(options.left_wins or options.right_wins):
        words = {word: outcome for word, outcome in words.items() if outcome >= TIE}
    meanings = np.array([_meaning(text, words | stated) for text in texts], np.int8)
    readings = [meanings[cells]]
    if names is not None and not sides_stated:
        named, left, right = names
        by_name = np.where(meanings < TIE, _UNKNOWN, meanings).astype(np.int8)[cells]
        by_name[(named == left) & (named != ItemIds.BLANK)] = FIRST
        by_name[(named == right) & (named != ItemIds.BLANK)] = SECOND
        readings = [by_name] if options.winner_is_item else [*readings, by_name]
    gaps = [np.flatnonzero((reading == _UNKNOWN) & live) for reading in readings]
    best = min(range(len(readings)), key=lambda at: len(gaps[at]))
    if len(gaps[best]):
        row = int(gaps[best][0])
        refuse(f"{where(row)} holds {_unclear(texts, cells, live, row)}")
    if len(gaps) == 2 and not len(gaps[0]) + len(gaps[1]):
        differ = np.flatnonzero((readings[0] != readings[1]) & live)
        if len(differ):
            refuse(
                f"{where(int(differ[0]))} holds {texts[cells[differ[0]]]!r}, which may be an item "
                "or a side; use --winner-is-item, or --left-wins and --right-wins"
            )
    return readings[best]


def _meaning(text: str, words: dict[str, int]) -> int:
    if (word := keyword(text)) not in words and (line := _SCORE_LINE.fullmatch(text)):
        left, right = map(int, line.groups())
        return TIE if left == right else FIRST if left > right else SECOND
    return words.get(word, _UNKNOWN)


def _unclear(texts: list[str], cells: Codes, live: Bools, row: int) -> str:
    used = {keyword(texts[code]) for code in np.flatnonzero(np.bincount(cells[live]))}
    values = sorted(used - TIES - _SKIPS)
    if 2 <= len(values) <= 3 and set(values) <= YES | NO | {"-1", "0.5", "2"}:
        return (
            f"{' or '.join(values)}, and nothing says which of them means that the left item won; "
            f"say so, as in --left-wins {values[-1]} --right-wins {values[0]} (and --tie)"
        )
    return (
        f"{texts[cells[row]][:80]!r}, which is not one of the row's items or a known outcome; "
        "give its meaning with --left-wins, --right-wins, --tie or --skip"
    )
