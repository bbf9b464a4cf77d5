"""Every call, through both clients, against a real server."""

import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import get_args
from uuid import uuid4

import numpy as np
import pytest

import topk_client as topk
from pairwise_topk.v1 import topk_pb2 as pb
from tests.client.helpers import ITEMS, alphabetical, vote_to_the_end
from topk_client import Item


def test_prompts_and_votes_reach_a_certified_answer(client):
    selection = vote_to_the_end(client, client.create(ITEMS, k=2, epsilon=0.2))
    assert set(selection.result.top_k) == {"a", "b"}
    assert (selection.result.certified, selection.result.ending) == (True, "certified")
    assert selection.votes == len(list(client.export(selection.id))) > 0
    assert selection.create_time <= selection.end_time < selection.expire_time
    assert list(client.watch(selection.id))[-1].result == selection.result
    assert {standing.item.id for standing in client.items(selection.id)[:2]} == {"a", "b"}
    late = client.prompts(selection.id)
    assert (late, late.shortage) == ([], "done")


def test_rounds_and_tallies_reach_a_certified_answer(client):
    selection = client.create(ITEMS, k=2, epsilon=0.2, feed="tallies")
    while asked := client.round(selection.id):
        assert sum(comparison.repeats for comparison in asked.comparisons) == asked.asked
        tallies = [(a, b, n * (a < b), n * (a > b)) for a, b, n in asked.comparisons]
        client.report(selection.id, asked.number, tallies)
    result = client.get(selection.id).result
    assert (set(result.top_k), result.certified) == ({"a", "b"}, True)


def test_each_vote_gets_its_own_outcome_across_selections(client):
    (one,), (two,) = (client.prompts(client.create(ITEMS, k=2).id) for _ in range(2))
    votes = [
        (one.id, "tie"),
        ("forged", "left"),
        (two.id, "up"),
        (two.id, "skip"),
        (one.id, "left"),
    ]
    assert client.vote(votes) == [
        "counted",
        "unknown_prompt",
        "invalid_choice",
        "counted",
        "duplicate",
    ]
    assert client.vote([]) == []


def test_batches_pass_the_size_of_one_message(client):
    selection = client.create(ITEMS, k=2, strategy="one-round")
    prompts = client.prompts(selection.id, count=10_500)
    assert Counter(client.vote(alphabetical(prompts))) == {"counted": 10_500}


def test_settings_and_items_come_back_as_given(client):
    items = [
        Item("a", "Å", "text", "https://example.org/a.png", "{}", 0.0),
        Item("b", prior_score=1.0),
    ]
    given = {
        "delta": 0.01,
        "budget": 50,
        "assume_sst": False,
        "round_timeout": timedelta(hours=1),
        "finish_by": datetime.now(UTC).replace(microsecond=0) + timedelta(days=1),
        "question": "Which?",
    }
    selection = client.create(items, k=np.int64(1), max_rounds=None, response_lag=1.5, **given)
    assert given.items() <= selection.settings.items()
    assert selection.settings["response_lag"] == timedelta(seconds=1.5)
    assert client.prompts(selection.id, include_items=True).items == {i.id: i for i in items}
    assert client.create(items, selection.k, **selection.settings).settings == selection.settings


def test_only_allowed_pairs_are_asked(client):
    selection = client.create(
        ["a", "b", "c"],
        k=1,
        pairs=[("a", "b"), ("b", "c")],
        prior_scores=np.array([3.0, 2.0, 1.0]),
        prior_votes=[topk.Tally("a", "c", 3, 1)],
    )
    asked = {"".join(sorted(c[:2])) for c in client.round(selection.id).comparisons}
    assert set() < asked <= {"ab", "bc"}


def test_a_selection_is_changed_listed_and_removed(client):
    labels = {"shelf": uuid4().hex}
    selection = client.create(ITEMS, k=2, labels=labels, request_id=labels["shelf"])
    assert client.create(ITEMS, k=2, labels=labels, request_id=labels["shelf"]).id == selection.id
    with pytest.raises(topk.Conflict):
        client.create(ITEMS, k=3, request_id=labels["shelf"])
    assert client.add(selection.id, ["g", "h"]).item_count == 8
    assert client.withdraw(selection.id, ["a"]).item_count == 7
    assert [s.item.id for s in client.items(selection.id) if s.withdrawn] == ["a"]
    assert client.close_round(selection.id, 1, wait=30).round.number == 2
    assert "/vote#" in client.links(selection.id).voting_url
    assert client.cancel(selection.id).result.ending == "cancelled"
    assert [s.id for s in client.selections(labels=labels, state="done")] == [selection.id]
    client.delete(selection.id)
    with pytest.raises(topk.NotFound):
        client.get(selection.id)


def test_a_watch_keeps_its_timeout(client):
    with pytest.raises(topk.DeadlineExceeded):
        list(client.watch(client.create(ITEMS, k=2).id, timeout=0.2))


def test_estimate(client):
    (forecast,) = client.estimate(10, k=2, strategy="one-round")
    assert forecast.strategy == "one-round"
    assert forecast.rounds.typical == 1 < forecast.votes.typical


@pytest.mark.parametrize(
    ("items", "settings", "field"),
    [
        ("abc", {}, "items"),
        ([1, 2], {}, "items"),
        (["a", "a"], {}, "items"),
        (["a", "\ud800"], {}, "items"),
        (ITEMS, {"k": 1.5}, "k"),
        (ITEMS, {"k": 7}, "k"),
        (ITEMS, {"k": 2**40}, "k"),
        (ITEMS, {"epsilon": float("nan")}, "epsilon"),
        (ITEMS, {"epsilom": 0.1}, "epsilom"),
        (ITEMS, {"feed": "pigeons"}, "feed"),
        (ITEMS, {"round_timeout": "soon"}, "round_timeout"),
        (ITEMS, {"finish_by": 5}, "finish_by"),
        (ITEMS, {"labels": {"a": 1}}, "labels"),
        (ITEMS, {"prior_scores": [1]}, "prior_scores"),
        (ITEMS, {"pairs": ["ab"]}, "pairs"),
    ],
)
def test_bad_input_names_its_field(client, items, settings, field):
    with pytest.raises(topk.InvalidRequest) as caught:
        client.create(items, **{"k": 1, **settings})
    assert field in caught.value.field


@pytest.mark.parametrize("name", ["Choice", "Ending", "Feed", "Outcome", "Shortage", "State"])
def test_the_types_name_every_value_of_the_proto(name):
    values = {key.partition("_")[2].lower() for key in getattr(pb, name).DESCRIPTOR.values_by_name}
    assert set(get_args(getattr(topk, name))) == values - {"unspecified"}


def test_the_types_name_every_setting_of_the_proto():
    assert {"k", *topk.Settings.__annotations__} == set(pb.Settings.DESCRIPTOR.fields_by_name)


def test_both_clients_have_the_same_calls():
    blocking, awaited = (
        {name for name in dir(kind) if name[0] != "_"}
        for kind in (topk.TopKClient, topk.AsyncTopKClient)
    )
    assert blocking == awaited


def test_the_client_imports_nothing_heavy():
    code = "import sys, topk_client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numpy", "redis", "topk_engine", "topk_server", "click"}
