"""MRCE and the conditional Gaussian model without an L1 penalty on the coefficients.

Given the precision, each is ridge with a penalty of its own along each of its eigenvectors.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skancestry._solvers.regression._graphical_lasso import graphical_lasso
from skancestry._solvers.regression._references import Folds
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import (
    DirectionalRidge,
    relative_change,
    residual_scatter,
)

# The penalties on a precision matrix to try, as multiples of the variance that it describes.
PRECISION_ALPHAS = (1 / 4, 1 / 16, 1 / 64)
# The graphical lasso's tolerance while its penalties are compared.
_TUNING_TOL = 1e-3
# This fraction of the shares' variance is added to the residuals', so that an exact fit has a
# finite precision.
_LEAST_VARIANCE = 1e-8

# A step in the precision. It takes the residuals' covariance, Bᵀ B, the last precision and a
# tolerance.
Update = Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


@dataclass(frozen=True)
class PrecisionFit:
    """A ``precision``, the exact ``ridge`` solution for it, and the last round's ``change``."""

    ridge: DirectionalRidge
    precision: np.ndarray
    n_iter: int = 1
    change: float = 0.0


def ridge_along(precision: np.ndarray, penalty: float, power: int) -> DirectionalRidge:
    """Ridge at ``penalty`` times each eigenvalue of the precision to this ``power``."""
    values, axes = np.linalg.eigh(precision)
    return DirectionalRidge(axes, penalty * values**power, axes.T)


def alternate(
    spectrum: PanelSpectrum,
    penalty: float,
    power: int,
    precision: np.ndarray,
    update: Update,
    tol: float,
    max_iter: int,
) -> PrecisionFit:
    """Alternate between the best B and the best precision, from `precision` until it converges."""
    Y = spectrum.references.targets
    m = spectrum.references.centered.total
    rotated = spectrum.U.T @ Y
    inner_tol = max(tol / 100, 1e-12)
    for n_iter in range(1, max_iter + 1):  # noqa: B007
        coef = ridge_along(precision, penalty, power).whitened_coef(spectrum.s, rotated)
        covariance = residual_scatter(spectrum, Y, rotated, coef) / m
        previous = precision
        precision = update(covariance, coef.T @ coef, precision, inner_tol)
        if (change := relative_change(previous, precision)) <= tol:
            break
    return PrecisionFit(ridge_along(precision, penalty, power), precision, n_iter, change)


def held_out_covariance(
    spectrum: PanelSpectrum, alpha: float, folds: Folds
) -> tuple[np.ndarray, float]:
    """The covariance of ridge's held-out residuals, and the best of `PRECISION_ALPHAS` for it.

    A wide fit leaves its own references no residuals, so only held-out ones show which
    populations the SNPs confuse. The best penalty maximises the cross-validated likelihood.
    """
    references = spectrum.references
    Y, weights = references.targets, references.weights
    residuals = spectrum.residuals(Y, alpha)
    floor = _LEAST_VARIANCE * np.sum(Y**2) / weights.sum() * np.eye(Y.shape[1])

    def covariance(rows: np.ndarray | slice) -> np.ndarray:
        return residuals[rows].T @ residuals[rows] / weights[rows].sum() + floor

    whole, parts = covariance(slice(None)), [tuple(map(covariance, fold)) for fold in folds]

    def loss(factor: float) -> float:
        penalty = factor * np.diag(whole).mean()
        total = 0.0
        for train, test in parts:
            precision = graphical_lasso(train, penalty, tol=_TUNING_TOL)
            total += np.sum(test * precision) - np.linalg.slogdet(precision)[1]
        return total

    return whole, min(PRECISION_ALPHAS, key=loss)
