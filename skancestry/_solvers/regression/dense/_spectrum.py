"""The eigendecomposition of X Xᵀ, of which every dense regression is a small function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from skancestry._kernels import Centered, free_memory, require_memory

# If both the samples and the SNPs exceed this number, a decomposition takes hours.
MAX_DENSE_SIZE = 20_000
# The advice that ends the refusal of such a panel.
_INSTEAD = "Use Ridge, FrequencyRegression or Admixture, which stream, or fewer references."
# The matrices of the decomposition's size that are in memory at its peak.
_MATRICES_HELD = 5
# Any machine has this many bytes free, and checking takes longer than a small fit's algebra.
_ALWAYS_FREE = 1 << 20
# The search for a smaller penalty stops once a decade cuts the error by less than this fraction.
# Each further decade would gain about a tenth as much.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Spectrum:
    """X Xᵀ = U diag(s) Uᵀ, with the non-zero eigenvalues ``s`` in decreasing order."""

    U: np.ndarray
    s: np.ndarray

    @classmethod
    def of(cls, X: Centered) -> Spectrum:
        """Decompose X by way of the smaller of X Xᵀ and Xᵀ X."""
        m, p = X.shape
        require_dense(m, p)
        if m <= p:
            return X.remember("spectrum", lambda: cls.of_gram(X.gram()))
        return X.remember("spectrum", lambda: cls._of_covariance(X))

    @classmethod
    def of_gram(cls, gram: np.ndarray) -> Spectrum:
        s, U = np.linalg.eigh(gram)
        rank = np.count_nonzero(s > 10 * len(s) * np.finfo(float).eps * max(s[-1], 1e-200))
        return cls(np.ascontiguousarray(U[:, ::-1][:, :rank]), s[::-1][:rank])

    @classmethod
    def _of_covariance(cls, X: Centered) -> Spectrum:
        primal = cls.of_gram(X.covariance())
        return cls(X.dot(primal.U / np.sqrt(primal.s)), primal.s)

    @property
    def scale(self) -> float:
        """The mean eigenvalue, which penalties are measured against."""
        return float(self.s.mean()) if len(self.s) else 1.0

    def dual(self, Y: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
        """Ridge's A, with B = Xᵀ A. ``alpha`` is one number, or one per column of Y."""
        return self.U @ ((self.U.T @ Y) / (self.s[:, None] + alpha))

    def fitted(self, Y: np.ndarray, alpha: float) -> np.ndarray:
        """Ridge's fitted values."""
        return self.U @ ((self.U.T @ Y) * (self.s / (self.s + alpha))[:, None])


def search_alpha(error: Callable[[float], float], scale: float) -> float:
    """Return the penalty of least `error`, by walking downhill in decades of ``scale``.

    The last step interpolates by a parabola.
    """
    at = cache(lambda exponent: error(scale * 10.0**exponent))
    step = -1 if at(-2) < at(-1) else 1
    best = -2 if step < 0 else -1
    while -4 <= best + step <= 2 and at(best + step) < at(best):
        best += step
        if at(best) > (1 - _LEAST_GAIN) * at(best - step) and step < 0:
            return scale * 10.0**best
    if best in (-4, 2):
        return scale * 10.0**best
    below, above = at(best - 1) - at(best), at(best + 1) - at(best)
    if below + above <= 1e-9 * at(best):
        return scale * 10.0**best
    return scale * 10.0 ** min(best, best + (below - above) / (below + above) / 2, key=at)


def is_decomposable(m: int, p: int) -> bool:
    n_bytes = _dense_bytes(m, p)
    return min(m, p) <= MAX_DENSE_SIZE and (n_bytes <= _ALWAYS_FREE or n_bytes <= free_memory())


def _dense_bytes(m: int, p: int) -> float:
    return 8.0 * _MATRICES_HELD * m * min(m, p)


def require_dense(m: int, p: int) -> None:
    """Refuse a panel whose decomposition would not fit in memory, or not finish."""
    n_bytes = _dense_bytes(m, p)
    what = f"Decomposing {m:,} references by {p:,} SNPs"
    if min(m, p) > MAX_DENSE_SIZE:
        raise ValueError(
            f"{what} would need about {n_bytes / 1e9:,.0f} GB of memory; the limit is "
            f"{MAX_DENSE_SIZE:,} references. {_INSTEAD}"
        )
    require_memory(n_bytes, what, _INSTEAD)
