"""Runs the examples as they are printed in the README and the docs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(*command, **options):
    return subprocess.check_output(command, text=True, timeout=300, **options)


def run_python(code, server):
    assert "127.0.0.1:50051" in code
    return run(sys.executable, "-c", code.replace("127.0.0.1:50051", server.address))


def test_the_readme_client_example(server, client):
    example = next(code for code in code_blocks("README.md", "python") if "topk_client" in code)
    output = run_python(example, server)
    result = next(client.selections()).result
    assert result.certified
    assert all(item in output for item in result.top_k)


def test_the_client_page(server):
    examples = code_blocks("docs/client.md", "python")
    assert [run_python(code, server) for code in examples] == ["['apple'] True\n"] * 3


@pytest.mark.tools
def test_the_grpcurl_walk_through(server):
    script = "\n".join(code_blocks("docs/other-languages.md", "sh"))
    env = os.environ | {"TOPK_SERVER": server.address}
    result = json.loads(run("bash", "-eo", "pipefail", "-c", script, env=env))
    assert (sorted(result["top_k"]), result["certified"]) == (["apple", "banana"], True)


@pytest.mark.tools
def test_the_node_client_needs_only_the_proto(server, tmp_path):
    folder = tmp_path / "node"
    shutil.copytree(ROOT / "examples/node", folder, ignore=shutil.ignore_patterns("node_modules"))
    proto = shutil.copy(ROOT / "proto/pairwise_topk/v1/topk.proto", tmp_path)
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    result = json.loads(run("node", "client.js", server.address, proto, cwd=folder))
    assert (sorted(result["topK"]), result["certified"]) == (["lemon", "mango"], True)
