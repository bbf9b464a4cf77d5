"""What `Selection` does whatever its strategy: input checks, limits and saved state."""

from pathlib import Path

import msgspec
import numpy as np
import pytest

from topk_engine import (
    AllowedPairs,
    Ending,
    InvalidInput,
    NewerFormat,
    Selection,
    Tally,
    WrongMoment,
)
from topk_engine.simulation import bradley_terry, from_scores, run, vote

ITEMS = list("abcde")


@pytest.mark.parametrize(
    ("field", "cause", "arguments"),
    [
        ("items", "got 0", {"items": []}),
        ("items", "list of ids", {"items": "abc"}),
        ("items", "duplicate item id 'a'", {"items": ["a", "b", "a"]}),
        ("items", r"items\[1\]", {"items": ["a", 2]}),
        ("items", "pairs in one round", {"items": map(str, range(5000)), "max_rounds": 1}),
        ("k", "from 1 to 5, got 0", {"k": 0}),
        ("k", "from 1 to 5, got 6", {"k": 6}),
        ("k", "whole number", {"k": 1.5}),
        ("epsilon", "got nan", {"epsilon": float("nan")}),
        ("epsilon", "below 0.5", {"epsilon": 0.5}),
        ("delta", "got 0", {"delta": 0}),
        ("delta", "got '0.05'", {"delta": "0.05"}),
        ("max_rounds", "at least 1", {"max_rounds": 0}),
        ("budget", "at least 1", {"budget": -1}),
        ("seed", "got -1", {"seed": -1}),
        ("strategy", "unknown strategy 'best'", {"strategy": "best"}),
        ("n_max", "no option", {"n_max": 100}),
        ("prior_scores", "needs 5 values", {"prior_scores": [1, 2]}),
        ("prior_scores", r"\[2\] must be finite", {"prior_scores": [1, 2, np.nan, 4, 5]}),
        ("prior_votes.second", "below 5", {"prior_votes": Tally([0], [5], [1], [1], [0])}),
        ("pairs.second", "differ", {"pairs": AllowedPairs([1], [1])}),
    ],
)
def test_bad_settings_name_their_field_and_cause(field, cause, arguments):
    with pytest.raises(InvalidInput, match=cause) as error:
        Selection(**{"items": ITEMS, "k": 2, **arguments})
    assert error.value.field == field


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("values", lambda wins: wins[1:]),
        ("whole number", lambda wins: -wins),
        ("whole number", lambda wins: wins / 7.3),
        ("finite", lambda wins: wins * np.nan),
        ("repeats", lambda wins: wins + 1),
        ("numbers", lambda wins: ["left"] * len(wins)),
    ],
)
def test_bad_votes_change_nothing(cause, spoil):
    selection = Selection(ITEMS, k=2)
    asked = selection.ask()
    before = selection.save()
    with pytest.raises(InvalidInput, match=cause):
        selection.tell(spoil(asked.repeats), 0 * asked.repeats)
    assert selection.save() == before


def test_calls_out_of_turn_are_refused():
    selection = Selection(ITEMS, k=2)
    with pytest.raises(WrongMoment, match="ask"):
        selection.tell([], [])
    with pytest.raises(WrongMoment, match="no round has closed"):
        selection.tell_late(Tally.empty(), 1)
    assert selection.ask() is selection.ask()
    selection.finish()
    assert selection.ask() is None
    assert selection.result().ending is Ending.CANCELLED
    with pytest.raises(WrongMoment, match="cancelled"):
        selection.add(["f"])


def test_a_round_cannot_be_changed_by_its_reader():
    with pytest.raises(ValueError, match="read-only"):
        Selection(ITEMS, k=2).ask().first[0] = 4


def test_extra_and_late_votes_count_up_to_the_budget():
    selection = Selection(ITEMS, k=2, budget=100)
    asked = selection.ask()
    selection.tell(asked.repeats, 0 * asked.repeats + 1, allow_extra=True)
    left = 100 - asked.size - len(asked.repeats)
    with pytest.raises(InvalidInput, match=f"{left} left in the budget"):
        selection.tell_late(Tally([0], [1], [left + 1], [0], [0]), 1)
    selection.tell_late(Tally([0], [1], [left], [0], [0]), 1)
    result = selection.result()
    assert (result.votes, result.rounds, result.ending) == (100, 1, Ending.BUDGET)


@pytest.mark.parametrize("items", [["a"], ITEMS])
def test_choosing_every_item_needs_no_vote(items):
    selection = Selection(items, k=len(items))
    assert selection.ask() is None
    result = selection.result()
    assert (sorted(result.top_k), result.certified, result.votes) == (items, True, 0)


def test_the_round_limit_can_be_lowered_but_not_raised():
    rng = np.random.default_rng(0)
    voters = bradley_terry(30, rng)
    selection = Selection(voters.items, k=3)
    selection.tell(*vote(voters, selection.ask(), rng))
    selection.limit_rounds(3)
    selection.limit_rounds(50)
    result = run(selection, voters, rng)
    assert result.certified
    assert result.rounds <= selection.round_limit == 4


@pytest.mark.parametrize("settings", [{}, {"max_rounds": 1}, {"budget": 900, "epsilon": 0.02}])
def test_saving_between_any_two_calls_changes_nothing(settings):
    def play(reload):
        rng = np.random.default_rng(1)
        voters = bradley_terry(12, rng)
        selection = reload(Selection(voters.items, 3, prior_scores=range(12), **settings))
        while (asked := selection.ask()) is not None:
            selection = reload(selection)
            selection.tell(*vote(voters, asked, rng, tie_rate=0.2))
            selection = reload(selection)
        return selection.save(), reload(selection).result().claim

    assert play(lambda selection: Selection.load(selection.save())) == play(lambda same: same)


def test_a_proof_that_was_saved_halfway_in_format_1_still_finishes():
    selection = Selection.load(Path(__file__).with_name("format_1.msgpack").read_bytes())
    assert (selection.result().votes, selection.ask().number) == (170, 4)
    result = run(selection, from_scores(np.linspace(1.5, -1.5, 8)), np.random.default_rng(0))
    assert (sorted(result.top_k), result.certified) == (["0", "1"], True)


def test_a_newer_or_broken_state_is_refused():
    saved = Selection(ITEMS, k=2).save()
    with pytest.raises(NewerFormat, match="format 2"):
        Selection.load(msgspec.msgpack.encode({"version": 2, "anything": "else"}))
    for broken in b"", saved[:-9], b"not a selection":
        with pytest.raises(InvalidInput, match="not a saved selection"):
            Selection.load(broken)
