"""Simulated voters with known preferences, for forecasts, demos, tests and benchmarks.

Every model shuffles its items, so an index says nothing about an item's rank.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from topk_engine.arrays import Floats, Ints
from topk_engine.result import Result
from topk_engine.selection import Selection
from topk_engine.votes import Round

_SST_LEVELS = 512


@dataclass(frozen=True)
class Preferences:
    """`chance(a, b)` is how often items a beat items b, a tie counting half. It broadcasts."""

    n: int
    chance: Callable[[Ints, Ints], Floats]

    @property
    def items(self) -> list[str]:
        """Ids for a `Selection`: each is its item's index."""
        return [str(index) for index in range(self.n)]

    def matrix(self) -> Floats:
        everyone = np.arange(self.n)
        return self.chance(everyone[:, None], everyone)

    def margin(self, top: Iterable[str | int]) -> float:
        """The most by which an outsider beats a member. `top` is ε-optimal if that is below ε."""
        members = np.array([int(item) for item in top])
        outsiders = np.setdiff1d(np.arange(self.n), members)
        worst = max(self.chance(outsiders, member).max(initial=0) for member in members[:, None])
        # Rounded, so that a lead of exactly ε does not pass for less.
        return round(float(worst) - 0.5, 12)


def from_matrix(chances: Floats) -> Preferences:
    return Preferences(len(chances), lambda a, b: chances[a, b])


def from_scores(scores: Floats, link: Callable[[Floats], Floats] = expit) -> Preferences:
    """Preferences that depend on the difference of two scores; Bradley-Terry by default."""
    return Preferences(len(scores), lambda a, b: link(scores[a] - scores[b]))


def bradley_terry(n: int, rng: np.random.Generator, spread: float = 1.0) -> Preferences:
    return from_scores(rng.normal(0, spread, n))


def thurstone(n: int, rng: np.random.Generator, spread: float = 0.6) -> Preferences:
    """The default spread makes votes about as noisy as in `bradley_terry`."""
    return from_scores(rng.normal(0, spread, n), ndtr)


def constant_noise(n: int, rng: np.random.Generator, lead: float = 0.15) -> Preferences:
    """The better item wins with chance ½ + `lead`, however far apart the two are."""
    return from_scores(rng.permutation(n).astype(float), lambda gap: 0.5 + lead * np.sign(gap))


def random_sst(n: int, rng: np.random.Generator, most: float = 0.4) -> Preferences:
    """SST with no triangle inequality: two items can be far apart and both level with a third.

    Random spans of the ranking each get a lead of up to `most`, and an item beats another by the
    largest lead of the spans between them.
    """
    levels = min(n, _SST_LEVELS)
    better, worse = np.sort(rng.integers(levels, size=(2, 2 * levels)), axis=0)
    spans = np.zeros((levels, levels))
    spans[better, worse] = rng.uniform(0, most, len(better)) * (better < worse)
    leads = np.maximum.accumulate(np.maximum.accumulate(spans[::-1])[::-1], axis=1)
    return _in_groups(rng.permutation(n) * levels // n, leads)


def lower_bound(n: int, rng: np.random.Generator, epsilon: float = 0.1) -> Preferences:
    """Theorem 1 of Agarwal, Khanna and Patil: all pairs are level but one, which differs by ε."""
    leads = np.zeros((3, 3))
    leads[0, 2] = epsilon
    return _in_groups(rng.permutation(np.repeat(range(3), [1, n - 2, 1])), leads)


def four_groups(n: int, rng: np.random.Generator, k: int, epsilon: float = 0.1) -> Preferences:
    """Section 1.2 of the same paper: the top k beat group 2 by ε, and group 1 is level with both.

    Group 3, the rest, loses to all of them.
    """
    hidden = min(round(n ** (2 / 3)), (n - k) // 4)
    level = min(round(np.sqrt(k) * n ** (2 / 3)), (n - k) // 2)
    leads = np.zeros((4, 4))
    leads[0, 2] = epsilon
    leads[:3, 3] = min(2 * epsilon, 0.5)
    sizes = [k, level, hidden, n - k - level - hidden]
    return _in_groups(rng.permutation(np.repeat(range(4), sizes)), leads)


def _in_groups(group: Ints, leads: Floats) -> Preferences:
    """An item of group g beats one of a later group h with chance ½ + leads[g, h]."""
    chances = 0.5 + leads - leads.T
    return Preferences(len(group), lambda a, b: chances[group[a], group[b]])


def vote(
    preferences: Preferences,
    asked: Round,
    rng: np.random.Generator,
    tie_rate: float = 0.0,
    answer_rate: float = 1.0,
) -> tuple[Ints, Ints, Ints]:
    """A round's first wins, second wins and ties, as `Selection.tell` takes them.

    Ties leave each pair's chance as it is, so a lopsided pair has fewer than `tie_rate`.
    """
    chance = preferences.chance(asked.first, asked.second)
    answered = asked.repeats if answer_rate == 1 else rng.binomial(asked.repeats, answer_rate)
    ties = np.zeros_like(answered)
    if tie_rate:
        tie = np.minimum(tie_rate, 2 * np.minimum(chance, 1 - chance))
        ties = rng.binomial(answered, tie)
        chance = np.divide(chance - tie / 2, 1 - tie, out=chance.copy(), where=tie < 1).clip(0, 1)
    first_wins = rng.binomial(answered - ties, chance)
    return first_wins, answered - ties - first_wins, ties


def run(
    selection: Selection,
    preferences: Preferences,
    rng: np.random.Generator,
    tie_rate: float = 0.0,
    answer_rate: float = 1.0,
) -> Result:
    """Answers every round of a selection, to its end."""
    while (asked := selection.ask()) is not None:
        selection.tell(*vote(preferences, asked, rng, tie_rate, answer_rate))
    return selection.result()
