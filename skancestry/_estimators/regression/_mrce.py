"""Multivariate regression with covariance estimation."""

from functools import partial
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators.regression._elastic import ElasticRegressor
from skancestry._estimators.regression._sparse import precision_settings
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import DirectionalRidge
from skancestry._solvers.regression.dense._precision_ridge import (
    PrecisionFit,
    alternate,
    held_out_covariance,
    ridge_along,
)
from skancestry._solvers.regression.dense._spectrum import search_alpha
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._mrce import (
    ApproximateMRCE,
    ExactMRCE,
    residual_precision,
)
from skancestry._solvers.regression.sparse._penalty_search import FOLD_TOL, PenaltySearch
from skancestry._solvers.regression.sparse._problem import Convergence, SparseProblem
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso


class MRCE(ElasticRegressor):
    """Penalised coefficients B together with a sparse precision P of the residuals.

    With R = Y - XB over m references, it minimises::

        tr(RPRᵀ) / m - log|P| + precision_alpha ‖P‖₁
            + 2 alpha l1_ratio ‖B‖₁ + alpha (1 - l1_ratio) ‖B‖²

    This is convex in B and in P but not in both, so the result is the stationary point that is
    reached from B = 0. The factor 2 follows the R package MRCE.

    Ancestry leaves a little signal at every SNP, so the default usually chooses an ``l1_ratio_``
    of 0. It then takes P from held-out residuals, as ``algorithm="approximate"`` does, since such
    a fit leaves its own references almost none.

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
    algorithm : {"exact", "approximate"}, default="exact"
        "exact" alternates between B and P until both rest. "approximate" estimates P once,
        from the residuals of a cross-validated lasso, or at an ``l1_ratio`` of 0 from ridge's
        held-out ones.
    penalize_diagonal : bool, default=True
        Whether ‖P‖₁ includes the diagonal. Without it there is no minimum once the SNPs can fit
        one population exactly, as a single SNP that is fixed in it can.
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
    lasso_alpha_ : float
        The penalty of the approximate algorithm's lasso.
    precision_ : ndarray of shape (n_populations, n_populations)
        A positive entry off the diagonal marks two populations that the SNPs confuse.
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
    Rothman, Levina and Zhu (2010), Sparse multivariate regression with covariance estimation.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = MRCE().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    >>> model.precision_.shape
    (4, 4)
    """

    _parameter_constraints = {
        **ElasticRegressor._parameter_constraints,
        "precision_alpha": [POSITIVE, AUTO],
        "algorithm": [StrOptions({"exact", "approximate"})],
        "penalize_diagonal": ["boolean"],
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        l1_ratio: Any = "auto",
        precision_alpha: Any = "auto",
        algorithm: str = "exact",
        penalize_diagonal: bool = True,
        tol: float = 1e-3,
        max_iter: int = 200,
        calibration: str | None = "confusion",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.precision_alpha = precision_alpha
        self.algorithm = algorithm
        self.penalize_diagonal = penalize_diagonal
        self.tol = tol
        self.max_iter = max_iter
        self.calibration = calibration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _settings(self, Y: np.ndarray) -> list[dict[str, float]]:
        return precision_settings(self.precision_alpha, Y)

    def _prepare(self, search: PenaltySearch, n_jobs: int | None) -> None:
        if self.algorithm == "approximate":
            _, trial = search.choose([partial(WeightedLasso, n_jobs=n_jobs)], None)
            self.lasso_alpha_ = trial.alpha

    def _problem(self, design: Design, n_jobs: int | None, **setting: float) -> SparseProblem:
        penalty = setting["precision_alpha"], self.penalize_diagonal, self.l1_ratio_
        if self.algorithm == "exact":
            return ExactMRCE(design, n_jobs, *penalty)
        lasso = WeightedLasso(design, n_jobs)
        lasso.solve(self.lasso_alpha_, FOLD_TOL if design.is_fold else self.tol, self.max_iter)
        return ApproximateMRCE(design, n_jobs, *penalty, pilot=lasso.coef)

    def _finish(self, problem: ApproximateMRCE) -> Convergence:
        convergence = super()._finish(problem)
        self.precision_ = self._widen_square(problem.precision)
        return convergence

    def _solve_dense(self, spectrum: PanelSpectrum) -> DirectionalRidge:
        Y = spectrum.references.targets
        if self.alpha == "auto" or self.algorithm == "approximate":
            fit = self._from_held_out_residuals(spectrum)
        else:
            self.alpha_ = float(self.alpha)
            values = [each["precision_alpha"] for each in self._settings(spectrum.references.Y)]
            fits = {value: self._alternate(spectrum, value) for value in values}
            self.precision_alpha_ = min(fits, key=lambda key: fits[key].ridge.error(spectrum, Y))
            fit = fits[self.precision_alpha_]
        self.precision_ = self._widen_square(fit.precision)
        self.n_iter_, self.violation_ = fit.n_iter, fit.change
        return fit.ridge

    def _alternate(self, spectrum: PanelSpectrum, precision_alpha: float) -> PrecisionFit:
        references = spectrum.references
        given = references.Y.var(axis=0), precision_alpha, self.penalize_diagonal

        def update(S: np.ndarray, _: np.ndarray, start: Any, tol: float) -> np.ndarray:
            return residual_precision(S, *given, start, tol)

        Y, m = references.targets, references.centered.total
        start = residual_precision(Y.T @ Y / m, *given)
        return alternate(spectrum, m * self.alpha_, -1, start, update, self.tol, self.max_iter)

    def _from_held_out_residuals(self, spectrum: PanelSpectrum) -> PrecisionFit:
        references = spectrum.references
        Y, m = references.targets, references.centered.total
        halves = references.folds(model_seed(self.random_state), 2)
        S, factor = held_out_covariance(spectrum, spectrum.best_alpha, halves)
        variance = np.diag(S).mean()
        given = self.precision_alpha
        self.precision_alpha_ = float(factor * variance if given == "auto" else given)
        penalties = self.precision_alpha_, self.penalize_diagonal
        precision = residual_precision(S, references.Y.var(axis=0), *penalties, tol=self.tol / 100)

        def error(alpha: float) -> float:
            return ridge_along(precision, m * alpha, -1).error(spectrum, Y)

        scale = spectrum.scale / (m * variance)
        self.alpha_ = float(search_alpha(error, scale) if self.alpha == "auto" else self.alpha)
        return PrecisionFit(ridge_along(precision, m * self.alpha_, -1), precision)
