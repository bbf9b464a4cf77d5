"""The votes and rounds to expect from each strategy, before any are spent."""

from collections.abc import Sequence

from msgspec import structs

from topk_engine.cost import MAX_PAIRS, refuse_unless_within
from topk_engine.errors import InvalidInput
from topk_engine.forecast.figures import Forecast, Quality, Span
from topk_engine.forecast.trials import by_trials
from topk_engine.published import Published
from topk_engine.published.draws import Outlook
from topk_engine.registry import STRATEGIES, strategy_for
from topk_engine.settings import MAX_ITEMS, STRATEGY_OPTIONS, Settings, whole_number

__all__ = ["Forecast", "Quality", "Span", "forecast", "most_pairs"]

MAX_SPREAD = 10.0


def forecast(
    n: int,
    settings: Settings,
    *,
    spread: float = 1.0,
    strategies: Sequence[str] | None = None,
    max_pairs: int = MAX_PAIRS,
) -> list[Forecast]:
    """One forecast for each of `strategies`, by default all, whatever `settings.strategy` says.

    Where the cost depends on the votes, the items' Bradley-Terry scores are taken to be normal with
    standard deviation `spread`. `max_pairs` is a server's own limit on the pairs of one round.
    """
    n = whole_number("items", n, 1, MAX_ITEMS)
    settings = settings.checked(n)
    if not 0 <= spread <= MAX_SPREAD:
        raise InvalidInput("spread", f"spread must be from 0 to {MAX_SPREAD:g}, got {spread!r}")
    wanted = [_settings_for(name, settings) for name in dict.fromkeys(strategies or STRATEGIES)]
    return [_forecast_one(n, own, spread, max_pairs) for own in wanted]


def most_pairs(n: int, settings: Settings) -> int:
    """The most pairs that a round will hold, or 0 where they grow only in step with n."""
    settings = settings.checked(whole_number("items", n, 1, MAX_ITEMS))
    return strategy_for(settings).needs(n, settings).pairs


def _settings_for(name: str, settings: Settings) -> Settings:
    """The settings without the options of other strategies."""
    plain = structs.replace(settings, strategy=name, **dict.fromkeys(STRATEGY_OPTIONS))
    own = {option: getattr(settings, option) for option in strategy_for(plain).options}
    return structs.replace(plain, **own)


def _forecast_one(n: int, settings: Settings, spread: float, max_pairs: int) -> Forecast:
    kind = strategy_for(settings)
    if settings.k == n:
        return _proved(settings, Span(0, 0, 0), Span(0, 0, 0), 1.0, "Every item is chosen.")
    try:
        refuse_unless_within(kind.needs(n, settings), settings, max_pairs)
    except InvalidInput as refusal:
        return Forecast(strategy=settings.strategy, refusal=str(refusal), basis="")
    if not issubclass(kind, Published):
        return by_trials(n, settings, spread)
    costs = [kind.cost(n, settings, outlook) for outlook in Outlook]
    votes = Span(*(cost.votes for cost in costs))
    # The rounds that the votes call for are usually taken, but are usually small.
    rounds = Span(costs[0].rounds, costs[-1].rounds, costs[-1].rounds)
    basis = "From the paper's formulas, for any preferences that meet its assumptions."
    return _proved(settings, votes, rounds, 1 - settings.delta, basis)


def _proved(settings: Settings, votes: Span, rounds: Span, chance: float, basis: str) -> Forecast:
    quality = Quality(recall=None, chance_optimal=chance, certified_epsilon=settings.epsilon)
    return Forecast(
        strategy=settings.strategy,
        votes=votes,
        rounds=rounds,
        chance_certified=chance,
        quality=None if settings.budget is None else quality,
        basis=basis,
    )
