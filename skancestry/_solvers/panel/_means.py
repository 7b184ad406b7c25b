"""Each population's mean at each SNP, and the variance within populations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from skancestry._kernels import Matrix, record


@record
@dataclass(frozen=True, eq=False)
class PopulationMeans:
    """Population k's mean at SNP j is ``center[j] + deviations[j, k]``.

    ``variance`` is the pooled variance within populations, and ``sizes`` their column sums of Y.
    """

    center: np.ndarray
    deviations: np.ndarray
    variance: np.ndarray
    sizes: np.ndarray


def population_means(
    X: Matrix, Y: np.ndarray, dtype: type = np.float32, weights: np.ndarray | None = None
) -> PopulationMeans:
    """The least-squares means: for purebred rows, plain means over the called references.

    Positive ``weights`` of the rows apply to the populations' means alone.
    """
    if weights is not None and np.ptp(weights) == 0:
        weights = None
    p = X.shape[1]
    center, variance = np.empty((2, p))
    deviations: np.ndarray = np.empty((p, Y.shape[1]), dtype)
    for part, block in zip(X.column_spans(), X.map_columns(partial(_block_means, Y, weights))):
        center[part], deviations[part], variance[part] = block
    return PopulationMeans(center, deviations, variance, Y.sum(axis=0))


def _block_means(
    Y: np.ndarray, row_weights: np.ndarray | None, X: Matrix
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    called, center, squares = X.column_moments()
    if (Y.max(axis=1) == 1).all():
        sums, weights = X.group_sums(Y)
        sums -= weights * center[:, None]
        deviations = sums / np.maximum(weights, 1)
        freedom = called - (weights > 0).sum(axis=1)
    else:
        sums = X.t_dot(Y, center)
        filled = sums @ np.linalg.pinv(Y.T @ Y, 1e-10, hermitian=True)
        deviations = filled * (len(Y) / np.maximum(called, 1))[:, None]
        freedom = called - Y.shape[1]
    explained = np.einsum("jk,jk->j", sums, deviations)
    within = np.maximum(squares - explained, 0) / np.maximum(freedom, 1)
    variance = np.where(freedom > 0, within, squares / np.maximum(called, 1))
    if row_weights is not None:
        weighted = Y * row_weights[:, None]
        sums, weights = X.group_sums(weighted)
        means = (sums - weights * center[:, None]) / np.maximum(weights, 1e-300)
        deviations = (
            means * weighted.sum(axis=0) @ np.linalg.pinv(weighted.T @ Y, 1e-10, hermitian=True)
        )
    return center, deviations, variance
