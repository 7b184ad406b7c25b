"""What the solvers of the sparse regressions have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from skancestry._solvers.regression.sparse._lasso_design import Design

# A working set admits up to this many new SNPs in a round, or as many as it holds if that is more.
MIN_ADMITTED = 64
# A round cuts the violation to this fraction before it looks at all SNPs again.
ROUND_GOAL = 0.1
# The most sweeps of the working set in a round.
MAX_SWEEPS = 50
# The tolerance of the warm-up stages on the way to a small penalty, which need only be rough.
_STAGE_TOL = 0.4
# The most rounds in such a stage.
_STAGE_ROUNDS = 10
# Violations are measured relative to the penalty, but to no less than this fraction of the largest
# useful one. Anything finer is lost in rounding.
SMALLEST_UNIT = 1e-3


class Convergence(NamedTuple):
    """How a solve ended."""

    violation: float
    n_iter: int


class SparseProblem(ABC):
    """A penalised regression that keeps its solution, to start the next solve from.

    Attributes
    ----------
    alpha : float
        The penalty of the last solve.
    alpha_max : float
        The smallest penalty at which all coefficients are zero.
    """

    alpha = np.inf
    alpha_max: float
    # The ratio of successive penalties in a search.
    path_step = 0.5

    def __init__(self, design: Design, n_jobs: int | None = 1) -> None:
        self.design = design
        self.n_jobs = n_jobs
        self._n_sweeps = 0
        self._values = np.zeros((len(design.shares), len(design.snps)))

    @property
    def coef(self) -> np.ndarray:
        """The regression coefficients, of shape (b, p)."""
        return self._values

    @property
    def degrees_of_freedom(self) -> float:
        """The number of coefficients that a population fits, on average."""
        return np.count_nonzero(self._values) / len(self._values)

    def solve(self, alpha: float, tol: float, max_iter: int) -> Convergence:
        """Descend until the violation is at most ``tol``, or for ``max_iter`` rounds.

        The violation is the largest gradient that the penalty leaves unbalanced, as a
        share of the penalty. Near zero it is capped by what reaching zero would remove.
        """
        stage = min(self.alpha, self.alpha_max) / 2
        while stage > 1.4 * max(alpha, SMALLEST_UNIT * self.alpha_max):
            self.alpha = stage
            self._solve(_STAGE_TOL, min(max_iter, _STAGE_ROUNDS))
            stage /= 2
        self.alpha = alpha
        return self._solve(tol, max_iter)

    @abstractmethod
    def _solve(self, tol: float, max_iter: int) -> Convergence: ...

    @abstractmethod
    def start_from(self, values: np.ndarray) -> None:
        """Take these penalised coefficients as the current solution."""

    @property
    def _unit(self) -> float:
        return max(self.alpha, SMALLEST_UNIT * self.alpha_max)
