"""A Redis that is down, silent or full."""

from contextlib import contextmanager

import grpc
import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger, create_request
from tests.faults.observe import UNAVAILABLE, in_mid_plan, is_serving, refusal
from tests.faults.topologies import dead, silent
from tests.servers import wait_until

pytestmark = pytest.mark.tools

FULL = ("RESOURCE_EXHAUSTED", "STORE_FULL")


@pytest.mark.parametrize("outage", [dead, silent])
def test_calls_fail_while_redis_is_down_and_recover_without_a_restart(outage, plain, serve):
    server = serve(**plain.settings)
    with Caller(server.address) as call:
        ledger = Ledger(call, "interrupted")
        ledger.vote(10)
        pending = ledger.prepare_votes(10)

        with outage(plain.node):
            assert refusal(call, pending) == UNAVAILABLE
            assert refusal(call, pb.GetSelectionRequest(selection_id=ledger.id)) == UNAVAILABLE
            assert refusal(call, create_request("too late")) == UNAVAILABLE
            wait_until(lambda: not is_serving(server.address), what="readiness to fail")
            assert not server.is_ready()
            assert is_serving(server.address, "liveness")
            assert server.fetch("/healthz")
            assert "\ntopk_redis_up 0.0\n" in server.fetch("/metrics")

        wait_until(lambda: is_serving(server.address), what="readiness to return")
        ledger.send(pending)
        ledger.finish()
    assert "Traceback" not in server.log


def test_a_server_that_starts_before_redis_waits_for_it(plain, serve):
    with dead(plain.node):
        server = serve(wait=False, **plain.settings)
        with Caller(server.address) as call:
            grpc.channel_ready_future(call.channels[0]).result(timeout=60)
            assert is_serving(server.address, "liveness")
            assert not is_serving(server.address)
    wait_until(server.is_ready)
    with Caller(server.address) as call:
        Ledger(call, "patient").finish()


@contextmanager
def memory_limit(node, limit):
    node.client.config_set("maxmemory", limit)
    yield
    node.client.config_set("maxmemory", 0)


def test_a_full_redis_refuses_writes_clearly_and_can_be_read_and_emptied(plain, serve):
    server = serve(**plain.settings)
    with Caller(server.address) as call:
        ledger, unwanted = Ledger(call, "kept"), Ledger(call, "unwanted")
        ledger.vote(10)
        pending = ledger.prepare_votes(10)

        with memory_limit(plain.node, 1):
            assert refusal(call, pending) == FULL
            assert refusal(call, pb.GetPromptsRequest(selection_id=ledger.id)) == FULL
            assert refusal(call, create_request("refused")) == FULL
            ledger.audit()
            call(pb.DeleteSelectionRequest(selection_id=unwanted.id))
            assert [each.id for each in call(pb.ListSelectionsRequest()).selections] == [ledger.id]
            assert server.is_ready()

        assert set(ledger.send(pending)) == {pb.OUTCOME_COUNTED}
        ledger.finish()
        Ledger(call, "refused").finish()


def test_filling_redis_leaves_every_selection_whole(plain, serve):
    server = serve(**plain.settings)
    with Caller(server.address) as call:
        ledgers = [Ledger(call, "first")]
        used = plain.node.client.info("memory")["used_memory"]
        with memory_limit(plain.node, used + 300_000), pytest.raises(grpc.RpcError) as failure:
            for number in range(2000):
                ledgers.append(Ledger(call, str(number), n=50))
                ledgers[-1].vote(50)
        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED

        for ledger in ledgers:
            ledger.audit()
        ledgers.append(Ledger(call, str(number), n=50))
        listed = call(pb.ListSelectionsRequest(page_size=1000)).selections
        assert {each.id for each in listed} == {ledger.id for ledger in ledgers}
        ledgers[0].finish()


def test_a_plan_that_meets_a_full_redis_is_kept_waiting_and_not_failed(plain, serve):
    server = serve(**plain.settings)

    def refusals():
        return plain.node.client.info("errorstats").get("errorstat_OOM", {"count": 0})["count"]

    with Caller(server.address) as call:
        ledger = Ledger(call, "waiting")
        ledger.vote(10)
        with in_mid_plan(server, ledger):
            plain.node.client.config_set("maxmemory", 1)
        wait_until(lambda: refusals() >= 8, what="several attempts at the plan")
        plain.node.client.config_set("maxmemory", 0)
        ledger.finish()
