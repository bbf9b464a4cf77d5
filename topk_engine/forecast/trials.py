"""Forecasts for strategies whose cost depends on the votes, from runs of the real `Selection`."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from msgspec import structs

from topk_engine.arrays import MAX_COUNT
from topk_engine.cost import all_pairs
from topk_engine.forecast.figures import Forecast, Quality, Span
from topk_engine.forecast.stand_in import StandIn, stand_in
from topk_engine.racing import Race
from topk_engine.racing.schedule import PLANNED_ROUNDS, most_samples, rounds_needed
from topk_engine.registry import strategy_for
from topk_engine.result import Ending, Result
from topk_engine.selection import Selection
from topk_engine.settings import Settings
from topk_engine.simulation import from_scores, vote

_FEWEST_RUNS, _MOST_RUNS, _ITEMS_IN_ALL_RUNS = 5, 10, 240
_SCALING_DOUBT = 1.3  # the range of a scaled forecast is this much wider at each end


@dataclass(frozen=True)
class _Trial:
    result: Result
    votes: float  # at full size
    rounds: int
    missed: float  # the share of the true top k
    margin: float


def by_trials(n: int, settings: Settings, spread: float) -> Forecast:
    small = stand_in(n, settings)
    scale, trials = float(small.weights.mean()), []
    # How far a budget must be scaled down depends on where the votes go, which a pilot run shows.
    pilots = int(settings.budget is not None and np.ptp(small.weights) > 0)
    runs = int(np.clip(_ITEMS_IN_ALL_RUNS // len(small.ranks), _FEWEST_RUNS, _MOST_RUNS))
    for seed in range(pilots + runs):
        trials.append(_run(n, settings, spread, small, scale, seed))
        scale = sum(t.votes for t in trials) / max(sum(t.result.votes for t in trials), 1) or scale
    trials = trials[pilots:]
    results = [trial.result for trial in trials]
    ceiling = _ceiling(n, settings)
    reachable = (2 * ceiling + settings.k) / n  # an item with no vote is found only by chance
    quality = Quality(
        recall=min(1 - float(np.mean([trial.missed for trial in trials])), reachable),
        chance_optimal=float(np.mean([trial.margin < settings.epsilon for trial in trials])),
        certified_epsilon=float(np.median([result.certified_epsilon for result in results])),
    )
    votes = [ceiling if trial.result.ending is Ending.BUDGET else trial.votes for trial in trials]
    rounds = np.quantile([trial.rounds for trial in trials], [0, 0.5, 1])
    size = f", scaled up from {len(small.ranks)} items" if small.scaled else ""
    return Forecast(
        strategy=settings.strategy,
        votes=_span(votes, small.scaled, ceiling),
        rounds=Span(*map(round, rounds)),
        chance_certified=float(np.mean([result.certified for result in results])),
        quality=None if settings.budget is None else quality,
        basis=f"From {runs} runs with simulated Bradley-Terry voters, spread {spread:g}{size}.",
    )


def _run(
    n: int, settings: Settings, spread: float, small: StandIn, scale: float, seed: int
) -> _Trial:
    rng = np.random.default_rng([seed, settings.seed])
    order = rng.permutation(len(small.ranks))
    best_first = -np.sort(rng.normal(0, spread, small.population))
    truth, weights = from_scores(best_first[small.ranks[order]]), small.weights[order]
    budget = settings.budget and max(round(settings.budget / scale), 1)
    max_rounds = settings.max_rounds and min(settings.max_rounds, PLANNED_ROUNDS)
    own = structs.replace(settings, k=small.k, budget=budget, max_rounds=max_rounds, seed=seed)
    # A race of many small steps is run in a few large ones, and its steps counted afterwards.
    step = settings.samples_per_round if rounds_needed(settings) > PLANNED_ROUNDS else None
    if step:
        n_max = most_samples(settings)
        own = structs.replace(own, n_max=n_max, samples_per_round=None, max_rounds=None)
    selection, votes, level = Selection(truth.items, **structs.asdict(own)), 0.0, 0
    while (asked := selection.ask()) is not None:
        votes += float(asked.repeats @ np.maximum(weights[asked.first], weights[asked.second]))
        level += int(asked.repeats.max())
        selection.tell(*vote(truth, asked, rng))
    result = selection.result()
    rounds = min(ceil(level / step), rounds_needed(settings)) if step else result.rounds
    wrong = (order[[int(item) for item in result.top_k]] >= small.k).sum()
    # Choosing more than half is the mirror of choosing the rest: each mistake is one of both.
    missed = wrong / min(small.k, truth.n - small.k) * min(settings.k, n - settings.k) / settings.k
    return _Trial(result, votes, rounds, missed, truth.margin(result.top_k))


def _ceiling(n: int, settings: Settings) -> int:
    """The votes that no run can pass."""
    racing = issubclass(strategy_for(settings), Race)
    per_pair = most_samples(settings) if racing else settings.max_per_pair or MAX_COUNT
    return min(all_pairs(n) * per_pair, settings.budget or MAX_COUNT)


def _span(votes: list[float], scaled: bool, ceiling: int) -> Span:
    """A few runs understate the range, so it is stretched by half."""
    low, typical, high = np.quantile(np.maximum(votes, 1), [0, 0.5, 1])
    doubt = _SCALING_DOUBT if scaled and low < ceiling else 1
    ends = low * sqrt(low / typical) / doubt, high * sqrt(high / typical) * doubt
    return Span(*(min(round(end), ceiling) for end in (ends[0], typical, ends[1])))
