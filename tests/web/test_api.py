"""What a link can and cannot do, over plain HTTP."""

import aiohttp
import pytest

from tests.client.helpers import ITEMS, alphabetical
from topk_client import Item

VOTER = {"voter": "0123456789abcdef"}


@pytest.fixture
async def http(server):
    async with aiohttp.ClientSession(server.http_url) as session:
        yield session


@pytest.fixture
def call(http):
    async def call(name, link, body=None, **options):
        headers = {"Authorization": f"Bearer {link.partition('#')[2]}"}
        async with http.post(f"/api/{name}", json=body, headers=headers, **options) as reply:
            return reply.status, await reply.json()

    return call


async def test_a_link_opens_only_its_own_page(client, call):
    voting, progress = client.links(client.create(ITEMS, k=2).id)
    assert (await call("prompt", voting, VOTER))[0] == (await call("progress", progress))[0] == 200
    for name, link in [("progress", voting), ("prompt", progress), ("vote", progress)]:
        assert (await call(name, link, VOTER))[0] == 403
    for broken in ("", voting[:-4], voting[:-8] + "AAAAAAAA", "#é"):
        assert (await call("prompt", broken, VOTER))[0] == 403


async def test_a_link_votes_only_on_its_own_selection(client, call):
    own, other = (client.create(ITEMS, k=2) for _ in range(2))
    vote = {"prompt": client.prompts(other.id)[0].id, "choice": "left"}
    _, reply = await call("vote", client.links(own.id).voting_url, vote)
    assert reply == {"outcome": "OUTCOME_UNKNOWN_PROMPT"}
    assert client.get(other.id).votes == 0


async def test_a_link_dies_with_its_selection(client, call):
    selection = client.create(ITEMS, k=2, request_id="made twice")
    link = client.links(selection.id).voting_url
    client.delete(selection.id)
    assert client.create(ITEMS, k=2, request_id="made twice").id == selection.id
    assert (await call("prompt", link, VOTER))[0] == 403


async def test_a_voter_gets_no_standings_ids_or_payloads(client, call):
    items = [Item(f"hidden-{n}", text=f"answer {n}", payload="hidden") for n in range(6)]
    selection = client.create(items, k=2, labels={"hidden": "hidden"})
    client.vote(alphabetical(client.prompts(selection.id, count=5)))
    client.close_round(selection.id, 1, wait=30)
    _, reply = await call("prompt", client.links(selection.id).voting_url, VOTER)
    assert set(reply) == {"question", "votes", "budget", "round", "prompt"}
    assert "hidden" not in str(reply)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("prompt", b""),
        ("prompt", b'{"voter": "alice"}'),
        ("vote", b'{"prompt": "\xff", "choice": "left"}'),
        ("vote", b'{"prompt": "p", "choice": "both"}'),
        ("vote", b"[]"),
    ],
)
async def test_a_malformed_request_is_explained(client, call, name, data):
    status, reply = await call(name, client.links(client.create(ITEMS, k=2).id)[0], data=data)
    assert (status, "malformed" in reply["error"]) == (400, True)


@pytest.mark.parametrize("path", ["/vote", "/progress", "/static/vote.js"])
async def test_headers_keep_the_pages_to_themselves(http, path):
    async with http.get(path, raise_for_status=True) as reply:
        policy = reply.headers["Content-Security-Policy"]
        assert reply.headers["Referrer-Policy"] == "no-referrer"
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy
