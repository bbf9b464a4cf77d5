"""The races: their bounds, their claims and their rounds."""

import numpy as np
import pytest
from scipy.stats import binom

from tests.strategies.runs import RACES, chosen, exact_votes, groups, ladder, select
from topk_engine import STRATEGIES, AllowedPairs, Ending, Selection, Tally
from topk_engine.racing.intervals import Intervals, radius
from topk_engine.simulation import (
    bradley_terry,
    four_groups,
    from_matrix,
    from_scores,
    lower_bound,
    random_sst,
)

every_race = pytest.mark.parametrize("race", RACES)


def true_scores(race, chances):
    """Each score by its definition, sharing no code with the engine."""
    n = len(chances)
    if race == "random-walk":
        steps = 0.98 * chances / chances.sum(axis=0) + 0.02 / n
        return np.linalg.matrix_power(steps, 4096)[:, 0]
    against_others = chances[~np.eye(n, dtype=bool)].reshape(n, n - 1)
    return against_others.mean(axis=1) if race == "borda" else (against_others > 0.5).sum(axis=1)


def cyclic(n, rng):
    leads = np.triu(rng.uniform(-0.5, 0.5, (n, n)), 1)
    return from_matrix(0.5 + leads - leads.T)


INSTANCES = {
    "cycles": cyclic,
    "model": lambda n, rng: bradley_terry(n, rng, 2),
    "lower bound": lambda n, rng: lower_bound(n, rng, 0.45),
    "four groups": lambda n, rng: four_groups(n, rng, 1, 0.25),
    "random SST": random_sst,
}


def rounds_of(truth, k, race, **settings):
    """The rounds of a race on noiseless votes, and its result."""
    selection, rounds = Selection(truth.items, k, strategy=race, **settings), []
    while (asked := selection.ask()) is not None:
        rounds.append(asked)
        selection.tell(*exact_votes(truth, asked.first, asked.second, asked.repeats))
    return rounds, selection.result()


def votes_on_pairs(rounds, n):
    counts = np.zeros((n, n), np.int64)
    for asked in rounds:
        counts[asked.first, asked.second] += asked.repeats
    return counts


def test_the_radius_is_the_published_one_up_to_n_max():
    published = np.sqrt(np.log(2 * 81 * 1000 / 0.1) / (2 * np.array([1, 1000])))
    np.testing.assert_allclose(radius(np.array([1.0, 1000.0]), 9, 1000, 0.1), published)


def test_the_intervals_of_all_pairs_at_all_counts_fail_with_chance_below_delta():
    counts = np.arange(1.0, 200_000)
    one_side = binom.cdf(counts * (0.5 - radius(counts, 2, 1, 0.1)), counts, 0.5)
    assert 2 * one_side.sum() < 0.1


@every_race
def test_score_bounds_hold_at_the_worst_corners_of_the_intervals(race):
    rng, tightest = np.random.default_rng(0), 0
    for _ in range(60):
        n = int(rng.integers(2, 9))
        first, second = np.triu_indices(n, 1)
        counts = rng.choice([0, 5, 300, 10**5], len(first), p=rng.dirichlet([0.1, 0.1, 1, 1]))
        seen = cyclic(n, rng) if rng.random() < 0.5 else bradley_terry(n, rng, 3)
        wins = exact_votes(seen, first, second, counts)
        pairs = Intervals(Tally.merged(Tally(first, second, *wins, 0 * counts)), n, 1000, 0.1)
        low, high = STRATEGIES[race].bounds(pairs)
        for trial in range(40):
            push = rng.random((n, n)) < 0.5
            push[trial % n], push[:, trial % n] = trial % 3 > 0, trial % 3 == 0
            leads = np.triu(np.where(push, pairs.high, pairs.low) - 0.5, 1) * (1 - 1e-9)
            scores = true_scores(race, 0.5 + leads - leads.T)
            assert (low - 1e-9 <= scores).all() and (scores <= high + 1e-9).all()
            tightest = max(tightest, ((scores - low) / (high - low + 1e-12)).max())
    assert tightest > 0.9


@pytest.mark.parametrize("instance", INSTANCES)
@every_race
def test_false_claims_stay_within_delta(race, instance):
    false = claims = 0
    for seed in range(25):
        truth, k = INSTANCES[instance](6, np.random.default_rng(seed)), 1 + seed % 5
        result = select(truth, k, race, seed, 0.2, 0.7, delta=0.1, n_max=100_000, max_rounds=8)
        scores, top = true_scores(race, truth.matrix()), list(chosen(result))
        claims += result.certified
        false += result.certified and np.delete(scores, top).max() > scores[top].min() + 1e-12
        assert result.rounds <= 8
    assert false <= 0.1 * claims
    # A level pair never shows who wins it, and the lower-bound instance has little else.
    assert claims or (race, instance) == ("copeland", "lower bound")


def test_the_scores_disagree_and_each_race_follows_its_own():
    """Item 0 edges out all the others. Item 1 crushes the rest."""
    truth = groups([1, 1, 4], {(0, 1): 0.1, (0, 2): 0.1, (1, 2): 0.45})
    for race, winner in [("copeland", "0"), ("borda", "1"), ("random-walk", "1")]:
        result = select(truth, 1, race, n_max=10**6)
        assert result.certified and result.top_k == [winner]
        assert result.ranked_by == race and f"{race} score" in result.claim.lower()
        assert result.certified_epsilon == 0.5 and not result.assumes_sst


def test_copeland_certifies_a_tie_for_the_last_place():
    cycle = {(1, 2): 0.3, (2, 3): 0.3, (3, 1): 0.3}
    truth = groups([1, 1, 1, 1], {**cycle, **{(0, g): 0.3 for g in (1, 2, 3)}})
    result = select(truth, 2, "copeland")
    assert result.certified and result.top_k[0] == "0"


def test_a_copeland_pair_dies_once_its_winner_is_known():
    truth = groups([1, 1, 1], {(0, 1): 0.05, (0, 2): 0.4, (1, 2): 0.4})
    rounds, result = rounds_of(truth, 1, "copeland")
    counts = votes_on_pairs(rounds, 3)
    assert result.certified and counts[0, 1] > 20 * counts[0, 2]


@every_race
def test_a_race_that_reaches_n_max_spares_settled_items_and_says_what_it_proved(race):
    truth = from_scores(np.array([2.0, 0, 0, -2, -2, -2]))
    rounds, result = rounds_of(truth, 2, race, n_max=50_000)
    counts = votes_on_pairs(rounds, 6)
    assert counts.max() == counts[1, 2] == 50_000 and counts[4, 5] < 25_000
    assert not result.certified and result.ending is Ending.EXHAUSTED
    assert result.top_k[0] == "0" and "the first item is in the top 2" in result.claim


@pytest.mark.parametrize("limit", [{"n_max": 60}, {"max_rounds": 30}, {"max_per_pair": 60}])
@every_race
def test_samples_per_round_gives_equal_rounds(race, limit):
    rounds, _ = rounds_of(groups([4], {}), 2, race, samples_per_round=2, **limit)
    assert [asked.repeats.tolist() for asked in rounds] == [[2] * 6] * 30


@pytest.mark.parametrize("max_rounds", [1, 2, 5, 20])
@every_race
def test_rounds_grow_to_reach_n_max_within_the_limit(race, max_rounds):
    rounds, _ = rounds_of(groups([4], {}), 2, race, n_max=5_000, max_rounds=max_rounds)
    assert len(rounds) == max_rounds and votes_on_pairs(rounds, 4)[0, 1] == 5_000


@pytest.mark.parametrize("budget", [45, 46, 1_000, 20_011])
@every_race
def test_a_race_spends_its_budget_to_the_last_vote(race, budget):
    result = select(ladder(10, 0.01), 3, race, budget=budget)
    assert (result.votes, result.ending) == (budget, Ending.BUDGET)


@every_race
def test_each_pair_keeps_to_its_own_limit(race):
    first, second = np.triu_indices(5, 1)
    most = 10 * np.arange(1, 11)
    rounds, _ = rounds_of(groups([5], {}), 2, race, pairs=AllowedPairs(first, second, most))
    counts = votes_on_pairs(rounds, 5)[first, second]
    assert (counts <= most).all() and counts.sum() > 0.9 * most.sum()
