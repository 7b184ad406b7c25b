"""Multinomial regression with fractional targets."""

from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
from scipy.special import softmax

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._constraints import AUTO, COUNT, COUNT_OR_ZERO, POSITIVE, RANDOM_STATE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._kernels import Centered, Matrix
from skancestry._solvers._error import misassigned
from skancestry._solvers.regression._calibration import Calibration, calibrate
from skancestry._solvers.regression._called_part import called_part
from skancestry._solvers.regression._correction import fit_correction
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._spectrum import require_dense
from skancestry._solvers.regression.nonlinear._multinomial import SoftmaxProblem
from skancestry._solvers.regression.nonlinear._training_crosses import (
    corrected_shares,
    mixed_scores,
    mixing_weights,
)

# The tolerance of the folds' fits, which only compare penalties and calibrate.
_TUNING_TOL = 1e-2
# The most crosses on which the penalties are compared.
_MOST_TUNING_CROSSES = 1000
# A small ridge keeps the map from shares to logits invertible where the SNPs cannot separate some
# populations.
_SOFTENING = 1e-2
# The penalties that are tried without calibration, as multiples of the one that matches the loss's
# curvature. They are small, since the softmax needs large logits.
_SOFTMAX_GRID = (1, 0.1, 0.01)
# Those that are tried with calibration. They are larger, since the correction rescales the logits
# and needs only that they are stable.
_CORRECTED_GRID = (100, 10, 1)


class MultinomialGLM(LinearRegressor):
    """Minimise the mean of -Σ y log softmax(xB + c), plus alpha ‖B‖² / 2.

    The mean is over the references and simulated crosses of them, each of which enters as its
    expected genotype. The model holds coefficients and no genotypes.

    A cross's logits xB are an average of its ancestors', so the softmax turns shares of 1/2 and
    1/4 into a ratio far from 2. The correction therefore works on the logits, as it does on a
    linear model's predictions.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        "auto" is the largest whose error in `predict`, on crosses of held-out references, is
        within a standard error of the least.
    n_crosses : int or "auto", default="auto"
        "auto" is as many as there are references. With 0 and labels, this is scikit-learn's
        ``LogisticRegression`` at ``C = 1 / (alpha * n_samples)``.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the logits, or returns their softmax. For that, the logits of
        a sample with missing calls are scaled up by the part of the model that it lacks.
    tol : float, default=1e-3
        The length of the preconditioned gradient, relative to that at B = 0.
    max_iter : int, default=500
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    alpha_ : float
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)
    optimality_ : float
        What ``tol`` bounds.
    n_iter_ : int

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = MultinomialGLM().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "alpha": [POSITIVE, AUTO],
        "n_crosses": [COUNT_OR_ZERO, AUTO],
        "tol": [POSITIVE],
        "max_iter": [COUNT],
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        n_crosses: Any = "auto",
        calibration: str | None = "confusion",
        tol: float = 1e-3,
        max_iter: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.n_crosses = n_crosses
        self.calibration = calibration
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _regress(self, references: References) -> None:
        X = references.X
        Y = references.Y
        folds = references.folds()
        require_dense(*X.shape)
        centered = references.centered
        rng = np.random.default_rng(model_seed(self.random_state))
        per_reference = 1 if self.n_crosses == "auto" else self.n_crosses / len(Y)

        def problem(part: Centered, shares: np.ndarray) -> SoftmaxProblem:
            weights = mixing_weights(shares, round(per_reference * len(shares)), rng)
            return SoftmaxProblem(part, shares, weights)

        # Build the whole panel's problem first, so that its crosses do not depend on whether there
        # is any tuning.
        whole = problem(centered, Y)
        alphas, best = self._alphas(whole), 0
        held_out, intercepts = np.zeros((2, len(alphas), *Y.shape))
        if len(alphas) > 1 or self.calibration is not None:
            for train, test in folds:
                fold = problem(centered.take(train), Y[train])
                for i, alpha in enumerate(alphas):
                    fit = fold.solve(alpha, _TUNING_TOL, self.max_iter)
                    held_out[i, test] = X.take(rows=test).dot(fit.coef, fold.X.mean)
                    intercepts[i, test] = fit.intercept
        if len(alphas) > 1:
            best = self._least_error(held_out, intercepts, Y, rng)

        self.alpha_ = float(alphas[best])
        fit = whole.solve(self.alpha_, self.tol, self.max_iter)
        self.n_iter_, self.optimality_ = fit.n_iter, fit.gradient
        self._warn_unless_converged(fit.gradient, self.tol)
        self._store(
            LinearFit(fit.coef, held_out[best] * centered.roots[:, None], folds), references
        )
        self.intercept_ = self._widen(fit.intercept[None])[0] - self.coef_ @ self.center_

    def _alphas(self, problem: SoftmaxProblem) -> np.ndarray:
        if self.alpha != "auto":
            return np.array([self.alpha])
        grid = _SOFTMAX_GRID if self.calibration is None else _CORRECTED_GRID
        return np.array(grid) * problem.spectrum.scale / (problem.X.total * problem.Y.shape[1])

    def _least_error(
        self, held_out: np.ndarray, intercepts: np.ndarray, Y: np.ndarray, rng: np.random.Generator
    ) -> int:
        weights = mixing_weights(Y, min(5 * len(Y), _MOST_TUNING_CROSSES), rng)
        errors, seed = [], rng.integers(2**31)
        for logits, intercept in zip(held_out, intercepts):
            crosses = mixed_scores(logits, Y, weights, np.random.default_rng(seed))
            if self.calibration is None:
                shares = softmax(crosses + weights @ intercept, axis=1)
            else:
                response = np.linalg.norm(logits) / np.sqrt(len(Y)) * np.eye(Y.shape[1])
                to_shares = np.linalg.inv(_to_logits(response))
                shares = corrected_shares(calibrate(logits @ to_shares, Y), crosses @ to_shares)
            errors.append(misassigned(weights @ Y, shares))
        # The largest penalty within a standard error of the best, so that chance decides no tie.
        excess = np.subtract(errors, min(errors, key=np.mean))
        return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(excess.shape[1])))

    def _fit_correction(
        self, references: References, held_out: np.ndarray, parts: np.ndarray, crosses: np.ndarray
    ) -> Calibration:
        """Fit the correction on the scale of shares, which it expects, and convert it to logits."""
        to_logits = _to_logits(self.populations_.deviations.T @ self._coef)
        to_shares = np.linalg.inv(to_logits)
        raw = methodcaller("dot", self._coef @ to_shares, self.center_)
        unit = fit_correction(
            references, held_out @ to_shares, parts, crosses, self.populations_, raw
        )
        noise = to_logits.T @ unit.noise @ to_logits
        return replace(unit, confusion=unit.confusion @ to_logits, noise=noise)

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        if self.calibration_ is not None:
            return super()._assess(X, level)
        X = self._dosages(X)
        logits = self._raw(X) / called_part(X, np.sum(self._coef**2, axis=1))[:, None]
        at_center = (self.intercept_ + self.coef_ @ self.center_)[self.has_references_]
        return Assessment(softmax(logits + at_center, axis=1))


def _to_logits(response: np.ndarray) -> np.ndarray:
    """An invertible map from centred shares to logits, given those of each population's mean."""
    size = max(float(np.linalg.norm(response)), 1e-50) / len(response)
    return response + size * (1 + _SOFTENING * np.eye(len(response)))
