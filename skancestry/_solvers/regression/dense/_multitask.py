"""Regressions that learn how the populations' coefficients covary: MTRL, and MTRL with MRCE.

Given its b by b matrices, each is ridge with a penalty of its own in each of b directions.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh

from skancestry._solvers.regression._graphical_lasso import graphical_lasso
from skancestry._solvers.regression.dense._held_out import PanelSpectrum

# This fraction of the coefficients' total square is added in every direction of MTRL's covariance.
_SMOOTHING = 1e-12
# Fits that only compare penalties stop at this relative change.
_TUNING_TOL = 1e-2


@dataclass(frozen=True)
class DirectionalRidge:
    """Ridge on the columns of ``Y @ into``, with a penalty each, mapped ``back``."""

    into: np.ndarray
    penalties: np.ndarray
    back: np.ndarray

    def dual(self, spectrum: PanelSpectrum, Y: np.ndarray) -> np.ndarray:
        return spectrum.dual(Y @ self.into, self.penalties) @ self.back

    def held_out(self, spectrum: PanelSpectrum, Y: np.ndarray) -> np.ndarray:
        """Return the held-out predictions, with the directions and their penalties held fixed."""
        return spectrum.held_out(Y @ self.into, self.penalties) @ self.back

    def error(self, spectrum: PanelSpectrum, Y: np.ndarray) -> float:
        residuals = spectrum.residuals(Y @ self.into, self.penalties) @ self.back
        return spectrum.references.error(residuals)

    def whitened_coef(self, s: np.ndarray, rotated: np.ndarray) -> np.ndarray:
        """B in the right singular vectors of X, from Uᵀ Y."""
        return (
            (rotated @ self.into)
            * (np.sqrt(s[:, None]) / (s[:, None] + self.penalties))
            @ self.back
        )


@dataclass(frozen=True)
class MultitaskFit:
    """A multitask fit.

    ``task`` is MTRL's covariance of the coefficients, or MTRL-MRCE's precision. ``noise`` is the
    residuals' precision.
    """

    ridge: DirectionalRidge
    task: np.ndarray
    noise: np.ndarray
    objective: float
    n_iter: int
    change: float


def tune_penalties(
    solve: Callable[[float, float, float], MultitaskFit],
    spectrum: PanelSpectrum,
    Y: np.ndarray,
    given: tuple[Any, Any],
    units: tuple[float, float],
) -> tuple[float, float]:
    """Fill in the penalties that are "auto", by held-out error.

    ``units`` are the values at which each acts like a ridge penalty of 1. The search is over
    multiples of ridge's best penalty, shared equally between the two.
    """
    if "auto" not in given:
        return float(given[0]), float(given[1])
    candidates = [
        [strength * unit if value == "auto" else value for value, unit in zip(given, units)]
        for strength in spectrum.best_alpha / 2 * np.array([1, 1 / 3, 3])
    ]
    best = min(candidates, key=lambda c: solve(c[0], c[1], _TUNING_TOL).ridge.error(spectrum, Y))
    return float(best[0]), float(best[1])


def solve_mtrl(
    spectrum: PanelSpectrum,
    Y: np.ndarray,
    alpha: float,
    task_alpha: float,
    tol: float,
    max_iter: int,
) -> MultitaskFit:
    """Alternate between B and Σ until B's relative change is below ``tol``."""
    m, b = spectrum.references.centered.total, Y.shape[1]
    rotated = spectrum.U.T @ Y
    variances = np.full(b, 1 / b)
    axes = np.eye(b)
    coef = np.zeros_like(rotated)
    for n_iter in range(1, max_iter + 1):  # noqa: B007
        ridge = DirectionalRidge(axes, m * (alpha + task_alpha / variances) / 2, axes.T)
        previous = coef
        coef = ridge.whitened_coef(spectrum.s, rotated)
        squares, axes = np.linalg.eigh(coef.T @ coef)
        squares = np.maximum(squares, 0)
        # Without smoothing, a direction whose variance reaches zero could never return.
        variances = np.sqrt(squares + _SMOOTHING * squares.sum() + 1e-300)
        variances /= variances.sum()
        if (change := relative_change(previous, coef)) <= tol:
            break
    nuclear = np.linalg.svd(coef, compute_uv=False).sum()
    objective = np.trace(residual_scatter(spectrum, Y, rotated, coef)) / m
    objective += alpha / 2 * squares.sum() + task_alpha / 2 * nuclear**2
    return MultitaskFit(ridge, (axes * variances) @ axes.T, np.eye(b), objective, n_iter, change)


def sylvester_ridge(noise_precision: np.ndarray, penalty: np.ndarray) -> DirectionalRidge:
    """The solution of Xᵀ X B P + B M = Xᵀ Y P, for the precision P and the penalty M."""
    penalties, axes = eigh(penalty, noise_precision)
    return DirectionalRidge(noise_precision @ axes, np.maximum(penalties, 0), axes.T)


def solve_mtrl_mrce(
    spectrum: PanelSpectrum,
    Y: np.ndarray,
    penalties: tuple[float, float, float, float],
    n_rows: int,
    tol: float,
    max_iter: int,
) -> MultitaskFit:
    """Cycle over B, P and Q from P = Q = I; ``penalties`` are λ₀ to λ₃ and ``n_rows`` is N."""
    alpha, task_alpha, noise_l1, task_l1 = penalties
    m, b = spectrum.references.centered.total, Y.shape[1]
    rotated = spectrum.U.T @ Y
    noise, task = np.eye(b), np.eye(b)
    coef = np.zeros_like(rotated)
    for n_iter in range(1, max_iter + 1):
        ridge = sylvester_ridge(noise, alpha * np.eye(b) + task_alpha * task)
        previous = coef
        coef = ridge.whitened_coef(spectrum.s, rotated)
        scatter = residual_scatter(spectrum, Y, rotated, coef)
        coef_scatter = coef.T @ coef
        warm = n_iter > 1
        noise = graphical_lasso(scatter / m, noise_l1 / m, start=noise if warm else None)
        task = graphical_lasso(
            task_alpha * coef_scatter / n_rows, task_l1 / n_rows, start=task if warm else None
        )
        if (change := relative_change(previous, coef)) <= tol:
            break
    objective = (
        np.sum(scatter * noise) - m * np.linalg.slogdet(noise)[1] + alpha * np.trace(coef_scatter)
    )
    objective += task_alpha * np.sum(coef_scatter * task) - n_rows * np.linalg.slogdet(task)[1]
    objective += noise_l1 * np.abs(noise).sum() + task_l1 * np.abs(task).sum()
    return MultitaskFit(ridge, task, noise, float(objective), n_iter, change)


def residual_scatter(
    spectrum: PanelSpectrum, Y: np.ndarray, rotated: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    inside = rotated - np.sqrt(spectrum.s[:, None]) * coef
    return Y.T @ Y - rotated.T @ rotated + inside.T @ inside


def relative_change(previous: np.ndarray, current: np.ndarray) -> float:
    return float(np.linalg.norm(current - previous) / (np.linalg.norm(current) + 1e-300))
