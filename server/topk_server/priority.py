"""Keeps a process that plans large selections out of the way of those that serve calls."""

import os
import resource
import signal
import sys
import time
from contextlib import suppress

_WORK_SECONDS, _REST_SECONDS = 0.005, 0.03
_CROWDED = 1_000  # preemptions a second; sharing a core with other long jobs brings far fewer


def give_way() -> None:
    if sys.platform == "linux":
        # With niceness alone, Linux takes this core for busy and wakes others elsewhere.
        with suppress(OSError):  # a sandbox may have no such class
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    _rest_when_crowded()


def _rest_when_crowded() -> None:
    """Threads that queue for another core are moved to this one only when it falls idle."""
    preempted, since = 0, time.monotonic()

    def check(*_: object) -> None:
        nonlocal preempted, since
        before, preempted = preempted, resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
        if preempted - before > _CROWDED * (time.monotonic() - since):
            time.sleep(_REST_SECONDS)
        since = time.monotonic()

    signal.signal(signal.SIGPROF, check)
    signal.setitimer(signal.ITIMER_PROF, _WORK_SECONDS, _WORK_SECONDS)
