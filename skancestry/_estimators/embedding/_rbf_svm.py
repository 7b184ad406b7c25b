"""Support vector machines on principal components."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT, POSITIVE
from skancestry._estimators.embedding._base import Classifier, require_pairs
from skancestry._kernels import Matrix
from skancestry._solvers.embedding._svm import (
    C_GRID,
    GAMMA_GRID,
    AxisMachine,
    Embedded,
    best_settings,
)
from skancestry._solvers.regression._references import Folds

# The default number of axes per population. Separating the populations takes one each, and families
# and subgroups take others.
_AXES_EACH = 2


class RBFSVM(Classifier):
    """One-against-one support vector machines on the leading principal components.

    After Haasl et al. (2012). The kernel is ``exp(-gamma ‖u - v‖²)``, on `SmartPCA`'s scores
    scaled to a mean squared length of 1, and the machines are scikit-learn's ``SVC``. A
    population's score is its worst decision against any other. It is accurate for purebreds
    only: :doc:`/embeddings` has its errors, and where it departs from the paper.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The axes. "auto" is two for each population.
    C, gamma : float or "auto", default="auto"
        "auto" searches a grid, with the axes found anew in each fold.
    n_crosses : int or "auto", default="auto"
        Crosses of held-out references, from which the correction and the intervals are learnt.
        "auto" is 280, or up to 8 for each population.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        Threads; by default all.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
    C_, gamma_ : float
    n_components_ : int

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 20, 600, fst=0.25)
    >>> model = RBFSVM(n_crosses=20).fit(panel[::2], panel.labels[::2])
    >>> model.score(panel[1::2], panel.labels[1::2]) > 0.8
    True
    """

    _parameter_constraints = {
        **Classifier._parameter_constraints,
        "n_components": [COUNT, AUTO],
        "C": [POSITIVE, AUTO],
        "gamma": [POSITIVE, AUTO],
    }

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        C: Any = "auto",
        gamma: Any = "auto",
        n_crosses: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.gamma = gamma
        self.n_crosses = n_crosses
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        require_pairs(matrix.shape[0], "Use fewer references, or Ridge.")
        return matrix

    def _embedded(self, X: Matrix, Y: np.ndarray) -> Embedded:
        count = _AXES_EACH * Y.shape[1] if self.n_components == "auto" else self.n_components
        return Embedded.of(X, Y, count)

    def _train_folds(self, X: Matrix, Y: np.ndarray, folds: Folds) -> list[Any]:
        parts = self._map_folds(self._embedded, X, Y, folds)
        self.C_, self.gamma_ = best_settings(
            [(part, X.take(test), Y[test]) for part, (_, test) in zip(parts, folds)],
            C_GRID if self.C == "auto" else [self.C],
            GAMMA_GRID if self.gamma == "auto" else [self.gamma],
        )
        return [part.machine(self.C_, self.gamma_) for part in parts]

    def _train(self, X: Matrix, Y: np.ndarray) -> AxisMachine:
        embedded = self._embedded(X, Y)
        self.n_components_ = embedded.points.shape[1]
        return embedded.machine(self.C_, self.gamma_)
