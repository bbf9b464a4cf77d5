"""A replay as one HTML page that needs no other file, script or network."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from topk_engine.blas import one_thread
from topk_replay.fitting import best_first, fit_tally, with_margins
from topk_replay.log import VoteLog
from topk_replay.reading import Reading
from topk_replay.reading.account import account
from topk_replay.replaying import Replay, wording
from topk_replay.replaying.driver import Run
from topk_replay.report import charts
from topk_replay.report.charts import Axis, Chart, Series

_CHOSEN_SHOWN, _RIVALS_SHOWN = 8, 3
_ROUNDS_DRAWN, _ROUNDS_DOTTED = 400, 40
_VOTES = Axis("Votes", logarithmic=True, whole=True)


@one_thread()
def render(log: VoteLog, reading: Reading, replay: Replay, missed: list[str]) -> str:
    """The replay must have been planned with `trace`."""
    pages = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    runs = dict(zip(replay.plan.strategies, replay.runs, strict=True))
    return pages.get_template("report.html").render(
        log=log,
        replay=replay,
        settings=replay.plan.settings,
        account=account(reading) + reading.notes,
        missed=missed,
        wording=wording,
        frame=charts,
        rounds=_votes_per_round(runs),
        leaders=[_leaders(log, name, run) for name, run in runs.items() if run.checkpoints],
        accuracy=_cost_against_accuracy(replay),
    )


def _votes_per_round(runs: dict[str, Run]) -> Chart:
    series = []
    for colour, (name, run) in enumerate(runs.items()):
        points = list(enumerate(run.round_votes, 1))[:: len(run.round_votes) // _ROUNDS_DRAWN + 1]
        series.append(Series(name, colour, points, dots=points * (len(points) <= _ROUNDS_DOTTED)))
    sizes = [max(run.round_votes, default=0) for run in runs.values()]
    lengths = [len(run.round_votes) for run in runs.values()]
    rounds = Axis("Round", logarithmic=max(lengths) > 20 * max(min(lengths), 1), whole=True)
    votes = _VOTES if max(sizes) > 20 * min(sizes) else Axis("Votes", whole=True, includes=[0])
    return Chart("Votes in each round of the run on the whole log", rounds, votes, series)


def _leaders(log: VoteLog, strategy: str, run: Run) -> Chart:
    votes = [tally.size for tally in run.checkpoints]
    fits = [with_margins(fit_tally(log.n, tally)) for tally in run.checkpoints]
    scores, margins = np.swapaxes(np.array(fits), 0, 1)
    top, order = set(run.answer.top_k), best_first(scores[-1]).tolist()
    chosen = [at for at in order if log.items[at] in top][-_CHOSEN_SHOWN:]
    rivals = [at for at in order if log.items[at] not in top][:_RIVALS_SHOWN]
    series = []
    for colour, at in enumerate(chosen + rivals):
        line, low, high = (
            list(zip(votes, (scores[:, at] + side * margins[:, at]).tolist(), strict=True))
            for side in (0, -1, 1)
        )
        name = log.labels.get(log.items[at], log.items[at])
        # Only the two items nearest the cut get a band: more would hide each other.
        band = low + high[::-1] if at in (chosen[-1], *rivals[:1]) else []
        series.append(Series(name, colour, line, band, line[-1:], dashed=at in rivals))
    return Chart(f"Scores of the leaders under {strategy}", _VOTES, Axis("Score"), series)


def _cost_against_accuracy(replay: Replay) -> Chart | None:
    if not replay.curves or replay.pool_score is None:
        return None
    series = [
        Series(
            result.strategy,
            colour,
            replay.curves.get(result.strategy, []),
            dots=[(trial.votes, trial.score) for trial in result.trials],
        )
        for colour, result in enumerate(replay.results)
    ]
    series.append(Series("uniform sampling", None, replay.curves.get("uniform", [])))
    votes = [point[0] for one in series for point in (*one.line, *one.dots)]
    level = [(min(votes), replay.pool_score), (max(votes), replay.pool_score)]
    series.append(Series("all votes not held out", None, level, dashed=True))
    return Chart("Held-out score against votes", _VOTES, Axis("Held-out score"), series)
