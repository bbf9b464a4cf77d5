"""The alerts and the dashboard, against a real Prometheus that scrapes a real server."""

import json
import math
import re
import subprocess
import urllib.parse
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.deploy.cluster import CHART
from tests.deploy.traffic import run_selection
from tests.servers import Server, free_port, wait_until
from topk_client import TopKClient

pytestmark = pytest.mark.tools

ALERTS = CHART / "files" / "alerts.yaml"
ALERT_TESTS = Path(__file__).with_name("alerts_test.yaml")
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((CHART / "files" / "dashboard.json").read_text())
VARIABLES = {"$namespace": "votes", "$job": "topk", "$window": "1h", "$__rate_interval": "1h"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Prometheus:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"
        self.moment = {}

    def api(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with DIRECT.open(url, timeout=30) as reply:
            return json.load(reply)["data"]

    def values(self, query):
        found = self.api("query", query=query, **self.moment)["result"]
        return [float(series["value"][1]) for series in found]

    def stop_clock_once(self, series, value):
        """Later queries see the scrape that first showed this, even if the next ones time out."""
        query = f"timestamp({series}) and {series} == {value}"
        (scraped_at,) = wait_until(lambda: self.values(query))
        self.moment = {"time": scraped_at + 0.001}

    def has_scraped(self):
        with suppress(OSError):
            return self.values("up") == [1]


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    """A Prometheus, and the one selection that it saw run from start to end."""
    folder = tmp_path_factory.mktemp("monitoring")
    prometheus = Prometheus()
    with Server(folder) as server, TopKClient(server.address) as client:
        target = {"targets": [f"127.0.0.1:{server.http_port}"], "labels": {"namespace": "votes"}}
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [{"job_name": "topk", "static_configs": [target]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        command = [
            "prometheus",
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/series",
            f"--web.listen-address={prometheus.address}",
        ]
        with subprocess.Popen(command) as process:
            try:
                wait_until(prometheus.has_scraped, what="the first scrape")
                selection = run_selection(client)
                prometheus.stop_clock_once("topk_selection_votes_count", 1)
                yield prometheus, selection
            finally:
                process.kill()


def fill_in(query):
    return re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], query)


def test_alerts_fire_when_they_should_and_not_otherwise():
    subprocess.run(["promtool", "test", "rules", ALERT_TESTS], check=True)
    cases = yaml.safe_load(ALERT_TESTS.read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if "exp_alerts" in check}
    assert fired == {rule["alert"] for rule in RULES}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_an_alert_reads_series_that_exist_and_is_quiet_on_a_healthy_server(scraped, rule):
    prometheus, _ = scraped
    selectors = re.findall(r"\w+\{[^}]*\}", rule["expr"])
    assert selectors
    assert all(prometheus.values(selector) for selector in selectors)
    assert prometheus.values(rule["expr"]) == []


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(target["expr"], id=f"{panel['title']}: {target['legendFormat']}")
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    ],
)
def test_a_dashboard_query_shows_data(scraped, query):
    prometheus, _ = scraped
    assert any(map(math.isfinite, prometheus.values(fill_in(query))))


def test_the_dashboard_s_menus_have_entries(scraped):
    prometheus, _ = scraped
    menus = [menu for menu in DASHBOARD["templating"]["list"] if menu["type"] == "query"]
    assert menus
    for menu in menus:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", menu["query"]).groups()
        entries = prometheus.api(f"label/{label}/values", **{"match[]": fill_in(series)})
        assert entries == [VARIABLES[f"${menu['name']}"]]


def test_the_figures_are_those_of_the_selection(scraped):
    prometheus, selection = scraped
    expected = {
        'topk_queries_total{outcome="answered"}': selection.votes,
        'topk_round_queries_sum{kind="answered"}': selection.votes,
        'topk_round_queries_count{kind="asked"}': selection.result.rounds,
        "topk_selection_votes_sum": selection.votes,
        "topk_selection_rounds_sum": selection.result.rounds,
        'topk_selections_ended_total{reason="certified"}': 1,
    }
    assert {query: prometheus.values(query)[0] for query in expected} == expected


def test_labels_are_bounded(scraped):
    prometheus, _ = scraped
    labels = set(prometheus.api("labels", **{"match[]": '{__name__=~"topk_.*"}'}))
    of_the_target = {"__name__", "instance", "job", "namespace"}
    assert labels - of_the_target == {
        "code",
        "kind",
        "le",
        "method",
        "operation",
        "outcome",
        "reason",
    }
