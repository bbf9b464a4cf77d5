"""Scores, intervals and checks, against simulations with a known truth."""

import numpy as np
import pytest
from scipy.special import expit, logit

from tests.replay.logs import make_log, sampled_log
from topk_engine import Settings, simulation
from topk_replay.ranking import rank
from topk_replay.ranking.scores import score


def crowd(rng, truth, votes, voters, inputs, taste=0.0, fit=0.0, ties=0.0):
    """Each voter has a taste for each item, and each item suits each input more or less."""
    n = len(truth)
    left = rng.integers(n, size=votes)
    right = (left + rng.integers(1, n, size=votes)) % n
    voter, input = rng.integers(voters, size=votes), rng.integers(inputs, size=votes)
    tastes, fits = rng.normal(0, taste, (voters, n)), rng.normal(0, fit, (inputs, n))
    lead = sum(
        sign * (truth[side] + tastes[voter, side] + fits[input, side])
        for sign, side in ((1, left), (-1, right))
    )
    outcome = np.where(rng.random(votes) < ties, 2, rng.random(votes) > expit(lead))
    return (n, left, right, outcome), {"voter": voter, "input": input}


@pytest.mark.parametrize(
    ("setting", "naive_at_most"),
    [
        ({"voters": 30, "inputs": 500, "taste": 1.0}, 0.75),
        ({"voters": 500, "inputs": 8, "fit": 0.7}, 0.7),
        ({"voters": 25, "inputs": 12, "taste": 0.7, "fit": 0.7, "ties": 0.3}, 0.75),
        ({"voters": 100, "inputs": 100, "ties": 0.4}, 0.99),
    ],
    ids=["voters", "inputs", "both", "neither"],
)
def test_intervals_cover_the_populations_scores(setting, naive_at_most):
    rng, truth = np.random.default_rng(1), np.linspace(-1, 1, 8)
    everyone = setting | {"voters": 50_000, "inputs": 50_000}
    target = score(make_log(*crowd(rng, truth, 1_000_000, **everyone)[0])).value
    aware, naive = [], []
    for _ in range(50):
        votes, clusters = crowd(rng, truth, 3000, **setting)
        for covered, named in ((aware, clusters), (naive, {})):
            scores = score(make_log(*votes, **named))
            covered.append(np.abs(scores.value - target) <= scores.margin)
    assert 0.92 <= np.mean(aware) <= 0.99
    assert np.mean(naive) <= naive_at_most


def test_intervals_cover_on_many_items_with_few_votes_each():
    rng = np.random.default_rng(2)
    truth = rng.normal(0, 1, 1500)
    votes, clusters = crowd(rng, truth, 20_000, voters=5000, inputs=20_000)
    for named in ({}, clusters):
        scores = score(make_log(*votes, **named))
        assert (
            0.93 <= np.mean(np.abs(scores.value - truth + truth.mean()) <= scores.margin) <= 0.985
        )


def test_scores_approach_the_maximum_likelihood_ones():
    scores = score(make_log(2, [0, 0], [1, 1], [0, 1], count=[9e10, 1e10]))
    assert scores.value[0] - scores.value[1] == pytest.approx(logit(0.9), abs=1e-4)
    assert scores.margin.max() < 1e-3


@pytest.mark.parametrize("count", [1, 30, 1e11])
def test_an_undefeated_item_leads_with_a_finite_score(count):
    found = rank(make_log(3, [2, 1], [1, 0], [0, 0], count=[count] * 2), Settings(k=1))
    assert found.top_k == ["0002"]
    assert np.isfinite([(row.low, row.high) for row in found.ranking]).all()


@pytest.mark.parametrize("clustered", [False, True])
def test_row_order_does_not_matter(clustered):
    rng = np.random.default_rng(3)
    (n, *columns), clusters = crowd(rng, np.zeros(10), 300, voters=12, inputs=6, taste=1, ties=0.2)

    def ranked(order):
        named = {name: codes[order] for name, codes in clusters.items() if clustered}
        return rank(make_log(n, *(column[order] for column in columns), **named), Settings(k=3))

    assert ranked(np.arange(300)) == ranked(rng.permutation(300))


def test_groups_that_never_met_share_no_scale_and_prove_nothing():
    log = make_log(5, [0, 2, 3, 2], [1, 3, 4, 4], [0, 0, 0, 0], count=[9000, 500, 500, 500])
    found = rank(log, Settings(k=1))
    assert [row.item for row in found.ranking] == ["0002", "0003", "0004"]
    assert [group.items for group in found.other_groups] == [["0000", "0001"]]
    assert (found.top_k, found.certified, found.certified_epsilon) == (["0002"], False, 0.5)
    assert (found.next_votes[0].chosen, found.next_votes[0].rival) == ("0002", "0000")
    assert len(rank(log, Settings(k=5)).top_k) == 5


def test_halves_agree_only_where_there_is_something_to_find():
    rng = np.random.default_rng(4)
    clear, level = (
        rank(sampled_log(simulation.from_scores(scores), 40, rng), Settings(k=4)).halves[0]
        for scores in (np.linspace(-3, 3, 30), np.zeros(30))
    )
    assert clear.rank_correlation > 0.95 and clear.top_k_shared >= 3
    assert abs(level.rank_correlation) < 0.45 and level.top_k_shared < 2


def test_halves_keep_a_voters_votes_together():
    rng = np.random.default_rng(5)
    votes, clusters = crowd(rng, np.zeros(30), 20_000, voters=4, inputs=1, taste=2)
    by_voter = rank(make_log(*votes, voter=clusters["voter"]), Settings(k=3)).halves[0]
    by_vote = rank(make_log(*votes), Settings(k=3)).halves[0]
    assert by_voter.rank_correlation < 0.5 < 0.9 < by_vote.rank_correlation


def test_the_checks_tell_bradley_terry_from_other_transitive_data():
    rng = np.random.default_rng(6)
    for model, rejected in ((simulation.bradley_terry, False), (simulation.constant_noise, True)):
        for _ in range(5):
            found = rank(sampled_log(model(12, rng), 1000, rng), Settings(k=3))
            assert (found.bradley_terry.rejected, found.sst.broken) == (rejected, 0)
            assert found.sst.triples == 220


def test_the_advised_votes_settle_the_doubtful_pair():
    truth, rng = simulation.from_scores(np.array([3, 0.1, 0, -3])), np.random.default_rng(7)
    advice = rank(sampled_log(truth, 100, rng), Settings(k=2)).next_votes[0]
    assert {advice.chosen, advice.rival} == {"0001", "0002"}
    few, many = (
        np.mean([rank(sampled_log(truth, votes, rng), Settings(k=2)).certified for _ in range(8)])
        for votes in (100 + advice.votes // 5, 100 + 3 * advice.votes)
    )
    assert few < 0.5 < many
