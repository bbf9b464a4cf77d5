"""Plans that are interrupted, overtaken or very long."""

import psutil
import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger, create_request
from tests.faults.observe import frozen, in_mid_plan, logged, planners
from tests.servers import running_store, wait_until


@pytest.fixture
def redis_url(tmp_path):
    with running_store(tmp_path) as url:
        yield url


def test_another_replica_finishes_a_dead_one_s_plan_with_nobody_polling(serve, redis_url):
    doomed = serve(redis_url=redis_url)
    with Caller(doomed.address) as call:
        ledger = Ledger(call, "orphaned")
        ledger.vote(10)
        with in_mid_plan(doomed, ledger):
            doomed.kill()

    heir = serve(redis_url=redis_url)
    wait_until(lambda: logged(heir, "planned", selection=ledger.id), what="the plan's takeover")
    with Caller(heir.address) as ledger.call:
        assert ledger.get().round.number == 2
        ledger.finish()


def test_a_replica_that_wakes_up_cannot_replace_the_plan_that_overtook_its_own(serve, redis_url):
    sleeper = serve(redis_url=redis_url)
    with Caller(sleeper.address) as call:
        ledger = Ledger(call, "overtaken")
        ledger.vote(10)
        late = ledger.prepare_votes(10)
        with in_mid_plan(sleeper, ledger), frozen(psutil.Process(sleeper.process.pid)):
            other = serve(redis_url=redis_url)
            with Caller(other.address) as ledger.call:
                ledger.send(late)
                wait_until(lambda: ledger.read_round().number == 2)
                ledger.vote(10)

        # Its one planner takes jobs in order, so the stale plan is done once this one is.
        Ledger(call, "behind the stale plan")
        ledger.call = call
        assert ledger.read_round().number == 2
        ledger.finish()


def test_a_killed_planner_is_replaced(serve):
    server = serve()
    with Caller(server.address) as call:
        ledger = Ledger(call, "bereaved")
        ledger.vote(10)
        with in_mid_plan(server, ledger):
            for victim in planners(server):
                victim.kill()
        ledger.finish()


def test_a_huge_selection_does_not_stall_the_others(serve):
    server = serve(planning_lease=10)
    with Caller(server.address) as call:
        running = Ledger(call, "running")
        small_planners = planners(server)
        huge = call.stubs[0].CreateSelection.future(create_request("huge", n=100_000), timeout=300)

        # However long the huge plan takes, small selections start, go on and end meanwhile.
        with frozen(*wait_until(lambda: set(planners(server)) - set(small_planners))):
            running.finish()
            Ledger(call, "started meanwhile").finish()
            Ledger(call, "of middling size", n=2000).vote(100)
            assert not huge.done()

        created = huge.result()
        assert (created.selection.item_count, created.round.number) == (100_000, 1)
        assert call(pb.GetPromptsRequest(selection_id=created.selection.id)).prompts
