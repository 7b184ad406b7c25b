"""How much of a sum over SNPs a sample has."""

import numpy as np

from skancestry._kernels import Matrix

# The floor on the fraction, so that callers can divide by it.
_LEAST = 1e-3


def called_part(X: Matrix, weights: np.ndarray) -> np.ndarray:
    """Return, for each row, the fraction of the SNPs' non-negative ``weights`` at its calls."""
    lost = np.array([weights[row].sum() for row in X.missing()])
    return np.maximum(1 - lost / max(weights.sum(), 1e-300), _LEAST)
