import csv
import json
import re
import subprocess
import sys
from uuid import uuid4

import pytest
from click.testing import CliRunner

from tests.client.helpers import ITEMS, alphabetical, vote_to_the_end
from tests.servers import free_port
from topk_cli.main import main

AWKWARD = [
    "=1+1",
    "-2",
    "@x",
    "007",
    "1e3",
    "'quoted",
    "TRUE",
    "MARCH1",
    "NA",
    'a;"b",\nç',
    " pad ",
]


@pytest.fixture
def topk(server):
    def run(*args, status=0, input=None):
        env = {"TOPK_SERVER": server.address}
        result = CliRunner().invoke(main, list(map(str, args)), input, env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_a_selection_from_file_to_deletion(topk, client, tmp_path):
    (tmp_path / "items.csv").write_text("id,label,price\na,Apple,1\nb,Bean,2\nc,Corn,3\n")
    label = f"team={uuid4().hex}"
    made = topk(
        "create", tmp_path / "items.csv", "--k", 1, "--label", label, "--round-timeout", "2h"
    )
    assert "Read 3 items" in made.stderr
    assert "not used: 'price'" in made.stderr
    (listed,) = json.loads(topk("list", "--label", label, "--json").stdout)
    selection_id = listed["id"]
    assert listed["settings"]["round_timeout"] == 7200
    assert topk("links", selection_id).stdout in made.stdout
    assert re.search(rf"{selection_id} +collecting +3 +1 +1 +0 +\d+[sm] ", topk("list").stdout)
    assert "No answer" in topk("show", selection_id).stdout

    client.vote(alphabetical(client.prompts(selection_id, count=2)))
    topk("close-round", selection_id)
    assert client.get(selection_id).closed_rounds[0].answered == 2
    cancelled = topk("cancel", selection_id).stdout
    assert "ended: cancelled, with 2 votes" in cancelled
    assert re.search(r"^1 +(a .* Apple|b .* Bean)", cancelled, re.MULTILINE)
    assert "no round is open" in topk("close-round", selection_id, status=1).stderr

    topk("delete", selection_id, input="n\n", status=1)
    assert client.get(selection_id).done
    topk("delete", selection_id, "--yes")
    assert "no selection" in topk("delete", selection_id, "--yes", status=1).stderr


def test_create_from_a_pipe_can_be_repeated(topk):
    command = "create", "-", "--k", 1, "--json", "--request-id", uuid4().hex
    first, again = (json.loads(topk(*command, input="x\ny\n").stdout) for _ in range(2))
    assert (first["id"], first["items"], first["voting_url"]) == (
        again["id"],
        2,
        again["voting_url"],
    )


def test_watch_follows_to_the_end(topk, client, server):
    selection = client.create(ITEMS, k=1, epsilon=0.2)
    command = [sys.executable, "-m", "topk_cli", "watch", selection.id, "--server", server.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watching:
        assert re.match(r"Round 1: 0 of .* open", watching.stdout.readline())
        selection = vote_to_the_end(client, selection)
        output = watching.stdout.read()
    assert watching.returncode == 0
    assert output.count("closed.") == selection.result.rounds
    assert selection.result.claim in output
    assert json.loads(topk("watch", selection.id, "--json").stdout)["top_k"] == ["a"]


def test_users_text_cannot_drive_the_terminal(topk, client):
    nasty = "\x1b]0;owned\x07[red]\u202e"
    selection = client.create([nasty, "z"], k=2, labels={"note": nasty})
    for output in (topk("show", selection.id).stdout, topk("list").stdout):
        assert r"\x1b]0;owned\x07[red]\u202e" in output


@pytest.mark.parametrize("name", ["votes.csv", "votes.jsonl"])
def test_an_export_reads_back_in_rank(topk, client, tmp_path, name):
    selection = client.create(AWKWARD, k=3, budget=300)
    client.vote([(client.prompts(selection.id)[0].id, "skip")])
    selection = vote_to_the_end(client, selection)
    topk("export", selection.id, "-o", tmp_path / name)
    ranked = json.loads(topk("rank", tmp_path / name, "--k", len(AWKWARD), "--json").stdout)
    assert (sorted(ranked["top_k"]), ranked["votes"]) == (sorted(AWKWARD), selection.votes)


def test_exported_ids_stay_text_in_a_spreadsheet(topk, client):
    selection = vote_to_the_end(client, client.create(AWKWARD, k=3, budget=100))
    text = topk("export", selection.id).stdout_bytes.decode("utf-8-sig")
    cells = {
        row[side] for row in csv.DictReader(text.splitlines(True)) for side in ("left", "right")
    }
    plain = {"NA", 'a;"b",\nç'}
    assert cells == plain | {f"'{item}" for item in set(AWKWARD) - plain}


def test_a_failed_export_keeps_the_earlier_file(topk, tmp_path):
    (tmp_path / "votes.csv").write_text("earlier")
    topk("export", "no-such-selection", "-o", tmp_path / "votes.csv", status=1)
    assert (tmp_path / "votes.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("args", "input", "cause"),
    [
        (["create", "-", "--k", 1], "a\na\n", "duplicate item id 'a'"),
        (["create", "-", "--k", 3], "a\nb\n", "k must be"),
        (["create", "-", "--k", 1, "--epsilon", "nan"], "a\nb\n", "epsilon"),
        (["create", "-", "--k", 1], "", "empty"),
        (["watch", "nothing"], None, "no selection"),
        (["list", "--timeout", 0.2, "--server", f"127.0.0.1:{free_port()}"], None, "no answer"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(topk, args, input, cause):
    last_line = topk(*args, input=input, status=1).stderr.splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert cause in last_line


def test_help_lists_every_command_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "topk_cli", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in ran.stdout for name in main.list_commands(None))
    assert not re.search(r"\| +(numpy|grpc|polars|rich|pydantic)$", ran.stderr, re.MULTILINE)
