"""The flags that say how to read a log, and the account of what was read."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from topk_cli.options import together
from topk_cli.terminal import echo

if TYPE_CHECKING:
    from topk_replay.reading import Reading

Command = Callable[..., None]


def _column(text: str) -> dict[str, Any]:
    return {"metavar": "COLUMN", "help": text}


def _value(text: str) -> dict[str, Any]:
    return {"metavar": "VALUE", "multiple": True, "help": f"A winner value that means {text}."}


_READING: dict[str, dict[str, Any]] = {
    "left": _column("One item of a comparison."),
    "right": _column("The other item."),
    "winner": _column("The side or the item that won."),
    "loser": _column("The item that lost, with --winner."),
    "left_score": _column("The left item's score; the higher one wins."),
    "right_score": _column("The right item's score."),
    "left_count": _column("How many votes the left item won."),
    "right_count": _column("How many votes the right item won."),
    "tie_count": _column("How many votes were ties."),
    "item": _column("The item of a rating."),
    "rating": _column("The rating; higher is better."),
    "count": _column("How many votes a row stands for."),
    "weight": _column("The importance of a row's vote."),
    "valid": _column("False for rows to leave out."),
    "voter": _column("Who voted."),
    "input": _column("The test input that was judged, such as a prompt."),
    "ignore": _column("A column not to use. May be repeated.") | {"multiple": True},
    "left_wins": _value("that the left item won"),
    "right_wins": _value("that the right item won"),
    "tie": _value("a tie"),
    "skip": _value("no vote"),
    "winner_is_item": {"is_flag": True, "help": "The winner column names items, not sides."},
    "merge_similar_ids": {"is_flag": True, "help": "Join ids such as Alpha, alpha and ALPHA."},
    "most_rated": {
        "type": click.IntRange(2),
        "metavar": "N",
        "help": "Of a table of ratings, keep the N most rated items.",
    },
    "encoding": {"default": "utf-8", "show_default": True, "help": "Of text files."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark of numbers."},
}


def with_log(command: Command) -> Command:
    """Adds the files and the reading flags, and gives the command a `log` and its `reading`."""

    @click.argument("files", nargs=-1, required=True, metavar="FILE...")
    @together(*(click.option(f"--{n.replace('_', '-')}", **more) for n, more in _READING.items()))
    @wraps(command)
    def reading_first(files: tuple[str, ...], **flags: Any) -> None:
        from topk_replay.reading import ReadOptions, read_logs

        log, reading = read_logs(files, ReadOptions(**{n: flags.pop(n) for n in _READING}))
        for note in reading.notes:
            echo(f"Warning: {note}", err=True)
        command(log=log, reading=reading, **flags)

    return reading_first


def print_reading(reading: "Reading") -> None:
    from topk_replay.reading.account import account

    for line in account(reading):
        echo(line)
    echo()
