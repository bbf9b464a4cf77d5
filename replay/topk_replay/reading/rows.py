"""Reads a table that has a comparison or a rating in each row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topk_engine.arrays import Bools, Floats
from topk_replay.log import FIRST, MOST_VOTES, SECOND, TIE, Codes
from topk_replay.reading.cells import (
    MISSING,
    NO,
    YES,
    ItemIds,
    fingerprints,
    keyword,
    numbers,
    plain,
    tidy,
)
from topk_replay.reading.columns import EXPORT_COLUMN, Layout, Shape
from topk_replay.reading.options import ReadOptions
from topk_replay.reading.outcomes import SKIP, TIES, chosen_words, read_outcomes, side_words
from topk_replay.reading.parts import CLUSTERS, FileReading, Part
from topk_replay.reading.sources import Table, refuse

_EXPORT_VERSION = "1"
_COUNTS = ("left_count", "right_count", "tie_count")
_NUMBERS = {"left_score", "right_score", "rating", "count", "weight", *_COUNTS}


def read_rows(table: Table, layout: Layout, options: ReadOptions, ids: ItemIds) -> Part:
    return _Rows(table, layout, options, ids).part()


class _Rows:
    """Holds each text column as codes into `texts`, so that a value is interpreted only once."""

    def __init__(self, table: Table, layout: Layout, options: ReadOptions, ids: ItemIds) -> None:
        self.table, self.layout, self.options, self.ids = table, layout, options, ids
        self.roles = dict(layout.roles)
        names = [plain(name) for name in table.columns]
        self.exported = EXPORT_COLUMN in names
        if self.exported:
            self.roles["version"] = names.index(EXPORT_COLUMN)
        self.first_item = "item" if layout.shape is Shape.RATINGS else "left"
        self.notes: list[str] = []
        self.left_out: dict[str, int] = {}
        self._load()

    def part(self) -> Part:
        rows = int(self.live.sum())
        self._drop(self.frame["header"].to_numpy(), "repeats the header")
        if self.exported:
            other = self._matches("version", lambda word: word != _EXPORT_VERSION)
            self._refuse_where(other, "version", "has an export format that is not known here")
        self._drop_invalid()
        found = self._ratings() if self.layout.shape is Shape.RATINGS else self._votes()
        labels = self._labels(found) if "left_label" in self.roles else {}
        columns = [pl.Series(name, found.pop(name)) for name in list(found)]
        columns += [self.frame[name] for name in CLUSTERS if name in self.roles]
        del self.frame  # each column is freed as soon as its rows are picked
        live = pl.Series(self.live)
        frame = pl.DataFrame([columns.pop(0).filter(live) for _ in range(len(columns))])
        if self.layout.shape is Shape.TALLIED:
            frame = one_row_per_outcome(frame)
        shown = {
            self._shown(role): self.table.columns[at] for role, at in self.layout.roles.items()
        }
        if "weight" in shown and "weight" not in frame.columns:
            shown["count"] = shown.pop("weight")
        reading = FileReading(
            self.table.format, self.layout.shape.value, shown, rows, self.left_out
        )
        return Part(reading, frame, labels, notes=self.notes)

    def _load(self) -> None:
        self.categories = {role: pl.Categories.random() for role in self.roles}
        batches, done = [], 0
        for batch in self.table.batches(sorted(set(self.roles.values()))):
            batches.append(self._compact(batch, done))
            done += batch.height
        if not done:
            refuse("there are no rows below the header")
        self.frame = pl.concat(batches, rechunk=False)
        blank = self._matches(self.first_item, lambda word: not word)
        self.live: Bools = ~(blank & self.frame["empty"].to_numpy())

    def _compact(self, batch: pl.DataFrame, done: int) -> pl.DataFrame:
        cells = {role: batch[str(at)] for role, at in self.roles.items()}
        header = pl.repeat(True, batch.height, eager=True)  # as when files are joined
        for role, texts in cells.items():
            if header.any():
                name = self.table.columns[self.roles[role]]
                header &= texts.str.contains(name, literal=True).fill_null(False)
            if header.any():  # only now is it worth stripping a whole column
                header &= texts.str.strip_chars("\ufeff ").eq_missing(name)
        compact = {"header": header}
        for role, texts in cells.items():
            if role in _NUMBERS:
                texts = texts.set(header, None) if header.any() else texts
                marks, where = (self.options.decimal, self.table.separator), self._where(role, done)
                compact[role] = numbers(texts, *marks, where, whole=role.endswith("count"))
            elif role in CLUSTERS:
                compact[role] = fingerprints(texts)
            else:
                compact[role] = texts.cast(pl.Categorical(self.categories[role]))
        frame, others = pl.DataFrame(compact), cells.keys() - {self.first_item}
        frame = frame.with_columns(empty=pl.all_horizontal(pl.col(*others).is_null()))
        if self.layout.shape is not Shape.SCORED:
            return frame
        lead = (pl.col("left_score") - pl.col("right_score")).sign()
        outcome = lead.replace_strict([1, -1, 0], [FIRST, SECOND, TIE], default=SKIP)
        return frame.with_columns(by_scores=outcome.cast(pl.Int8)).drop("left_score", "right_score")

    def _votes(self) -> dict[str, NDArray[Any]]:
        left, right = self._items("left"), self._items("right")
        self._drop((left == ItemIds.BLANK) | (right == ItemIds.BLANK), "an item is missing")
        self._drop(left == right, "an item is compared with itself")
        found: dict[str, NDArray[Any]] = {"left": left, "right": right}
        if self.layout.shape is Shape.TALLIED:
            for role in _COUNTS:
                if role in self.roles:
                    found[role] = self._counts(role, np.nan_to_num(self._numbers(role)))
            return found
        outcome = self._outcomes(left, right)
        if "tie_count" in self.roles:
            ties = self._numbers("tie_count")
            self._refuse_where(ties > 1, "tie_count", "must be 0 or 1")
            outcome[ties == 1] = TIE
        self._drop(outcome == SKIP, "skipped, or no result")
        return found | {"outcome": outcome} | self._amounts()

    def _outcomes(self, left: Codes, right: Codes) -> NDArray[np.int8]:
        shape = self.layout.shape
        if shape is Shape.DECIDED:
            outcome = np.full(len(left), FIRST, np.int8)
            if "result" in self.roles:
                outcome[self._matches("result", TIES.__contains__)] = TIE
            return outcome
        if shape is Shape.SCORED:
            return self.frame["by_scores"].to_numpy(writable=True)
        names = None
        if shape is Shape.LABELLED:
            role, words = "winner", side_words(self.layout, self.table.columns)
            names = None if self.exported else (self._items(role), left, right)
        elif "left_chosen" in self.roles:
            role, words = "left_chosen", chosen_words(FIRST)
        else:
            role, words = "right_chosen", chosen_words(SECOND)
        texts, cells = self._texts(role)
        return read_outcomes(texts, cells, words, names, self.live, self.options, self._where(role))

    def _amounts(self) -> dict[str, NDArray[Any]]:
        amounts = {role: self._numbers(role) for role in self.roles if role in ("count", "weight")}
        for role, values in amounts.items():
            self._refuse_where(values < 0, role, "is negative")
            self._drop(~(values > 0), f"the {role} is missing or zero")
        if "count" in amounts:
            counts = amounts["count"][self.live]
            if self.options.count is None and len(counts) > 5 and (np.diff(counts) == 1).all():
                name = self.table.columns[self.roles["count"]]
                refuse(f"column {name!r} may count votes or number rows; use --count or --ignore")
            amounts["count"] = self._counts("count", amounts["count"])
        elif amounts and not (self.options.weight or (amounts["weight"][self.live] % 1).any()):
            self.notes.append(
                "Whole weights are read as counts of separate votes. If each row is one vote of "
                "that importance, name the column with --weight."
            )
            return {"count": self._counts("weight", amounts["weight"])}
        return amounts

    def _ratings(self) -> dict[str, NDArray[Any]]:
        item, rating = self._items("item"), self._numbers("rating")
        self._drop(item == ItemIds.BLANK, "an item is missing")
        self._drop(np.isnan(rating), "the rating is missing")
        rater = next(role for role in CLUSTERS if role in self.roles)
        self._drop(self.frame[rater].is_null().to_numpy(), f"the {rater} is missing")
        return {"item": item, "rating": rating}

    def _drop_invalid(self) -> None:
        for role in ("valid", "invalid"):
            if role not in self.roles:
                continue
            yes = self._matches(role, {*YES, "x", role}.__contains__)
            no = self._matches(role, {*NO, "invalid" if role == "valid" else "valid"}.__contains__)
            blank = self._matches(role, MISSING.__contains__)
            self._refuse_where(~(yes | no | blank), role, "must be true or false (or use --ignore)")
            self._drop(no if role == "valid" else yes, "marked invalid")
            if role == "valid" and yes.any():
                self._drop(blank, "not marked valid")

    def _labels(self, found: dict[str, NDArray[Any]]) -> dict[int, str]:
        sides = [
            pl.DataFrame({"item": found[side], "label": self.frame[f"{side}_label"]})
            .filter(self.live)
            .unique()
            .cast({"label": pl.String})
            for side in ("left", "right")
        ]
        labels = pl.concat(sides).drop_nulls().group_by("item").agg(pl.min("label"))
        return {item: tidy(label) for item, label in labels.iter_rows()}

    def _texts(self, role: str) -> tuple[list[str], Codes]:
        """A column's distinct texts, the last of them blank, and each row's place among them."""
        texts = [text or "" for text in self.categories[role].to_series()]
        cells = self.frame[role].to_physical().fill_null(len(texts)).to_numpy()
        return [*texts, ""], cells.view(np.int32)

    def _items(self, role: str) -> Codes:
        texts, cells = self._texts(role)
        if self.exported and self.table.separator:
            texts = [text.removeprefix("'") for text in texts]  # it kept spreadsheets from acting
        return self.ids.number(texts, exact=self.exported)[cells]

    def _matches(self, role: str, test: Callable[[str], bool]) -> Bools:
        texts, cells = self._texts(role)
        return np.array([test(keyword(text)) for text in texts])[cells]

    def _numbers(self, role: str) -> Floats:
        return self.frame[role].to_numpy()

    def _counts(self, role: str, values: Floats) -> Floats:
        bad = (values < 0) | (values > MOST_VOTES) | (values % 1 != 0)
        self._refuse_where(bad, role, f"must be a whole number from 0 to {MOST_VOTES:,}")
        return values

    def _drop(self, rows: Bools, reason: str) -> None:
        if dropped := int(np.count_nonzero(rows & self.live)):
            self.left_out[reason] = dropped
            self.live &= ~rows

    def _refuse_where(self, rows: Bools, role: str, rule: str) -> None:
        if len(bad := np.flatnonzero(rows & self.live)):
            row = int(bad[0])
            refuse(f"{self._where(role)(row)} {rule}: it holds {self.frame[role][row]!r}")

    def _where(self, role: str, offset: int = 0) -> Callable[[int], str]:
        name = self.table.columns[self.roles[role]]
        return lambda row: f"{self.table.place(offset + row)}, column {name!r}"

    def _shown(self, role: str) -> str:
        if self.layout.shape is Shape.DECIDED:
            role = role.replace("left", "winner").replace("right", "loser")
        return role


def one_row_per_outcome(tallies: pl.DataFrame) -> pl.DataFrame:
    """Turns `left_count`, `right_count` and `tie_count` into rows with an outcome and a count."""
    shared = pl.exclude(_COUNTS)
    return pl.concat(
        tallies.select(shared, outcome=pl.lit(outcome, pl.Int8), count=role)
        for role, outcome in zip(_COUNTS, (FIRST, SECOND, TIE), strict=True)
        if role in tallies.columns
    ).filter(pl.col("count") > 0)
