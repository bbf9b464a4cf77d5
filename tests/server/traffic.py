"""Three kinds of real traffic, simulated on a replica's clock. The benchmark runs them too."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count

import numpy as np

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.replica import START
from topk_engine.simulation import bradley_terry

HOUR = 3600


@dataclass
class Run:
    """One selection's side of a simulation."""

    id: str
    truth: object
    rng: np.random.Generator
    side_bias: float = 0.0  # the share of voters who pick the left item, whatever it is
    selection: pb.Selection = None
    outcomes: Counter = field(default_factory=Counter)

    def answer(self, prompt):
        chance = self.truth.chance(int(prompt.left), int(prompt.right))
        left = self.rng.random() < self.side_bias + (1 - self.side_bias) * chance
        return pb.CHOICE_LEFT if left else pb.CHOICE_RIGHT

    @property
    def done(self):
        return self.selection is not None and self.selection.state == pb.STATE_DONE

    @property
    def hours(self):
        return (self.selection.end_time.seconds - self.selection.create_time.seconds) / HOUR

    @property
    def needed_share(self):
        """Of all answers sent, surplus ones included: those that an open round had asked for."""
        needed = sum(min(r.answered, r.asked) for r in self.selection.closed_rounds)
        return needed / self.outcomes.total()

    @property
    def margin(self):
        return self.truth.margin(self.selection.result.top_k)


async def start(replica, items, k, seed, **settings):
    rng = np.random.default_rng(seed)
    return Run(
        await replica.create(items, k, seed=seed, **settings), bradley_terry(items, rng), rng
    )


async def page_views(replica, runs, views_an_hour, lag, rate=0.05, step=600):
    """Each step fetches its prompts ahead in bulk, and sends the votes that have come in as one
    shuffled batch. `lag(rng, prompt, choice)` is the seconds until a vote arrives."""
    pending, order, rng = [], count(), np.random.default_rng(0)
    while pending or not all(run.done for run in runs):
        now = replica.clock.seconds
        assert now - START < 2_000 * HOUR, "the selections are stuck"
        for run in runs:
            prompts = (await replica.take(run.id, views_an_hour * step // HOUR)).prompts
            for at in np.flatnonzero(rng.random(len(prompts)) < rate).tolist():
                prompt, choice = prompts[at], run.answer(prompts[at])
                arrival = now + lag(rng, prompt, choice)
                heapq.heappush(pending, (arrival, next(order), run, prompt, choice))
        await replica.wait(step)

        arrived = []
        while pending and pending[0][0] <= replica.clock.seconds:
            arrived.append(heapq.heappop(pending)[2:])
        arrived = [arrived[at] for at in rng.permutation(len(arrived))]
        outcomes = await replica.vote([(prompt, choice) for _, prompt, choice in arrived])
        for (run, *_), outcome in zip(arrived, outcomes, strict=True):
            run.outcomes[outcome] += 1
        for run in runs:
            run.selection = await replica.get(run.id)


def about_three_hours(rng, *_):
    return 3 * HOUR * rng.lognormal(0, 0.25)


def page_view_hints():
    return {"response_rate": 0.05, "response_lag": timedelta(hours=3)}


async def people(replica, run, names, batch, seconds_an_answer=5, skip_rate=0.0):
    """Named voters who each take `batch` prompts, answer them, and come back for more."""
    while not run.done:
        assert replica.clock.seconds - START < 2_000 * HOUR, "the selection is stuck"
        replies = [await replica.take(run.id, batch, name) for name in names]
        longest = max(len(reply.prompts) for reply in replies)
        pause = min(reply.retry_after.ToMilliseconds() for reply in replies) / 1000
        await replica.wait(longest * seconds_an_answer or pause)
        answers = [
            (prompt, pb.CHOICE_SKIP if run.rng.random() < skip_rate else run.answer(prompt))
            for reply in replies
            for prompt in reply.prompts
        ]
        run.outcomes.update(await replica.vote(answers))
        run.selection = await replica.get(run.id)
