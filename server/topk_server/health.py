"""Liveness and readiness, over gRPC and HTTP, and the metrics page."""

import grpc
import prometheus_client
import structlog
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from topk_server.rpc import SERVICE

log = structlog.get_logger()

_SERVING = health_pb2.HealthCheckResponse.SERVING
_NOT_SERVING = health_pb2.HealthCheckResponse.NOT_SERVING
_STARTING, _STOPPING = "the server is starting", "the server is stopping"


class Health:
    def __init__(self) -> None:
        self.problem: str | None = _STARTING
        self._servicer = health.aio.HealthServicer()

    async def register(self, server: grpc.aio.Server, pages: web.Application) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._servicer, server)
        await self._servicer.set("liveness", _SERVING)
        await self._publish()
        pages.router.add_get("/healthz", _alive)
        pages.router.add_get("/readyz", self._ready)
        pages.router.add_get("/metrics", _metrics)

    async def report(self, problem: str | None) -> None:
        if self.problem in (problem, _STOPPING):
            return
        self.problem = problem
        await self._publish()
        if problem is None:
            log.info("ready")
        else:
            log.warning("not ready", reason=problem)

    async def stopping(self) -> None:
        self.problem = _STOPPING
        await self._publish()
        log.info("draining")

    async def _publish(self) -> None:
        for name in "", SERVICE.full_name:
            await self._servicer.set(name, _NOT_SERVING if self.problem else _SERVING)

    async def _ready(self, _: web.Request) -> web.Response:
        return web.Response(status=503, text="not ready\n") if self.problem else await _alive(_)


async def _alive(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _metrics(_: web.Request) -> web.Response:
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=prometheus_client.generate_latest(), headers=headers)
