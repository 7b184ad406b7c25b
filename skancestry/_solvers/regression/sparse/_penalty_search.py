"""Choose a sparse regression's penalties, and predict each reference without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from skancestry._kernels import run_each
from skancestry._solvers.regression._references import Folds
from skancestry._solvers.regression.sparse._lasso_design import Design, Fold
from skancestry._solvers.regression.sparse._problem import SparseProblem

# The folds' tolerance is loose, since held-out predictions settle long before the coefficients do.
FOLD_TOL = 0.2
# A search uses as few folds as hold out this many samples.
SEARCH_SAMPLES = 300
# A path ends at this fraction of the largest useful penalty.
_PATH_END = 1e-4
# It also ends at a step that lowers the error by less than this fraction.
_MIN_GAIN = 0.005
# That rule waits until the fit uses this fraction of its possible degrees of freedom, since with
# few SNPs the error can rise and then fall again.
_UNDER_WAY = 1 / 4
# A path ends when the fit is saturated, with a degree of freedom for each sample. A large fit ends
# at this fraction of that, since the last third gains little and costs the most.
_LARGE_SATURATED = 2 / 3
# A fit counts as large from this many non-zero coefficients.
_MANY_COEFFICIENTS = 20_000

MakeProblem = Callable[[Design], SparseProblem]


@dataclass(frozen=True)
class Trial:
    """A penalty, and what it predicts for the samples that the search holds out."""

    alpha: float
    error: float
    predictions: list[np.ndarray]
    degrees_of_freedom: float
    is_saturated: bool
    # Each SNP's squared coefficients in the first fold, summed over the populations.
    squared_coef: np.ndarray


class PenaltySearch:
    """Cross-validation of the squared error, along warm-started paths."""

    def __init__(
        self,
        snps: np.ndarray,
        Y: np.ndarray,
        folds: Folds,
        max_iter: int,
        n_jobs: int | None,
        roots: np.ndarray | None = None,
        n_held_out: int = SEARCH_SAMPLES,
    ) -> None:
        self._snps = snps
        self._Y = Y
        self._max_iter = max_iter
        self._n_jobs = n_jobs
        self.folds, self._held_out_rows = folds, [rows for _, rows in folds]
        self._roots, self._n_held_out = roots, n_held_out

    @cached_property
    def _searched(self) -> list[Fold]:
        sizes = np.cumsum([len(rows) for rows in self._held_out_rows])
        n_folds = np.searchsorted(sizes, self._n_held_out) + 1
        return [
            Fold(self._snps, self._Y, rows, self._roots) for rows in self._held_out_rows[:n_folds]
        ]

    @property
    def searched_rows(self) -> np.ndarray:
        """The samples that a trial predicts."""
        return np.concatenate(self._held_out_rows[: len(self._searched)])

    @property
    def searched_shares(self) -> np.ndarray:
        """The true shares of `searched_rows`, less their folds' intercepts."""
        return np.vstack([fold.held_out_shares for fold in self._searched])

    def whole_panel(self) -> Design:
        return Fold(self._snps, self._Y, np.zeros(0, int), self._roots).design

    def choose(self, variants: Sequence[MakeProblem], alpha: float | None) -> tuple[int, Trial]:
        """The index of the best variant, and its best penalty unless ``alpha`` fixes one.

        Variants are tried in order for as long as they improve.
        """
        index = 0
        best = self._follow_path(variants[0], alpha)
        for make in variants[1:]:
            if best.is_saturated:
                break
            trial = self._follow_path(make, alpha)
            if trial.error >= (1 - _MIN_GAIN) * best.error:
                break
            index, best = index + 1, trial
        return index, best

    def held_out(self, make: MakeProblem, trial: Trial) -> np.ndarray:
        """Every sample's prediction, less the intercept, for a trial of ``make``."""
        rest = self._held_out_rows[len(self._searched) :]
        jobs = [partial(self._predict_afresh, rows, make, trial.alpha) for rows in rest]
        held_out = np.empty_like(self._Y)
        for rows, predictions in zip(self._held_out_rows, trial.predictions + self._run(jobs)):
            held_out[rows] = predictions
        return held_out

    def _follow_path(self, make: MakeProblem, alpha: float | None) -> Trial:
        problems = [make(fold.design) for fold in self._searched]
        if alpha is not None:
            return self._try(problems, alpha)
        largest = max(problem.alpha_max for problem in problems) or 1.0
        step = problems[0].path_step
        under_way = _UNDER_WAY * min(self._snps.shape)
        path = [self._try(problems, largest / 2)]
        while not path[-1].is_saturated and path[-1].alpha * step > _PATH_END * largest:
            path.append(self._try(problems, path[-1].alpha * step))
            has_levelled = path[-1].error > (1 - _MIN_GAIN) * path[-2].error
            if has_levelled and path[-2].degrees_of_freedom > under_way:
                break
        return min(path, key=lambda trial: trial.error)

    def _try(self, problems: list[SparseProblem], alpha: float) -> Trial:
        pairs = list(zip(self._searched, problems))
        predictions = self._run([partial(self._predict, *pair, alpha) for pair in pairs])
        error = float(np.mean((np.vstack(predictions) - self.searched_shares) ** 2))
        freedom = float(np.mean([problem.degrees_of_freedom for problem in problems]))
        is_large = freedom * self._Y.shape[1] > _MANY_COEFFICIENTS
        room = (_LARGE_SATURATED if is_large else 1) * (problems[0].design.n_rows - 1)
        squares = np.einsum("kj,kj->j", *[problems[0].coef] * 2)
        return Trial(alpha, error, predictions, freedom, freedom >= room, squares)

    def _predict(self, fold: Fold, problem: SparseProblem, alpha: float) -> np.ndarray:
        problem.solve(alpha, FOLD_TOL, self._max_iter)
        return fold.predict(problem.coef)

    def _predict_afresh(self, rows: np.ndarray, make: MakeProblem, alpha: float) -> np.ndarray:
        fold = Fold(self._snps, self._Y, rows, self._roots)
        return self._predict(fold, make(fold.design), alpha)

    def _run(self, jobs: Sequence[Callable[[], np.ndarray]]) -> list[np.ndarray]:
        return run_each(lambda index: jobs[index](), len(jobs), self._n_jobs)
