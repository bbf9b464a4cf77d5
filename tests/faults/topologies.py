"""Real Redis processes on loopback, alone, under Sentinel or as a Cluster.

Each topology asks for a password and TLS, and gives the `settings` that point a server at it.
"""

import subprocess
from contextlib import contextmanager

import psutil
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.faults.certificates import issue_certificates
from tests.faults.observe import frozen
from tests.servers import free_port, wait_until

PASSWORD = "p@ss/w:rd#1"  # Breaks any code that pastes it into a URL.
SENTINEL_PASSWORD = "sentinel-password"
MASTER_NAME = "topk"
FAILURE_TIMEOUT_MS = 2000
SLOTS = 16384
DATA_NODE = [
    "appendonly yes",
    "appendfsync always",
    'save ""',
    f'masterauth "{PASSWORD}"',
    "repl-diskless-sync-delay 0",
]


def as_variables(settings):
    return {f"TOPK_{name.upper()}": str(value) for name, value in settings.items()}


class Node:
    """One Redis process, which keeps its port and its files across restarts."""

    def __init__(self, folder, certificates, config, password=PASSWORD, flags=()):
        self.port = free_port()
        self.folder = folder / str(self.port)
        self.folder.mkdir()
        self.flags = flags
        lines = [
            "bind 127.0.0.1",
            "port 0",
            f"tls-port {self.port}",
            f"tls-cert-file {certificates.cert}",
            f"tls-key-file {certificates.key}",
            f"tls-ca-cert-file {certificates.ca}",
            "tls-auth-clients no",
            f'requirepass "{password}"',
            "tls-replication yes",
            "logfile redis.log",
            *config,
        ]
        (self.folder / "redis.conf").write_text("\n".join(lines) + "\n")
        self.client = redis.Redis(
            "127.0.0.1",
            self.port,
            password=password,
            ssl=True,
            ssl_ca_certs=str(certificates.ca),
            decode_responses=True,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 1),
        )
        self.start()

    def start(self):
        command = ["redis-server", self.folder / "redis.conf", *self.flags]
        self.process = subprocess.Popen(command, cwd=self.folder)
        wait_until(self._answers, what=f"Redis in {self.folder} to start")

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.close()

    @property
    def is_master(self):
        return self.client.info("replication")["role"] == "master"

    @property
    def is_following(self):
        return self.client.info("replication").get("master_link_status") == "up"


@contextmanager
def dead(node):
    node.kill()
    yield
    node.start()


def silent(node):
    return frozen(psutil.Process(node.process.pid))


class Topology:
    """Shards of Redis nodes; a shard is a master and its replicas."""

    def __init__(self, folder):
        self.folder = folder
        self.certificates = issue_certificates(folder / "tls")
        self.processes = []
        self.shards = []
        self.settings = {"redis_password": PASSWORD, "redis_ca_file": self.certificates.ca}

    def __enter__(self):
        try:
            self.build()
            wait_until(self.is_whole, what="Redis to be ready for a failover")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.processes:
            node.kill()

    def add_node(self, config, **options):
        self.processes.append(Node(self.folder, self.certificates, config, **options))
        return self.processes[-1]

    def add_replica(self, master):
        replica = self.add_node([*DATA_NODE, f"replicaof 127.0.0.1 {master.port}"])
        wait_until(lambda: replica.is_following, what="the replica to follow its master")
        return replica

    def is_whole(self):
        return all(
            sum(node.is_following for node in shard) == len(shard) - 1 for shard in self.shards
        )

    def nodes_of(self, selection_id):
        """The master that holds a selection, then its replicas."""
        for shard in self.shards:
            master, *replicas = sorted(shard, key=lambda node: not node.is_master)
            if master.client.keys(f"*{{*{selection_id}*}}*"):
                return master, *replicas
        raise LookupError(f"no master holds {selection_id}")


class Plain(Topology):
    def build(self):
        self.node = self.add_node(DATA_NODE)
        self.shards = [[self.node]]
        self.settings["redis_url"] = f"rediss://127.0.0.1:{self.node.port}"


class Sentinel(Topology):
    """A master and a replica, watched by three sentinels."""

    def build(self):
        master = self.add_node(DATA_NODE)
        self.shards = [[master, self.add_replica(master)]]
        config = [
            f"sentinel monitor {MASTER_NAME} 127.0.0.1 {master.port} 2",
            f'sentinel auth-pass {MASTER_NAME} "{PASSWORD}"',
            f"sentinel down-after-milliseconds {MASTER_NAME} {FAILURE_TIMEOUT_MS}",
            f"sentinel failover-timeout {MASTER_NAME} {2 * FAILURE_TIMEOUT_MS}",
        ]
        self.sentinels = [
            self.add_node(config, password=SENTINEL_PASSWORD, flags=["--sentinel"])
            for _ in range(3)
        ]
        self.settings |= {
            "redis_mode": "sentinel",
            "redis_url": "rediss://",
            "redis_sentinels": ",".join(f"127.0.0.1:{node.port}" for node in self.sentinels),
            "redis_sentinel_master": MASTER_NAME,
            "redis_sentinel_password": SENTINEL_PASSWORD,
        }

    def is_whole(self):
        views = [node.client.info("sentinel")["master0"] for node in self.sentinels]
        return super().is_whole() and all(
            (view["status"], view["slaves"], view["sentinels"]) == ("ok", 1, 3) for view in views
        )


class Cluster(Topology):
    """Three masters with a replica each."""

    def build(self):
        config = [
            *DATA_NODE,
            "cluster-enabled yes",
            "tls-cluster yes",
            f"cluster-node-timeout {FAILURE_TIMEOUT_MS}",
            "cluster-replica-validity-factor 0",
            "repl-ping-replica-period 1",
        ]
        bus_ports = [free_port() for _ in range(6)]
        nodes = [self.add_node([*config, f"cluster-port {port}"]) for port in bus_ports]
        self.shards = list(zip(nodes[:3], nodes[3:], strict=True))
        for index, (master, _) in enumerate(self.shards):
            first, last = index * SLOTS // 3, (index + 1) * SLOTS // 3 - 1
            master.client.execute_command("CLUSTER ADDSLOTSRANGE", first, last)
            master.client.execute_command("CLUSTER SET-CONFIG-EPOCH", index + 1)
        for node in nodes[1:]:
            node.client.execute_command("CLUSTER MEET", "127.0.0.1", nodes[0].port, bus_ports[0])
        wait_until(lambda: self._all_see(masters=6, replicas=0), what="the cluster's nodes to meet")
        for master, replica in self.shards:
            master_id = master.client.execute_command("CLUSTER MYID")
            replica.client.execute_command("CLUSTER REPLICATE", master_id)
        self.settings |= {
            "redis_mode": "cluster",
            "redis_url": f"rediss://127.0.0.1:{nodes[0].port}",
        }

    def _all_see(self, masters, replicas):
        for node in self.processes:
            peers = node.client.execute_command("CLUSTER NODES").values()
            roles = sorted(peer["flags"].removeprefix("myself,") for peer in peers)
            healthy = node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"
            if not healthy or roles != ["master"] * masters + ["slave"] * replicas:
                return False
        return True

    def is_whole(self):
        # The map of slots lists a replica only once it has received something.
        maps = (node.client.execute_command("CLUSTER SLOTS") for node in self.processes)
        listed = all(len(places) == 2 for slots in maps for _, _, *places in slots)
        return listed and super().is_whole() and self._all_see(masters=3, replicas=3)
