import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pytest

from tests.servers import free_port

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def demo(folder, *flags):
    """Runs the demo, and checks that it leaves no file behind."""
    # A demo that obeyed this variable would wait for a store that is not there.
    env = os.environ | {"TMPDIR": str(folder), "TOPK_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    command = [sys.executable, "-m", "topk_cli", "demo", *flags]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.terminate()
    assert list(folder.iterdir()) == []


def page_caller(process):
    line = next(line for line in process.stdout if line.startswith("Voting page:"))
    base, token = line.split()[-1].split("/vote#")

    def call(name, **body):
        headers = {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(f"{base}/api/{name}", json.dumps(body).encode(), headers)
        with DIRECT.open(request, timeout=60) as reply:
            return json.load(reply)

    return call


def test_the_demo_shows_each_round_and_the_answer(tmp_path):
    with demo(tmp_path) as process:
        output = process.stdout.read()
    assert process.returncode == 0
    assert "voters are simulated" in output
    rounds = int(re.search(r"Top 3 of 20, from [\d,]+ votes in (\d+) rounds", output)[1])
    assert re.findall(r"^Round (\d+):", output, re.MULTILINE) == [str(n + 1) for n in range(rounds)]


def test_one_person_finishes_the_interactive_demo(tmp_path):
    with demo(tmp_path, "--interactive") as process:
        call = page_caller(process)
        while (turn := call("prompt", voter="0" * 32)).get("shortage") != "SHORTAGE_DONE":
            assert turn.get("shortage") in (None, "SHORTAGE_PLANNING")
            if "prompt" in turn:
                call("vote", prompt=turn["prompt"]["id"], choice="left")
        assert "Top 3 of 8, from 20 votes" in process.stdout.read()
    assert process.returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_demo_takes_its_service_along(tmp_path, stop):
    with demo(tmp_path, "--interactive") as process:
        call = page_caller(process)
        process.send_signal(stop)
    with pytest.raises(OSError, match="refused"):
        call("prompt", voter="0" * 32)
