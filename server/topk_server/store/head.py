"""The small record that every script reads first: all that prompts and votes need."""

from enum import IntEnum

from msgspec import Struct

FORMAT_VERSION = 1


class Phase(IntEnum):
    COLLECTING = 0
    PLANNING = 1
    SEALED = 2  # planning what will most likely be the end; takes no more votes
    DONE = 3


class Head(Struct, kw_only=True):
    """Times are milliseconds. Fields under "counted by scripts" change without a new revision."""

    version: int = FORMAT_VERSION
    nonce: int  # tells this selection from a deleted one with the same id
    revision: int = 0
    phase: Phase = Phase.COLLECTING
    items: int = 0  # ever listed
    attempts: int = 0  # to plan, in a row, that have not given a plan; changes without a revision

    # The terms that scripts enforce.
    budget: int
    paid: bool
    panel: int  # its size, or 0
    repeats: bool  # a named voter may answer a pair again
    lifetime: int  # the keys stay for this long after `active_at`

    # The open round.
    round: int = 0
    target: int = 0  # no more prompts once `received` is this
    minimum: int = 0  # the votes needed to close at the deadline
    cutoff: int = 0  # no more prompts from then on, given the minimum
    deadline: int = 0

    # The open wave; see pacing.py.
    wave_start: int = 0  # its first serial
    silences: int = 0  # waves in a row that got no answer
    void_below: int = 0  # paid prompts with lower serials have expired

    # Counted by scripts.
    votes: int = 0
    skips: int = 0
    serial: int = 0  # prompts handed out
    held: int = 0  # valid prompts without an answer
    received: int = 0  # votes for the open round
    waiting: int = 0  # the wave's prompts without an answer
    left: int = 0  # the wave's prompts still to hand out
    cursor: int = 0  # the schedule's next row
    live: int = 0  # its rows from here on are used up
    next_live: int = 0
    turned_away: int = 0  # named voters for whom the wave has nothing more
    voters_size: int = 0  # members of the two sets of (voter, pair)
    offered_size: int = 0
    shut: bool = False  # the wave hands out no more prompts
    lag_sum: float = 0  # over all answers, from prompt to vote
    lag_squares: float = 0
    issued_at: int = 0  # the last prompt
    active_at: int = 0  # the last answer, the creation or the end
    kept_until: int = 0  # the keys' real expiry

    @property
    def answers(self) -> int:
        return self.votes + self.skips

    @property
    def expires_at(self) -> int:
        return self.active_at + self.lifetime


class Books(Struct, kw_only=True):
    """What only changes with a revision, and no script reads."""

    pairs: int = 0  # of the open round
    asked: int = 0
    opened_at: int = 0
    closed_at: int = 0
    answered: int = 0  # when it closed
    span: int = 0  # from one deadline to the next
    last_round: bool = False

    absorbed: int = 0  # log chunks that the engine's state holds
    frozen: int = 0  # log chunks when the round closed
    ending: str = ""  # asked for from outside the engine
    ranked_at: int = 0  # the revision that the standings were made from
    hurried: bool = False  # finish_by has lowered the limit on rounds
    cut_short: bool = False  # some round closed with answers on their way

    # The response rate is rate_votes / rate_prompts, in which earlier waves fade.
    rate_votes: float
    rate_prompts: float
    rated_votes: int = 0  # the head's counts that are in it
    rated_prompts: int = 0
    received_before: int = 0  # when the wave began
    missed: float = 0  # votes expected of the waves in a row that brought none
