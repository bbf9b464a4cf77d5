"""Which sets are worth a proof."""

from collections.abc import Iterator

import numpy as np

from topk_engine.adaptive.beliefs import Beliefs
from topk_engine.adaptive.routes import Router
from topk_engine.arrays import Bools, Floats, Ints

_SWAPPABLE = 12  # on each side of the k-th place
_COSTLIEST = 1e3  # times the median pair; this keeps impossible pairs from swamping the sums
_DRAWS = 256
_DOUBTFUL = 400
_OPTIONS = 48


def cheapest_set(beliefs: Beliefs, router: Router) -> Ints:
    """The model's top k, after any swaps near the k-th place that make it cheaper to prove."""
    k = beliefs.job.settings.k
    start = max(k - _SWAPPABLE, 0)
    near = beliefs.ranking[start : k + _SWAPPABLE]
    price = router.direct_prices(near, near).per_nat
    price = np.minimum(price, _COSTLIEST * np.median(price.diagonal()))
    np.fill_diagonal(price, 0)
    chosen = np.arange(len(near)) < k - start
    for _ in range(_SWAPPABLE):
        moved_in = price[~chosen].sum(0) - price[:, chosen].sum(1)
        change = moved_in[:, None] - moved_in + price + price.T
        change[chosen], change[:, ~chosen] = np.inf, np.inf
        enters, leaves = np.unravel_index(change.argmin(), change.shape)
        if change[enters, leaves] > -1e-6:
            break
        chosen[enters], chosen[leaves] = True, False
    return np.sort(np.append(beliefs.ranking[:start], near[chosen]))


def fallbacks(
    beliefs: Beliefs, favourite: Ints, margin: float, rng: np.random.Generator
) -> Iterator[tuple[Ints, float]]:
    """Sets, each with the chance that it is good to within `margin` and none before it is.

    The favourite comes first. Scores are drawn from the model, and each later set is the one that
    suits most of the draws still left.
    """
    k, ranking = beliefs.job.settings.k, beliefs.ranking
    doubt = np.abs(beliefs.scores[ranking] - beliefs.cut) / beliefs.sd[ranking]
    doubt[k - 1 : k + 1] = -1
    items = ranking[np.argsort(doubt)[:_DOUBTFUL]]
    sure = np.setdiff1d(ranking[:k], items)
    sd = np.sqrt(beliefs.variance[items] + beliefs.misfit / 2)
    draws = beliefs.scores[items] + sd * rng.standard_normal((_DRAWS, len(items)))
    members, suited = favourite, _suits(draws, np.isin(items, favourite), margin)
    while True:
        yield members, suited.sum() / _DRAWS
        if suited.all():
            return
        draws = draws[~suited]
        # Halfway to the mean gives sets that differ from the favourite only where they must.
        blends = np.vstack([draws[:_OPTIONS], (draws[:_OPTIONS] + beliefs.scores[items]) / 2])
        ranks = np.argsort(np.argsort(-blends))
        options = list({row.tobytes(): row for row in ranks < k - len(sure)}.values())
        suits = np.array([_suits(draws, option, margin) for option in options])
        best = suits.sum(1).argmax()
        members, suited = np.sort(np.append(sure, items[options[best]])), suits[best]


def _suits(draws: Floats, chosen: Bools, margin: float) -> Bools:
    best_out = draws[:, ~chosen].max(1, initial=-np.inf)
    return np.asarray(best_out - draws[:, chosen].min(1, initial=np.inf) < margin)
