"""The lasso that keeps or drops each SNP for all populations at once."""

import numpy as np

from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._lasso_loops import momentum_after, sweep_groups
from skancestry._solvers.regression.sparse._problem import (
    MAX_SWEEPS,
    MIN_ADMITTED,
    ROUND_GOAL,
    Convergence,
    SparseProblem,
)


class GroupLasso(SparseProblem):
    """Minimise ``|Y - X B|^2 / 2m + alpha * sum(norm(B[j]) for j in snps)``."""

    def __init__(self, design: Design, n_jobs: int | None = 1) -> None:
        super().__init__(design, n_jobs)
        self._refresh()
        self.alpha_max = float(np.linalg.norm(self._gradient, axis=0).max())

    @property
    def degrees_of_freedom(self) -> float:
        # Yuan and Lin (2006): a SNP counts once, and again for what its shrinkage leaves.
        sizes = np.linalg.norm(self._values, axis=0) * self.design.norms / self.design.n_samples
        kept = sizes / (sizes + self.alpha)
        b = len(self._values)
        return float(np.count_nonzero(kept) + (b - 1) * kept.sum()) / b

    def start_from(self, values: np.ndarray) -> None:
        self._values[:] = values
        self._refresh()

    def _solve(self, tol: float, max_iter: int) -> Convergence:
        for n_iter in range(max_iter + 1):
            violations = self._violations()
            worst = float(violations.max())
            if worst <= tol or n_iter == max_iter:
                break
            is_active = np.count_nonzero(self._values, axis=0) > 0
            violators = np.flatnonzero((violations > 0) & ~is_active)
            room = max(MIN_ADMITTED, len(self._values), np.count_nonzero(is_active))
            is_active[violators[np.argsort(-violations[violators])[:room]]] = True
            self._descend(np.flatnonzero(is_active), max(ROUND_GOAL * worst, tol / 2))
            self._refresh()
        return Convergence(worst, n_iter)

    def _refresh(self) -> None:
        self._residual = self.design.shares - self.design.fitted(self._values)
        self._gradient = self.design.correlate(self._residual, self.n_jobs)

    def _violations(self) -> np.ndarray:
        scaled = self._values * (self.design.norms / self.design.n_samples)
        free = scaled + self._gradient
        kept = 1 - self.alpha / np.maximum(np.linalg.norm(free, axis=0), self.alpha)
        violations = np.linalg.norm(kept * free - scaled, axis=0) / self._unit
        return violations * (self.design.norms > 0)

    def _descend(self, columns: np.ndarray, goal: float) -> None:
        design, m = self.design, self.design.n_samples
        values = np.ascontiguousarray(self._values[:, columns])
        residual = self._residual
        earlier_values, earlier_residual = values, residual
        objective, n_descents = np.inf, 0
        for _ in range(MAX_SWEEPS):
            momentum = momentum_after(n_descents)
            values, earlier_values = values + momentum * (values - earlier_values), values
            residual, earlier_residual = (
                residual + momentum * (residual - earlier_residual),
                residual,
            )
            self._n_sweeps += 1
            found = sweep_groups(
                design.snps,
                design.means,
                design.norms,
                design.training,
                residual,
                values,
                columns,
                m * self.alpha,
                self._n_sweeps,
            )
            if found <= goal * m * self._unit:
                break
            penalty = self.alpha * np.linalg.norm(values, axis=0).sum()
            before = objective
            objective = (residual**2).sum(dtype=float) / (2 * m) + penalty
            n_descents = n_descents + 1 if objective < before else 0
        self._values[:, columns] = values
