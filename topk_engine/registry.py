"""The strategies, by the names that callers use."""

from topk_engine.adaptive import Adaptive
from topk_engine.errors import InvalidInput
from topk_engine.published import (
    LogStarStrategy,
    OneRoundStrategy,
    ThreeRoundStrategy,
    TwoRoundStrategy,
)
from topk_engine.racing import Borda, Copeland, RandomWalk
from topk_engine.settings import STRATEGY_OPTIONS, Settings
from topk_engine.strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "adaptive": Adaptive,
    "one-round": OneRoundStrategy,
    "two-round": TwoRoundStrategy,
    "three-round": ThreeRoundStrategy,
    "log-star": LogStarStrategy,
    "copeland": Copeland,
    "borda": Borda,
    "random-walk": RandomWalk,
}


def strategy_for(settings: Settings) -> type[Strategy]:
    name = settings.strategy
    if name not in STRATEGIES:
        raise InvalidInput("strategy", f"unknown strategy {name!r}; use {', '.join(STRATEGIES)}")
    for option in STRATEGY_OPTIONS:
        if getattr(settings, option) is not None and option not in STRATEGIES[name].options:
            raise InvalidInput(option, f"the {name} strategy has no option {option}")
    return STRATEGIES[name]
