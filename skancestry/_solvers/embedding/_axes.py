"""Principal axes of standardised genotypes, on which new samples can be placed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import Matrix, record
from skancestry._solvers.embedding._absent_snps import without_absent_snps
from skancestry._solvers.embedding._standardised import Standardised
from skancestry._solvers.embedding._tracy_widom import Remainders

# The Tracy-Widom law's 95th percentile.
SIGNIFICANT = 0.9793
# The cap on the correction for score shrinkage. An axis of pure noise has no true scale to restore.
_MOST_ENLARGED = 3
# At least this many axes are computed, because the noise is measured beyond the significant ones.
_LEAST_COMPUTED = 10
# A small ridge gives a score of zero on an axis at whose SNPs a sample has no call.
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
        """Return a copy whose scores on each axis are multiplied by `factors`."""
        return replace(self, enlargement=self.enlargement * factors)

    def _block_scores(self, X: Matrix) -> np.ndarray:
        X, called = without_absent_snps(X)
        loadings = self.loadings[called].astype(float)
        targets = X.dot(loadings * self.scale[called, None], self.mean[called])
        normal = loadings.T @ loadings + _RIDGE * np.eye(loadings.shape[1])
        scores = np.linalg.solve(normal, targets.T).T
        missing = X.missing()
        for row in np.flatnonzero(missing.any(axis=1)):
            lost = loadings.compress(missing[row], axis=0)
            scores[row] = np.linalg.solve(normal - lost.T @ lost, targets[row])
        return scores


@dataclass(frozen=True)
class Axes:
    """The leading eigenvalues and unit eigenvectors of Z Zᵀ, and what is needed to test them."""

    Z: Standardised
    values: np.ndarray
    vectors: np.ndarray
    remainders: Remainders

    @classmethod
    def of(cls, Z: Standardised, count: int) -> Axes:
        """Compute at least ``count`` axes, if Z has that many."""
        values, vectors = Z.leading(max(count, _LEAST_COMPUTED))
        return cls(Z, values, vectors, Remainders.of(values, Z.products, Z.rank))

    @property
    def statistics(self) -> np.ndarray:
        return self.remainders.statistics(self.values)

    @property
    def n_significant(self) -> int:
        """The number of axes up to and including the last significant one."""
        return int(np.flatnonzero(self.statistics > SIGNIFICANT).max(initial=-1)) + 1

    def scores(self, count: int) -> np.ndarray:
        """Return the references' own scores on the first ``count`` axes."""
        return self.vectors[:, :count] * np.sqrt(self.values[:count])

    def projection(self, count: int) -> Projection:
        """Return the projection of new samples onto the first ``count`` axes.

        It corrects for shrinkage, so that a new sample lands among the references that resemble it.
        """
        loadings = self.Z.t_dot(self.vectors[:, :count] / np.sqrt(self.values[:count]))
        mean, scale = self.Z.mean, self.Z.scale
        return Projection(mean, scale, loadings.astype(np.float32), self._enlargement()[:count])

    def _enlargement(self) -> np.ndarray:
        """Return the factor by which each axis' scores must be enlarged for a new sample.

        An axis partly fits the references' noise, so a new sample's score is too small. In the
        spiked covariance model, with g SNPs per sample and unit noise, a true eigenvalue t shows as
        d = t (1 + g / (t - 1)), and new scores are short by the factor t / d.
        """
        if not len(self.values):
            return np.empty(0)
        noise = min(self.n_significant, len(self.values) - 1)
        ratio = self.remainders.n_snps[noise] / self.remainders.count[noise]
        shown = ratio * self.values / self.remainders.mean[noise]
        half = (shown + 1 - ratio) / 2
        true = half + np.sqrt(np.maximum(half**2 - shown, 0))
        return 1 / np.clip(true / shown, 1 / _MOST_ENLARGED, 1)
