"""Fit on a table of allele frequencies, for the estimators that need no genotypes."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skancestry._estimators._base import AncestryEstimator, min_calls
from skancestry._genotypes import AlleleFrequencies, Genotypes
from skancestry._kernels import DenseMatrix, Matrix
from skancestry._solvers.panel._published import PublishedPanel, describe_table


class FitsFrequencies(AncestryEstimator):
    """Mixin for fitting on `AlleleFrequencies`.

    A subclass implements `_fit_table`.
    """

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Learn from a reference panel, or from its allele frequencies.

        Parameters
        ----------
        X : Genotypes, array-like of shape (n_samples, n_snps), or AlleleFrequencies
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations)
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
            Frequencies take none.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        if isinstance(X, AlleleFrequencies):
            return self._fit_frequencies(X, y, shrinkage=True)
        return super().fit(X, y, groups=groups)

    def _fit_frequencies(self, X: AlleleFrequencies, y: Any, shrinkage: bool) -> Self:
        order, means = self._start_fit_on_table(X, y)
        sizes = None if X.sizes is None else X.sizes[order]
        panel = describe_table(X.frequencies[order], sizes, shrinkage)
        self.populations_ = panel.populations
        self.unexplained_test_ = panel.unexplained_test
        self._fit_table(panel, means)
        self.min_calls_ = min_calls(X.shape[1])
        return self

    def _start_fit_on_table(self, X: AlleleFrequencies, y: Any) -> tuple[np.ndarray, Matrix]:
        """Returns the table's rows in the order of ``classes_``, and their mean dosages."""
        if y is not None:
            raise ValueError("AlleleFrequencies name their populations: leave y out.")
        order = np.argsort(X.populations)
        means = self._start_fit(
            Genotypes(DenseMatrix(2 * X.frequencies[order]), variants=X.variants)
        )
        self.classes_ = X.populations[order]
        self.has_references_ = np.ones(len(order), bool)
        self.ignored_references_ = np.empty(0, int)
        self.allele_coding_ = None
        return order, means

    def _fit_table(self, panel: PublishedPanel, means: Matrix) -> None:
        """Fit the model. ``means`` has each population's mean dosages, missing where unknown."""
        raise NotImplementedError
