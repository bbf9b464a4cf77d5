"""What can be seen of a server, and done to it, from outside."""

import json
from contextlib import contextmanager, suppress

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.faults.ledger import connect
from tests.servers import wait_until

UNAVAILABLE = ("UNAVAILABLE", "STORE_UNAVAILABLE")


def is_serving(address, service=""):
    with connect(address) as channel:
        request = health_pb2.HealthCheckRequest(service=service)
        status = health_pb2_grpc.HealthStub(channel).Check(request, timeout=30).status
    return status == health_pb2.HealthCheckResponse.SERVING


def refusal(call, request):
    """The status code and reason that one attempt fails with, well before its deadline."""
    with pytest.raises(grpc.RpcError) as failure:
        call.once(request, timeout=20)
    return failure.value.code().name, dict(failure.value.trailing_metadata()).get("topk-reason")


def logged(server, event, **fields):
    """The server's log entries for an event."""
    wanted = {"event": event, **fields}.items()
    lines = (line for line in server.log.split("\n")[:-1] if line.startswith("{"))
    return [entry for entry in map(json.loads, lines) if wanted <= entry.items()]


def descendants(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def planners(server):
    return [child for child in descendants(server) if "spawn_main" in _command(child)]


def _command(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def frozen(*processes):
    """Holds processes still with SIGSTOP, which turns a race into a certainty."""
    assert processes
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def wait_for_planning(server, ledger):
    wait_until(lambda: logged(server, "planning", selection=ledger.id), what="the plan to start")


@contextmanager
def in_mid_plan(server, ledger):
    """Closes a new selection's first round, and holds the server inside the plan of its second."""
    with frozen(*planners(server)):
        ledger.close_round()
        wait_for_planning(server, ledger)
        yield
