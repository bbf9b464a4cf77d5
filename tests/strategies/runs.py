"""Ways to drive a strategy, or one call of a published procedure."""

import numpy as np

from topk_engine import Round, Selection, Tally
from topk_engine.published.calls import Observed
from topk_engine.simulation import from_matrix, run

PUBLISHED = ["one-round", "two-round", "three-round", "log-star"]
RACES = ["copeland", "borda", "random-walk"]


def groups(sizes, leads):
    """Groups of equal items, in index order. `leads[g, h]` is by how much group g beats group h."""
    table = np.zeros((len(sizes), len(sizes)))
    for pair, lead in leads.items():
        table[pair] = lead
    group = np.repeat(range(len(sizes)), sizes)
    return from_matrix((0.5 + table - table.T)[np.ix_(group, group)])


def ladder(n, lead):
    """Each item beats every later one by `lead`."""
    return from_matrix(0.5 + lead * np.sign(np.arange(n) - np.arange(n)[:, None]))


def select(truth, k, strategy, seed=0, tie_rate=0.0, answer_rate=1.0, **settings):
    selection = Selection(truth.items, k, strategy=strategy, seed=seed, **settings)
    return run(selection, truth, np.random.default_rng(seed), tie_rate, answer_rate)


def exact_votes(truth, first, second, repeats):
    """First wins and second wins with no noise."""
    first_wins = np.round(truth.chance(first, second) * repeats).astype(np.int64)
    return first_wins, repeats - first_wins


def drive(call, truth, seed=0):
    """Runs a call to its answer on noiseless votes. Gives what each round asked, and `blocked`."""
    rng, rounds, blocked = np.random.default_rng(seed), [], False
    while call.answer is None:
        rounds.append(call.comparisons())
        first, second = np.hstack([asked.pairs() for asked in rounds[-1]])
        asked = Round.of(first, second, np.full(len(first), 10**6))
        wins = exact_votes(truth, asked.first, asked.second, asked.repeats)
        seen = Observed(Tally(asked.first, asked.second, *wins, 0 * asked.repeats))
        call.advance(seen, rng)
        blocked |= seen.blocked
    return rounds, blocked


def chosen(result):
    return {int(item) for item in result.top_k}
