import pytest
from click.testing import CliRunner

import topk_client as topk
from tests.faults.certificates import issue_certificates
from tests.servers import Server
from topk_cli.main import main

TOKEN = "a-long-enough-secret-token"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The address of a server that wants mutual TLS and a token, and the client's files."""
    folder = tmp_path_factory.mktemp("guarded")
    issued = issue_certificates(folder)
    flags = [
        "--tls-cert-file",
        issued.cert,
        "--tls-key-file",
        issued.key,
        "--tls-client-ca-file",
        issued.ca,
    ]
    with Server(folder, *flags, env={"TOPK_TOKENS": f"shop:{TOKEN}"}) as server:
        yield (
            server.address,
            {"ca_file": issued.ca, "cert_file": issued.cert, "key_file": issued.key},
        )


def test_mutual_tls_with_a_token(connect, guarded):
    address, files = guarded
    with connect(address, TOKEN, **files) as client:
        assert client.create(["a", "b"], k=1).item_count == 2
    with connect(address, "wrong", **files) as client, pytest.raises(topk.AccessDenied):
        client.get("any")


@pytest.mark.parametrize("kept", [[], ["ca_file"], ["cert_file", "key_file"]])
def test_each_side_checks_the_others_certificate(connect, guarded, kept):
    address, files = guarded
    with (
        connect(address, TOKEN, retries=0, **{name: files[name] for name in kept}) as client,
        pytest.raises(topk.Unavailable),
    ):
        client.get("any")


def test_commands_take_access_from_variables(guarded, tmp_path):
    address, files = guarded
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    given = {**files, "server": address, "token_file": tmp_path / "token"}
    env = {f"TOPK_{name.upper()}": str(value) for name, value in given.items()}
    assert CliRunner().invoke(main, ["list"], env=env).exit_code == 0
    refused = CliRunner().invoke(main, ["list"], env=env | {"TOPK_TOKEN_FILE": None})
    assert (refused.exit_code, "token" in refused.stderr) == (1, True)


def test_a_malformed_token_is_refused_without_being_shown(connect, guarded):
    with connect(guarded[0], "top\nsecret") as client, pytest.raises(topk.InvalidRequest) as caught:
        client.get("any")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"address": "http://127.0.0.1:50051"}, "host:port"),
        ({"timeout": 0}, "positive"),
        ({"cert_file": __file__}, "together"),
        ({"ca_file": __file__}, "not a PEM"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(topk.InvalidRequest, match=message):
        topk.TopKClient(**options)
