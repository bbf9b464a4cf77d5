"""The chart against a real kube-apiserver."""

import json
import subprocess

import pytest
import yaml

from tests.deploy.cluster import CHART

pytestmark = pytest.mark.tools

SCHEDULING = {
    "nodeSelector": {"pool": "votes"},
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "affinity": {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]
        }
    },
    "topologySpreadConstraints": [
        {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    ],
    "priorityClassName": "system-cluster-critical",
}
MONITORING_PEER = {"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}
EVERY_OPTION = {
    "image": {"digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "pull"}],
    "auth": {"existingSecret": "tokens"},
    "tls": {"existingSecret": "tls", "clientCASecret": "callers", "callerSecret": "caller"},
    "service": {"grpcPort": 443, "httpPort": 80, "annotations": {"team": "votes"}},
    "redis": {"storageClass": "fast", "scheduling": SCHEDULING},
    "autoscaling": {"enabled": True, "maxReplicas": 7},
    "podDisruptionBudget": {"maxUnavailable": "25%"},
    "networkPolicy": {"enabled": True, "httpClients": [MONITORING_PEER]},
    "scheduling": SCHEDULING,
    "podAnnotations": {"team": "votes"},
    "podLabels": {"team": "votes"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
    "grafanaDashboard": {"enabled": True},
}


@pytest.fixture(scope="module")
def operator_kinds(cluster):
    """The Prometheus Operator's two kinds, without its schemas."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    for kind in "ServiceMonitor", "PrometheusRule":
        plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
        names = {"kind": kind, "plural": plural}
        cluster.create(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            {"name": f"{plural}.{group}"},
            spec={"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
        )
    cluster.run("kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=90s")


def selects(selector, thing):
    return selector.items() <= thing["metadata"]["labels"].items()


def render(*flags, name="topk"):
    return subprocess.run(["helm", "template", name, CHART, *flags], capture_output=True, text=True)


def test_chart_passes_lint():
    subprocess.run(["helm", "lint", "--strict", CHART], check=True)


def test_plain_install_is_replicated_persistent_and_private(release):
    release.install()
    server, redis = release.server_pod(), release.redis_pod()

    assert release.get("deployment", "topk")["spec"]["replicas"] == 2
    assert selects(release.get("pdb", "topk")["spec"]["selector"]["matchLabels"], server)
    (claim,) = release.get("statefulset", "topk-redis")["spec"]["volumeClaimTemplates"]
    assert claim["metadata"]["name"] == redis["spec"]["containers"][0]["volumeMounts"][0]["name"]

    services = {item["metadata"]["name"]: item["spec"] for item in release.get("service")["items"]}
    assert {spec["type"] for spec in services.values()} == {"ClusterIP"}
    assert services["topk-headless"]["clusterIP"] == "None"
    pods = [server, redis, release.test_pod()]
    for name, pod in ("topk", server), ("topk-headless", server), ("topk-redis", redis):
        assert [each for each in pods if selects(services[name]["selector"], each)] == [pod]
        ports = {port["name"] for port in pod["spec"]["containers"][0]["ports"]}
        assert {port["targetPort"] for port in services[name]["ports"]} <= ports

    policy = release.get("networkpolicy", "topk-redis")["spec"]
    assert selects(policy["podSelector"]["matchLabels"], redis)
    ((peer,),) = (rule["from"] for rule in policy["ingress"])
    assert [pod for pod in pods if selects(peer["podSelector"]["matchLabels"], pod)] == [server]


def test_secrets_survive_upgrade_and_rollback(release):
    release.install()
    tokens, password = release.secret("topk-tokens"), release.secret("topk-redis")
    redis = release.redis_pod()
    assert len(tokens["default.token"]) >= 32
    assert tokens["default.token"] != password["password"]

    release.upgrade(replicaCount=3, auth={"tenants": ["default", "search"]}, image={"tag": "next"})
    upgraded = release.secret("topk-tokens")
    assert upgraded["tokens"] == f"{tokens['tokens']}search:{upgraded['search.token']}\n"
    assert release.secret("topk-redis") == password
    assert release.get("deployment", "topk")["spec"]["replicas"] == 3
    assert release.redis_pod() == redis, "an upgrade of the server must not restart Redis"

    release.helm("rollback", "topk", "1")
    assert release.get("deployment", "topk")["spec"]["replicas"] == 2
    assert (release.secret("topk-tokens"), release.secret("topk-redis")) == (tokens, password)


@pytest.mark.usefixtures("operator_kinds")
@pytest.mark.parametrize("values", [{}, EVERY_OPTION], ids=["plain", "every option"])
def test_pods_pass_the_restricted_level(release, values):
    release.install(**values)
    redis = release.redis_pod()
    redis["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    for name, pod in ("a", release.server_pod()), ("b", redis), ("c", release.test_pod()):
        release.create("Pod", name, spec=pod["spec"])
        assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]

    del redis["spec"]["securityContext"]
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        release.create("Pod", "control", spec=redis["spec"])


@pytest.mark.usefixtures("operator_kinds")
def test_upgrade_to_every_option_and_back(release, tmp_path):
    release.install(redis={"storageClass": "fast"})
    release.upgrade(**EVERY_OPTION)
    server = release.server_pod()

    assert server["spec"]["containers"][0]["image"] == "pairwise-topk@sha256:" + "0" * 64
    for pod in server, release.redis_pod():
        assert {key: pod["spec"][key] for key in SCHEDULING} == SCHEDULING
    autoscaler = release.get("hpa", "topk")["spec"]
    assert (autoscaler["scaleTargetRef"]["name"], autoscaler["maxReplicas"]) == ("topk", 7)
    assert release.get("pdb", "topk")["spec"]["maxUnavailable"] == "25%"

    callers, scrapers = release.get("networkpolicy", "topk")["spec"]["ingress"]
    assert selects(callers["from"][0]["podSelector"]["matchLabels"], release.test_pod())
    assert scrapers == {"from": [MONITORING_PEER], "ports": [{"port": "http", "protocol": "TCP"}]}

    monitor = release.get("servicemonitor", "topk")
    assert selects({"release": "prometheus"}, monitor)
    selector = monitor["spec"]["selector"]["matchLabels"]
    (scraped,) = (item for item in release.get("service")["items"] if selects(selector, item))
    assert monitor["spec"]["endpoints"][0]["port"] in {p["name"] for p in scraped["spec"]["ports"]}

    rules = release.get("prometheusrule", "topk")["spec"]
    scope = f'namespace="{release.namespace}", job="{scraped["metadata"]["name"]}"'
    assert all(scope in rule["expr"] for rule in rules["groups"][0]["rules"])
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.json"], check=True)

    (dashboard,) = release.get("configmap", "topk-dashboard")["data"].values()
    assert dashboard == (CHART / "files" / "dashboard.json").read_text()

    release.helm("rollback", "topk", "1")
    assert release.get("hpa,servicemonitor,prometheusrule")["items"] == []


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("replicacount=3", "replicacount"),
        ("image.tags=1", "tags"),
        ("autoscaling.enable=true", "enable"),
        ("autoscaling.enabled=yes", "autoscaling"),
        ("resources.limit.memory=1Gi", "limit"),
        ("scheduling.nodeselector.pool=votes", "nodeselector"),
        ("settings.planers=2", "planers"),
        ("settings.redis_password=secret", "redis_password"),
        ("redis.maxMemory=1Gi", "maxMemory"),
        ("externalRedis.url=redis://:password@redis", "url"),
        ("externalRedis.existingSecret=redis", "externalRedis.url"),
        ("externalRedis.cluster=true", "externalRedis.url"),
        ("externalRedis.url=redis://redis,externalRedis.caSecret=ca", "rediss://"),
        ("tls.clientCASecret=callers", "tls.existingSecret"),
    ],
)
def test_mistakes_are_refused_by_name(setting, named):
    rendered = render("--set", setting)
    assert rendered.returncode != 0
    assert named in rendered.stderr


def test_long_release_names_stay_valid_and_distinct():
    names = []
    for last in "ab":
        for item in yaml.safe_load_all(render(name="r" * 52 + last).stdout):
            names.append((item["kind"], item["metadata"]["name"]))
    assert len(set(names)) == len(names) > 0
    assert all(len(name) <= (52 if kind == "StatefulSet" else 63) for kind, name in names)
