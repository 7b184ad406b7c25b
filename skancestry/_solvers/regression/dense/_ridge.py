"""Ridge without a decomposition: by Cholesky, and by conjugate gradients for very large panels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_blas_funcs, get_lapack_funcs, orth

from skancestry._kernels import Centered
from skancestry._solvers.regression._references import Folds, References

# The most steps of block conjugate gradients. They need far fewer, unless they have stalled.
_MAX_ITER = 500
# Fits that only compare penalties stop at this relative change in the coefficients.
_TUNING_TOL = 1e-2
# A very large panel is tuned on one family in this many, which is still thousands of animals.
_HOLD_OUT_ONE_IN = 10
# A smaller penalty takes more steps, so it must lower the error by at least this fraction.
_WORTHWHILE_GAIN = 0.02


@dataclass(frozen=True)
class IterativeFit:
    coef: np.ndarray
    n_iter: int
    change: float


def solve_by_cholesky(X: Centered, Y: np.ndarray, alpha: float) -> np.ndarray:
    if X.shape[0] <= X.shape[1]:
        return X.t_dot(cho_solve((_factor(X.gram().copy().T, alpha), True), Y, check_finite=False))
    factor = _factor(X.covariance().copy().T, alpha)
    return cho_solve((factor, True), X.t_dot(Y), check_finite=False)


def hold_out_by_cholesky(
    references: References, gram: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge's dual coefficients, and each row's exact residual from a fit without its family.

    A few of these cost less than one eigendecomposition. They have the precision of ``gram``.
    """
    X, Y = references.centered, references.targets
    (trmm,) = get_blas_funcs(["trmm"], [gram])
    (trtri,) = get_lapack_funcs(["trtri"], [gram])
    inverse = trtri(_factor(lifted_gram(X, gram), alpha), True, overwrite_c=True)[0]
    dual = trmm(1, inverse, trmm(1, inverse, Y, lower=True), lower=True, trans_a=True).astype(float)
    return dual, held_out_residuals(references, dual, inverse.T, lift_of(gram) + alpha)


def lift_of(gram: np.ndarray) -> float:
    """The eigenvalue that `lifted_gram` gives the intercept's direction: the mean of all."""
    return float(np.trace(gram)) / len(gram)


def lifted_gram(X: Centered, gram: np.ndarray) -> np.ndarray:
    """Return a copy of ``gram`` whose lower triangle gives the intercept a positive eigenvalue.

    Centring leaves the intercept's direction an eigenvalue of 0, which rounding would swamp.
    """
    syr = get_blas_funcs("syr", [gram])
    direction = X.roots / np.sqrt(X.total)
    return syr(lift_of(gram), direction, lower=True, a=gram.copy().T, overwrite_a=True)


def held_out_residuals(
    references: References, dual: np.ndarray, root: np.ndarray, lifted: float
) -> np.ndarray:
    """Each row's residual from a fit without its family.

    ``root @ root.T`` inverts the penalised `lifted_gram`, whose eigenvalue in the intercept's
    direction is ``lifted``. The intercept is not penalised, so that direction is left out.
    """
    X = references.centered
    intercept = X.roots / np.sqrt(X.total * lifted)
    residuals = np.empty_like(dual)
    for rows in references.units_by_size:
        if rows.shape[1] == 1:
            diagonal = np.vecdot(root, root) - intercept**2
            residuals[rows] = dual[rows] / diagonal[rows, None]
        else:
            own, along = root[rows], intercept[rows, None]
            residuals[rows] = np.linalg.solve(own @ own.mT - along * along.mT, dual[rows])
    return residuals


def _factor(system: np.ndarray, alpha: float) -> np.ndarray:
    """Add ``alpha`` to the diagonal of ``system``, and overwrite it with its Cholesky factor."""
    system[np.diag_indices_from(system)] += alpha
    return cholesky(system, lower=True, overwrite_a=True, check_finite=False)


def solve_by_conjugate_gradients(
    X: Centered, Y: np.ndarray, alpha: float, tol: float, start: np.ndarray | None = None
) -> IterativeFit:
    """Block conjugate gradients on (Xᵀ X + α I) B = Xᵀ Y.

    One search space for all populations removes the large eigenvalues that separate them at
    once. Those dominate the residual, so it stops when B's relative change is below ``tol``.
    """
    coef = np.zeros((X.shape[1], Y.shape[1])) if start is None else start.copy()
    residual = X.t_dot(Y) if start is None else X.t_dot(Y - X.dot(coef)) - alpha * coef
    search, change = residual, 0.0
    for n_iter in range(1, _MAX_ITER + 1):
        search = orth(search, rcond=1e-10)
        if not search.size:
            return IterativeFit(coef, n_iter, 0.0)
        image = X.t_dot(X.dot(search)) + alpha * search
        inverse = np.linalg.pinv(search.T @ image, hermitian=True)
        step = inverse @ (search.T @ residual)
        coef += search @ step
        residual = residual - image @ step
        change = float(np.linalg.norm(step) / np.linalg.norm(coef))
        if change <= tol and n_iter > 2:
            break
        search = residual - search @ (inverse @ (image.T @ residual))
    return IterativeFit(coef, n_iter, change)


def tune_on_hold_out(
    references: References, alpha: float | None, is_calibrated: bool
) -> tuple[float, np.ndarray, Folds]:
    """Hold out a tenth of the families, and lower the penalty while that pays, unless it is given.

    Returns the penalty, predictions that are NaN for the other rows, and that one fold.
    """
    X = references.centered
    (train, test) = references.folds(n_folds=_HOLD_OUT_ONE_IN)[0]
    inner = references.take(train)
    outer = X.matrix.take(rows=test)
    roots = X.roots[test, None]
    truth = roots * (references.Y[test] - inner.mean_shares)
    scale = X.squared_norms().sum() / min(X.shape)
    grid = scale * 10.0 ** np.arange(1, -4, -1) if alpha is None else np.array([alpha])
    held_out = np.full_like(references.Y, np.nan)
    lowest = np.inf
    chosen, start = grid[0], None
    for candidate in grid:
        fit = solve_by_conjugate_gradients(
            inner.centered, inner.targets, candidate, _TUNING_TOL, start
        )
        predictions = roots * outer.dot(fit.coef, inner.centered.mean)
        # Rescale before comparing. Calibration undoes plain shrinkage, so that is no reason for a
        # small, slow penalty.
        gain = np.sum(truth * predictions) / max(np.sum(predictions**2), 1e-300)
        error = np.sum((truth - (gain if is_calibrated else 1) * predictions) ** 2)
        if error > (1 - _WORTHWHILE_GAIN) * lowest:
            break
        chosen = candidate
        start = fit.coef
        held_out[test] = predictions
        lowest = error
    return float(chosen), held_out, [(train, test)]
