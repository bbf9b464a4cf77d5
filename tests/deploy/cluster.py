"""A real kube-apiserver on loopback. It validates and stores objects; no pod runs."""

import base64
import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.faults.certificates import issue_certificates
from tests.servers import free_port, wait_until

CHART = Path(__file__).resolve().parents[2] / "helm" / "pairwise-topk"
TOKEN = "test-administrator"


class Cluster:
    def __init__(self, kubeconfig):
        self.env = os.environ | {
            "KUBECONFIG": str(kubeconfig),
            "KUBECACHEDIR": str(kubeconfig.parent / "cache"),
        }

    def attempt(self, *command, stdin=None):
        return subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, text=True, timeout=120
        )

    def run(self, *command, stdin=None):
        done = self.attempt(*command, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, api_version, kind, metadata, **fields):
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        self.run("kubectl", "create", "--filename=-", stdin=json.dumps(manifest))


class Release:
    """The chart under the name topk, in one namespace."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace

    def helm(self, *arguments, stdin=None):
        return self.cluster.run("helm", *arguments, "--namespace", self.namespace, stdin=stdin)

    def install(self, **values):
        self.helm("install", "topk", CHART, "--values=-", stdin=json.dumps(values))

    def upgrade(self, **values):
        self.helm("upgrade", "topk", CHART, "--values=-", stdin=json.dumps(values))

    def get(self, *what):
        command = ["kubectl", "get", *what, "--namespace", self.namespace, "--output=json"]
        return json.loads(self.cluster.run(*command))

    def create(self, kind, name, **fields):
        self.cluster.create("v1", kind, {"name": name, "namespace": self.namespace}, **fields)

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def server_pod(self):
        return self.get("deployment", "topk")["spec"]["template"]

    def redis_pod(self):
        return self.get("statefulset", "topk-redis")["spec"]["template"]

    def test_pod(self):
        return yaml.safe_load(self.helm("get", "hooks", "topk"))


@contextmanager
def running_cluster(folder):
    tls = issue_certificates(folder / "tls")
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port = free_port()
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    etcd_flags = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    apiserver_flags = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": tls.cert,
        "tls-private-key-file": tls.key,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": "test",
        "service-account-key-file": tls.cert,
        "service-account-signing-key-file": tls.key,
        "service-cluster-ip-range": "10.96.0.0/16",
        # No controller runs to give each namespace its default account.
        "disable-admission-plugins": "ServiceAccount",
    }
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(tls.ca)}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    cluster = Cluster(folder / "kubeconfig")

    with ExitStack() as stack:
        for program, flags in ("etcd", etcd_flags), ("kube-apiserver", apiserver_flags):
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            command = [program, *(f"--{name}={value}" for name, value in flags.items())]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)
        wait_until(
            lambda: cluster.attempt("kubectl", "get", "--raw=/readyz").returncode == 0,
            what=f"kube-apiserver, which logs in {folder}",
        )
        yield cluster
