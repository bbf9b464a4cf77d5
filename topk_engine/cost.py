"""What a strategy needs, known before any vote, and the refusal of limits that are too low."""

from msgspec import Struct

from topk_engine.arrays import MAX_COUNT
from topk_engine.errors import InvalidInput
from topk_engine.job import Job
from topk_engine.settings import Settings

MAX_PAIRS = 20_000_000  # in one round; closing a round that large takes about 5 GB


class Cost(Struct, frozen=True):
    votes: int = 0
    rounds: int = 0
    pairs: int = 0  # in the largest round
    per_pair: int = 0  # votes on the pair that gets most

    @classmethod
    def of_round(cls, pairs: int, times: int) -> "Cost":
        return cls(pairs * times, 1, pairs, times) if pairs else cls()

    def then(self, later: "Cost") -> "Cost":
        return Cost(
            self.votes + later.votes,
            self.rounds + later.rounds,
            max(self.pairs, later.pairs),
            self.per_pair + later.per_pair,
        )


def all_pairs(n: int) -> int:
    return n * (n - 1) // 2


def refuse_unless_within(needs: Cost, settings: Settings, max_pairs: int = MAX_PAIRS) -> None:
    checks = [
        ("items", needs.pairs, "pairs in one round", "the limit", min(max_pairs, MAX_PAIRS)),
        ("epsilon", needs.votes, "votes", "the limit", MAX_COUNT),
        ("max_rounds", needs.rounds, "rounds", "max_rounds", settings.max_rounds),
        ("budget", needs.votes, "votes", "the budget", settings.budget),
        ("max_per_pair", needs.per_pair, "votes on a pair", "max_per_pair", settings.max_per_pair),
    ]
    for field, needed, unit, limit_name, limit in checks:
        if limit is not None and needed > limit:
            raise _refusal(field, settings, f"{needed:,} {unit}, but {limit_name} is {limit:,}")


def refuse_unless_job_allows(needs: Cost, job: Job) -> None:
    refuse_unless_within(needs, job.settings)
    if job.pairs is None or not needs.pairs:
        return
    wanted, allowed = all_pairs(job.n), len(job.pairs.first)
    if allowed < wanted:
        problem = f"all {wanted:,} pairs, but only {allowed:,} can be compared"
        raise _refusal("pairs", job.settings, problem)
    if job.pairs.most is not None and (fewest := int(job.pairs.most.min())) < needs.per_pair:
        problem = f"{needs.per_pair:,} votes on a pair, but one pair can get only {fewest:,}"
        raise _refusal("pairs", job.settings, problem)


def _refusal(field: str, settings: Settings, problem: str) -> InvalidInput:
    return InvalidInput(field, f"the {settings.strategy} strategy needs {problem}")
