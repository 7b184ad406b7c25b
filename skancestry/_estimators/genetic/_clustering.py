"""The fit of `Admixture` without labels."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._constraints import AUTO, COUNT
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._unlabelled import OptionalLabels
from skancestry._estimators.genetic._base import GeneticEstimator
from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import group_names


class FindsPopulations(OptionalLabels, GeneticEstimator):
    """Mixin that finds the populations without labels.

    It stores the samples' shares in ``transduction_``, and the populations' ``frequencies_``.
    """

    n_components: Any
    n_init: int
    tol: float
    max_iter: int
    random_state: Any
    n_jobs: int | None
    _parameter_constraints: dict[str, Any] = {
        **GeneticEstimator._parameter_constraints,
        "n_components": [COUNT, AUTO, "array-like"],
        "n_init": [COUNT],
    }

    def _fit_unlabelled(self, X: Matrix, groups: Any) -> None:
        # Imported here, so that a fit with labels does not wait for k-means to load.
        from skancestry._solvers.clustering._search import ClusterSearch

        n = X.shape[0]
        given = np.full(n, -1) if groups is None else pd.factorize(group_names(groups, n))[0]
        self.seed_ = model_seed(self.random_state)
        search = ClusterSearch(
            X,
            self._candidates(),
            n_init=self.n_init,
            max_iter=self.max_iter,
            seed=self.seed_,
            n_jobs=self.n_jobs,
        )
        self.n_components_, self.held_out_errors_ = search.choose(given)
        found = search.fit(self.n_components_, self.tol)
        self._number_classes(self.n_components_)
        self._describe_panel(search.X, found.shares, np.ones(n, bool), groups)
        self.ignored_references_ = np.empty(0, int)
        self.transduction_ = found.shares
        self.frequencies_ = found.frequencies.T.copy()
        self.log_likelihood_ = found.log_likelihood
        self.n_iter_ = found.n_iter

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        if isinstance(self.n_components, Integral) and self.n_components != Y.shape[1]:
            warnings.warn(
                f"n_components={self.n_components} is ignored, since y names {Y.shape[1]} "
                "populations. Leave y out to find populations.",
                stacklevel=2,
            )
        super()._fit_panel(X, Y, labelled, groups)

    def _candidates(self) -> list[int] | None:
        if isinstance(self.n_components, str):
            return None
        counts = np.unique(self.n_components)
        if counts.dtype.kind not in "iu" or not len(counts) or counts[0] < 1:
            raise ValueError(f"n_components must be whole numbers from 1, not {self.n_components}.")
        return counts.tolist()
