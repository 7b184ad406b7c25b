"""The loops over samples on the way from raw predictions to shares."""

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers._simplex import minimize_quadratic


@jit
def minimize_each(hessian: np.ndarray, linear: np.ndarray, out: np.ndarray) -> None:
    """`minimize_quadratic` for each row of ``linear``."""
    for i in range(len(linear)):
        shares = minimize_quadratic(hessian, linear[i])
        for k in range(len(shares)):
            out[i, k] = shares[k]


@jit(fastmath=True)
def add_up_gaps(
    gaps: np.ndarray,
    shares: np.ndarray,
    coef: np.ndarray,
    deviations: np.ndarray,
    variance: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    signal: np.ndarray,
) -> None:
    """Sum over each row's missing calls, which ``gaps`` gives as flat indices into X.

    ``response`` gets what the populations' means, mixed by ``shares``, would have predicted there.
    ``weights`` gets the variance of the SNPs that each output uses, and ``signal`` the size of
    what they predict for a population's own mean.
    """
    p, b = coef.shape
    for gap in gaps:
        i, j = gap // p, gap % p
        row, mean, mix = coef[j], deviations[j], shares[i]
        expected = 0.0
        own = 0.0
        size = variance[j]
        for k in range(b):
            expected += mean[k] * mix[k]
            own += mean[k] * row[k]
        signal[i] += abs(own)
        its_response, its_weights = response[i], weights[i]
        for k in range(b):
            its_response[k] += expected * row[k]
            its_weights[k] += size if row[k] != 0 else 0.0
