"""What every strategy must do."""

import numpy as np
import pytest

from tests.strategies.runs import chosen, groups, ladder, select
from topk_engine import STRATEGIES, Ending, InvalidInput, Selection, Tally
from topk_engine.simulation import bradley_terry, from_scores, run, vote

pytestmark = pytest.mark.parametrize("strategy", STRATEGIES)


def two_tiers(n, k):
    """The best k are the last k, so that the order of the indices is no help."""
    return groups([n - k, k], {(1, 0): 0.3})


@pytest.mark.parametrize(("n", "k"), [(2, 1), (3, 1), (3, 2), (10, 1), (10, 5), (10, 7), (10, 9)])
@pytest.mark.parametrize("tie_rate", [0, 0.3])
def test_certifies_a_clear_top_k(strategy, n, k, tie_rate):
    result = select(two_tiers(n, k), k, strategy, tie_rate=tie_rate)
    assert chosen(result) == set(range(n - k, n))
    assert len(result.top_k) == k
    assert result.certified and result.ending is Ending.CERTIFIED
    assert "95% confidence" in result.claim and result.assumptions


@pytest.mark.parametrize("n", [1, 4])
def test_keeping_every_item_takes_no_vote(strategy, n):
    result = select(ladder(n, 0.2), n, strategy, budget=1, max_rounds=1)
    assert (result.certified, result.votes, result.rounds) == (True, 0, 0)


def test_answers_before_any_vote_and_claims_nothing(strategy):
    result = Selection(list("abcdef"), 2, strategy=strategy).result()
    assert len(set(result.top_k)) == 2
    assert (result.certified, result.certified_epsilon) == (False, 0.5)
    assert result.claim.startswith("Nothing is proved")


def test_rounds_list_each_pair_once_and_are_counted(strategy):
    rng = np.random.default_rng(1)
    truth = bradley_terry(25, rng)
    selection = Selection(truth.items, 4, strategy=strategy)
    votes = rounds = 0
    while (asked := selection.ask()) is not None:
        pairs = {frozenset(pair) for pair in zip(asked.first, asked.second, strict=True)}
        assert len(pairs) == len(asked.repeats) and all(len(pair) == 2 for pair in pairs)
        assert asked.repeats.min() > 0
        votes, rounds = votes + asked.size, rounds + 1
        selection.tell(*vote(truth, asked, rng))
    result = selection.result()
    assert (result.votes, result.rounds) == (votes, rounds)


@pytest.mark.parametrize("answer_rate", [1, 0.4])
def test_a_save_and_load_between_all_calls_changes_nothing(strategy, answer_rate):
    rng = np.random.default_rng(2)
    truth = bradley_terry(30, rng)
    kept, saved = (Selection(truth.items, 3, strategy=strategy, max_rounds=30) for _ in range(2))
    while (asked := kept.ask()) is not None:
        saved = Selection.load(saved.save())
        again = saved.ask()
        for field in ("first", "second", "repeats", "anchors"):
            np.testing.assert_array_equal(getattr(asked, field), getattr(again, field))
        saved = Selection.load(saved.save())
        votes = vote(truth, asked, rng, 0.1, answer_rate)
        kept.tell(*votes)
        saved.tell(*votes)
    assert saved.ask() is None
    ours, theirs = kept.result(), Selection.load(saved.save()).result()
    assert (ours.top_k, ours.claim, ours.ending) == (theirs.top_k, theirs.claim, theirs.ending)


def test_a_run_survives_other_random_streams_after_each_load(strategy, monkeypatch):
    rng, truth = np.random.default_rng(3), two_tiers(40, 4)
    selection = Selection(truth.items, 4, strategy=strategy)
    monkeypatch.setattr(np.random, "default_rng", lambda _: rng.spawn(1)[0])
    while (asked := (selection := Selection.load(selection.save())).ask()) is not None:
        selection = Selection.load(selection.save())
        selection.tell(*vote(truth, asked, rng))
    result = selection.result()
    assert result.certified and chosen(result) == {36, 37, 38, 39}


def test_ends_and_claims_nothing_when_nobody_answers(strategy):
    result = select(two_tiers(8, 2), 2, strategy, answer_rate=0)
    assert (result.certified, result.certified_epsilon, result.votes) == (False, 0.5, 0)
    assert result.rounds <= 40


def test_ends_when_every_vote_is_a_tie(strategy):
    result = select(from_scores(np.zeros(6)), 2, strategy, tie_rate=1)
    assert result.ending is not Ending.RUNNING and len(set(result.top_k)) == 2


def test_makes_up_for_unanswered_prompts_where_rounds_allow(strategy):
    result = select(two_tiers(12, 3), 3, strategy, answer_rate=0.5, max_rounds=40)
    assert result.certified and chosen(result) == {9, 10, 11}


def test_takes_extra_and_late_votes(strategy):
    rng, truth = np.random.default_rng(4), two_tiers(12, 3)
    selection = Selection(truth.items, 3, strategy=strategy)
    while (asked := selection.ask()) is not None:
        selection.tell(*(3 * count for count in vote(truth, asked, rng)), allow_extra=True)
        if not selection.done:
            selection.tell_late(Tally(asked.first, asked.second, *vote(truth, asked, rng)), 1)
    result = selection.result()
    assert result.certified and chosen(result) == {9, 10, 11}


@pytest.mark.parametrize(
    ("limit", "values"),
    [
        ("budget", [1, 50, 3_000, 10**6, 10**9]),
        ("max_rounds", [1, 2, 3, 6, 10]),
        ("max_per_pair", [1, 30, 10**4, 10**8]),
    ],
)
def test_a_limit_is_kept_or_refused_at_creation(strategy, limit, values):
    rng = np.random.default_rng(5)
    truth, accepted = bradley_terry(12, rng), 0
    for value in values:
        try:
            selection = Selection(truth.items, 3, strategy=strategy, **{limit: value})
        except InvalidInput as refusal:
            assert refusal.field == limit
            continue
        accepted += 1
        on_pair = np.zeros((12, 12), np.int64)
        while (asked := selection.ask()) is not None:
            on_pair[asked.first, asked.second] += asked.repeats
            selection.tell(*vote(truth, asked, rng))
        result = run(selection, truth, rng)
        used = {
            "budget": result.votes,
            "max_rounds": result.rounds,
            "max_per_pair": (on_pair + on_pair.T).max(),
        }
        assert 0 < used[limit] <= value
    assert accepted
