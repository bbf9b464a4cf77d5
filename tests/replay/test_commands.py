"""`topk rank` and `topk replay`, as users call them."""

import re
import shutil

import pytest

from tests.replay.logs import CLEAN, topk, topk_json, votes_of
from topk_engine import STRATEGIES
from topk_replay.reading import read_logs

HOSTILE = ["<script>alert(1)</script>", "\x1b[31mred", "[bold]x[/bold]", '"><img src=x>']


@pytest.fixture
def hostile(saved):
    quoted = ['"' + item.replace('"', '""') + '"' for item in HOSTILE]
    rows = [f"{a},{b},{90 if a < b else 10}" for a in quoted for b in quoted if a != b]
    return saved("\n".join(["winner,loser,count", *rows]))


def test_rank_gives_the_top_k_and_its_proof(league):
    found = topk_json("rank", league, "--k", 2)
    assert [found[key] for key in ("top_k", "certified", "votes", "items")] == [
        *(["t0", "t1"], True, 6000, 6)
    ]
    text = topk("rank", league, "--k", 2).stdout
    for part in ("winner = winner", "6,000 votes", "Certified", "Halves", "SST", "Bradley-Terry"):
        assert part in text


def test_one_voters_repeats_prove_nothing_about_others(saved):
    path = saved("winner,loser,judge\n" + "x,y,me\n" * 200)
    assert not topk_json("rank", path, "--k", 1)["certified"]
    assert "--ignore" in topk("rank", path, "--k", 1, "--json").stderr
    assert topk_json("rank", path, "--k", 1, "--ignore", "judge")["certified"]


@pytest.mark.parametrize("command", ["rank", "replay"])
def test_tiny_and_split_logs_get_an_answer(saved, command, tmp_path):
    report = ["--report", tmp_path / "out.html", "--seeds", 2] * (command == "replay")
    for text, k in [
        (CLEAN, 1),
        (CLEAN, 3),
        ("winner,loser\nx,y", 1),
        ("winner,loser\nx,y\np,q", 3),
    ]:
        run = topk(command, saved(text), "--k", k, *report)
        assert run.exit_code == 0, run.output
        assert ("never met" in run.stdout) == ("p,q" in text)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["rank", "--k", 7], "from 1 to 6"),
        (["rank", "--k", 1, "--epsilon", "nan"], "epsilon"),
        (["rank", "--k", 1, "--voter", "who"], "--voter names 'who'"),
        (["rank", "--k", 1, "--encoding", "hex"], "not a known text encoding"),
        (["replay", "--k", 1, "--strategy", "best"], "unknown strategy"),
        (["replay", "--k", 1, "--n-max", 5], "no option n_max"),
        (["replay", "--k", 1, "--holdout", "nan"], "finite"),
        (["replay", "--k", 1, "--weight", "count", "--once"], "unweighted"),
        (["replay", "--k", 1, "--report", "votes.csv"], "must end in .html"),
    ],
)
def test_a_bad_flag_is_named(league, arguments, says):
    run = topk(*arguments, league)
    assert run.exit_code in (1, 2)
    assert says in run.stderr


def test_replay_says_whom_its_claims_are_about(league):
    replayed = topk_json("replay", league, "--k", 2, "--seeds", 2)
    assert (replayed["top_k"], replayed["certified"], replayed["items"]) == (["t0", "t1"], True, 6)
    assert "simulated voters, not about people" in replayed["about"]
    assert replayed == topk_json("replay", league, "--k", 2, "--seeds", 2)
    assert "at most once" in topk("replay", league, "--k", 2, "--seeds", 0, "--once").stdout


def test_every_strategy_replays_with_its_own_options(league):
    options = ["--r", 2, "--n-max", 600, "--samples-per-round", 100, "--seeds", 1]
    found = topk_json("replay", league, "--k", 2, "--strategy", ",".join(STRATEGIES), *options)
    assert [result["strategy"] for result in found["strategies"]] == list(STRATEGIES)
    for result in found["strategies"]:
        assert set(result["answer"]["top_k"]) == {"t0", "t1"}
        assert result["mean"]["score"] > 0.75
        assert sum(result["round_votes"]) == result["answer"]["votes"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--min-score", 0.7, "--max-votes", 10**6], 0),
        (["--min-score", 0.99], 3),
        (["--max-votes", 10], 3),
        (["--min-score", 0.1, "--seeds", 0], 3),
    ],
)
def test_thresholds_set_the_exit_status(league, flags, status):
    run = topk("replay", league, "--k", 2, "--seeds", 2, *flags)
    assert (run.exit_code, "Threshold missed" in run.stderr) == (status, bool(status))


@pytest.mark.parametrize("flags", [[], ["--once"], ["--strategy", "borda", "--n-max", 200]])
def test_a_server_gives_the_same_replay_and_keeps_nothing(league, server, client, flags):
    arguments = ["replay", league, "--k", 2, "--seeds", 1, *flags]
    assert topk_json(*arguments, "--server", server.address) == topk_json(*arguments)
    assert not list(client.selections(labels={"source": "replay"}))


def test_an_export_reads_back_as_its_votes(server, client, saved):
    selection = client.create(["=1+1", "007", "left"], k=1)
    prompts = client.prompts(selection.id, count=30)
    client.vote([(p.id, "left" if p.left < p.right else "right") for p in prompts])
    exported = topk("export", selection.id, "--server", server.address).stdout_bytes
    log, reading = read_logs([saved(exported)])
    assert (log.items, reading.votes) == (["007", "=1+1", "left"], len(prompts))
    assert all(wins and not losses for wins, losses, _ in votes_of(log).values())


@pytest.mark.parametrize("command", ["rank", "replay"])
def test_item_text_stays_text_in_the_terminal(hostile, command):
    text = topk(command, hostile, "--k", 4).stdout
    assert "\\x1b[31mred" in text and "[bold]x[/bold]" in text


def test_the_report_is_self_contained_and_escapes_item_text(hostile, tmp_path):
    path = tmp_path / "out.html"
    assert topk("replay", hostile, "--k", 3, "--seeds", 2, "--report", path).exit_code == 0
    page = path.read_text()
    assert page.count("<svg") == 3
    assert "&lt;script&gt;" in page
    assert not re.search(r"<(script|img|link)|https?:|\bnan\b", page)


@pytest.mark.tools
def test_the_report_shows_its_plots_in_a_browser(hostile, tmp_path):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "out.html"
    topk("replay", hostile, "--k", 3, "--seeds", 2, "--report", path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert HOSTILE[0] in page.inner_text("body")
        assert [plot.bounding_box()["height"] > 150 for plot in page.locator("svg").all()] == [
            True
        ] * 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
