"""Whole jobs under simulated traffic."""

from collections import Counter

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server import traffic
from tests.server.checks import pair_of
from tests.server.replica import START
from tests.server.traffic import HOUR


async def page_views(replica, seeds, **settings):
    hints = traffic.page_view_hints()
    runs = [await traffic.start(replica, 20, 3, seed, **hints, **settings) for seed in seeds]
    await traffic.page_views(replica, runs, 20_000, traffic.about_three_hours, step=1_800)
    for run in runs:
        assert run.selection.result.votes == run.outcomes[pb.OUTCOME_COUNTED]
    return runs


async def test_page_views_waste_few_votes(replica):
    for run in await page_views(replica, range(2)):
        assert run.selection.result.certified
        assert run.margin < 0.1
        assert run.needed_share >= 0.9


async def test_finish_by_is_met_with_fewer_larger_rounds(replica):
    (run,) = await page_views(replica, [2], finish_by={"seconds": START + 40 * HOUR})
    assert run.hours <= 40
    assert run.selection.round_limit < 8
    assert run.selection.result.certified


async def test_a_paid_panel_stays_within_its_budget(replica):
    names = [f"rater-{number}" for number in range(8)]
    run = await traffic.start(replica, 60, 5, 0, panel_size=8, paid=True, budget=5_000)
    await traffic.people(replica, run, names, batch=50, skip_rate=0.05)
    answers = await replica.export(run.id)
    assert run.outcomes == {pb.OUTCOME_COUNTED: len(answers)}
    assert 2_500 < len(answers) == run.selection.prompts <= 5_000
    assert max(Counter((answer.voter, pair_of(answer)) for answer in answers).values()) == 1
    assert {answer.voter for answer in answers} == set(names)
    assert run.margin < 0.15


async def test_one_person_may_repeat_and_the_result_says_so(replica):
    run = await traffic.start(replica, 4, 1, 0, panel_size=1, allow_repeats=True, budget=30)
    await traffic.people(replica, run, ["me"], batch=1)
    assert run.selection.result.votes == 30
    assert "those voters alone" in run.selection.result.claim


async def test_one_person_without_repeats_runs_out_of_pairs(replica):
    run = await traffic.start(replica, 4, 1, 0, panel_size=1)
    await traffic.people(replica, run, ["me"], batch=1)
    assert 3 <= run.selection.result.votes <= 6


async def test_a_side_bias_does_not_bias_the_result(replica):
    id_ = await replica.create(4, strategy="one-round")
    await replica.vote([(prompt, pb.CHOICE_LEFT) for prompt in (await replica.take(id_)).prompts])
    leaders = (await replica.get(id_)).result.leaders
    assert max(abs(leader.score) for leader in leaders) < 0.15

    run = await traffic.start(replica, 10, 2, 3)
    run.side_bias = 0.3
    await traffic.people(replica, run, [""], batch=10_000, seconds_an_answer=0)
    assert run.selection.result.certified
    assert (1 - run.side_bias) * run.margin < 0.1
