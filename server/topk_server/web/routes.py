"""What is served where, and with which headers."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from topk_server.errors import ServiceError
from topk_server.operations import Operations
from topk_server.web import api

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' http: https:",  # items' pictures are wherever their owner keeps them
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

Call = Callable[[Operations, str, bytes], Awaitable[object]]


def mount(app: web.Application, operations: Operations) -> None:
    for file in files("topk_server.web").joinpath("static").iterdir():
        name = PurePath(file.name)
        if content_type := _CONTENT_TYPES.get(name.suffix):
            path = f"/{name.stem}" if name.suffix == ".html" else f"/static/{name}"
            app.router.add_get(path, _file_handler(file.read_bytes(), content_type))
    for call in (api.prompt, api.vote, api.progress):
        app.router.add_post(f"/api/{call.__name__}", _call_handler(call, operations))


def _file_handler(body: bytes, content_type: str) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)

    return handle


def _call_handler(call: Call, operations: Operations) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            status, reply = 200, await call(operations, token, await request.read())
        except (msgspec.DecodeError, UnicodeError) as error:
            status, reply = 400, {"error": f"The request is malformed: {error}"}
        except ServiceError as error:
            status, message = _explain(error)
            reply = {"error": message}
        body = msgspec.json.encode(reply)
        return web.Response(
            body=body, status=status, content_type="application/json", headers=_HEADERS
        )

    return handle


def _explain(error: ServiceError) -> tuple[int, str]:
    match error.code:
        case StatusCode.UNAUTHENTICATED | StatusCode.NOT_FOUND:
            return 403, "This link is not valid, or its selection has been removed."
        case StatusCode.UNAVAILABLE | StatusCode.RESOURCE_EXHAUSTED | StatusCode.INTERNAL:
            return 503, "The service cannot answer now."  # the cause is for operators
        case _:
            return 400, f"The service refused: {error.message}."
