"""The allele frequencies that best explain references known by genotype likelihoods."""

import numpy as np

from skancestry._kernels import Matrix, jit, spans
from skancestry._solvers.panel._shrinkage import MIN_FREQUENCY

# The EM steps, which start from the likeliest calls' frequencies. With one read per site, each step
# halves the remaining error.
_STEPS = 12
# SNPs are fitted this many at a time, so that their likelihoods stay in the cache through all
# steps.
_STRIP = 128


def maximise_frequencies(X: Matrix, Y: np.ndarray, weights: np.ndarray, F: np.ndarray) -> None:
    """Improve F, (b, p), in place, by EM on the admixture likelihood at the known shares Y."""
    Y = np.ascontiguousarray(Y, float)
    weights = np.ascontiguousarray(weights, float)
    for columns, block in X.column_blocks():
        for part in spans(block.shape[1], _STRIP):
            strip = F[:, columns][:, part].clip(MIN_FREQUENCY, 1 - MIN_FREQUENCY).astype(float, "C")
            _improve(Y, weights, block.take(columns=part).likelihoods(), strip)
            F[:, columns][:, part] = strip


@jit(fastmath=True)
def _improve(Y: np.ndarray, weights: np.ndarray, likelihoods: np.ndarray, F: np.ndarray) -> None:
    b, width = F.shape
    h, up, down = np.empty(width), np.empty(width), np.empty(width)
    for _ in range(_STEPS):
        counted, other = np.zeros((b, width)), np.zeros((b, width))
        for i in range(len(Y)):
            h[:] = 0
            for k in range(b):
                if Y[i, k] > 0:
                    for j in range(width):
                        h[j] += Y[i, k] * F[k, j]
            for j in range(width):
                zero = likelihoods[i, j, 0]
                one = likelihoods[i, j, 1]
                two = likelihoods[i, j, 2]
                # The likelihood of the reads given that one of the two alleles is the counted one,
                # and given that it is not.
                if_counted = one + h[j] * (two - one)
                if_other = zero + h[j] * (one - zero)
                weight = weights[i] * (zero != one or one != two)
                weight /= if_other + h[j] * (if_counted - if_other)
                up[j], down[j] = weight * if_counted, weight * if_other
            for k in range(b):
                if Y[i, k] > 0:
                    for j in range(width):
                        counted[k, j] += Y[i, k] * up[j] * F[k, j]
                        other[k, j] += Y[i, k] * down[j] * (1 - F[k, j])
        for k in range(b):
            for j in range(width):
                total = counted[k, j] + other[k, j]
                if total > 0:
                    F[k, j] = min(max(counted[k, j] / total, MIN_FREQUENCY), 1 - MIN_FREQUENCY)
