"""The verifier on its own, under planners that try to make it claim something false."""

import numpy as np
import pytest
from scipy.stats import binom

from topk_engine import Tally
from topk_engine.adaptive.bets import Bets, until_goals, winnings
from topk_engine.adaptive.verifier import Evidence, Proof, Verifier, _covers

EPSILON = 0.1


def bets_on(pairs, size=0.6, goal=np.inf):
    """Bets that the first of each pair loses."""
    underdog, favourite = np.array(pairs).T
    ones = np.ones(len(pairs))
    goals = np.full((3, len(pairs)), -np.inf)
    goals[1] = goal
    return Bets(underdog, favourite, ones > 0, size * ones, 0 * ones, 0 * ones, 9 * ones, goals)


def votes_on(pairs, wins, losses):
    first, second = np.array(pairs).T
    wins, losses = np.broadcast_to(wins, len(pairs)), np.broadcast_to(losses, len(pairs))
    return Tally.merged(Tally(first, second, wins, losses, 0 * wins))


class Table:
    def __init__(self, n, k=1, delta=0.05, rng=None, sst=True):
        self.verifier = Verifier(k, EPSILON, delta, sst)
        self.active = np.ones(n, bool)
        self.rng = rng or np.random.default_rng(0)

    def commit(self, *members, stake=None):
        self.verifier.commit(np.array(members), stake or self.verifier.unspent, self.active)

    def play(self, pairs, wins=0, losses=40, **bet):
        self.verifier.open_round(bets_on(pairs, **bet))
        self.late(len(self.verifier.round_ends) - 1, pairs, wins, losses)

    def late(self, round_number, pairs, wins=0, losses=40):
        self.verifier.record(votes_on(pairs, wins, losses), round_number, self.rng)

    def holds(self, tolerance=EPSILON, lean_on_sst=True):
        return bool(self.verifier.holding(tolerance, self.active, lean_on_sst))


def test_every_pair_of_an_outsider_and_a_member_needs_evidence():
    table = Table(4, k=2)
    table.commit(0, 1)
    table.play([(2, 0), (2, 1), (3, 0)])
    assert not table.holds()
    table.play([(3, 1)])
    assert table.holds(lean_on_sst=False)


def test_anchors_settle_an_outsider_and_a_member_but_only_under_sst():
    for sst in True, False:
        table = Table(4, k=2, sst=sst)
        table.commit(0, 1)
        table.play([(2, 1), (3, 2), (1, 0)])
        assert table.holds() == sst
        assert not table.holds(lean_on_sst=False)


def test_anchors_stop_counting_once_sst_is_doubted():
    table = Table(3)
    table.commit(0)
    table.play([(1, 0), (2, 1)])
    assert table.holds()
    table.verifier.trusts_sst = False
    assert not table.holds()


def test_lost_anchor_bets_still_count_once_sst_is_doubted():
    table = Table(3)
    table.commit(0)
    table.play([(1, 0), (2, 0), (2, 1)], wins=[0, 0, 40], losses=[40, 15, 0])
    table.verifier.trusts_sst = False
    assert not table.holds()


def test_losing_to_one_member_says_nothing_about_another():
    table = Table(3, k=2)
    table.commit(0, 1)
    table.play([(2, 0)], losses=10_000)
    assert not table.holds(0.49)


def test_votes_from_before_the_commitment_prove_nothing_even_if_they_come_late():
    table = Table(2)
    table.play([(1, 0)])
    table.commit(0)
    table.play([(1, 0)], losses=0)
    table.late(1, [(1, 0)], losses=10_000)
    assert not table.holds(0.49)
    table.late(2, [(1, 0)])
    assert table.holds()


def test_the_ledger_cannot_be_overdrawn():
    table = Table(3)
    table.commit(0, stake=0.04)
    for members, stake in ((1,), 0.02), ((1,), -0.01), ((1,), np.nan), ((1, 2), 0.001):
        with pytest.raises(ValueError, match="cannot stake"):
            table.commit(*members, stake=stake)
    assert len(table.verifier.proofs) == 1


def test_a_smaller_stake_needs_more_evidence():
    for stake, enough in (0.05, True), (0.01, False):
        table = Table(2)
        table.commit(0, stake=stake)
        table.play([(1, 0)], losses=12)  # 1.36^12 = 40
        assert table.holds() == enough


def test_a_pair_cannot_be_bet_on_twice_in_a_round():
    with pytest.raises(ValueError, match="twice"):
        Table(2).play([(1, 0), (0, 1)])


def test_withdrawing_an_item_does_not_excuse_its_proof():
    table = Table(3)
    table.commit(0, stake=0.04)
    table.play([(1, 0)])
    table.active[2] = False
    assert not table.holds()
    table.commit(0)
    table.play([(1, 0)])
    assert table.holds()
    table.active[0] = False
    assert not table.holds()


def test_an_added_item_needs_evidence_and_anchors_no_older_one():
    table = Table(2)
    table.commit(0)
    table.active = np.ones(3, bool)
    table.play([(2, 0), (1, 2)])
    assert not table.holds()
    table.play([(1, 0)])
    assert table.holds()
    assert not table.holds(0.2), "after an addition only the asked tolerance may be tested"
    table.active = np.ones(4, bool)
    assert not table.holds()
    table.play([(3, 2)])
    assert table.holds()


def test_coverage_agrees_with_listing_every_pair():
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(600):
        n = int(rng.integers(2, 8))
        members = rng.permutation(n)[: rng.integers(1, n)]
        proof = Proof(members, np.exp(-3), 0, n, np.zeros(0, int))
        outsiders = np.flatnonzero(proof.outside(n))
        anchor = rng.choice([-1.0, 0.0, 1.5, 4.0], n)
        met = rng.random((len(outsiders), len(members))) < 0.7
        direct = rng.choice([-2.0, 2.0, 6.0], met.shape, p=[0.05, 0.15, 0.8]) * met
        j, i = np.nonzero(met)
        verdict = _covers(proof, Evidence(anchor, outsiders[j], members[i], direct[met]))
        assert verdict == (anchor[outsiders, None] + anchor[members] + direct >= 3).all()
        verdicts.append(verdict)
    assert 100 < sum(verdicts) < 500


@pytest.mark.parametrize("tie_rate", [0, 0.5])
def test_a_bad_bet_that_stops_at_its_goal_gains_nothing_on_average(tie_rate):
    rng, rows = np.random.default_rng(2), 40_000
    bets = bets_on([(0, 1)] * rows, size=0.5, goal=1.0)
    chances = [0.6 - tie_rate / 2, tie_rate, 0.4 - tie_rate / 2]
    outcomes = np.zeros((3, rows), np.int64)
    for _ in range(2):
        outcomes = until_goals(bets, outcomes, rng.multinomial(20, chances, rows).T, EPSILON, rng)
    assert np.exp(winnings(bets, outcomes, EPSILON).on_underdog).mean() == pytest.approx(
        1, abs=0.03
    )
    assert outcomes.sum(0).min() < 40


def test_a_set_that_is_just_wrong_passes_no_more_often_than_its_stake():
    """Outsider 2 beats member 1 by exactly ε and all else is level, so every bet is nearly fair."""
    rng, runs, stake = np.random.default_rng(3), 500, 0.25
    pairs, chances = [(2, 1), (2, 3), (1, 0), (2, 0), (3, 0), (3, 1)], [0.6, 0.5, 0.5, 0, 0, 0]
    passed = 0
    for _ in range(runs):
        table = Table(4, k=2, delta=stake, rng=rng)
        table.commit(0, 1)
        for _ in range(8):
            wins = rng.binomial(10, chances)
            table.play(pairs, wins, 10 - wins, size=0.35)
            if table.holds():
                passed += 1
                break
    assert 0.3 * stake * runs < passed <= binom.ppf(0.99, runs, stake)


def test_a_set_picked_on_the_shown_votes_is_tested_on_the_others():
    """In a ring every choice is just wrong, and picking the luckiest item must not help."""
    rng, runs, stake, n = np.random.default_rng(4), 300, 0.2, 12
    ring = [(item, (item + 1) % n) for item in range(n)]
    passed = 0
    for _ in range(runs):
        table = Table(n, delta=stake, rng=rng)

        def plan(shown, table=table):
            wins, _, losses = shown.between(*np.array(ring).T)
            luckiest = ring[(wins - 1.5 * losses).argmin()]
            table.commit(luckiest[1])
            return bets_on([luckiest], size=0.45)

        wins = rng.binomial(100, np.full(n, 0.6))
        table.verifier.record_in_two(votes_on(ring, wins, 100 - wins), 0.5, rng, plan)
        passed += table.verifier.winnings(EPSILON).on_underdog[0] >= -np.log(stake)
    assert 0 < passed <= stake * runs
