"""SIGTERM and SIGKILL, with the embedded store."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger
from tests.faults.observe import (
    descendants,
    frozen,
    is_gone,
    is_serving,
    logged,
    planners,
    wait_for_planning,
)
from tests.servers import wait_until


def test_sigterm_fails_readiness_but_serves_during_the_delay(serve):
    server = serve(drain_delay=600)
    with Caller(server.address) as call:
        server.process.terminate()
        wait_until(lambda: not is_serving(server.address), what="readiness to fail")
        assert not server.is_ready()
        assert is_serving(server.address, "liveness")
        Ledger(call, "during the delay").finish()


def test_sigterm_lets_calls_finish_ends_streams_and_leaves_nothing_behind(serve):
    server = serve(drain_timeout=600)
    with Caller(server.address) as call, ThreadPoolExecutor() as pool:
        ledger = Ledger(call.once, "drained")
        ledger.vote(10)
        children = descendants(server)
        watch = call.stubs[0].WatchSelection(pb.WatchSelectionRequest(selection_id=ledger.id))
        next(watch)

        with frozen(*planners(server)):
            in_flight = pool.submit(ledger.close_round, wait=60)
            wait_for_planning(server, ledger)
            server.process.terminate()
            wait_until(lambda: logged(server, "draining"))

        in_flight.result()
        assert server.process.wait(60) == 0
        with pytest.raises(grpc.RpcError) as failure:
            list(watch)
        assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
        wait_until(lambda: all(map(is_gone, children)), what="the child processes to end")
        assert "Traceback" not in server.log

        server.start()
        ledger.call = call
        ledger.finish()


@pytest.mark.parametrize("store_dies_too", [False, True])
def test_sigkill_loses_no_acknowledged_vote_and_leaves_no_orphan(serve, store_dies_too):
    server = serve()
    with Caller(server.address) as call:
        ledger = Ledger(call, "killed")
        children = descendants(server)
        (store,) = (child for child in children if "valkey" in child.name())
        batch = ledger.vote(10)
        if store_dies_too:
            store.kill()
        server.kill()
        wait_until(lambda: all(map(is_gone, children)), what="the child processes to end")

        server.start()
        ledger.audit()
        assert set(ledger.send(batch)) == {pb.OUTCOME_DUPLICATE}
        ledger.finish()


def test_a_restart_straight_after_sigkill_does_not_meet_the_old_store(serve):
    server = serve()
    with Caller(server.address) as call:
        ledger = Ledger(call, "restarted at once")
        for _ in range(2):
            ledger.vote(10)
            server.kill()
            server.start()
        ledger.finish()


def test_a_second_server_on_the_same_folder_is_refused(serve, tmp_path):
    folder = tmp_path / "data"
    first = serve(data_dir=folder)
    with Caller(first.address) as call:
        ledger = Ledger(call, "undisturbed")
        ledger.vote(10)

        second = serve(data_dir=folder, wait=False)
        assert second.process.wait(60) != 0
        assert str(folder) in second.log
        assert "Traceback" not in second.log
        ledger.finish()
