"""Who may call: bearer tokens and TLS. Both follow their files without a restart."""

import hashlib
import re
import ssl
from collections.abc import Iterable
from pathlib import Path

import grpc
import structlog

from topk_server.errors import Reason, ServiceError, StartupError
from topk_server.settings import Settings

DEFAULT_TENANT = "default"

log = structlog.get_logger()

_ENTRY = re.compile(r"(?:([\w-]{1,64})\s*:\s*|(?!.*:))([!-~]+)", re.ASCII)


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self.required = settings.tokens is not None or settings.tokens_file is not None
        self._given = settings.tokens.get_secret_value() if settings.tokens else ""
        self._file = settings.tokens_file
        self._problem = ""
        try:
            self._tenants = self._read()
        except (OSError, ValueError) as error:
            raise StartupError(str(error)) from None

    def reload(self) -> None:
        """A file that cannot be used leaves the tokens as they were."""
        try:
            self._tenants, self._problem = self._read(), ""
        except (OSError, ValueError) as error:
            if str(error) != self._problem:
                log.error("tokens not reloaded", error=str(error))
            self._problem = str(error)

    def tenant(self, metadata: Iterable[tuple[str, str | bytes]]) -> str:
        for key, value in metadata:
            if key == "authorization":
                scheme, _, token = str(value).partition(" ")
                if scheme.lower() == "bearer" and (tenant := self._tenants.get(_digest(token))):
                    return tenant
                raise ServiceError(Reason.BAD_TOKEN, "the bearer token is not known")
        raise ServiceError(Reason.BAD_TOKEN, "send the metadata `authorization: Bearer <token>`")

    def _read(self) -> dict[bytes, str]:
        sources = {"--tokens (TOPK_TOKENS)": re.split(r"[,\n]", self._given)}
        if self._file is not None:
            text = self._file.read_text("utf-8-sig", errors="replace")
            sources[f"--tokens-file {self._file}"] = text.splitlines()
        tenants: dict[bytes, str] = {}
        for source, entries in sources.items():
            for number, entry in enumerate(map(str.strip, entries), 1):
                if not entry or entry.startswith("#"):
                    continue
                if not (parts := _ENTRY.fullmatch(entry)):
                    rule = "is not tenant:token, with a tenant of letters, digits, - and _"
                    raise ValueError(f"{source}: entry {number} {rule}")
                tenant = parts[1] or DEFAULT_TENANT
                if tenants.setdefault(_digest(parts[2]), tenant) != tenant:
                    raise ValueError(f"{source}: entry {number} repeats another tenant's token")
        return tenants


def _digest(token: str) -> bytes:
    """Tokens are looked up by digest, so that timing tells nothing about them."""
    return hashlib.sha256(token.strip().encode()).digest()


def server_credentials(settings: Settings) -> grpc.ServerCredentials | None:
    cert, key, ca = settings.tls_cert_file, settings.tls_key_file, settings.tls_client_ca_file
    if cert is None or key is None:
        return None
    loaded: tuple[bytes, ...] = ()

    def changed(cert: Path = cert, key: Path = key) -> grpc.ServerCertificateConfiguration | None:
        nonlocal loaded
        files = tuple(path.read_bytes() for path in (key, cert, ca) if path)
        if files == loaded:
            return None
        # gRPC would take a broken or half-replaced pair and fail every handshake.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cert, key, password="")
        if ca:
            context.load_verify_locations(ca)
        loaded = files
        roots = files[2] if ca else None
        return grpc.ssl_server_certificate_configuration([(files[0], files[1])], roots)

    def on_connection() -> grpc.ServerCertificateConfiguration | None:
        try:
            return changed()
        except OSError as error:
            log.error("certificates not reloaded", error=str(error))
            return None

    try:
        first = changed()
    except OSError as error:
        flags = "--tls-cert-file, --tls-key-file or --tls-client-ca-file"
        raise StartupError(f"{flags} cannot be used: {error}") from None
    assert first is not None
    # The stubs miss that None means "unchanged".
    return grpc.dynamic_ssl_server_credentials(first, on_connection, ca is not None)  # type: ignore[arg-type]
