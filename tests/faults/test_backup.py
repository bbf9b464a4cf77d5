"""The backup and the restore that docs/operations.md describes."""

import shutil
import subprocess

import pytest

from tests.faults.ledger import Caller, Ledger
from tests.faults.topologies import PASSWORD
from tests.servers import wait_until

pytestmark = pytest.mark.tools


def test_a_snapshot_taken_while_serving_restores_a_running_selection(plain, serve, tmp_path):
    redis, backup = plain.node, tmp_path / "topk.rdb"
    # Redis counts redis-cli as a replica while it waits for its snapshot, so make it wait.
    redis.client.config_set("repl-diskless-sync-delay", 600)
    access = ["-p", str(redis.port), "--tls", "--cacert", plain.certificates.ca, "-a", PASSWORD]
    server = serve(wait=False, **plain.settings)
    with subprocess.Popen(["redis-cli", *access, "--rdb", backup]) as dump:
        try:
            wait_until(lambda: redis.client.info()["connected_slaves"])
            wait_until(server.is_ready)
            with Caller(server.address) as call:
                ledger = Ledger(call.once, "backed up")
                ledger.vote(10)
        finally:
            redis.client.config_set("repl-diskless-sync-delay", 0)
    assert dump.returncode == 0

    server.stop()
    shutil.copy(backup, redis.folder / "appendonly.aof")
    shutil.rmtree(redis.folder / "appendonlydir")
    redis.kill()
    redis.start()
    server.start()
    with Caller(server.address) as ledger.call:
        ledger.audit()
        ledger.finish()
