"""One suite for plain Redis, Sentinel and Cluster, each with a password and TLS."""

import grpc
import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.certificates import issue_certificates
from tests.faults.ledger import Caller, Ledger, create_request
from tests.faults.observe import UNAVAILABLE, refusal
from tests.faults.topologies import (
    PASSWORD,
    SENTINEL_PASSWORD,
    Cluster,
    Plain,
    Sentinel,
    as_variables,
)
from tests.servers import Server, wait_until

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module", params=[Plain, Sentinel, Cluster])
def topology(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def call(topology):
    env = as_variables(topology.settings)
    with (
        Server(topology.folder, env=env) as one,
        Server(topology.folder, env=env) as other,
        Caller(one.address, other.address) as caller,
    ):
        yield caller


def keys(topology, pattern="*"):
    return {key for node, *_ in topology.shards for key in node.client.keys(pattern)}


@pytest.mark.parametrize("feed", ["FEED_PROMPTS", "FEED_TALLIES"])
def test_a_selection_runs_to_a_proved_answer(call, feed):
    result = Ledger(call, feed, feed=feed, agreement=1.0, max_rounds=12).finish().result
    assert result.certified
    assert set(result.top_k) == {"0", "1"}


def test_one_batch_spans_selections_and_a_bad_vote_sinks_no_other(call):
    ledgers = [Ledger(call, f"spanned-{number}") for number in range(12)]
    batches = [ledger.prepare_votes(3) for ledger in ledgers]
    forged = pb.Vote(prompt_id="forged", choice=pb.CHOICE_LEFT)
    mixed = pb.SendVotesRequest(
        votes=[*(batch.votes[turn] for turn in range(3) for batch in batches), forged]
    )

    assert call(mixed).outcomes == [pb.OUTCOME_COUNTED] * 36 + [pb.OUTCOME_UNKNOWN_PROMPT]
    for ledger, batch in zip(ledgers, batches, strict=True):
        assert ledger.send(batch) == [pb.OUTCOME_DUPLICATE] * 3
        ledger.audit()


def test_selections_are_listed_by_label_and_deleted_whole(call, topology):
    requests = [create_request(f"listed-{number}") for number in range(12)]
    for request in requests:
        request.labels["suite"] = "listed"
    ids = {call(request).selection.id for request in requests}
    listing = pb.ListSelectionsRequest(labels={"suite": "listed"})
    assert {each.id for each in call(listing).selections} == ids

    for selection_id in ids:
        assert keys(topology, f"*{selection_id}*")
        call(pb.DeleteSelectionRequest(selection_id=selection_id))
    assert not call(listing).selections
    wait_until(lambda: not any(keys(topology, f"*{each}*") for each in ids))


def test_deadlines_fire_and_streams_report_it(call):
    ledger = Ledger(call, "deadline", max_rounds=1, min_round_votes=1, round_timeout={"seconds": 2})
    ledger.vote(5)
    watch = pb.WatchSelectionRequest(selection_id=ledger.id)
    *_, last = call.stubs[0].WatchSelection(watch, timeout=60)
    assert (last.selection.result.ending, last.selection.result.votes) == (pb.ENDING_MAX_ROUNDS, 5)


def test_items_change_and_a_cancel_ends_it(call):
    ledger = Ledger(call, "changed")
    ledger.vote(10)
    call(pb.AddItemsRequest(selection_id=ledger.id, request_id="more", items=[{"id": "8"}]))
    call(pb.WithdrawItemsRequest(selection_id=ledger.id, item_ids=["0", "1"]))
    ended = call(pb.CancelSelectionRequest(selection_id=ledger.id)).selection
    assert (ended.result.ending, ended.item_count) == (pb.ENDING_CANCELLED, 7)
    assert not {"0", "1"} & set(ended.result.top_k)


def test_scripts_that_redis_forgot_are_loaded_again(call, topology):
    ledger = Ledger(call, "flushed")
    batch = ledger.prepare_votes(5)
    for shard in topology.shards:
        for node in shard:
            node.client.script_flush()
    assert ledger.book(batch, call.once(batch).outcomes) == [pb.OUTCOME_COUNTED] * 5


@pytest.mark.parametrize("wrong", ["redis_password", "redis_ca_file"])
def test_a_wrong_password_or_authority_gives_no_service(topology, serve, tmp_path, wrong):
    mistakes = {"redis_password": "guess-1234", "redis_ca_file": issue_certificates(tmp_path).ca}
    server = serve(wait=False, **topology.settings | {wrong: mistakes[wrong]})
    with Caller(server.address) as call:
        grpc.channel_ready_future(call.channels[0]).result(timeout=60)
        assert refusal(call, create_request("refused")) == UNAVAILABLE
    assert not server.is_ready()

    cause = {"redis_password": "password", "redis_ca_file": "certificate"}[wrong]
    wait_until(lambda: cause in server.log, timeout=20, what="the log to name the cause")
    assert not any(secret in server.log for secret in (PASSWORD, SENTINEL_PASSWORD, "guess-1234"))
