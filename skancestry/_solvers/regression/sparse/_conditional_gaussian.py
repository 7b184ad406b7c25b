"""The sparse conditional Gaussian graphical model (Sohn and Kim 2012).

With ``V = X Theta`` and ``M = V'V / m``, the objective is::

    -log det Lambda + tr(Syy Lambda) + 2 tr(Y'V) / m + tr(inv(Lambda) M)
        + precision_alpha * sum(abs(offdiag(Lambda))) + alpha * sum(abs(Theta))

In ``Theta`` this is a weighted lasso or elastic net. In ``Lambda`` it takes proximal Newton steps.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.regression._graphical_lasso import soft_threshold
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._problem import Convergence
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso

# The least and the most coordinate sweeps for a Newton direction. A small precision_alpha makes the
# system ill-conditioned, so it may need many.
_NEWTON_SWEEPS = (20, 5000)
# Within those bounds, the sweeps may take about this many multiplications.
_NEWTON_WORK = 20_000_000
# They stop early once a sweep adds only this fraction of the total gain.
_NEWTON_GOAL = 1e-8
# The line search halves its step at most this many times.
_MAX_HALVINGS = 30


class ConditionalGaussian(WeightedLasso):
    """Holds ``theta`` and ``precision``, from which the regression coefficients follow."""

    def __init__(
        self,
        design: Design,
        n_jobs: int | None = 1,
        *,
        precision_alpha: float,
        l1_ratio: float = 1.0,
    ) -> None:
        self.precision_alpha = precision_alpha
        self._Syy = design.covariance(design.shares)
        self._penalties = precision_alpha * (1 - np.eye(len(self._Syy)))
        self.precision = np.diag(1 / np.diag(self._Syy))
        super().__init__(
            design, n_jobs, coupling=np.linalg.inv(self.precision), weights=0.5, l1_ratio=l1_ratio
        )

    @property
    def theta(self) -> np.ndarray:
        """The sparse links between populations and SNPs, of shape (b, p)."""
        return self._values

    @property
    def coef(self) -> np.ndarray:
        return np.asarray(-self._coupling @ self._values)

    def _solve(self, tol: float, max_iter: int) -> Convergence:
        # Even where Theta stays zero, Lambda has to be checked.
        self._refit_violation = self._violation(self._fitted())
        return super()._solve(tol, max_iter)

    def start_from(self, values: np.ndarray, precision: np.ndarray | None = None) -> None:
        if precision is not None:
            self._set_precision(precision, self.design.fitted(values))
        super().start_from(values)

    def _target(self) -> np.ndarray:
        shares = self.design.shares
        return np.asarray(-self.precision @ shares, shares.dtype)

    def _fitted(self) -> np.ndarray:
        return np.asarray(self._target() - self._residual, np.float64)

    def _set_precision(self, precision: np.ndarray, V: np.ndarray) -> None:
        self.precision = precision
        self._coupling = np.linalg.inv(precision)
        self._residual[:] = self._target() - V

    def _violation(self, V: np.ndarray) -> float:
        Sigma = self._coupling
        G = self._Syy - Sigma - Sigma @ (V @ V.T / self.design.n_samples) @ Sigma
        curvature = np.outer(np.diag(Sigma), np.diag(Sigma))
        scaled = curvature * self.precision
        unbalanced = np.abs(soft_threshold(scaled - G, self._penalties) - scaled)
        units = np.sqrt(curvature)
        np.minimum(units, self._penalties, out=units, where=self._penalties > 0)
        return float((unbalanced / np.maximum(units, 1e-3 * np.sqrt(curvature))).max())

    def _refit(self, goal: float) -> float:
        V = self._fitted()
        violation = self._violation(V)
        if violation <= goal:
            return violation
        precision, growth = self._newton_step(V)
        V *= growth[:, None]
        self._values *= growth[:, None]
        self._set_precision(precision, V)
        return self._violation(V)

    def _newton_step(self, V: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A better ``Lambda``, and the factor by which each row of ``theta`` grows with it.

        With Theta held fixed, a change in a diagonal entry of Lambda rescales the
        coefficients, so the better the fit, the slower plain alternation is. Letting each
        population's Theta grow with its diagonal entry leaves the coefficients in place.
        """
        m = self.design.n_samples
        Lambda = self.precision
        Sigma = self._coupling
        M = V @ V.T / m
        linear = 2 * (self.design.shares * V).sum(axis=1) / m
        linear += 2 * self.alpha * self._weights[:, 0] * np.abs(self._values).sum(axis=1)
        square = self._ridge * (self._values**2).sum(axis=1)

        def objective(precision: np.ndarray, growth: np.ndarray) -> float:
            try:
                root = np.linalg.cholesky(precision)
            except np.linalg.LinAlgError:
                return np.inf
            return float(
                -2 * np.log(np.diag(root)).sum()
                + (self._Syy * precision + self._penalties * np.abs(precision)).sum()
                + (linear + square * growth) @ growth
                + growth @ (np.linalg.inv(precision) * M) @ growth
            )

        N = Sigma @ M
        Psi = N @ Sigma
        G = self._Syy - Sigma - Psi
        g_growth = linear + 2 * (square + np.diag(N))
        Delta = _newton_direction(
            Lambda, Sigma, M, N, Psi, G, g_growth, square, self.precision_alpha
        )
        extra = np.diag(Delta) / np.diag(Lambda)
        promised = (G * Delta).sum() + g_growth @ extra
        promised += (self._penalties * (np.abs(Lambda + Delta) - np.abs(Lambda))).sum()

        unchanged = np.ones(len(Lambda))
        before = objective(Lambda, unchanged)
        rounding = 1e-12 * (abs(before) + np.abs(linear).sum())
        for step in 0.5 ** np.arange(_MAX_HALVINGS):
            candidate = Lambda + step * Delta, 1 + step * extra
            if objective(*candidate) <= before + 1e-4 * step * promised + rounding:
                return candidate
        return Lambda, unchanged


@jit(fastmath=True)
def _newton_direction(
    Lambda: np.ndarray,
    Sigma: np.ndarray,
    M: np.ndarray,
    N: np.ndarray,
    Psi: np.ndarray,
    G: np.ndarray,
    g_growth: np.ndarray,
    square: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """Coordinate descent on the quadratic model of a step ``Delta`` in ``Lambda``.

    With ``E = diag(Delta) / diag(Lambda)`` and ``W = Sigma Delta - E``, the model is
    ``tr(G Delta) + g_growth . E + square . E^2 + tr((Sigma Delta)^2) / 2 + tr(Sigma W' M W)``.
    """
    b = len(Lambda)
    Delta = np.zeros((b, b))
    U = np.zeros((b, b))  # Sigma Delta
    extra = np.zeros(b)
    total_gain = 0.0
    for _ in range(min(max(_NEWTON_WORK // b**3, _NEWTON_SWEEPS[0]), _NEWTON_SWEEPS[1])):
        gain = 0.0
        for i in range(b):
            for j in range(i, b):
                if Lambda[i, j] == 0 and abs(G[i, j]) <= penalty:
                    continue
                g = G[i, j]
                for k in range(b):
                    g += (Sigma[i, k] + Psi[i, k]) * U[j, k] + Psi[j, k] * U[i, k]
                    g -= extra[k] * (N[i, k] * Sigma[j, k] + N[j, k] * Sigma[i, k])
                if i == j:
                    rate = 1 / Lambda[i, i]
                    tied = g_growth[i] + 2 * square[i] * extra[i]
                    for k in range(b):
                        tied += 2 * (Sigma[i, k] * M[i, k] * extra[k] - N[k, i] * U[i, k])
                    h = Sigma[i, i] + 2 * (Psi[i, i] - 2 * rate * N[i, i] + rate**2 * M[i, i])
                    h = h * Sigma[i, i] + 2 * square[i] * rate**2
                    change = -(g + rate * tied) / h
                    extra[i] += rate * change
                else:
                    h = Sigma[i, j] * (Sigma[i, j] + 2 * Psi[i, j])
                    h += Sigma[i, i] * (Sigma[j, j] + Psi[j, j]) + Sigma[j, j] * Psi[i, i]
                    free = Lambda[i, j] + Delta[i, j] - g / h
                    best = free - min(max(free, -penalty / h), penalty / h)
                    change = best - Lambda[i, j] - Delta[i, j]
                    Delta[j, i] += change
                    for k in range(b):
                        U[k, i] += change * Sigma[j, k]
                Delta[i, j] += change
                gain += h * change**2
                for k in range(b):
                    U[k, j] += change * Sigma[i, k]
        total_gain += gain
        if gain <= _NEWTON_GOAL * total_gain:
            break
    return Delta
