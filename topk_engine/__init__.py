"""Finds the best k of n items from noisy A/B votes. Pure: no I/O, clock or global randomness."""

from topk_engine.errors import InvalidInput, NewerFormat, WrongMoment
from topk_engine.registry import STRATEGIES
from topk_engine.result import Ending, Estimates, Result
from topk_engine.selection import Selection
from topk_engine.settings import Settings
from topk_engine.votes import AllowedPairs, Round, Tally

__all__ = [
    "STRATEGIES",
    "AllowedPairs",
    "Ending",
    "Estimates",
    "InvalidInput",
    "NewerFormat",
    "Result",
    "Round",
    "Selection",
    "Settings",
    "Tally",
    "WrongMoment",
]
