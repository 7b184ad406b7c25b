"""The default estimator."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skancestry._auto._phased import fit_phased_model, phased_local, phased_windows
from skancestry._auto._summary import describe
from skancestry._estimators._assessment import Assessment
from skancestry._estimators._frequency_panel import FitsFrequencies
from skancestry._estimators._likelihood_input import is_too_shallow, usable_references
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.genetic._admixture import Admixture
from skancestry._estimators.genetic._base import GeneticEstimator
from skancestry._estimators.genetic._cohort import LearnsFromCohort
from skancestry._estimators.genetic._linkage_hmm import LinkageHMM
from skancestry._estimators.genetic._local import (
    LocalAncestry,
    SampleLocal,
    estimate_local_ancestry,
)
from skancestry._genotypes import AlleleFrequencies, Genotypes
from skancestry._kernels import Matrix
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._purebreds import purebred_members
from skancestry._solvers.panel._unexplained import Diagnoses
from skancestry._solvers.validation._calibration import RECENT_CROSSES, Validation


class AutoAncestry(FitsFrequencies, GeneticEstimator, LearnsFromCohort):
    """The default: `LinkageHMM`, with all that the panel offers, and the error to expect of it.

    It learns how far to trust haplotypes and allele frequencies, and uses a map and phase where
    the references have them. The references may also be `AlleleFrequencies` alone. Those that are
    genotype likelihoods of shallow sequence get `Admixture` instead.

    Where references and queries both come phased, `predict_local` and the tracts follow the
    haplotypes from SNP to SNP, and repair their switch errors.

    Parameters
    ----------
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the tuning and the chosen model.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    transduction_ : ndarray of shape (n_samples, n_populations)
        The shares of the rows of X. Those without a label are learned from, as by `adapt`, and
        are NaN if they have too few calls.
    estimators_ : list
        The one chosen model, fitted.
    expected_errors_ : dict
        Its mean misassigned share in held-out ``"purebreds"``, ``"recent crosses"``
        and ``"old mixtures"``. Empty if the panel can hold none out.
    expected_error_ : float
        That of the recent crosses, or NaN.
    errors_ : dict
        The same, by the name of the chosen model.
    local_estimator_ : LinkageHMM or None
        Only in a model of release 0.2 that chose `DBAncestry`. It reads local ancestry and
        genotype likelihoods.
    phased_model_ : PhasedModel or None
        What reads phased queries' local ancestry. None unless the references are phased.
    n_purebreds_ : dict
        Each population's number of purebred references. Those with fewer than two are
        in none of the crosses.

    Examples
    --------
    >>> from skancestry import AutoAncestry
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 12, 4000, n_chromosomes=10)
    >>> AutoAncestry().fit(panel, panel.labels).estimators_[0].__class__.__name__
    'LinkageHMM'
    """

    estimators_: list[Any]
    # The chosen model keeps them.
    _keeps_populations = False
    _takes_likelihoods = _fits_likelihoods = True

    def __init__(
        self,
        *,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def expected_errors_(self) -> dict[str, float]:
        """The mean error of held-out purebreds, recent crosses and old mixtures."""
        return self.estimators_[0].expected_errors_

    @property
    def expected_error_(self) -> float:
        """That of the recent crosses, or NaN."""
        return self.expected_errors_.get(RECENT_CROSSES, np.nan)

    @property
    def errors_(self) -> dict[str, float]:
        """The same, by the name of the chosen model."""
        name = type(self.estimators_[0]).__name__
        return {name: self.expected_error_} if self.expected_errors_ else {}

    def predict_local(self, X: Any) -> LocalAncestry:
        """Estimate the ancestry of both copies of each chromosome, as `LinkageHMM` does."""
        return estimate_local_ancestry(self, X)

    def summary(self) -> str:
        """Say in a few lines what was chosen, and the error to expect."""
        check_is_fitted(self)
        return describe(self.estimators_[0], self.n_purebreds_, len(self.ignored_references_))

    def _reader_of(self, X: Matrix) -> Any:
        """The model that reads X, on as many threads as are asked for now."""
        model = (X.has_likelihoods and self.local_estimator_) or self.estimators_[0]
        if X.has_likelihoods and not model._takes_likelihoods:
            raise ValueError("This model is too old to use genotype likelihoods: fit it again.")
        return copy(model).set_params(n_jobs=self.n_jobs)

    @property
    def _assigns(self) -> bool:  # type: ignore[override]
        return self.estimators_[0]._assigns

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        return usable_references(matrix, self, fits_likelihoods=is_too_shallow(matrix))

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        super()._fit_panel(X, Y, labelled, groups)
        shares, (model,) = np.where(labelled[:, None], Y, np.nan), self.estimators_
        is_read = ~labelled
        if is_read.any():
            is_read &= model._usable_calls(X) >= model.min_calls_
        if is_read.any():
            cohort = X.take(rows=is_read)
            if isinstance(model, LinkageHMM):
                model = model._adapted([cohort])
            shares[is_read] = np.concatenate(list(cohort.map_rows(model._predict)))
            self.estimators_ = [model]
        self.transduction_ = self._widen(shares)

    def _adapted(self, cohort: Sequence[Matrix]) -> Self:
        if not isinstance(model := self._reader_of(cohort[0]), LinkageHMM) or self.local_estimator_:
            raise ValueError(
                f"This model chose {type(self.estimators_[0]).__name__}, which cannot adapt to a "
                "cohort. Fit it again, on references that have calls."
            )
        adapted = copy(self)
        adapted.estimators_ = [model._adapted(cohort)]
        return adapted

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        self.n_purebreds_ = dict(zip(self._fitted_classes.tolist(), map(len, purebred_members(Y))))
        model: Any = self._new_linkage_model()
        if X.has_likelihoods:
            model = Admixture(random_state=model.random_state, n_jobs=self.n_jobs)
        shares = pd.DataFrame(Y, columns=self._fitted_classes)
        self.estimators_ = [
            model.fit(Genotypes(X, variants=self.variants_), shares, groups=families)
        ]
        self.local_estimator_: LinkageHMM | None = None
        self.phased_model_ = fit_phased_model(model, X, Y, families)

    def _fit_frequencies(self, X: AlleleFrequencies, y: Any, shrinkage: bool) -> Self:
        self._start_fit_on_table(X, y)
        self.estimators_ = [self._new_linkage_model().fit(X)]
        self.populations_ = self.unexplained_test_ = self.phased_model_ = self.local_estimator_ = (
            None
        )
        self.n_purebreds_ = {}
        self.min_calls_ = self.estimators_[0].min_calls_
        return self

    def _new_linkage_model(self) -> LinkageHMM:
        return LinkageHMM(**{**self.get_params(), "random_state": model_seed(self.random_state)})

    def _set_validation(self, validation: Validation) -> None:
        self.estimators_[0]._set_validation(validation)

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        return self.estimators_[0]._usable_calls(X)

    def _diagnose(self, X: Matrix) -> Diagnoses | None:
        return self._reader_of(X)._diagnose(X)

    def _assign(self, X: Matrix) -> np.ndarray | None:
        return self._reader_of(X)._assign(X)

    def _predict(self, X: Matrix) -> np.ndarray:
        return self._reader_of(X)._predict(X)

    def _linkage(self) -> LinkageHMM:
        if not isinstance(model := self.local_estimator_ or self.estimators_[0], LinkageHMM):
            raise ValueError(
                f"AutoAncestry chose {type(model).__name__} for this panel, which gives no local "
                "ancestry. Fit LinkageHMM on SNPs that have positions."
            )
        return copy(model).set_params(n_jobs=self.n_jobs)

    def _local_windows(self, X: Matrix) -> Windows:
        if self.phased_model_ and X.is_phased:
            return phased_windows(self._linkage())
        return self._linkage()._local_windows(X)

    def _local(self, X: Matrix) -> list[SampleLocal]:
        if self.phased_model_ and X.is_phased:
            return phased_local(self.phased_model_, self._linkage(), X, lambda found: found)
        return self._linkage()._local(X)

    def _assess_outputs(
        self, X: Matrix, level: float | None, outputs: Collection[str]
    ) -> Assessment:
        if "tracts" in outputs and self.phased_model_ and X.is_phased:
            paths = phased_local(self.phased_model_, self._linkage(), X, lambda found: found.paths)
            tracts = self._local_windows(X).tracts(np.array(paths), self._fitted_classes)
        elif "tracts" in outputs and self.local_estimator_:
            tracts = self._linkage()._assess_outputs(X, None, {"tracts"}).tracts
        else:
            return self._reader_of(X)._assess_outputs(X, level, outputs)
        found = self._reader_of(X)._assess_outputs(X, level, set(outputs) - {"tracts"})
        return replace(found, tracts=tracts)
