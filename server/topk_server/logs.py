"""Structured logs on standard error. Events never hold a token, a secret or a voter."""

import logging
import sys

import structlog
from aiohttp.http import HttpProcessingError

from topk_server.settings import Settings


def configure(settings: Settings) -> None:
    as_text = settings.log_format == "text" or (
        settings.log_format == "auto" and sys.stderr.isatty()
    )
    # Plain tracebacks, because the rich ones show local variables.
    text = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    steps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    renderer = text if as_text else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*steps, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=steps)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    # Its errors are about malformed requests, and quote their headers.
    logging.getLogger("aiohttp.server").addFilter(_without_bad_requests)


def _without_bad_requests(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
