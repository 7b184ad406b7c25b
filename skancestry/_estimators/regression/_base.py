"""What the regression estimators share: the way from raw predictions to shares."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import AncestryEstimator, min_calls
from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._selected_panel import SelectionFold, groups_before_selection
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators._weights import check_sample_weight
from skancestry._kernels import Matrix, repacked, run_chunks, single_threaded_blas
from skancestry._solvers._simplex import project
from skancestry._solvers.panel._families import Families
from skancestry._solvers.regression._calibration import (
    Calibration,
    ShareProblem,
    share_problems,
)
from skancestry._solvers.regression._correction import fit_correction
from skancestry._solvers.regression._expected_dosages import expected_dosages, reliability
from skancestry._solvers.regression._expected_error import expected_errors, overall_error
from skancestry._solvers.regression._missing_snps import (
    calibrations_by_sample,
    fill_small_gaps,
    fit_missing_snp_correction,
)
from skancestry._solvers.regression._optimism import without_optimism
from skancestry._solvers.regression._references import Folds, References, fold_codes
from skancestry._solvers.regression._shared_snps import shared_snps

# The samples in a thread's task, among those that need a calibration of their own.
_ROWS_PER_TASK = 128


class Regressor(AncestryEstimator):
    """Base class of the regressions, which turns raw predictions into shares.

    A subclass implements `_raw`, and calls `_calibrate` at the end of its `_fit`.
    """

    calibration: str | None
    _parameter_constraints: dict[str, Any] = {"calibration": [StrOptions({"confusion"}), None]}

    @property
    def _keeps_populations(self) -> bool:
        return self.calibration is not None

    @property
    def expected_errors_(self) -> dict[str, float]:
        """The mean misassigned share to expect in purebreds, recent crosses and old mixtures.

        Empty where no references were held out.
        """
        check_is_fitted(self)
        return {} if self.calibration_ is None else expected_errors(self.calibration_)

    @property
    def expected_error_(self) -> float:
        """The mean misassigned share over all three kinds of sample, or NaN."""
        return overall_error(self.expected_errors_)

    def summary(self) -> str:
        """Say in a line or two what error to expect."""
        errors, lines = self.expected_errors_, []
        if self.shared_snps_ is not None:
            lines.append(f"Used the {self.shared_snps_.sum():,} SNPs that all populations have.")
        if errors:
            kinds = ", ".join(f"{error:.1%} in {kind}" for kind, error in errors.items())
            lines.append(
                f"Expect about {overall_error(errors):.1%} of a genome to be "
                f"misassigned, as in held-out families: {kinds}."
            )
        else:
            lines.append("No references were held out, so the error to expect is unknown.")
        return "\n".join(lines)

    def _describe_panel(
        self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any
    ) -> tuple[Matrix, np.ndarray, Families]:
        references = X if labelled.all() else X.take(rows=labelled)
        self.shared_snps_ = shared_snps(references, Y[labelled], references.call_counts())
        return super()._describe_panel(self._at_shared_snps(X), Y, labelled, groups)

    def _at_shared_snps(self, X: Matrix) -> Matrix:
        """X with missing calls at the SNPs that the model leaves out."""
        if (shared := self.shared_snps_) is None:
            return X
        return X.align(np.where(shared, np.arange(len(shared)), -1), np.zeros_like(shared))

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        return super()._usable_calls(self._at_shared_snps(X))

    def _dosages(self, X: Matrix) -> Matrix:
        """Convert X to the dosages that `_raw` takes."""
        return X

    def _raw(self, X: Matrix) -> np.ndarray:
        """The published model's predictions, minus ``mean_shares_``."""
        raise NotImplementedError

    def _calibrate(
        self,
        held_out: np.ndarray | None,
        references: References,
        crosses: np.ndarray | None = None,
        tests: list[np.ndarray] | None = None,
    ) -> None:
        """Fit the calibration from held-out raw predictions of the references and then any crosses.

        ``crosses`` are their shares. ``tests`` are the rows of each fold, unless families were
        held out one at a time.
        """
        crosses = references.Y[:0] if crosses is None else crosses
        total = references.weights @ references.Y + crosses.sum(axis=0)
        self.mean_shares_ = total / total.sum()
        self.calibration_: Calibration | None = None
        if self.calibration is not None and held_out is not None:
            parts = np.append(references.units, len(held_out) + np.arange(len(crosses)))
            parts = parts if tests is None else fold_codes(tests, len(held_out))
            self.calibration_ = self._fit_correction(references, held_out, parts, crosses)

    def _fit_correction(
        self, references: References, held_out: np.ndarray, parts: np.ndarray, crosses: np.ndarray
    ) -> Calibration:
        return fit_correction(references, held_out, parts, crosses, self.populations_, self._raw)

    def _complete(
        self, X: Matrix, raw: np.ndarray, full: Calibration, problem: ShareProblem
    ) -> np.ndarray:
        """Return a mask of the rows that the `full` calibration serves.

        A subclass may first amend ``raw`` in place, to fill in a few missing calls.
        """
        return X.call_counts() == X.shape[1]

    def _calibrations(self, X: Matrix, full: Calibration) -> Iterator[Calibration]:
        """Each row's calibration, for a model that can adapt it to the missing calls."""
        return repeat(full, X.shape[0])

    def _problems(
        self, X: Matrix, raw: np.ndarray, full: Calibration
    ) -> Iterator[tuple[ShareProblem, np.ndarray]]:
        """Each row's problem, and the predictions that it is solved for."""
        return zip(share_problems(self._calibrations(X, full)), raw)

    def _predict(self, X: Matrix) -> np.ndarray:
        return self._assess(X, None).shares

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        X = self._dosages(X)
        raw = self._raw(self._at_shared_snps(X))
        full = self.calibration_
        if full is None:
            return Assessment(project(raw + self.mean_shares_))
        shares, low, high = np.empty((3, len(raw), len(full.confusion)))
        inflation = 1 / reliability(X)[:, None]

        def solve(problem: ShareProblem, predictions: np.ndarray, rows: Any) -> None:
            shares[rows] = self._solve_shares(problem, predictions)
            if level is not None:
                low[rows], high[rows] = problem.interval(shares[rows], level, inflation[rows])

        def solve_singly(start: int, stop: int) -> None:
            rows = others[start:stop]
            problems = self._problems(X.take(rows=rows), raw[rows], full)
            for row, (problem, predictions) in zip(rows, problems):
                solve(problem, predictions[None], slice(row, row + 1))

        # These matrices are too small to gain from BLAS's threads, which would busy-wait beside
        # ours.
        with single_threaded_blas():
            usual = ShareProblem.of(full)
            is_usual = self._complete(X, raw, full, usual)
            solve(usual, raw[is_usual], is_usual)
        others = np.flatnonzero(~is_usual)
        run_chunks(solve_singly, len(others), self._share_jobs, size=_ROWS_PER_TASK)
        return Assessment(shares) if level is None else Assessment(shares, low, high)

    @property
    def _share_jobs(self) -> int | None:
        return getattr(self, "n_jobs", None)

    def _solve_shares(self, problem: ShareProblem, raw: np.ndarray) -> np.ndarray:
        return problem.solve_each(raw, self._share_jobs)

    def _warn_unless_converged(self, measure: float, tol: float) -> None:
        if measure > tol:
            warnings.warn(
                f"{type(self).__name__} stopped at {measure:.2g}, short of tol={tol:g}. Allow "
                "more iterations, or use a larger penalty or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )


class WeightedRegressor(Regressor):
    """A regression that takes sample weights.

    A subclass implements `_regress` in place of `_fit`, and sets ``center_`` there.
    """

    center_: np.ndarray
    _takes_likelihoods = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from a reference panel.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations)
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each sample counts in the objective. With 0 it is left out.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        matrix = self._start_fit(X)
        weights = check_sample_weight(X, sample_weight, matrix.shape[0])
        Y, labelled = self._fit_labels(X, matrix, y, weights)
        groups = groups_before_selection(X, in_order_of(X, groups, "groups"))
        with self._blas_threads(matrix):
            panel = self._describe_panel(matrix, Y, labelled, groups)
            self._regress(References(*panel, None if weights is None else weights[labelled]))
        self._cross_fit(X, Y, labelled, groups)
        shared = self.shared_snps_
        self.min_calls_ = min_calls(matrix.shape[1] if shared is None else int(shared.sum()))
        return self

    def _regress(self, references: References) -> None:
        raise NotImplementedError

    def _blas_threads(self, X: Matrix) -> AbstractContextManager:
        """A context for the fit, in which a subclass may limit BLAS's threads."""
        return nullcontext()

    def _allow_for_selection(self, folds: Iterator[SelectionFold]) -> None:
        if self.calibration_ is not None:
            tested = (
                (model.calibration_, model._raw(model._at_shared_snps(X)), Y)
                for model, X, Y in folds
                if model.calibration_ is not None
            )
            self.calibration_ = without_optimism(self.calibration_, self.mean_shares_, tested)

    def _dosages(self, X: Matrix) -> Matrix:
        return expected_dosages(X, self.center_)


@dataclass(frozen=True)
class LinearFit:
    """Coefficients (p, b), and each row's (x - x̄) B from a fit without its family or fold.

    ``held_out`` is scaled as the references' ``targets`` are. It may be None where calibration is
    off, and NaN in rows that were not held out.
    """

    coef: np.ndarray
    held_out: np.ndarray | None = None
    folds: Folds | None = None


class LinearRegressor(WeightedRegressor):
    """A regression with linear coefficients. A subclass implements `_solve`."""

    def _solve(self, references: References) -> LinearFit:
        raise NotImplementedError

    def _start_fit(self, X: Any) -> Matrix:
        return repacked(super()._start_fit(X))

    def _regress(self, references: References) -> None:
        self._store(self._solve(references), references)

    def _store(self, fit: LinearFit, references: References) -> None:
        X = references.centered
        self.center_ = X.mean
        self.coef_ = self._as_published(fit.coef)
        self.intercept_ = self._intercept(references.mean_shares)
        held_out = None if fit.held_out is None else fit.held_out / X.roots[:, None]
        tests = None if fit.folds is None else [test for _, test in fit.folds]
        self._calibrate(held_out, references, tests=tests)
        if self.calibration_ is not None:
            self.missing_snps_ = fit_missing_snp_correction(fit.coef, self.populations_)

    def _as_published(self, coef: np.ndarray) -> np.ndarray:
        """Turn B into ``coef_``, which has a row for every population."""
        return coef.T if self.has_references_.all() else self._widen(coef).T

    def _intercept(self, mean_shares: np.ndarray) -> np.ndarray:
        return self._widen(mean_shares[None])[0] - self.coef_ @ self.center_

    @property
    def _coef(self) -> np.ndarray:
        """B, of shape (p, b), for the populations that have references."""
        return (self.coef_ if self.has_references_.all() else self.coef_[self.has_references_]).T

    def _raw(self, X: Matrix) -> np.ndarray:
        return X.dot(self._coef, self.center_)

    def _complete(
        self, X: Matrix, raw: np.ndarray, full: Calibration, problem: ShareProblem
    ) -> np.ndarray:
        if (is_complete := super()._complete(X, raw, full, problem)).all():
            return is_complete
        model = self._coef, self.populations_, self.missing_snps_
        return fill_small_gaps(X, raw, *model, full, problem)

    def _calibrations(self, X: Matrix, full: Calibration) -> Iterator[Calibration]:
        return calibrations_by_sample(
            X.missing(), self._coef, self.populations_, self.missing_snps_, full
        )
