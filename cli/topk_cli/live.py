"""The commands that look at or change a running service's selections."""

import json
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING

import click

from topk_cli import display
from topk_cli.connect import with_client
from topk_cli.options import SECONDS_IN, json_option, label_option
from topk_cli.terminal import console, echo, print_json, print_table

if TYPE_CHECKING:
    from topk_client import Selection, State, TopKClient

selection_argument = click.argument("selection_id", metavar="ID")


@click.command("list")
@label_option
@click.option("--state", type=click.Choice(["collecting", "planning", "done"]))
@click.option("--limit", type=click.IntRange(1), help="List only this many.")
@json_option
@with_client
def list_selections(
    client: "TopKClient",
    labels: dict[str, str],
    state: "State | None",
    limit: int | None,
    as_json: bool,
) -> None:
    """List selections, newest first."""
    found = list(islice(client.selections(labels=labels, state=state), limit))
    if as_json:
        print_json([display.selection_json(selection) for selection in found])
    elif not found:
        echo("No selections.")
    else:
        headers = ["id", "state", "items", "k", "round", "votes", "age", "labels"]
        print_table(headers, map(_listing_row, found), right=range(2, 6), whole=[0])


def _listing_row(selection: "Selection") -> list[object]:
    return [
        selection.id,
        display.status(selection),
        f"{selection.item_count:,}",
        selection.k,
        selection.round.number if selection.round else "",
        f"{selection.votes:,}",
        _age(selection.create_time),
        " ".join(f"{key}={value}" for key, value in sorted(selection.labels.items())),
    ]


def _age(since: datetime | None) -> str:
    seconds = (datetime.now(UTC) - since).total_seconds() if since else 0
    passed = [
        f"{seconds // size:.0f}{unit}" for unit, size in SECONDS_IN.items() if seconds >= size
    ]
    return passed[-1] if passed else "0s"


@click.command()
@selection_argument
@json_option
@with_client
def show(client: "TopKClient", selection_id: str, as_json: bool) -> None:
    """Show a selection's progress and its best answer so far."""
    _print(client, client.get(selection_id), as_json)


@click.command()
@selection_argument
@json_option
@with_client
def watch(client: "TopKClient", selection_id: str, as_json: bool) -> None:
    """Follow a selection to its end, and show its answer.

    With --json, prints one line of JSON for each change.
    """
    if as_json:
        for selection in client.watch(selection_id):
            click.echo(json.dumps(display.selection_json(selection)))
    else:
        display.print_selection(client, follow(client, selection_id))


def follow(client: "TopKClient", selection_id: str) -> "Selection":
    """Prints each round as it opens and closes; a terminal also gets a live count."""
    screen = console()
    opened = closed = 0
    with screen.status("Connecting") as spinner:
        for selection in client.watch(selection_id):
            for progress in selection.closed_rounds:
                if progress.number > closed:
                    screen.print(f"{display.round_line(progress)}, closed.")
                    closed = progress.number
            if selection.round and selection.state == "collecting":
                line = display.round_line(selection.round)
                spinner.update(line)
                if selection.round.number > opened and not screen.is_terminal:
                    screen.print(f"{line}, open.")
                opened = selection.round.number
            else:
                spinner.update("Planning the next round")
    return selection


@click.command()
@selection_argument
@with_client
def links(client: "TopKClient", selection_id: str) -> None:
    """Print the links to a selection's voting page and progress page."""
    display.print_links(client.links(selection_id))


@click.command("close-round")
@selection_argument
@click.option("--round", "number", type=int, help="The round to close. Default: the open one.")
@json_option
@with_client
def close_round(client: "TopKClient", selection_id: str, number: int | None, as_json: bool) -> None:
    """Close the open round with the votes that it has."""
    if number is None:
        selection = client.get(selection_id)
        if selection.round is None or selection.state != "collecting":
            raise click.ClickException(f"no round is open ({display.status(selection)})")
        number = selection.round.number
    _print(client, client.close_round(selection_id, number), as_json)


@click.command()
@selection_argument
@json_option
@with_client
def cancel(client: "TopKClient", selection_id: str, as_json: bool) -> None:
    """End a selection now, keeping its votes and its best answer."""
    _print(client, client.cancel(selection_id), as_json)


@click.command()
@selection_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_client
def delete(client: "TopKClient", selection_id: str, yes: bool) -> None:
    """Remove a selection with its votes and links, for good."""
    selection = client.get(selection_id)  # so that a mistyped id is an error
    if not yes:
        click.confirm(f"Delete {selection.id} and its {selection.votes:,} votes?", abort=True)
    client.delete(selection_id)
    echo(f"Deleted {selection.id}.")


def _print(client: "TopKClient", selection: "Selection", as_json: bool) -> None:
    if as_json:
        print_json(display.selection_json(selection))
    else:
        display.print_selection(client, selection)
