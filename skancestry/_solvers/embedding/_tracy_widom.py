"""Whether the largest eigenvalues exceed those of noise, after Patterson et al. (2006)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import airy

# The statistic is clipped to this range, beyond which the p-value is 1 or 0 in double precision.
_RANGE = (-9.0, 110.0)
# The Gauss-Legendre nodes with which the Fredholm determinant is evaluated.
_NODES = 32


@dataclass(frozen=True)
class Remainders:
    """Summaries of the spectrum from each leading eigenvalue onward, which its test needs.

    ``count`` and ``mean`` describe those eigenvalues. ``n_snps`` is the effective number of SNPs:
    that many independent ones would give eigenvalues with the same spread.
    """

    count: np.ndarray
    mean: np.ndarray
    n_snps: np.ndarray

    @classmethod
    def of(cls, leading: np.ndarray, products: np.ndarray, rank: int) -> Remainders:
        """Compute the summaries from the trace and norm of `products`, without its spectrum."""
        count = rank - np.arange(len(leading))
        total = np.trace(products) - np.cumsum(leading) + leading
        squares = np.vdot(products, products) - np.cumsum(leading**2) + leading**2
        mean = np.maximum(total, leading) / count
        return cls(count, mean, count * (count + 2) / np.maximum(squares / mean**2 - count, 1e-9))

    def statistics(self, leading: np.ndarray) -> np.ndarray:
        """Each eigenvalue on the scale of the Tracy-Widom law."""
        first = np.sqrt(np.maximum(np.maximum(self.n_snps, self.count) - 1, 1))
        second = np.sqrt(np.minimum(self.n_snps, self.count))
        edge = first + second
        excess = self.n_snps * leading / self.mean - edge**2
        return excess / (edge * np.cbrt(1 / first + 1 / second))


def tracy_widom_tail(statistic: float) -> float:
    """The p-value: 1 - det(I - A), with the kernel A(x, y) = Ai(x + y + statistic) on x, y > 0."""
    s = float(np.clip(statistic, *_RANGE))
    nodes, weights = _quadrature()
    # Truncate the integral where the Airy function has become negligible.
    half = (max(-s, 0) + 12 / np.sqrt(max(s, 2))) / 2
    x = half * (nodes + 1)
    root = np.sqrt(half * weights)
    values = np.linalg.eigvalsh(airy(x[:, None] + x + s)[0] * np.outer(root, root))
    return float(-np.expm1(np.log1p(-np.minimum(values, 1 - 1e-16)).sum()))


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(_NODES)
