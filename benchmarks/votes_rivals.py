"""Other ways to pick the best k. Each takes chances and returns (top, votes, rounds)."""

import choix
import numpy as np
import trueskill
from scipy.special import log_ndtr

_TRUESKILL = trueskill.TrueSkill(tau=0, draw_probability=0)


def _play_evenly(chances, items, votes, rng):
    """Win counts from `votes` votes, spread over the pairs of `items` as evenly as they go."""
    a, b = (items[side] for side in np.triu_indices(len(items), 1))
    times = rng.permutation(votes // len(a) + (np.arange(len(a)) < votes % len(a)))
    wins = np.zeros_like(chances)
    wins[a, b] = rng.binomial(times, chances[a, b])
    wins[b, a] = times - wins[a, b]
    return wins


def _fit(wins):
    return choix.ilsr_pairwise_dense(wins, alpha=1 / len(wins), max_iter=500, tol=1e-4)


def uniform(chances, k, budget, rng):
    wins = _play_evenly(chances, np.arange(len(chances)), budget, rng)
    return np.argsort(-_fit(wins))[:k], budget, 1


def halving(chances, k, budget, rng):
    """Successive halving, with every vote so far in one Bradley-Terry fit."""
    n = len(chances)
    rounds = int(np.ceil(np.log2(n / k)))
    left, wins = np.arange(n), np.zeros_like(chances)
    for size in np.geomspace(n, k, rounds + 1).round().astype(int)[1:]:
        wins += _play_evenly(chances, left, budget // rounds, rng)
        left = left[np.argsort(-_fit(wins)[left])[:size]]
    return left, budget // rounds * rounds, rounds


def _rate(mean, variance, winner, loser):
    """TrueSkill's one-against-one update, for all matches of a round at once."""
    total = 2 * _TRUESKILL.beta**2 + variance[winner] + variance[loser]
    lead = (mean[winner] - mean[loser]) / np.sqrt(total)
    shift = np.exp(-(lead**2) / 2 - log_ndtr(lead)) / np.sqrt(2 * np.pi)
    for side, sign in (winner, 1), (loser, -1):
        mean[side] += sign * variance[side] * shift / np.sqrt(total)
        variance[side] *= 1 - variance[side] * shift * (shift + lead) / total


def check_rate_against_the_library():
    ratings = _TRUESKILL.create_rating(20, 7), _TRUESKILL.create_rating(28, 3)
    mean, variance = np.array([[r.mu for r in ratings], [r.sigma**2 for r in ratings]])
    _rate(mean, variance, [0], [1])
    expected = trueskill.rate_1vs1(*ratings, env=_TRUESKILL)
    np.testing.assert_allclose(np.c_[mean, variance**0.5], [tuple(r) for r in expected], rtol=1e-4)


def swiss(chances, k, budget, rng):
    """Each round pairs neighbours in the TrueSkill standings, drawn from their ratings."""
    n = len(chances)
    mean, variance = np.full(n, _TRUESKILL.mu), np.full(n, _TRUESKILL.sigma**2)
    rounds = max(budget // (n // 2), 1)
    for number in range(rounds):
        standings = np.argsort(rng.normal(mean, np.sqrt(variance)))
        a, b = standings[n % 2 * (number % 2) :][: n // 2 * 2].reshape(-1, 2).T
        won = rng.random(len(a)) < chances[a, b]
        _rate(mean, variance, np.where(won, a, b), np.where(won, b, a))
    return np.argsort(-mean)[:k], rounds * (n // 2), rounds


def quick_select(chances, k, epsilon, delta, rng):
    """Ren, Liu and Shroff's ε-quick-select, from its description. A pivot's duels share rounds."""
    items, top, votes, rounds = rng.permutation(len(chances)), [], 0, 0
    while 0 < k < len(items):
        n, pivot, others = len(items), items[0], items[1:]
        side, took = _duels(chances[others, pivot], epsilon / 2, delta / (n * (n - 1)), rng)
        votes, rounds, delta = votes + took.sum(), rounds + took.max(), delta * (n - 1) / n
        above, level, below = others[side > 0], [pivot, *others[side == 0]], others[side < 0]
        if len(above) > k:
            items = above
        else:
            taken = [*above, *level][:k]
            top, k, items = top + taken, k - len(taken), below
    return np.array([*top, *items[:k]]), votes, rounds


def _duels(chances, margin, delta, rng):
    """Whether each item is above the pivot (1), level (0) or below (-1), and its votes."""
    steps = np.arange(1, np.ceil(2 / margin**2 * np.log(4 / delta)) + 1)
    lead = (rng.random((len(chances), len(steps))) < chances[:, None]).cumsum(1) / steps - 0.5
    radius = np.sqrt(np.log(np.pi**2 * steps**2 / (3 * delta)) / (2 * steps))
    radius[-1] = min(radius[-1], margin / 2)
    clear = np.abs(lead) > radius
    stop = np.where(clear.any(1), clear.argmax(1), len(steps) - 1)
    return (np.sign(lead) * clear)[np.arange(len(chances)), stop], stop + 1
