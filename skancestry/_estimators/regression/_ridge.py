"""Ridge regression."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from skancestry._estimators._constraints import AUTO, NON_NEGATIVE
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._estimators.regression._deferred import DeferringRegressor
from skancestry._kernels import Centered, Matrix, PackedMatrix, single_threaded_blas
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense import _ridge
from skancestry._solvers.regression.dense._dual_form import DualForm, has_every_call
from skancestry._solvers.regression.dense._held_out import PanelSpectrum, without_intercepts
from skancestry._solvers.regression.dense._spectrum import is_decomposable, search_alpha
from skancestry._solvers.regression.dense._tridiagonal import (
    hold_out_by_reduction,
    is_worth_reducing,
)

# Conjugate gradients stop at this relative change in the coefficients.
_ITERATIVE_TOL = 1e-4
# Below this multiple of X's sum of squares, a penalty is lost in Cholesky's rounding.
_LEAST_CHOLESKY_ALPHA = 1e-8


class Ridge(DeferringRegressor):
    """Minimise ‖Y - XB‖² + alpha ‖B‖², as scikit-learn's ``Ridge`` does.

    Where references and SNPs both exceed 20,000, or their decomposition would not fit in memory,
    it solves by conjugate gradients, and tunes and calibrates on a tenth of the references.

    With a numeric ``alpha`` and no missing calls, ``coef_`` may be computed only when it is first
    needed, so that the candidates of a search do without it.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        "auto" minimises the squared error on families that are left out one at a time.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    alpha_ : float
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> Ridge().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "alpha": [NON_NEGATIVE, AUTO],
    }

    def __init__(self, alpha: Any = "auto", *, calibration: str | None = "confusion") -> None:
        self.alpha = alpha
        self.calibration = calibration

    def _blas_threads(self, X: Matrix) -> AbstractContextManager:
        # Such a fit is mostly our own threads' work, and BLAS's threads would busy-wait beside them
        # after each call.
        if isinstance(X, PackedMatrix) and self.alpha != "auto" and is_worth_reducing(X.shape[0]):
            return single_threaded_blas()
        return super()._blas_threads(X)

    def _regress(self, references: References) -> None:
        if not self._suits_reduction(references.centered):
            super()._regress(references)
            return
        self.alpha_ = float(self.alpha)
        dual, residuals = hold_out_by_reduction(references, self.alpha_)
        held_out = without_intercepts(references, references.targets, residuals)
        if references.sample_weight is None and has_every_call(references.X):
            self._store_dual_form(DualForm(references.X, dual), held_out, references)
        else:
            self._store(LinearFit(references.centered.t_dot(dual), held_out), references)

    def _suits_reduction(self, X: Centered) -> bool:
        """Whether this fit may be a candidate of a search that gains from a shared reduction."""
        n, p = X.shape
        if self.alpha == "auto" or self.calibration is None:
            return False
        is_penalised = self.alpha > _LEAST_CHOLESKY_ALPHA * X.squared_norms().sum() > 0
        return bool(is_penalised and n <= p and is_worth_reducing(n) and is_decomposable(n, p))

    def _solve(self, references: References) -> LinearFit:
        X, Y = references.centered, references.targets
        if not is_decomposable(*X.shape):
            return self._solve_iteratively(references)
        total = X.squared_norms().sum()
        if total > 0 and (self.alpha == "auto" or self.alpha > _LEAST_CHOLESKY_ALPHA * total):
            if self.alpha != "auto" and self.calibration is None:
                self.alpha_ = float(self.alpha)
                return LinearFit(_ridge.solve_by_cholesky(X, Y, self.alpha))
            if X.shape[0] <= X.shape[1]:
                return self._solve_wide(references, total / (len(Y) - 1))
        spectrum = PanelSpectrum.of_references(references)
        self.alpha_ = spectrum.chosen_alpha(self.alpha)
        coef = X.t_dot(spectrum.dual(Y, self.alpha_))
        return LinearFit(coef, spectrum.held_out(Y, self.alpha_))

    def _solve_wide(self, references: References, scale: float) -> LinearFit:
        X, Y = references.centered, references.targets
        # The penalties that a search tries are far above the rounding of single precision.
        gram = X.rough_gram() if self.alpha == "auto" else X.gram()
        fit: Callable = cache(partial(_ridge.hold_out_by_cholesky, references, gram))
        if self.alpha == "auto":
            self.alpha_ = float(search_alpha(lambda alpha: references.error(fit(alpha)[1]), scale))
        else:
            self.alpha_ = float(self.alpha)
        dual, residuals = fit(self.alpha_)
        return LinearFit(X.t_dot(dual), without_intercepts(references, Y, residuals))

    def _solve_iteratively(self, references: References) -> LinearFit:
        references = replace(references, X=references.X.for_many_passes())
        X, Y = references.centered, references.targets
        given = None if self.alpha == "auto" else float(self.alpha)
        if given is not None and self.calibration is None:
            self.alpha_, held_out, folds = given, None, None
        else:
            self.alpha_, held_out, folds = _ridge.tune_on_hold_out(
                references, given, self.calibration is not None
            )
        fit = _ridge.solve_by_conjugate_gradients(X, Y, self.alpha_, _ITERATIVE_TOL)
        self._warn_unless_converged(fit.change, _ITERATIVE_TOL)
        fit.coef[X.squared_norms() == 0] = 0
        return LinearFit(fit.coef, held_out, folds)
