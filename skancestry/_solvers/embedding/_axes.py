"""Principal axes of standardised genotypes, on which new samples can be placed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import Matrix, record
from skancestry._solvers.embedding._standardised import Standardised
from skancestry._solvers.embedding._tracy_widom import Remainders

# The Tracy-Widom law's 95th percentile.
SIGNIFICANT = 0.9793
# An axis of noise has no scale to restore.
_MOST_ENLARGED = 3
# The noise is measured beyond the significant axes, so a few are computed even if not wanted.
_LEAST_COMPUTED = 10
# Settles an axis at whose SNPs a sample has no call.
_RIDGE = 1e-7


@record
@dataclass(frozen=True, eq=False)
class Projection:
    """Places samples by least squares on their own calls: (x - mean) * scale ≈ loadings @ scores.

    The scores are then multiplied by ``enlargement``.
    """

    mean: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray
    enlargement: np.ndarray

    def scores(self, X: Matrix) -> np.ndarray:
        return np.concatenate(list(X.map_rows(self._block_scores))) * self.enlargement

    def scaled(self, factors: np.ndarray | float) -> Projection:
        """The same with each axis' scores multiplied."""
        return replace(self, enlargement=self.enlargement * factors)

    def _block_scores(self, X: Matrix) -> np.ndarray:
        loadings = self.loadings.astype(float)
        missing = X.missing()
        targets = X.dot(loadings * self.scale[:, None], self.mean)
        present = ~missing.all(axis=0)
        loadings, missing = loadings[present], missing[:, present]
        normal = loadings.T @ loadings + _RIDGE * np.eye(loadings.shape[1])
        scores = np.linalg.solve(normal, targets.T).T
        for row in np.flatnonzero(missing.any(axis=1)):
            lost = loadings[missing[row]]
            scores[row] = np.linalg.solve(normal - lost.T @ lost, targets[row])
        return scores


@dataclass(frozen=True)
class Axes:
    """The leading eigenvalues of Z Zᵀ and their unit ``vectors``, with what the tests need."""

    Z: Standardised
    values: np.ndarray
    vectors: np.ndarray
    remainders: Remainders

    @classmethod
    def of(cls, Z: Standardised, count: int) -> Axes:
        """At least ``count`` axes, if Z has them."""
        values, vectors = Z.leading(max(count, _LEAST_COMPUTED))
        return cls(Z, values, vectors, Remainders.of(values, Z.products, Z.rank))

    @property
    def statistics(self) -> np.ndarray:
        return self.remainders.statistics(self.values)

    @property
    def n_significant(self) -> int:
        """The axes up to the last that is significant."""
        return int(np.flatnonzero(self.statistics > SIGNIFICANT).max(initial=-1)) + 1

    def scores(self, count: int) -> np.ndarray:
        """The references' own."""
        return self.vectors[:, :count] * np.sqrt(self.values[:count])

    def projection(self, count: int) -> Projection:
        """Onto the first ``count`` axes, such that a new sample lands among its like."""
        loadings = self.Z.t_dot(self.vectors[:, :count] / np.sqrt(self.values[:count]))
        mean, scale = self.Z.mean, self.Z.scale
        return Projection(mean, scale, loadings.astype(np.float32), self._enlargement()[:count])

    def _enlargement(self) -> np.ndarray:
        """An axis partly fits the references' noise, so a new sample's score is too small.

        In the spiked covariance model, with g SNPs a sample and unit noise, a true eigenvalue t
        shows as d = t (1 + g / (t - 1)), and new scores are short by the factor t / d.
        """
        if not len(self.values):
            return np.empty(0)
        noise = min(self.n_significant, len(self.values) - 1)
        ratio = self.remainders.n_snps[noise] / self.remainders.count[noise]
        shown = ratio * self.values / self.remainders.mean[noise]
        half = (shown + 1 - ratio) / 2
        true = half + np.sqrt(np.maximum(half**2 - shown, 0))
        return 1 / np.clip(true / shown, 1 / _MOST_ENLARGED, 1)
