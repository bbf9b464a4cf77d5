"""A service of the demo's own, on free loopback ports and in a folder that is then removed."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory, TemporaryFile

import click


@contextmanager
def temporary_service() -> Iterator[str]:
    """Gives the gRPC address."""
    # The user's TOPK_ variables may name a real store, which the demo must not touch.
    env = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("TOPK_")
    }
    flags = ["--port", "0", "--http-port", "0", "--log-level", "error", "--drain-timeout", "1"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    with (
        TemporaryDirectory(prefix="topk-demo-") as folder,
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "topk_cli", "serve", "--data-dir", folder, *flags],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as service,
    ):
        try:
            assert service.stdout
            if not (ready := re.search(r"gRPC on (\S+)", service.stdout.readline())):
                log.seek(0)
                cause = log.read().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise click.ClickException(f"the demo's service did not start: {cause}")
            yield ready[1]
        finally:
            service.terminate()
            service.wait()
