"""What the selectors share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._variant_matcher import MatchingTransformer
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._genotypes._arrays import require_dosages
from skancestry._genotypes._match_report import MatchReport
from skancestry._genotypes._matching import match_variants
from skancestry._genotypes._selection import Selection
from skancestry._kernels import Matrix
from skancestry._solvers._targets import targets_of
from skancestry._solvers.panel._families import Families, find_families


class SNPSelector(MatchingTransformer):
    """Keeps the SNPs for which a subclass's `_select` is true."""

    _parameter_constraints: dict[str, Any] = {}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose SNPs on a reference panel.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations), optional
            Each sample's population or its shares, for the selectors that use them.
        """
        self._validate_params()
        if hasattr(self, "support_"):
            delattr(self, "support_")
        self.support_: np.ndarray = self._select(self._fit_input(X), in_order_of(X, y, "y"))
        return self

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the kept SNPs among the fitted ones, or else their indices."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def match(self, X: Genotypes) -> tuple[Genotypes, MatchReport | None]:
        """Put genotypes into the fitted SNPs' order and orientation, with a report.

        A query with under half as many SNPs is matched against the kept ones alone, since it
        may have been genotyped at just those.
        """
        check_is_fitted(self)
        n_fitted = self.n_features_in_
        if self.variants_ is None or X.variants is None or 2 * X.shape[1] >= n_fitted:
            return super().match(X)
        used = self._used_columns()
        matched, report = match_variants(self.variants_[used].reset_index(drop=True), X)
        source = np.where(used, np.cumsum(used) - 1, -1)
        matrix = matched.matrix.align(source, np.zeros(n_fitted, bool))
        annotations = {"samples": X.samples, "variants": self.variants_, "labels": X.labels}
        return Genotypes(matrix, **annotations), report

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        raise NotImplementedError

    def _selection(self, X: Genotypes, y: Any) -> Selection | None:
        if y is None:
            return X.selection
        try:
            labelled = targets_of(y, len(X)).labelled
        # This y is not ancestry, but the target of another library's estimator.
        except ValueError:
            return X.selection
        references, Y = labelled_rows(X.matrix, y)
        earlier = X.selection or Selection(np.full(len(X), -1))
        known = earlier.families[labelled]
        families = find_families(references, Y, np.where(known < 0, np.nan, known))
        codes = np.full(len(X), -1, np.int32)
        codes[labelled] = families.codes
        return Selection(codes, earlier.replication * self._replication(references, Y, families))

    def _replication(self, X: Matrix, Y: np.ndarray, families: Families) -> float:
        """Return `Selection.replication`, which is below 1 if the labels chose the SNPs."""
        return 1.0

    def _kept_columns(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _used_columns(self) -> np.ndarray:
        """A mask of the SNPs that `transform` reads."""
        return self.support_

    def _genetic_map(self) -> GeneticMap:
        return GeneticMap.from_variants(self.variants_, self.n_features_in_)


def labelled_rows(X: Matrix, y: Any) -> tuple[Matrix, np.ndarray]:
    """The samples of known ancestry, and their shares in the populations that occur."""
    targets = targets_of(y, X.shape[0])
    shares = targets.shares[targets.labelled][:, targets.shares.any(axis=0)]
    return X if targets.labelled.all() else X.take(rows=targets.labelled), shares


def labelled_dosages(X: Matrix, y: Any, selector: str) -> tuple[Matrix, np.ndarray]:
    """`labelled_rows`, checked for a `selector` that compares populations' allele frequencies."""
    if y is None:
        raise ValueError(
            f"{selector} requires y to be passed, but the target y is None. "
            "Give each reference's population."
        )
    require_dosages(X, selector)
    X, Y = labelled_rows(X, y)
    if Y.shape[1] < 2:
        raise ValueError(f"y names one population only (one class), and {selector} needs two.")
    return X, Y
