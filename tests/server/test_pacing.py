"""When rounds close and selections end, with nobody polling."""

import asyncio
import os
from datetime import timedelta

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.checks import honest, pair_of, skipped, vote_to_the_end
from tests.server.replica import START, running_replica
from topk_server.errors import ServiceError
from topk_server.planners import Size

HOUR = 3_600


async def test_a_deadline_extends_a_round_until_it_has_its_minimum(replica):
    id_ = await replica.create(10, round_timeout=timedelta(hours=1), min_round_votes=5)
    await replica.vote(honest((await replica.take(id_, 4)).prompts))
    await replica.wait(HOUR)
    progress = (await replica.get(id_)).round
    assert (progress.number, progress.deadline.seconds) == (1, START + 2 * HOUR)
    await replica.vote(honest((await replica.take(id_, 1)).prompts))
    await replica.wait(HOUR)
    (closed,) = (await replica.get(id_)).closed_rounds
    assert (closed.answered, closed.close_time.seconds) == (5, START + 2 * HOUR)


async def test_finish_by_ends_a_selection_on_time(replica):
    id_ = await replica.create(10, 2, finish_by={"seconds": START + HOUR})
    await replica.vote(honest((await replica.take(id_, 7)).prompts))
    await replica.wait(HOUR - 0.25)
    selection = await replica.get(id_)
    assert (selection.result.ending, selection.result.votes) == (pb.ENDING_DEADLINE, 7)
    assert len(selection.result.top_k) == 2


async def test_ignored_prompts_are_replaced_after_the_stated_wait(replica):
    id_ = await replica.create(10)
    ignored = await replica.take(id_)
    assert ignored.shortage == pb.SHORTAGE_AWAITING_VOTES
    while not (reply := await replica.take(id_)).prompts:
        assert reply.shortage == pb.SHORTAGE_AWAITING_VOTES
        await replica.wait(reply.retry_after.ToMilliseconds() / 1000)
    assert replica.clock.seconds - START < 60
    assert sorted(map(sorted, map(pair_of, reply.prompts))) == sorted(
        map(sorted, map(pair_of, ignored.prompts))
    )


async def test_a_round_does_not_close_on_its_first_answers(replica):
    """Thrice as many answer as the hint says, and those who prefer item 0 are slower."""
    hints = {"response_rate": 1 / 3, "response_lag": timedelta(minutes=10)}
    id_ = await replica.create(2, strategy="one-round", **hints)
    prompts = (await replica.take(id_)).prompts
    for minute in range(30):
        await replica.wait(60)
        assert (await replica.get(id_)).state == pb.STATE_COLLECTING
        winner = "1" if minute < 12 else "0"
        batch = prompts[minute::30]
        await replica.vote(
            [(p, pb.CHOICE_LEFT if p.left == winner else pb.CHOICE_RIGHT) for p in batch]
        )
    result = (await replica.get(id_)).result
    assert (result.top_k, result.votes) == (["0"], len(prompts))


async def test_a_published_strategy_gets_every_vote_despite_skips(replica):
    id_ = await replica.create(3, strategy="one-round", epsilon=0.3)
    prompts = (await replica.take(id_)).prompts
    await replica.vote(skipped(prompts[:7]) + honest(prompts[7:]))
    assert (await vote_to_the_end(replica, id_)).result.certified


async def test_pairs_that_everybody_skips_do_not_hold_up_a_selection(replica):
    id_ = await replica.create(5, max_rounds=3)
    for _ in range(100):
        prompts = (await replica.take(id_)).prompts
        hard = [prompt for prompt in prompts if "4" in pair_of(prompt)]
        await replica.vote(skipped(hard) + honest(p for p in prompts if p not in hard))
    assert (await replica.get(id_)).result.ending == pb.ENDING_MAX_ROUNDS


async def test_a_round_that_the_panel_cannot_fill_closes(replica):
    id_ = await replica.create(4, panel_size=2)
    await replica.vote(skipped((await replica.take(id_, voter="ann")).prompts))
    await replica.vote(honest((await replica.take(id_, voter="bob")).prompts))
    for voter in "ann", "bob":
        await replica.take(id_, voter=voter)
    first = (await replica.get(id_)).closed_rounds[0]
    assert 0 < first.answered < first.asked


async def test_a_round_closes_at_its_deadline_if_most_of_the_panel_stays_away(replica):
    id_ = await replica.create(3, panel_size=8)
    await replica.vote(honest((await replica.take(id_, voter="ann")).prompts))
    await replica.wait(24 * HOUR)
    (first,) = (await replica.get(id_)).closed_rounds
    assert first.answered < first.asked / 2


class StuckPlanners:
    def __init__(self):
        self.called = asyncio.Event()

    async def run(self, *_):
        self.called.set()
        await asyncio.Event().wait()


async def test_another_replica_plans_the_round_once_the_lease_has_lapsed(replica, store_url):
    id_ = await replica.create(6)
    async with running_replica(store_url, stuck := StuckPlanners(), beside=replica) as other:
        await other.close_round(selection_id=id_, round=1, wait={})
        await stuck.called.wait()
        await replica.wait(9)
        reply = await replica.get_prompts(selection_id=id_, wait={})
        assert reply.shortage == pb.SHORTAGE_PLANNING
        await replica.wait(2)
        assert (await replica.get(id_)).round.number == 2


async def test_a_dead_planner_process_is_replaced(replica, planners):
    id_ = await replica.create(6)
    dying = asyncio.ensure_future(planners.run(Size.SMALL, os._exit, 1))
    reply = await replica.close_round(selection_id=id_, round=1, wait={"seconds": 60})
    assert reply.selection.round.number == 2
    assert isinstance(dying.exception(), ServiceError)


async def test_a_selection_that_cannot_be_planned_ends_with_its_last_answer(replica, store):
    id_ = await replica.create(6, 2)
    store.set(*store.keys(f"{replica.prefix}:*:state"), b"damaged")
    await replica.close_round(selection_id=id_, round=1, wait={})
    await replica.settle()
    for _ in range(4):
        assert (await replica.get(id_)).state == pb.STATE_PLANNING
        await replica.wait(10)
    result = (await replica.get(id_)).result
    assert (result.ending, len(result.top_k)) == (pb.ENDING_FAILED, 2)
