"""`topk replay`: what a live selection would have chosen and cost, with a log as its voters."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topk_cli.connect import access_options, connect
from topk_cli.options import guarantee_options, json_option, limit_options, strategy_options
from topk_cli.rank_input import print_reading, with_log
from topk_cli.terminal import console, echo, print_json, print_table

if TYPE_CHECKING:
    from topk_replay.log import VoteLog
    from topk_replay.reading import Reading
    from topk_replay.replaying import Replay

THRESHOLD_MISSED = 3  # exit status
_MANY_ITEMS = 200


def _in_a_folder(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        # Otherwise `--report *.csv` would write over the first log.
        raise click.BadParameter(f"{path} must end in .html")
    return path


@click.command(short_help="Show what a live selection would have chosen and cost on a vote log.")
@guarantee_options
@limit_options
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    default=["adaptive"],
    show_default=True,
    help="Repeat it, or list several with commas, to compare them.",
)
@strategy_options
@click.option("--max-per-pair", type=int, help="The most votes to ask for on one pair.")
@click.option("--once", is_flag=True, help="Use each logged vote at most once in a run.")
@click.option(
    "--seeds",
    type=click.IntRange(0, 100_000),
    help=f"Scored runs of each strategy.  [default: 10; 3 on a server or past {_MANY_ITEMS} items]",
)
@click.option("--seed", default=0, show_default=True, help="The first seed.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.2,
    show_default=True,
    help="The share of the log that scores a run and does not vote in it.",
)
@click.option("--min-score", type=click.FloatRange(0, 1), help="Exit with 3 below this mean score.")
@click.option("--max-votes", type=click.IntRange(0), help="Exit with 3 above these mean votes.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_in_a_folder,
    help="Write a self-contained HTML page with plots.",
)
@json_option
@click.option("--server", metavar="HOST:PORT", help="Run the selections on this service.")
@access_options
@with_log
def replay(
    log: "VoteLog",
    reading: "Reading",
    strategies: tuple[str, ...],
    once: bool,
    seeds: int | None,
    holdout: float,
    min_score: float | None,
    max_votes: int | None,
    report: Path | None,
    as_json: bool,
    server: str | None,
    access: dict[str, Any],
    **settings: Any,
) -> None:
    """Show what a live selection would have chosen and cost, with a vote log as its voters.

    A FILE is read as by `topk rank`. No vote is invented for a pair that the log lacks.
    """
    from topk_engine import Settings
    from topk_engine.arrays import as_numbers
    from topk_replay import replaying

    as_numbers("--holdout and --min-score", [holdout, min_score or 0])  # click lets NaN through
    if seeds is None:
        seeds = 3 if server or log.n > _MANY_ITEMS else 10
    names = list(dict.fromkeys(name.strip() for given in strategies for name in given.split(",")))
    plan = replaying.Plan(
        settings=Settings(**settings),
        strategies=names,
        seeds=seeds,
        holdout=holdout,
        once=once,
        trace=report is not None,
    )
    with ExitStack() as stack:
        start: replaying.Start = replaying.in_process
        if server:
            from topk_cli.replay_server import on_server

            start = partial(on_server, stack.enter_context(connect(server, access)))
        progress = stack.enter_context(_progress_bar(len(names) * (seeds + 1)))
        found = replaying.replay(log, plan, start, progress)
    missed = found.shortfalls(min_score, max_votes)
    if as_json:
        print_json(_as_json(log, reading, found, missed))
    else:
        print_reading(reading)
        _print_answers(log, found)
        _print_means(found)
    if report:
        from topk_replay.report import render

        report.write_text(render(log, reading, found, missed), encoding="utf-8")
        echo(f"Wrote {report}.", err=True)
    for line in missed:
        echo(f"Threshold missed: {line}.", err=True)
    if missed:
        raise SystemExit(THRESHOLD_MISSED)


@contextmanager
def _progress_bar(runs: int) -> Iterator[Callable[[int, str], None]]:
    from rich.progress import Progress

    screen = console(stderr=True)
    with Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("starting", total=runs)
        yield lambda done, doing: bar.update(task, completed=done, description=doing)


def _as_json(log: "VoteLog", reading: "Reading", found: "Replay", missed: list[str]) -> object:
    from msgspec import structs, to_builtins

    return to_builtins(
        structs.asdict(found.results[0].answer)
        | {
            "items": log.n,
            "about": found.about,
            "with_replacement": not found.plan.once,
            "labels": log.labels,
            "held_out": {"share": found.plan.holdout, "by": found.held_out_by},
            "strategies": found.results,
            "pool_score": found.pool_score,
            "thresholds_missed": missed,
            "warnings": found.warnings,
            "read": reading,
        }
    )


def _print_answers(log: "VoteLog", found: "Replay") -> None:
    from topk_replay.replaying.wording import claim, ending

    for result in found.results:
        echo(f"{result.strategy} on the whole log: {ending(result.answer)}")
        for place, item in enumerate(result.answer.top_k, 1):
            echo(f"{place:>4}  {log.named(item)}")
        echo(claim(result.answer))
        echo()
    for line in (found.about, *found.warnings):
        echo(line)


def _print_means(found: "Replay") -> None:
    from topk_replay.replaying.wording import HEADERS, about_scores, mean_rows

    if rows := mean_rows(found):
        echo()
        print_table(HEADERS, rows, right=range(1, len(HEADERS)))
    if found.plan.seeds:
        echo(about_scores(found))
