"""The sparse conditional Gaussian graphical model."""

from functools import partial
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.regression._base import LinearFit
from skancestry._estimators.regression._elastic import ElasticRegressor
from skancestry._estimators.regression._sparse import SOLVER, precision_settings
from skancestry._solvers.regression._graphical_lasso import graphical_lasso
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import DirectionalRidge
from skancestry._solvers.regression.dense._precision_ridge import (
    PrecisionFit,
    alternate,
    held_out_covariance,
)
from skancestry._solvers.regression.sparse import _convex
from skancestry._solvers.regression.sparse._conditional_gaussian import ConditionalGaussian
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._problem import Convergence, SparseProblem

# The values of alpha that are tried, as multiples of the one that acts like ridge's best penalty.
# The equivalent ridge penalty grows only with the square root of alpha.
_FACTORS = (1, 0.1, 10)
# Fits that only compare penalties stop at this relative change.
_TUNING_TOL = 0.05


class MMLRC(ElasticRegressor):
    """Direct links Θ from SNPs to populations, and a sparse precision Λ among populations.

    Given x, the shares are normal with precision Λ and mean xB, where B = -ΘΛ⁻¹. Over m
    references it minimises the convex function::

        -log|Λ| + tr(YᵀYΛ + 2 YᵀXΘ + Λ⁻¹ΘᵀXᵀXΘ) / m
            + precision_alpha ‖offdiag(Λ)‖₁ + alpha l1_ratio ‖Θ‖₁ + alpha (1 - l1_ratio) ‖Θ‖² / 2

    A SNP that is linked to one population reaches the related ones through Λ, so B is less
    sparse than Θ. Where Λ is diagonal and ``l1_ratio`` is 1, this is `Lasso` at ``alpha / 2``.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        "auto" follows a path of penalties for as long as the held-out squared error falls.
    l1_ratio : float or "auto", default="auto"
        1 is the published estimator, which keeps few SNPs, and 0 keeps all. "auto" is tuned where
        ``alpha`` is, and is otherwise 1.
    precision_alpha : float or "auto", default="auto"
        "auto" tries 1/4, 1/16 and 1/64 of the variance of the shares, while the error falls.
        At an ``l1_ratio_`` of 0 they are parts of the residuals' variance.
    solver : {"cd", "cvxpy"}, default="cd"
        Coordinate descent, or for small panels an interior-point method. An ``l1_ratio`` of 0
        needs neither.
    tol : float, default=1e-3
        The largest ``violation_`` to accept. Below 1e-3 the solver works in double precision.
    max_iter : int, default=200
        Rounds, each of which checks every SNP.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.
    random_state : int, RandomState, Generator or None, default=0
        Deals the references into folds.
    n_jobs : int, optional
        Threads; all by default.

    Attributes
    ----------
    alpha_, l1_ratio_, precision_alpha_ : float
    theta_ : ndarray of shape (n_populations, n_snps)
    precision_ : ndarray of shape (n_populations, n_populations)
    alpha_max_ : float
        The smallest ``alpha`` that selects no SNP.
    violation_ : float
        The largest breach of the optimality conditions, as a share of the L1 penalty. At an
        ``l1_ratio_`` of 0, the last relative change of the precision.
    n_iter_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    References
    ----------
    Sohn and Kim (2012), Joint estimation of structured sparsity and output structure in
    multiple-output regression via inverse-covariance regularization.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = MMLRC().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    precision_: np.ndarray
    _parameter_constraints = {
        **ElasticRegressor._parameter_constraints,
        "precision_alpha": [POSITIVE, AUTO],
        "solver": [SOLVER],
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        l1_ratio: Any = "auto",
        precision_alpha: Any = "auto",
        solver: str = "cd",
        tol: float = 1e-3,
        max_iter: int = 200,
        calibration: str | None = "confusion",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.precision_alpha = precision_alpha
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.calibration = calibration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _solve(self, references: References) -> LinearFit:
        if self.solver == "cvxpy":
            _convex.require_small(*references.X.shape, references.Y.shape[1], has_precision=True)
        fit = super()._solve(references)
        if not self._is_sparse:
            self.theta_ = -self.precision_ @ self._widen(fit.coef).T
        return fit

    def _settings(self, Y: np.ndarray) -> list[dict[str, float]]:
        return precision_settings(self.precision_alpha, Y)

    def _problem(self, design: Design, n_jobs: int | None, **setting: float) -> SparseProblem:
        return ConditionalGaussian(design, n_jobs, l1_ratio=self.l1_ratio_, **setting)

    def _finish(self, problem: ConditionalGaussian) -> Convergence:
        if self.solver == "cd":
            convergence = super()._finish(problem)
        else:
            penalties = self.alpha_, problem.precision_alpha, self.l1_ratio_
            problem.start_from(*_convex.solve_conditional_gaussian(problem.design, *penalties))
            convergence = problem.solve(self.alpha_, self.tol, max_iter=0)
        self.theta_ = self._widen(problem.theta.T).T
        self.precision_ = self._widen_square(problem.precision)
        return convergence

    def _solve_dense(self, spectrum: PanelSpectrum) -> DirectionalRidge:
        references = spectrum.references
        Y, m = references.targets, references.centered.total
        alphas, precision_alpha = [self.alpha], self.precision_alpha
        if "auto" in (self.alpha, self.precision_alpha):
            # At Λ = I / variance this is ridge with the penalty m alpha / (2 variance), so start
            # from ridge's best.
            ridge = spectrum.best_alpha
            variance = max(np.vdot(Y, Y - spectrum.fitted(Y, ridge)) / (m * Y.shape[1]), 1e-12)
            if self.alpha == "auto":
                alphas = [2 * ridge * variance / m * factor for factor in _FACTORS]
            else:
                variance *= np.sqrt(self.alpha * m / (2 * ridge * variance))
            if precision_alpha == "auto":
                halves = references.folds(model_seed(self.random_state), 2)
                precision_alpha = held_out_covariance(spectrum, ridge, halves)[1] * variance
        self.precision_alpha_ = float(precision_alpha)

        def error(alpha: float) -> float:
            return self._alternate(spectrum, alpha, _TUNING_TOL).ridge.error(spectrum, Y)

        self.alpha_ = float(min(alphas, key=error) if len(alphas) > 1 else alphas[0])
        fit = self._alternate(spectrum, self.alpha_, self.tol)
        self.precision_ = self._widen_square(fit.precision)
        self.n_iter_, self.violation_ = fit.n_iter, fit.change
        return fit.ridge

    def _alternate(self, spectrum: PanelSpectrum, alpha: float, tol: float) -> PrecisionFit:
        """Alternate between B and Λ, in which the penalty on Θ is ``alpha tr(Λ BᵀB Λ) / 2``."""
        step = partial(graphical_lasso, penalty=self.precision_alpha_, penalize_diagonal=False)

        def update(S: np.ndarray, scatter: np.ndarray, start: Any, tol: float) -> np.ndarray:
            return step(S, quadratic=alpha * scatter, start=start, tol=tol)

        Y = spectrum.references.targets
        m = spectrum.references.centered.total
        # The problem is convex, so any start will do, and a diagonal one is well conditioned.
        start = np.diag(m / np.sum(Y**2, axis=0))
        return alternate(spectrum, m * alpha / 2, 1, start, update, tol, self.max_iter)
