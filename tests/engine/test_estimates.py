"""Scores, intervals and chances are calibrated, and SST is doubted only with cause."""

from itertools import pairwise

import numpy as np
import pytest

from topk_engine import Round, Selection, Tally
from topk_engine import simulation as sim
from topk_engine.transitivity import contradicts_sst


@pytest.mark.parametrize(
    ("n", "budget", "tie_rate", "runs"), [(25, 300, 0, 60), (25, 1000, 0.3, 40), (260, 4000, 0, 6)]
)
def test_intervals_and_chances_are_calibrated(n, budget, tie_rate, runs):
    rng, k, covered, chances, in_top = np.random.default_rng(0), n // 5, [], [], []
    for _ in range(runs):
        scores = rng.normal(size=n)
        voters = sim.from_scores(scores)
        selection = Selection(voters.items, k, 0.01, budget=budget, max_rounds=4)
        estimates = sim.run(selection, voters, rng, tie_rate).estimates
        truth = scores[[int(item) for item in estimates.items]] - scores.mean()
        covered += list((estimates.low < truth) & (truth < estimates.high))
        chances += list(estimates.chance)
        in_top += list(truth >= np.sort(truth)[-k])
        assert estimates.chance.sum() == pytest.approx(k, rel=0.15)
    assert 0.92 < np.mean(covered) < 0.98
    chances, in_top = np.array(chances), np.array(in_top)
    for low, high in pairwise([0, 0.1, 0.5, 0.9, 1.1]):
        band = (low <= chances) & (chances < high)
        expected, sd = chances[band].sum(), np.sqrt(chances[band] @ (1 - chances[band]))
        assert abs(in_top[band].sum() - expected) <= 3 * sd + 1


def every_pair(voters, times, rng):
    a, b = np.triu_indices(voters.n, 1)
    return Tally(a, b, *sim.vote(voters, Round(a, b, np.full(len(a), times)), rng))


@pytest.mark.parametrize("model", [sim.bradley_terry, sim.constant_noise, sim.random_sst])
@pytest.mark.parametrize("times", [20, 100_000])
def test_transitive_preferences_are_not_doubted(model, times):
    rng = np.random.default_rng(1)
    assert not contradicts_sst(every_pair(model(60, rng), times, rng))


@pytest.mark.parametrize("first_over_last", [0.3, 0.55])
def test_a_cycle_or_a_shrinking_lead_is_doubted(first_over_last):
    leads = np.zeros((3, 3))
    leads[0, 1], leads[1, 2], leads[0, 2] = 0.25, 0.25, first_over_last - 0.5
    voters = sim.from_matrix(0.5 + leads - leads.T)
    assert contradicts_sst(every_pair(voters, 2000, np.random.default_rng(2)))
