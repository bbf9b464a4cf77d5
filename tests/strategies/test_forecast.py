"""Forecasts agree with real runs and with the refusals at creation."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests.strategies.runs import PUBLISHED, RACES, select
from topk_cli.main import main
from topk_engine import STRATEGIES, InvalidInput, Selection, Settings
from topk_engine.forecast import Span, forecast, most_pairs
from topk_engine.simulation import bradley_terry


def told(n, k, strategy, spread=1.0, **settings):
    (only,) = forecast(n, Settings(k=k, **settings), spread=spread, strategies=[strategy])
    return only


@pytest.mark.parametrize(("n", "k"), [(15, 3), (160, 152)])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_typical_run_falls_within_the_forecast(strategy, n, k):
    expected = told(n, k, strategy)
    runs = [select(bradley_terry(n, np.random.default_rng(s)), k, strategy, s) for s in range(5)]
    assert expected.votes.low <= np.median([run.votes for run in runs]) <= expected.votes.high
    rounds = np.median([run.rounds for run in runs])
    assert expected.rounds.low - 1 <= rounds <= expected.rounds.high + 1
    assert expected.quality is None


@pytest.mark.parametrize(
    ("n", "settings"),
    [(10, {"budget": 40}), (10, {"max_rounds": 2}), (100_000, {"max_rounds": 1})],
)
def test_a_forecast_refuses_just_what_creation_does(n, settings):
    items = [str(index) for index in range(n)]
    for one in forecast(n, Settings(k=3, **settings)):
        try:
            Selection(items, 3, strategy=one.strategy, **settings)
            refusal = None
        except InvalidInput as error:
            refusal = str(error)
        assert one.refusal == refusal and (one.votes is None) == (refusal is not None)


def test_a_larger_budget_buys_a_better_answer():
    poor, rich = (told(300, 5, "adaptive", budget=budget) for budget in (300, 300_000))
    assert poor.votes == Span(300, 300, 300) and rich.votes.high < 300_000
    assert poor.quality.recall < 0.6 < rich.quality.recall
    assert (poor.quality.certified_epsilon, rich.quality.certified_epsilon) == (0.5, 0.1)
    assert poor.chance_certified == 0 and rich.chance_certified > 0.8


def test_items_that_differ_less_cost_more():
    assert told(30, 3, "adaptive", 0.3).votes.typical > told(30, 3, "adaptive", 3).votes.typical


def test_a_race_of_one_sample_a_round_is_told_its_rounds():
    level = told(8, 3, "borda", spread=0, n_max=50_000, samples_per_round=1)
    assert level.rounds.typical == 50_000 and level.votes.typical == 28 * 50_000


def test_keeping_every_item_costs_nothing():
    assert {one.votes for one in forecast(5, Settings(k=5))} == {Span(0, 0, 0)}


@pytest.mark.parametrize("strategy", PUBLISHED + RACES)
def test_most_pairs_bounds_the_first_round_and_a_servers_limit_is_reported(strategy):
    settings = Settings(k=4, strategy=strategy)
    most = most_pairs(700, settings)
    first = Selection(map(str, range(700)), 4, strategy=strategy).ask()
    assert most / 4 <= len(first.repeats) <= most
    (one,) = forecast(700, settings, strategies=[strategy], max_pairs=most - 1)
    assert f"{most:,} pairs" in one.refusal


def estimate(flags):
    return CliRunner().invoke(main, ["estimate", *flags.split()])


def test_the_command_prints_json():
    printed = json.loads(estimate("--items 100 --k 5 --strategy one-round --json").output)
    assert printed["items"] == 100
    assert printed["forecasts"][0]["votes"]["typical"] == 4950 * 2442


def test_the_command_shows_what_a_budget_buys_and_what_is_refused():
    lines = estimate("--items 12 --k 3 --budget 500").output.splitlines()
    assert "Top k found" in lines[0] and lines[1].startswith("adaptive")
    assert any("one-round strategy needs 105,204 votes" in line for line in lines)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--items 0 --k 1", "items"),
        ("--items 5 --k 6", "k must"),
        ("--items 5 --k 1 --spread nan", "spread"),
        ("--items 5 --k 1 --strategy quick", "unknown strategy"),
    ],
)
def test_the_command_names_a_bad_value(flags, cause):
    outcome = estimate(flags)
    assert outcome.exit_code and cause in outcome.output
