"""One sample's admixture likelihood: its derivatives, and Newton's method on its active set.

``F`` is (populations, SNPs), and ``h`` is the sample's expected frequency, ``shares @ F``. Its
``evidence`` has two rows, the copies of the counted allele and of the other, both zero at a
missing call; or three, the likelihoods of 0, 1 and 2 copies, over which each SNP's term sums.
"""

from typing import Any

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers._simplex import minimize_quadratic

# The Hessian is summed over this many SNPs at a time, so that their deviations stay in the L1
# cache.
_STRIP = 512
# Each Newton step may add this many populations to the active set, or half its size if that is
# more.
_MIN_ENTERING = 6
# The line search halves its step at most this many times.
_MAX_HALVINGS = 40
# The rounding error allowed in the line search's slope. Near the optimum that error exceeds the
# whole expected gain.
_ROUNDING = 1e-9


@jit(fastmath=True)
def mix(F: np.ndarray, shares: np.ndarray, h: np.ndarray) -> None:
    """``h = shares @ F``, in double precision and skipping the zero shares."""
    for j in range(len(h)):
        h[j] = 0
    for k in range(len(shares)):
        share, row = shares[k], F[k]
        if share != 0:
            for j in range(len(h)):
                h[j] += share * row[j]


@jit(fastmath=True)
def _read_derivatives(zero: Any, one: Any, two: Any, h: float) -> tuple[float, float]:
    """Return the first derivative in `h` of a SNP's log-likelihood, and minus the second.

    `zero`, `one` and `two` are the genotype likelihoods, which are summed over.
    """
    zero, one, two = np.float64(zero), np.float64(one), np.float64(two)
    # The likelihood given that one of the two alleles is the counted one, and given that it is not.
    if_counted = one + h * (two - one)
    if_other = zero + h * (one - zero)
    inverse = 2 / (if_other + h * (if_counted - if_other))
    score = (if_counted - if_other) * inverse
    # The log-likelihood of sequencing reads is concave in h, with a curvature of at least score**2
    # / 2. Other genotype likelihoods need not be, so they get that as a floor.
    return score, max(score**2 - (zero - 2 * one + two) * inverse, score**2 / 2)


@jit(fastmath=True)
def _slope(evidence: np.ndarray, h: np.ndarray, change: np.ndarray, step: float) -> float:
    """The derivative of the log-likelihood along ``change``, at ``h + step * change``."""
    total = 0.0
    if len(evidence) == 3:
        zero, one, two = evidence[0], evidence[1], evidence[2]
        for j in range(len(h)):
            at = h[j] + step * change[j]
            total += change[j] * _read_derivatives(zero[j], one[j], two[j], at)[0]
        return total
    counted, other = evidence[0], evidence[1]
    for j in range(len(h)):
        at = h[j] + step * change[j]
        total += change[j] * (counted[j] * (1 - at) - other[j] * at) / (at * (1 - at))
    return total


@jit(fastmath=True)
def share_gradient(F: np.ndarray, score: np.ndarray, h: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` the derivative towards each population, positive where it should gain."""
    for k in range(len(out)):
        row, total = F[k], 0.0
        for j in range(len(h)):
            total += (row[j] - h[j]) * score[j]
        out[k] = total


@jit(fastmath=True)
def _information(F: np.ndarray, active: np.ndarray, root: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return minus the Hessian over the `active` populations.

    Single precision is enough, since it affects the steps taken and not the optimum.
    """
    n = len(active)
    H = np.zeros((n, n))
    deviations = np.empty((n, _STRIP), np.float32)
    for start in range(0, len(h), _STRIP):
        width = min(_STRIP, len(h) - start)
        center, scale = h[start : start + width], root[start : start + width]
        for k in range(n):
            row, first = F[active[k], start : start + width], deviations[k]
            for j in range(width):
                first[j] = (row[j] - center[j]) * scale[j]
            for m in range(k + 1):
                second = deviations[m]
                total = np.float32(0)
                for j in range(width):
                    total += first[j] * second[j]
                H[k, m] += total
                H[m, k] = H[k, m]
    return H


@jit(fastmath=True)
def site_derivatives(
    evidence: np.ndarray, h: np.ndarray, score: np.ndarray, root: np.ndarray
) -> None:
    """Fill `score` with each SNP's derivative in ``h``, and `root` with its curvature's root."""
    if len(evidence) == 3:
        zero, one, two = evidence[0], evidence[1], evidence[2]
        for j in range(len(h)):
            score[j], curvature = _read_derivatives(zero[j], one[j], two[j], h[j])
            root[j] = np.sqrt(curvature)
        return
    counted, other = evidence[0], evidence[1]
    for j in range(len(h)):
        inverse = 1 / (h[j] * (1 - h[j]))
        for_counted, for_other = (1 - h[j]) * inverse, h[j] * inverse
        score[j] = counted[j] * for_counted - other[j] * for_other
        root[j] = np.sqrt(counted[j] * for_counted**2 + other[j] * for_other**2)


@jit
def _choose_active(shares: np.ndarray, gradient: np.ndarray, active: np.ndarray) -> int:
    """List the populations with a share, then the most promising others; return how many."""
    n = 0
    for k in range(len(shares)):
        if shares[k] > 0:
            active[n] = k
            n += 1
    ceiling = np.inf
    for _ in range(max(_MIN_ENTERING, n // 2)):
        best = -1
        for k in range(len(shares)):
            is_candidate = shares[k] == 0 and 0 < gradient[k] < ceiling
            if is_candidate and (best < 0 or gradient[k] > gradient[best]):
                best = k
        if best < 0:
            break
        active[n], ceiling = best, gradient[best]
        n += 1
    return n


@jit
def newton(
    F: np.ndarray,
    evidence: np.ndarray,
    shares: np.ndarray,
    tol: float,
    max_iter: int,
) -> int:
    """Improve ``shares`` until no derivative exceeds ``tol``; return the steps taken."""
    b, p = F.shape
    h = np.empty(p)
    change = np.empty(p)
    score = np.empty(p)
    root = np.empty(p)
    gradient = np.empty(b)
    direction = np.empty(b)
    active = np.empty(b, np.int64)
    mix(F, shares, h)
    for n_iter in range(max_iter):
        site_derivatives(evidence, h, score, root)
        share_gradient(F, score, h, gradient)
        steepest = 0.0
        for k in range(b):
            steepest = max(steepest, gradient[k])
            direction[k] = 0
        if steepest <= tol:
            return n_iter

        n = _choose_active(shares, gradient, active)
        H = _information(F, active[:n], root, h)
        linear = np.empty(n)
        for k in range(n):
            linear[k] = gradient[active[k]]
            for m in range(n):
                linear[k] += H[k, m] * shares[active[m]]
        target = minimize_quadratic(H, linear)
        rise = 0.0
        for k in range(n):
            direction[active[k]] = target[k] - shares[active[k]]
            rise += direction[active[k]] * gradient[active[k]]

        # The likelihood is concave, so its slope shows an overshoot without any logarithm.
        mix(F, direction, change)
        step = 1.0
        for _ in range(_MAX_HALVINGS):
            if _slope(evidence, h, change, step) >= -rise / 2 - _ROUNDING:
                break
            step /= 2
        for k in range(b):
            shares[k] += step * direction[k]
        for j in range(p):
            h[j] += step * change[j]
    return max_iter
