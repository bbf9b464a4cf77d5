"""Every branch of Pick and Select, on noiseless votes with the anchors injected."""

from math import ceil, log

import numpy as np
import pytest

from tests.strategies.runs import drive, groups, ladder
from topk_engine.published.calls import Goal
from topk_engine.published.draws import draw_anchors
from topk_engine.published.one_round import one_round
from topk_engine.published.select import Select
from topk_engine.published.three_round import three_round
from topk_engine.published.two_round import two_round
from topk_engine.simulation import four_groups, random_sst

EPSILON, DELTA = 0.1, 0.05
ROCK_PAPER_SCISSORS = {(0, 1): 0.2, (1, 2): 0.2, (2, 0): 0.2, (0, 3): 0.3, (1, 3): 0.3, (2, 3): 0.3}


def goal(truth, k):
    return Goal(np.arange(truth.n), k, EPSILON, DELTA)


def run_select(truth, k, anchors, q):
    call = Select(goal=goal(truth, k), anchors=np.array(anchors), q=q)
    rounds, blocked = drive(call, truth)
    return call.answer.tolist(), [asked for (asked,) in rounds], blocked


def test_one_round_asks_every_pair_the_published_number_of_times():
    truth = ladder(10, 0.2)
    call = one_round(goal(truth, 3))
    ((asked,),), _ = drive(call, truth)
    assert len(asked.pairs()[0]) == 45
    assert asked.times == ceil(2 / EPSILON**2 * log(100 / DELTA))
    assert call.answer.tolist() == [0, 1, 2]


def test_a_pick_follows_the_edges_and_not_the_mean_share():
    truth = groups([1, 1, 6], {(0, 1): 0.06, (1, 2): 0.4})
    call = one_round(goal(truth, 1))
    drive(call, truth)
    assert call.answer.tolist() == [0]


@pytest.mark.parametrize(("k", "prevents_it"), [(1, True), (2, True), (3, False), (4, False)])
def test_a_cycle_blocks_a_pick_only_if_it_crosses_the_cut(k, prevents_it):
    truth = groups([1, 1, 1, 5], ROCK_PAPER_SCISSORS)
    call = one_round(goal(truth, k))
    _, blocked = drive(call, truth)
    assert blocked == prevents_it and len(call.answer) == k


def test_case_1_fills_the_winners_with_anchors():
    truth = groups([1, 5, 14], {(0, 1): 0.2, (0, 2): 0.3, (1, 2): 0.3})
    answer, rounds, _ = run_select(truth, 3, [2, 3, 4, 10], q=5)
    assert answer == [0, 2, 3]
    assert [asked.times for asked in rounds] == [ceil(16 / EPSILON**2 * log(3 * 20 / DELTA))]


def test_case_1_with_every_winner_set_empty():
    answer, rounds, _ = run_select(groups([10], {}), 2, [4, 7, 9], q=5)
    assert answer == [4, 7] and len(rounds) == 1


def test_case_2a_compares_all_pairs_of_the_first_winner_set_that_overflows():
    answer, (_, second), _ = run_select(ladder(20, 0.2), 4, [2, 8, 12, 15], q=6)
    assert answer == [0, 1, 2, 3]
    assert second.these.tolist() == second.those.tolist() == [2, 3, 4, 5, 6, 7]


def test_case_2a_needs_no_round_when_the_winner_set_just_fits():
    answer, rounds, _ = run_select(ladder(20, 0.2), 2, [2, 8], q=6)
    assert answer == [0, 1] and len(rounds) == 1


def test_case_2b_fills_up_from_items_seen_ahead_of_an_earlier_anchor():
    truth = groups([3, 20, 5], {(0, 1): 0.04, (0, 2): 0.3, (1, 2): 0.3})
    answer, rounds, _ = run_select(truth, 2, [5, 25], q=4)
    assert answer == [0, 1] and len(rounds) == 1


def test_case_2b_takes_the_items_seen_ahead_and_samples_for_the_rest():
    """The anchors cannot tell the top three from 150 items that the top beat by ε."""
    leads = {(0, 1): 0.04, (0, 2): 0.04, (0, 3): 0.1, (1, 3): 0.1}
    truth = groups([1, 2, 300, 150, 5], {**leads, **{(g, 4): 0.3 for g in range(4)}})
    answer, (_, second), blocked = run_select(truth, 3, [10, 454, 455], q=50)
    assert len(second.these) == ceil(6 * 3 * log(3 / DELTA))
    assert second.those.tolist() == list(range(1, 453))
    assert (second.these > 302).any()
    assert answer[0] == 0 and set(answer[1:]) <= set(second.these)
    assert truth.margin(answer) < EPSILON and not blocked


def test_case_2b_counts_edges_from_items_outside_the_sample():
    answer, _, blocked = run_select(ladder(500, 0.2), 1, [499], q=10)
    assert blocked and answer != [0]


def test_anchors_that_cannot_be_told_apart_go_by_the_size_of_their_winner_sets():
    truth = groups([4, 1, 1, 6], {(0, 2): 0.1, **{(g, 3): 0.3 for g in range(3)}})
    for anchors in ([4, 5], [5, 4]):
        answer, rounds, _ = run_select(truth, 1, anchors, q=10)
        assert answer == [4] and len(rounds) == 1


def test_a_cycle_among_the_anchors_blocks_the_claim():
    _, _, blocked = run_select(groups([1, 1, 1, 5], ROCK_PAPER_SCISSORS), 1, [0, 1, 2], q=8)
    assert blocked


@pytest.mark.parametrize("chance", [0, 0.02])
def test_too_few_anchors_are_topped_up(chance):
    anchors = draw_anchors(np.arange(100), chance, 10, np.random.default_rng(0))
    assert len(set(anchors)) == 10


@pytest.mark.parametrize(
    ("algorithm", "spacing"), [(two_round, 20_000 ** (2 / 3)), (three_round, 20_000**0.5)]
)
def test_anchors_are_drawn_at_the_published_rate(algorithm, spacing):
    call = algorithm(Goal(np.arange(20_000), 5, EPSILON, DELTA), np.random.default_rng(0))
    (asked,) = call.comparisons()
    expected = 20_000 * 2 * log(9 * 20_000 / DELTA) / spacing
    assert len(asked.these) == pytest.approx(expected, abs=4 * expected**0.5)


def test_three_round_selects_with_the_best_k_anchors():
    truth = ladder(2_000, 0.2)
    call = three_round(goal(truth, 2), np.random.default_rng(3))
    ((among_anchors,), (against_all,), *_), _ = drive(call, truth)
    assert among_anchors.times == ceil(16 / EPSILON**2 * log(9 * 2_000 / DELTA))
    assert against_all.these.tolist() == among_anchors.these[:2].tolist()
    assert call.answer.tolist() == [0, 1]


def test_an_unblocked_answer_is_optimal_whichever_anchors_are_drawn():
    rng, rounds_taken = np.random.default_rng(0), set()
    for trial in range(400):
        k = int(rng.integers(1, 6))
        truth = random_sst(60, rng, 0.15) if trial % 2 else four_groups(60, rng, k)
        anchors = np.sort(rng.choice(60, k + rng.integers(3), replace=False))
        answer, rounds, blocked = run_select(truth, k, anchors, q=rng.integers(2, 30))
        assert len(answer) == k and (blocked or truth.margin(answer) < EPSILON)
        rounds_taken.add((len(rounds), blocked))
    assert rounds_taken >= {(1, False), (2, False)}
