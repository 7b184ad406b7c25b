"""How estimators and transformers take X: validated in fit, and matched to it afterwards."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skancestry._genotypes import Genotypes
from skancestry._genotypes._arrays import check_matrix, refuse_missing_codes
from skancestry._genotypes._container import VARIANT_COLUMNS
from skancestry._genotypes._match_report import MatchReport
from skancestry._genotypes._matching import match_variants
from skancestry._genotypes._variants import folded_ids
from skancestry._kernels import Matrix
from skancestry._wording import some_of


class GenotypeConsumer(BaseEstimator):
    """Remembers the SNPs that it was fitted on: ``variants_``, or else their number and names."""

    variants_: pd.DataFrame | None
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def match(self, X: Genotypes) -> tuple[Genotypes, MatchReport | None]:
        """Put genotypes into the fitted SNPs' order and orientation, as ``predict`` does.

        Returns them with a report of the matching, which is None where either side has no
        variant table and SNPs go by their order.
        """
        check_is_fitted(self, "n_features_in_")
        if self.variants_ is None or X.variants is None:
            return X, None
        return match_variants(self.variants_, X)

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
        matrix = check_matrix(self.match(X)[0] if isinstance(X, Genotypes) else X, self)
        if self.dosages_in_:
            refuse_missing_codes(matrix, must_be_dosages=True)
        header = _header(X, matrix)
        if hasattr(self, "feature_names_in_") and getattr(X, "variants", None) is not None:
            header = pd.DataFrame(np.empty((0, matrix.shape[1])), columns=X.variants["id"])
        elif self.variants_ is not None and isinstance(X, pd.DataFrame):
            _require_same_ids(X.columns, self.variants_["id"])
            header = np.empty((0, matrix.shape[1]))
        validate_data(self, header, reset=False, skip_check_array=True)
        return matrix


def describe_rows(X: Any, rows: np.ndarray) -> str:
    """A few of these samples for a message, by ID where X has them."""
    names = X.samples if isinstance(X, Genotypes) else X.index if hasattr(X, "iloc") else None
    return some_of([f"row {row}" if names is None else repr(str(names[row])) for row in rows])


def _header(X: Any, matrix: Matrix) -> Any:
    """What scikit-learn needs to check the number and the names of the columns."""
    return X.iloc[:1] if isinstance(X, pd.DataFrame) else np.empty((1, matrix.shape[1]), np.int8)


def _require_same_ids(columns: pd.Index, ids: pd.Series) -> None:
    """A frame carries no alleles, so it cannot be matched; but SNP IDs out of order are seen."""
    if np.array_equal(columns, ids):
        return
    given, fitted = folded_ids(columns.to_flat_index()), folded_ids(ids)
    if pd.Index(given).isin(fitted).any() and not np.array_equal(given, fitted):
        raise ValueError(
            "The columns of X are not the fitted SNPs in their order. Pass a Genotypes, which is "
            "matched by its variants, or order the columns as variants_['id']."
        )
