"""What the text in a cell means: a keyword, a number or an item's id."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topk_replay.reading.sources import refuse

MISSING = frozenset({"", "na", "n a", "nan", "null", "none"})
YES = frozenset({"1", "true", "t", "yes", "y"})
NO = frozenset({"0", "false", "f", "no", "n"})

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|[\W_]+")
_STRAIGHT = str.maketrans("‘’“”–—‐", "''\"\"---")
_THOUSANDS = {
    ".": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, ']\d{3})+)?(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)?(,\d*)?([eE][+-]?\d+)?"),
}


def plain(text: str) -> str:
    """Lower-case words with single spaces: `HomeTeam`, `home_team` and `Home team ` are alike."""
    return " ".join(_WORD_BREAK.sub(" ", unicodedata.normalize("NFKC", text)).casefold().split())


def keyword(text: str) -> str:
    """Like `plain`, but a number keeps its value and a lone symbol stays."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    try:
        return f"{float(text.replace(',', '.')):.15g}"
    except ValueError:
        return plain(text) or text.strip("-–—")


def numbers(
    cells: pl.Series,
    decimal: str | None,
    separator: str | None,
    where: Callable[[int], str],
    whole: bool = False,
) -> pl.Series:
    """The cells as floats, with null for a missing value. `where` names a cell for an error.

    If they should be `whole`, that settles whether 1,200 is a fraction.
    """
    values = cells.cast(pl.Float64, strict=False)
    unusual = ~values.is_finite().fill_null(False)
    # Spreadsheets that separate cells with semicolons write a thousand as 1.000.
    point_may_group = decimal == "," or (decimal is None and separator == ";")
    if point_may_group:
        unusual |= cells.str.contains(".", literal=True)
    texts = cells.filter(unusual).drop_nulls().unique(maintain_order=True)
    if texts.is_empty():
        return values
    meant = []
    for text in texts:
        try:
            meant.append(_number(text, decimal, point_may_group, whole))
        except ValueError as error:
            refuse(f"{where((cells == text).arg_true()[0])} holds {text!r}, which {error}")
    return cells.replace_strict(texts, meant, default=values, return_dtype=pl.Float64)


def _number(text: str, decimal: str | None, point_may_group: bool, whole: bool) -> float | None:
    word = keyword(text)
    if word in MISSING:
        return None
    if word in ("true", "false"):
        return float(word == "true")
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    marks = decimal or (".," if point_may_group or "," in text else ".")
    readings = {
        float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark in marks
        if _THOUSANDS[mark].fullmatch(text) and re.match(r"[+-]?[.,]?\d", text)
    }
    if whole:
        readings = {value for value in readings if value.is_integer()} or readings
    if len(readings) > 1:
        low, high = sorted(readings)
        raise ValueError(f"may be {low:g} or {high:g}; say which with --decimal . or --decimal ,")
    if not readings or not np.isfinite(value := readings.pop()):
        raise ValueError("is not a number")
    return value


def fingerprints(cells: pl.Series) -> pl.Series:
    """Stands in for voters' or inputs' ids, which may be long and many; null where there is none.

    Spellings are merged freely: taking two voters for one only makes the results more cautious.
    """
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        cells = cells.str.normalize("NFKC")
    names = cells.str.strip_chars().str.strip_suffix(".0")
    return pl.select(pl.when(names != "").then(names.hash())).to_series()


class ItemIds:
    """Numbers the ids of all the files in a run. An id stays text, and is never retyped."""

    BLANK = -1

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def number(self, texts: list[str], exact: bool = False) -> NDArray[np.int32]:
        """Unless `exact`, ids that look the same are the same: see `tidy`."""
        known = self._numbers
        names = texts if exact else map(tidy, texts)
        numbered = [known.setdefault(name, len(known)) if name else self.BLANK for name in names]
        return np.array(numbered, np.int32)


def tidy(text: str) -> str:
    """Drops outer spaces and padding, and unifies no-break spaces and the spellings of accents."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\0\ufeff").strip()


def likeness(name: str) -> str:
    """Equal for ids that are probably one item, typed or saved in two ways."""
    folded = " ".join(unicodedata.normalize("NFKC", name).translate(_STRAIGHT).casefold().split())
    return folded.removesuffix(".0").removesuffix(".")
