"""How many samples a live pair has after each round of a race."""

from math import ceil, log

from topk_engine.job import Job
from topk_engine.settings import Settings

DEFAULT_N_MAX = 10_000
DEFAULT_ROUNDS = 40
PLANNED_ROUNDS = 20  # more would save few votes, so they are kept for those that go missing
DEFAULT_GROWTH = 1.5  # reaches the default n_max in about 13 rounds


def most_samples(settings: Settings) -> int:
    """The caller's n_max, or else the default, lowered to what the other limits let a pair get."""
    if settings.n_max is not None:
        return settings.n_max
    n_max = min(DEFAULT_N_MAX, settings.max_per_pair or DEFAULT_N_MAX)
    if settings.samples_per_round and settings.max_rounds:
        return min(n_max, settings.samples_per_round * settings.max_rounds)
    return n_max


def rounds_needed(settings: Settings) -> int:
    """To reach n_max. Without `samples_per_round`, rounds grow to fit any limit."""
    n_max = most_samples(settings)
    return ceil(n_max / (settings.samples_per_round or n_max))


def round_limit(settings: Settings) -> int:
    own = rounds_needed(settings) if settings.samples_per_round else DEFAULT_ROUNDS
    return settings.max_rounds or own


def next_level(level: int, goal: int, job: Job) -> int:
    """The samples that a live pair should have after the next round, on its way to `goal`.

    Levels grow by a constant ratio, so a pair overshoots what it needed by at most that ratio.
    """
    settings = job.settings
    if settings.samples_per_round:
        return min(level + settings.samples_per_round, goal)
    rounds_left = min(job.rounds_left, PLANNED_ROUNDS - job.rounds)
    if rounds_left <= 1:
        return goal
    # With fewer samples than this the radius is over 0.35, and an interval says little.
    useful = 4 * log(2 * job.n**2 * most_samples(settings) / settings.delta)
    base = max(level, useful)
    growth = (goal / base) ** (1 / rounds_left)
    if settings.max_rounds is None:
        growth = max(growth, DEFAULT_GROWTH)
    return min(max(ceil(base * growth), level + 1), goal) if goal > base else goal
