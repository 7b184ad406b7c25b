"""A linear regression that may put off its coefficients until something needs them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators.regression._base import LinearRegressor
from skancestry._kernels import Matrix
from skancestry._solvers.regression._missing_snps import (
    MissingSnpCorrection,
    fit_missing_snp_correction,
)
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._dual_form import DualForm, has_every_call


class DeferringRegressor(LinearRegressor):
    """After `_store_dual_form`, the attributes that rest on ``coef_`` are computed on first use.

    A candidate of a search is dropped once it has been scored, so it never computes them. After an
    ordinary `_store`, they are plain attributes.
    """

    dual_form_: DualForm

    @cached_property
    def coef_(self) -> np.ndarray:  # type: ignore[override]
        check_is_fitted(self)
        return self._as_published(self.dual_form_.coef())

    @cached_property
    def intercept_(self) -> np.ndarray:  # type: ignore[override]
        check_is_fitted(self)
        return self._intercept(self.mean_shares_)

    @cached_property
    def missing_snps_(self) -> MissingSnpCorrection:  # type: ignore[override]
        return fit_missing_snp_correction(self._coef, self.populations_)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a saved model gets the coefficients, and not the references' genotypes."""
        state = dict(super().__getstate__())
        if state.pop("dual_form_", None) is not None:
            state.update(
                coef_=self.coef_, intercept_=self.intercept_, missing_snps_=self.missing_snps_
            )
        return state

    def _store_dual_form(
        self, dual_form: DualForm, held_out: np.ndarray, references: References
    ) -> None:
        self.center_ = references.centered.mean
        self.dual_form_ = dual_form
        self._calibrate(held_out, references)

    @property
    def _is_deferred(self) -> bool:
        return "coef_" not in vars(self)

    def _query(self, X: Any) -> Matrix:
        matrix = super()._query(X)
        # This is decided here, since `_raw` sees only one block of the queries at a time.
        if self._is_deferred and not self.dual_form_.pays_for(matrix.shape[0]):
            _ = self.coef_
        return matrix

    def _raw(self, X: Matrix) -> np.ndarray:
        if self._is_deferred and has_every_call(X):
            return self.dual_form_.raw(X)
        return super()._raw(X)
