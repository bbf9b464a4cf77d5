"""When prompts go out and when a round closes. Pure: times come in as milliseconds.

A round is filled in waves. A wave holds the prompts that should bring the missing votes at the
response rate seen so far. It shuts once they are all out, and settles once they are all answered
or have had the time that answers take. Only then does the round close or get another wave.

So a round never closes on its first answers, however many they are: if one side's voters were
slower, those answers would favour the other side. A deadline or the caller can still cut a round
short, and the result then says so.
"""

import math
from typing import Any

from topk_engine import Ending
from topk_server.store.head import Books, Head
from topk_server.terms import LEAST_RATE, SECOND, Terms

_LEAST_PATIENCE = SECOND // 2
_BLIND_PATIENCE = 10 * SECOND  # with no hint and no answer yet
_MOST_DOUBLINGS = 10
_HINT_WEIGHT = 5.0  # in votes
_FADE = 0.5  # of the earlier waves, at each new one
_ENOUGH = 0.9  # of an adaptive round; its planner makes up for the rest later
_ROUND_IN_WAITS = 1.2  # handing out prompts and topping up take time too
_TELLING_SILENCE = 3.0  # expected votes
_HOPELESS = 8.0  # expected votes; chance alone brings none of them once in 3,000 times


def first_books(terms: Terms) -> Books:
    return Books(rate_votes=_HINT_WEIGHT, rate_prompts=_HINT_WEIGHT / terms.response_rate)


def response_rate(books: Books) -> float:
    return min(max(books.rate_votes / books.rate_prompts, LEAST_RATE), 1.0)


def patience(head: Head, terms: Terms) -> int:
    """How long after its prompt an answer is still expected.

    Lags are seen only up to the time waited so far. While answers still come at a steady pace,
    their mean plus three deviations lies beyond that time, so the wait goes on.
    """
    if not (count := head.answers):
        return max(2 * terms.response_lag or _BLIND_PATIENCE, _LEAST_PATIENCE)
    mean = head.lag_sum / count
    deviation = math.sqrt(max(head.lag_squares / count - mean**2, 0))
    hint = terms.response_lag if head.wave_start == 0 else 0
    return max(math.ceil((mean + 3 * deviation) * (1 + 3 / count)), hint, _LEAST_PATIENCE)


def budget_is_reserved(head: Head) -> bool:
    return head.paid and head.answers + head.held >= head.budget


def settles_at(head: Head, terms: Terms) -> int:
    """When the wave, once it is shut, has had its answers."""
    if budget_is_reserved(head) and (head.waiting or head.received < head.target):
        return head.issued_at + terms.prompt_ttl
    if not head.waiting:
        return 0
    doublings = min(head.silences, _MOST_DOUBLINGS) if _is_silent(head) else 0
    return head.issued_at + (patience(head, terms) << doublings)


def endings(head: Head, terms: Terms) -> dict[Ending, int]:
    """When the selection must end for each reason that the engine cannot see."""
    times = {}
    if (head.answers if head.paid else head.votes) >= head.budget:
        times[Ending.BUDGET] = 0
    if terms.finish_by:  # early enough for the last fit
        times[Ending.DEADLINE] = terms.finish_by - SECOND // 2 - head.items // 4
    return times | {Ending.ABANDONED: head.active_at + terms.idle_timeout}


def ending_due(head: Head, terms: Terms, now: int) -> Ending | None:
    return next((ending for ending, time in endings(head, terms).items() if time <= now), None)


def next_review(head: Head, terms: Terms) -> int:
    """When the open round next needs a decision."""
    due = min(head.deadline, *endings(head, terms).values())
    return min(due, settles_at(head, terms)) if head.shut else due


def retry_after(head: Head, terms: Terms, now: int) -> int:
    until_review = next_review(head, terms) - now
    return max(min(until_review, patience(head, terms) // 10), SECOND // 10)


def closes_at_deadline(head: Head, books: Books, terms: Terms, now: int) -> bool:
    if head.received >= head.minimum:
        return True
    # The only voters who still come have nothing left to answer.
    unfillable = head.turned_away > 0 and now - head.issued_at > books.span // 2
    return unfillable and not terms.min_round_votes


def lessons(head: Head, books: Books) -> dict[str, Any]:
    """What a settled wave changes in the books."""
    fruitless = head.received == books.received_before
    learnt: dict[str, Any] = {
        "missed": books.missed + _expected(head, books) if fruitless else 0.0,
        "received_before": head.received,
    }
    if head.votes > books.rated_votes:
        learnt |= {
            "rate_votes": _FADE * books.rate_votes + head.votes - books.rated_votes,
            "rate_prompts": _FADE * books.rate_prompts + head.serial - books.rated_prompts,
            "rated_votes": head.votes,
            "rated_prompts": head.serial,
        }
    return learnt


def silences_after(head: Head, books: Books) -> int:
    if not _is_silent(head):
        return 0
    return head.silences + (_expected(head, books) >= _TELLING_SILENCE)


def is_finished(head: Head, books: Books, terms: Terms) -> bool:
    """Whether a round whose wave has settled should close although some pairs may be short."""
    if terms.adaptive and head.received >= books.asked * (1.0 if books.last_round else _ENOUGH):
        return True
    if head.serial == head.wave_start:
        return 0 < head.panel <= head.turned_away
    # Voters are there, but skip or ignore the pairs that are left.
    skipping = not head.waiting or head.serial - head.wave_start - head.waiting >= _HOPELESS
    ignoring = head.received >= max(terms.min_round_votes, 1)
    return (skipping or ignoring) and books.missed >= _HOPELESS


def rounds_that_fit(head: Head, terms: Terms, now: int) -> int | None:
    """How many more rounds can be over by finish_by. The engine's limit never rises again, so
    until lags are seen this takes the hint at its word."""
    each = patience(head, terms) if head.lag_sum else terms.response_lag
    if not (terms.finish_by and terms.adaptive and each):
        return None
    return max(int((terms.finish_by - now) / (_ROUND_IN_WAITS * each)), 1)


def round_span(head: Head, terms: Terms, rounds_left: int, now: int) -> int:
    """With finish_by a round gets its share of the time left, but never too little to settle."""
    if not (terms.finish_by and terms.adaptive and rounds_left):
        return terms.round_timeout
    share = (terms.finish_by - now) // rounds_left
    return min(terms.round_timeout, max(share, 2 * patience(head, terms)))


def minimum_votes(terms: Terms, asked: int) -> int:
    return terms.min_round_votes or ((asked + 1) // 2 if terms.adaptive else asked)


def deadline_fields(head: Head, terms: Terms, span: int, now: int) -> dict[str, int]:
    """Prompts stop ahead of the deadline, so that their answers are in by then."""
    wait, fields = patience(head, terms), {}
    if terms.finish_by and now + span > terms.finish_by - min(wait, span // 2):
        span, fields = terms.finish_by - now, {"minimum": 0}  # this round cannot be extended
    return fields | {"deadline": now + span, "cutoff": now + span - min(wait, span // 2)}


def _is_silent(head: Head) -> bool:
    return head.waiting == head.serial - head.wave_start


def _expected(head: Head, books: Books) -> float:
    return (head.serial - head.wave_start) * response_rate(books)
