"""The packed rows of plans, schedules, standings and the vote log. All are little-endian.

A pair is 40 bits: the lower item index, then the higher. A word adds what one showing needs:

    round 20 | side 1 (the higher index is on the left) | choice 2 (the proto's, less 1) | pair 40
"""

import numpy as np
from numpy.typing import NDArray

from topk_engine import Round, Tally
from topk_engine.arrays import Floats, Ints

INDEX_BITS = 20
INDEX_MASK = (1 << INDEX_BITS) - 1
PAIR_BITS = 2 * INDEX_BITS
PAIR_MASK = (1 << PAIR_BITS) - 1
SIDE_BIT = 1 << (PAIR_BITS + 2)
ROUND_SHIFT = PAIR_BITS + 3
MOST_ROUNDS = 2**20 - 1  # so that a word is a positive int64
VOTER_BYTES = 6
MOST_IN_A_TALLY = 2 ** (8 * VOTER_BYTES) - 1

LEFT, RIGHT, TIE, SKIP = range(4)

PLAN_ROW = np.dtype([("pair", "<i8"), ("repeats", "<i8")])  # sorted by pair
SCHEDULE_ROW = np.dtype("<u8")  # prompts left 24 | pair 40
STANDING = np.dtype([("item", "<u4"), ("estimate", "<f4", 4)])  # score, low, high, chance
# `extra` is the voter's digest for a prompt's answer, and the number of votes for a tally's.
VOTE = np.dtype([("word", "<i8"), ("seconds", "<u4"), ("extra", "u1", VOTER_BYTES)])

_LEAST_SCHEDULE_ROWS = 1024
_MOST_SCHEDULED = 2**32


def pairs_of(a: Ints, b: Ints) -> Ints:
    pairs: Ints = np.minimum(a, b) << INDEX_BITS | np.maximum(a, b)
    return pairs


def items_of(words: Ints) -> tuple[Ints, Ints]:
    """The lower and the higher item index."""
    return words >> INDEX_BITS & INDEX_MASK, words & INDEX_MASK


def plan_of(asked: Round) -> NDArray[np.void]:
    pairs = pairs_of(asked.first, asked.second)
    order = np.argsort(pairs)
    plan = np.empty(len(pairs), PLAN_ROW)
    plan["pair"], plan["repeats"] = pairs[order], asked.repeats[order]
    return plan


def schedule(pairs: Ints, prompts: Floats, rng: np.random.Generator) -> NDArray[np.uint64]:
    """Rows from which going round and round gives each pair its prompts, well mixed.

    A pair with many prompts gets many rows, so that any stretch is a fair sample of the whole.
    Fuller rows come first, so that the rows that are used up are always the last.
    """
    order = rng.permutation(len(pairs))
    running = np.cumsum(prompts[order]) * min(1.0, _MOST_SCHEDULED / prompts.sum())
    quotas = np.diff(np.ceil(running.round(6)).astype(np.int64), prepend=0)
    row_size = -(-int(quotas.sum()) // max(int(np.count_nonzero(quotas)), _LEAST_SCHEDULE_ROWS))
    full_rows, rest = np.divmod(quotas, row_size)
    full = rng.permutation(np.repeat(pairs[order], full_rows)) | row_size << PAIR_BITS
    partial = (pairs[order] | rest << PAIR_BITS)[np.argsort(-rest, kind="stable")]
    return np.concatenate([full, partial[: np.count_nonzero(rest)]]).astype(SCHEDULE_ROW)


def tally_records(a: Ints, b: Ints, counts: Ints, round_number: int, seconds: int) -> bytes:
    """`counts` has a row for each pair (a, b): a's wins, b's wins and ties."""
    row, choice = np.nonzero(counts)
    words = pairs_of(a, b) | np.where(a > b, SIDE_BIT, 0) | round_number << ROUND_SHIFT
    records = np.empty(len(row), VOTE)
    records["word"], records["seconds"] = words[row] | choice << PAIR_BITS, seconds
    records["extra"] = counts[row, choice].astype("<i8").view("u1").reshape(-1, 8)[:, :VOTER_BYTES]
    return records.tobytes()


class Log:
    """A stretch of the vote log, as columns."""

    def __init__(self, packed: bytes, *, tallies: bool) -> None:
        records = np.frombuffer(packed, VOTE)
        words = records["word"]
        low, high = items_of(words)
        swapped = words & SIDE_BIT != 0
        self.left, self.right = np.where(swapped, high, low), np.where(swapped, low, high)
        self.choice: Ints = words >> PAIR_BITS & 3
        self.round: Ints = words >> ROUND_SHIFT
        self.seconds = records["seconds"]
        padded = np.zeros((len(records), 8), "u1")
        padded[:, :VOTER_BYTES] = records["extra"]
        extra: Ints = padded.view("<i8").ravel()
        self.count = extra if tallies else np.ones_like(extra)
        self.voter = np.zeros_like(extra) if tallies else extra

    def tally(self, round_number: int) -> Tally:
        keep = self.round == round_number
        choice, count = self.choice[keep], self.count[keep]
        columns = (count * (choice == answer) for answer in (LEFT, RIGHT, TIE))
        return Tally.merged(Tally(self.left[keep], self.right[keep], *columns))
