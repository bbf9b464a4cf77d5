"""Algorithm 5, Eliminate: find the items that beat one anchor, in at most r rounds.

Call an item good if it leads the anchor by γ + η, and bad if it leads by less than γ - η. If at
most k' items are not bad, then but for chance δ the answer holds every good item and no bad one.

Let l = log^(r-1) s, and let each lead be out by η in a given direction with chance at most
δ/(4k'l). Then but for δ/4 no good item falls below γ, and by Markov's inequality but for δ/4 at
most s/l bad ones reach it. So the best k' + s/l hold all the good, with δ/2 left to spend.
"""

from math import ceil, log

import numpy as np
from msgspec import Struct, structs

from topk_engine.arrays import Ints
from topk_engine.cost import Cost
from topk_engine.published.calls import Call, Comparisons, Observed, hoeffding
from topk_engine.published.draws import Outlook


def iterated_log(s: float, r: int) -> float:
    for _ in range(r):
        s = max(log(s), 1)
    return s


class Funnel(Struct, frozen=True, kw_only=True):
    """The numbers of a call to Eliminate. No vote changes them."""

    s: int  # items left
    r: int
    delta: float
    gamma: float
    eta: float
    k_prime: float

    @classmethod
    def for_tolerance(
        cls, s: int, r: int, epsilon: float, delta: float, k_prime: float
    ) -> "Funnel":
        """Keeps the items that lead by 2ε/3, and drops those that lead by less than ε/3."""
        return cls(s=s, r=r, delta=delta, gamma=epsilon / 2, eta=epsilon / 6, k_prime=k_prime)

    @property
    def times(self) -> int:
        logs = iterated_log(self.s, self.r) + log(8 * self.k_prime / self.delta)
        return ceil(2 / self.eta**2 * logs)

    @property
    def enough(self) -> int:
        return hoeffding(self.eta, self.k_prime * iterated_log(self.s, self.r - 1), self.delta / 4)

    def narrowed(self) -> "Funnel":
        kept = min(ceil(self.k_prime + self.s / iterated_log(self.s, self.r - 1)), self.s)
        r = 1 if kept <= 2 * self.k_prime else self.r - 1
        return structs.replace(self, s=kept, r=r, delta=self.delta / 2)

    def cost(self, outlook: Outlook) -> Cost:
        # The anchor is not compared with itself, but may have dropped out of the items left.
        first = Cost.of_round(self.s if outlook is Outlook.HIGH else self.s - 1, self.times)
        return first if self.r == 1 else first.then(self.narrowed().cost(outlook))


class Eliminate(Call, kw_only=True):
    items: Ints
    anchor: Ints  # one item
    funnel: Funnel

    def comparisons(self) -> list[Comparisons]:
        return [
            Comparisons(
                these=self.anchor,
                those=self.items,
                times=self.funnel.times,
                enough=self.funnel.enough,
                anchored=True,
            )
        ]

    def advance(self, seen: Observed, rng: np.random.Generator) -> None:
        (leads,) = seen.leads(self.anchor, self.items)
        if self.funnel.r == 1:
            self.items = self.answer = self.items[leads >= self.funnel.gamma]
        else:
            self.funnel = self.funnel.narrowed()
            self.items = np.sort(self.items[np.argsort(-leads, kind="stable")[: self.funnel.s]])
