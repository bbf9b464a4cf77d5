"""An acknowledged vote counts exactly once through a failover, under default settings."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger
from tests.faults.observe import refusal
from tests.faults.proxy import LossyProxy
from tests.faults.topologies import PASSWORD, Cluster, Sentinel
from tests.servers import wait_until

pytestmark = pytest.mark.tools

UNCONFIRMED = ("UNAVAILABLE", "STORE_UNAVAILABLE")


@pytest.fixture(params=[Sentinel, Cluster])
def topology(request, tmp_path):
    with request.param(tmp_path) as running:
        yield running


@pytest.fixture
def call(topology, serve):
    with Caller(serve(**topology.settings).address) as caller:
        yield caller


def fail_over(master, replica, after_kill=lambda: None):
    master.kill()
    after_kill()
    wait_until(lambda: replica.is_master, what="the replica's promotion")
    # Writes are acknowledged again once the new master has a replica of its own.
    master.start()
    wait_until(lambda: master.is_following, what="the old master to follow the new one")


def test_a_failover_in_mid_traffic(topology, call):
    ledger = Ledger(call, "in traffic", n=30)
    master, replica = topology.nodes_of(ledger.id)
    stop = threading.Event()

    def vote_one_by_one():
        for _ in range(5000):
            if stop.is_set():
                return
            ledger.send(ledger.prepare_votes(1))

    with ThreadPoolExecutor() as pool:
        traffic = pool.submit(vote_one_by_one)
        try:
            wait_until(lambda: len(ledger.outcomes) >= 20, what="votes to flow")
            fail_over(master, replica)
        finally:
            stop.set()
            traffic.result()
    ledger.finish()


def stall(replica):
    """The replica stays connected, but applies nothing."""
    replica.client.client_pause(120_000, all=False)
    return replica.client.client_unpause


def cut_off(replica):
    """The replica loses its link, so the master sees no replica at all."""
    replica.client.config_set("masterauth", "wrong")
    replica.client.client_kill_filter(_type="master")
    return lambda: replica.client.config_set("masterauth", PASSWORD)


@pytest.mark.parametrize("lag", [stall, cut_off])
def test_what_a_lagging_replica_lacks_is_not_acknowledged(topology, call, lag):
    ledger = Ledger(call, "lagging")
    master, replica = topology.nodes_of(ledger.id)
    safe = ledger.vote(10)
    at_risk = ledger.prepare_votes(10)

    end_lag = lag(replica)
    assert refusal(call, at_risk) == UNCONFIRMED
    # The master now knows these votes, but to call them duplicates would acknowledge them.
    assert refusal(call, at_risk) == UNCONFIRMED
    assert refusal(call, pb.GetPromptsRequest(selection_id=ledger.id)) == UNCONFIRMED

    def end_lag_without_catching_up():
        replica.client.client_kill_filter(_type="master")
        end_lag()

    fail_over(master, replica, end_lag_without_catching_up)
    assert ledger.get().votes == 10, "the failover was to lose the unacknowledged votes"
    assert set(ledger.send(safe)) == {pb.OUTCOME_DUPLICATE}
    ledger.send(at_risk)
    ledger.finish()


def test_a_planned_failover_behind_one_address(plain, serve):
    """As managed services do it: the address moves, while connections to the old master stay."""
    old = plain.node
    new = plain.add_replica(old)
    with LossyProxy(old.port) as endpoint:
        server = serve(**plain.settings | {"redis_url": f"rediss://127.0.0.1:{endpoint.port}"})
        with Caller(server.address) as call:
            ledger = Ledger(call, "moved")
            ledger.vote(10)
            new.client.replicaof("NO", "ONE")
            old.client.replicaof("127.0.0.1", new.port)
            endpoint.target_port = new.port
            ledger.finish()
