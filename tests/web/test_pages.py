"""Both pages, in Chromium."""

import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.client.helpers import ITEMS, vote_to_the_end
from tests.servers import wait_until
from topk_client import Item

pytestmark = pytest.mark.tools
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a link as a new person. A script error or a breach of the CSP fails the test."""
    pages, faults = [], []

    def visit(url, **device):
        page = browser.new_page(**device)
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.sent = []
        page.on("request", lambda request: page.sent.append(request))
        page.goto(url)
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def pair_on(page):
    expect(page.locator("#ballot")).to_have_attribute("aria-busy", "false")
    return page.locator(".item").all_inner_texts()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_keys_vote_for_what_is_shown(client, visit):
    selection = client.create(ITEMS, k=2, budget=5, allow_repeats=True, question="Which one?")
    page = visit(client.links(selection.id).voting_url)
    expect(page.get_by_role("heading")).to_have_text("Which one?")
    keys = {"s": "skip", "ArrowLeft": "left", "ArrowRight": "right", "t": "tie", "A": "left"}
    expected = []
    for key, choice in keys.items():
        expected.append((*pair_on(page), choice))
        page.keyboard.press(key)
    expected.append((*pair_on(page), "right"))
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("Voting has ended")
    expect(page.locator("#mine")).to_have_text("You have cast 5 votes and skipped 1.")
    assert [vote[:3] for vote in client.export(selection.id)] == expected


def test_a_reload_keeps_the_voter_and_the_prompt(client, visit):
    selection = client.create(ITEMS, k=2)
    page = visit(client.links(selection.id).voting_url)
    pair_on(page)
    page.locator("#left").evaluate("button => { button.click(); button.click(); }")
    shown = pair_on(page)
    page.reload()
    assert pair_on(page) == shown
    assert client.get(selection.id).prompts == 2
    page.get_by_role("button", name="tie").click()
    expect(page.locator("#mine")).to_have_text("You have cast 2 votes.")
    assert list(Counter(vote.voter for vote in client.export(selection.id)).values()) == [2]


def test_a_vote_whose_reply_is_lost_counts_once(client, visit):
    selection = client.create(ITEMS, k=2)
    page = visit(client.links(selection.id).voting_url)
    page.route("**/api/vote", lambda route: (route.fetch(), route.abort()), times=1)
    pair_on(page)
    page.locator("#right").click()
    expect(page.locator("#mine")).to_have_text("You have cast 1 vote.")
    assert client.get(selection.id).votes == 1
    assert sum(request.url.endswith("/api/vote") for request in page.sent) == 2


def test_a_voter_with_nothing_left_is_told_so(client, visit):
    page = visit(client.links(client.create(["a", "b"], k=1).id).voting_url)
    pair_on(page)
    page.keyboard.press("a")
    expect(page.get_by_role("status")).to_contain_text("You have answered all")
    expect(page.locator("#ballot")).to_be_hidden()


def test_item_text_stays_text_and_fits_a_phone(client, server, visit):
    picture, missing = f"{server.http_url}/static/icon.svg", f"{server.http_url}/missing.png"
    items = [Item("a", MARKUP, "w" * 400, picture), Item(MARKUP, text=MARKUP, image_url=missing)]
    selection = client.create(items, k=1, budget=1, question=MARKUP)
    links = client.links(selection.id)
    page = visit(links.voting_url, **PHONE)
    assert all(MARKUP in face for face in pair_on(page))
    assert page.locator("img").evaluate("picture => picture.naturalWidth") > 0
    expect(page.get_by_text("The picture did not load.")).to_be_visible()
    assert (page.locator("b").count(), page.title(), fits(page)) == (0, MARKUP, True)
    page.locator("#left").tap()
    wait_until(lambda: client.get(selection.id).done)

    page = visit(links.progress_url, **PHONE)
    expect(page.locator("#leaders tbody th")).to_contain_text([MARKUP, MARKUP])
    assert (page.locator("b, img").count(), fits(page)) == (0, True)


def test_a_token_travels_only_in_the_calls_header(client, server, visit):
    items = [Item(name, image_url=f"{server.http_url}/static/icon.svg?{name}") for name in ITEMS]
    for link, ready in zip(
        client.links(client.create(items, k=2).id), ["#ballot", "#report"], strict=True
    ):
        token = link.partition("#")[2]
        page = visit(link)
        expect(page.locator(ready)).to_be_visible()
        for request in page.sent:
            headers = request.all_headers()
            assert request.url.startswith(f"{server.http_url}/")
            assert not headers.get("referer")
            assert (token in str(headers)) == ("/api/" in request.url)
            assert token not in request.url.partition("#")[0]
        assert token not in server.log


def test_the_progress_page_follows_a_selection(client, visit):
    selection = client.create([Item(name, name.upper()) for name in ITEMS], k=1, epsilon=0.2)
    page = visit(client.links(selection.id).progress_url)
    expect(page.locator("#state")).to_have_text("Collecting votes")
    expect(page.locator("#leaders")).to_be_hidden()
    expect(page.locator("#rounds tbody th")).to_have_text(["1 (open)"])
    result = vote_to_the_end(client, selection).result
    expect(page.locator("#state")).to_have_text("Certified")
    expect(page.locator("#claim")).to_have_text(result.claim)
    expect(page.locator("#assumptions li")).to_have_text(result.assumptions)
    expect(page.locator("#leaders .top th")).to_have_text(["A"])
    expect(page.locator("#rounds tbody tr")).to_have_count(result.rounds)


@pytest.mark.parametrize(
    ("path", "message"),
    [("/vote", "incomplete"), ("/vote#x", "not valid"), ("/progress#x", "not valid")],
)
def test_a_broken_link_is_explained(server, visit, path, message):
    expect(visit(server.http_url + path).locator("#notice")).to_contain_text(message)
