"""What the sparse estimators share: tuning, held-out predictions and the final solve."""

from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT, POSITIVE, RANDOM_STATE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._kernels import Matrix
from skancestry._solvers.regression._calibration import Calibration, ShareProblem
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._frequency_fallback import FrequencyFallback
from skancestry._solvers.regression.dense._precision_ridge import PRECISION_ALPHAS
from skancestry._solvers.regression.sparse._lasso_design import Design, load_snps
from skancestry._solvers.regression.sparse._penalty_search import SEARCH_SAMPLES, PenaltySearch
from skancestry._solvers.regression.sparse._problem import Convergence, SparseProblem

SOLVER = StrOptions({"cd", "cvxpy"})

# The tightest tolerance that single precision can meet.
_SINGLE_PRECISION_TOL = 1e-3
# A smaller X is fitted on one thread, since threads would cost more than they save.
_MIN_THREADED_GENOTYPES = 200_000


class SparseRegressor(LinearRegressor):
    """Base class of the sparse regressions.

    A subclass implements `_problem`, and `_settings` if it has a second penalty to choose.
    """

    alpha: Any
    tol: float
    max_iter: int
    random_state: Any
    n_jobs: int | None

    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "alpha": [POSITIVE, AUTO],
        "tol": [POSITIVE],
        "max_iter": [COUNT],
        "random_state": RANDOM_STATE,
        "n_jobs": [Integral, None],
    }

    @property
    def _is_sparse(self) -> bool:
        return True

    def _problem(self, design: Design, n_jobs: int | None, **setting: float) -> SparseProblem:
        raise NotImplementedError

    def _settings(self, Y: np.ndarray) -> Sequence[dict[str, float]]:
        """Keywords for `_problem`, in the order to try. The best become fitted attributes."""
        return [{}]

    def _prepare(self, search: PenaltySearch, n_jobs: int | None) -> None:
        """Tune whatever `_problem` needs beforehand."""

    def _finish(self, problem: Any) -> Convergence:
        """Solve the problem of the whole panel at ``alpha_``."""
        return problem.solve(self.alpha_, self.tol, self.max_iter)

    def _needs_double(self, Y: np.ndarray) -> bool:
        """Whether the rounding of single precision, which is twice as fast, would show."""
        # The precision matrix magnifies rounding error, and more so at a smaller penalty.
        sparse_enough = PRECISION_ALPHAS[1] * _variance(Y)
        given: Any = getattr(self, "precision_alpha", "auto")
        return (
            self.tol < _SINGLE_PRECISION_TOL
            or getattr(self, "solver", None) == "cvxpy"
            or (given != "auto" and given < sparse_enough)
        )

    def _regress(self, references: References) -> None:
        super()._regress(references)
        if self.calibration_ is not None and self._is_sparse:
            self.fallback_ = FrequencyFallback.fit(references, self.populations_)

    def _problems(
        self, X: Matrix, raw: np.ndarray, full: Calibration
    ) -> Iterator[tuple[ShareProblem, np.ndarray]]:
        own = super()._problems(X, raw, full)
        if not self._is_sparse:
            return own
        return self.fallback_.assist(own, X, self._coef, self.populations_)

    def _jobs(self, references: References) -> int | None:
        return self.n_jobs if np.prod(references.X.shape) > _MIN_THREADED_GENOTYPES else 1

    def _search(
        self, references: References, dtype: type, n_held_out: int = SEARCH_SAMPLES
    ) -> PenaltySearch:
        X = references.centered
        Y = references.targets
        n_jobs = self._jobs(references)
        snps = load_snps(X, Y.shape[1], dtype)
        folds = references.folds(model_seed(self.random_state))
        return PenaltySearch(snps, Y, folds, self.max_iter, n_jobs, X.roots, n_held_out)

    def _solve(self, references: References) -> LinearFit:
        n_jobs = self._jobs(references)
        search = self._search(
            references, np.float64 if self._needs_double(references.Y) else np.float32
        )
        setting, held_out = self._tune(search, references.Y, n_jobs)
        for name, value in setting.items():
            setattr(self, f"{name}_", value)

        problem = self._problem(search.whole_panel(), n_jobs, **setting)
        self.alpha_max_ = problem.alpha_max
        self.violation_, n_iter = self._finish(problem)
        self.n_iter_ = max(n_iter, 1)
        self._warn_unless_converged(self.violation_, self.tol)
        return LinearFit(problem.coef.T, held_out, search.folds)

    def _tune(
        self, search: PenaltySearch, Y: np.ndarray, n_jobs: int | None
    ) -> tuple[dict[str, float], np.ndarray | None]:
        """Set ``alpha_``; return the best setting, and held-out predictions if they are needed."""
        self._prepare(search, n_jobs)
        settings: Sequence[dict[str, Any]] = self._settings(Y)
        given = None if self.alpha == "auto" else float(self.alpha)
        if given is not None and len(settings) == 1 and self.calibration is None:
            self.alpha_ = given
            return settings[0], None

        variants = [partial(self._problem, n_jobs=n_jobs, **setting) for setting in settings]
        best, trial = search.choose(variants, given)
        self.alpha_ = trial.alpha
        if self.calibration is None:
            return settings[best], None
        return settings[best], search.held_out(variants[best], trial)

    def _widen_square(self, matrix: np.ndarray) -> np.ndarray:
        return self._widen(self._widen(matrix).T)


def _variance(Y: np.ndarray) -> float:
    return float(Y.var(axis=0).mean()) or 1.0


def precision_settings(given: Any, Y: np.ndarray) -> list[dict[str, float]]:
    """The values of ``precision_alpha`` to try, from the sparsest precision matrix on."""
    values = _variance(Y) * np.array(PRECISION_ALPHAS) if given == "auto" else [given]
    return [{"precision_alpha": float(value)} for value in values]
