"""`topk create`: a live selection from a file of items."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from topk_cli import display, options
from topk_cli.connect import with_client
from topk_cli.terminal import echo, print_json

if TYPE_CHECKING:
    from topk_client import TopKClient

_COLUMNS = {
    "id": "ids",
    "label": "short names",
    "text": "descriptions",
    "image": "pictures' addresses",
    "score": "own scores, which steer and never prove",
}


def _seconds(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text)):
        raise ValueError(f"{text!r} is not a time such as 90s, 15m, 2h or 7d")
    return float(found[1]) * options.SECONDS_IN[found[2]]


_column_options = options.together(
    *(
        click.option(f"--{field}-column", metavar="NAME", help=f"The column of the items' {holds}.")
        for field, holds in _COLUMNS.items()
    )
)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@options.guarantee_options
@options.limit_options
@click.option("--question", help='What the voting page asks.  [default: "Which is better?"]')
@click.option(
    "--panel-size", type=int, help="How many people will vote, if they are a fixed group."
)
@click.option("--allow-repeats", is_flag=True, help="Let a person answer a pair more than once.")
@click.option("--paid", is_flag=True, help="Hand out no more prompts than the budget pays for.")
@click.option(
    "--round-timeout",
    type=_seconds,
    metavar="TIME",
    help="Close a round that has half its votes after this long, such as 2h.  [default: 24h]",
)
@click.option(
    "--finish-by",
    type=datetime.fromisoformat,
    metavar="DATE",
    help="End by then, such as 2030-01-31T17:00; local time unless it names an offset.",
)
@click.option("--strategy", help="A strategy that `topk estimate` lists.  [default: adaptive]")
@options.strategy_options
@options.label_option
@click.option(
    "--request-id", help="Running the command again with this id makes no second selection."
)
@_column_options
@click.option("--no-header", is_flag=True, help="Every line of the file is one item.")
@click.option("--encoding", default="utf-8", show_default=True, help="The file's text encoding.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The scores' decimal mark.")
@options.json_option
@with_client
def create(
    client: "TopKClient",
    file: str,
    no_header: bool,
    encoding: str,
    decimal: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Start a selection from a file of items, and print its links.

    FILE has one item to a line, or is a table (CSV, TSV, JSON, JSON Lines, Parquet) with any of
    the columns id, label, text and image. Give - to read standard input.
    """
    from topk_cli.item_file import read_items

    named = {field: name for field in _COLUMNS if (name := flags.pop(f"{field}_column"))}
    read = read_items(file, named, no_header, encoding, decimal)
    echo(f"Read {len(read.items):,} items: {read.understood}.", err=True)
    selection = client.create(read.items, **flags)
    links = client.links(selection.id)
    if as_json:
        print_json({**display.selection_json(selection), **links._asdict()})
        return
    if selection.done:
        display.print_selection(client, selection)
        return
    echo(f"Selection {selection.id} is choosing {selection.k:,} of {selection.item_count:,} items.")
    if selection.round:
        echo(display.round_line(selection.round))
    display.print_links(links)
    if not (flags["panel_size"] or flags["allow_repeats"]):
        echo("A person counts once for each pair. With only a few voters, give --panel-size or")
        echo("--allow-repeats, or a round may wait for votes that nobody can cast.")
    echo(f"Follow it with: topk watch {selection.id}")
