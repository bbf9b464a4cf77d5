"""Drives two replicas with random calls, and checks them against a ledger after each."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from datetime import timedelta
from random import Random

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server.checks import pair_of
from tests.server.replica import running_replica
from topk_server.errors import ServiceError

MAX_ROUNDS = 5
SIDES = st.integers(0, 1)
CHOICES = st.sampled_from([pb.CHOICE_LEFT, pb.CHOICE_RIGHT, pb.CHOICE_TIE, pb.CHOICE_SKIP])


class Service(RuleBasedStateMachine):
    def __init__(self, url, planners):
        super().__init__()
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.run = self.runner.run
        first = self.run(self.stack.enter_async_context(running_replica(url, planners)))
        second = self.run(self.stack.enter_async_context(running_replica(url, planners, first)))
        self.replicas = first, second
        self.prompts, self.voters = [], {}
        self.counted = {}  # prompt id -> (prompt, choice)
        self.withdrawn, self.final = set(), None

    def teardown(self):
        try:
            self.run(self.replicas[0].wait(8 * 86_400))
            if hasattr(self, "id"):
                assert self.selection().state == pb.STATE_DONE, "the selection hangs"
                self.agrees_with_the_ledger()
        finally:
            self.run(self.stack.aclose())
            self.runner.close()

    def selection(self):
        return self.run(self.replicas[0].get(self.id))

    def call(self, side, name, **fields):
        """False if the call was refused for a reason that lies with the caller."""
        replica = self.replicas[side]
        try:
            self.run(getattr(replica, name)(selection_id=self.id, **fields))
        except ServiceError as error:
            assert error.reason in ("INVALID_FIELD", "SELECTION_ENDED")
            return False
        self.run(replica.settle())
        return True

    @initialize(
        items=st.integers(3, 6),
        budget=st.sampled_from([12, 60, 5_000]),
        paid=st.booleans(),
        panel=st.sampled_from([None, 2]),
        repeats=st.booleans(),
        rate=st.sampled_from([1, 0.3]),
    )
    def create(self, items, budget, paid, panel, repeats, rate):
        self.settings_used = chosen = {
            "budget": budget,
            "paid": paid,
            "panel_size": panel,
            "allow_repeats": repeats,
            "response_rate": rate,
            "round_timeout": timedelta(hours=1),
        }
        self.id = self.run(self.replicas[0].create(items, 2, max_rounds=MAX_ROUNDS, **chosen))

    @rule(side=SIDES, count=st.integers(1, 60), voter=st.sampled_from(["", "ann", "bob"]))
    def take_prompts(self, side, count, voter):
        voter = voter or ("ann" if self.settings_used["panel_size"] else "")
        reply = self.run(self.replicas[side].take(self.id, count, voter))
        assert len(reply.prompts) <= count
        assert bool(reply.shortage) == (len(reply.prompts) < count)
        for prompt in reply.prompts:
            assert prompt.id not in self.voters
            assert not pair_of(prompt) & self.withdrawn
            assert (voter, pair_of(prompt)) not in self.answered_once()
            self.voters[prompt.id] = voter
        self.prompts += reply.prompts

    @rule(side=SIDES, seed=st.integers(0, 999), choice=CHOICES, all_=st.booleans())
    def vote(self, side, seed, choice, all_):
        count = len(self.prompts)
        batch = self.prompts if all_ else Random(seed).choices(self.prompts, k=min(count, 10))
        outcomes = self.run(self.replicas[side].vote([(prompt, choice) for prompt in batch]))
        for prompt, outcome in zip(batch, outcomes, strict=True):
            assert (outcome == pb.OUTCOME_DUPLICATE) == (prompt.id in self.counted)
            assert outcome != pb.OUTCOME_UNKNOWN_PROMPT
            if outcome == pb.OUTCOME_COUNTED:
                assert (self.voters[prompt.id], pair_of(prompt)) not in self.answered_once()
                self.counted[prompt.id] = prompt, choice

    @rule(side=SIDES, seconds=st.sampled_from([1, 30, 4_000]))
    def pass_time(self, side, seconds):
        self.run(self.replicas[side].wait(seconds))

    @rule(side=SIDES, number=st.integers(0, 3))
    def close_round(self, side, number):
        self.call(side, "close_round", round=number)

    @rule(side=SIDES, item=st.sampled_from("0127"), adding=st.booleans())
    def change_items(self, side, item, adding):
        if adding:
            self.call(side, "add_items", items=[pb.Item(id=item)])
        elif self.call(side, "withdraw_items", item_ids=[item]):
            self.withdrawn.add(item)

    @rule(side=SIDES, dice=st.integers(0, 7))
    def seldom_cancel(self, side, dice):
        if dice == 5:
            assert self.call(side, "cancel_selection")

    def answered_once(self):
        if self.settings_used["allow_repeats"]:
            return set()
        answered = (
            (self.voters[id_], pair_of(prompt)) for id_, (prompt, _) in self.counted.items()
        )
        return {(voter, pair) for voter, pair in answered if voter}

    @invariant()
    def agrees_with_the_ledger(self):
        selection, budget = self.selection(), self.settings_used["budget"]
        ledger = Counter((p.left, p.right, choice) for p, choice in self.counted.values())
        exported = self.run(self.replicas[1].export(self.id))
        assert Counter((vote.left, vote.right, vote.choice) for vote in exported) == ledger
        votes = sum(choice != pb.CHOICE_SKIP for _, choice in self.counted.values())
        assert (selection.votes, selection.skips) == (votes, len(self.counted) - votes)
        assert (len(self.counted) if self.settings_used["paid"] else votes) <= budget
        assert selection.round.number <= MAX_ROUNDS
        assert len(set(selection.result.top_k) - self.withdrawn) == 2
        if self.final or selection.state == pb.STATE_DONE:
            self.final = self.final or selection.result
            assert selection.result == self.final
            assert self.final.votes == votes
            assert self.final.ending != pb.ENDING_FAILED


def test_random_calls_keep_the_promises(store_url, planners):
    limits = settings(
        max_examples=25,
        stateful_step_count=30,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Service(store_url, planners), settings=limits)
