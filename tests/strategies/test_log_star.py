"""Every branch of Eliminate, Top-1 and Algorithm 4, on noiseless votes."""

from math import ceil, log

import numpy as np
import pytest

from tests.strategies.runs import drive, groups, ladder
from topk_engine.published.calls import Goal
from topk_engine.published.eliminate import Eliminate, Funnel, iterated_log
from topk_engine.published.log_star import LogStar, log_star
from topk_engine.published.select import Select
from topk_engine.published.top_one import TopOne, top_one

EPSILON, DELTA = 0.1, 0.05


def goal(truth, k):
    return Goal(np.arange(truth.n), k, EPSILON, DELTA)


def eliminate(truth, anchor, r, k_prime):
    funnel = Funnel.for_tolerance(truth.n, r, EPSILON, DELTA, k_prime)
    call = Eliminate(items=np.arange(truth.n), anchor=np.array([anchor]), funnel=funnel)
    rounds, _ = drive(call, truth)
    return call.answer.tolist(), [(len(asked.those), asked.times) for (asked,) in rounds]


def with_winner(truth, item, r=2):
    """A call of Top-1 whose sample was the one item."""
    sample = np.array([item])
    won = Select(goal=Goal(sample, 1, EPSILON, DELTA), anchors=sample, q=1)
    return TopOne(goal=goal(truth, 1), r=r, calls=[won]).run_on(np.random.default_rng(0))


def test_the_iterated_logarithm_stops_at_one():
    assert [round(iterated_log(1000, r), 2) for r in range(5)] == [1000, 6.91, 1.93, 1, 1]


def test_eliminate_narrows_by_the_published_schedule():
    def times(log_r, delta):
        return ceil(2 / (EPSILON / 6) ** 2 * (log_r + log(8 * 5 / delta)))

    second = ceil(5 + 1000 / log(log(1000)))
    third = ceil(5 + second / log(second))
    answer, rounds = eliminate(ladder(1000, 0.2), anchor=4, r=3, k_prime=5)
    assert answer == [0, 1, 2, 3]
    assert rounds == [
        (1000, times(1, DELTA)),
        (second, times(log(log(second)), DELTA / 2)),
        (third, times(log(third), DELTA / 4)),
    ]


def test_eliminate_skips_to_its_last_round_once_few_items_are_left():
    answer, rounds = eliminate(ladder(100, 0.2), anchor=2, r=3, k_prime=70)
    assert answer == [0, 1] and len(rounds) == 2


def test_eliminate_keeps_leads_of_gamma_and_no_less():
    truth = groups([2, 2, 16], {(0, 1): 0.01, (0, 2): 0.051, (1, 2): 0.049})
    assert eliminate(truth, anchor=10, r=1, k_prime=5)[0] == [0, 1]


def test_top_one_returns_its_anchor_when_nothing_beats_it():
    truth = groups([30], {})
    call = with_winner(truth, 17)
    drive(call, truth)
    assert call.answer.tolist() == [17]


def test_top_one_finds_the_best_of_the_items_that_beat_its_anchor():
    truth = ladder(200, 0.2)
    call = with_winner(truth, 20)
    rounds, _ = drive(call, truth)
    assert rounds[-1][0].those.tolist() == list(range(20))
    assert call.answer.tolist() == [0]


def test_a_single_item_is_its_own_winner():
    call = top_one(Goal(np.array([7]), 1, EPSILON, DELTA), 3, np.random.default_rng(0))
    assert call.answer.tolist() == [7]


def test_an_empty_sample_is_drawn_again():
    seed = next(s for s in range(999) if np.random.default_rng(s).random(2).min() > 2 ** (-1 / 3))
    truth = ladder(2, 0.2)
    call = top_one(goal(truth, 1), 1, np.random.default_rng(seed))
    drive(call, truth)
    assert call.answer.tolist() == [0]


@pytest.mark.parametrize(
    ("truth", "anchors", "answer", "compares_winners"),
    [
        (groups([40], {}), [5, 15, 25], [5, 15, 25], False),
        (groups([1, 39], {(0, 1): 0.2}), [5, 15, 25], [0, 5, 15], False),
        (groups([1, 39], {(0, 1): 0.2}), [0, 15, 25], [0, 15, 25], False),
        (ladder(40, 0.2), [1, 4, 9], [0, 1, 2], True),
    ],
    ids=["W empty", "W short", "an anchor in W", "W long"],
)
def test_the_answer_is_the_best_of_the_winners_or_is_filled_with_anchors(
    truth, anchors, answer, compares_winners
):
    rng = np.random.default_rng(0)
    found = [top_one(Goal(np.array([a]), 1, EPSILON, DELTA), 2, rng) for a in anchors]
    call = LogStar(goal=goal(truth, 3), r=2, calls=found).run_on(rng)
    rounds, _ = drive(call, truth)
    assert call.answer.tolist() == answer
    assert len(rounds) == 2 + compares_winners


@pytest.mark.parametrize("r", [1, 2, 3])
def test_calls_side_by_side_share_rounds(r):
    truth = ladder(1000, 0.2)
    call = log_star(goal(truth, 6), r, np.random.default_rng(0))
    rounds, _ = drive(call, truth)
    assert len(rounds[0]) == 6 and len(rounds) <= 2 * r + 4
    assert call.answer.tolist() == list(range(6))


def test_the_groups_cover_the_items_and_none_is_empty():
    call = log_star(Goal(np.arange(41), 20, EPSILON, DELTA), 1, np.random.default_rng(0))
    members = [group.goal.items for group in call.calls]
    assert sorted(np.concatenate(members)) == list(range(41))
    assert {len(items) for items in members} == {2, 3}
