"""Newton steps on shares and on frequencies, in single precision.

The likelihood is symmetric in samples and SNPs, so one loop computes the derivatives for a strip of
either, with one sample or SNP in each SIMD lane. A symmetric matrix is kept as its lower triangle,
row by row.
"""

import numpy as np
from numba.core.codegen import get_host_cpu_features

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, load, splat, store
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.clustering._likelihood_loops import FACTORS, differentiate_sites

# The number of samples or SNPs in a strip. A square of calls of this side keeps its slopes and
# curvatures in the L1 cache.
STRIP = 64
# The rows of a matrix product that are accumulated at once, in registers.
BLOCK = 4
# The SIMD vectors that span a strip.
_VECTORS = STRIP // LANES
# The vectors accumulated side by side in each of those rows. Only AVX-512 has registers for two.
_ABREAST = 2 if "+avx512f" in get_host_cpu_features() else 1
# The offset of the right-hand vector, which is 0 if there is only one.
_RIGHT = _ABREAST - 1
# A call is held as a byte, in hundredths of an allele, so that fractional dosages fit too.
PER_ALLELE = 100
# The byte of a missing call.
NO_CALL = 255
# No frequency comes nearer than this to 0 or 1, as in ADMIXTURE.
LEAST_FREQUENCY = np.float32(1e-5)
# A step keeps at least this fraction of a frequency's distance to 0 or 1. The likelihood may fall
# to zero at a bound, which its quadratic model cannot see.
LEAST_LEFT = np.float32(0.25)
# Single-precision constants keep the compiled loops from widening to float64.
_ZERO = np.float32(0)
_HALF = np.float32(0.5)
_ONE = np.float32(1)
_TWO = np.float32(2)
# Converts a call's byte to a dosage.
_UNIT = np.float32(1 / PER_ALLELE)
# The sweeps of coordinate ascent on a SNP's quadratic model. The next round corrects what is left.
_SWEEPS = 8


@jit
def _add_product(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """out += A B, where B is `STRIP` wide. BLAS takes three times as long on such thin matrices."""
    for row in range(0, len(A), BLOCK):
        for column in range(0, _VECTORS, _ABREAST):
            p0 = row * _VECTORS + column
            p1, p2, p3 = p0 + _VECTORS, p0 + 2 * _VECTORS, p0 + 3 * _VECTORS
            l0 = load(out, p0)
            l1 = load(out, p1)
            l2 = load(out, p2)
            l3 = load(out, p3)
            # With only one vector abreast, the right-hand one repeats the left, and the compiler
            # drops it.
            r0, r1 = load(out, p0 + _RIGHT), load(out, p1 + _RIGHT)
            r2, r3 = load(out, p2 + _RIGHT), load(out, p3 + _RIGHT)
            for m in range(A.shape[1]):
                place = m * _VECTORS + column
                left, right = load(B, place), load(B, place + _RIGHT)
                a0, a1 = splat(A[row, m]), splat(A[row + 1, m])
                a2, a3 = splat(A[row + 2, m]), splat(A[row + 3, m])
                l0 = l0 + a0 * left
                l1 = l1 + a1 * left
                l2 = l2 + a2 * left
                l3 = l3 + a3 * left
                r0 = r0 + a0 * right
                r1 = r1 + a1 * right
                r2 = r2 + a2 * right
                r3 = r3 + a3 * right
            for place, low, high in (p0, l0, r0), (p1, l1, r1), (p2, l2, r2), (p3, l3, r3):
                store(out, place, low)
                if _RIGHT:
                    store(out, place + _RIGHT, high)


@jit(fastmath=True)
def _differentiate_calls(calls: np.ndarray, slopes: np.ndarray, weights: np.ndarray) -> None:
    """Replace each frequency in `slopes` by the log-likelihood's derivative there.

    `weights` receives minus the second derivative.
    """
    for j in range(STRIP * STRIP):
        at = slopes[j]
        inverse = _ONE / (at * (_ONE - at)) if calls[j] != NO_CALL else _ZERO
        slope = (np.float32(calls[j]) * _UNIT - _TWO * at) * inverse
        slopes[j] = slope
        # Near a bound the common homozygote's curvature is too slight to limit a step, so it has a
        # floor.
        weights[j] = max(_TWO + slope * (_ONE - _TWO * at), _HALF) * inverse


@jit(fastmath=True)
def differentiate(
    codes: np.ndarray,
    own: np.ndarray,
    others: np.ndarray,
    linear: np.ndarray,
    quadratic: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
) -> None:
    """Add up the log-likelihood's gradients and negative Hessians in ``own``, (strips, K, `STRIP`).

    ``codes`` is (own strips, other strips, `STRIP`²): bytes of calls, or words of likelihoods.
    ``others`` is (strips, `STRIP`, K).
    ``linear`` and ``quadratic`` are the others' values and their products, by strip and transposed.
    """
    h = np.empty((STRIP, STRIP), np.float32)
    curvature = np.empty((STRIP, STRIP), np.float32)
    slopes, weights = h.reshape(-1), curvature.reshape(-1)
    for strip in range(len(own)):
        for other in range(len(others)):
            for j in range(STRIP * STRIP):
                slopes[j] = 0
            _add_product(others[other], own[strip], h)
            if codes.itemsize == 1:
                _differentiate_calls(codes[strip, other], slopes, weights)
            else:
                differentiate_sites(codes[strip, other], slopes, weights)
            _add_product(linear[other], h, gradients[strip])
            _add_product(quadratic[other], curvature, hessians[strip])


@jit(fastmath=True)
def solve_in_box(gradients: np.ndarray, hessians: np.ndarray, strips: np.ndarray) -> float:
    """Maximise each SNP's quadratic model by coordinate ascent, and return the gain."""
    K, gain = strips.shape[1], _ZERO
    move = np.empty(STRIP, np.float32)
    for strip in range(len(strips)):
        gradient, H, F = gradients[strip], hessians[strip], strips[strip]
        start = F.copy()
        for turn in range(_SWEEPS * K):
            k = turn % K
            own = H[_place(k, k)]
            for j in range(STRIP):
                low = max(LEAST_LEFT * start[k, j], LEAST_FREQUENCY)
                high = _ONE - max(LEAST_LEFT * (_ONE - start[k, j]), LEAST_FREQUENCY)
                moved = min(max(F[k, j] + gradient[k, j] / (own[j] + LEAST_FREQUENCY), low), high)
                move[j], F[k, j] = moved - F[k, j], moved
                gain += move[j] * (gradient[k, j] - _HALF * move[j] * own[j])
            for m in range(K):
                row = H[_place(k, m)]
                for j in range(STRIP):
                    gradient[m, j] -= row[j] * move[j]
    return float(gain)


@jit
def solve_on_simplex(gradients: np.ndarray, hessians: np.ndarray, strips: np.ndarray) -> float:
    """Move each sample to the maximum of its quadratic model; return the gain."""
    K, gain = strips.shape[1], 0.0
    H, linear = np.empty((K, K)), np.empty(K)
    for strip in range(len(strips)):
        gradient, Q = gradients[strip], strips[strip]
        for i in range(STRIP):
            for k in range(K):
                linear[k] = gradient[k, i]
                for m in range(K):
                    H[k, m] = hessians[strip, _place(k, m), i]
                    linear[k] += H[k, m] * Q[m, i]
            target = minimize_quadratic(H, linear)
            for k in range(K):
                slope = float(gradient[k, i])
                for m in range(K):
                    slope -= H[k, m] * (target[m] - Q[m, i]) / 2
                gain += slope * (target[k] - Q[k, i])
            for k in range(K):
                Q[k, i] = target[k]
    return gain


@jit
def sum_log_likelihoods(codes: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return each column's log-likelihood at the frequencies ``h``.

    The likelihoods of whole-number calls are multiplied together first, to save logarithms.
    """
    n, width = codes.shape
    totals = np.zeros(width)
    products = np.ones(width)
    for i in range(n):
        n_fractional = 0
        for j in range(width):
            code, at = codes[i, j], h[i, j]
            is_whole = (code == 0) | (code == PER_ALLELE) | (code == 2 * PER_ALLELE)
            # This avoids a branch on the call, which the processor could not predict.
            both = abs(((code == 0) - at) * ((code <= PER_ALLELE) - at))
            products[j] *= is_whole * both + (1 - is_whole)
            n_fractional += (code != NO_CALL) & ~is_whole
        for j in range(width if n_fractional else 0):
            if codes[i, j] != NO_CALL and codes[i, j] % PER_ALLELE:
                x = codes[i, j] / PER_ALLELE
                totals[j] += x * np.log(h[i, j]) + (2 - x) * np.log(1 - h[i, j])
        if (n - 1 - i) % FACTORS == 0:
            for j in range(width):
                totals[j] = totals[j] + np.log(products[j])
                products[j] = 1
    return totals


@jit(inline="always")
def _place(k: int, m: int) -> int:
    """Return the index of the entry (k, m) in a packed lower triangle."""
    return max(k, m) * (max(k, m) + 1) // 2 + min(k, m)
