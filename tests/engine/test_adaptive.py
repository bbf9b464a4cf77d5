"""The default strategy from the outside: it certifies, keeps its limits, and tells the truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from topk_engine import AllowedPairs, Ending, Selection, Tally
from topk_engine import simulation as sim


def select(voters, k, rng, tie_rate=0.0, answer_rate=1.0, **options):
    selection = Selection(voters.items, k, seed=int(rng.integers(2**31)), **options)
    return sim.run(selection, voters, rng, tie_rate, answer_rate)


def is_false(result, voters):
    return (
        result.certified_epsilon < 0.5 and voters.margin(result.top_k) >= result.certified_epsilon
    )


def ring(n, lead):
    beats_next = np.roll(np.eye(n), 1, axis=1)
    return sim.from_matrix(0.5 + lead * (beats_next - beats_next.T))


@pytest.mark.parametrize(
    ("model", "n", "k", "options"),
    [
        (sim.bradley_terry, 2, 1, {}),
        (sim.bradley_terry, 30, 1, {}),
        (sim.bradley_terry, 30, 25, {}),
        (sim.bradley_terry, 250, 4, {}),
        (sim.bradley_terry, 20, 3, {"tie_rate": 0.4}),
        (sim.bradley_terry, 20, 3, {"answer_rate": 0.5}),
        (sim.bradley_terry, 20, 3, {"max_rounds": 1}),
        (sim.bradley_terry, 20, 3, {"max_rounds": 2}),
        (sim.bradley_terry, 20, 3, {"max_rounds": 3}),
        (sim.thurstone, 20, 3, {"assume_sst": False}),
        (sim.constant_noise, 12, 3, {}),
        (sim.random_sst, 12, 3, {}),
        (sim.lower_bound, 8, 4, {}),
    ],
)
def test_it_certifies_a_true_answer(model, n, k, options):
    rng, good = np.random.default_rng(0), 0
    for _ in range(5):
        voters = model(n, rng)
        result = select(voters, k, rng, **options)
        good += result.certified and not is_false(result, voters)
        assert result.certified == (result.ending is Ending.CERTIFIED)
        assert not result.assumes_sst or options.get("assume_sst", True)
    assert good >= 4


@pytest.mark.parametrize("options", [{"max_rounds": 1}, {"max_rounds": 8}, {"budget": 1500}])
def test_where_every_answer_is_just_wrong_claims_are_false_at_most_delta(options):
    rng, runs, delta, voters = np.random.default_rng(1), 80, 0.3, ring(4, 0.1)
    results = [
        select(voters, 1, rng, delta=delta, assume_sst=False, **options) for _ in range(runs)
    ]
    assert sum(is_false(result, voters) for result in results) <= binom.ppf(0.99, runs, delta)
    assert any(result.certified_epsilon < 0.5 for result in results)


def test_a_cycle_ends_uncertified_and_no_longer_leans_on_sst():
    leads = np.zeros((9, 9))
    leads[:3, 3:] = 0.3
    leads[[0, 1, 2], [1, 2, 0]] = 0.25
    voters, rng = sim.from_matrix(0.5 + leads - leads.T), np.random.default_rng(2)
    for _ in range(5):
        result = select(voters, 1, rng)
        assert not (result.certified or result.assumes_sst or is_false(result, voters))
        assert result.votes < 50_000


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.integers(2, 12),
    k=st.integers(1, 11),
    epsilon=st.sampled_from([0.001, 0.05, 0.2, 0.49]),
    max_rounds=st.integers(1, 6),
    budget=st.none() | st.integers(1, 5000),
    max_per_pair=st.none() | st.integers(1, 200),
    answer_rate=st.sampled_from([0, 0.3, 1]),
    spread=st.sampled_from([0, 1, 20]),
)
def test_limits_are_hard(n, k, epsilon, max_rounds, budget, max_per_pair, answer_rate, spread):
    rng, k = np.random.default_rng(3), min(k, n)
    voters, counts = sim.bradley_terry(n, rng, spread), np.zeros((n, n), int)
    selection = Selection(
        voters.items, k, epsilon, max_rounds=max_rounds, budget=budget, max_per_pair=max_per_pair
    )
    while (asked := selection.ask()) is not None:
        assert (asked.repeats > 0).all() and (asked.first < asked.second).all()
        assert counts.sum() + asked.size <= (budget or np.inf)
        assert (counts[asked.first, asked.second] + asked.repeats <= (max_per_pair or np.inf)).all()
        votes = sim.vote(voters, asked, rng, answer_rate=answer_rate)
        counts[asked.first, asked.second] += sum(votes)
        selection.tell(*votes)
    result = selection.result()
    assert (len(set(result.top_k)), result.votes) == (k, counts.sum())
    assert result.rounds <= max_rounds
    assert result.certified == (result.certified_epsilon <= epsilon)
    assert np.isfinite([result.estimates.low, result.estimates.chance]).all()


def test_only_allowed_pairs_are_asked_and_the_best_item_is_still_found():
    rng = np.random.default_rng(4)
    voters = sim.from_scores(np.append(3.0, rng.normal(0, 0.5, 29)))
    allowed = np.triu(rng.random((30, 30)) < 0.3, 1)
    selection = Selection(voters.items, 3, pairs=AllowedPairs(*np.nonzero(allowed)))
    while (asked := selection.ask()) is not None:
        assert allowed[asked.first, asked.second].all()
        selection.tell(*sim.vote(voters, asked, rng))
    assert selection.result().top_k[0] == "0"


def test_a_tight_budget_keeps_votes_for_the_last_round():
    rng = np.random.default_rng(0)
    results = [
        select(sim.bradley_terry(100, rng), 5, rng, max_rounds=3, budget=25_000) for _ in range(10)
    ]
    assert all(result.certified or result.rounds == 3 for result in results)
    assert sum(result.certified_epsilon < 0.5 for result in results) >= 7


def test_a_larger_budget_proves_a_tighter_tolerance():
    rng = np.random.default_rng(5)
    voters = sim.from_scores(np.linspace(1.5, -1.5, 20))
    proved = [
        np.median(
            [select(voters, 3, rng, epsilon=0.005, budget=b).certified_epsilon for _ in "abc"]
        )
        for b in (200, 2500, 10_000)
    ]
    assert 0.5 == proved[0] > proved[1] > proved[2]


def test_thirty_votes_of_one_sure_person_find_the_favourites():
    rng, places = np.random.default_rng(6), []
    for _ in range(20):
        place = rng.permutation(20)
        result = select(sim.from_scores(-9.0 * place), 3, rng, budget=30)
        assert result.votes == 30
        places += [place[int(item)] for item in result.top_k]
    assert np.mean(places) < 3  # 1 at best, 9.5 by chance


def test_late_votes_finish_a_proof():
    rng = np.random.default_rng(7)
    voters = sim.bradley_terry(15, rng)
    selection = Selection(voters.items, 2, max_rounds=30)
    while (asked := selection.ask()) is not None:
        selection.tell(0 * asked.repeats, 0 * asked.repeats)
        if not selection.done:
            late = Tally(asked.first, asked.second, *sim.vote(voters, asked, rng))
            selection.tell_late(late, asked.number)
    assert selection.result().certified
