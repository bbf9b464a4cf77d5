"""The flags that say which service to call, and how."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topk_cli.options import together

if TYPE_CHECKING:
    from topk_client import TopKClient

Command = Callable[..., None]

_RETRIES = 4  # a person is waiting
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _flag(name: str, text: str, **more: Any) -> Callable[[Command], Command]:
    variable = f"TOPK_{name.upper().replace('-', '_')}"
    return click.option(f"--{name}", envvar=variable, show_envvar=True, help=text, **more)


_ACCESS = {
    "token": _flag("token", "Bearer token. Other users can see a flag: prefer the variable."),
    "token_file": _flag("token-file", "File that holds the bearer token.", type=_FILE),
    "tls": _flag("tls", "Use TLS, trusting the usual roots.", is_flag=True),
    "ca_file": _flag("ca-file", "Use TLS, trusting this certificate authority.", type=_FILE),
    "cert_file": _flag("cert-file", "Client certificate, for mutual TLS.", type=_FILE),
    "key_file": _flag("key-file", "The client certificate's key.", type=_FILE),
    "timeout": _flag("timeout", "Seconds that a call may take.", type=float, metavar="SECONDS"),
}


def access_options(command: Command) -> Command:
    """Adds the token, TLS and timeout flags, which reach the command as one dict, `access`."""

    @together(*_ACCESS.values())
    @wraps(command)
    def gathered(**flags: Any) -> None:
        access = {name: value for name in _ACCESS if (value := flags.pop(name)) is not None}
        command(access=access, **flags)

    return gathered


def connect(server: str, access: dict[str, Any]) -> "TopKClient":
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or gRPC logs every failed handshake
    from topk_client import TopKClient

    options = {"retries": _RETRIES, **access}
    if token_file := options.pop("token_file", None):
        options["token"] = token_file.read_text(encoding="utf-8-sig", errors="replace")
    return TopKClient(server, **options)


def with_client(command: Command) -> Command:
    """Adds every connection flag, and gives the command an open `client`."""

    @_flag(
        "server", "The service.", default="127.0.0.1:50051", show_default=True, metavar="HOST:PORT"
    )
    @access_options
    @wraps(command)
    def connected(server: str, access: dict[str, Any], **flags: Any) -> None:
        with connect(server, access) as client:
            command(client=client, **flags)

    return connected
