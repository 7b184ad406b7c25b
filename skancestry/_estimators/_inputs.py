"""How estimators and transformers take X: validated in fit, and matched to it afterwards."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skancestry._estimators._column_names import names_alleles, variants_like, variants_of_names
from skancestry._genotypes import Genotypes
from skancestry._genotypes._arrays import check_matrix, refuse_missing_codes
from skancestry._genotypes._container import VARIANT_COLUMNS
from skancestry._genotypes._match_report import MatchReport
from skancestry._genotypes._matching import match_variants
from skancestry._genotypes._variants import NO_ALLELE
from skancestry._kernels import Matrix
from skancestry._wording import some_of


class GenotypeConsumer(BaseEstimator):
    """Remembers the SNPs that it was fitted on: ``variants_``, or else their number and names."""

    variants_: pd.DataFrame | None
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def match(self, X: Genotypes) -> tuple[Genotypes, MatchReport | None]:
        """Put genotypes into the fitted SNPs' order and orientation, as ``predict`` does.

        Returns them with a report of the matching, which is None where either side has no
        variant table and SNPs go by their order.
        """
        check_is_fitted(self, "n_features_in_")
        if X.variants is None or (fitted := self._fitted_variants()) is None:
            return X, None
        if self.variants_ is None and not names_alleles(fitted):
            X = Genotypes(
                X.matrix, samples=X.samples, variants=_unnamed(X.variants), labels=X.labels
            )
        return match_variants(fitted, X)

    def _fitted_variants(self) -> pd.DataFrame | None:
        """Return ``variants_``, or a variant table made from a fitted frame's column names."""
        if self.variants_ is None and self.dosages_in_ and hasattr(self, "feature_names_in_"):
            return variants_of_names(self.feature_names_in_)
        return self.variants_

    def _fit_input(self, X: Any) -> Matrix:
        matrix = check_matrix(X, self)
        if 0 in matrix.shape:
            raise ValueError(f"X needs at least one sample and one SNP; its shape is {X.shape}.")
        refuse_missing_codes(matrix, must_be_dosages=False)
        variants = X.variants if isinstance(X, Genotypes) else None
        self.variants_ = None if variants is None else variants[list(VARIANT_COLUMNS)]
        self.dosages_in_ = matrix.is_dosage
        validate_data(self, _header(X, matrix), skip_check_array=True)
        return matrix

    def _query_input(self, X: Any) -> Matrix:
        check_is_fitted(self, "n_features_in_")
        matrix = check_matrix(X, self)
        if self.dosages_in_:
            refuse_missing_codes(matrix, must_be_dosages=True)
        variants, names_its_alleles = self._query_variants(X)
        if variants is None:
            header = _header(X if self.variants_ is None else None, matrix)
            if not self._has_fitted_names(X):
                validate_data(self, header, reset=False, skip_check_array=True)
        else:
            query = X if isinstance(X, Genotypes) else Genotypes(matrix, variants=variants)
            matrix = self.match(query)[0].matrix
        if not names_its_alleles:
            self._check_allele_coding(X, matrix)
        return matrix

    def _query_variants(self, X: Any) -> tuple[pd.DataFrame | None, bool]:
        """Return the variant table to match X by, and whether both sides name their alleles."""
        is_frame = isinstance(X, pd.DataFrame) and not self._has_fitted_names(X)
        variants = X.variants if isinstance(X, Genotypes) else None
        if (variants is None and not is_frame) or (fitted := self._fitted_variants()) is None:
            return None, False
        if variants is not None:
            return variants, names_alleles(fitted)
        names = X.columns.to_flat_index().map(str).to_numpy(object)
        is_in_order = self.variants_ is not None and np.array_equal(names, fitted["id"])
        if is_in_order or not (found := variants_like(names, fitted)):
            return None, False
        if names_alleles(fitted):
            return found
        return _unnamed(found[0]), False

    def _has_fitted_names(self, X: Any) -> bool:
        return isinstance(X, pd.DataFrame) and np.array_equal(
            X.columns, getattr(self, "feature_names_in_", ())
        )

    def _check_allele_coding(self, X: Any, matrix: Matrix) -> None:
        """Raise if the calls suggest that X counts other alleles than the references did.

        It is called only where the alleles have no names to compare.
        """


def describe_rows(X: Any, rows: np.ndarray) -> str:
    """A few of these samples for a message, by ID where X has them."""
    names = X.samples if isinstance(X, Genotypes) else X.index if hasattr(X, "iloc") else None
    return some_of([f"row {row}" if names is None else repr(str(names[row])) for row in rows])


def _header(X: Any, matrix: Matrix) -> Any:
    """Return a one-row stand-in for X, from which scikit-learn checks the columns."""
    return X.iloc[:1] if isinstance(X, pd.DataFrame) else np.empty((1, matrix.shape[1]), np.int8)


def _unnamed(variants: pd.DataFrame) -> pd.DataFrame:
    return variants.assign(counted=NO_ALLELE, other=NO_ALLELE)
