"""Estimators that can also find the populations themselves."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from skancestry._estimators._base import AncestryEstimator, min_calls
from skancestry._estimators._inputs import describe_rows
from skancestry._estimators._sample_order import in_order_of
from skancestry._kernels import Matrix


class OptionalLabels(AncestryEstimator):
    """Base class of estimators that also fit without y. A subclass implements `_fit_unlabelled`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Learn from a reference panel, or without ``y`` from the genotypes alone.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations), optional
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        if y is not None:
            return super().fit(X, y, groups=groups)
        matrix = self._start_fit(X)
        if matrix.shape[0] == 1:
            raise ValueError("X has 1 sample. Finding structure takes two or more.")
        needed = min_calls(matrix.shape[1])
        if len(poor := np.flatnonzero(matrix.call_counts() < needed)):
            raise ValueError(
                f"Some samples have too few calls: {describe_rows(X, poor)}. At least {needed} "
                "are needed. Leave them out."
            )
        self._fit_unlabelled(matrix, in_order_of(X, groups, "groups"))
        self.min_calls_ = needed
        return self

    def _fit_unlabelled(self, X: Matrix, groups: Any) -> None:
        raise NotImplementedError

    def _number_classes(self, count: int) -> None:
        """Let clusters stand for the populations."""
        self.classes_ = np.arange(count)
        self.has_references_ = np.ones(count, bool)
