"""A gRPC load generator for benchmarks.service and, run as a program, its bare echo server."""

import asyncio
import sys
import time
from pathlib import Path

import grpc
import numpy as np
import uvloop

from pairwise_topk.v1 import topk_pb2 as pb

SERVICE = "pairwise_topk.v1.TopKService"


def cpu_seconds(pids):
    """Linux only."""
    threads = (stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(stat.read_text().split()[0]) for stat in threads) / 1e9


async def closed_loop(call, requests, in_flight):
    """Sends serialised requests as fast as they are answered. Returns the seconds and replies."""
    replies, queue = [], iter(requests)

    async def caller():
        for request in queue:
            replies.append(await call(request))

    started = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return time.perf_counter() - started, replies


async def p99_at(rate, call, requests):
    """Sends on a fixed schedule, so that a stall delays every call that falls into it."""
    latencies, started = [], time.perf_counter()

    async def timed(request, sent):
        await call(request)
        latencies.append(time.perf_counter() - sent)

    async with asyncio.TaskGroup() as calls:
        for number, request in enumerate(requests):
            if (early := started + number / rate - time.perf_counter()) > 0:
                await asyncio.sleep(max(early, 0.001))
            calls.create_task(timed(request, time.perf_counter()))
    return np.quantile(latencies, 0.99)


async def serve_echo(address):
    async def echo(request, _):
        return request

    vote = pb.SendVotesRequest
    handler = grpc.unary_unary_rpc_method_handler(echo, vote.FromString, vote.SerializeToString)
    server = grpc.aio.server()
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE, {"SendVotes": handler})]
    )
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve_echo(sys.argv[1]))
