"""Small logs for tests, and a way to look inside one."""

import json

import numpy as np
import polars as pl
from click.testing import CliRunner

from topk_cli.main import main
from topk_replay.log import VoteLog

# Ann beats Bob twice, Cy beats Bob, and Ann and Cy tie: wins, losses and ties by pair.
VOTES = {("Ann", "Bob"): (2, 0, 0), ("Ann", "Cy"): (0, 0, 1), ("Bob", "Cy"): (0, 1, 0)}
CLEAN = "left,right,winner\nAnn,Bob,left\nBob,Ann,right\nCy,Bob,left\nAnn,Cy,tie\n"


def votes_of(log):
    pairs = zip(log.first, log.second, log.by_outcome(log.count).tolist(), strict=True)
    return {(log.items[a], log.items[b]): tuple(counts) for a, b, counts in pairs}


def make_log(n, left, right, outcome, **columns):
    """Item i is called "i", padded so that ids sort as numbers do."""
    types = {"left": pl.Int32, "right": pl.Int32, "outcome": pl.Int8, "count": pl.Float64}
    frame = pl.DataFrame({"left": left, "right": right, "outcome": outcome, **columns})
    frame = frame.cast({name: kind for name, kind in types.items() if name in frame.columns})
    return VoteLog.of([f"{index:04d}" for index in range(n)], {}, frame)


def sampled_log(preferences, votes_a_pair, rng, pairs=None):
    first, second = np.triu_indices(preferences.n, 1) if pairs is None else pairs
    wins = rng.binomial(votes_a_pair, preferences.chance(first, second))
    count, outcome = np.append(wins, votes_a_pair - wins), np.repeat([0, 1], len(wins))
    first, second, voted = np.tile(first, 2), np.tile(second, 2), count > 0
    return make_log(preferences.n, first[voted], second[voted], outcome[voted], count=count[voted])


def topk(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)


def topk_json(*arguments, input=None):
    run = topk(*arguments, "--json", input=input)
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)
