"""Which column holds what, by the user's flags and then by the usual conventions."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Literal

from topk_replay.reading.cells import plain
from topk_replay.reading.options import ReadOptions
from topk_replay.reading.sources import refuse

EXPORT_COLUMN = "topk export"


def _words(text: str) -> list[str]:
    return text.split(", ")


# Two columns whose names differ only in these words describe the two sides of a comparison.
_DECIDED = [("winner", "loser"), ("winning", "losing"), ("chosen", "rejected")]
_SIDES = [
    *(("left", "right"), ("a", "b"), ("home", "away"), ("home", "visitor"), ("first", "second")),
    *(("1", "2"), ("0", "1"), ("x", "y"), ("white", "black")),
]
# The rest of such a name says what about that side. Earlier words are preferred.
_ITEM_WORDS = _words(
    "model, , id, item, team, player, condition, option, candidate, system, variant, choice, "
    "name, label, title, text"
)
_LABEL_WORDS = {"name", "label", "title", "text"}
_SCORE_WORDS = {"score", "scores", "goals", "goal", "points", "pts"}
_WIN_WORDS = set(
    _words("win, wins, won, winner, votes, count, chosen, selected, preferred, picked, better")
)

_NAMES = {
    "winner": _words(
        "winner, winner id, winner name, winner model, winning team, ftr, result, res, outcome, "
        "choice, chosen, preferred, preference, selected, vote, verdict, judgment, judgement, "
        "decision, label, answer"
    ),
    "result": _words("result, outcome"),  # beside a winner and a loser, it may mark ties
    "left_score": _words("fthg, hg"),
    "right_score": _words("ftag, ag"),
    "tie_count": _words("ties, tie, draws, draw, tied, is tie, is draw, winner tie, tie count"),
    "item": _words("item, movie, product, book, song, joke, model, system, condition, title"),
    "rating": _words("rating, score, stars, grade"),
    "count": _words("count, counts, n, votes, num votes, n votes, frequency, freq, times, wins"),
    "weight": _words("weight, weights"),
    "valid": _words("valid, is valid, validity"),
    "invalid": _words("invalid, is invalid, excluded, exclude"),
    "voter": _words(
        "voter, worker, annotator, rater, judge, observer, assessor, evaluator, reviewer, labeler, "
        "participant, respondent, subject, user, username, customer, session"
    ),
    "input": _words("input, test input, prompt, question, query, scene, task, instruction"),
}
_MAY_END_IN_ID = {"item", "voter", "input"}
_OUTCOME_ROLES = {"left_score", "left_count"}
# The first word of a name such as HOMETEAM, modela or userid.
_RUN_TOGETHER = re.compile(
    r"^(?:(?:home|away|left|right|winner|loser)(?=(?:team|player|item|name|score|goals)$)"
    r"|(?:model|item|player|team|option|condition|score)(?=[ab]$)"
    r"|(?!(?:in|is)valid)[a-z]{4,}(?=id$))"
)


class Shape(StrEnum):
    DECIDED = "a winner and a loser"
    LABELLED = "two items and the winner"
    FLAGGED = "two items and whether one was chosen"
    SCORED = "two items and their scores"
    TALLIED = "two items and their wins"
    RATINGS = "ratings"


@dataclass(frozen=True)
class Layout:
    shape: Shape
    roles: dict[str, int]  # a role's column, by position
    sides: tuple[str, str] = ("left", "right")  # the words that tell the two item columns apart
    only_sides: bool = True  # no other columns could be meant by a word such as "left" or "a"


@dataclass(frozen=True)
class _Pair:
    sides: tuple[str, str]
    rest: tuple[str, ...]  # the words that the two names share
    columns: tuple[int, int]

    @property
    def usual(self) -> int | None:
        """How early its words stand among those that usually name items."""
        if not all(word in _ITEM_WORDS for word in self.rest):
            return None
        return max(_ITEM_WORDS.index(word) for word in self.rest or ("",))


def find_layout(columns: list[str], options: ReadOptions) -> Layout:
    return _Header(columns, options).layout()


class _Header:
    def __init__(self, columns: list[str], options: ReadOptions) -> None:
        self.columns = columns
        ignored = {_spaced(name) for name in options.ignore}
        self.names = ["" if (name := _spaced(column)) in ignored else name for column in columns]
        self.given = {
            field.name: self._named(field.name, name)
            for field in fields(options)
            if field.name in (*_NAMES, "left", "right", "loser", "left_count", "right_count")
            and (name := getattr(options, field.name)) is not None
        }
        if len(set(self.given.values())) < len(self.given):
            refuse("two flags name the same column")
        for one, other in [(f"left{end}", f"right{end}") for end in ("", "_score", "_count")]:
            if (one in self.given) != (other in self.given):
                refuse(f"{_flag(one)} and {_flag(other)} go together")
        self.roles = dict(self.given)
        if {"wikisurvey id", "appearance id"} & set(self.names):
            # All Our Ideas calls a pair of items a prompt: it is no test input.
            self.names = ["" if name == "prompt id" else name for name in self.names]

    def layout(self) -> Layout:
        layout = None if {"item", "rating"} & set(self.given) else self._comparisons()
        if layout is None:
            self.roles = dict(self.given)
            layout = Layout(Shape.RATINGS, self.roles)
            rater = [self._find("voter"), self._find("input")]
            if not (self._find("item") and self._find("rating") and any(rater)):
                refuse(
                    f"cannot tell where the votes are among the columns {self._listed()}; name "
                    "them with --left, --right and --winner, or --winner and --loser, or --voter, "
                    "--item and --rating (a matrix needs its ids in its first row and column)"
                )
        for role in ("count", "weight"):
            if layout.shape not in (Shape.TALLIED, Shape.RATINGS):
                self._find(role)
            elif role in self.given:
                refuse(f"{_flag(role)} does not apply to {layout.shape}")
        for role in ("valid", "invalid", "voter", "input"):
            self._find(role)
        for role, at in self.roles.items():
            if role not in self.given and self.names.count(self.names[at]) > 1:
                refuse(f"two columns are named {self.columns[at]!r}; rename one")
        return layout

    def _comparisons(self) -> Layout | None:
        if "loser" in self.given:
            if not self._find("winner"):
                refuse("--loser needs --winner")
            self.roles["left"], self.roles["right"] = map(self.roles.pop, ("winner", "loser"))
            return self._decided()
        shown = self._item_pairs(_SIDES)
        if "left" in self.given:
            columns = self.given["left"], self.given["right"]
            known = [pair.sides for pair in shown if pair.columns == columns]
            return self._outcome(known[0] if known else ("left", "right"), not shown or bool(known))
        decided = [] if self.given.keys() & _OUTCOME_ROLES else self._item_pairs(_DECIDED)
        # Where the sides are known too, a winner column can also hold ties.
        if decided and not (shown and shown[0].usual is not None and "winner" in self.names):
            self._take_items(decided)
            return self._decided()
        if not shown:
            return None
        self._take_items(shown)
        return self._outcome(shown[0].sides, all(pair.sides == shown[0].sides for pair in shown))

    def _decided(self) -> Layout:
        self._find("tie_count")
        self._find("result")
        return Layout(Shape.DECIDED, self.roles)

    def _outcome(self, sides: tuple[str, str], only_sides: bool) -> Layout:
        pairs = self._pairs([sides])
        ways: dict[str, Callable[[], Shape | Literal[False]]] = {
            "winner": lambda: self._find("winner") and Shape.LABELLED,
            "left_count": lambda: self._take(pairs, _WIN_WORDS, "count") and Shape.TALLIED,
            "flag": lambda: self._take_flag(sides) and Shape.FLAGGED,
            "left_score": lambda: self._take(pairs, _SCORE_WORDS, "score") and Shape.SCORED,
        }
        for role in sorted(ways, key=lambda role: role not in self.given):
            if shape := ways[role]():
                if shape is not Shape.LABELLED:
                    self._find("tie_count")
                return Layout(shape, self.roles, sides, only_sides)
        left, right = (self.columns[self.roles[side]] for side in ("left", "right"))
        return refuse(
            f"the items are in {left!r} and {right!r}, but no column among {self._listed()} says "
            "who won; name it with --winner, or use --left-score and --right-score"
        )

    def _pairs(self, sides: list[tuple[str, str]]) -> list[_Pair]:
        places: dict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
        taken = {at for role, at in self.given.items() if role not in ("left", "right")}
        for at, name in enumerate(self.names):
            words = [] if at in taken else name.split()
            for index, word in enumerate(words):
                places[word, (*words[:index], *words[index + 1 :])].append(at)
        return [
            _Pair((one, other), rest, (at[0], places[other, rest][0]))
            for one, other in sides
            for (word, rest), at in places.items()
            if word == one and (other, rest) in places
        ]

    def _item_pairs(self, sides: list[tuple[str, str]]) -> list[_Pair]:
        """The pairs of columns that may hold the items, likeliest first."""
        pairs = [p for p in self._pairs(sides) if not set(p.rest) & (_SCORE_WORDS | _WIN_WORDS)]
        return sorted(pairs, key=lambda p: (p.usual is None, sides.index(p.sides), p.usual))

    def _take_items(self, pairs: list[_Pair]) -> None:
        best = pairs[0]
        if best.usual is None and len(pairs) > 1:
            choices = " or ".join(repr(self.columns[pair.columns[0]]) for pair in pairs)
            flags = "--winner and --loser" if best.sides in _DECIDED else "--left and --right"
            refuse(f"an item may be in {choices}; name the items' columns with {flags}")
        self.roles["left"], self.roles["right"] = best.columns
        if "id" in best.rest:
            self._take([p for p in pairs if p.sides == best.sides], _LABEL_WORDS, "label")

    def _take(self, pairs: list[_Pair], words: set[str], role: str) -> bool:
        """Gives both sides' `role` to the pair with the shortest name that has one of `words`."""
        left, right = f"left_{role}", f"right_{role}"
        fitting = [pair for pair in pairs if words & set(pair.rest)]
        if left not in self.roles and fitting:
            self.roles[left], self.roles[right] = min(fitting, key=lambda p: len(p.rest)).columns
        return left in self.roles or (left in _NAMES and self._find(left) and self._find(right))

    def _take_flag(self, sides: tuple[str, str]) -> bool:
        """Finds a column such as `is_A_selected` or `home_win`."""
        for at, name in enumerate(self.names):
            words = name.split()
            named = [word for word in words if word in sides]
            if named and _WIN_WORDS.difference({"votes", "count"}) & set(words):
                self.roles["left_chosen" if named[0] == sides[0] else "right_chosen"] = at
                return True
        return False

    def _find(self, role: str) -> bool:
        for name in _NAMES[role] if role not in self.roles else ():
            for spelling in (f"{name} id", name) if role in _MAY_END_IN_ID else [name]:
                if spelling in self.names and self.names.index(spelling) not in self.roles.values():
                    self.roles[role] = self.names.index(spelling)
                    return True
        return role in self.roles

    def _named(self, role: str, name: str) -> int:
        if name in self.columns:
            return self.columns.index(name)
        if _spaced(name) not in filter(None, self.names):
            refuse(f"{_flag(role)} names {name!r}, but the columns are {self._listed()}")
        return self.names.index(_spaced(name))

    def _listed(self) -> str:
        shown = [repr(column[:40]) for column in self.columns if column]
        return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def _spaced(name: str) -> str:
    return _RUN_TOGETHER.sub(r"\g<0> ", plain(name))


def _flag(role: str) -> str:
    return "--" + role.replace("_", "-")
