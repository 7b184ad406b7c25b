"""Transformers that match genotypes to the SNPs they were fitted on."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._inputs import GenotypeConsumer
from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._sklearn import check_feature_names_in
from skancestry._genotypes import Genotypes
from skancestry._genotypes._selection import Selection
from skancestry._kernels import LazyMatrix, Matrix


class _ArrayTransformer(TransformerMixin, GenotypeConsumer):
    """scikit-learn wraps this class's ``transform``, to give the container of ``set_output``."""

    def transform(self, X: Any) -> Any:
        return self._transform_matrix(self._query_input(X)).to_array()

    def _transform_matrix(self, matrix: Matrix) -> Matrix:
        if (columns := self._kept_columns()) is None:
            return matrix
        kept = matrix.take(columns=columns)
        # A lazy matrix holds on to its whole source, so it stays lazy only where it is large.
        return kept.load() if isinstance(kept, LazyMatrix) and kept.is_worth_loading else kept

    def _kept_columns(self) -> np.ndarray | None:
        """A mask or indices of the fitted SNPs, or None for all."""
        return None


class _GenotypesStay:
    """Returns `Genotypes` for `Genotypes`, bypassing the wrapper of ``set_output``.

    As a frame, genotypes would lose their map and phase.
    """

    def transform(self: Any, X: Any) -> Any:
        """Return the kept SNPs of X, in the fitted order and orientation.

        A `Genotypes` gives a `Genotypes`, even under ``set_output``, in which the SNPs that it
        lacks are missing calls. Anything else is taken to be in the fitted order already.
        """
        if not isinstance(X, Genotypes):
            return _ArrayTransformer.transform(self, X)
        matrix = self._transform_matrix(self._query_input(X))
        columns = self._kept_columns()
        variants = self.variants_ if X.variants is None else self._fitted_variants()
        variants = X.variants if variants is None else variants
        if variants is not None and columns is not None:
            variants = variants.iloc[columns]
        return Genotypes(matrix, samples=X.samples, variants=variants, labels=X.labels)

    def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
        """Fit to X, and transform it. A `Genotypes` keeps or gains its ``selection``."""
        selected = self.fit(X, y).transform(X)
        if isinstance(X, Genotypes):
            selected.selection = self._selection(X, in_order_of(X, y, "y"))
        return selected

    def _selection(self, X: Genotypes, y: Any) -> Selection | None:
        """Return the `Selection` to pass on with the references X that this step was fitted on."""
        return X.selection


class MatchingTransformer(_GenotypesStay, _ArrayTransformer):
    """Matches X to the fitted SNPs, and keeps the columns that `_kept_columns` gives."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The IDs of the kept SNPs."""
        check_is_fitted(self, "n_features_in_")
        if self.variants_ is not None and input_features is None:
            input_features = self.variants_["id"]
        names = check_feature_names_in(self, input_features)
        columns = self._kept_columns()
        return names if columns is None else names[columns]


class VariantMatcher(MatchingTransformer):
    """Put any genotypes into the SNPs, order and allele orientation of a reference.

    The estimators do this themselves. Make it the first step of a ``Pipeline`` in which another
    library's transformer would turn `Genotypes` into a bare array. :doc:`/files` gives the rules.

    Attributes
    ----------
    variants_ : DataFrame or None
        The reference's variants, or None if it was a plain array.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, _ = make_study(2, 5, 100, n_crosses=1)
    >>> matcher = VariantMatcher().fit(reference)
    >>> matched, report = matcher.match(reference[:, 90::-1])
    >>> matched.shape
    (10, 100)
    >>> print(report)
    Matched 91 of the model's 100 SNPs (9 absent from the query).
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the SNPs of X."""
        self._fit_input(X)
        return self
