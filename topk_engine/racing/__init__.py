"""The preference-based races of Busa-Fekete, Szörényi, Weng, Cheng and Hüllermeier.

"Top-k Selection based on Adaptive Sampling of Noisy Preferences", ICML 2013. Each ranks the items
by a score, so cycles among the preferences do no harm.
"""

from topk_engine.racing.borda import Borda
from topk_engine.racing.copeland import Copeland
from topk_engine.racing.race import Race
from topk_engine.racing.random_walk import RandomWalk

__all__ = ["Borda", "Copeland", "Race", "RandomWalk"]
