"""The published strategies through `Selection`: failure rates, bounds and incomplete rounds."""

import numpy as np
import pytest

from tests.strategies.runs import PUBLISHED, chosen, exact_votes, groups, ladder, select
from topk_engine import STRATEGIES, Ending, Selection, Tally
from topk_engine.published import three_round, two_round
from topk_engine.published.draws import Outlook
from topk_engine.simulation import (
    bradley_terry,
    constant_noise,
    four_groups,
    lower_bound,
    random_sst,
    vote,
)

EPSILON, DELTA = 0.1, 0.05
ROUND_BOUND = {"one-round": 1, "two-round": 2, "three-round": 3, "log-star": 2 * 3 + 4}
INSTANCES = {
    "model": lambda n, k, rng: bradley_terry(n, rng),
    "constant noise": lambda n, k, rng: constant_noise(n, rng, EPSILON),
    "lower bound": lambda n, k, rng: lower_bound(n, rng, EPSILON),
    "four groups": lambda n, k, rng: four_groups(n, rng, k, EPSILON),
    "random SST": lambda n, k, rng: random_sst(n, rng),
}


@pytest.mark.parametrize("instance", INSTANCES)
@pytest.mark.parametrize("strategy", PUBLISHED)
def test_failures_stay_within_delta_and_costs_within_their_bounds(strategy, instance):
    """A run fails unless it is both certified and ε-optimal."""
    sizes, failures = [(12, 5)] * 18 + [(30, 22)] * 8 + [(90, 3)] * 12 + [(200, 1), (600, 2)], 0
    for seed, (n, k) in enumerate(sizes):
        rng = np.random.default_rng(seed)
        truth = INSTANCES[instance](n, k, rng)
        selection = Selection(truth.items, k, EPSILON, DELTA, 99, strategy=strategy, seed=seed)
        low, _, high = (STRATEGIES[strategy].cost(n, selection.settings, o) for o in Outlook)
        while (asked := selection.ask()) is not None:
            assert len(asked.repeats) <= high.pairs
            selection.tell(*vote(truth, asked, rng, tie_rate=0.2 * (seed % 2)))
        result = selection.result()
        failures += not result.certified or truth.margin(result.top_k) >= EPSILON
        assert low.rounds <= result.rounds <= high.rounds <= ROUND_BOUND[strategy]
        assert low.votes <= result.votes <= high.votes
    assert failures <= DELTA * len(sizes)


@pytest.mark.parametrize("q", [5, 500], ids=["case 2b", "case 2a"])
@pytest.mark.parametrize(
    ("strategy", "module"), [("two-round", two_round), ("three-round", three_round)]
)
def test_the_last_round_of_select_is_sound_and_survives_a_load(strategy, module, q, monkeypatch):
    """Too few anchors are drawn, so the winner sets are large."""
    monkeypatch.setattr(module, "_anchor_chance", lambda *_: 0.06)
    monkeypatch.setattr(module, "_q", lambda *_: q)
    proved_in_last_round = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = list(INSTANCES.values())[seed % len(INSTANCES)](80, 2, rng)
        selection = Selection(truth.items, 2, strategy=strategy, seed=seed)
        while (asked := selection.ask()) is not None:
            selection.tell(*vote(truth, asked, rng))
            selection = Selection.load(selection.save())
        result = selection.result()
        assert not result.certified or truth.margin(result.top_k) < EPSILON
        proved_in_last_round += result.certified and result.rounds == ROUND_BOUND[strategy]
    assert proved_in_last_round >= 5


@pytest.mark.parametrize("strategy", PUBLISHED)
def test_a_round_with_far_too_few_votes_certifies_nothing(strategy):
    result = select(ladder(10, 0.3), 3, strategy, answer_rate=0.05)
    assert (result.certified, result.certified_epsilon) == (False, 0.5)
    assert result.ending is Ending.MAX_ROUNDS and result.rounds <= ROUND_BOUND[strategy]
    assert "has not had all its votes" in result.claim


@pytest.mark.parametrize("strategy", PUBLISHED)
def test_the_slack_in_the_published_constants_covers_a_few_missing_votes(strategy):
    assert select(ladder(10, 0.3), 3, strategy, answer_rate=0.97).certified


@pytest.mark.parametrize(("short_by", "certified"), [(0, True), (1, False)])
def test_one_round_needs_the_votes_that_hoeffdings_bound_does(short_by, certified):
    enough = int(np.ceil(np.log(45 / DELTA) / (2 * (EPSILON / 2) ** 2)))
    truth = ladder(10, 0.3)
    selection = Selection(truth.items, 3, strategy="one-round")
    asked = selection.ask()
    answered = np.full(45, enough)
    answered[7] -= short_by
    selection.tell(*exact_votes(truth, asked.first, asked.second, answered))
    assert selection.result().certified == certified


def first_round_without_one_pair(strategy):
    truth = ladder(10, 0.3)
    selection = Selection(truth.items, 3, strategy=strategy, max_rounds=9)
    asked = selection.ask()
    answered = asked.repeats * (np.arange(45) != 7)
    selection.tell(*exact_votes(truth, asked.first, asked.second, answered))
    a, b, repeats = asked.first[7:8], asked.second[7:8], asked.repeats[7:8]
    return selection, Tally(a, b, *exact_votes(truth, a, b, repeats), 0 * a)


def test_only_the_shortfall_is_asked_again():
    selection, missing = first_round_without_one_pair("two-round")
    again = selection.ask()
    assert (again.first, again.second, again.repeats) == (
        missing.first,
        missing.second,
        missing.counts,
    )
    selection.tell(missing.first_wins, missing.second_wins)
    assert selection.result().certified


def test_late_votes_make_up_a_shortfall():
    selection, missing = first_round_without_one_pair("two-round")
    selection.tell_late(missing, 1)
    assert selection.ask() is None and selection.result().ending is Ending.CERTIFIED


def test_late_votes_for_an_earlier_step_do_not_count_for_the_next():
    selection, missing = first_round_without_one_pair("three-round")
    selection.ask()
    selection.tell(missing.first_wins, missing.second_wins)
    without = Selection.load(selection.save()).ask()
    selection.tell_late(Tally([0], [9], [10**6], [0], [0]), 2)
    assert selection.ask().size == without.size


@pytest.mark.parametrize("strategy", PUBLISHED[1:])
def test_a_round_names_its_anchors(strategy):
    asked = Selection(map(str, range(1500)), 2, strategy=strategy).ask()
    assert 0 < len(asked.anchors) < 1500
    assert (np.isin(asked.first, asked.anchors) | np.isin(asked.second, asked.anchors)).all()


@pytest.mark.parametrize("strategy", PUBLISHED)
def test_only_one_round_claims_without_sst(strategy):
    result = select(ladder(8, 0.3), 2, strategy, epsilon=0.2)
    assert result.certified_epsilon == 0.2 and chosen(result) == {0, 1}
    assert result.assumes_sst == (strategy != "one-round")


@pytest.mark.parametrize("strategy", PUBLISHED)
def test_a_ring_in_which_every_choice_is_wrong_is_never_certified(strategy):
    ring = groups([1] * 12, {(g, (g + 1) % 12): 0.15 for g in range(12)})
    for seed in range(10):
        result = select(ring, 1, strategy, seed)
        assert not result.certified and "not transitive" in result.claim


def test_an_answer_that_an_outsider_was_seen_to_beat_is_not_certified(monkeypatch):
    """Anchor 1 has the one winner 0, whom anchor 2 beats: under SST, 2 would beat 1 as well."""
    monkeypatch.setattr(two_round, "draw_anchors", lambda *_: np.array([1, 2]))
    truth = groups([1, 1, 1, 3], {(0, 1): 0.2, (2, 0): 0.2, (3, 2): 0.2})
    result = select(truth, 1, "two-round")
    assert not result.certified and "not transitive" in result.claim


def test_a_breach_of_sst_does_no_harm_where_every_outsider_met_every_member():
    truth = groups([1, 1, 1], {(0, 1): 0.3, (1, 2): 0.3})
    assert select(truth, 1, "two-round").certified
