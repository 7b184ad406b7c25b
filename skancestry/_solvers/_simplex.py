"""Projection onto the simplex, and convex quadratic problems on it."""

import numpy as np

from skancestry._kernels import jit

# A ridge on the Hessian's diagonal, relative to its largest entry, keeps it positive definite.
_JITTER = 1e-11


def project(values: np.ndarray) -> np.ndarray:
    """The nearest point of the simplex to each row."""
    values = values - values.max(axis=1, keepdims=True)
    ordered = -np.sort(-values, axis=1)
    thresholds = (np.cumsum(ordered, axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    last = (ordered > thresholds).sum(axis=1) - 1
    return np.maximum(values - thresholds[np.arange(len(values)), last, None], 0)


@jit
def minimize_quadratic(hessian: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Minimise ½ qᵀ H q - gᵀ q over the simplex, for positive semi-definite H.

    It starts at the best vertex, so its cost follows the number of non-zero shares.
    """
    shares, best = np.zeros(len(linear)), 0
    for k in range(len(linear)):
        if hessian[k, k] / 2 - linear[k] < hessian[best, best] / 2 - linear[best]:
            best = k
    shares[best] = 1.0
    return descend(hessian, linear, shares)


@jit
def descend(hessian: np.ndarray, linear: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Minimise as `minimize_quadratic` does, starting from `shares`, which are overwritten.

    This is a primal active-set method that frees one population in each round.
    """
    b = len(linear)
    gradient = np.zeros(b)
    target = np.zeros(b)
    solved = np.empty((2, b))
    free = np.zeros(b, np.int64)
    factor = np.empty((b, b))
    scale = 1e-300
    size = 0
    factored = 0
    entering = -1
    for k in range(b):
        scale = max(scale, hessian[k, k])
        if shares[k] > 0:
            # Sort the free shares in descending order. The smallest are the likeliest to drop to
            # zero, and removing one invalidates all later rows of the Cholesky factor.
            place = size
            while place and shares[free[place - 1]] < shares[k]:
                free[place], place = free[place - 1], place - 1
            free[place], size = k, size + 1
    for _ in range(20 * b):
        while True:
            for i in range(factored, size):
                _extend_factor(hessian, linear, scale, free, i, factor, solved)
            _solve_on_face(factor, solved, size, target)
            factored, step, blocking = size, 1.0, -1
            for i in range(size):
                now = shares[free[i]]
                if target[i] <= 0 and now <= step * (now - target[i]):
                    step = now / max(now - target[i], 1e-300)
                    blocking = i
            for i in range(size):
                shares[free[i]] = max(shares[free[i]] + step * (target[i] - shares[free[i]]), 0.0)
            if blocking < 0:
                break
            # The population that just entered would leave at once, so its gain was rounding error.
            if free[blocking] == entering and step == 0:
                return shares / shares.sum()
            shares[free[blocking]] = 0.0
            size, factored = size - 1, blocking
            for i in range(blocking, size):
                free[i] = free[i + 1]
        for k in range(b):
            gradient[k] = _JITTER * scale * shares[k] - linear[k]
        for i in range(size):
            share, row = shares[free[i]], hessian[free[i]]
            for k in range(b):
                gradient[k] += share * row[k]
        entering, lowest = -1, gradient[free[0]] - 1e-13 * scale
        for k in range(b):
            if shares[k] == 0 and gradient[k] < lowest:
                entering, lowest = k, gradient[k]
        if entering < 0:
            break
        free[size] = entering
        size += 1
    return shares / shares.sum()


@jit(fastmath=True)
def _extend_factor(
    hessian: np.ndarray,
    linear: np.ndarray,
    scale: float,
    free: np.ndarray,
    i: int,
    factor: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Compute row i of the free shares' Cholesky factor L, and entry i of L⁻¹ g and L⁻¹ 1."""
    row = factor[i]
    square = 0.0
    for_linear = linear[free[i]] - linear[free[0]]
    for_ones = 1.0
    for j in range(i):
        # Adding a multiple of 11ᵀ changes nothing on the simplex, and makes H definite.
        total, above = hessian[free[i], free[j]] + scale, factor[j]
        for k in range(j):
            total -= row[k] * above[k]
        row[j] = total / above[j]
        square += row[j] * row[j]
        for_linear -= row[j] * solved[0, j]
        for_ones -= row[j] * solved[1, j]
    row[i] = np.sqrt(max(hessian[free[i], free[i]] + scale - square, 0.0) + _JITTER * scale)
    solved[0, i], solved[1, i] = for_linear / row[i], for_ones / row[i]


@jit(fastmath=True)
def _solve_on_face(factor: np.ndarray, solved: np.ndarray, size: int, out: np.ndarray) -> None:
    """Write to `out` the free shares that minimise the quadratic, given that they sum to 1."""
    overlap, norm = 0.0, 0.0
    for i in range(size):
        overlap += solved[0, i] * solved[1, i]
        norm += solved[1, i] * solved[1, i]
    for i in range(size):
        out[i] = solved[0, i] + (1 - overlap) / norm * solved[1, i]
    for i in range(size - 1, -1, -1):
        row, share = factor[i], out[i] / factor[i, i]
        out[i] = share
        for k in range(i):
            out[k] -= row[k] * share
