import itertools

import numpy as np
import pytest

from tests.client.helpers import client, server  # noqa: F401
from topk_engine.simulation import from_scores
from topk_replay.reading import ReadOptions, read_logs


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes, and gives the file's path."""
    numbers = itertools.count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"log-{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.fixture
def read(saved):
    return lambda *contents, **options: read_logs(
        list(map(saved, contents)), ReadOptions(**options)
    )


@pytest.fixture
def league(saved):
    """A log of 400 votes on each pair of six items, of which t0 and t1 are clearly the best."""
    rng, truth = np.random.default_rng(0), from_scores(np.array([2.0, 1.6, 0.5, 0.2, 0, -1]))
    lines = ["winner,loser,count"]
    for a, b in itertools.combinations(range(6), 2):
        wins = rng.binomial(400, truth.chance(a, b))
        lines += [f"t{a},t{b},{wins}", f"t{b},t{a},{400 - wins}"]
    return saved("\n".join(lines))
