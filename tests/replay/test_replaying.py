from contextlib import contextmanager

import numpy as np
import pytest

from tests.replay.logs import make_log, sampled_log
from topk_engine import AllowedPairs, Round, Settings, simulation
from topk_replay.replaying import Plan, in_process, replay
from topk_replay.replaying.trial import Trial
from topk_replay.replaying.voters import LogVoters, uniform_round
from topk_replay.splits import Share, draw_share

# Item 0 against 1: 6 wins, 3 losses and a tie. Item 1 always loses to 2. 0 and 2 never met.
LOG = make_log(3, [0, 0, 0, 1], [1, 1, 1, 2], [0, 1, 2, 1], count=[6, 3, 1, 5])


def voters_of(log, once):
    return LogVoters(log, Share.whole(log), once, np.random.default_rng(0))


def ask(voters, first, second, repeats):
    asked = Round(np.array(first), np.array(second), np.array(repeats))
    return np.column_stack(voters.answer(asked))


def test_voters_follow_the_log_and_invent_nothing():
    answers = ask(voters_of(LOG, once=False), [1, 1, 0], [0, 2, 2], [10**6] * 3)
    assert answers[0] / 10**6 == pytest.approx([0.3, 0.6, 0.1], abs=0.003)
    assert answers[1:].tolist() == [[0, 10**6, 0], [0, 0, 0]]


def test_once_uses_each_vote_exactly_once():
    voters = voters_of(LOG, once=True)
    assert voters.pairs.most.tolist() == [10, 5]
    answers = sum(ask(voters, [0, 1], [1, 2], [3, 3]) for _ in range(6))
    assert answers.tolist() == [[6, 3, 1], [0, 5, 0]]


@pytest.mark.parametrize(
    ("most", "votes", "expected"),
    [
        (None, 10, [3, 3, 4]),
        (None, 2, [1, 1]),
        ([1, 50, 50], 12, [1, 5, 6]),
        ([1, 2, 3], 99, [1, 2, 3]),
    ],
)
def test_uniform_sampling_is_as_even_as_the_limits_allow(most, votes, expected):
    pairs = AllowedPairs(np.array([0, 0, 1]), np.array([1, 2, 2]), most and np.array(most))
    assert sorted(uniform_round(pairs, votes, np.random.default_rng(0)).repeats) == expected


@pytest.mark.parametrize("once", [False, True])
def test_the_engine_is_told_which_pairs_exist(once):
    told = []

    @contextmanager
    def spy(items, settings, pairs):
        told.append(pairs)
        with in_process(items, settings, pairs) as selection:
            yield selection

    found = replay(LOG, Plan(settings=Settings(k=1), seeds=0, once=once), spy)
    assert (told[0].first.tolist(), told[0].second.tolist()) == ([0, 1], [1, 2])
    assert (told[0].most is not None) == once == (found.results[0].answer.votes <= 15)


def test_held_out_voters_do_not_vote_in_the_replay():
    """Voter v votes only on the pair (v, v+1), so a pair shows where its voter went."""
    voter = np.arange(20).repeat(7)
    log = make_log(21, voter, voter + 1, np.zeros_like(voter), voter=voter)
    held = draw_share(log, "voter", 0.2, np.random.default_rng(0))
    assert sorted(held.votes.sum(1)) == [0] * 16 + [7] * 4
    assert (held.votes + held.rest(log).votes == Share.whole(log).votes).all()
    assert len(Trial(log, 1, 0.2, False, seed=1, keep_pairs=False).voters().pairs.first) == 16


def test_pure_noise_scores_as_chance_however_well_the_replayed_votes_are_fitted():
    rng = np.random.default_rng(1)
    logs = (sampled_log(simulation.from_scores(np.zeros(12)), 10, rng) for _ in range(60))
    scores = [Trial(log, 2, 0.5, False, seed, False).pool_score() for seed, log in enumerate(logs)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.015)


def test_certified_answers_are_true_of_the_simulated_voters():
    rng = np.random.default_rng(2)
    log = sampled_log(simulation.bradley_terry(10, rng), 300, rng)
    chances, votes = np.full((10, 10), 0.5), log.by_outcome(log.count)
    chances[log.first, log.second], chances[log.second, log.first] = votes[:, :2].T / 300
    for seed in range(5):
        answer = replay(log, Plan(settings=Settings(k=3, seed=seed), seeds=0)).results[0].answer
        assert answer.certified
        assert simulation.from_matrix(chances).margin(answer.top_k) < 0.1
