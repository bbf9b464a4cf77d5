"""The model preferences are what they say, and the voters follow them."""

import numpy as np
import pytest

from tests.strategies.runs import groups
from topk_engine import Round, simulation

MODELS = [
    simulation.bradley_terry,
    simulation.thurstone,
    simulation.constant_noise,
    simulation.random_sst,
    simulation.lower_bound,
    lambda n, rng: simulation.four_groups(n, rng, k=3),
]


def in_rank_order(truth):
    chances = truth.matrix()
    order = np.argsort(-chances.sum(axis=1))
    return chances[np.ix_(order, order)]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_sst(model):
    chances = in_rank_order(model(40, np.random.default_rng(0)))
    np.testing.assert_allclose(chances + chances.T, 1)
    assert chances.max() > 0.5 and (np.diff(chances, axis=1) >= -1e-12).all()


@pytest.mark.parametrize("model", MODELS)
def test_no_model_holds_every_pair(model):
    truth = model(200_000, np.random.default_rng(0))
    assert -0.5 <= truth.margin([0, 1, 2]) <= 0.5


def test_random_sst_breaks_the_triangle_inequality():
    leads = in_rank_order(simulation.random_sst(40, np.random.default_rng(0))) - 0.5
    h, i, j = np.sort(np.random.default_rng(1).integers(40, size=(3, 5000)), axis=0)
    assert (leads[h, j] > leads[h, i] + leads[i, j] + 0.1).any()


def test_a_lead_of_exactly_epsilon_is_not_within_it():
    truth = groups([1, 1, 1], {(0, 2): 0.1})
    assert (truth.margin(["0"]), truth.margin(["1"]), truth.margin(["2"])) == (0, 0, 0.1)


@pytest.mark.parametrize(("lead", "ties_seen"), [(0, 0.3), (0.2, 0.3), (0.45, 0.1), (0.5, 0)])
def test_ties_and_skips_leave_the_chance_as_it_is(lead, ties_seen):
    asked = Round(np.array([0]), np.array([1]), np.array([10**7]))
    truth, rng = groups([1, 1], {(0, 1): lead}), np.random.default_rng(0)
    wins, losses, ties = np.ravel(simulation.vote(truth, asked, rng, 0.3, 0.5)) / (5 * 10**6)
    seen = (wins + losses + ties, wins + ties / 2, ties)
    assert seen == pytest.approx((1, 0.5 + lead, ties_seen), abs=0.002)
