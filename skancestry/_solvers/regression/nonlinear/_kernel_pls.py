"""Kernel PLS in the span of some landmark samples: exact where they are all of the samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array

from skancestry._kernels import Matrix, spans
from skancestry._solvers.regression.dense._dual import ComponentPath
from skancestry._solvers.regression.dense._pls import pls_components
from skancestry._solvers.regression.dense._spectrum import Spectrum

# The SNPs are expanded to floats this many at a time, to bound memory.
_SNPS_AT_ONCE = 2048


def inner_products(
    X: Matrix, landmarks: Matrix, center: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return X's inner products with the landmarks, and its rows' squared norms, about `center`."""
    products = np.zeros((X.shape[0], landmarks.shape[0]))
    norms = np.zeros(X.shape[0])
    for snps in spans(X.shape[1], _SNPS_AT_ONCE):
        left, right = (
            np.nan_to_num(matrix.take(columns=snps).to_array() - center[snps], copy=False)
            for matrix in (X, landmarks)
        )
        products += left @ right.T
        norms += np.einsum("ij,ij->i", left, left)
    return products, norms


def gaussian_kernel(
    products: np.ndarray, norms: np.ndarray, landmark_norms: np.ndarray, gamma: float
) -> np.ndarray:
    """exp(-γ ‖x - x′‖²)."""
    return np.exp(gamma * (2 * products - norms[:, None] - landmark_norms))


@dataclass(frozen=True)
class Components:
    """A PLS fit, whose k components predict ``(f - mean) @ weights[:, :k] @ loadings[:k]``."""

    weights: np.ndarray
    loadings: np.ndarray
    mean: np.ndarray
    offset: np.ndarray


class FeaturePLS:
    """NIPALS on any subset of the rows of explicit features, from their sums of products."""

    def __init__(self, features: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> None:
        self.origin = weights @ features / weights.sum()
        self.features = features - self.origin
        self.Y = Y
        self.weights = weights
        self.scatter, self.products = self._sums(slice(None))

    def _sums(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        roots = np.sqrt(self.weights[rows, None])
        scaled = roots * self.features[rows]
        return scaled.T @ scaled, scaled.T @ (roots * self.Y[rows])

    def without(self, rows: np.ndarray, n_components: int) -> Components:
        weights = self.weights[rows]
        (scatter, products) = self._sums(rows)
        total = self.weights.sum() - weights.sum()
        mean = -weights @ self.features[rows] / total
        offset = (self.weights @ self.Y - weights @ self.Y[rows]) / total
        scatter = self.scatter - scatter - total * np.outer(mean, mean)
        products = self.products - products - total * np.outer(mean, offset)
        # In the features' principal axes the kernel is diagonal. Directions that only the left-out
        # rows have keep some rounding error after the subtraction, so drop those.
        spectrum = Spectrum.of_gram(scatter)
        kept = spectrum.s > 1e-11 * np.trace(self.scatter)
        axes, s = spectrum.U[:, kept], spectrum.s[kept]
        root = np.sqrt(s)[:, None]
        weights, loadings = pls_components(diags_array(s), axes.T @ products / root, n_components)
        return Components(axes @ (root * weights), loadings, self.origin + mean, offset)

    def path(self, test: np.ndarray, n_components: int) -> ComponentPath:
        """The predictions for the rows ``test``, from a fit without them."""
        fit = self.without(test, n_components)
        scores = (self.features[test] + self.origin - fit.mean) @ fit.weights
        return ComponentPath(scores, fit.loadings, test, fit.offset)
