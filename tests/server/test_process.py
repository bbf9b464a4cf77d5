"""A real `topk serve`, over real gRPC."""

import json
import shutil

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client.parser import text_string_to_metric_families

from pairwise_topk.v1 import topk_pb2 as pb
from pairwise_topk.v1.topk_pb2_grpc import TopKServiceStub
from tests.faults.certificates import issue_certificates
from tests.servers import Server, wait_until
from topk_client import TopKClient
from topk_server.rpc import SERVICE

TOKEN = "first-secret"
BEARER = [("authorization", f"Bearer {TOKEN}")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "tokens").write_text(f"shop:{TOKEN}\n")
    with Server(folder, "--tokens-file", "tokens", "--log-level", "debug") as running:
        yield running


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as opened:
        yield opened


def failure(call, request, metadata=BEARER):
    with pytest.raises(grpc.RpcError) as caught:
        list(call(request, metadata=metadata, timeout=60))
    trailers = dict(caught.value.trailing_metadata())
    return caught.value.code().name, trailers.get("topk-reason"), trailers.get("topk-field")


def status(channel, metadata=()):
    try:
        TopKServiceStub(channel).ListSelections(pb.ListSelectionsRequest(), 60, metadata)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def samples(server):
    families = text_string_to_metric_families(server.fetch("/metrics"))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_health_and_reflection_need_no_token_and_every_other_call_does(channel):
    for name in "", "liveness", SERVICE.full_name:
        reply = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=name)
        )
        assert reply.status == reply.SERVING
    assert SERVICE.full_name in ProtoReflectionDescriptorDatabase(channel).get_services()
    for method in SERVICE.methods:
        call = getattr(TopKServiceStub(channel), method.name)
        for metadata in [], [("authorization", "Bearer other")], [("authorization", TOKEN)]:
            refusal = failure(call, getattr(pb, method.input_type.name)(), metadata)
            assert refusal == ("UNAUTHENTICATED", "BAD_TOKEN", None)


def test_errors_carry_a_code_a_reason_and_the_field(channel):
    stub = TopKServiceStub(channel)
    bad_k = pb.CreateSelectionRequest(items=[pb.Item(id="a")], settings={"k": 2})
    assert failure(stub.CreateSelection, bad_k) == (
        "INVALID_ARGUMENT",
        "INVALID_FIELD",
        "settings.k",
    )
    missing = pb.WatchSelectionRequest(selection_id="}{ü\n" * 10_000)
    assert failure(stub.WatchSelection, missing) == (
        "NOT_FOUND",
        "SELECTION_NOT_FOUND",
        "selection_id",
    )
    raw = channel.unary_unary(f"/{SERVICE.full_name}/SendVotes")
    assert failure(raw, b"\xff\xff") == ("INVALID_ARGUMENT", "INVALID_FIELD", None)
    twice = pb.CreateSelectionRequest(items=[pb.Item(id="\U0001f600" * 64)] * 2, settings={"k": 1})
    assert failure(stub.CreateSelection, twice) == ("INVALID_ARGUMENT", "INVALID_FIELD", "items")


def test_tokens_rotate_without_a_restart(server, channel):
    second, file = [("authorization", "Bearer second-secret")], server.folder / "tokens"
    file.write_text(f"shop:{TOKEN}\nshop:second-secret\n")
    wait_until(lambda: status(channel, second) == "OK")
    file.write_text(f"shop:{TOKEN}\n")
    wait_until(lambda: status(channel, second) == "UNAUTHENTICATED")


def test_metrics_count_queries_and_nothing_private_is_shown(server):
    before = samples(server)
    with TopKClient(server.address, token=TOKEN) as client:
        selection = client.create(["private-a", "private-b", "private-c"], k=1, max_rounds=1)
        prompts = client.prompts(selection.id, 3, voter="private-voter")
        votes = list(zip((prompt.id for prompt in prompts), ["left", "tie", "skip"], strict=True))
        client.vote([*votes, votes[0], ("forged", "left")])
        client.close_round(selection.id, 1, wait=60)
        link = client.links(selection.id).voting_url.partition("#")[2]
    after = samples(server)
    expected = {
        ("topk_round_queries_sum", "asked"): selection.round.asked,
        ("topk_round_queries_sum", "answered"): 2,
        ("topk_queries_total", "answered"): 2,
        ("topk_queries_total", "skipped"): 1,
        ("topk_queries_total", "duplicate"): 1,
        ("topk_queries_total", "unknown"): 1,
        ("topk_selections_ended_total", "max_rounds"): 1,
        ("topk_selection_votes_sum",): 2,
    }
    assert {name: after[name] - before[name] for name in expected} == expected
    assert after.keys() == before.keys()

    for private in "private", "secret", prompts[0].id, link:
        assert private not in server.log + server.fetch("/metrics")
    events = [json.loads(line) for line in server.log.splitlines() if not line.startswith("topk ")]
    assert {"planned", "ended"} <= {
        e["event"] for e in events if e.get("selection") == selection.id
    }


def test_a_port_in_use_stops_start_up_with_its_flag(server, tmp_path):
    second = Server(tmp_path, "--port", server.port).start(wait=False)
    assert second.process.wait(60) == 1
    assert "--port" in second.log
    assert "Traceback" not in second.log


def test_mutual_tls_follows_its_files(tmp_path):
    old, new = (issue_certificates(tmp_path / name) for name in ("old", "new"))
    live = shutil.copytree(tmp_path / "old", tmp_path / "live")
    flags = {"--tls-cert-file": old.cert, "--tls-key-file": old.key, "--tls-client-ca-file": old.ca}

    def outcome(*files):
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        with grpc.secure_channel(server.address, credentials) as channel:
            return status(channel)

    with Server(
        tmp_path, *(f"{flag}={live / file.name}" for flag, file in flags.items())
    ) as server:
        assert outcome(old.ca, old.key, old.cert) == "OK"
        assert outcome(old.ca) == outcome(old.ca, new.key, new.cert) == "UNAVAILABLE"
        shutil.copy(new.cert, live)
        assert outcome(old.ca, old.key, old.cert) == "OK", "half of a new pair must not be used"
        shutil.copytree(tmp_path / "new", live, dirs_exist_ok=True)
        assert outcome(new.ca, new.key, new.cert) == "OK"
        assert outcome(new.ca, old.key, old.cert) == "UNAVAILABLE"
