"""The processes that run the engine."""

import os
import sys
from types import SimpleNamespace

import pytest

from topk_server import priority
from topk_server.planners import Planners, Size


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the idle class")
async def test_only_large_plans_wait_for_spare_cpu_time():
    planners = Planners(1)
    try:
        assert await planners.run(Size.SMALL, os.sched_getscheduler, 0) == os.SCHED_OTHER
        assert await planners.run(Size.MEDIUM, os.sched_getscheduler, 0) == os.SCHED_IDLE
    finally:
        planners.close()


@pytest.mark.parametrize(("preemptions", "rests"), [(1, 0), (20, 3)])
def test_a_planner_rests_only_while_it_is_preempted_often(monkeypatch, preemptions, rests):
    usage, clock, handlers, slept = SimpleNamespace(ru_nivcsw=0), [0.0], [], []
    time = SimpleNamespace(monotonic=lambda: clock[0], sleep=slept.append)
    monkeypatch.setattr(priority, "time", time)
    monkeypatch.setattr(priority.resource, "getrusage", lambda _: usage)
    monkeypatch.setattr(priority.signal, "signal", lambda _, handler: handlers.append(handler))
    monkeypatch.setattr(priority.signal, "setitimer", lambda *_: None)
    priority._rest_when_crowded()
    for _ in range(3):
        clock[0] += 0.005
        usage.ru_nivcsw += preemptions
        handlers[0]()
    monkeypatch.undo()
    assert len(slept) == rests
