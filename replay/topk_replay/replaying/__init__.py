"""What live selections would have chosen and cost, with a log as their voters.

Each strategy runs once on the whole log, which gives its answer. It then runs once for each seed
on part of the log, and is scored on the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct, structs

from topk_engine import STRATEGIES, InvalidInput, Settings
from topk_engine.blas import one_thread
from topk_engine.settings import STRATEGY_OPTIONS
from topk_replay.log import VoteLog
from topk_replay.replaying.driver import Answer, Run, Start, drive, in_process
from topk_replay.replaying.trial import Trial
from topk_replay.replaying.voters import LogVoters
from topk_replay.splits import Share, ways_to_split

__all__ = ["Plan", "Replay", "Start", "in_process", "replay"]

_MOST_DRAWN_ONCE = 10**9  # numpy's limit for one pair
_CURVE_POINTS = 12


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings  # its `strategy` is replaced by each of `strategies`
    strategies: Sequence[str] = ("adaptive",)
    seeds: int = 10
    holdout: float = 0.2
    once: bool = False
    trace: bool = False  # keep what the report's plots need


class TrialResult(Struct, frozen=True):
    seed: int
    votes: int
    rounds: int
    certified: bool
    score: float
    uniform_score: float  # of uniform sampling with as many votes


class Means(Struct, frozen=True):
    votes: float
    rounds: float
    certified: float
    score: float
    uniform_score: float


class StrategyResult(Struct, frozen=True):
    strategy: str
    answer: Answer
    round_votes: list[int]
    trials: list[TrialResult]
    mean: Means | None


@dataclass(frozen=True)
class Replay:
    plan: Plan
    results: list[StrategyResult]
    about: str  # whom the claims are about
    warnings: list[str]
    held_out_by: str
    pool_score: float | None  # of a fit to all the votes that were not held out
    runs: list[Run]  # each strategy's, on the whole log
    curves: dict[str, list[tuple[float, float]]]  # votes and mean score, with `Plan.trace`

    def shortfalls(self, min_score: float | None, max_votes: int | None) -> list[str]:
        """The thresholds that a strategy's means miss."""
        missed = []
        for result in self.results:
            name, mean = result.strategy, result.mean
            votes = (mean or result.answer).votes
            if max_votes is not None and votes > max_votes:
                missed.append(f"{name} took {votes:,.0f} votes, more than {max_votes:,}")
            if min_score is not None and mean is None:
                missed.append(f"{name} has no score, as no votes were held out")
            elif min_score is not None and mean and mean.score < min_score:
                missed.append(f"{name} scored {mean.score:.4f}, less than {min_score:g}")
        return missed


@one_thread()
def replay(
    log: VoteLog,
    plan: Plan,
    start: Start = in_process,
    progress: Callable[[int, str], None] = lambda _runs_done, _doing: None,
) -> Replay:
    everything, seed = Share.whole(log), plan.settings.seed
    each = _settings_of_each(log, plan)
    if plan.once and (log.weight is not None or everything.votes.max() >= _MOST_DRAWN_ONCE):
        raise InvalidInput("once", "--once needs unweighted votes, fewer than 10^9 to a pair")
    done = 0

    def run(settings: Settings, voters: LogVoters) -> Run:
        nonlocal done
        done += 1

        def on_round(number: int) -> None:
            progress(done - 1, f"{settings.strategy}, seed {settings.seed}, round {number}")

        return drive(start, log.items, settings, voters, plan.trace, on_round)

    runs = [
        run(settings, LogVoters(log, everything, plan.once, np.random.default_rng(seed)))
        for settings in each
    ]
    scoring = _Scoring(log, plan, runs)
    keep_pairs = set(plan.strategies) != {"adaptive"}  # the others need every pair
    for number in range(seed + 1, seed + 1 + plan.seeds):
        trial = Trial(log, plan.settings.k, plan.holdout, plan.once, number % 2**64, keep_pairs)
        if trial.usable:
            reseeded = (structs.replace(settings, seed=trial.seed) for settings in each)
            scoring.add(trial, [run(settings, trial.voters()) for settings in reseeded])
    results = [
        StrategyResult(name, whole.answer, whole.round_votes, trials, _means(trials))
        for name, whole, trials in zip(plan.strategies, runs, scoring.trials, strict=True)
    ]
    pool_score = round(float(np.mean(scoring.pool_scores)), 4) if scoring.pool_scores else None
    about, by = _about(log, plan.once), ways_to_split(log)[0] or "vote"
    return Replay(plan, results, about, _warnings(log), by, pool_score, runs, scoring.curves())


class _Scoring:
    def __init__(self, log: VoteLog, plan: Plan, whole_runs: list[Run]) -> None:
        self._index = {item: at for at, item in enumerate(log.items)}
        self._names = plan.strategies
        self.trials: list[list[TrialResult]] = [[] for _ in plan.strategies]
        self.pool_scores: list[float] = []
        self._curves: dict[str, list[list[tuple[int, float]]]] = {}
        spent = [tally.size for run in whole_runs for tally in run.checkpoints]
        ladder = np.geomspace(min(spent), 2 * max(spent), _CURVE_POINTS) if spent else np.zeros(0)
        self._uniform_budgets = sorted({round(votes) for votes in ladder})

    def add(self, trial: Trial, runs: list[Run]) -> None:
        self.pool_scores.append(trial.pool_score())
        for name, run, trials in zip(self._names, runs, self.trials, strict=True):
            answer = run.answer
            score = trial.score(np.array([self._index[item] for item in answer.top_k]))
            scores = round(score, 4), round(trial.uniform_score(answer.votes), 4)
            trials.append(
                TrialResult(trial.seed, answer.votes, answer.rounds, answer.certified, *scores)
            )
            if run.checkpoints:
                curve = [(tally.size, trial.score_of_fit(tally)) for tally in run.checkpoints[:-1]]
                self._curves.setdefault(name, []).append([*curve, (answer.votes, score)])
        limit = trial.voters().pairs.most
        budgets = [v for v in self._uniform_budgets if limit is None or v <= limit.sum()]
        if budgets:
            curve = [(votes, trial.uniform_score(votes)) for votes in budgets]
            self._curves.setdefault("uniform", []).append(curve)

    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """The seeds' mean score at each cost, from their mean start to their mean end."""
        means = {}
        for name, curves in self._curves.items():
            first, last = (np.mean([curve[end][0] for curve in curves]) for end in (0, -1))
            votes = np.unique(np.geomspace(first, last, _CURVE_POINTS).round())
            points = (np.array(curve).T for curve in curves)
            scores = np.mean([np.interp(np.log(votes), np.log(x), y) for x, y in points], axis=0)
            means[name] = list(zip(votes.tolist(), scores.tolist(), strict=True))
        return means


def _settings_of_each(log: VoteLog, plan: Plan) -> list[Settings]:
    """An option goes to the strategies that have it. One that none has is left to be refused."""
    for name in plan.strategies:
        if name not in STRATEGIES:
            raise InvalidInput(
                "strategy", f"unknown strategy {name!r}; use {', '.join(STRATEGIES)}"
            )
    taken = {option for name in plan.strategies for option in STRATEGIES[name].options}
    return [
        structs.replace(
            plan.settings,
            strategy=name,
            **{o: None for o in STRATEGY_OPTIONS if o in taken - set(STRATEGIES[name].options)},
        ).checked(log.n)
        for name in plan.strategies
    ]


def _means(trials: list[TrialResult]) -> Means | None:
    if not trials:
        return None
    columns = ([getattr(trial, name) for trial in trials] for name in Means.__struct_fields__)
    return Means(*(round(float(np.mean(column)), 4) for column in columns))


def _about(log: VoteLog, once: bool) -> str:
    if not once:
        return (
            "Votes were drawn from the log with replacement, so a replay's claims are about the "
            "log's simulated voters, not about people. The rank command says what the log proves."
        )
    start = "The log's simulated voters used each logged vote at most once"
    if log.clusters:
        kinds = " or ".join(log.clusters)
        return (
            f"{start}. The replay takes them as independent, which votes that share their {kinds} "
            "are not, so its claims may not hold for people. The rank command allows for that."
        )
    return f"{start}, so a claim holds for the people who voted if their votes were independent."


def _warnings(log: VoteLog) -> list[str]:
    warnings = []
    if missing := log.n * (log.n - 1) // 2 - len(log.first):
        warnings.append(
            f"The log lacks {missing:,} of the pairs, and no vote was invented for them."
        )
    if (groups := len(log.groups())) > 1:
        warnings.append(
            f"The items fall into {groups:,} groups that never met: any choice between groups is "
            "a guess."
        )
    return warnings
