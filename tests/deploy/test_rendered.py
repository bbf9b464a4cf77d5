"""Real processes, started with the arguments, variables and Secrets that the chart installs."""

import json
import subprocess
import textwrap
from contextlib import contextmanager

import pytest

from tests.deploy.pods import materialise
from tests.deploy.traffic import run_selection
from tests.faults.certificates import issue_certificates
from tests.faults.observe import is_serving
from tests.faults.topologies import (
    MASTER_NAME,
    PASSWORD,
    SENTINEL_PASSWORD,
    Cluster,
    Plain,
    Sentinel,
)
from tests.servers import Server, free_port, wait_until
from topk_client import TopKClient, TopKError

pytestmark = pytest.mark.tools


@contextmanager
def running_server(release, folder, addresses=None):
    addresses = {"0.0.0.0": "127.0.0.1", **(addresses or {})}
    container = materialise(release, release.server_pod(), folder / "server", addresses)
    assert container.command[:2] == ["topk", "serve"]
    server = Server(folder, *container.command[2:], env=container.env).start()
    try:
        for kind in "startupProbe", "livenessProbe", "readinessProbe":
            assert passes(container.spec[kind], server)
        yield server
    finally:
        server.kill()


def passes(probe, server):
    if "grpc" in probe:
        return is_serving(server.address, probe["grpc"]["service"])
    return server.fetch(probe["httpGet"]["path"])


def helm_test(release, folder, server):
    address = {f"topk.{release.namespace}.svc:50051": server.address}
    container = materialise(release, release.test_pod(), folder / "test", address)
    return subprocess.run(container.command, env=container.env, timeout=120).returncode


def follow_the_notes(release, server):
    """Runs the notes' last commands, with the server's port in place of the tunnel's."""
    commands = textwrap.dedent(release.helm("get", "notes", "topk").split("bash or zsh:")[1])
    script = commands.replace("127.0.0.1:50051", server.address)
    created = json.loads(release.cluster.run("bash", "-e", "-c", script))
    assert created["round"]["comparisons"]


@contextmanager
def bundled_redis(release, folder, port):
    container = materialise(release, release.redis_pod(), folder / "redis", {})

    def cli(*words):
        command = ["redis-cli", "-p", str(port), *words]
        return subprocess.run(command, env=container.env, capture_output=True, text=True)

    command = [*container.command, "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=container.env, stdout=subprocess.DEVNULL) as process:
        try:
            _, *probe = container.spec["readinessProbe"]["exec"]["command"]
            wait_until(lambda: cli(*probe).returncode == 0, what="Redis's readiness probe")
            yield cli
        finally:
            process.kill()


def test_a_plain_install_works_is_private_and_keeps_its_data(release, tmp_path):
    release.install(settings={"max_prompts": 2_000_000_000, "redis_wait_replicas": 0})
    port = free_port()
    addresses = {"topk-redis:6379": f"127.0.0.1:{port}"}
    token = release.secret("topk-tokens")["default.token"]

    with bundled_redis(release, tmp_path, port) as cli:
        assert cli("config", "get", "maxmemory-policy").stdout.split()[1] == "noeviction"
        assert cli("config", "get", "appendfsync").stdout.split()[1] == "always"
        assert "NOAUTH" in subprocess.getoutput(f"redis-cli -p {port} ping")
        with running_server(release, tmp_path, addresses) as server:
            assert server.env["TOPK_MAX_PROMPTS"] == "2000000000"
            assert server.env["TOPK_REDIS_WAIT_REPLICAS"] == "0"
            follow_the_notes(release, server)
            assert helm_test(release, tmp_path, server) == 0
            with TopKClient(server.address, token=token) as client:
                finished = run_selection(client)
            with TopKClient(server.address) as stranger, pytest.raises(TopKError, match="token"):
                stranger.get(finished.id)
            assert all(json.loads(line)["event"] for line in server.log.splitlines())
        assert helm_test(release, tmp_path, server) != 0

    release.upgrade()
    with (
        bundled_redis(release, tmp_path, port),
        running_server(release, tmp_path, addresses) as server,
        TopKClient(server.address, token=token) as client,
    ):
        assert client.get(finished.id).result == finished.result


def create_tls_secret(release, name, certificates):
    paths = certificates.ca, certificates.cert, certificates.key
    release.create("Secret", name, stringData={path.name: path.read_text() for path in paths})


@pytest.mark.parametrize("mutual", [False, True], ids=["TLS", "mutual TLS"])
def test_tls_and_tokens_of_one_s_own(release, tmp_path, mutual):
    name = f"topk.{release.namespace}.svc"
    create_tls_secret(release, "tls", issue_certificates(tmp_path / "tls", name))
    tokens = "# Rotated: monthly\nsearch:0123456789abcdef0123\n"
    release.create("Secret", "tokens", stringData={"tokens": tokens})
    release.install(
        tls={"existingSecret": "tls", "clientCASecret": "tls" if mutual else ""},
        auth={"existingSecret": "tokens"},
    )
    port = free_port()
    with (
        bundled_redis(release, tmp_path, port),
        running_server(release, tmp_path, {"topk-redis:6379": f"127.0.0.1:{port}"}) as server,
    ):
        follow_the_notes(release, server)
        assert helm_test(release, tmp_path, server) == 0


@pytest.mark.parametrize("kind", [Plain, Sentinel, Cluster])
def test_external_redis(release, tmp_path, kind):
    with kind(tmp_path) as redis:
        passwords = {"password": PASSWORD, "sentinel-password": SENTINEL_PASSWORD}
        release.create("Secret", "redis", stringData=passwords)
        create_tls_secret(release, "redis-ca", redis.certificates)
        sentinels = redis.settings.get("redis_sentinels")
        release.install(
            externalRedis={
                "url": redis.settings["redis_url"],
                "cluster": kind is Cluster,
                "sentinels": sentinels.split(",") if sentinels else [],
                "sentinelMaster": MASTER_NAME,
                "username": "default",
                "existingSecret": "redis",
                "caSecret": "redis-ca",
            }
        )
        assert release.get("statefulset")["items"] == []
        token = release.secret("topk-tokens")["default.token"]
        with (
            running_server(release, tmp_path) as server,
            TopKClient(server.address, token=token) as client,
        ):
            run_selection(client)
