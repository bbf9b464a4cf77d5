"""Every strategy through gRPC, the client and `topk replay`, on a real server."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests.strategies.runs import RACES, groups
from topk_cli.main import main
from topk_client import TopKError
from topk_engine import STRATEGIES, Selection, Settings
from topk_engine.forecast import forecast
from topk_engine.simulation import vote

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)
TRUTH = groups([6, 2], {(1, 0): 0.3})
BEST = {"6", "7"}


def run_beside_the_engine(client, strategy, **settings):
    """Gives a served selection and a local one the same votes, and checks that they agree."""
    settings |= {"strategy": strategy, "seed": 7}
    served = client.create(TRUTH.items, 2, feed="tallies", **settings)
    local, rng = Selection(TRUTH.items, 2, **settings), np.random.default_rng(0)
    while (asked := local.ask()) is not None:
        pairs = [(str(a), str(b)) for a, b in zip(asked.first, asked.second, strict=True)]
        told = client.round(served.id)
        assert [comparison[:2] for comparison in told.comparisons] == pairs
        assert [comparison.repeats for comparison in told.comparisons] == asked.repeats.tolist()
        assert told.anchors == [str(anchor) for anchor in asked.anchors]
        votes = vote(TRUTH, asked, rng, tie_rate=0.1)
        local.tell(*votes)
        rows = zip(pairs, np.transpose(votes).tolist(), strict=True)
        client.report(served.id, told.number, [(*pair, *row) for pair, row in rows])
    assert client.round(served.id) is None
    theirs, ours = client.get(served.id).result, local.result()
    for field in ("top_k", "certified", "votes", "rounds", "ranked_by", "claim"):
        assert getattr(theirs, field) == getattr(ours, field)
    return theirs


@every_strategy
def test_a_served_selection_matches_the_engine(client, strategy):
    result = run_beside_the_engine(client, strategy)
    assert result.certified and set(result.top_k) == BEST


@pytest.mark.parametrize(
    ("strategy", "options"),
    [("log-star", {"r": 1}), ("borda", {"n_max": 12, "samples_per_round": 4})],
)
def test_a_strategys_own_options_reach_it(client, strategy, options):
    run_beside_the_engine(client, strategy, **options)


def test_rounds_of_trillions_are_counted_exactly(client):
    assert run_beside_the_engine(client, "log-star", epsilon=1e-4).votes > 10**13


@pytest.mark.parametrize("strategy", ["one-round", "two-round", "three-round", *RACES])
def test_prompts_feed_a_strategy(client, strategy):
    selection = client.create(["worse", "better"], 1, epsilon=0.4, strategy=strategy)
    while not (selection := client.get(selection.id)).done:
        prompts = client.prompts(selection.id, count=500)
        client.vote([(p.id, "left" if p.left == "better" else "right") for p in prompts])
    assert selection.result.certified and selection.result.top_k == ["better"]


@pytest.mark.parametrize(
    ("n", "settings", "number"),
    [
        (100, {"strategy": "one-round", "budget": 1000}, "12,087,900"),
        (100, {"strategy": "three-round", "max_rounds": 2}, "3 rounds"),
        (6_000, {"strategy": "one-round"}, "17,997,000"),
    ],
    ids=["budget", "max_rounds", "the server's limit"],
)
def test_creation_is_refused_with_the_number_needed(client, n, settings, number):
    with pytest.raises(TopKError, match=number):
        client.create([str(index) for index in range(n)], 5, **settings)


def test_the_estimate_call_gives_the_engines_forecasts(client):
    served = client.estimate(10, 3, budget=200_000)
    for theirs, ours in zip(served, forecast(10, Settings(k=3, budget=200_000)), strict=True):
        assert (theirs.strategy, theirs.refusal) == (ours.strategy, ours.refusal)
        if not ours.refusal:
            assert theirs.votes.typical == ours.votes.typical
            assert theirs.quality.recall == ours.quality.recall


@pytest.mark.parametrize("through_the_server", [False, True])
@every_strategy
def test_topk_replay_runs_a_strategy(server, tmp_path, strategy, through_the_server):
    wins = (1000 * TRUTH.matrix() - 500 * np.eye(TRUTH.n)).round().astype(int)
    rows = [["item", *TRUTH.items], *([index, *row] for index, row in enumerate(wins))]
    log = tmp_path / "wins.csv"
    log.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    flags = ["--k", "2", "--strategy", strategy, "--seeds", "0", "--json"]
    where = ["--server", server.address] * through_the_server
    outcome = CliRunner().invoke(main, ["replay", str(log), *flags, *where])
    printed = json.loads(outcome.stdout)
    assert printed["certified"] and set(printed["top_k"]) == BEST
