"""The algorithms of Agarwal, Khanna and Patil, with their published constants.

"PAC Top-k Identification under SST in Limited Rounds", AISTATS 2022. Logarithms are natural, and
the *lead* of i over j is the share of their votes that i gets, less ½.
"""

from topk_engine.published.log_star import LogStarStrategy
from topk_engine.published.one_round import OneRoundStrategy
from topk_engine.published.strategy import Published
from topk_engine.published.three_round import ThreeRoundStrategy
from topk_engine.published.two_round import TwoRoundStrategy

__all__ = [
    "LogStarStrategy",
    "OneRoundStrategy",
    "Published",
    "ThreeRoundStrategy",
    "TwoRoundStrategy",
]
