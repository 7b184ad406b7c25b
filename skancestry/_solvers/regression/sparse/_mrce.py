"""Sparse coefficients with a sparse residual precision (Rothman, Levina and Zhu 2010)."""

import numpy as np

from skancestry._solvers.regression._graphical_lasso import graphical_lasso
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._problem import SMALLEST_UNIT
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso

# A residual variance below this fraction of the variance of the population's shares counts as an
# exact fit.
_EXACT_FIT = 1e-5


def residual_precision(
    S: np.ndarray,
    share_variances: np.ndarray,
    penalty: float,
    penalize_diagonal: bool,
    start: np.ndarray | None = None,
    tol: float = 1e-9,
) -> np.ndarray:
    """MRCE's step in the precision, from the residuals' covariance S."""
    if (np.diag(S) < _EXACT_FIT * share_variances).any() and not penalize_diagonal:
        raise ValueError(
            "The SNPs fit a population's shares exactly, so with "
            "penalize_diagonal=False the MRCE objective has no minimum. "
            "Use penalize_diagonal=True, or a larger alpha."
        )
    return graphical_lasso(S, penalty, penalize_diagonal=penalize_diagonal, start=start, tol=tol)


class ApproximateMRCE(WeightedLasso):
    """The coefficients, given the precision of the residuals of the fit ``pilot``.

    Without a pilot, the residuals are the centred shares themselves.
    """

    def __init__(
        self,
        design: Design,
        n_jobs: int | None,
        precision_alpha: float,
        penalize_diagonal: bool,
        l1_ratio: float = 1.0,
        pilot: np.ndarray | None = None,
    ) -> None:
        self._precision_alpha = precision_alpha
        self._penalize_diagonal = penalize_diagonal
        self._share_variances = np.diag(design.covariance(design.shares))
        residual = design.shares if pilot is None else design.shares - design.fitted(pilot)
        tol = 1e-4 if design.is_fold else 1e-9
        precision = self._estimate_precision(design.covariance(residual), None, tol)
        self._first_diagonal = np.diag(precision)
        super().__init__(design, n_jobs, coupling=precision, l1_ratio=l1_ratio)

    @property
    def precision(self) -> np.ndarray:
        """The precision of the residuals, of shape (b, b)."""
        return self._coupling

    def _estimate_precision(
        self, S: np.ndarray, start: np.ndarray | None, tol: float
    ) -> np.ndarray:
        penalty = self._precision_alpha, self._penalize_diagonal
        return residual_precision(S, self._share_variances, *penalty, start, tol)


class ExactMRCE(ApproximateMRCE):
    """Alternate between the coefficients and the precision of their own residuals."""

    # The path takes smaller steps, because a better fit raises the precision, which weakens the
    # penalty further.
    path_step = 0.5**0.5

    def _units(self) -> np.ndarray:
        # A population's gradient grows with its precision, and so does its rounding.
        growth = np.diag(self._coupling) / self._first_diagonal
        return np.maximum(self.alpha, SMALLEST_UNIT * self.alpha_max * growth)

    def _refit(self, goal: float) -> float:
        S = self.design.covariance(self._residual)
        # An error in the precision returns, magnified, in the coefficients' gradient.
        tol = max(goal / 100, 1e-12)
        self._coupling = self._estimate_precision(S, self._coupling, tol)
        return 0.0
