"""The Hessian of a model of pairwise differences: a weighted graph Laplacian plus a diagonal."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, lapack

from topk_engine.arrays import Floats, Ints

_DENSE_UP_TO = 200
_MOST_ITERATIONS = 200
_TOLERANCE = 0.01
_FEW_DRAWS = 8


class Curvature:
    def __init__(self, n: int, first: Ints, second: Ints) -> None:
        self._n, self._first, self._second = n, first, second

    def update(self, weights: Floats, prior: Floats) -> None:
        """Sets each pair's weight and each item's prior precision."""
        n, a, b = self._n, self._first, self._second
        self.weights, self.prior = weights, prior
        self.diagonal: Floats = prior + np.bincount(a, weights, n) + np.bincount(b, weights, n)
        self._links: Floats | sparse.coo_array
        if n <= _DENSE_UP_TO:
            self._links = np.bincount(a * n + b, weights, n * n).reshape(n, n).astype(float)
            matrix = np.diag(self.diagonal) - self._links - self._links.T
            self._factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
        else:
            self._links = sparse.coo_array((weights, (a, b)), shape=(n, n))
        self._links_back = self._links.T

    def leverage(self) -> Floats:
        """Roughly how far the fit follows each pair's own votes, from 0 to 1."""
        return self.weights * (1 / self.diagonal[self._first] + 1 / self.diagonal[self._second])

    def neighbours(self, values: Floats) -> Floats:
        """Each item's weighted sum of its opponents' values."""
        return np.asarray(self._links @ values + self._links_back @ values)

    def solve(self, right: Floats) -> Floats:
        """Solves for one vector, or for each column."""
        if self._n <= _DENSE_UP_TO:
            return np.asarray(cho_solve(self._factor, right, check_finite=False))
        return self._conjugate_gradients(right.reshape(self._n, -1)).reshape(right.shape)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Columns drawn from the zero-mean Gaussian that has this precision."""
        n, root = self._n, np.sqrt(self.weights)
        if n <= _DENSE_UP_TO:
            return self.solve(np.triu(self._factor[0]).T @ rng.standard_normal((n, count)))
        forces = np.sqrt(self.prior)[:, None] * rng.standard_normal((n, count))
        for column in forces.T:
            pull = root * rng.standard_normal(len(root))
            column += np.bincount(self._first, pull, n) - np.bincount(self._second, pull, n)
        return self.solve(forces)

    def variance_from(self, mix: Floats) -> Floats:
        """The variance of each score's difference from a weighted mean of scores."""
        if self._n <= _DENSE_UP_TO:
            upper, _ = lapack.dpotri(self._factor[0])
            shared = self.solve(mix)
            return np.asarray(upper.diagonal() - 2 * shared + mix @ shared)
        # Given its opponents an item's variance is known, so only they need to be sampled.
        errors = self.draw(_FEW_DRAWS, np.random.default_rng(0))
        centres = self.neighbours(errors) / self.diagonal[:, None]
        own = (1 - mix) ** 2 / self.diagonal
        moved = centres - mix @ errors + mix[:, None] * (errors - centres)
        return np.asarray(own + np.mean(moved**2, axis=1))

    def _conjugate_gradients(self, right: Floats) -> Floats:
        """All columns at once, which scipy's solver cannot do."""
        diagonal = self.diagonal[:, None]
        solution, residual = np.zeros_like(right), right.copy()
        direction = residual / diagonal
        size = np.einsum("ij,ij->j", residual, direction)
        enough = _TOLERANCE**2 * size
        for _ in range(_MOST_ITERATIONS):
            if (size <= enough).all():
                break
            image = diagonal * direction - self.neighbours(direction)
            length = size / (np.einsum("ij,ij->j", direction, image) + 1e-300)
            solution += length * direction
            residual -= length * image
            scaled = residual / diagonal
            before, size = size, np.einsum("ij,ij->j", residual, scaled)
            direction = scaled + size / (before + 1e-300) * direction
        return solution
