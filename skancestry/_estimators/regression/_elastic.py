"""What the estimators with an ``l1_ratio`` share: its choice, and the dense fit at 0."""

from functools import partial
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, FRACTION
from skancestry._estimators.regression._base import LinearFit
from skancestry._estimators.regression._sparse import SparseRegressor
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import DirectionalRidge
from skancestry._solvers.regression.dense._spectrum import is_decomposable
from skancestry._solvers.regression.sparse._l1_ratio import choose_l1_ratio


class ElasticRegressor(SparseRegressor):
    """A regression with an ``l1_ratio``.

    A subclass also implements `_solve_dense`, and its `_problem` uses ``l1_ratio_``.
    """

    l1_ratio: Any
    _parameter_constraints = {
        **SparseRegressor._parameter_constraints,
        "l1_ratio": [FRACTION, AUTO],
    }
    # The published estimator's ratio, which applies if alpha is a number and l1_ratio is "auto".
    _usual_l1_ratio = 1.0

    @property
    def _is_sparse(self) -> bool:
        return self.l1_ratio_ > 0

    def _solve_dense(self, spectrum: PanelSpectrum) -> DirectionalRidge:
        """Set ``alpha_``, ``n_iter_``, ``violation_`` and the rest, for an ``l1_ratio`` of 0."""
        raise NotImplementedError

    def _solve(self, references: References) -> LinearFit:
        X, Y = references.centered, references.targets
        self.l1_ratio_ = self._usual_l1_ratio if self.l1_ratio == "auto" else float(self.l1_ratio)
        is_tuned = self.l1_ratio == self.alpha == "auto" and is_decomposable(*X.shape)
        if is_tuned or not self._is_sparse:
            spectrum = PanelSpectrum.of_references(references)
        if is_tuned:
            search = partial(self._search, references, np.float32)
            self.l1_ratio_ = choose_l1_ratio(spectrum, search, self._jobs(references))
        if self._is_sparse:
            return super()._solve(references)
        ridge = self._solve_dense(spectrum)
        self.alpha_max_ = np.inf
        self._warn_unless_converged(self.violation_, self.tol)
        return LinearFit(X.t_dot(ridge.dual(spectrum, Y)), ridge.held_out(spectrum, Y))
