"""One seed's split of a log into votes to replay and votes to score the answers on."""

import numpy as np
from scipy.special import expit

from topk_engine import Tally
from topk_engine.arrays import Ints
from topk_replay.fitting import best_first, fit_tally
from topk_replay.log import VoteLog
from topk_replay.replaying.voters import LogVoters, uniform_round
from topk_replay.splits import draw_share, ways_to_split

_MOST_COMPARED = 2000  # items on each side, evenly spaced by score
_SPLIT, _VOTERS, _UNIFORM = range(3)  # separate random streams


class Trial:
    def __init__(
        self, log: VoteLog, k: int, holdout: float, once: bool, seed: int, keep_pairs: bool
    ) -> None:
        """With `keep_pairs`, a pair that would lose all its votes has none held out."""
        self.seed = seed
        self._log, self._k, self._once = log, k, once
        held = draw_share(log, ways_to_split(log)[0], holdout, self._rng(_SPLIT))
        if keep_pairs:
            lost = ~held.rest(log).votes.any(1)
            held.votes[lost], held.mass[lost] = 0, 0
        self._pool, self._judge = held.rest(log), held.scores(log)
        self.usable = bool(held.votes.any() and self._pool.votes.any() and k < log.n)

    def voters(self) -> LogVoters:
        return LogVoters(self._log, self._pool, self._once, self._rng(_VOTERS))

    def score(self, top: Ints) -> float:
        """How often a chosen item beats one left out, by a fit to the held-out votes alone."""
        chosen, rest = (
            np.sort(side)[:: len(side) // _MOST_COMPARED + 1]
            for side in (self._judge[top], np.delete(self._judge, top))
        )
        return float(expit(chosen[:, None] - rest).mean())

    def score_of_fit(self, votes: Tally) -> float:
        """The score of the top k by a Bradley-Terry fit to these votes."""
        return self.score(best_first(fit_tally(self._log.n, votes).scores)[: self._k])

    def uniform_score(self, votes: int) -> float:
        voters = self.voters()
        asked = uniform_round(voters.pairs, votes, self._rng(_UNIFORM))
        return self.score_of_fit(Tally(asked.first, asked.second, *voters.answer(asked)))

    def pool_score(self) -> float:
        return self.score(best_first(self._pool.scores(self._log))[: self._k])

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([stream, self.seed])
