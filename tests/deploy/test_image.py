"""The Dockerfile, built and run with buildah. It needs root, and no image registry:
a minimal Debian with Python stands in for the official base image."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

import grpc
import psutil
import pytest
from packaging.utils import canonicalize_name

from tests.deploy.traffic import run_selection
from tests.faults.ledger import connect
from tests.faults.observe import is_gone, is_serving
from tests.servers import free_port, running_store, wait_until
from topk_client import TopKClient

pytestmark = pytest.mark.tools

ROOT = Path(__file__).resolve().parents[2]
TRUSTED_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
TOKEN = "image-test-0123456789abcdef"


class Image:
    def __init__(self, folder):
        self.buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/images"]
        self.buildah.append(f"--runroot={folder}/run")
        self._build_base(folder / "debian")
        build = ["bud", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"]
        self._do(*build, "--tag=topk", ROOT)
        self.config = json.loads(self._do("inspect", "--type=image", "topk"))["OCIv1"]["config"]
        self.container = self._do("from", "--pull-never", "localhost/topk")
        self.files = Path(self._do("mount", self.container))

    def _do(self, *arguments):
        return subprocess.check_output([*self.buildah, *arguments], text=True).strip()

    def _build_base(self, folder):
        debootstrap = ["debootstrap", "--variant=minbase", "--include=python3,python3-venv"]
        subprocess.run([*debootstrap, "bookworm", folder], check=True)
        # pip inside trusts what this machine trusts, which matters behind a company's proxy.
        shutil.copy(TRUSTED_CERTIFICATES, f"{folder}{TRUSTED_CERTIFICATES}")
        base = self._do("from", "scratch")
        self._do("add", base, folder, "/")
        self._do("config", f"--env=PIP_CERT={TRUSTED_CERTIFICATES}", base)
        self._do("commit", "--rm", base, "base")

    def command(self, *words, **env):
        # buildah has no flag for a read-only root, so the folders are mounted one by one.
        read_only = [f"--volume={self.files / name}:/{name}:ro" for name in ("opt", "usr", "var")]
        variables = [f"--env={name}={value}" for name, value in env.items()]
        flags = ["--isolation=chroot", "--cap-drop=all", *read_only, *variables]
        return [*self.buildah, "run", *flags, self.container, "--", *words]

    def run(self, *words, **env):
        return subprocess.run(
            self.command(*words, **env), capture_output=True, text=True, timeout=120
        )

    @property
    def entry_point(self):
        return self.config["Entrypoint"] + self.config["Cmd"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield Image(folder)
    shutil.rmtree(folder)  # Several gigabytes.


@contextmanager
def started(command):
    with psutil.Popen(command, stdin=subprocess.DEVNULL) as buildah:
        try:
            yield buildah
        finally:
            if buildah.poll() is None:
                for process in [*buildah.children(recursive=True), buildah]:
                    process.kill()


def test_the_entry_point_completes_a_selection_and_stops_on_sigterm(image, tmp_path):
    address = f"127.0.0.1:{(port := free_port())}"
    with running_store(tmp_path, program="redis-server") as redis_url:
        command = image.command(
            *image.entry_point,
            TOPK_HOST="127.0.0.1",
            TOPK_PORT=port,
            TOPK_HTTP_PORT=free_port(),
            TOPK_REDIS_URL=redis_url,
            TOPK_TOKENS=f"test:{TOKEN}",
        )
        with started(command) as buildah:
            with connect(address) as channel:
                grpc.channel_ready_future(channel).result(timeout=120)
            wait_until(lambda: is_serving(address), what="the container to be ready")
            with TopKClient(address, token=TOKEN) as client:
                run_selection(client)

            inside = buildah.children(recursive=True)
            (server,) = (
                each for each in inside if each.cmdline()[-1] == "serve" and each.name() == "topk"
            )
            assert server.uids().effective == 65532
            server.terminate()
            assert buildah.wait(60) == 0
            wait_until(lambda: all(map(is_gone, inside)), what="every process to end")

    written = subprocess.check_output(["find", image.files, "-uid", "65532"], text=True).split()
    assert [path for path in written if not path.startswith(f"{image.files}/tmp/")] == []


def test_it_holds_only_what_is_pinned_and_no_compiler(image):
    packages = distributions(path=[*map(str, image.files.glob("opt/topk/lib/*/site-packages"))])
    installed = {f"{canonicalize_name(each.name)}=={each.version}" for each in packages}
    pins = set((ROOT / "requirements-image.txt").read_text().split())
    assert [each.split("==")[0] for each in installed - pins] == ["pairwise-topk"]

    path = os.pathsep.join(str(image.files / folder) for folder in ("opt/topk/bin", "usr/bin"))
    assert shutil.which("topk", path=path)
    assert not any(shutil.which(name, path=path) for name in ("cc", "gcc", "clang", "pip"))


@pytest.mark.parametrize(
    ("env", "advice"),
    [({}, "--allow-anonymous"), ({"TOPK_HOST": "127.0.0.1"}, "--redis-url")],
    ids=["no tokens", "no Redis"],
)
def test_without_its_settings_it_says_what_is_missing(image, env, advice):
    refused = image.run(*image.entry_point, **env)
    assert refused.returncode != 0
    assert advice in refused.stderr
    assert "Traceback" not in refused.stderr
