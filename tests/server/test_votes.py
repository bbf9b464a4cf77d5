"""Prompts and the outcome of each vote."""

import asyncio
import string
from collections import Counter
from datetime import timedelta

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.checks import honest, pair_of, refused, skipped, vote_to_the_end
from tests.server.replica import running_replica

LONG_ROUND = {"strategy": "one-round"}


async def test_prompts_cover_the_round_exactly_with_random_sides_and_mixed_pairs(replica):
    id_ = await replica.create(4, **LONG_ROUND)
    comparisons = (await replica.get_round(selection_id=id_)).round.comparisons
    prompts = [p for _ in range(8) for p in (await replica.take(id_, 999)).prompts]
    planned = {frozenset((c.first, c.second)): c.repeats for c in comparisons}
    assert Counter(map(pair_of, prompts)) == planned
    assert len({prompt.id for prompt in prompts}) == len(prompts) > 6_000
    assert 0.45 < sum(p.left < p.right for p in prompts) / len(prompts) < 0.55
    for start in range(0, len(prompts) - 200, 200):
        assert len(set(map(pair_of, prompts[start : start + 200]))) == 6


async def test_each_vote_of_a_mixed_batch_gets_its_own_outcome(replica):
    ids = [await replica.create(8) for _ in range(3)]
    (a, b), (c, _), (ended, _) = [(await replica.take(id_, 2)).prompts for id_ in ids]
    await replica.cancel_selection(selection_id=ids[2])
    batch = {
        pb.OUTCOME_INVALID_CHOICE: [(a, pb.CHOICE_UNSPECIFIED), (b, 17)],
        pb.OUTCOME_COUNTED: [(a, pb.CHOICE_LEFT), (c, pb.CHOICE_TIE), (b, pb.CHOICE_SKIP)],
        pb.OUTCOME_UNKNOWN_PROMPT: [(pb.Prompt(id=id_), 1) for id_ in ("", "é" * 72, ids[0])],
        pb.OUTCOME_DUPLICATE: [(a, pb.CHOICE_RIGHT)],
        pb.OUTCOME_SURPLUS: [(ended, pb.CHOICE_LEFT)],
    }
    outcomes = await replica.vote([vote for votes in batch.values() for vote in votes])
    assert outcomes == [outcome for outcome, votes in batch.items() for _ in votes]
    selection = await replica.get(ids[0])
    assert (selection.votes, selection.skips) == (1, 1)
    exported = [(vote.left, vote.right, vote.choice) for vote in await replica.export(ids[0])]
    assert exported == [(a.left, a.right, pb.CHOICE_LEFT), (b.left, b.right, pb.CHOICE_SKIP)]


async def test_no_altered_prompt_id_is_accepted(replica):
    id_ = await replica.create(4)
    real = (await replica.take(id_, 1)).prompts[0].id
    altered = {real[:-1], real + "0", real + " ", real.upper(), real[:20] + real[21:]}
    for at in range(len(real)):
        altered |= {real[:at] + other + real[at + 1 :] for other in string.hexdigits + "-_é"}
    outcomes = await replica.vote([(pb.Prompt(id=id_), 1) for id_ in altered - {real}])
    assert set(outcomes) == {pb.OUTCOME_UNKNOWN_PROMPT}


async def test_a_batch_sent_to_two_replicas_at_once_counts_once(replica, store_url, planners):
    id_ = await replica.create(5, **LONG_ROUND)
    answers = honest((await replica.take(id_, 3_000)).prompts)
    async with running_replica(store_url, planners, beside=replica) as other:
        here, there = await asyncio.gather(replica.vote(answers), other.vote(answers[::-1]))
    assert Counter(here + there) == {pb.OUTCOME_COUNTED: 3_000, pb.OUTCOME_DUPLICATE: 3_000}
    assert (await replica.get(id_)).votes == len(await replica.export(id_)) == 3_000


async def test_late_votes_count_and_stay_duplicates_after_the_end(replica):
    id_ = await replica.create(8, 2)
    late = honest((await replica.take(id_, 10)).prompts)
    await replica.close_round(selection_id=id_, round=1, wait={"seconds": 60})
    assert set(await replica.vote(late)) == {pb.OUTCOME_COUNTED}
    assert (await replica.get(id_)).round.answered == 0
    final = await vote_to_the_end(replica, id_)
    assert final.result.votes == final.votes == len(await replica.export(id_))
    assert set(await replica.vote(late)) == {pb.OUTCOME_DUPLICATE}
    assert any("slower voters" in assumption for assumption in final.result.assumptions)


async def test_votes_that_arrive_while_the_end_is_planned_are_in_the_result(replica):
    id_ = await replica.create(8, max_rounds=1)
    answers = honest((await replica.take(id_, 30)).prompts)
    await replica.close_round(selection_id=id_, round=1, wait={})
    replies = [
        await replica.send_votes(votes=[pb.Vote(prompt_id=prompt.id, choice=choice)])
        for prompt, choice in answers
    ]
    await replica.settle()
    counted = sum(reply.outcomes == [pb.OUTCOME_COUNTED] for reply in replies)
    assert (await replica.get(id_)).result.votes == counted > 0


async def test_the_budget_holds_when_more_voters_answer_than_expected(replica):
    id_ = await replica.create(10, budget=40, response_rate=0.01)
    outcomes = await replica.vote(honest((await replica.take(id_, 100)).prompts))
    assert outcomes == [pb.OUTCOME_COUNTED] * 40 + [pb.OUTCOME_SURPLUS] * 60
    result = (await replica.get(id_)).result
    assert (result.votes, result.ending) == (40, pb.ENDING_BUDGET)


async def test_a_named_voter_counts_once_for_a_pair(replica):
    id_ = await replica.create(3, **LONG_ROUND)
    first, again = await replica.take(id_, 10, "ann"), await replica.take(id_, 10, "ann")
    assert len(set(map(pair_of, first.prompts))) == len(first.prompts) == 3
    assert set(await replica.vote(honest(first.prompts))) == {pb.OUTCOME_COUNTED}
    assert set(await replica.vote(honest(again.prompts))) == {pb.OUTCOME_REPEAT}
    refusal = await replica.take(id_, 1, "ann")
    assert (len(refusal.prompts), refusal.shortage) == (0, pb.SHORTAGE_NOTHING_FOR_VOTER)
    await replica.vote(honest((await replica.take(id_, 2, "bob")).prompts))
    voters = Counter(vote.voter for vote in await replica.export(id_))
    assert sorted(voters.values()) == [2, 3]
    assert all(voter.startswith("voter-") for voter in voters)


async def test_every_answered_pair_is_remembered_as_their_number_grows(replica):
    id_ = await replica.create(40, **LONG_ROUND)
    first, again = [(await replica.take(id_, voter="ann")).prompts for _ in range(2)]
    assert await replica.vote(honest(first)) == [pb.OUTCOME_COUNTED] * 780
    assert await replica.vote(honest(again)) == [pb.OUTCOME_REPEAT] * 780


async def test_a_panel_member_must_be_named_and_never_holds_a_pair_twice(replica):
    id_ = await replica.create(4, panel_size=5)
    with refused("INVALID_FIELD", "voter"):
        await replica.take(id_)
    held = [p for _ in range(10) for p in (await replica.take(id_, 1, "ann")).prompts]
    assert len(set(map(pair_of, held))) == len(held) > 1
    await replica.vote(honest(held))
    assert {vote.voter for vote in await replica.export(id_)} == {"ann"}


async def test_paid_prompts_reserve_the_budget_until_they_expire(replica):
    id_ = await replica.create(
        10, paid=True, budget=30, prompt_ttl=timedelta(hours=1), max_rounds=1
    )
    prompts = list((await replica.take(id_)).prompts)
    await replica.vote(skipped(prompts[:5]) + honest(prompts[5:10]))
    await replica.wait(600)
    prompts += (await replica.take(id_)).prompts
    assert len(prompts) == 30
    assert (await replica.take(id_)).shortage == pb.SHORTAGE_BUDGET_RESERVED
    await replica.wait(3_600)
    assert set(await replica.vote(honest(prompts[10:]))) == {pb.OUTCOME_EXPIRED}
    final = await vote_to_the_end(replica, id_)
    assert (final.votes, final.skips) == (25, 5)


async def test_prompts_can_bring_their_items(replica):
    items = [
        pb.Item(id="a", label="Ä", text="t", image_url="https://x/a", payload="{}"),
        pb.Item(id="b"),
    ]
    id_ = (await replica.create_selection(items=items, settings={"k": 1})).selection.id
    reply = await replica.get_prompts(selection_id=id_, include_items=True)
    assert dict(reply.items) == {item.id: item for item in items}


async def test_limits_on_prompts_and_batches(store_url, planners):
    async with running_replica(store_url, planners, max_prompts=200) as replica:
        id_ = await replica.create(5, response_rate=0.01)
        with refused("TOO_LARGE", "count"):
            await replica.take(id_, 10_001)
        with refused("TOO_LARGE", "voter"):
            await replica.take(id_, 1, "v" * 257)
        with refused("TOO_LARGE", "votes"):
            await replica.send_votes(votes=[pb.Vote()] * 10_001)
        assert len((await replica.take(id_)).prompts) == 200
        with refused("TOO_MANY_PROMPTS"):
            await replica.take(id_)
