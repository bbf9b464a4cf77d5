"""Whether votes plainly contradict strong stochastic transitivity.

Under SST an item that does better than another against any one opponent is the better of the two.
So a circle of items, each surely doing better than the next somewhere, cannot exist.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from topk_engine.votes import Tally

_FEWEST_VOTES = 16
_FALSE_ALARM = 0.01
_ITEMS_COMPARED = 48  # the most voted on; the others count only by whom they surely beat


def contradicts_sst(votes: Tally, allowance: float = 0.01) -> bool:
    """`allowance` widens each pair's interval, as real preferences bend SST a little."""
    votes = votes.where(votes.counts >= _FEWEST_VOTES)
    if len(votes.first) < 3:
        return False
    counts = votes.counts
    items, ends = np.unique([votes.first, votes.second], return_inverse=True)
    (a, b), n = ends.reshape(2, -1), len(items)
    share = votes.first_points / counts
    # Hoeffding's inequality, with a union bound over the pairs.
    radius = np.sqrt(np.log(2 * len(counts) / _FALSE_ALARM) / (2 * counts)) + allowance
    sure = np.abs(share - 0.5) > radius
    better, worse = np.where(share > 0.5, a, b)[sure], np.where(share > 0.5, b, a)[sure]

    busiest = np.argsort(-np.bincount(np.append(a, b), np.append(counts, counts)))
    busiest = busiest[:_ITEMS_COMPARED]
    place = np.full(n, -1)
    place[busiest] = np.arange(len(busiest))
    among = (place[a] >= 0) & (place[b] >= 0)
    at_least = np.eye(len(busiest)) / 2
    at_least[place[a[among]], place[b[among]]] = (share - radius)[among]
    at_least[place[b[among]], place[a[among]]] = (1 - share - radius)[among]
    ahead, behind = np.nonzero((at_least[:, None] > 1 - at_least.T).any(2))

    edges = np.append(better, busiest[ahead]), np.append(worse, busiest[behind])
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(n, n))
    circles_and_loners, _ = connected_components(graph, connection="strong")
    return bool(circles_and_loners < n)
