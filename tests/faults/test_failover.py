"""An acknowledged vote counts exactly once through a failover, under default settings."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger
from tests.faults.observe import UNAVAILABLE, refusal
from tests.faults.proxy import LossyProxy
from tests.faults.topologies import PASSWORD, Cluster, Sentinel, dead, silent
from tests.servers import wait_until

pytestmark = pytest.mark.tools


@pytest.fixture(params=[Sentinel, Cluster])
def topology(request, tmp_path):
    with request.param(tmp_path) as running:
        yield running


@pytest.fixture
def call(topology, serve):
    with Caller(serve(**topology.settings).address) as caller:
        yield caller


def fail_over(master, replica, outage, meanwhile=lambda: None):
    with outage(master):
        meanwhile()
        wait_until(lambda: replica.is_master, what="the replica's promotion")
    wait_until(lambda: master.is_following, what="the old master to follow the new one")


# A silent master wakes up still taking itself for the master, with calls waiting on its sockets.
@pytest.mark.parametrize("outage", [dead, silent])
def test_a_failover_in_mid_traffic(topology, call, outage):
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
            fail_over(master, replica, outage)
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
    assert refusal(call, at_risk) == UNAVAILABLE
    # The master now knows these votes, but to call them duplicates would acknowledge them.
    assert refusal(call, at_risk) == UNAVAILABLE
    assert refusal(call, pb.GetPromptsRequest(selection_id=ledger.id)) == UNAVAILABLE

    def end_lag_without_catching_up():
        replica.client.client_kill_filter(_type="master")
        end_lag()

    fail_over(master, replica, dead, end_lag_without_catching_up)
    assert ledger.get().votes == 10, "the failover was to lose the unacknowledged votes"
    assert set(ledger.send(safe)) == {pb.OUTCOME_DUPLICATE}
    ledger.send(at_risk)
    ledger.finish()


def test_a_plan_or_result_that_a_failover_would_undo_is_not_shown(topology, call, serve):
    ledger = Ledger(call, "unconfirmed", feed=pb.FEED_TALLIES)
    master, replica = topology.nodes_of(ledger.id)
    get_round = pb.GetRoundRequest(selection_id=ledger.id)
    # Stands in for a server whose commit arrives just as the Redis replica falls behind.
    hasty = serve(**topology.settings, redis_wait_replicas=0)
    end_lag = cut_off(replica)
    with Caller(hasty.address) as call_hasty:
        call_hasty(pb.CloseRoundRequest(selection_id=ledger.id, round=1, wait={"seconds": 60}))
        assert call_hasty(get_round).round.number == 2
        assert refusal(call, get_round) == UNAVAILABLE
        call_hasty(pb.CancelSelectionRequest(selection_id=ledger.id))
        assert refusal(call, pb.GetSelectionRequest(selection_id=ledger.id)) == UNAVAILABLE
    hasty.kill()

    fail_over(master, replica, dead, end_lag)
    assert ledger.read_round().number == 1, "the failover was to lose the second round"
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


def test_a_selection_s_slot_moves_to_another_master(serve, tmp_path):
    with Cluster(tmp_path) as cluster, Caller(serve(**cluster.settings).address) as call:
        ledger = Ledger(call, "resharded")
        ledger.vote(10)
        pending = ledger.prepare_votes(10)
        source, _ = cluster.nodes_of(ledger.id)
        target = next(master for master, _ in cluster.shards if master is not source)
        first, *_ = source.client.keys(f"*{ledger.id}*")
        slot = source.client.execute_command("CLUSTER KEYSLOT", first)

        def set_slot(node, state, peer):
            peer_id = peer.client.execute_command("CLUSTER MYID")
            node.client.execute_command("CLUSTER SETSLOT", slot, state, peer_id)

        def move(keys):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 30_000, auth=PASSWORD)

        set_slot(target, "IMPORTING", source)
        set_slot(source, "MIGRATING", target)
        move([first])
        assert refusal(call, pending) == UNAVAILABLE, "half of a selection must not pass for all"
        move(source.client.execute_command("CLUSTER GETKEYSINSLOT", slot, 1000))
        for node in target, source:
            set_slot(node, "NODE", target)
        assert set(ledger.send(pending)) == {pb.OUTCOME_COUNTED}
        ledger.finish()
