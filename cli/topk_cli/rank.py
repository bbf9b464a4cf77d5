"""`topk rank`: what the logged votes themselves show."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from topk_cli.options import guarantee_options, json_option
from topk_cli.rank_input import print_reading, with_log
from topk_cli.terminal import echo, percent, print_json, print_table

if TYPE_CHECKING:
    from topk_replay.log import VoteLog
    from topk_replay.ranking import Ranking, Standing
    from topk_replay.reading import Reading

_RUNNERS_UP = 5
_GROUPS_SHOWN = 5


@click.command(short_help="Show the top k of a vote log, and what its votes prove.")
@guarantee_options
@click.option("--all", "show_all", is_flag=True, help="List every item, not just the leaders.")
@json_option
@with_log
def rank(
    log: "VoteLog", reading: "Reading", show_all: bool, as_json: bool, **settings: Any
) -> None:
    """Show the top k of a vote log, and what its votes prove.

    A FILE is CSV, TSV, JSON, JSON Lines, Parquet or PrefLib, gzipped or not; - is standard input.
    The usual column names need no flags.
    """
    from msgspec import to_builtins

    from topk_engine import Settings
    from topk_replay import ranking

    found = ranking.rank(log, Settings(**settings))
    if as_json:
        print_json(to_builtins(found) | {"read": to_builtins(reading)})
        return
    print_reading(reading)
    shown = log.n if show_all else settings["k"] + _RUNNERS_UP
    if found.other_groups:
        echo(
            f"The items fall into {len(found.other_groups) + 1:,} groups that never met, so they "
            f"share no scale. The top k is of the largest group ({len(found.ranking):,} items)."
        )
    _print_standings(log, found.ranking, shown, set(found.top_k))
    echo(_about_scores(log, found))
    _print_groups(log, found, shown, log.n if show_all else _GROUPS_SHOWN)
    for lines in (_proof(found, settings["epsilon"]), _checks(found)):
        echo()
        for line in lines:
            echo(line)
    _print_advice(log, found)


def _print_standings(log: "VoteLog", ranking: list["Standing"], shown: int, top: set[str]) -> None:
    rows = [
        (
            f"{'*' * (row.item in top)} {place}",
            log.named(row.item),
            f"{row.score:.2f}",
            f"{row.low:.2f} to {row.high:5.2f}",
            f"{row.votes:,}",
        )
        for place, row in enumerate(ranking, 1)
        if place <= shown or row.item in top
    ]
    print_table(["", "Item", "Score", "95% interval", "Votes"], rows, right=(0, 2, 3, 4))
    if len(rows) < len(ranking):
        echo(f"... and {len(ranking) - len(rows):,} more (--all lists them)")


def _about_scores(log: "VoteLog", found: "Ranking") -> str:
    text = f"* The top {len(found.top_k)}. Scores are Bradley-Terry estimates, in log-odds."
    if not log.clusters:
        return text
    kinds = " and ".join(f"{name}s" for name in log.clusters)
    return f"{text} Allowing for {kinds} makes the intervals {found.widening:.1f} times as wide."


def _print_groups(log: "VoteLog", found: "Ranking", shown: int, most: int) -> None:
    for number, group in enumerate(found.other_groups[:most], 2):
        echo()
        if group.ranking:
            echo(f"Group {number}, on a scale of its own:")
            _print_standings(log, group.ranking, shown, set())
        else:
            echo(f"Group {number}: {', '.join(log.named(item) for item in group.items[:shown])}")
    if len(found.other_groups) > most:
        echo(f"... and {len(found.other_groups) - most:,} more groups (--all lists them)")


def _proof(found: "Ranking", epsilon: float) -> Iterator[str]:
    yield f"{'Certified' if found.certified else 'Not certified'} at ε = {epsilon:g}. {found.claim}"
    for assumption in found.assumptions:
        yield f"  Assumes: {assumption}"


def _checks(found: "Ranking") -> Iterator[str]:
    for halves in found.halves:
        yield (
            f"Halves of the log, split by {halves.split_by}, share {halves.top_k_shared:.1f} of "
            f"their top {len(found.top_k)}, with a rank correlation of "
            f"{halves.rank_correlation:.2f}."
        )
    sst, model = found.sst, found.bradley_terry
    if not sst.triples:
        yield "SST: no three leading items have enough votes among them to check it."
    else:
        among = f" of the best {sst.leaders} items" * (sst.leaders < len(found.ranking))
        verdict = f"{sst.broken:,} beyond doubt, so no proof leans on it"
        yield (
            f"SST: the shares break it in {sst.bent / sst.triples:.0%} of {sst.triples:,} "
            f"triples{among}; {verdict if sst.broken else 'none beyond doubt'}."
        )
    if model is None:
        yield "Bradley-Terry: too few pairs have enough votes to check its fit."
    elif not model.rejected:
        yield f"Bradley-Terry: fits the {model.pairs:,} pairs checked to within chance."
    else:
        yield (
            f"Bradley-Terry: the {model.pairs:,} pairs checked stray from it by more than chance, "
            f"typically by {100 * model.misfit:.1f} percentage points. No proof leans on it."
        )


def _print_advice(log: "VoteLog", found: "Ranking") -> None:
    if not found.next_votes:
        return
    echo()
    fresh = " and ".join(f"a new {name}" for name in log.clusters)
    echo(f"Further votes would help most here{f', each with {fresh}' * bool(fresh)}:")
    rows = [
        (
            log.named(pair.chosen),
            log.named(pair.rival),
            "never met" if pair.doubt is None else percent(pair.doubt),
            "unknown" if pair.votes is None else f"about {pair.votes:,}",
        )
        for pair in found.next_votes
    ]
    print_table(["Chosen", "Rival", "Rival is better", "Votes to settle"], rows, right=(2, 3))
