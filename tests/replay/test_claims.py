"""What `rank` says is proved must be true, although the set is chosen from the same votes."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from tests.replay.logs import make_log, sampled_log
from topk_engine import Settings, simulation
from topk_replay.fitting import best_first, fit
from topk_replay.ranking import rank
from topk_replay.ranking.evidence import Evidence, independent_worth, weigh
from topk_replay.ranking.proof import prove

DELTA = 0.05


def proof_of(log, k, assume_sst=True):
    order = best_first(fit(log.n, log.first, log.second, log.by_outcome(log.mass)).scores)
    return prove(weigh(log, np.argsort(order), k, DELTA), order, k, 1e-4, assume_sst)


def test_the_luckiest_of_many_pairs_gets_no_false_bound():
    """At level δ for each pair, rather than for all at once, half of these runs fail."""
    truth, rng = simulation.from_scores(np.zeros(30)), np.random.default_rng(1)
    bounds = [weigh(sampled_log(truth, 200, rng), np.arange(30), 3, DELTA).upper for _ in range(40)]
    assert np.mean([(upper <= 0.5).any() for upper in bounds]) <= DELTA
    assert np.median(bounds) < 0.7


@pytest.mark.parametrize(
    "model",
    [simulation.bradley_terry, simulation.constant_noise, simulation.random_sst],
    ids=lambda model: model.__name__,
)
def test_proved_tolerances_hold_on_logs_with_missing_pairs(model):
    rng, false, chained = np.random.default_rng(2), 0, 0
    for _ in range(40):
        truth, pairs = model(8, rng), np.array(np.triu_indices(8, 1))
        log = sampled_log(truth, 3000, rng, pairs[:, rng.random(28) < 0.7])
        proof = proof_of(log, 3)
        false += truth.margin(proof.top) >= max(proof.epsilon, 1e-9)
        chained += proof.assumes_sst
    assert false <= 2
    assert chained >= 10


def partisan_log(rng, named, voters=6, inputs=6):
    """Two level items. Half of the voters, or of the inputs, always favour each."""
    voter, input = np.divmod(np.arange(voters * inputs).repeat(5), inputs)
    clusters = {"voter": voter, "input": input}
    outcome = rng.integers(2, size=max(voters, inputs))[clusters[named]]
    return 2, np.zeros_like(voter), np.ones_like(voter), outcome, clusters


@pytest.mark.parametrize("kind", ["voter", "input"])
def test_dependent_votes_prove_nothing_false_once_their_source_is_named(kind):
    rng, aware, naive = np.random.default_rng(3), 0, 0
    for _ in range(80):
        *votes, clusters = partisan_log(rng, kind)
        aware += proof_of(make_log(*votes, **clusters), 1).epsilon == 0
        naive += proof_of(make_log(*votes), 1).epsilon == 0
    assert aware <= 80 * DELTA
    assert naive > 30


def test_no_voter_or_input_is_worth_more_than_one_vote_on_a_pair():
    rng = np.random.default_rng(4)
    left = rng.integers(3, size=500)
    columns = {"voter": rng.integers(40, size=500), "input": rng.integers(25, size=500)}
    columns |= {"count": rng.integers(1, 4, 500), "weight": rng.random(500)}
    log = make_log(3, left, (left + 1) % 3, rng.integers(3, size=500), **columns)
    worth = independent_worth(log)
    for codes in log.clusters.values():
        assert 0.99 < np.bincount(log.pair * 100 + codes, worth).max() <= 1 + 1e-9


def test_chained_bounds_are_those_that_sst_implies():
    """Against a plain search through every chain, on arbitrary bounds."""
    rng, n, k = np.random.default_rng(5), 7, 2
    for _ in range(150):
        upper = rng.uniform(0.5, 1, (n, n))
        upper[np.tril(rng.random((n, n)) < 0.35, -1)] = 0.4
        a, b = np.triu_indices(n, 1)
        item, opponent, none = np.append(a, b), np.append(b, a), np.zeros(2 * len(a))
        evidence = Evidence(item, opponent, none, none, upper[item, opponent], 1.0)
        np.fill_diagonal(upper, 0.5)
        below = np.linalg.matrix_power(upper <= 0.5, n)  # [x, y]: x is y or is below it
        implied = np.array(
            [[upper[np.ix_(below[j], below[:, i])].min() for i in range(k)] for j in range(k, n)]
        )
        proof = prove(evidence, np.arange(n), k, 1e-4, assume_sst=True)
        contradicted = (implied < 1 - upper[:k, k:].T).any()
        expected = upper[k:, :k].max() if contradicted else implied.max()
        assert proof.epsilon == pytest.approx(max(expected - 0.5, 0), abs=1e-8)


def test_a_missing_pair_is_bridged_only_under_sst():
    truth = simulation.from_scores(np.array([2.0, 1, 0]))
    log = sampled_log(truth, 500, np.random.default_rng(6), np.array([[0, 1], [1, 2]]))
    with_sst, without = (rank(log, Settings(k=1, assume_sst=sst)) for sst in (True, False))
    assert with_sst.certified and with_sst.assumes_sst and "SST" in with_sst.assumptions[-1]
    assert (without.certified, without.certified_epsilon) == (False, 0.5)


def test_no_proof_leans_on_sst_where_the_votes_contradict_it():
    chances = expit(np.subtract.outer(*[np.array([3.0, 2, 1, 0, -1])] * 2))
    chances[2, 4], chances[4, 2] = 0.1, 0.9
    pairs = np.array([pair for pair in itertools.combinations(range(5), 2) if pair != (0, 4)]).T
    log = sampled_log(simulation.from_matrix(chances), 2000, np.random.default_rng(7), pairs)
    found = rank(log, Settings(k=1))
    assert found.sst.broken and found.bradley_terry.rejected and not found.certified


def test_a_proved_set_is_preferred_to_the_models():
    chances = np.array([[0.5, 0.7, 0.55], [0.3, 0.5, 0.99], [0.45, 0.01, 0.5]])
    log = sampled_log(simulation.from_matrix(chances), 5000, np.random.default_rng(8))
    found = rank(log, Settings(k=1))
    assert (found.ranking[0].item, found.top_k, found.certified) == ("0001", ["0000"], True)
