"""A proof within one round: every pair is asked, and a share of the votes picks the set."""

import numpy as np
from msgspec import Struct, structs
from scipy.special import ndtri

from topk_engine.adaptive.beliefs import Beliefs
from topk_engine.adaptive.bets import Bets
from topk_engine.adaptive.proving import Proving
from topk_engine.adaptive.routes import IMPOSSIBLE, MOST_DIRECT_PAIRS
from topk_engine.adaptive.verifier import Verifier
from topk_engine.adaptive.wagering import bets_on
from topk_engine.arrays import Bools
from topk_engine.cost import all_pairs
from topk_engine.job import Job
from topk_engine.votes import Round, Tally

_LEVEL_PAIRS = 6  # how many pairs around the k-th place are taken to be level
_RISK = 0.08  # that one of so many does not pass
_SPARE_NATS = 0.5
_VOTES_TO_CHOOSE = 40.0  # for each item, times 1/ε²
_FEWEST_REPEATS = 12  # with fewer, no claim is worth the votes that it hides


class Sizes(Struct, frozen=True, eq=False):
    repeats: int  # of each pair
    shown: float  # the share of the votes that picks the set
    tolerance: float
    active: Bools  # when the round was asked; later withdrawals may depend on the hidden votes


def sizes(job: Job) -> Sizes | None:
    """None if the job's limits leave too few votes for every pair."""
    settings, n = job.settings, int(job.active.sum())
    if all_pairs(n) > MOST_DIRECT_PAIRS:
        return None
    level_pairs = min(settings.k * (n - settings.k), _LEVEL_PAIRS)
    reach = np.sqrt(2 * (_SPARE_NATS - np.log(settings.delta))) - ndtri(_RISK / level_pairs)
    to_prove = reach**2 / 4
    to_choose = min(_VOTES_TO_CHOOSE / (n - 1), to_prove / 3)
    wanted = int(np.ceil((to_prove + to_choose) / settings.epsilon**2))
    repeats = min(wanted, (settings.budget or wanted * n * n) // all_pairs(n))
    repeats = min(repeats, settings.max_per_pair or repeats)
    if repeats < min(wanted, _FEWEST_REPEATS):
        return None
    tolerance = min(settings.epsilon * np.sqrt(wanted / repeats), max(settings.epsilon, 0.4))
    return Sizes(repeats, to_choose / (to_prove + to_choose), float(tolerance), job.active)


def every_pair(job: Job, repeats: int) -> Round:
    items = np.flatnonzero(job.active)
    a, b = (items[side] for side in np.triu_indices(len(items), 1))
    return Round.of(a, b, np.minimum(repeats, job.room(a, b)))


def prove(job: Job, verifier: Verifier, size: Sizes, rng: np.random.Generator) -> None:
    def plan(shown: Tally) -> Bets:
        # The planner's view: the shown votes are in, and one round is still to come.
        view = structs.replace(job, votes=shown, rounds=0, pairs=None, active=size.active)
        view.settings = structs.replace(job.settings, max_per_pair=None)
        proving = Proving(Beliefs(view), verifier, size.tolerance)
        if proving.best.claims.cost >= IMPOSSIBLE:
            return Bets.empty()
        stake = min(attempt.proof.stake for attempt in proving.commit(rng))
        hidden = every_pair(view, int(size.repeats * (1 - size.shown)))
        direct_only = np.outer([-np.inf, 1, 1], np.full(len(hidden.first), -np.log(stake)))
        return bets_on(proving, hidden, direct_only)

    verifier.record_in_two(job.votes, size.shown, rng, plan)
