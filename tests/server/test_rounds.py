"""Whole rounds and their tallies, with every strategy, and changes to the items."""

import numpy as np
import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.checks import contents, honest, honest_tallies, refused, vote_to_the_end
from topk_engine import STRATEGIES, AllowedPairs, Selection, Tally

TALLIES = {"feed": pb.FEED_TALLIES}
WAIT = {"seconds": 60}


async def whole_round(replica, id_, page_size=0):
    comparisons, token = [], ""
    while True:
        reply = await replica.get_round(selection_id=id_, page_size=page_size, page_token=token)
        comparisons += reply.round.comparisons
        if not (token := reply.round.next_page_token):
            return comparisons


async def report(replica, id_, number, tallies, name=None, **more):
    fields = {"request_id": name or f"round {number}", "round": number, "wait": WAIT, **more}
    return await replica.report_tallies(selection_id=id_, tallies=tallies, **fields)


async def assert_same_as_engine(replica, id_, engine):
    while (asked := engine.ask()) is not None:
        comparisons = await whole_round(replica, id_, page_size=7)
        low, high = np.sort([asked.first, asked.second], axis=0).tolist()
        rows = sorted(zip(low, high, asked.repeats.tolist(), strict=True))
        assert [(int(c.first), int(c.second), c.repeats) for c in comparisons] == rows
        anchors = (await replica.get_round(selection_id=id_)).round.anchors
        assert anchors == [str(index) for index in asked.anchors]
        wins = asked.repeats * (asked.first < asked.second)
        engine.tell(wins, asked.repeats - wins)
        reply = await report(replica, id_, asked.number, honest_tallies(comparisons))
    served, own = reply.selection.result, engine.result()
    assert (served.top_k, served.votes, served.claim) == (own.top_k, own.votes, own.claim)
    assert sum(vote.count for vote in await replica.export(id_)) == own.votes


@pytest.mark.parametrize("strategy", STRATEGIES)
async def test_a_served_strategy_asks_and_answers_as_the_engine_does(replica, strategy):
    options = {"r": 2, "n_max": 300, "samples_per_round": 100}
    settings = {name: options[name] for name in STRATEGIES[strategy].options}
    settings |= {"strategy": strategy, "seed": 5}
    id_ = await replica.create(7, 2, **TALLIES, **settings)
    await assert_same_as_engine(replica, id_, Selection(map(str, range(7)), 2, **settings))


async def test_what_the_caller_knows_reaches_the_engine(replica):
    ids, scores = [str(index) for index in range(6)], [5.0, 3, 4, 1, 0, 2]
    first, second = np.triu_indices(6, 1)[0][1:], np.triu_indices(6, 1)[1][1:]
    reply = await replica.create_selection(
        items=[pb.Item(id=id_, prior_score=score) for id_, score in zip(ids, scores, strict=True)],
        settings={"k": 2, **TALLIES},
        prior_votes=[pb.Tally(first="4", second="1", first_wins=2, second_wins=30, ties=1)],
        allowed_pairs=[
            pb.AllowedPair(first=ids[a], second=ids[b], most=40)
            for a, b in zip(first, second, strict=True)
        ],
    )
    engine = Selection(
        ids,
        2,
        prior_scores=scores,
        prior_votes=Tally([4], [1], [2], [30], [1]),
        pairs=AllowedPairs(first, second, np.full(len(first), 40)),
    )
    await assert_same_as_engine(replica, reply.selection.id, engine)


async def test_a_round_of_billions_is_held_as_pairs(replica, store):
    id_ = await replica.create(40, 2, strategy="one-round", epsilon=0.001, **TALLIES)
    reply = await report(replica, id_, 1, honest_tallies(await whole_round(replica, id_)))
    assert reply.selection.result.certified
    assert reply.selection.votes == reply.selection.result.votes > 10**10
    assert sum(store.memory_usage(key) for key in contents(store, replica)) < 50_000


async def test_values_that_go_in_and_out_in_pieces_come_back_whole(replica, store):
    items = [pb.Item(id=str(index), payload=f"{index:04}" * 4_000) for index in range(250)]
    settings = {"k": 2, "strategy": "one-round", **TALLIES}
    id_ = (await replica.create_selection(items=items, settings=settings)).selection.id
    tallies = honest_tallies(await whole_round(replica, id_, 10_000))
    for start in range(0, len(tallies), 10_000):
        reply = await report(replica, id_, 1, tallies[start : start + 10_000], str(start))
    assert (reply.selection.result.top_k, reply.selection.result.certified) == (["0", "1"], True)
    page = await replica.list_items(selection_id=id_)
    assert page.next_page_token
    assert all(standing.item == items[int(standing.item.id)] for standing in page.standings)

    id_ = (await replica.create_selection(items=items[:30], settings={"k": 2})).selection.id
    await replica.add_items(selection_id=id_, items=items[30:60])
    page = await replica.list_items(selection_id=id_)
    assert sorted((s.item for s in page.standings), key=lambda item: int(item.id)) == items[:60]
    assert not store.keys(f"{replica.prefix}:*:staged:*")
    assert all(store.ttl(key) > 86_400 for key in contents(store, replica))


async def test_a_report_counts_once_and_a_round_waits_for_every_pair(replica):
    id_ = await replica.create(6, **TALLIES)
    first, *rest = honest_tallies(await whole_round(replica, id_))
    first.ties = 10_000
    assert not (await report(replica, id_, 1, [first], "a")).duplicate
    again = await report(replica, id_, 1, [first], "a")
    assert again.duplicate
    assert (again.selection.votes, again.selection.round.number) == (10_000 + first.first_wins, 1)
    with refused("REQUEST_ID_REUSED"):
        await report(replica, id_, 1, rest, "a")
    assert (await report(replica, id_, 1, rest, "b")).selection.result.rounds == 1


async def test_closing_twice_closes_one_round_and_late_tallies_count(replica):
    id_ = await replica.create(6, **TALLIES)
    page = (await replica.get_round(selection_id=id_, page_size=2)).round
    for _ in range(2):
        reply = await replica.close_round(selection_id=id_, round=1, wait=WAIT)
        assert reply.selection.round.number == 2
    with refused("PAGE_EXPIRED"):
        await replica.get_round(selection_id=id_, page_token=page.next_page_token)
    await report(replica, id_, 1, [pb.Tally(first="3", second="1", second_wins=4)])
    assert (await replica.cancel_selection(selection_id=id_)).selection.result.votes == 4
    (vote,) = await replica.export(id_)
    assert (vote.left, vote.right, vote.choice, vote.count) == ("3", "1", pb.CHOICE_RIGHT, 4)
    with refused("SELECTION_ENDED"):
        await report(replica, id_, 1, [pb.Tally(first="3", second="1", ties=1)], "after")


async def test_a_bad_report_changes_nothing(replica, store):
    allowed = [pb.AllowedPair(first="0", second=other) for other in "12"]
    id_ = await replica.create(3, budget=100, request={"allowed_pairs": allowed}, **TALLIES)
    good, before = honest_tallies(await whole_round(replica, id_))[0], contents(store, replica)
    for bad, field in [
        (pb.Tally(first="0", second="7"), "tallies[1].second"),
        (pb.Tally(first="0", second="0"), "tallies[1]"),
        (pb.Tally(first="1", second="2", ties=1), "tallies[1]"),
        (pb.Tally(first=good.first, second=good.second, ties=-1), "tallies[1]"),
        (pb.Tally(first=good.first, second=good.second, ties=2**62), "tallies[1]"),
        (pb.Tally(first=good.first, second=good.second, ties=100), "tallies"),
    ]:
        with refused("INVALID_FIELD", field):
            await report(replica, id_, 1, [good, bad])
    with refused("INVALID_FIELD", "round"):
        await report(replica, id_, 2, [good])
    with refused("INVALID_FIELD", "request_id"):
        await replica.report_tallies(selection_id=id_, round=1, tallies=[good])
    assert contents(store, replica) == before


async def test_a_feed_is_fixed_at_creation(replica):
    with refused("WRONG_FEED"):
        await replica.take(await replica.create(3, **TALLIES))
    with refused("WRONG_FEED"):
        await report(replica, await replica.create(3), 1, [])


async def test_a_withdrawn_item_is_never_shown_again_and_an_added_one_can_win(replica):
    id_ = await replica.create(8, 2)
    held = (await replica.take(id_, 10)).prompts
    await replica.withdraw_items(selection_id=id_, item_ids=["0"])
    for _ in range(2):
        reply = await replica.add_items(
            selection_id=id_, request_id="new", items=[pb.Item(id="-1", label="new")]
        )
        assert reply.selection.item_count == 8
    assert all("0" not in (c.first, c.second) for c in await whole_round(replica, id_))
    await replica.vote(honest(held))
    final = await vote_to_the_end(replica, id_)
    assert (final.result.top_k, final.result.certified) == (["-1", "1"], True)
    assert all("0" not in (vote.left, vote.right) for vote in (await replica.export(id_))[10:])

    first = await replica.list_items(selection_id=id_, page_size=5)
    rest = await replica.list_items(selection_id=id_, page_token=first.next_page_token)
    *running, last = *first.standings, *rest.standings
    scores = [standing.estimate.score for standing in running]
    assert (len(scores), scores) == (8, sorted(scores, reverse=True))
    assert (running[0].item.label, last.item.id, last.withdrawn) == ("new", "0", True)


@pytest.mark.parametrize("feed", [pb.FEED_PROMPTS, pb.FEED_TALLIES])
async def test_withdrawing_down_to_k_items_ends_the_selection(replica, feed):
    id_ = await replica.create(4, 2, feed=feed)
    for _ in range(2):
        await replica.withdraw_items(selection_id=id_, item_ids=["0", "2"])
        await replica.settle()
    result = (await replica.get(id_)).result
    assert (sorted(result.top_k), result.ending) == (["1", "3"], pb.ENDING_CERTIFIED)
    with refused("SELECTION_ENDED"):
        await replica.withdraw_items(selection_id=id_, item_ids=["1"])


async def test_bad_changes_to_the_items_are_refused(replica):
    id_ = await replica.create(3, 2)
    for ids in ["0", "1"], ["nobody"], []:
        with refused("INVALID_FIELD", "item_ids"):
            await replica.withdraw_items(selection_id=id_, item_ids=ids)
    with refused("INVALID_FIELD", "items", "duplicate"):
        await replica.add_items(selection_id=id_, items=[pb.Item(id="1")])
    with refused("INVALID_FIELD", "items", "fixed set"):
        fixed = await replica.create(3, strategy="borda")
        await replica.add_items(selection_id=fixed, items=[pb.Item(id="new")])
