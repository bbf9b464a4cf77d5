"""A caller that keeps its own books, and audits the service against them.

It uses the bare stubs, so that no retry or check of the client library can hide a fault.
"""

import random
import time
from collections import Counter

import grpc

from pairwise_topk.v1 import topk_pb2 as pb
from pairwise_topk.v1.topk_pb2_grpc import TopKServiceStub

PATIENCE = 90
RETRYABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
RECORDED = (pb.OUTCOME_COUNTED, pb.OUTCOME_DUPLICATE)
OWN_ENDINGS = (pb.ENDING_CERTIFIED, pb.ENDING_MAX_ROUNDS, pb.ENDING_EXHAUSTED)


def connect(address):
    options = [
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 200),
    ]
    return grpc.insecure_channel(address, options)


def create_request(request_id, n=8, **settings):
    return pb.CreateSelectionRequest(
        request_id=request_id,
        items=[pb.Item(id=str(index)) for index in range(n)],
        settings=pb.Settings(**{"k": 2, "epsilon": 0.1, "max_rounds": 6} | settings),
    )


class Caller:
    """Sends each call to a random replica, until one answers it. Any other error is a failure."""

    def __init__(self, *addresses, seed=0):
        self.channels = [connect(address) for address in addresses]
        self.stubs = [TopKServiceStub(channel) for channel in self.channels]
        self.random = random.Random(seed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for channel in self.channels:
            channel.close()

    def once(self, request, timeout=30):
        method = type(request).__name__.removesuffix("Request")
        reply = getattr(self.random.choice(self.stubs), method)(request, timeout=timeout)
        return list(reply) if method == "ExportVotes" else reply

    def __call__(self, request):
        give_up = time.monotonic() + PATIENCE
        while True:
            try:
                return self.once(request)
            except grpc.RpcError as error:
                if error.code() not in RETRYABLE or time.monotonic() > give_up:
                    raise
            time.sleep(0.05)


class Ledger:
    """One selection, with every plan that it showed and every vote that it acknowledged.

    Voters prefer the item with the lower number with the chance `agreement`.
    """

    def __init__(self, call, request_id, agreement=0.8, **settings):
        self.call = call
        self.agreement = agreement
        self.random = random.Random(request_id)
        self.plans = {}
        self.reported = set()
        self.cast = {}
        self.outcomes = {}
        self.acknowledged = Counter()
        created = call(create_request(request_id, **settings))
        self.id = created.selection.id
        self.takes_tallies = created.selection.settings.feed == pb.FEED_TALLIES
        self._note_plan(created.round)

    def get(self):
        return self.call(pb.GetSelectionRequest(selection_id=self.id)).selection

    def read_round(self):
        """The open round; it has no comparisons while none is open."""
        plan = self.call(pb.GetRoundRequest(selection_id=self.id)).round
        self._note_plan(plan)
        return plan

    def _note_plan(self, plan):
        if plan.comparisons:
            first_seen = self.plans.setdefault(plan.number, plan)
            assert plan == first_seen, f"round {plan.number} was planned two ways"

    def _choose(self, left, right):
        agrees = self.random.random() < self.agreement
        return pb.CHOICE_LEFT if (int(left) < int(right)) == agrees else pb.CHOICE_RIGHT

    def prepare_votes(self, count):
        """Takes prompts and answers them, without sending the answers."""
        reply = self.call(pb.GetPromptsRequest(selection_id=self.id, count=count))
        votes = []
        for prompt in reply.prompts:
            assert prompt.id not in self.cast, "a prompt was handed out twice"
            choice = self._choose(prompt.left, prompt.right)
            self.cast[prompt.id] = (reply.round, prompt.left, prompt.right, choice)
            votes.append(pb.Vote(prompt_id=prompt.id, choice=choice))
        return pb.SendVotesRequest(votes=votes)

    def send(self, batch):
        return self.book(batch, self.call(batch).outcomes)

    def book(self, batch, outcomes):
        for vote, outcome in zip(batch.votes, outcomes, strict=True):
            earlier = self.outcomes.get(vote.prompt_id)
            if earlier in RECORDED:
                assert outcome == pb.OUTCOME_DUPLICATE, "an acknowledged vote was forgotten"
                continue
            assert outcome in (*RECORDED, pb.OUTCOME_SURPLUS), pb.Outcome.Name(outcome)
            self.outcomes[vote.prompt_id] = outcome
            if outcome in RECORDED:
                self.acknowledged[self.cast[vote.prompt_id]] += 1
        return list(outcomes)

    def vote(self, count):
        batch = self.prepare_votes(count)
        assert batch.votes
        self.send(batch)
        return batch

    def close_round(self, wait=0):
        number = self.get().round.number
        self.call(pb.CloseRoundRequest(selection_id=self.id, round=number, wait={"seconds": wait}))

    def _report(self, plan):
        report = pb.ReportTalliesRequest(
            selection_id=self.id, request_id=f"round-{plan.number}", round=plan.number
        )
        for pair in plan.comparisons:
            wins = Counter(self._choose(pair.first, pair.second) for _ in range(pair.repeats))
            report.tallies.add(
                first=pair.first,
                second=pair.second,
                first_wins=wins[pb.CHOICE_LEFT],
                second_wins=wins[pb.CHOICE_RIGHT],
            )
            for choice, count in wins.items():
                self.acknowledged[plan.number, pair.first, pair.second, choice] += count
        self.call(report)
        if self.random.random() < 0.3:
            assert self.call(report).duplicate

    def _step(self):
        """Feeds the open round, sometimes twice over. False if there was nothing to do."""
        plan = self.read_round()
        if not plan.comparisons or plan.number in self.reported:
            return False
        if self.takes_tallies:
            self.reported.add(plan.number)
            self._report(plan)
            return True
        batch = self.prepare_votes(self.random.randint(1, 60))
        if not batch.votes:
            # Prompts whose reply was lost hold up the round until the service stops expecting them.
            return False
        for _ in range(self.random.choice([1, 1, 2])):
            self.send(batch)
        return True

    def finish(self):
        """Votes until the selection ends, and audits it."""
        last_progress = time.monotonic()
        while (selection := self.get()).state != pb.STATE_DONE:
            if self._step():
                last_progress = time.monotonic()
            else:
                assert time.monotonic() - last_progress < PATIENCE, f"stuck: {selection}"
                time.sleep(0.05)
        assert selection.result.ending in OWN_ENDINGS
        assert selection.result.votes == self.acknowledged.total()
        self.audit()
        return selection

    def audit(self):
        """The service holds exactly the acknowledged votes, each for a pair that was planned."""
        stored = Counter()
        for page in self.call(pb.ExportVotesRequest(selection_id=self.id)):
            for vote in page.votes:
                stored[vote.round, vote.left, vote.right, vote.choice] += vote.count
        assert not self.acknowledged - stored, "acknowledged votes were lost"
        assert not stored - self.acknowledged, "votes were counted twice, or unacknowledged"
        assert self.get().votes == stored.total()
        for number, left, right, _ in stored:
            if plan := self.plans.get(number):
                assert any({left, right} == {p.first, p.second} for p in plan.comparisons)
