"""What the server's tests share beside their fixtures."""

from contextlib import contextmanager

import pytest

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.errors import ServiceError


@contextmanager
def refused(reason, field=None, saying=None):
    with pytest.raises(ServiceError, match=saying) as caught:
        yield
    assert caught.value.reason == reason
    assert field is None or caught.value.field == field


def honest(prompts):
    """Answers in which the item with the lower number always wins."""
    return [(p, pb.CHOICE_LEFT if int(p.left) < int(p.right) else pb.CHOICE_RIGHT) for p in prompts]


def skipped(prompts):
    return [(prompt, pb.CHOICE_SKIP) for prompt in prompts]


def pair_of(shown):
    return frozenset((shown.left, shown.right))


def honest_tallies(comparisons):
    """A round's comparisons list the item with the lower number first."""
    return [pb.Tally(first=c.first, second=c.second, first_wins=c.repeats) for c in comparisons]


async def vote_to_the_end(replica, selection_id):
    while (reply := await replica.take(selection_id)).shortage != pb.SHORTAGE_DONE:
        assert reply.prompts
        await replica.vote(honest(reply.prompts))
    return await replica.get(selection_id)


def contents(store, replica):
    """All that the replica's selections hold in the store."""
    keys = store.keys(f"{replica.prefix}:{{*:*}}:*")
    return {key: store.dump(key) for key in keys}
