"""The admixture likelihood of sites with genotype likelihoods, which sums over the genotypes.

At a frequency h, a site's likelihood is ``l0 (1 - h)² + 2 l1 h (1 - h) + l2 h²``. A site's code is
the two int16 values of a `LikelihoodMatrix` in one int32: log(l0 / l1) in the lower half, and
log(l2 / l1) in the upper. So a site without reads has the code 0.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._likelihoods import STEPS_PER_DECADE

# The code of a site without reads.
NO_READS = 0
# Converts a stored log-likelihood ratio to a base-2 logarithm.
_DOUBLINGS_PER_STEP = np.float32(np.log2(10) / STEPS_PER_DECADE)
# The Taylor series of 2**x, from its highest term. It is exact to 3e-6 for x within a half of 0.
_SERIES = tuple(np.float32(np.log(2) ** k / np.prod(np.arange(1, k + 1))) for k in range(5, -1, -1))
# A float32 keeps its exponent above this many mantissa bits.
_MANTISSA_BITS = np.int32(23)
# A float32 adds this bias to its exponent.
_EXPONENT_BIAS = np.int32(127)
# The bits in each half of a site's code.
_HALF_BITS = np.int32(16)
# Single-precision constants keep the compiled loops from widening to float64.
_HALF = np.float32(0.5)
_ONE = np.float32(1)
_TWO = np.float32(2)
# This many sites' likelihoods are multiplied before a logarithm is taken. Their product does not
# underflow, even at frequencies of 1e-9.
FACTORS = 16


def site_codes(planes: np.ndarray) -> np.ndarray:
    """Pack the planes of a `LikelihoodMatrix` into one int32 for each site, (n, p)."""
    return planes[:, 1].astype(np.int32) << _HALF_BITS | planes[:, 0].view(np.uint16)


@jit(fastmath=True, inline="always")
def _ratio(steps: int) -> float:
    """Return the likelihood ratio whose logarithm is stored as `steps`.

    This computes the exponential by hand, because the compiler does not vectorise np.exp.
    """
    doublings = np.float32(steps) * _DOUBLINGS_PER_STEP
    whole = np.floor(doublings + _HALF)
    x = doublings - whole
    a, b, c, d, e, f = _SERIES
    power = np.int32(np.int32(np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    return power * (((((a * x + b) * x + c) * x + d) * x + e) * x + f)


@jit(fastmath=True)
def differentiate_sites(codes: np.ndarray, slopes: np.ndarray, weights: np.ndarray) -> None:
    """Replace each frequency in `slopes` by the log-likelihood's derivative there.

    `weights` receives minus the second derivative.
    """
    for j in range(len(codes)):
        zero = _ratio(np.int16(codes[j]))
        two = _ratio(np.int16(codes[j] >> _HALF_BITS))
        h = slopes[j]
        rest = _ONE - h
        # The likelihood given that one of the two alleles is not the counted one, and given that it
        # is.
        if_other, if_counted = zero * rest + h, rest + two * h
        inverse = _TWO / (if_other * rest + if_counted * h) if codes[j] != NO_READS else _ONE - _ONE
        slope = (if_counted - if_other) * inverse
        slopes[j] = slope
        # The likelihood of independent reads has a curvature of at least slope**2 / 2. Other
        # genotype likelihoods need not, so they get that as a floor.
        weights[j] = max(slope * slope - (zero + two - _TWO) * inverse, _HALF * slope * slope)


@jit
def sum_site_log_likelihoods(codes: np.ndarray, h: np.ndarray, by_steps: np.ndarray) -> np.ndarray:
    """Return each column's log-likelihood at the frequencies `h`.

    Each site is scaled so that its likeliest genotype has a likelihood of 1. `by_steps` is the
    table `BY_STEPS`.
    """
    n, width = codes.shape
    totals = np.zeros(width)
    products = np.ones(width)
    last = len(by_steps) - 1
    for i in range(n):
        for j in range(width):
            zero = int(np.int16(codes[i, j]))
            two = int(np.int16(codes[i, j] >> _HALF_BITS))
            best, at = max(zero, two, 0), h[i, j]
            products[j] *= (
                by_steps[min(best - zero, last)] * (1 - at) ** 2
                + by_steps[min(best, last)] * 2 * at * (1 - at)
                + by_steps[min(best - two, last)] * at**2
            )
        if (n - 1 - i) % FACTORS == 0:
            for j in range(width):
                totals[j] = totals[j] + np.log(products[j])
                products[j] = 1
    return totals
