"""What a release has stored in Redis must open in every later one. Never remake the fixture."""

from pathlib import Path

import numpy as np
from msgspec import msgpack

from pairwise_topk.v1 import topk_pb2 as pb
from tests.server import traffic
from topk_engine.simulation import from_scores


def restore(store, prefix, keys):
    write = {
        "string": store.set,
        "hash": lambda key, fields: store.hset(key, mapping=fields),
        "list": lambda key, chunks: store.rpush(key, *chunks),
        "set": lambda key, members: store.sadd(key, *members),
        "zset": store.zadd,
    }
    for name, (kind, value) in keys.items():
        write[kind](prefix + name, value)


async def test_a_selection_stored_halfway_in_format_1_still_finishes(replica, store):
    saved = msgpack.decode(Path(__file__).with_name("format_1.msgpack").read_bytes())
    restore(store, replica.prefix, saved["keys"])
    (selection,) = (await replica.list_selections(labels={"shelf": "front"})).selections
    assert (selection.round.number, selection.votes) == (4, 140)
    assert len(await replica.export(selection.id)) == 140

    issued = [(pb.Prompt(id=saved[name]), pb.CHOICE_TIE) for name in ("answered", "unanswered")]
    assert await replica.vote(issued) == [pb.OUTCOME_DUPLICATE, pb.OUTCOME_COUNTED]

    voters = from_scores(np.linspace(1.5, -1.5, 8))
    run = traffic.Run(selection.id, voters, np.random.default_rng(0))
    await traffic.people(replica, run, [""], batch=10_000, seconds_an_answer=0)
    assert run.selection.result.votes == len(await replica.export(selection.id)) > 141
    assert run.selection.result.ending in (pb.ENDING_CERTIFIED, pb.ENDING_MAX_ROUNDS)
