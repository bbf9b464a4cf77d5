"""duelpy's preference-based races, to compare with."""

import numpy as np

np.float = float  # noqa: NPY001 (duelpy 1.0.0 uses this alias, which numpy has dropped)

from duelpy.algorithms.preference_based_racing import BordaPBR, CopelandPBR  # noqa: E402
from duelpy.feedback import MatrixFeedback  # noqa: E402

# Its random walk returns two items whatever k is, so it cannot be compared.
RACES = {"copeland": CopelandPBR, "borda": BordaPBR}


def race(name, chances, k, n_max, delta, seed):
    """The indices chosen and the votes used. duelpy does not say whether it proved anything."""
    random_state = np.random.RandomState(seed)
    racer = RACES[name](
        MatrixFeedback(chances, random_state=random_state),
        random_state=random_state,
        num_top_arms=k,
        max_comparisons=n_max,
        failure_probability=delta,
    )
    racer.run()
    return np.array(racer.get_top_k()), racer.wrapped_feedback.duels_conducted
