"""Creating, listing, watching, ending and removing selections."""

import asyncio
import math
from datetime import timedelta

import pytest
from msgspec import msgpack

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.checks import contents, honest, refused, vote_to_the_end
from tests.server.replica import START, TENANT, running_replica

DAY = 86_400
ITEMS = [pb.Item(id=name) for name in "abcd"]


def request(items=ITEMS, extra=(), **settings):
    return {"items": items, "settings": pb.Settings(**{"k": 1} | settings), **dict(extra)}


async def test_creation_returns_the_first_page_and_the_defaults(replica):
    reply = await replica.create_selection(**request(), page_size=2)
    settings = reply.selection.settings
    assert (settings.epsilon, settings.delta, settings.strategy) == (0.1, 0.05, "adaptive")
    assert (reply.round.number, len(reply.round.comparisons)) == (1, 2)
    assert reply.round.next_page_token
    assert reply.selection.state == pb.STATE_COLLECTING
    assert reply.selection.round.asked == reply.round.asked > 0


async def test_a_request_id_makes_one_selection_even_when_sent_at_once(replica):
    calls = [replica.create_selection(**request(), request_id="once") for _ in range(4)]
    assert len({reply.selection.id for reply in await asyncio.gather(*calls)}) == 1
    assert len((await replica.list_selections()).selections) == 1
    with refused("REQUEST_ID_REUSED", "request_id"):
        await replica.create_selection(**request(k=2), request_id="once")


async def test_choosing_every_item_needs_no_round(replica):
    reply = await replica.create_selection(**request(k=4))
    assert reply.selection.state == pb.STATE_DONE
    assert reply.selection.result.certified
    assert not reply.HasField("round")
    assert (await replica.take(reply.selection.id)).shortage == pb.SHORTAGE_DONE


@pytest.mark.parametrize(
    ("bad", "reason", "field"),
    [
        (request(items=[]), "INVALID_FIELD", "items"),
        (request(items=ITEMS * 2), "INVALID_FIELD", "items"),
        (request(items=[pb.Item(), *ITEMS]), "INVALID_FIELD", "items"),
        (request(items=[pb.Item(id="é" * 129)]), "TOO_LARGE", "items[0].id"),
        (request(items=[pb.Item(id="a", payload="x" * 16_385)]), "TOO_LARGE", "items[0]"),
        (
            request(items=[pb.Item(id="a", image_url="data:x")]),
            "INVALID_FIELD",
            "items[0].image_url",
        ),
        (request(items=[pb.Item(id="z", prior_score=1), *ITEMS]), "INVALID_FIELD", "items"),
        (request(items=[pb.Item(id="z", prior_score=math.nan)]), "INVALID_FIELD", "items"),
        (request(k=0), "INVALID_FIELD", "settings.k"),
        (request(k=5), "INVALID_FIELD", "settings.k"),
        (request(epsilon=math.nan), "INVALID_FIELD", "settings.epsilon"),
        (request(delta=0), "INVALID_FIELD", "settings.delta"),
        (request(budget=0), "INVALID_FIELD", "settings.budget"),
        (request(strategy="best"), "INVALID_FIELD", "settings.strategy"),
        (request(n_max=5), "INVALID_FIELD", "settings.n_max"),
        (request(feed=9), "INVALID_FIELD", "settings.feed"),
        (request(response_rate=math.nan), "INVALID_FIELD", "settings.response_rate"),
        (request(paid=True), "INVALID_FIELD", "settings.paid"),
        (request(panel_size=3, feed="FEED_TALLIES"), "INVALID_FIELD", "settings.panel_size"),
        (request(round_timeout={"seconds": -1}), "INVALID_FIELD", "settings.round_timeout"),
        (request(finish_by={"seconds": START - 1}), "INVALID_FIELD", "settings.finish_by"),
        (request(extra={"labels": {str(n): "" for n in range(17)}}), "TOO_LARGE", "labels"),
        (request(extra={"page_size": -1}), "INVALID_FIELD", "page_size"),
        (
            request(extra={"prior_votes": [pb.Tally(first="a", second="nobody")]}),
            "INVALID_FIELD",
            "prior_votes[0].second",
        ),
        (
            request(extra={"allowed_pairs": [pb.AllowedPair(first="a", second="a")]}),
            "INVALID_FIELD",
            "allowed_pairs[0]",
        ),
    ],
)
async def test_a_bad_request_names_its_field_and_stores_nothing(replica, store, bad, reason, field):
    with refused(reason, field):
        await replica.create_selection(**bad)
    assert not store.keys(f"{replica.prefix}:*")


async def test_the_servers_limits_are_refused_with_the_number_needed(store_url, planners):
    limits = {"max_items": 50, "max_round_pairs": 100, "max_prompts": 10_000}
    async with running_replica(store_url, planners, **limits) as replica:
        with refused("TOO_LARGE", "items", "51 entries; the limit is 50"):
            await replica.create(51)
        with refused("TOO_LARGE", "settings.strategy", "190 pairs"):
            await replica.create(20, strategy="one-round")
        with refused("TOO_LARGE", "settings.strategy", r"needs [\d,]+ prompts"):
            await replica.create(10, strategy="one-round")
        with refused("INVALID_FIELD", "settings.budget", r"\d"):
            await replica.create(10, strategy="one-round", budget=100)
        reply = await replica.estimate_cost(
            item_count=20, settings={"k": 2, "strategy": "one-round"}
        )
        assert "190" in reply.forecasts[0].refusal


async def test_an_estimate_matches_what_is_then_asked(replica):
    settings = {"k": 2, "strategy": "one-round"}
    (forecast,) = (await replica.estimate_cost(item_count=8, settings=settings)).forecasts
    selection = await replica.get(await replica.create(8, **settings))
    assert (forecast.votes.typical, forecast.rounds.high) == (selection.round.asked, 1)


async def test_ending_or_deleting_a_selection_frees_its_place_in_the_quota(store_url, planners):
    async with running_replica(store_url, planners, max_open_selections=2) as replica:
        first, second = await replica.create(3), await replica.create(3)
        with refused("TOO_MANY_SELECTIONS"):
            await replica.create(3)
        await replica.create_selection("another-tenant", **request())
        await replica.cancel_selection(selection_id=first)
        await replica.delete_selection(selection_id=second)
        await replica.settle()
        results = await asyncio.gather(
            *(replica.create(3) for _ in range(3)), return_exceptions=True
        )
        assert sum(isinstance(result, str) for result in results) == 2


async def test_listing_filters_by_label_and_state_newest_first(replica):
    ids = []
    for number in range(7):
        labels = {"shelf": "even" if number % 2 == 0 else "odd", "shop": "a"}
        ids.insert(0, await replica.create(3, request={"labels": labels}))
        await replica.wait(1)
    await replica.cancel_selection(selection_id=ids[2])

    async def listed(**filters):
        found, token = [], ""
        while True:
            page = await replica.list_selections(page_size=2, page_token=token, **filters)
            found += [selection.id for selection in page.selections]
            if not (token := page.next_page_token):
                return found

    assert await listed() == ids
    assert await listed(labels={"shelf": "even", "shop": "a"}) == ids[::2]
    assert await listed(labels={"shelf": "even"}, state=pb.STATE_DONE) == [ids[2]]
    assert await listed(labels={"shelf": ""}) == []
    with refused("INVALID_FIELD", "page_token"):
        await replica.list_selections(page_token="next")


async def test_a_tenant_sees_only_its_own_selections(replica):
    id_ = await replica.create(4)
    prompt = (await replica.take(id_, 1)).prompts[0]
    for call in replica.get_selection, replica.get_prompts, replica.cancel_selection:
        with refused("SELECTION_NOT_FOUND", "selection_id", id_):
            await call("rival", selection_id=id_)
    assert not (await replica.list_selections("rival")).selections
    reply = await replica.send_votes("rival", votes=[pb.Vote(prompt_id=prompt.id, choice=1)])
    assert reply.outcomes == [pb.OUTCOME_UNKNOWN_PROMPT]
    await replica.delete_selection("rival", selection_id=id_)
    assert (await replica.get(id_)).votes == 0


async def test_cancelling_counts_the_open_rounds_votes(replica):
    id_ = await replica.create(6, 2)
    await replica.vote(honest((await replica.take(id_, 20)).prompts))
    selection = (await replica.cancel_selection(selection_id=id_)).selection
    assert (selection.result.ending, selection.result.votes) == (pb.ENDING_CANCELLED, 20)
    assert (await replica.cancel_selection(selection_id=id_)).selection == selection


async def test_a_watch_reports_progress_and_ends_with_the_result(replica):
    id_ = await replica.create(4)
    watch = replica.watch_selection(selection_id=id_)
    assert (await anext(watch)).selection.votes == 0
    await replica.vote(honest((await replica.take(id_, 3)).prompts))
    assert (await anext(watch)).selection.round.answered == 3
    final = await vote_to_the_end(replica, id_)
    assert [message.selection async for message in watch] == [final]
    assert final.result.top_k == ["0"]
    assert sum(closed.answered for closed in final.closed_rounds) == final.result.votes


async def test_all_keys_share_an_expiry_that_votes_renew_and_polling_does_not(replica, store):
    id_ = await replica.create(6, idle_timeout=timedelta(days=2), retention=timedelta(days=3))
    prompts = (await replica.take(id_, 2, "ann")).prompts

    def expiries():
        return [store.pexpiretime(key) for key in contents(store, replica)]

    before = expiries()
    await replica.wait(DAY / 2)
    assert (await replica.get(id_)).expire_time.seconds == START + 5 * DAY
    assert expiries() == before
    await replica.vote(honest(prompts))
    assert (await replica.get(id_)).expire_time.seconds == START + 5.5 * DAY
    assert min(expiries()) > max(before)
    assert max(expiries()) - min(expiries()) < 1_000


async def test_an_idle_selection_is_abandoned_and_later_vanishes_whole(replica, store):
    id_ = await replica.create(6, request={"labels": {"a": "b"}})
    await replica.vote(honest((await replica.take(id_, 5)).prompts))
    await replica.wait(7 * DAY)
    selection = await replica.get(id_)
    assert (selection.result.ending, selection.result.votes) == (pb.ENDING_ABANDONED, 5)
    assert selection.expire_time.seconds == START + 37 * DAY
    assert all(29 * DAY < store.ttl(key) <= 30 * DAY for key in contents(store, replica))
    await replica.wait(30 * DAY)
    assert not store.keys(f"{replica.prefix}:*")


async def test_a_selection_made_anew_shares_nothing_with_the_deleted_one(
    replica, store, store_url, planners
):
    id_ = await replica.create(4, request={"request_id": "again"})
    old = (await replica.take(id_, 1)).prompts
    token = (await replica.get_links(selection_id=id_)).voting_url.partition("#")[2]
    async with running_replica(store_url, planners, beside=replica) as other:
        await other.delete_selection(selection_id=id_)
        assert not store.keys(f"{replica.prefix}:*")
        assert await other.create(9, request={"request_id": "again"}) == id_
        new = (await other.take(id_, 1)).prompts
    assert await replica.vote(honest([*old, *new])) == [
        pb.OUTCOME_UNKNOWN_PROMPT,
        pb.OUTCOME_COUNTED,
    ]
    with refused("BAD_TOKEN"):
        await replica.operations.open_link(token, "vote")


async def test_a_link_opens_only_its_own_page(replica):
    id_ = await replica.create(4)
    token = (await replica.get_links(selection_id=id_)).voting_url.partition("#")[2]
    assert await replica.operations.open_link(token, "vote") == (TENANT, id_)
    other = token.replace(id_, await replica.create(4))
    for bad, scope in (token, "progress"), (other, "vote"), ("", "vote"):
        with refused("BAD_TOKEN"):
            await replica.operations.open_link(bad, scope)


async def test_a_newer_format_is_left_alone(replica, store):
    id_ = await replica.create(4)
    prompts = (await replica.take(id_, 1)).prompts
    (key,) = store.keys(f"{replica.prefix}:*:head")
    store.set(key, msgpack.encode(msgpack.decode(store.get(key)) | {"version": 2}))
    before = contents(store, replica)
    for call in replica.get_selection, replica.get_prompts, replica.delete_selection:
        with refused("NEWER_FORMAT"):
            await call(selection_id=id_)
    with refused("NEWER_FORMAT"):
        await replica.vote(honest(prompts))
    assert contents(store, replica) == before
