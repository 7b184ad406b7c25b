"""The mode under a normal-exponential-gamma prior (Hoggart et al. 2008)."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp, poch

from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._problem import Convergence
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso

# The penalty's slope is tabulated at these values of log(1 + z). Beyond the table it falls as 1 /
# z.
_KNOTS = np.linspace(0, 4, 200) ** 2
# The lasso is only a start, so it is solved roughly.
_START_TOL = 0.2


def _log_integral(a: float, z: np.ndarray) -> np.ndarray:
    """Up to a constant, the log of the integral of ``t^(a-1) exp(-z t - t^2/2)``, t > 0.

    This is a parabolic cylinder function, but SciPy's underflows from z = 60.
    """
    peak = np.log(2 * a / (z + np.sqrt(z**2 + 4 * a)))
    u = peak[:, None] + np.arange(-40, 5, 0.05) / max(1, np.sqrt(a / 20))
    t = np.exp(u)
    return np.asarray(logsumexp(a * u - z[:, None] * t - t**2 / 2, axis=1))


@lru_cache(maxsize=8)
def _slope_table(shape: float) -> CubicSpline:
    a, z = 2 * shape + 1, np.expm1(_KNOTS)
    log_slopes = _log_integral(a + 1, z) - _log_integral(a, z)
    return CubicSpline(_KNOTS, log_slopes - log_slopes[0] + _KNOTS)


def penalty_slope(size: np.ndarray, shape: float, slope_at_zero: float) -> np.ndarray:
    """The derivative of the negative log prior at coefficients of this absolute size."""
    scale = np.sqrt(2) * poch(shape + 0.5, 0.5) / slope_at_zero
    position = np.log1p(size / scale)
    tabulated = _slope_table(shape)(np.minimum(position, _KNOTS[-1]))
    return slope_at_zero * np.exp(tabulated - position)


class ReweightedLasso(WeightedLasso):
    """The HyperLasso's solver: from the lasso, it repeatedly replaces the penalty by its tangent.

    SNPs and shares count as standardised, and ``alpha`` is the slope at zero for the whole
    panel, so that a fold is shrunk as much as the panel is.
    """

    def __init__(self, design: Design, n_jobs: int | None = 1, *, shape: float) -> None:
        self._shape = shape
        variances = design.norms / design.n_samples
        # Coefficients of a constant SNP stay zero under any positive weight.
        self._snp_scales = np.sqrt(np.where(variances > 1e-12 * variances.max(), variances, 1))
        self._share_scales = np.sqrt(np.diag(design.covariance(design.shares)))
        weights = np.outer(self._share_scales, self._snp_scales / design.n_panel)
        super().__init__(design, n_jobs, weights=weights)
        self._lasso = WeightedLasso(design, n_jobs, weights=weights)

    def solve(self, alpha: float, tol: float, max_iter: int) -> Convergence:
        # Starting from the previous mode would make the result depend on the path.
        self._lasso.solve(alpha, _START_TOL, max_iter)
        self._values[:] = self._lasso._values
        self._residual[:] = self._lasso._residual
        self._gradient[:] = self._lasso._gradient
        self.alpha = alpha
        return self._solve(tol, max_iter)

    def _slopes(self, rows: np.ndarray | int, columns: np.ndarray) -> np.ndarray:
        to_standard = self._snp_scales[columns] / self._share_scales[rows]
        sizes = np.abs(self._values[rows, columns]) * to_standard
        return penalty_slope(sizes, self._shape, self.alpha) * self._weights[rows, columns]
