"""The only code that decides what `adaptive` claims. It uses no model.

A proof commits to a set S and takes a stake α out of δ. For each outsider j and member i it keeps
the wealth of three groups of bets, all placed after the commitment and before their votes:

    direct[j, i]   j against i: that j's chance is below ½ + tolerance
    anchor[j]      j against other outsiders: that j's chance is below ½
    anchor[i]      i against other members: that their chance is below ½

It holds once direct[j, i] · anchor[j] · anchor[i] ≥ 1/α for every j and i.

Suppose that S is wrong. Under SST its best outsider beats its worst member by the widest margin,
no outsider beats that j, and no member loses to that i. So every bet of this one pair is a bad
one, on votes of its own. Their product is a supermartingale, and reaches 1/α with probability at
most α. The pair was fixed before the votes, so no union over pairs is paid. Without SST no anchor
bet is placed, and the same holds for the pair with the widest margin.

Stakes sum to at most δ, so all claims together are false with probability at most δ.
docs/guarantee.md has the argument in full, with late votes and items that come and go.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field, structs

from topk_engine.adaptive.bets import Bets, Winnings, until_goals, winnings
from topk_engine.arrays import Bools, Floats, Ints
from topk_engine.votes import Tally, pair_keys, totals


class Proof(Struct, frozen=True, eq=False):
    members: Ints
    stake: float
    first_bet: int  # the bets before this one are older than the commitment
    known: int  # items from this index on were added later
    absent: Ints  # withdrawn earlier; an item withdrawn later must still be proved

    def outside(self, n: int) -> Bools:
        outside = np.ones(n, bool)
        outside[self.members] = outside[self.absent] = False
        return outside


class Evidence(NamedTuple):
    """A proof's log wealth. A pair that is not listed has had no direct bet."""

    anchor: Floats  # by item
    outsider: Ints
    member: Ints
    direct: Floats


class Verifier(Struct, eq=False):
    k: int
    epsilon: float
    unspent: float  # what is left of δ
    trusts_sst: bool
    proofs: list[Proof] = field(default_factory=list)
    bets: Bets = field(default_factory=Bets.empty)
    outcomes: Ints = field(default_factory=lambda: np.zeros((3, 0), np.int64))
    round_ends: list[int] = field(default_factory=lambda: [0])  # positions in `bets`

    def commit(self, members: Ints, stake: float, active: Bools) -> Proof:
        members = np.unique(members)
        if len(members) != self.k or not 0 < stake <= self.unspent:
            raise ValueError(f"cannot stake {stake} of {self.unspent} on {len(members)} items")
        self.unspent -= stake
        proof = Proof(members, stake, self.round_ends[-1], len(active), np.flatnonzero(~active))
        self.proofs.append(proof)
        return proof

    def open_round(self, bets: Bets) -> None:
        if len(np.unique(pair_keys(bets.underdog, bets.favourite))) < len(bets.underdog):
            raise ValueError("two bets on one pair would use its votes twice")
        bets = structs.replace(bets, anchored=bets.anchored & self.trusts_sst)
        self.bets = self.bets.followed_by(bets)
        self.outcomes = np.pad(self.outcomes, ((0, 0), (0, len(bets.underdog))))
        self.round_ends.append(len(self.bets.underdog))

    def record(self, votes: Tally, round_number: int, rng: np.random.Generator) -> None:
        """Votes settle only the bets of the round that asked for them, however late they come."""
        rows = slice(self.round_ends[round_number - 1], self.round_ends[round_number])
        bets = self.bets.part(rows)
        new = np.array(votes.between(bets.underdog, bets.favourite))
        self.outcomes[:, rows] = until_goals(bets, self.outcomes[:, rows], new, self.epsilon, rng)

    def record_in_two(
        self, votes: Tally, share: float, rng: np.random.Generator, plan: Callable[[Tally], Bets]
    ) -> None:
        """Shows `plan` a random share of a round's votes, and settles its bets on the rest."""
        counts = np.array([votes.first_wins, votes.second_wins, votes.ties])
        shown = rng.binomial(counts, share)
        self.open_round(plan(Tally.merged(Tally(votes.first, votes.second, *shown))))
        self.record(
            Tally(votes.first, votes.second, *(counts - shown)), len(self.round_ends) - 1, rng
        )

    def winnings(self, tolerance: float) -> Winnings:
        return winnings(self.bets, self.outcomes, tolerance)

    def evidence(self, proof: Proof, won: Winnings, n: int, lean_on_sst: bool = True) -> Evidence:
        fresh = slice(proof.first_bet, None)
        underdog, favourite = self.bets.underdog[fresh], self.bets.favourite[fresh]
        outside, inside = proof.outside(n), np.zeros(n, bool)
        inside[proof.members] = True
        # The outsider that makes a set wrong may lose to one that was added after it.
        not_newer = favourite < np.maximum(underdog, proof.known)
        both_out = outside[underdog] & outside[favourite] & not_newer
        both_in = inside[underdog] & inside[favourite]
        owner = np.where(both_in, favourite, underdog)
        anchor = totals(owner, won.anchor[fresh] * (both_in | both_out), n)
        if not (lean_on_sst and self.trusts_sst):
            # Losses stay: dropping them after seeing them would give the proof a second chance.
            anchor = np.minimum(anchor, 0)
        up, down = outside[underdog] & inside[favourite], inside[underdog] & outside[favourite]
        keys = np.append(underdog[up] * n + favourite[up], favourite[down] * n + underdog[down])
        pairs, group = np.unique(keys, return_inverse=True)
        direct = np.append(won.on_underdog[fresh][up], won.on_favourite[fresh][down])
        return Evidence(anchor, pairs // n, pairs % n, totals(group, direct, len(pairs)))

    def usable(self, tolerance: float, active: Bools) -> list[Proof]:
        """The proofs that may speak of this tolerance.

        Adding an item can widen the widest margin, so a proof that lived through an addition is
        tested at ε alone, and no proof below ε.
        """
        return [
            proof
            for proof in self.proofs
            if active[proof.members].all()
            and tolerance >= self.epsilon
            and (tolerance == self.epsilon or proof.known == len(active))
        ]

    def holding(self, tolerance: float, active: Bools, lean_on_sst: bool = True) -> list[Proof]:
        """The proofs that show their set to be optimal within `tolerance`."""
        if not (proofs := self.usable(tolerance, active)):
            return []
        won = self.winnings(tolerance)
        return [p for p in proofs if _covers(p, self.evidence(p, won, len(active), lean_on_sst))]


def _covers(proof: Proof, evidence: Evidence) -> bool:
    """Whether every pair of an outsider and a member has enough, without listing the pairs."""
    anchor, outsider, member, direct = evidence
    lacking = -np.log(proof.stake) - anchor
    if not (anchor[member] + direct >= lacking[outsider]).all():
        return False
    # Each pair that anchors alone leave short must be among those just checked.
    short = np.searchsorted(np.sort(anchor[proof.members]), lacking[proof.outside(len(anchor))])
    return bool(short.sum() == (anchor[member] < lacking[outsider]).sum())
