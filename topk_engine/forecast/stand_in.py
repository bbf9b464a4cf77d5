"""A few items that stand in for many, so that a simulated run is quick at any size."""

from dataclasses import dataclass

import numpy as np

from topk_engine.arrays import Floats, Ints
from topk_engine.cost import all_pairs
from topk_engine.racing import Race
from topk_engine.registry import strategy_for
from topk_engine.settings import Settings

_EVEN_ITEMS = 40
_MOST_MEMBERS = 40
_MOST_OUTSIDERS = 70
# With few votes for each item, lucky outsiders decide the answer, and no slow proof is tried.
_FEW_VOTES, _MOST_OUTSIDERS_ON_FEW_VOTES = 15, 600
# Past `_MOST_MEMBERS`, votes grow as this power of n and k together, with and without SST.
# `benchmarks/forecast.py` checks it against whole runs.
_GROWTH = {True: 1.5, False: 1.9}


@dataclass(frozen=True)
class StandIn:
    """The items at `ranks` out of `population`, of which the first `k` are the true top.

    A vote stands for as many real votes as the larger of its two items' weights.
    """

    population: int
    ranks: Ints
    weights: Floats
    k: int
    scaled: bool


def stand_in(n: int, settings: Settings) -> StandIn:
    affords_every_pair = settings.budget is None or settings.budget >= all_pairs(n)
    if affords_every_pair and (
        issubclass(strategy_for(settings), Race) or settings.max_rounds == 1
    ):
        return _evenly(n, settings.k)
    few_votes = settings.budget is not None and settings.budget < _FEW_VOTES * n
    most = _MOST_OUTSIDERS_ON_FEW_VOTES if few_votes else _MOST_OUTSIDERS
    return _around_the_top(n, min(settings.k, n - settings.k), most, settings.assume_sst)


def _evenly(n: int, k: int) -> StandIn:
    """For strategies that ask every pair. The two items at the k-th place are kept."""
    m = min(n, _EVEN_ITEMS)
    members = int(np.clip(round(k * m / n), 1, m - 1))
    ranks = np.append(np.linspace(k - 1, 0, members)[::-1], np.linspace(k, n - 1, m - members))
    weights = np.full(m, all_pairs(n) / all_pairs(m))
    return StandIn(n, ranks.round().astype(np.int64), weights, members, m < n)


def _around_the_top(n: int, k: int, most_outsiders: int, assume_sst: bool) -> StandIn:
    """Close outsiders stand for themselves, and distant ones for ever more of their neighbours."""
    members = min(k, _MOST_MEMBERS)
    population = round(n * members / k)
    outsiders = population - members
    kept = min(outsiders, most_outsiders)
    edges = np.arange(kept + 1) + np.geomspace(0.1, outsiders - kept + 0.1, kept + 1).round()
    sizes = np.append(np.ones(members), np.diff(edges))
    ranks = (sizes.cumsum() - sizes / 2).astype(np.int64)
    weights = sizes * (k / members) ** _GROWTH[assume_sst]
    return StandIn(population, ranks, weights, members, len(ranks) < n)
