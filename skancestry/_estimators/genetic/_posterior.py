"""What the estimators that give each sample a `Posterior` share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from skancestry._estimators._assessment import Assessment, with_diagnoses
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.genetic._base import GeneticEstimator
from skancestry._kernels import Matrix, run_each, single_threaded_blas
from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._shared_snps import shared_snps
from skancestry._solvers.panel._unexplained import Diagnoses
from skancestry._solvers.validation._calibration import Validation

T = TypeVar("T")
Reader = Callable[[Sample, int], Posterior]
# A smaller unexplained share rounds to 0%, and is given no nearest populations.
_LEAST_UNEXPLAINED = 0.005
# An unexplained share is said to be nearest to at most so many populations.
_MOST_NEAREST = 3
# Each of them stands in for at least this part of what the nearest one does.
_LEAST_NEAREST = 0.5
# The parts of an `Assessment` that are lists, and not arrays.
_LISTED = {"pedigrees", "likeliest_tree", "draws", "hypotheses", "unexplained_nearest"}


class PosteriorEstimator(GeneticEstimator):
    """A subclass gives `_windows`, `_reader`, and `_fit_references`, which sets ``validation_``."""

    n_jobs: int | None
    random_state: Any
    validation_: Validation
    _gives_tracts = False

    @property
    def held_out_errors_(self) -> np.ndarray:
        """The misassigned share of each cross bred from held-out references."""
        return self.validation_.errors

    @property
    def expected_errors_(self) -> dict[str, float]:
        """The mean error of held-out purebreds, recent crosses and old mixtures."""
        return self.validation_.expected_errors

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        self.seed_ = model_seed(self.random_state)
        self.shared_snps_ = shared_snps(X, Y)
        with single_threaded_blas():
            self._fit_references(X, Y, families, np.random.default_rng(self.seed_))

    def _fit_references(
        self, X: Matrix, Y: np.ndarray, families: Families, rng: np.random.Generator
    ) -> None:
        raise NotImplementedError

    def _read_windows(self) -> Windows:
        """The method's windows, at the SNPs that references from several chips share."""
        return self._windows().only(self.shared_snps_)

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        if len(self.map_.unmapped) or self.shared_snps_ is not None:
            X = self._read_windows().ordered(X)
        return X.effective_calls()

    def _windows(self) -> Windows:
        raise NotImplementedError

    def _reader(self, windows: Windows) -> Reader:
        """A function of a sample, whose SNPs are in window order, and of its seed."""
        raise NotImplementedError

    def _describe_each(self, X: Matrix, describe: Callable[[Posterior], T]) -> list[T]:
        """`describe` each sample's posterior, which is then dropped."""
        windows = self._read_windows()
        read, X = self._reader(windows), windows.ordered(X)

        def one(row: int) -> T:
            sample = Sample.of(X, row)
            return describe(read(sample, sample.seed(self.seed_)))

        return self._map_samples(one, X.shape[0])

    def _map_samples(self, function: Callable[[int], T], n_samples: int) -> list[T]:
        # A chain magnifies rounding, which in BLAS can depend on the number of threads.
        with single_threaded_blas():
            return run_each(function, n_samples, self.n_jobs)

    def _predict(self, X: Matrix) -> np.ndarray:
        return np.array(self._describe_each(X, lambda posterior: posterior.nearest_fit()))

    def _assess_outputs(
        self, X: Matrix, level: float | None, outputs: Collection[str]
    ) -> Assessment:
        names, windows = self._fitted_classes.tolist(), self._read_windows()

        def describe(posterior: Posterior) -> dict[str, Any]:
            found: dict[str, Any] = {
                "shares": posterior.shares(),
                "nearest_fit": posterior.nearest_fit(),
                "unexplained_share": posterior.unexplained_share(),
                "expected_error": posterior.expected_error(),
            }
            if level is not None:
                found["low"], found["high"] = self.validation_.interval(posterior, level)
            if "unexplained_share" in outputs and found["unexplained_share"] is not None:
                found["unexplained_nearest"] = _nearest(posterior, names)
            if "unexplained" in outputs:
                found["diagnoses"] = posterior.diagnosis()
            if "assignment" in outputs:
                found["assignment"] = posterior.assignment()
            if "pedigrees" in outputs:
                found["pedigrees"] = posterior.pedigree(names, level or 0.95)
            if "tracts" in outputs and self._gives_tracts and windows.is_linked:
                found["tracts"] = posterior.paths()
            if "draws" in outputs and (draws := posterior.draws()):
                found["draws"] = replace(draws, interval_sd=self.validation_.sd(posterior))
            if "hypotheses" in outputs and isinstance(posterior, LinkagePosterior):
                found["hypotheses"] = Hypotheses.of(posterior)
            found = {name: value for name, value in found.items() if value is not None}
            if "likeliest_tree" in outputs and posterior.draws():
                found["likeliest_tree"] = posterior.likeliest_tree(names)
            return found

        rows = self._describe_each(X, describe)
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
        diagnoses = Diagnoses.of(columns.pop("diagnoses")) if "diagnoses" in columns else None
        for name in columns.keys() - _LISTED:
            columns[name] = np.array(columns[name])
        if "tracts" in columns:
            columns["tracts"] = windows.tracts(columns["tracts"], self._fitted_classes)
        return with_diagnoses(Assessment(**columns), diagnoses)


def _nearest(posterior: Posterior, names: list[Any]) -> list[Any]:
    """The populations that stand in for the unexplained share, from the largest part of it."""
    given = posterior.nearest_fit() - posterior.shares()
    if given.sum() < _LEAST_UNEXPLAINED:
        return []
    order = np.argsort(-given, kind="stable")[:_MOST_NEAREST]
    return [names[k] for k in order if given[k] > _LEAST_NEAREST * given.max()]
