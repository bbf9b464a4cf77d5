"""Installs the distributions into new environments outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples.test_examples import ROOT, code_blocks

pytestmark = pytest.mark.tools

OLDEST = ["protobuf==5.27.2", "grpcio==1.66.2"]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return subprocess.check_output(command, cwd=cwd, env=env, text=True, timeout=900)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a git repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run("git", "init", "--quiet", cwd=copy)
    run("git", "add", ".", cwd=copy)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    run("git", *author, "commit", "--quiet", "--no-gpg-sign", "--message", "Copy", cwd=copy)
    return copy


def install(folder, *requirements):
    """The bin folder of a new environment that holds them."""
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run(folder / "env/bin/pip", "install", "--quiet", "--no-compile", *requirements, cwd=folder)
    return folder / "env/bin"


def wheel_of(project, folder):
    """Built by way of the source archive, which is so tested too."""
    run(sys.executable, "-m", "build", "--outdir", folder, project, cwd=folder)
    return next(Path(folder).glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(repository, tmp_path, source):
    wanted = wheel_of(repository, tmp_path) if source == "wheel" else f"git+{repository.as_uri()}"
    assert "Top 3 of 20" in run(install(tmp_path, wanted) / "topk", "demo", cwd=tmp_path)
    assert list(tmp_path.glob("env/lib/*/site-packages/topk_server/web/static/vote.html"))


@pytest.mark.parametrize(("source", "pins"), [("wheel", OLDEST), ("folder", [])])
def test_the_light_client_stands_alone(repository, server, tmp_path, source, pins):
    project = repository / "client"
    programs = install(
        tmp_path, wheel_of(project, tmp_path) if source == "wheel" else project, *pins
    )
    frozen = run(programs / "pip", "list", "--format", "freeze", cwd=tmp_path).split()
    names = {line.partition("==")[0].replace("_", "-") for line in frozen}
    assert names - {"pip", "setuptools", "typing-extensions"} == {
        "grpcio",
        "pairwise-topk-client",
        "protobuf",
    }
    for example in code_blocks("docs/client.md", "python"):
        code = example.replace("127.0.0.1:50051", server.address)
        assert run(programs / "python", "-c", code, cwd=tmp_path) == "['apple'] True\n"


def test_the_clients_tests_pass_on_its_oldest_dependencies(tmp_path):
    run(sys.executable, "-m", "pip", "install", "--quiet", "--target", "old", *OLDEST, cwd=tmp_path)
    # Only the tests' own process gets them: the servers that it starts stay as they are.
    code = (
        "import sys; sys.path.insert(0, sys.argv.pop(1)); import google.protobuf, pytest;"
        "print(google.protobuf.__version__); sys.exit(pytest.main())"
    )
    output = run(sys.executable, "-c", code, tmp_path / "old", "-q", "tests/client", cwd=ROOT)
    assert output.startswith("5.27.2\n")
