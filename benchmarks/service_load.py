"""A gRPC load generator for benchmarks.service and, run as a program, its bare echo server."""

import asyncio
import gc
import sys
import time
from collections.abc import Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import grpc
import uvloop

from pairwise_topk.v1 import topk_pb2 as pb
from tests.servers import free_port

SERVICE = "pairwise_topk.v1.TopKService"


class Speed(NamedTuple):
    rate: float  # items a second
    cpu: float  # µs an item


class Echo(NamedTuple):
    call: Callable
    pid: int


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


async def timed(call, requests, size, pids):
    """The speed of calls that hold `size` items each, and the replies."""
    cpu = cpu_seconds(pids)
    seconds, replies = await closed_loop(call, requests, 64 if size == 1 else 8)
    items = len(requests) * size
    return Speed(items / seconds, 1e6 * (cpu_seconds(pids) - cpu) / items), replies


async def latencies_at(rate, call, requests):
    """Sends on a fixed schedule, so that a stall delays every call that falls into it."""
    gc.collect()
    latencies, started = [], time.perf_counter()

    async def send(request, sent):
        await call(request)
        latencies.append(time.perf_counter() - sent)

    async with asyncio.TaskGroup() as calls:
        for number, request in enumerate(requests):
            if (early := started + number / rate - time.perf_counter()) > 0:
                await asyncio.sleep(max(early, 0.001))
            calls.create_task(send(request, time.perf_counter()))
    return latencies


@asynccontextmanager
async def running_echo():
    address = f"127.0.0.1:{free_port()}"
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", __name__, address)
    try:
        async with grpc.aio.insecure_channel(address) as channel:
            await asyncio.wait_for(channel.channel_ready(), 60)
            yield Echo(channel.unary_unary(f"/{SERVICE}/SendVotes"), process.pid)
    finally:
        process.kill()
        await process.wait()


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
