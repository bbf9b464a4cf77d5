"""What a caller knows beforehand steers the planner and never enters a proof."""

import numpy as np

from topk_engine import Round, Selection, Tally
from topk_engine import simulation as sim


def costs(hint, runs=10, n=80):
    """Mean votes, given a function from the true scores to the caller's knowledge."""
    results = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=n)
        voters = sim.from_scores(scores)
        result = sim.run(Selection(voters.items, 3, **hint(scores, rng)), voters, rng)
        results.append((result.votes, result.certified and voters.margin(result.top_k) < 0.1))
    votes, good = np.array(results).T
    assert good.sum() >= runs - 1
    return votes.mean()


def earlier_votes(scores, rng, each=10):
    a, b = np.triu_indices(len(scores), 1)
    asked = Round(a, b, np.full(len(a), each))
    return {"prior_votes": Tally(a, b, *sim.vote(sim.from_scores(scores), asked, rng))}


def test_good_knowledge_saves_votes_and_reversed_knowledge_leaves_the_guarantee_whole():
    unaided = costs(lambda scores, rng: {})
    assert costs(lambda scores, rng: {"prior_scores": 100 * scores}) < 0.9 * unaided
    assert costs(earlier_votes) < 0.9 * unaided
    assert costs(lambda scores, rng: {"prior_scores": -scores}) < 2 * unaided
    assert costs(lambda scores, rng: earlier_votes(-scores, rng, 1000)) < 3 * unaided


def test_no_number_of_earlier_votes_proves_anything():
    selection = Selection(["a", "b"], 1, prior_votes=Tally([0], [1], [10**9], [0], [0]))
    while (asked := selection.ask()) is not None:
        selection.tell(0 * asked.repeats, 0 * asked.repeats)
    result = selection.result()
    assert (result.top_k, result.certified_epsilon, result.votes) == (["a"], 0.5, 0)
