"""Spectral GEM: the eigenvectors of a graph of genetic similarity, clustered by Ward's method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import cdist

from skancestry._kernels import Matrix, record
from skancestry._solvers.embedding._absent_snps import without_absent_snps
from skancestry._solvers.embedding._axes import Axes
from skancestry._solvers.embedding._replication import replicates
from skancestry._solvers.embedding._standardised import (
    Standardised,
    leading_eigenpairs,
    with_fixed_signs,
)

# At most one dimension is sought for this many samples, since the gaps between small eigenvalues
# are erratic.
_SAMPLES_PER_DIMENSION = 4
# The most dimensions that are sought, however many samples there are.
_MOST_DIMENSIONS = 150


@record
@dataclass(frozen=True, eq=False)
class SpectralGraph:
    """The references, their Nyström weights, and their clusters' centres and mean shares."""

    references: Matrix
    mean: np.ndarray
    scale: np.ndarray
    eigenvalues: np.ndarray
    weights: np.ndarray
    centres: np.ndarray
    cluster_shares: np.ndarray

    def coordinates(self, X: Matrix) -> np.ndarray:
        """Nyström's extension of the eigenvectors, with rows of unit length.

        Missing calls scale all of a sample's similarities alike, which the normalisation removes.
        """
        X, called = without_absent_snps(X)
        mean = self.mean[called]
        values = np.subtract(X.to_array().T, mean[:, None], order="C")
        values *= self.scale[called, None] ** 2
        values[np.isnan(values)] = 0
        products = self.references.take(columns=called).dot(values, mean).T
        return _unit_rows(similarities(products) @ self.weights)

    def clusters(self, X: Matrix) -> np.ndarray:
        return cdist(self.coordinates(X), self.centres).argmin(axis=1)

    def scores(self, X: Matrix) -> np.ndarray:
        """Return the clusters' shares, weighted by each sample's squared cosine with their centres.

        Squaring undoes the square root in the similarities.
        """
        weights = np.maximum(self.coordinates(X) @ _unit_rows(self.centres).T, 0) ** 2 + 1e-12
        return weights @ self.cluster_shares / weights.sum(axis=1, keepdims=True)

    def assign(self, X: Matrix) -> np.ndarray:
        """The main population of the nearest cluster."""
        return self.cluster_shares.argmax(axis=1)[self.clusters(X)]


def fit_graph(
    X: Matrix, Y: np.ndarray | None, count: int | None, min_size: int
) -> tuple[SpectralGraph, np.ndarray]:
    """Return the graph and each row's cluster. ``count=None`` finds the dimension by eigengaps.

    A cluster of ``min_size`` rows is divided while it holds two populations of Y, or without Y
    while its own graph has more than one dimension and its structure `replicates`.
    """
    Z = Standardised(X.without_phase())
    # The small diagonal makes a sample at the mean an isolated node, and avoids a division by zero.
    W = similarities(Z.gram()) + 1e-12 * np.eye(X.shape[0])
    least = count or (1 if Y is None else Y.shape[1])
    values, vectors = _spectrum(W, count or max(least, _most_dimensions(len(W)) + 1))
    count = count or max(least, _dimension(values, len(W), X.shape[1]))
    values = values[:count]
    vectors = with_fixed_signs(vectors[:, :count])
    points = _unit_rows(vectors)

    def is_mixed(rows: np.ndarray) -> bool:
        if Y is not None:
            return bool(np.ptp(Y[rows].argmax(axis=1)))
        own, _ = _spectrum(W[np.ix_(rows, rows)], _most_dimensions(len(rows)) + 1)
        has_gap = _dimension(own, len(rows), X.shape[1]) > 1
        return has_gap and replicates(Axes.of(Standardised(X.take(rows=rows)), 1))

    clusters = _divide(points, lambda rows: len(rows) >= max(min_size, 2) and is_mixed(rows))
    members = np.eye(clusters.max() + 1)[clusters]
    averaging = (members / members.sum(axis=0)).T
    centres = averaging @ points
    shares = averaging @ (members if Y is None else Y)
    weights = vectors / values / np.sqrt(W.sum(axis=1, keepdims=True))
    return SpectralGraph(Z.matrix, Z.mean, Z.scale, 1 - values, weights, centres, shares), clusters


def similarities(products: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(products, 0))


def _spectrum(W: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """One minus the smallest eigenvalues of the normalised Laplacian, and their vectors."""
    root = np.sqrt(W.sum(axis=1))
    # Each disconnected part of the graph has an eigenvalue of 1.
    return leading_eigenpairs(W / np.outer(root, root), count, tol=None)


def _most_dimensions(n_samples: int) -> int:
    return min(max(n_samples // _SAMPLES_PER_DIMENSION, 1), _MOST_DIMENSIONS)


def _dimension(values: np.ndarray, n_samples: int, n_snps: int) -> int:
    """Return the dimension: the last eigengap that exceeds Spectral GEM's critical value."""
    most = _most_dimensions(n_samples)
    gaps = -np.diff(np.pad(values, (0, most + 1))[: most + 1])
    is_wide = gaps > -0.00016 + 2.7 / n_samples + 2.3 / n_snps
    return int(np.flatnonzero(is_wide).max(initial=0)) + 1


def _divide(points: np.ndarray, is_divided: Callable[[np.ndarray], bool]) -> np.ndarray:
    """Return each point's cluster, by descending Ward's tree while `is_divided` holds."""
    clusters = np.zeros(len(points), int)
    n_clusters = 0
    waiting = [to_tree(linkage(points, "ward"))] if len(points) > 1 else []
    while waiting:
        node = waiting.pop()
        if is_divided(rows := np.array(node.pre_order())):
            waiting += [node.right, node.left]
        else:
            clusters[rows], n_clusters = n_clusters, n_clusters + 1
    return clusters


def _unit_rows(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
