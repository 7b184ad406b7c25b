"""Partial least squares in the dual: NIPALS after Rosipal and Trejo, and de Jong's SIMPLS."""

from typing import Any

import numpy as np

from skancestry._solvers.regression.dense._dual import ComponentPath, KernelFold

# No further component is taken once its eigenvalue falls below this fraction of the initial total.
_EXHAUSTED = 1e-20


def pls_components(
    kernel: Any, Y: np.ndarray, n_components: int, algorithm: str = "nipals"
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and loadings. With k components, A is ``weights[:, :k] @ loadings[:k]``.

    The kernel and Y are centred. There are fewer components if nothing is left to explain.
    """
    m, b = Y.shape
    n_components = min(n_components, m)
    weights, scores, bases, images = np.zeros((4, n_components, m))
    loadings = np.zeros((n_components, b))
    left = Y.copy()
    image = np.array(kernel @ Y)
    floor = _EXHAUSTED * np.sum(left * image)
    for a in range(n_components):
        values, vectors = np.linalg.eigh(left.T @ image)
        weight = left @ vectors[:, -1]
        score = kernel @ weight
        size = np.linalg.norm(score)
        # Orthogonalise against the earlier scores. For NIPALS this replaces deflating the kernel,
        # and for SIMPLS it only removes rounding error.
        overlap = scores[:a] @ score
        weight = weight - overlap @ weights[:a]
        score = score - overlap @ scores[:a]
        norm = np.linalg.norm(score)
        if values[-1] <= floor or norm <= 1e-7 * size or size <= 1e-11 * np.linalg.norm(image):
            return weights[:a].T, loadings[:a]
        weights[a], scores[a] = weight / norm, score / norm
        loadings[a] = scores[a] @ Y
        if algorithm == "nipals":
            direction, amounts = scores[a], scores[a] @ left
            direction_image = kernel @ direction
        else:
            direction = scores[a] - (images[:a] @ scores[a]) @ bases[:a]
            direction_image = kernel @ direction
            length = np.sqrt(direction @ direction_image)
            bases[a], images[a] = direction / length, direction_image / length
            direction = bases[a]
            direction_image = images[a]
            amounts = images[a] @ left
        left -= np.outer(direction, amounts)
        image -= np.outer(direction_image, amounts)
    return weights.T, loadings


def pls_path(fold: KernelFold, n_components: int, algorithm: str = "nipals") -> ComponentPath:
    weights, loadings = pls_components(fold.kernel, fold.targets, n_components, algorithm)
    return ComponentPath(fold.test_kernel @ weights, loadings, fold.test, fold.offset)


def most_components(n_populations: int) -> int:
    """Return the most components to try: b - 1 separate the populations, and the rest refine."""
    return 2 * n_populations + 20
