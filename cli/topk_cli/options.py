"""Flags that several commands share. The engine judges their values."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

SECONDS_IN = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds several options, in this order."""

    def add(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return add


guarantee_options = together(
    click.option("--k", type=int, required=True, help="How many items to choose."),
    click.option(
        "--epsilon",
        default=0.1,
        show_default=True,
        help="Tolerance: no item left out may beat a chosen one with a chance of 0.5 + this.",
    ),
    click.option("--delta", default=0.05, show_default=True, help="Chance of a false claim."),
    click.option(
        "--assume-sst/--no-assume-sst",
        default=True,
        show_default=True,
        help="Let proofs assume strong stochastic transitivity, which saves votes.",
    ),
)

limit_options = together(
    click.option("--budget", type=int, help="The most votes to count."),
    click.option("--max-rounds", type=int, help="The most rounds to run.  [adaptive: 12]"),
)

strategy_options = together(
    click.option("--r", type=int, help="For log-star: its round parameter."),
    click.option("--n-max", type=int, help="For the racers: the most samples of one pair."),
    click.option(
        "--samples-per-round", type=int, help="For the racers: samples of a pair in one round."
    ),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _parse_labels(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_labels,
    help="A label of the selection. May be repeated.",
)
