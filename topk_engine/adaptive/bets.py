"""The bets placed on pairs before their votes are cast, and what they have won since."""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from topk_engine.arrays import Bools, Floats, Ints, no_ints
from topk_engine.betting import log_wealth

# Each bet is an even mixture of five sizes, spread like the quantiles of a normal distribution.
_QUANTILES = np.array([-1.4, -0.53, 0.0, 0.53, 1.4])
_LOOKS = 10


class Bets(Struct, frozen=True, eq=False):
    """Bet sizes, one row for each pair. Any sizes are valid; good ones win faster."""

    underdog: Ints
    favourite: Ints
    anchored: Bools  # whether the bet against ½ is placed at all
    lean: Floats  # the size of that bet
    slack: Floats  # how much more to bet against ½ + tolerance
    width: Floats  # of each mixture
    most: Floats
    goals: Floats  # log wealths, one row for each of the three bets; see `until_goals`

    @classmethod
    def empty(cls) -> Self:
        lean = np.zeros(0)
        return cls(
            no_ints(), no_ints(), np.zeros(0, bool), lean, lean, lean, lean, np.zeros((3, 0))
        )

    def followed_by(self, more: "Bets") -> "Bets":
        columns = self.__struct_fields__
        return Bets(*(np.hstack([getattr(self, name), getattr(more, name)]) for name in columns))

    def part(self, rows: slice | Ints) -> "Bets":
        return Bets(*(getattr(self, name)[..., rows] for name in self.__struct_fields__))


class Winnings(NamedTuple):
    """The log wealth of each row's three bets."""

    anchor: Floats  # against "the underdog's chance is ½ or more"
    on_underdog: Floats  # against "the underdog's chance is ½ + tolerance or more"
    on_favourite: Floats  # the same for the favourite


def winnings(bets: Bets, outcomes: Ints, tolerance: float) -> Winnings:
    """`outcomes` holds the underdogs' wins, ties and losses, as three rows."""
    wins, ties, losses = outcomes

    def around(centre: Floats) -> Floats:
        sizes: Floats = centre[:, None] + bets.width[:, None] * _QUANTILES
        return sizes.clip(max=bets.most[:, None])

    return Winnings(
        log_wealth(wins, ties, losses, 0.5, around(bets.lean)) * bets.anchored,
        log_wealth(wins, ties, losses, 0.5 + tolerance, around(bets.slack + bets.lean)),
        log_wealth(losses, ties, wins, 0.5 + tolerance, around(bets.slack - bets.lean)),
    )


def until_goals(
    bets: Bets, before: Ints, new: Ints, tolerance: float, rng: np.random.Generator
) -> Ints:
    """The outcomes if new votes come in random order and each row stops once it meets its goals.

    Stopping is allowed at any time, so a bet that was far enough ahead halfway through a round
    need not risk the other half.
    """
    parts = rng.multinomial(new, np.full(_LOOKS, 1 / _LOOKS))
    # Axes: wins, ties and losses; look; row.
    paths = before[:, None] + np.moveaxis(np.pad(parts.cumsum(2), ((0, 0), (0, 0), (1, 0))), 2, 1)
    met: Bools = np.all(winnings(bets, paths, tolerance) >= bets.goals[:, None], axis=0)
    met[-1] = True
    return np.take_along_axis(paths, met.argmax(0)[None, None], axis=1)[:, 0]
