"""The lasso solver that every sparse estimator builds on."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from skancestry._kernels import run_chunks
from skancestry._solvers.regression._graphical_lasso import soft_threshold
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._lasso_loops import sweep_block
from skancestry._solvers.regression.sparse._problem import (
    MAX_SWEEPS,
    MIN_ADMITTED,
    ROUND_GOAL,
    Convergence,
    SparseProblem,
)

# Where populations are coupled, the first sweep makes at most this many passes, and each later one
# this many more.
_FIRST_PASSES = 10
# The most passes in any sweep.
_MAX_PASSES = 100
# Below this many multiplications in a pass, threads cost more than they save.
_MIN_THREADED_WORK = 1_000_000


class _WorkingSet(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    violations: np.ndarray  # the worst violation in each population


class WeightedLasso(SparseProblem):
    """Minimise ``tr(R P R') / 2m + alpha * sum(weights * abs(B))``, with ``R = T - X B``.

    Each round takes one product with X to find the coefficients that violate the
    optimality conditions, and runs coordinate descent on those and the non-zero ones.
    ``T`` is the design's shares, ``P`` is ``coupling`` (by default the identity), and
    ``weights`` is a number or has the shape of ``coef``. A subclass may revise ``T`` and
    ``P`` between sweeps, in ``_refit``, and the weights, in ``_slopes``.

    With an ``l1_ratio`` below 1, ``weights`` is a number, and each ``abs(B)`` becomes
    ``l1_ratio * abs(B) + (1 - l1_ratio) * B**2 / 2``.
    """

    def __init__(
        self,
        design: Design,
        n_jobs: int | None = 1,
        *,
        coupling: np.ndarray | None = None,
        weights: np.ndarray | float = 1.0,
        l1_ratio: float = 1.0,
    ) -> None:
        super().__init__(design, n_jobs)
        self._is_separable = coupling is None
        self._coupling = np.eye(len(design.shares)) if coupling is None else coupling
        self._weights = np.broadcast_to(weights * l1_ratio, self._values.shape)
        self._ridge_weight = float(np.mean(weights)) * (1 - l1_ratio)
        self._residual = self._target().copy()
        self._gradient = design.correlate(self._coupling @ self._residual, n_jobs)
        self._refit_violation = 0.0
        self.alpha_max = float((np.abs(self._gradient) / self._weights).max())

    @property
    def degrees_of_freedom(self) -> float:
        count, design = super().degrees_of_freedom, self.design
        if not self._ridge_weight:
            return count
        # Use the degrees of freedom of ridge on `count` random SNPs, which solve df = count *
        # (1 - df/m) / (1 - df/m + shrinkage).
        curvature = np.diag(self._coupling).mean() * design.norms.mean() / design.n_samples
        middle = (count + design.n_rows * (1 + self._ridge / max(curvature, 1e-300))) / 2
        return count * design.n_rows / (middle + np.sqrt(max(middle**2 - count * design.n_rows, 0)))

    @property
    def _ridge(self) -> float:
        return self.alpha * self._ridge_weight

    def start_from(self, values: np.ndarray) -> None:
        self._values[:] = values
        self._refresh(np.arange(len(values)), np.inf)

    def _solve(self, tol: float, max_iter: int) -> Convergence:
        pending = np.arange(len(self._values))
        violations = np.zeros(len(pending))
        for n_iter in range(max_iter + 1):
            working = self._choose_working_set(pending)
            violations[pending] = working.violations
            if not self._is_separable:
                violations[:] = max(violations.max(), self._refit_violation)
            pending = np.flatnonzero(violations > tol)
            if len(pending) == 0 or n_iter == max_iter:
                break
            self._descend(working, pending, np.maximum(ROUND_GOAL * violations, tol / 2))
            self._refresh(pending, tol)
        return Convergence(float(violations.max()), n_iter)

    def _target(self) -> np.ndarray:
        return self.design.shares

    def _slopes(self, rows: np.ndarray | int, columns: np.ndarray) -> np.ndarray:
        """The slope of the penalty at these coefficients."""
        return self.alpha * self._weights[rows, columns]

    def _units(self) -> np.ndarray:
        """Return the scale against which each population's violation is measured."""
        return np.full(len(self._values), self._unit)

    def _refit(self, goal: float) -> float:
        """Improve the model's other parameters; return how far from optimal they are."""
        return 0.0

    def _refresh(self, populations: np.ndarray, tol: float) -> None:
        """Recompute residuals, which drift by rounding, and from them the gradient."""
        fitted = self.design.fitted(self._values[populations])
        self._residual[populations] = self._target()[populations] - fitted
        self._refit_violation = self._refit(tol / 2)
        weighted = self._coupling[populations] @ self._residual
        self._gradient[populations] = self.design.correlate(weighted, self.n_jobs)

    def _choose_working_set(self, populations: np.ndarray) -> _WorkingSet:
        """The non-zero coefficients of these populations, and their worst violators."""
        design = self.design
        chosen, worst = [], []
        for k in populations.tolist():
            gradient, weights = self._gradient[k], self._weights[k]
            is_active = self._values[k] != 0
            excess = np.abs(gradient) / weights - self.alpha
            violators = np.flatnonzero((excess > 0) & ~is_active & (design.norms > 0))
            active = np.flatnonzero(is_active)
            room = max(MIN_ADMITTED, len(active))
            if len(violators) > room:
                violators = violators[np.argpartition(-excess[violators], room)[:room]]
            columns = np.sort(np.concatenate([active, violators]))

            curvature = self._coupling[k, k] * design.norms[columns] / design.n_samples
            scaled = curvature * self._values[k, columns]
            best = soft_threshold(scaled + gradient[columns], self._slopes(k, columns))
            best -= self._ridge * self._values[k, columns]
            worst.append((np.abs(best - scaled) / weights[columns]).max(initial=0))
            chosen.append(columns)
        rows = np.repeat(populations, [len(columns) for columns in chosen])
        return _WorkingSet(
            rows, np.concatenate(chosen), np.array(worst) / self._units()[populations]
        )

    def _descend(self, working: _WorkingSet, pending: np.ndarray, goals: np.ndarray) -> None:
        """Sweep the working set until each pending population meets its goal."""
        design, (rows, columns, _) = self.design, working
        starts = np.searchsorted(rows, np.arange(len(goals) + 1))
        units = design.n_samples * self._units()[rows] * self._weights[rows, columns]
        is_large = len(columns) * len(design.training) > _MIN_THREADED_WORK
        found = np.zeros(len(goals))

        def sweep(start: int, stop: int) -> None:
            for block in blocks[start:stop]:
                found[block] = sweep_block(
                    design.snps,
                    design.means,
                    design.norms,
                    design.training,
                    self._coupling,
                    self._residual,
                    starts,
                    values,
                    columns,
                    penalties,
                    units,
                    design.n_samples * self._ridge,
                    block,
                    goals[block[0]],
                    max_passes,
                    self._n_sweeps,
                )

        for n_sweeps in range(MAX_SWEEPS):
            self._n_sweeps += 1
            values = self._values[rows, columns]
            penalties = design.n_samples * self._slopes(rows, columns)
            if self._is_separable:
                blocks = list(pending[:, None])
                max_passes = _MAX_PASSES
            else:
                blocks = _independent_blocks(self._coupling) if is_large else [pending]
                # Start with few passes. They are wasted while the precision still moves, and needed
                # once it has settled.
                max_passes = min(_FIRST_PASSES * (1 + n_sweeps), _MAX_PASSES)
            run_chunks(sweep, len(blocks), self.n_jobs if is_large else 1)
            self._values[rows, columns] = values

            if self._is_separable:
                pending = pending[found[pending] > goals[pending]]
                if len(pending) == 0:
                    return
            elif max(found.max(), self._refit(goals[0])) <= goals[0]:
                return


def _independent_blocks(coupling: np.ndarray) -> list[np.ndarray]:
    """Groups of populations that do not interact, so that threads can take one each."""
    n_blocks, labels = connected_components(coupling != 0, directed=False)
    return [np.flatnonzero(labels == label) for label in range(n_blocks)]
