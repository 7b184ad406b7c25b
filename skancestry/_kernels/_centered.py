"""X with its columns centred and its gaps filled by their means, never formed whole."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from skancestry._kernels._matrix import Matrix
from skancestry._kernels._reuse import digest, remember

T = TypeVar("T")

# A Gram matrix is worth computing in single precision from this many multiplications, which take
# about a tenth of a second.
_MIN_ROUGH_PRODUCTS = 5e9


class Centered:
    """The design matrix of the regressions.

    ``roots`` are the square roots of the rows' weights, and ``total`` is the weights' sum.
    ``n_calls`` is the number of calls in each column.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.shape = matrix.shape
        self.roots = np.ones(matrix.shape[0])
        self.total = float(matrix.shape[0])
        self.n_calls, self.mean, self._squared_norms = matrix.column_moments()

    def take(self, rows: np.ndarray) -> "Centered":
        """Some of the rows, centred afresh."""
        return Centered(self.matrix.take(rows=rows))

    def squared_norms(self) -> np.ndarray:
        """The sum of squares of each column."""
        return self._squared_norms

    def gram(self) -> np.ndarray:
        """Return X Xᵀ. It is cached, and so read-only."""
        return self._gram

    @cached_property
    def _gram(self) -> np.ndarray:
        gram = self.remember("gram", self._compute_gram)
        gram.flags.writeable = False
        return gram

    def _compute_gram(self) -> np.ndarray:
        return self.matrix.gram(self.mean)

    def rough_gram(self) -> np.ndarray:
        """X Xᵀ, in single precision where that saves time."""
        is_large = self.shape[0] ** 2 * self.shape[1] >= _MIN_ROUGH_PRODUCTS
        # Beyond this range, squares would overflow or vanish in single precision.
        is_safe = 1e-20 < self._squared_norms.sum() < 1e20 and (self.roots == 1).all()
        rough = self.matrix.rough_gram(self.mean) if is_large and is_safe else None
        return self.gram() if rough is None else rough.astype(np.float32)

    def covariance(self) -> np.ndarray:
        """Xᵀ X."""
        return self.remember("covariance", lambda: self.matrix.covariance(self.mean))

    def dot(self, B: np.ndarray) -> np.ndarray:
        """X B."""
        return self.matrix.dot(B, self.mean)

    def t_dot(self, A: np.ndarray) -> np.ndarray:
        """Xᵀ A."""
        product = self.matrix.t_dot(A, self.mean)
        # Make the constant columns exactly zero, where rounding leaves a trace.
        product[self._squared_norms == 0] = 0
        return product

    def columns(self, index: Any, dtype: Any = np.float64) -> np.ndarray:
        """A few columns as floats; (n, len(index))."""
        return _filled(self.matrix.take(columns=index), self.mean[index], dtype)

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, or its earlier result for an equal X."""
        return remember(self._key and (name, self._key), compute)

    @cached_property
    def _key(self) -> Hashable | None:
        return self.matrix.fingerprint()


class WeightedCentered(Centered):
    """X centred on its weighted means, with each row multiplied by the root of its weight.

    Least squares on it, with Y treated likewise, is weighted least squares with an intercept.
    """

    def __init__(self, matrix: Matrix, weights: np.ndarray) -> None:
        super().__init__(matrix)
        self.roots = np.sqrt(weights)
        self.total = float(weights.sum())
        sums, called = (part[:, 0] for part in matrix.group_sums(weights[:, None]))
        np.divide(sums, called, out=self.mean, where=self._squared_norms > 0)
        self._squared_norms = np.concatenate(
            [weights @ _filled(x, self.mean[part]) ** 2 for part, x in matrix.column_blocks()]
        )

    def take(self, rows: np.ndarray) -> Centered:
        return WeightedCentered(self.matrix.take(rows=rows), self.roots[rows] ** 2)

    def _compute_gram(self) -> np.ndarray:
        gram = self.matrix.gram(self.mean)
        # Centring twice removes the rounding error, which would pass for an eigenvalue.
        for _ in range(2):
            gram -= self.roots**2 @ gram / self.total
            gram -= (gram @ self.roots**2 / self.total)[:, None]
        return gram * np.outer(self.roots, self.roots)

    def covariance(self) -> np.ndarray:
        total = np.zeros((self.shape[1], self.shape[1]))
        for rows, block in self.matrix.row_blocks():
            values = self.roots[rows, None] * _filled(block, self.mean)
            total += values.T @ values
        return total

    def dot(self, B: np.ndarray) -> np.ndarray:
        return self.roots[:, None] * super().dot(B)

    def t_dot(self, A: np.ndarray) -> np.ndarray:
        return super().t_dot(self.roots[:, None] * A)

    def columns(self, index: Any, dtype: Any = np.float64) -> np.ndarray:
        return self.roots[:, None].astype(dtype) * super().columns(index, dtype)

    @cached_property
    def _key(self) -> Hashable | None:
        fingerprint = self.matrix.fingerprint()
        return fingerprint and (fingerprint, digest(self.roots))


def _filled(matrix: Matrix, mean: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
    values = matrix.to_array(dtype)
    values -= mean.astype(dtype)
    values[np.isnan(values)] = 0
    return values
