"""Ridge-penalised softmax regression on references and their crosses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, eye_array, vstack

from skancestry._kernels import Centered
from skancestry._solvers.regression.dense._spectrum import Spectrum


@dataclass(frozen=True)
class SoftmaxFit:
    """The logits of the centred X are ``X @ coef + intercept``."""

    coef: np.ndarray
    intercept: np.ndarray
    n_iter: int
    gradient: float


def cross_entropy(
    logits: np.ndarray, Y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The sum of -Σ y log softmax(logits) over the weighted rows, and its gradient."""
    shares = logits - logits.max(axis=1, keepdims=True)
    losses = -np.einsum("ik,ik->i", shares, Y)
    totals = np.exp(shares, out=shares).sum(axis=1, keepdims=True)
    shares /= totals
    shares -= Y
    shares *= weights[:, None]
    return float(weights @ (losses + np.log(totals[:, 0]))), shares


class SoftmaxProblem:
    """Minimise the mean cross-entropy over X's rows and their mixtures, plus ½ α ‖B‖².

    The optimum has B = Xᵀ U diag(1/s) C, whose logits are U C, so L-BFGS runs on C, with the
    intercept as one more column of U. Each solution is the start of the next.
    """

    def __init__(self, X: Centered, Y: np.ndarray, weights: csr_array) -> None:
        self.X = X
        self.Y = Y
        self.spectrum = Spectrum.of(X)
        self.rows = vstack([eye_array(len(Y)), weights], format="csr")
        self.targets = self.rows @ Y
        # A cross's weight is the mean of its ancestors' weights.
        self.row_weights = self.rows @ X.roots**2
        self.row_weights /= self.row_weights.sum()
        intercept = np.full(len(Y), X.total**-0.5)
        self.basis = np.column_stack([intercept, self.spectrum.U / X.roots[:, None]])
        self.solution = np.zeros((self.basis.shape[1], Y.shape[1]))
        overlaps = self.rows.T @ (self.rows * self.row_weights[:, None])
        self.curvature = np.sum(self.basis * (overlaps @ self.basis), axis=0) / Y.shape[1]
        slope = (1 / Y.shape[1] - self.targets) * self.row_weights[:, None]
        self.initial_gradient = self.basis.T @ (self.rows.T @ slope)

    def solve(self, alpha: float, tol: float, max_iter: int) -> SoftmaxFit:
        """Solve until the preconditioned gradient is ``tol`` times its length at equal shares."""
        penalties = np.append(0, alpha / self.spectrum.s)[:, None]
        scale = (self.curvature[:, None] + penalties) ** -0.5
        length = np.inf
        initial = max(float(np.linalg.norm(scale * self.initial_gradient)), 1e-6)

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal length
            C = scale * scaled.reshape(self.solution.shape)
            loss, slope = cross_entropy(
                self.rows @ (self.basis @ C), self.targets, self.row_weights
            )
            gradient = scale * (self.basis.T @ (self.rows.T @ slope) + penalties * C)
            length = float(np.linalg.norm(gradient))
            return loss + np.vdot(C, penalties * C) / 2, gradient.ravel()

        def stop_when_optimal(_: np.ndarray) -> None:
            if length <= tol * initial:
                raise StopIteration

        result = minimize(
            objective,
            (self.solution / scale).ravel(),
            method="L-BFGS-B",
            jac=True,
            callback=stop_when_optimal,
            options={"maxiter": max_iter, "ftol": 0, "gtol": 0},
        )
        self.solution = scale * result.x.reshape(self.solution.shape)
        coef = self.X.t_dot(self.spectrum.U @ (self.solution[1:] / self.spectrum.s[:, None]))
        intercept = self.solution[0] * self.basis[0, 0]
        return SoftmaxFit(coef, intercept, result.nit, float(np.linalg.norm(result.jac) / initial))
