"""`topk estimate`: the votes and rounds to expect, before spending any."""

from typing import TYPE_CHECKING, Any

import click

from topk_cli.options import guarantee_options, json_option, limit_options, strategy_options
from topk_cli.terminal import echo, print_json, print_table

if TYPE_CHECKING:
    from topk_engine.forecast import Forecast, Span


@click.command()
@click.option("--items", "n", type=int, required=True, help="How many items there would be.")
@guarantee_options
@limit_options
@click.option("--max-per-pair", type=int, help="The most votes that one pair can get.")
@click.option("--strategy", "strategies", multiple=True, help="May be repeated.  [default: all]")
@strategy_options
@click.option(
    "--spread",
    default=1.0,
    show_default=True,
    help="How much the items differ: the standard deviation of their Bradley-Terry scores.",
)
@json_option
def estimate(
    n: int, strategies: tuple[str, ...], spread: float, as_json: bool, **settings: Any
) -> None:
    """Show the votes and rounds to expect from each strategy.

    With --budget, also show how good an answer that many votes buy.
    """
    from msgspec import to_builtins

    from topk_engine import Settings
    from topk_engine.forecast import forecast

    forecasts = forecast(n, Settings(**settings), spread=spread, strategies=strategies)
    if as_json:
        print_json({"items": n, **settings, "spread": spread, "forecasts": to_builtins(forecasts)})
        return
    headers = ["Strategy", "Votes", "Range", "Rounds", "Certifies"]
    if settings["budget"] is not None:
        headers += ["Top k found", "ε-optimal", "Proves ε"]
    if rows := [_row(one) for one in forecasts if one.refusal is None]:
        print_table(headers, rows, right=range(1, len(headers)))
        echo()
    notes: dict[str, list[str]] = {}
    for one in forecasts:
        notes.setdefault(one.basis, []).append(one.strategy)
    for basis, names in notes.items():
        if basis:
            echo(f"{', '.join(names)}: {basis}")
    for one in forecasts:
        if one.refusal:
            echo(f"Refused: {one.refusal}.")


def _row(one: "Forecast") -> list[str]:
    assert one.votes and one.rounds
    row = [
        one.strategy,
        f"{one.votes.typical:,}",
        "" if one.votes.low == one.votes.high else _range(one.votes),
        _range(one.rounds),
        _percent(one.chance_certified),
    ]
    if quality := one.quality:
        proved = f"{quality.certified_epsilon:.2g}" if quality.certified_epsilon < 0.5 else "none"
        row += [_percent(quality.recall), _percent(quality.chance_optimal), proved]
    return row


def _range(span: "Span") -> str:
    return f"{span.low:,}" if span.low == span.high else f"{span.low:,} to {span.high:,}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
