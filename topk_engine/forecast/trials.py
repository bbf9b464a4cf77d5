"""Forecasts for strategies whose cost depends on the votes: run them small, and scale."""

import numpy as np
from msgspec import structs

from topk_engine.cost import all_pairs
from topk_engine.forecast.figures import Forecast, Quality, Span
from topk_engine.racing import Race
from topk_engine.registry import strategy_for
from topk_engine.selection import Selection
from topk_engine.settings import Settings
from topk_engine.simulation import from_scores, run

_RUNS = 6
_ITEMS = 40


def by_trials(n: int, settings: Settings, spread: float) -> Forecast:
    m = min(n, _ITEMS)
    k = int(np.clip(round(settings.k * m / n), 1, m - 1))
    scale = all_pairs(n) / all_pairs(m) if issubclass(strategy_for(settings), Race) else n / m
    budget = settings.budget and max(1, round(settings.budget / scale))
    small = structs.replace(settings, k=k, budget=budget)
    results, recall, optimal = [], [], []
    for seed in range(_RUNS):
        rng = np.random.default_rng(seed)
        scores = rng.normal(0, spread, m)
        truth = from_scores(scores)
        result = run(Selection(truth.items, **structs.asdict(small)), truth, rng)
        results.append(result)
        recall.append(np.mean(scores[[*map(int, result.top_k)]] >= np.sort(scores)[-k]))
        optimal.append(truth.margin(result.top_k) < settings.epsilon)
    return Forecast(
        strategy=settings.strategy,
        votes=Span(*(int(scale * v) for v in np.quantile([r.votes for r in results], [0, 0.5, 1]))),
        rounds=Span(*(int(v) for v in np.quantile([r.rounds for r in results], [0, 0.5, 1]))),
        chance_certified=float(np.mean([r.certified for r in results])),
        quality=None
        if budget is None
        else Quality(
            recall=float(np.mean(recall)),
            chance_optimal=float(np.mean(optimal)),
            certified_epsilon=float(np.median([r.certified_epsilon for r in results])),
        ),
        basis=f"Simulated on {m} items.",
    )
