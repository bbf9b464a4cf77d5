"""How a live selection is shown."""

from dataclasses import is_dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from topk_cli.terminal import echo, percent, print_table

if TYPE_CHECKING:
    from topk_client import Links, RoundProgress, Selection, Standing, TopKClient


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


def _local_time(moment: datetime | None) -> str:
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


def print_selection(client: "TopKClient", selection: "Selection") -> None:
    echo(f"Selection {selection.id}: {status(selection)}, with {selection.votes:,} votes.")
    if selection.round and selection.state == "collecting":
        echo(f"{round_line(selection.round)}; due {_local_time(selection.round.deadline)}.")
    print_answer(client, selection)
    if selection.expire_time:
        echo(f"Kept until {_local_time(selection.expire_time)}.")


def print_answer(client: "TopKClient", selection: "Selection") -> None:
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
    # Estimates may rank an item that the proof chose a little below the k-th place.
    standings = {s.item.id: s for s in client.items(selection.id, 2 * selection.k + 10)}
    rows = [[at, item, *_details(standings.get(item))] for at, item in enumerate(result.top_k, 1)]
    headers = ["#", "item", "score", "95% interval", f"chance of top {selection.k}", "label"]
    if not any(standing.item.label for standing in standings.values()):
        headers, rows = headers[:-1], [row[:5] for row in rows]
    print_table(headers, rows, right=(0, 2, 3, 4))
    echo()
    echo(result.claim)
    if result.assumptions:
        echo("This assumes:")
    for assumption in result.assumptions:
        echo(f"  - {assumption}")


def _details(standing: "Standing | None") -> list[str]:
    if standing is None or standing.estimate is None:
        return []
    _, score, low, high, chance = standing.estimate
    return [f"{score:+.2f}", f"{low:+.2f} to {high:+.2f}", percent(chance), standing.item.label]
