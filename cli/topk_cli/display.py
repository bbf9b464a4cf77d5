"""How a live selection is shown."""

from dataclasses import is_dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from topk_cli.terminal import echo, print_table

if TYPE_CHECKING:
    from topk_client import Links, RoundProgress, Selection


def plain(value: Any) -> Any:
    """A value from the client, in JSON's types. Durations are in seconds."""
    if is_dataclass(value):
        return plain(vars(value))
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [plain(member) for member in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value.total_seconds() if isinstance(value, timedelta) else value


def selection_json(selection: "Selection") -> dict[str, Any]:
    """The whole selection, after the keys that `topk rank --json` has too."""
    result = selection.result
    summary = {"top_k": result.top_k, "certified": result.certified, "items": selection.item_count}
    return {**summary, **plain(selection)}


def local_time(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z") if moment else ""


def status(selection: "Selection") -> str:
    if not selection.done:
        return selection.state
    ending = selection.result.ending
    return "certified" if ending == "certified" else f"ended: {ending}"


def round_line(progress: "RoundProgress") -> str:
    return (
        f"Round {progress.number}: {progress.answered:,} of {progress.asked:,} votes"
        f" on {progress.pairs:,} pair{'s' * (progress.pairs != 1)}"
    )


def print_links(links: "Links") -> None:
    if links.voting_url:
        echo(f"Voting page:   {links.voting_url}")
    echo(f"Progress page: {links.progress_url}")


def print_selection(selection: "Selection") -> None:
    echo(f"Selection {selection.id}: {status(selection)}, with {selection.votes:,} votes.")
    if selection.round and selection.state == "collecting":
        echo(f"{round_line(selection.round)}; due {local_time(selection.round.deadline)}.")
    print_answer(selection)
    if selection.expire_time:
        echo(f"Kept until {local_time(selection.expire_time)}.")


def print_answer(selection: "Selection") -> None:
    result = selection.result
    echo()
    if not (result.votes or result.certified):
        echo("No answer: it got no votes." if selection.done else "No answer until a round closes.")
        return
    when = "" if selection.done else " so far"
    echo(
        f"Top {selection.k:,} of {selection.item_count:,}{when}, from {result.votes:,} votes in"
        f" {result.rounds:,} round{'s' * (result.rounds != 1)} (order and scores are estimates):"
    )
    estimates = {
        e.item: (f"{e.score:+.2f}", f"{e.low:+.2f} to {e.high:+.2f}", f"{e.chance:.0%}")
        for e in result.leaders
    }
    print_table(
        ["#", "item", "score", "95% interval", f"chance of top {selection.k}"],
        [(at, item, *estimates.get(item, ())) for at, item in enumerate(result.top_k, 1)],
        right=(0, 2, 3, 4),
    )
    echo()
    echo(result.claim)
    if result.assumptions:
        echo("This assumes:")
    for assumption in result.assumptions:
        echo(f"  - {assumption}")
