"""Multi-task relationship learning."""

from typing import Any

from skancestry._estimators._constraints import AUTO, COUNT, NON_NEGATIVE, POSITIVE
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import MultitaskFit, solve_mtrl, tune_penalties


class MTRL(LinearRegressor):
    """Minimise ‖Y - XB‖²/m + (alpha/2) ‖B‖² + (task_alpha/2) tr(BΣ⁻¹Bᵀ) over B and Σ, tr Σ = 1.

    After Zhang and Yeung (2010). With ``alpha=0`` it is the multi-task feature learning of
    Argyriou, Evgeniou and Pontil (2008).

    Parameters
    ----------
    alpha, task_alpha : float or "auto", default="auto"
        Those left to "auto" are searched by held-out error, near `Ridge`'s choice.
    tol : float, default=1e-6
        The relative change of B at which to stop.
    max_iter : int, default=5000
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    alpha_, task_alpha_, objective_ : float
    task_covariance_ : ndarray of shape (n_populations, n_populations)
        Σ. Its rows sum to about 0 because shares sum to 1, so negative entries are no evidence
        about the populations' history.
    n_iter_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> MTRL().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "alpha": [NON_NEGATIVE, AUTO],
        "task_alpha": [NON_NEGATIVE, AUTO],
        "tol": [POSITIVE],
        "max_iter": [COUNT],
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        task_alpha: Any = "auto",
        tol: float = 1e-6,
        max_iter: int = 5000,
        calibration: str | None = "confusion",
    ) -> None:
        self.alpha = alpha
        self.task_alpha = task_alpha
        self.tol = tol
        self.max_iter = max_iter
        self.calibration = calibration

    def _solve(self, references: References) -> LinearFit:
        X, Y = references.centered, references.targets
        m, b = X.total, Y.shape[1]
        spectrum = PanelSpectrum.of_references(references)

        def solve(alpha: float, task_alpha: float, tol: float) -> MultitaskFit:
            return solve_mtrl(spectrum, Y, alpha, task_alpha, tol, self.max_iter)

        # On equally distinct populations this is ridge at m (alpha + (b - 1) task_alpha) / 2.
        units = (2 / m, 2 / (m * (b - 1)))
        given = (self.alpha, self.task_alpha)
        self.alpha_, self.task_alpha_ = tune_penalties(solve, spectrum, Y, given, units)
        fit = solve(self.alpha_, self.task_alpha_, self.tol)
        self._warn_unless_converged(fit.change, self.tol)
        self.task_covariance_ = fit.task
        self.objective_ = fit.objective
        self.n_iter_ = fit.n_iter
        return LinearFit(X.t_dot(fit.ridge.dual(spectrum, Y)), fit.ridge.held_out(spectrum, Y))
