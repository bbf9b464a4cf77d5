"""A replay in words, for the terminal and the report alike."""

from statistics import stdev

from topk_replay.reading.account import counted
from topk_replay.replaying import Replay
from topk_replay.replaying.driver import Answer

HEADERS = ["Strategy", "Votes", "Rounds", "Certified", "Score", "Uniform's score"]

_UNCERTIFIED = {
    "budget": "the budget was spent",
    "max_rounds": "the rounds ran out",
    "exhausted": "nothing useful was left to ask",
}


def ending(answer: Answer) -> str:
    cost = f"{counted(answer.votes, 'vote')} in {counted(answer.rounds, 'round')}"
    if answer.certified:
        return f"certified after {cost}."
    return f"not certified after {cost} ({_UNCERTIFIED.get(answer.ending, answer.ending)})."


def claim(answer: Answer) -> str:
    return answer.claim + " That assumes strong stochastic transitivity." * answer.assumes_sst


def mean_rows(replay: Replay) -> list[list[str]]:
    def with_error(mean: float, values: list[float]) -> str:
        error = f" ± {stdev(values) / len(values) ** 0.5:.3f}" if len(values) > 1 else ""
        return f"{mean:.3f}{error}"

    return [
        [
            result.strategy,
            f"{mean.votes:,.0f}",
            f"{mean.rounds:,.1f}",
            f"{mean.certified:.0%}",
            with_error(mean.score, [trial.score for trial in result.trials]),
            with_error(mean.uniform_score, [trial.uniform_score for trial in result.trials]),
        ]
        for result in replay.results
        if (mean := result.mean)
    ]


def about_scores(replay: Replay) -> str:
    if replay.pool_score is None:
        return "No run was scored: that takes votes to hold out, and an item to leave out."
    return (
        f"Means over {counted(len(replay.results[0].trials), 'seed')}, each with "
        f"{replay.plan.holdout:.0%} of the {replay.held_out_by}s held out. The score is how often "
        "a chosen item beats one left out, by a fit to the held-out votes: 0.5 is chance, and all "
        f"the other votes together score {replay.pool_score:.3f}. Uniform sampling gets as many "
        "votes as the strategy used, and proves nothing. A strategy stops at any set that is "
        "within ε; for the best set that some number of votes can find, set --budget and a small "
        "--epsilon."
    )
