"""One replica: starts its parts, keeps them healthy, and drains them on a signal."""

import asyncio
import gc
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import grpc
import structlog
import uvloop
from aiohttp import web
from grpc_health.v1 import health as grpc_health
from grpc_reflection.v1alpha import reflection

from topk_server import access, limits, logs, rpc
from topk_server.embedded import EmbeddedStore
from topk_server.errors import ServiceError, StartupError
from topk_server.health import Health
from topk_server.operations import Operations
from topk_server.planners import Planners
from topk_server.settings import Settings
from topk_server.store.client import RedisClient
from topk_server.web import mount

log = structlog.get_logger()

_CHECK_SECONDS = 0.5
# A batch for many selections holds this many short-lived objects, which need no collector.
_YOUNG_OBJECTS = 20_000


def run(settings: Settings) -> None:
    logs.configure(settings)
    uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    tokens, health = access.Tokens(settings), Health()
    credentials = access.server_credentials(settings)

    async with AsyncExitStack() as parts:
        store = EmbeddedStore(settings.data_dir or Path("topk-data")) if settings.embedded else None
        if store:
            parts.push_async_callback(store.stop)
            await store.start()
        redis = RedisClient(settings, store.url if store else settings.redis_location)
        parts.push_async_callback(redis.close)
        planners = Planners(settings.planners)
        parts.callback(planners.close)
        operations = Operations(settings, redis, planners)
        parts.push_async_callback(operations.lifecycle.stop)

        server, pages = _grpc_server(settings), web.Application()
        rpc.register(server, operations, tokens)
        mount(pages, operations)
        await health.register(server, pages)
        runner = web.AppRunner(pages, access_log=None, shutdown_timeout=settings.drain_timeout)
        await runner.setup()
        parts.push_async_callback(runner.cleanup)
        http_port = await _listen_http(runner, settings)
        http_address = _address(settings.host, http_port)
        grpc_address = _listen_grpc(server, settings, credentials)
        name = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
        operations.public_url = settings.public_url or f"http://{_address(name, http_port)}"

        await planners.warm_up()
        while store and not stop.is_set() and await redis.check():
            store.check_started()
            await asyncio.sleep(0.02)
        await server.start()

        async def check() -> None:
            if store:
                await store.revive()
            await health.report(await redis.check())

        async def reload_tokens() -> None:
            tokens.reload()

        async def sweep() -> None:
            with suppress(ServiceError):  # `check` reports an outage
                await operations.lifecycle.sweep()

        await check()
        for chore, seconds in (
            (check, _CHECK_SECONDS),
            (reload_tokens, _CHECK_SECONDS),
            (sweep, settings.sweep_interval),
        ):
            parts.callback(asyncio.create_task(_repeat(chore, seconds)).cancel)
        gc.freeze()  # or every full collection would walk the imported modules
        gc.set_threshold(_YOUNG_OBJECTS)
        if settings.log_format == "json":  # whoever asks for JSON may mix the two streams
            log.info("serving", grpc=grpc_address, http=http_address)
        else:
            print(f"topk is serving gRPC on {grpc_address} and HTTP on {http_address}", flush=True)

        await stop.wait()
        await health.stopping()
        await asyncio.sleep(settings.drain_delay)
        operations.draining = True
        await server.stop(settings.drain_timeout)


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
        except Exception:
            log.exception("chore failed", chore=chore.__name__)


def _grpc_server(settings: Settings) -> grpc.aio.Server:
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # or a second server would silently share the port
            ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
            ("grpc.max_connection_age_ms", int(settings.max_connection_age * 1000)),
            ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
        ]
    )
    names = [rpc.SERVICE.full_name, grpc_health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    return server


def _listen_grpc(
    server: grpc.aio.Server, settings: Settings, credentials: grpc.ServerCredentials | None
) -> str:
    address = _address(settings.host, settings.port)
    try:
        if credentials is None:
            return _address(settings.host, server.add_insecure_port(address))
        return _address(settings.host, server.add_secure_port(address, credentials))
    except RuntimeError:
        raise StartupError(f"cannot listen on {address}: choose another --port") from None


async def _listen_http(runner: web.AppRunner, settings: Settings) -> int:
    try:
        await web.TCPSite(runner, settings.host, settings.http_port).start()
    except OSError as error:
        address = _address(settings.host, settings.http_port)
        message = f"cannot listen on {address} ({error.strerror}): check --host and --http-port"
        raise StartupError(message) from None
    return int(runner.addresses[0][1])


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
