"""Terminal output in which users' text stays text."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

# Control codes, line separators, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text on one line, with whatever a terminal would obey shown as an escape."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def percent(chance: float) -> str:
    """An estimated chance, which is never rounded to a certainty."""
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def echo(line: str = "", *, err: bool = False) -> None:
    click.echo(printable(line), err=err)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def console(*, stderr: bool = False) -> "Console":
    """A rich console that reads no markup into what it prints."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 10_000  # a pipe has no edge to wrap at
    return made


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    right: Collection[int] = (),
    whole: Collection[int] = (),
) -> None:
    """Prints aligned columns. `right` names those aligned right, and `whole` those never folded."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for at, header in enumerate(headers):
        table.add_column(
            printable(header),
            justify="right" if at in right else "left",
            overflow="fold",
            no_wrap=at in whole,
        )
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console().print(table)
