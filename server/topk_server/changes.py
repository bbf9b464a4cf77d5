"""The control changes that move a selection on, each made from a snapshot. Pure."""

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine import Ending
from topk_server import pacing, views
from topk_server.planning import Brief, Outcome, Wave
from topk_server.store.head import Books, Head, Phase
from topk_server.store.selections import Change, Snapshot
from topk_server.terms import Terms

_HISTORY = 100
_REPEATS = "Voters could answer a pair more than once, so this is about those voters alone."
_CUT_SHORT = (
    "A round was closed while answers were on their way, so this is about the votes that came in "
    "time: it may not hold for slower voters."
)


def brief(head: Head, books: Books, terms: Terms, now: int) -> Brief:
    return Brief(
        rate=None if terms.tallies else pacing.response_rate(books),
        more_rounds=pacing.rounds_that_fit(head, terms, now),
        ending=Ending(books.ending) if books.ending else None,
    )


def closing(seen: Snapshot, terms: Terms, now: int, ending: Ending | None = None) -> Change:
    """Freezes the open round's tally, if it is not frozen yet. An ending also stops votes."""
    head, change = seen.head, Change()
    if head.phase is Phase.COLLECTING:
        in_flight = head.waiting > 0 and now < head.issued_at + pacing.patience(head, terms)
        change.head["phase"] = Phase.PLANNING
        change.books = {
            "closed_at": now,
            "answered": head.received,
            "frozen": seen.chunks,
            "cut_short": seen.books.cut_short or in_flight,
        }
    if ending is not None:
        change.head["phase"], change.books["ending"] = Phase.SEALED, ending.value
    return change


def start_wave(change: Change, wave: Wave, received: int) -> None:
    change.head |= wave.head_fields | {"target": received + wave.votes}
    change.parts["schedule"] = wave.schedule
    change.new_wave = True


def showing(
    outcome: Outcome, head: Head, books: Books, terms: Terms, story: bytes
) -> tuple[Change, pb.Selection]:
    """Stores the engine's state and result. The story is what listings leave out."""
    summary = pb.Selection.FromString(outcome.summary)
    result, told = summary.result, pb.Selection.FromString(story)
    if terms.allow_repeats:
        result.claim += f" {_REPEATS}"
    if books.cut_short and result.assumptions:
        result.assumptions.append(_CUT_SHORT)
    if books.hurried and result.ending == pb.ENDING_MAX_ROUNDS:
        result.ending = pb.ENDING_DEADLINE

    if result.rounds == head.round > 0:  # the engine has just been told of it
        told.closed_rounds.append(views.round_progress(head, books))
        del told.closed_rounds[:-_HISTORY]
    told.result.CopyFrom(pb.Result(leaders=result.leaders))
    result.ClearField("leaders")
    shown = {"summary": summary.SerializeToString(), "story": told.SerializeToString()}
    return Change(parts=outcome.parts | shown, books={"ranked_at": head.revision}), summary


def planned(
    outcome: Outcome, head: Head, books: Books, terms: Terms, story: bytes, now: int
) -> tuple[Change, pb.Result]:
    """Opens the round that was planned, or ends the selection."""
    change, summary = showing(outcome, head, books, terms, story)
    if not outcome.round:
        end(change, terms, now)
        return change, summary.result

    rounds_left = summary.round_limit and summary.round_limit - outcome.round + 1
    span = pacing.round_span(head, terms, rounds_left, now)
    change.head |= {
        "phase": Phase.COLLECTING,
        "round": outcome.round,
        "received": 0,
        "minimum": pacing.minimum_votes(terms, outcome.asked),
        "silences": 0,
        **pacing.deadline_fields(head, terms, span, now),
    }
    change.books |= {
        "pairs": outcome.pairs,
        "asked": outcome.asked,
        "opened_at": now,
        "closed_at": 0,
        "span": span,
        "last_round": rounds_left == 1,
        "hurried": books.hurried or outcome.hurried,
        "received_before": 0,
        "missed": 0.0,
    }
    start_wave(change, outcome.wave, 0)
    return change, summary.result


def end(change: Change, terms: Terms, now: int) -> None:
    change.head |= {"phase": Phase.DONE, "active_at": now, "lifetime": terms.retention}
    change.parts["schedule"] = b""
