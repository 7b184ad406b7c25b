"""The admixture likelihood of sites with genotype likelihoods, which sums over the genotypes.

At a frequency h, a site's likelihood is ``l0 (1 - h)² + 2 l1 h (1 - h) + l2 h²``. A site's code is
the two int16 values of a `LikelihoodMatrix` in one int32: log(l0 / l1) in the lower half, and
log(l2 / l1) in the upper. So a site without reads has the code 0.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._likelihoods import STEPS_PER_DECADE

NO_READS = 0
_DOUBLINGS_PER_STEP = np.float32(np.log2(10) / STEPS_PER_DECADE)
# The Taylor series of 2**x, from its highest term. It is exact to 3e-6 for x within a half of 0.
_SERIES = tuple(np.float32(np.log(2) ** k / np.prod(np.arange(1, k + 1))) for k in range(5, -1, -1))
# A float32 has its exponent above so many bits, and adds this bias to it.
_MANTISSA_BITS = np.int32(23)
_EXPONENT_BIAS = np.int32(127)
_HALF_BITS = np.int32(16)
_HALF, _ONE, _TWO = np.float32(0.5), np.float32(1), np.float32(2)
# The product of so many sites' likelihoods does not underflow, even at frequencies of 1e-9.
FACTORS = 16


def site_codes(planes: np.ndarray) -> np.ndarray:
    """Shape (n, p), from the planes of a `LikelihoodMatrix`."""
    return planes[:, 1].astype(np.int32) << _HALF_BITS | planes[:, 0].view(np.uint16)


@jit(fastmath=True, inline="always")
def _ratio(steps: int) -> float:
    """The ratio of two likelihoods that lie so many steps apart. np.exp is not vectorised."""
    doublings = np.float32(steps) * _DOUBLINGS_PER_STEP
    whole = np.floor(doublings + _HALF)
    x = doublings - whole
    a, b, c, d, e, f = _SERIES
    power = np.int32(np.int32(np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    return power * (((((a * x + b) * x + c) * x + d) * x + e) * x + f)


@jit(fastmath=True)
def differentiate_sites(codes: np.ndarray, slopes: np.ndarray, weights: np.ndarray) -> None:
    """Replace each frequency in `slopes` by the log-likelihood's slope, and give its curvature."""
    for j in range(len(codes)):
        zero = _ratio(np.int16(codes[j]))
        two = _ratio(np.int16(codes[j] >> _HALF_BITS))
        h = slopes[j]
        rest = _ONE - h
        # The likelihood given that one of the two alleles is the other one, or the counted one.
        if_other, if_counted = zero * rest + h, rest + two * h
        inverse = _TWO / (if_other * rest + if_counted * h) if codes[j] != NO_READS else _ONE - _ONE
        slope = (if_counted - if_other) * inverse
        slopes[j] = slope
        # Likelihoods of independent reads never curve less than the second term. Others might.
        weights[j] = max(slope * slope - (zero + two - _TWO) * inverse, _HALF * slope * slope)


@jit
def sum_site_log_likelihoods(codes: np.ndarray, h: np.ndarray, by_steps: np.ndarray) -> np.ndarray:
    """Each column's, with each site's likeliest genotype at 1. `by_steps` is `BY_STEPS`."""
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
