"""The constructor that both clients share."""

import math
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import ClassVar

import grpc

from topk_client.errors import InvalidRequest
from topk_client.transport import Transport

File = str | PathLike[str]


class Connection:
    _transport_kind: ClassVar[type[Transport]]

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        token: str | Callable[[], str] | None = None,
        *,
        timeout: float = 60.0,
        retries: int = 7,
        tls: bool = False,
        ca_file: File | None = None,
        cert_file: File | None = None,
        key_file: File | None = None,
    ) -> None:
        """Connects on the first call, and spreads calls over all the addresses of the host.

        `token` is a bearer token, or a function that gives the current one. `timeout` is the
        seconds that a request may take, with its `retries` while the service is unavailable.
        `tls` trusts the usual roots and `ca_file` your own; `cert_file` with `key_file` makes it
        mutual. Any of the files turns TLS on.
        """
        if address.startswith(("http://", "https://")):
            raise _refusal("address", "the address is host:port, with no http:// or https://")
        if not 0 < timeout < math.inf:
            raise _refusal("timeout", f"timeout must be a positive number, got {timeout!r}")
        if (cert_file is None) != (key_file is None):
            raise _refusal("key_file", "a client certificate and its key must be given together")
        files = {"ca_file": ca_file, "key_file": key_file, "cert_file": cert_file}
        credentials = None
        if tls or any(file is not None for file in files.values()):
            credentials = grpc.ssl_channel_credentials(*map(_read_pem, files, files.values()))
        self._transport = self._transport_kind(address, token, timeout, retries, credentials)


def _read_pem(field: str, file: File | None) -> bytes | None:
    if file is None:
        return None
    pem = Path(file).read_bytes()
    if b"-----BEGIN " not in pem:
        raise _refusal(field, f"{file} is not a PEM file")
    return pem


def _refusal(field: str, message: str) -> InvalidRequest:
    return InvalidRequest(message, "INVALID_FIELD", field)
