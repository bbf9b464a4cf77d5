"""Selections run on two replicas while everything around them fails."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from tests.faults.ledger import Caller, Ledger
from tests.faults.observe import in_mid_plan, logged
from tests.faults.proxy import LossyProxy
from tests.servers import wait_until

pytestmark = pytest.mark.tools

FEEDS = [pb.FEED_PROMPTS, pb.FEED_PROMPTS, pb.FEED_PROMPTS, pb.FEED_TALLIES]
MOST_SELECTIONS_PER_CALLER = 2000


class Chaos:
    """The seed fixes the order of the faults and each selection's voters, though not the timing."""

    def __init__(self, seed, redis, serve, stack):
        self.random = random.Random(seed)
        self.redis = redis
        self.redis_proxy = stack.enter_context(LossyProxy(redis.node.port))
        settings = redis.settings | {"redis_url": f"rediss://127.0.0.1:{self.redis_proxy.port}"}
        self.servers = [serve(**settings), serve(**settings)]
        self.proxies = [stack.enter_context(LossyProxy(server.port)) for server in self.servers]
        addresses = [f"127.0.0.1:{proxy.port}" for proxy in self.proxies]
        self.call = stack.enter_context(Caller(*addresses, seed=seed))
        self.ledgers = []
        self.over = threading.Event()

    def run_selections(self, name, feed):
        for number in range(MOST_SELECTIONS_PER_CALLER):
            self.ledgers.append(ledger := Ledger(self.call, f"{name}-{number}", feed=feed))
            ledger.finish()
            if self.over.is_set():
                return

    def votes(self):
        return sum(len(ledger.outcomes) for ledger in self.ledgers)

    def kill_replica(self):
        server = self.random.choice(self.servers)
        server.kill()
        server.start()

    def kill_replica_in_mid_plan(self):
        server = self.random.choice(self.servers)
        with Caller(server.address) as direct:
            ledger = Ledger(direct, f"mid-plan-{self.random.random()}")
            ledger.vote(10)
            with in_mid_plan(server, ledger):
                server.kill()
        ledger.call = self.call
        self.ledgers.append(ledger)
        ledger.finish()
        server.start()

    def restart_redis(self):
        self.redis.node.kill()
        self.redis.node.start()

    def drop_replies_to_callers(self):
        self._drop(self.random.choice(self.proxies))

    def drop_replies_from_redis(self):
        self._drop(self.redis_proxy)

    def _drop(self, proxy):
        # One at a time, or the later ones would only hit the reconnection.
        for _ in range(3):
            proxy.drop_replies(1)
            wait_until(lambda: proxy.to_drop == 0, what="a reply to drop")
            self.let_votes_flow()

    def let_votes_flow(self):
        target = self.votes() + self.random.randint(50, 300)
        wait_until(lambda: self.votes() >= target, what="votes to flow again")

    def strike(self):
        faults = 2 * [
            self.kill_replica,
            self.kill_replica_in_mid_plan,
            self.restart_redis,
            self.drop_replies_to_callers,
            self.drop_replies_from_redis,
        ]
        self.random.shuffle(faults)
        for fault in faults:
            self.let_votes_flow()
            fault()


@pytest.mark.parametrize("seed", [1, 2])
def test_no_vote_is_lost_or_doubled_and_no_selection_is_stuck(seed, plain, serve):
    with ExitStack() as stack:
        chaos = Chaos(seed, plain, serve, stack)
        pool = stack.enter_context(ThreadPoolExecutor(len(FEEDS)))
        callers = [
            pool.submit(chaos.run_selections, f"{seed}-{index}", feed)
            for index, feed in enumerate(FEEDS)
        ]
        try:
            chaos.strike()
        finally:
            chaos.over.set()
            for caller in callers:
                caller.result()

        # A later fault must not have undone a selection that had already ended.
        for ledger in chaos.ledgers:
            ledger.audit()
        plans = [
            (entry["selection"], entry["round"])
            for entry in itertools.chain(*(logged(server, "planned") for server in chaos.servers))
        ]
        assert len(plans) == len(set(plans)) > 0, "a round's plan was committed twice"
