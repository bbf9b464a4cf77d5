import re
from pathlib import Path

import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server import settings
from topk_server.access import Tokens, server_credentials
from topk_server.errors import STATUS_CODES, Reason, ServiceError, StartupError

REPO = Path(__file__).resolve().parents[2]


def tenant(tokens, token):
    return tokens.tenant([("authorization", f"Bearer {token}")])


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("TOPK_PORT", "1234")
    monkeypatch.setenv("TOPK_HTTP_PORT", "2345")
    loaded = settings.load(port="3456")
    assert (loaded.port, loaded.http_port) == (3456, 2345)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"port": "many"}, "--port (TOPK_PORT)"),
        ({"redis_timeout": "nan"}, "--redis-timeout"),
        ({"redis_url": "redis://:hunter2@host:port"}, "--redis-url"),
        ({"redis_url": "redis://:hunter2/x@host"}, "--redis-url"),
        ({"redis_url": "host:6379"}, "redis://"),
        ({"redis_url": "redis://host?socket_timeout=soon"}, "--redis-url"),
        ({"redis_url": "redis://host", "data_dir": "here"}, "--data-dir"),
        ({"redis_mode": "sentinel"}, "--redis-sentinels"),
        ({"tokens_file": "missing"}, "--tokens-file"),
        ({"tls_cert_file": __file__}, "--tls-key-file"),
        ({"host": "0.0.0.0"}, "--allow-anonymous"),
        ({"host": ""}, "--allow-anonymous"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(flags, named):
    with pytest.raises(StartupError, match=re.escape(named)) as caught:
        settings.load(**flags)
    assert "hunter2" not in str(caught.value)


def test_a_file_that_is_no_certificate_stops_start_up():
    with pytest.raises(StartupError, match="--tls-cert-file"):
        server_credentials(settings.load(tls_cert_file=__file__, tls_key_file=__file__))


def test_a_tokens_file_may_be_saved_as_windows_does(tmp_path):
    file = tmp_path / "tokens"
    file.write_bytes("\ufeff# tenants\r\nshop: a1 \r\n\r\nshop:a:2\r\nbare\r\n".encode())
    tokens = Tokens(settings.load(tokens_file=file, tokens="lab:b1,lab:b2"))
    found = [tenant(tokens, token) for token in ("a1", "a:2", "bare", "b2")]
    assert found == ["shop", "shop", "default", "lab"]


@pytest.mark.parametrize(
    "text", ["shop:hunter2,lab:hunter2", "my shop:hunter2", "shop:", ":hunter2"]
)
def test_bad_tokens_stop_start_up_without_being_shown(text):
    with pytest.raises(StartupError, match="TOPK_TOKENS") as caught:
        Tokens(settings.load(tokens=text))
    assert "hunter2" not in str(caught.value)


def test_a_broken_tokens_file_keeps_the_old_tokens_and_an_empty_one_admits_nobody(tmp_path):
    file = tmp_path / "tokens"
    file.write_text("shop:old")
    tokens = Tokens(settings.load(tokens_file=file))
    file.write_text("not a token")
    tokens.reload()
    assert tenant(tokens, "old") == "shop"
    file.write_text("")
    tokens.reload()
    assert tokens.required
    with pytest.raises(ServiceError):
        tenant(tokens, "old")


def test_the_proto_states_every_reason_with_its_status_code():
    proto = (REPO / "proto" / pb.DESCRIPTOR.name).read_text()
    stated = re.findall(r"// ([A-Z_]+): .*\n +ERROR_REASON_(\w+) =", proto)
    assert stated == [(STATUS_CODES[reason].name, reason) for reason in Reason]


def test_the_manual_lists_every_setting():
    manual = (REPO / "docs" / "settings.md").read_text()
    listed = re.findall(r"^\| `(--[\w-]+)` \|", manual, re.MULTILINE)
    assert listed == [settings.flag(name) for name in settings.Settings.model_fields]
