"""Settings that a strategy cannot meet are refused at creation, with the number needed."""

import re

import numpy as np
import pytest

from tests.strategies.runs import PUBLISHED, RACES, ladder, select
from topk_engine import AllowedPairs, InvalidInput, Selection
from topk_engine.simulation import bradley_terry


def refusal(n, k, strategy, **settings):
    """The field at fault, and the first number in the message."""
    with pytest.raises(InvalidInput) as refused:
        Selection(map(str, range(n)), k, strategy=strategy, **settings)
    number = re.search(r"\d[\d,]*", str(refused.value))
    return refused.value.field, number and int(number[0].replace(",", ""))


@pytest.mark.parametrize("limit", ["budget", "max_per_pair"])
@pytest.mark.parametrize("strategy", PUBLISHED)
def test_the_number_needed_is_the_least_accepted_and_is_enough(strategy, limit):
    field, needed = refusal(300, 3, strategy, **{limit: 10})
    assert field == limit
    assert refusal(300, 3, strategy, **{limit: needed - 1}) == (limit, needed)
    truth = bradley_terry(300, np.random.default_rng(0))
    assert select(truth, 3, strategy, **{limit: needed}).certified


@pytest.mark.parametrize(
    ("strategy", "settings", "expected"),
    [
        ("two-round", {"max_rounds": 1}, ("max_rounds", 2)),
        ("three-round", {"max_rounds": 2}, ("max_rounds", 3)),
        ("log-star", {"max_rounds": 5}, ("max_rounds", 6)),
        ("log-star", {"max_rounds": 9, "r": 3}, ("max_rounds", 10)),
        ("log-star", {"r": 11}, ("r", 1)),
        ("two-round", {"r": 2}, ("r", None)),
        ("three-round", {"assume_sst": False}, ("assume_sst", None)),
        ("borda", {"n_max": 2**50}, ("n_max", 1)),
        ("borda", {"budget": 44}, ("budget", 45)),
        ("copeland", {"n_max": 100, "samples_per_round": 7, "max_rounds": 14}, ("max_rounds", 15)),
        ("random-walk", {"n_max": 100, "max_per_pair": 99}, ("max_per_pair", 100)),
    ],
)
def test_refused_settings(strategy, settings, expected):
    assert refusal(10, 3, strategy, **settings) == expected


def test_log_star_lowers_its_default_r_to_fit_the_rounds():
    result = select(ladder(200, 0.2), 3, "log-star", max_rounds=6)
    assert result.certified and result.rounds <= 6


def test_rounds_too_large_to_hold_are_refused():
    assert refusal(10_000, 5, "one-round") == ("items", 49_995_000)
    assert refusal(100_000, 5, "two-round")[1] > 10**8
    assert refusal(2_001, 5, "borda") == ("items", 2_000)


def test_more_votes_than_can_be_counted_are_refused():
    field, needed = refusal(50_000, 10, "log-star", epsilon=1e-4)
    assert field == "epsilon" and needed > 2**53


@pytest.mark.parametrize("strategy", PUBLISHED + RACES)
def test_every_pair_must_be_allowed(strategy):
    first, second = np.triu_indices(6, 1)
    assert refusal(6, 2, strategy, pairs=AllowedPairs(first[1:], second[1:])) == ("pairs", 15)
    assert refusal(6, 2, strategy, pairs=AllowedPairs(first, second, np.arange(15)))[0] == "pairs"
    assert select(ladder(6, 0.4), 1, strategy, pairs=AllowedPairs(first, second)).certified


@pytest.mark.parametrize("strategy", PUBLISHED + RACES)
def test_the_items_cannot_change(strategy):
    with pytest.raises(InvalidInput, match="fixed set of items"):
        Selection(list("abcd"), 2, strategy=strategy).withdraw(["a"])
