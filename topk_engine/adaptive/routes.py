"""The cheapest way to finish a proof: which items go through an anchor, and which pairs meet."""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from topk_engine.adaptive.beliefs import Beliefs, Forecast, log_odds_margin
from topk_engine.adaptive.claims import Claims
from topk_engine.adaptive.verifier import Evidence, Proof
from topk_engine.arrays import Bools, Floats, Ints

IMPOSSIBLE = 1e18  # the cost of a claim that cannot pass
MOST_DIRECT_PAIRS = 4_000_000
_BLOCK_SIDE = 500  # of the pairs that are weighed one by one; items beyond take an anchor
_OVERSHOOT = 0.7  # nats lost to whole votes and whole rounds
_CAUTION = 0.5
_BENEFIT_OF_DOUBT = 0.55
_LEAST_GAP = 0.2  # of a level pair's; a narrower one takes over 25 times its votes
_BEST_CASE = 1.5  # standard deviations
_ANCHOR_CAUTION = 1.0
_ANCHORS, _ANCHORS_IF_LIMITED = 2, 24
_CLEAR_LEAD = 0.5  # of the tolerance
_CLEAR_OF_MISFIT = 3.0  # standard deviations


class _Prices(NamedTuple):
    gap: Floats
    gap_sd: Floats
    per_nat: Floats


class Router:
    def __init__(self, beliefs: Beliefs, tolerance: float, use_anchors: bool) -> None:
        self._beliefs, self._tolerance, self._use_anchors = beliefs, tolerance, use_anchors
        self._level_gap = 2 * tolerance / float(np.sqrt(beliefs.noise))

    def is_clear(self, lead: Floats) -> Bools:
        """Real preferences bend SST among near equals, so only a clear lead is left to anchors."""
        margin = log_odds_margin(self._tolerance)
        beyond_misfit = _CLEAR_OF_MISFIT * np.sqrt(self._beliefs.misfit) - margin
        return np.asarray(lead >= max(_CLEAR_LEAD * margin, beyond_misfit))

    def direct_prices(self, outsiders: Ints, members: Ints) -> _Prices:
        return self._prices(self._beliefs.forecast(outsiders[:, None], members), self._tolerance)

    def claims(self, proof: Proof, evidence: Evidence) -> Claims:
        n, scores, anchor = self._beliefs.job.n, self._beliefs.scores, evidence.anchor
        needed = -np.log(proof.stake)
        outsiders = np.flatnonzero(proof.outside(n))
        outsiders = outsiders[np.argsort(-scores[outsiders], kind="stable")]
        members = proof.members[np.argsort(scores[proof.members], kind="stable")]
        rows, columns = self._block(outsiders, members)
        partner, through = self._anchors(outsiders, members, np.append(rows, columns))

        position = np.full(n, -1)
        position[rows], position[columns] = np.arange(len(rows)), np.arange(len(columns))
        j, i = position[evidence.outsider], position[evidence.member]
        in_block = (j >= 0) & (i >= 0)
        need = needed - anchor[rows, None] - anchor[columns]
        need[j[in_block], i[in_block]] -= evidence.direct[in_block]
        lost = np.zeros(n)
        for side in evidence.outsider, evidence.member:
            np.minimum.at(lost, side[~in_block], evidence.direct[~in_block])

        direct, room = self.direct_prices(rows, columns), self._room(rows[:, None], columns)
        price = np.where(_cost(need, direct.per_nat) > 1.5 * room, IMPOSSIBLE, direct.per_nat)
        gain = np.zeros(n)  # the nats that each item is to get from its anchor
        gain[columns] = _member_gains(need, price, through.per_nat[rows], through.per_nat[columns])
        far = members[len(columns) :]
        gain[far] = (needed - anchor[far] - anchor[rows].min() - lost[far]).clip(0)

        need = need - gain[columns]
        row_need, row_cost = need.max(1), _cost(need, price)
        anchored = _cost(row_need, through.per_nat[rows]) < row_cost.sum(1)
        gain[rows[anchored]] = row_need[anchored]
        far = outsiders[len(rows) :]
        gain[far] = (needed - anchor[far] - (anchor + gain)[members].min() - lost[far]).clip(0)

        meet = (row_cost > 0) & ~anchored[:, None]
        j, i = np.nonzero(meet)
        items = np.flatnonzero(gain > 0)
        is_member = np.isin(items, members)
        return Claims(
            item=np.append(rows[j], np.where(is_member, partner[items], items)),
            opponent=np.append(columns[i], np.where(is_member, items, partner[items])),
            anchored=np.arange(len(j) + len(items)) >= len(j),
            nats=np.append(need[meet], gain[items]),
            gap=np.append(direct.gap[meet], through.gap[items]),
            gap_sd=np.append(direct.gap_sd[meet], through.gap_sd[items]),
            level_gap=self._level_gap,
            cost=float(row_cost[meet].sum() + _cost(gain, through.per_nat).sum()),
        )

    def _prices(self, forecast: Forecast, tolerance: float) -> _Prices:
        (chance, sd), threshold = forecast, 0.5 + tolerance
        noise = self._beliefs.noise_at(chance)
        rate = rel_entr(chance, threshold) + rel_entr(1 - chance, 1 - threshold)
        gap = np.sign(threshold - chance) * np.sqrt(2 * np.maximum(rate, 0) / noise)
        gap_sd = sd / np.sqrt(noise * chance * (1 - chance))
        # A gap that is merely unknown may well be wide, or can be abandoned early.
        least = np.maximum(_BENEFIT_OF_DOUBT * gap_sd, _LEAST_GAP * self._level_gap / 2)
        per_nat = 2 / np.maximum(gap - _CAUTION * gap_sd, least) ** 2
        hopeless = gap + _BEST_CASE * gap_sd < _LEAST_GAP * self._level_gap
        return _Prices(gap, gap_sd, np.where(hopeless, IMPOSSIBLE, per_nat))

    def _block(self, outsiders: Ints, members: Ints) -> tuple[Ints, Ints]:
        pairs = _BLOCK_SIDE**2 if self._use_anchors else MOST_DIRECT_PAIRS
        columns = members[: max(int(np.sqrt(pairs)), pairs // len(outsiders))]
        return outsiders[: pairs // len(columns)], columns

    def _room(self, a: Ints, b: Ints) -> Ints:
        job = self._beliefs.job
        return job.room(a, b) * (job.active[a] & job.active[b])

    def _anchors(self, outsiders: Ints, members: Ints, in_block: Ints) -> tuple[Ints, _Prices]:
        """Each item's best anchor: a strong outsider for outsiders, a weak member for members."""
        beliefs, n = self._beliefs, self._beliefs.job.n
        partner = np.zeros(n, np.int64)
        found = _Prices(np.zeros(n), np.zeros(n), np.full(n, IMPOSSIBLE))
        if not self._use_anchors:
            return partner, found
        has_no_choice = np.ones(n, bool)
        has_no_choice[in_block] = False
        count = _ANCHORS_IF_LIMITED if beliefs.job.limits_pairs else _ANCHORS
        for items, rival, sign in (outsiders, members[0], 1), (members, outsiders[0], -1):
            strength = sign * beliefs.scores[items] - _ANCHOR_CAUTION * beliefs.sd[items]
            anchors = items[np.argsort(np.where(beliefs.job.active[items], -strength, np.inf))]
            underdog, favourite = (items[:, None], anchors[:count])[::sign]
            gap, gap_sd, per_nat = self._prices(beliefs.forecast(underdog, favourite), 0.0)
            lead = sign * (beliefs.scores[rival] - beliefs.scores[items])
            usable = (self.is_clear(lead) | has_no_choice[items])[:, None]
            usable = usable & (beliefs.scores[underdog] <= beliefs.scores[favourite])
            room = self._room(underdog, favourite)
            # An anchor with little room is still of use, as the next round can take another.
            per_nat = np.where(usable & (room > 0), per_nat * (1 + (room < per_nat)), IMPOSSIBLE)
            best = per_nat.argmin(1)
            partner[items] = anchors[best]
            for column, values in zip(found, (gap, gap_sd, per_nat), strict=True):
                column[items] = values[np.arange(len(items)), best]
        return partner, found


def _member_gains(need: Floats, price: Floats, row_price: Floats, column_price: Floats) -> Floats:
    """The weakest few members meet outsiders directly. The others get their need from an anchor."""
    by_meeting = _cost(need, price).cumsum(1)
    by_anchor = _cost(np.maximum.accumulate(need, axis=1), row_price[:, None])
    meets = by_meeting <= by_anchor
    column_cost = _cost((need * meets[:, :1]).max(0), column_price)
    rest = np.append(column_cost[:0:-1].cumsum()[::-1], 0)
    last = int((np.minimum(by_meeting, by_anchor).sum(0) + rest).argmin())
    need = need * meets[:, last, None]
    gain = need.max(0).clip(0)
    gain[: last + 1] = 0
    return np.where(_cost(gain, column_price) < _cost(need, price).sum(0), gain, 0)


def _cost(nats: Floats, per_nat: Floats) -> Floats:
    return np.where(nats > 0, (nats + _OVERSHOOT) * per_nat, 0)
