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

    A subclass calls `_fit_frequencies` from its `fit`, and implements `_fit_table`.
    """

    def _fit_frequencies(self, X: AlleleFrequencies, y: Any, shrinkage: bool) -> Self:
        if y is not None:
            raise ValueError("AlleleFrequencies name their populations: leave y out.")
        order = np.argsort(X.populations)
        observed = X.frequencies[order]
        sizes = None if X.sizes is None else X.sizes[order]
        means = self._start_fit(Genotypes(DenseMatrix(2 * observed), variants=X.variants))
        self.classes_ = X.populations[order]
        self.has_references_ = np.ones(len(order), bool)
        panel = describe_table(observed, sizes, shrinkage)
        self.populations_ = panel.populations
        self.unexplained_test_ = panel.unexplained_test
        self.ignored_references_ = np.empty(0, int)
        self.allele_coding_ = None
        self._fit_table(panel, means)
        self.min_calls_ = min_calls(X.shape[1])
        return self

    def _fit_table(self, panel: PublishedPanel, means: Matrix) -> None:
        """Fit the model. ``means`` has each population's mean dosages, missing where unknown."""
        raise NotImplementedError
