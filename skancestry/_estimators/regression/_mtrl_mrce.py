"""Multi-task relationship learning with a learned precision of the noise."""

import warnings
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT, NON_NEGATIVE, POSITIVE
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import (
    MultitaskFit,
    solve_mtrl_mrce,
    tune_penalties,
)

# The coefficients have collapsed if their fit is smaller than this fraction of ridge's.
_COLLAPSED = 0.2


class MTRLMRCE(LinearRegressor):
    """Learn B with a noise precision P and a task precision Q (Rai, Kumar and Daumé 2012).

    With R = Y - XB, it minimises::

        tr(RPRᵀ) - m log|P| + alpha ‖B‖² + task_alpha tr(BQBᵀ) - N log|Q|
            + precision_alpha ‖P‖₁ + task_precision_alpha ‖Q‖₁

    Parameters
    ----------
    alpha, task_alpha : float or "auto", default="auto"
        Those left to "auto" are searched by held-out error, near `Ridge`'s choice.
    precision_alpha, task_precision_alpha : float, default=1.0
        Without either there is no minimum. A small ``task_precision_alpha`` with a fixed
        ``task_alpha`` collapses B to about 0, with a warning.
    task_rows : {"snps", "rank"}, default="snps"
        N is the number of SNPs, as published, or the rank of X, which collapses less readily.
    tol : float, default=1e-6
        The relative change of B at which to stop.
    max_iter : int, default=1000
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    alpha_, task_alpha_, objective_ : float
    precision_, task_precision_ : ndarray of shape (n_populations, n_populations)
    n_iter_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> MTRLMRCE().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "alpha": [NON_NEGATIVE, AUTO],
        "task_alpha": [NON_NEGATIVE, AUTO],
        "precision_alpha": [POSITIVE],
        "task_precision_alpha": [POSITIVE],
        "task_rows": [StrOptions({"snps", "rank"})],
        "tol": [POSITIVE],
        "max_iter": [COUNT],
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        task_alpha: Any = "auto",
        precision_alpha: float = 1.0,
        task_precision_alpha: float = 1.0,
        task_rows: str = "snps",
        tol: float = 1e-6,
        max_iter: int = 1000,
        calibration: str | None = "confusion",
    ) -> None:
        self.alpha = alpha
        self.task_alpha = task_alpha
        self.precision_alpha = precision_alpha
        self.task_precision_alpha = task_precision_alpha
        self.task_rows = task_rows
        self.tol = tol
        self.max_iter = max_iter
        self.calibration = calibration

    def _solve(self, references: References) -> LinearFit:
        X, Y = references.centered, references.targets
        spectrum = PanelSpectrum.of_references(references)
        n_rows = X.shape[1] if self.task_rows == "snps" else max(len(spectrum.s), 1)

        def solve(alpha: float, task_alpha: float, tol: float) -> MultitaskFit:
            penalties = (alpha, task_alpha, self.precision_alpha, self.task_precision_alpha)
            return solve_mtrl_mrce(spectrum, Y, penalties, n_rows, tol, self.max_iter)

        # This is near ridge at (alpha + task_alpha Q) / P, and Q is at most N over its penalty.
        ridge_fit = spectrum.fitted(Y, spectrum.best_alpha)
        precision = 1 / (np.sum((Y - ridge_fit) ** 2) / Y.shape[1] + self.precision_alpha) * X.total
        units = (precision, precision * self.task_precision_alpha / n_rows)
        given = (self.alpha, self.task_alpha)
        self.alpha_, self.task_alpha_ = tune_penalties(solve, spectrum, Y, given, units)
        fit = solve(self.alpha_, self.task_alpha_, self.tol)
        self._warn_unless_converged(fit.change, self.tol)
        self.precision_, self.task_precision_ = fit.noise, fit.task
        self.objective_, self.n_iter_ = fit.objective, fit.n_iter
        dual = fit.ridge.dual(spectrum, Y)
        explained = np.linalg.norm(spectrum.s[:, None] * (spectrum.U.T @ dual))
        if explained < _COLLAPSED * np.linalg.norm(ridge_fit):
            warnings.warn(
                "MTRLMRCE's coefficients have collapsed towards 0. Raise task_precision_alpha, "
                "or leave alpha and task_alpha to 'auto'.",
                stacklevel=2,
            )
        return LinearFit(X.t_dot(dual), fit.ridge.held_out(spectrum, Y))
