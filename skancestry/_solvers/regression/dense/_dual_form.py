"""A linear model whose coefficients B = Xᵀ A have not been multiplied out.

Its predictions are (X' Xᵀ) A. The products X' Xᵀ of the queries with the references do not depend
on the penalty, so the candidates of a search share them, and none of them needs its B.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TypeGuard

import numpy as np

from skancestry._kernels import Centered, Matrix, PackedMatrix, remember

# Up to this many queries for each population, their products cost at most twice as much as B.
_MAX_QUERIES_PER_POPULATION = 10


def has_every_call(X: Matrix) -> TypeGuard[PackedMatrix]:
    """Whether X is whole calls without gaps. The correction for missing calls needs B."""
    return isinstance(X, PackedMatrix) and bool((X.call_counts() == X.shape[1]).all())


@dataclass(frozen=True)
class DualForm:
    """Unweighted references that have every call, and the dual coefficients A, of shape (n, b)."""

    references: PackedMatrix
    dual: np.ndarray

    def coef(self) -> np.ndarray:
        """B, of shape (p, b)."""
        return Centered(self.references).t_dot(self.dual)

    def pays_for(self, n_queries: int) -> bool:
        """Whether the queries are few enough to be predicted without B."""
        n_references, n_populations = self.dual.shape
        return n_queries <= min(n_references, _MAX_QUERIES_PER_POPULATION * n_populations)

    def raw(self, X: PackedMatrix) -> np.ndarray:
        """(X - x̄) B, for queries that have every call."""
        key = "products with references", self.references.fingerprint(), X.fingerprint()
        return remember(key, partial(self._centered_products, X)) @ self.dual

    def _centered_products(self, X: PackedMatrix) -> np.ndarray:
        # With z = x - 1, (z' - z̄)·(z - z̄) = z'·z - z'·z̄ - z̄·(z - z̄).
        products = X.row_products(self.references)
        centered = Centered(self.references)
        with_mean = centered.dot(centered.mean[:, None] - 1)
        return products - products.mean(axis=1, keepdims=True) - with_mean.T
