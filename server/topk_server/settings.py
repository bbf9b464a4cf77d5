"""Every setting of the server. Each is a flag of `topk serve` and a TOPK_ variable."""

import ipaddress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from topk_server.errors import StartupError

ENV_PREFIX = "TOPK_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        frozen=True,
    )

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs tokens, mutual TLS or --allow-anonymous."""
    port: int = Field(50051, ge=0, le=65535)
    """The gRPC port; 0 takes a free one."""
    http_port: int = Field(8080, ge=0, le=65535)
    """The port of /metrics, /healthz, /readyz and the pages; 0 takes a free one."""
    public_url: str | None = Field(None, pattern=r"^https?://[^\s#?]+$")
    """Where browsers reach the HTTP port, for links. Default: this machine and --http-port."""

    data_dir: Path | None = None
    """The embedded store's folder. Default, without --redis-url: ./topk-data."""
    redis_url: SecretStr | None = None
    """A Redis 7 or later: redis://, rediss:// or unix://. With Sentinel, only its scheme, user,
    password and database are used."""
    redis_mode: Literal["standalone", "sentinel", "cluster"] = "standalone"
    """What kind of Redis it is."""
    redis_username: str | None = None
    """The Redis user, unless the URL names one."""
    redis_password: SecretStr | None = None
    """The Redis password, unless the URL holds one."""
    redis_ca_file: FilePath | None = None
    """The CA that signed the certificates of Redis and its sentinels. Default: the system's."""
    redis_sentinels: str | None = Field(None, pattern=r"^[^\s,]+:\d+(,[^\s,]+:\d+)*$")
    """The sentinels, as host:port,host:port."""
    redis_sentinel_master: str = "mymaster"
    """The name under which the sentinels know the master."""
    redis_sentinel_password: SecretStr | None = None
    """The sentinels' own password."""
    redis_wait_replicas: int | None = Field(None, ge=0)
    """The Redis replicas that must confirm a write before it is acknowledged. Default: 1 while
    the master has a replica that Sentinel or the cluster does not know to be down, or with plain
    Redis until a minute after one was last connected; else 0."""
    redis_timeout: float = Field(2.0, gt=0)
    """Seconds to wait for Redis and its replicas before a call fails as UNAVAILABLE."""
    key_prefix: str = Field("topk", pattern=r"^[\w.:-]{1,64}$")
    """Starts every Redis key."""

    tokens: SecretStr | None = None
    """Bearer tokens, as tenant:token, separated by commas or new lines."""
    tokens_file: FilePath | None = None
    """A file of tenant:token lines. Changes take effect within a second."""
    allow_anonymous: bool = False
    """Serves a public address without tokens."""
    tls_cert_file: FilePath | None = None
    """The gRPC port's certificate chain, as PEM. Changes take effect on new connections."""
    tls_key_file: FilePath | None = None
    """The certificate's private key, as PEM."""
    tls_client_ca_file: FilePath | None = None
    """Turns on mutual TLS: callers need a certificate signed by this CA."""

    max_items: int = Field(200_000, ge=2, le=1_000_000)
    """The most items of one selection, withdrawn ones included."""
    max_round_pairs: int = Field(5_000_000, ge=1, le=10_000_000)
    """The most pairs that a strategy may need in one round."""
    max_open_selections: int = Field(100_000, ge=1)
    """The most selections that one tenant may have running."""
    max_prompts: int = Field(1_000_000_000, ge=1, le=4_000_000_000)
    """The most prompts that one selection may hand out."""

    planners: int = Field(1, ge=1, le=64)
    """Planner processes for each of three sizes of selection. They start on demand."""
    planning_lease: float = Field(10.0, gt=0)
    """Seconds after a replica's death until another takes over its planning."""
    sweep_interval: float = Field(0.25, gt=0)
    """Seconds between looks for due deadlines."""
    max_connection_age: float = Field(300.0, ge=1, le=2_000_000)
    """Seconds after which a caller is asked to reconnect, so that it finds new replicas."""
    drain_delay: float = Field(0.0, ge=0)
    """Seconds to go on serving after SIGTERM has failed readiness."""
    drain_timeout: float = Field(20.0, ge=0)
    """Seconds that calls in progress then get to finish."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe events to log."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """How logs are written to standard error; auto is text on a terminal, else JSON."""

    @field_validator("redis_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            from redis.asyncio.connection import parse_url  # too slow for `topk --help`

            try:
                parse_url(url.get_secret_value())
            except ValueError:  # its message may quote a password
                raise ValueError("is not a valid redis://, rediss:// or unix:// URL") from None
        return url

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        external = self.redis_url is not None or self.redis_mode == "sentinel"
        guarded = self.tokens or self.tokens_file or self.tls_client_ca_file
        mistakes = {
            "give --data-dir or an external Redis, not both": external and self.data_dir,
            "--redis-mode cluster needs --redis-url": self.redis_mode == "cluster" and not external,
            "--redis-mode sentinel and --redis-sentinels go together": (
                (self.redis_mode == "sentinel") != (self.redis_sentinels is not None)
            ),
            "--redis-ca-file needs a --redis-url that starts with rediss://": (
                self.redis_ca_file and not self.redis_location.startswith("rediss:")
            ),
            "--tls-cert-file and --tls-key-file go together": (
                (self.tls_cert_file is None) != (self.tls_key_file is None)
            ),
            "--tls-client-ca-file needs --tls-cert-file": (
                self.tls_client_ca_file and not self.tls_cert_file
            ),
            f"--host {self.host} can be reached from other machines: give --tokens-file or"
            " TOPK_TOKENS, or choose --allow-anonymous": (
                not (_is_loopback(self.host) or guarded or self.allow_anonymous)
            ),
        }
        for message, made in mistakes.items():
            if made:
                raise ValueError(message)
        return self

    @property
    def embedded(self) -> bool:
        return self.redis_url is None and self.redis_mode == "standalone"

    @property
    def redis_location(self) -> str:
        return self.redis_url.get_secret_value() if self.redis_url else "redis://"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def load(**flags: Any) -> Settings:
    """The settings from `flags` and, for the rest, the environment."""
    try:
        return Settings(**flags)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["loc"]:
            name = str(problem["loc"][0])
            message = f"{flag(name)} ({ENV_PREFIX}{name.upper()}): {message}"
        raise StartupError(message) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
