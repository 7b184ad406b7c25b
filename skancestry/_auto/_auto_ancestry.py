"""Pick or blend the genetic models, by what the panel offers."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skancestry._auto._phased import fit_phased_model, phased_local, phased_windows
from skancestry._auto._summary import describe
from skancestry._estimators._assessment import Assessment
from skancestry._estimators._likelihood_input import is_too_shallow, usable_references
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.genetic._admixture import Admixture
from skancestry._estimators.genetic._db_ancestry import DBAncestry
from skancestry._estimators.genetic._linkage_hmm import LinkageHMM
from skancestry._estimators.genetic._local import LocalEstimator, SampleLocal
from skancestry._genotypes import Genotypes
from skancestry._kernels import Matrix
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._purebreds import purebred_members
from skancestry._solvers.phasing._blocks import is_dense
from skancestry._solvers.linkage.tuning._fit import MIN_SNPS_TO_TUNE
from skancestry._solvers.validation._calibration import RECENT_CROSSES, Validation


class AutoAncestry(LocalEstimator):
    """Choose the model that suits the panel, and say what error to expect of it.

    Most panels get `LinkageHMM`, which learns how far to trust haplotypes and allele
    frequencies, and uses a map and phase where the references have them. A map so sparse
    that `DBAncestry`'s blocks span its haplotypes gets the mean of the two, unless one
    is clearly worse on crosses bred from held-out families. A panel with very few SNPs,
    or with neither a map nor references to hold out, gets `Admixture`. So do references
    that are genotype likelihoods of shallow sequence.

    Where references and queries both come phased, `predict_local` and the tracts follow the
    haplotypes from SNP to SNP, and repair their switch errors.

    Parameters
    ----------
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the tuning and the chosen models.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    estimators_ : list
        The chosen models, fitted. `predict` is the mean of theirs.
    expected_errors_ : dict
        Their mean misassigned share in held-out ``"purebreds"``, ``"recent crosses"``
        and ``"old mixtures"``. Empty if the panel can hold none out.
    expected_error_ : float
        That of the recent crosses, or NaN.
    errors_ : dict
        The same for each model that was tried, by name.
    local_estimator_ : LinkageHMM or None
        One that was not chosen for the shares, and is kept for local ancestry.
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

    # The chosen models keep their own, and flag by them.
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

    def summary(self) -> str:
        """Say in a few lines what was chosen, and the error to expect."""
        check_is_fitted(self)
        return describe(
            self.estimators_,
            self.errors_,
            self.expected_errors_,
            self.n_purebreds_,
            len(self.ignored_references_),
        )

    def _diagnose(self, X: Matrix) -> Any:
        return self.estimators_[0]._diagnose(X)

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        return usable_references(matrix, self, fits_likelihoods=is_too_shallow(matrix))

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        seed, members = model_seed(self.random_state), purebred_members(Y)
        self.n_purebreds_ = dict(zip(self._fitted_classes.tolist(), map(len, members)))
        options = {**self.get_params(), "random_state": seed}
        can_hold_out = sum(len(rows) > 1 for rows in members) > 1
        is_mapped = is_mostly_mapped(self.map_)
        tried: list[Any] = [LinkageHMM(**options)]
        if X.has_likelihoods or X.shape[1] < MIN_SNPS_TO_TUNE or not (can_hold_out or is_mapped):
            tried = [Admixture(random_state=seed, n_jobs=self.n_jobs)]
        elif is_mapped and can_hold_out and not is_dense(self.map_) and min(map(len, members)):
            tried.append(DBAncestry(**options))
        references = (
            Genotypes(X, variants=self.variants_),
            pd.DataFrame(Y, columns=self._fitted_classes),
        )
        for model in tried:
            model.fit(*references, groups=families)
        self.estimators_ = _without_the_clearly_worse(tried)
        self.local_estimator_ = None if tried[0] is self.estimators_[0] else tried[0]
        self.phased_model_ = fit_phased_model(tried[0], X, Y, families)
        self._state_errors(tried)

    def _set_validation(self, validation: Validation) -> None:
        for model in self.estimators_:
            model._set_validation(validation)
        self._state_errors(self.estimators_)

    def _state_errors(self, tried: list[Any]) -> None:
        stated = pd.DataFrame(
            [getattr(model, "expected_errors_", {}) for model in self.estimators_]
        )
        self.expected_errors_: dict[str, float] = stated.mean().to_dict()
        self.expected_error_ = self.expected_errors_.get(RECENT_CROSSES, np.nan)
        self.errors_ = {
            type(model).__name__: model.expected_errors_[RECENT_CROSSES]
            for model in tried
            if getattr(model, "expected_errors_", None)
        }

    def _members(self, X: Matrix) -> list[Any]:
        """The chosen models that can read X, on as many threads as are asked for now."""
        models = self.estimators_
        if X.has_likelihoods:
            models = [self.local_estimator_ or models[0]]
            if not models[0]._takes_likelihoods:
                raise ValueError("This model is too old to use genotype likelihoods: fit it again.")
        return [copy(model).set_params(n_jobs=self.n_jobs) for model in models]

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        return np.min([model._usable_calls(X) for model in self.estimators_], axis=0)

    def _predict(self, X: Matrix) -> np.ndarray:
        return np.mean([model._predict(X) for model in self._members(X)], axis=0)

    def _linkage(self) -> LinkageHMM:
        """The model of local ancestry, on as many threads as are asked for now."""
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
            return self._blend(X, level, outputs)
        return replace(self._blend(X, level, set(outputs) - {"tracts"}), tracts=tracts)

    def _blend(self, X: Matrix, level: float | None, outputs: Collection[str]) -> Assessment:
        first, *others = self._members(X)
        if not others:
            return first._assess_outputs(X, level, outputs)
        found = first._assess_outputs(X, level, set(outputs) - {"pedigrees"})
        other = others[0]._assess_outputs(X, level, set(outputs) & {"pedigrees"})
        means = {
            name: (getattr(found, name) + getattr(other, name)) / 2
            for name in ("shares", "low", "high")
            if getattr(found, name) is not None
        }
        return replace(found, **means, pedigrees=other.pedigrees)


def _without_the_clearly_worse(models: list[Any]) -> list[Any]:
    """The mean of two models gains unless they differ by more than twice their standard error."""
    if len(models) == 1:
        return models
    errors = [model.held_out_errors_ for model in models]
    margin = 2 * np.sqrt(sum(each.var() / len(each) for each in errors))
    best = min(each.mean() for each in errors)
    return [model for model, each in zip(models, errors) if each.mean() <= best + margin]
