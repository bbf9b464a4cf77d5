"""Items that are withdrawn or added while a selection runs."""

import numpy as np
import pytest
from scipy.stats import binom

from topk_engine import InvalidInput, Selection
from topk_engine import simulation as sim


def margin_among(voters, result):
    top = np.array([int(item) for item in result.top_k])
    rest = np.setdiff1d([int(item) for item in result.estimates.items], top)
    return voters.chance(rest[:, None], top).max(initial=0) - 0.5


@pytest.mark.parametrize("when", [1, 3, 5])
def test_the_answer_follows_a_withdrawn_leader_and_an_added_champion(when):
    rng = np.random.default_rng(when)
    voters = sim.from_scores(np.append(np.linspace(1, -1, 20), 3))
    selection = Selection(voters.items[:20], k=2)
    while (asked := selection.ask()) is not None:
        if asked.number == when:
            selection.withdraw(["0"])
            selection.add(["20"], prior_scores=[1.0])
        elif asked.number > when:
            assert 0 not in asked.first
        selection.tell(*sim.vote(voters, asked, rng))
    result = selection.result()
    assert (result.certified, result.top_k[0], selection.withdrawn) == (True, "20", ["0"])
    assert "0" not in result.estimates.items
    assert margin_among(voters, result) < 0.1


def test_withdrawing_all_but_the_unluckiest_rival_gains_nothing():
    """Each of 15 rivals beats item 0 by ε, and the caller keeps whichever did worst against it."""
    rng, runs, delta, false = np.random.default_rng(0), 60, 0.1, 0
    voters = sim.from_scores(np.append(0, np.full(15, np.log(1.5))))
    for seed in range(runs):
        selection = Selection(voters.items, 1, delta=delta, max_rounds=6, seed=seed)
        verifier, wealth = selection._strategy.verifier, np.zeros(16)
        # Fixed votes lure the planner into a proof for item 0; from then on they are real.
        while (asked := selection.ask()) is not None and not verifier.proofs:
            selection.tell(*sim.vote(sim.from_scores(np.eye(16)[0] * 0.3), asked, rng))
        first_wins, second_wins, _ = votes = sim.vote(voters, asked, rng)
        selection.tell(*votes)
        np.add.at(wealth, asked.second, (0.6 * first_wins - 0.4 * second_wins) * (asked.first == 0))
        kept = str(1 + wealth[1:].argmax())
        selection.withdraw([item for item in voters.items[1:] if item != kept])
        result = sim.run(selection, voters, rng)
        false += result.certified and result.top_k == ["0"]
    assert false <= binom.ppf(0.99, runs, delta)


def test_withdrawing_down_to_k_ends_the_selection():
    selection = Selection(list("abc"), k=2)
    selection.withdraw(["b"])
    assert selection.ask() is None
    assert sorted(selection.result().top_k) == ["a", "c"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda selection: selection.withdraw(["a", "z"]), "'z' is not an item"),
        (lambda selection: selection.withdraw(["a", "b"]), "fewer than k"),
        (lambda selection: selection.add(["d", "a"]), "duplicate item id 'a'"),
        (lambda selection: selection.add(["d"], prior_scores=[1, 2]), "needs 1 values"),
    ],
)
def test_a_bad_change_changes_nothing(change, cause):
    selection = Selection(list("abc"), k=2)
    before = selection.save()
    with pytest.raises(InvalidInput, match=cause):
        change(selection)
    assert selection.save() == before


def test_estimates_take_in_an_item_added_since_they_were_last_read():
    selection = Selection(list("abc"), k=1, prior_scores=[1, 2, 3])
    assert selection.result().estimates.items == list("cba")
    selection.add(["d"], prior_scores=[4])
    assert selection.result().estimates.items == list("dcba")
