"""Fuzzy c-means with exponent 2."""

import numpy as np
from scipy.spatial.distance import cdist

# The most iterations of c-means.
_MAX_ROUNDS = 200
# The iteration stops once the centres move less than this, relative to the largest coordinate.
_TOLERANCE = 1e-6


def memberships(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return each point's membership of each cluster, by inverse squared distance."""
    closeness = 1 / np.maximum(cdist(points, centres, "sqeuclidean"), 1e-100)
    return closeness / closeness.sum(axis=1, keepdims=True)


def two_centres(points: np.ndarray) -> np.ndarray:
    """The centres of two clusters, starting from the ends of the first axis."""
    centres = points[[points[:, 0].argmin(), points[:, 0].argmax()]]
    for _ in range(_MAX_ROUNDS):
        weights = memberships(points, centres) ** 2
        previous = centres
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
        if np.abs(centres - previous).max() <= _TOLERANCE * np.abs(points).max():
            break
    return centres
