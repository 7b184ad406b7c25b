"""The elastic net."""

from typing import Any

import numpy as np

from skancestry._estimators.regression._elastic import ElasticRegressor
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._multitask import DirectionalRidge
from skancestry._solvers.regression.sparse._lasso_design import Design
from skancestry._solvers.regression.sparse._problem import SparseProblem
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso


class ElasticNet(ElasticRegressor):
    """Least squares with both the lasso's and ridge's penalty, as scikit-learn's ``ElasticNet``.

    Over m references it minimises::

        ‖Y - XB‖² / 2m + alpha l1_ratio ‖B‖₁ + alpha (1 - l1_ratio) ‖B‖² / 2

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        "auto" follows a path of penalties for as long as the held-out squared error falls.
    l1_ratio : float or "auto", default="auto"
        1 is `Lasso`, and 0 is `Ridge` at ``m * alpha``. "auto" is tuned where ``alpha`` is, and
        is otherwise 0.5, as in scikit-learn.
    tol : float, default=1e-3
        The largest ``violation_`` to accept. Below 1e-3 the solver works in double precision.
    max_iter : int, default=200
        Rounds, each of which checks every SNP.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.
    random_state : int, RandomState, Generator or None, default=0
        Deals the references into folds.
    n_jobs : int, optional
        Threads; all by default.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alpha_max_ : float
        The smallest ``alpha`` that selects no SNP.
    violation_ : float
        The largest breach of the optimality conditions, as a share of the L1 penalty.
    n_iter_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    References
    ----------
    Zou and Hastie (2005), Regularization and variable selection via the elastic net.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = ElasticNet().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _usual_l1_ratio = 0.5

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        l1_ratio: Any = "auto",
        tol: float = 1e-3,
        max_iter: int = 200,
        calibration: str | None = "confusion",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.max_iter = max_iter
        self.calibration = calibration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _problem(self, design: Design, n_jobs: int | None, **setting: float) -> SparseProblem:
        return WeightedLasso(design, n_jobs, l1_ratio=self.l1_ratio_)

    def _solve_dense(self, spectrum: PanelSpectrum) -> DirectionalRidge:
        Y = spectrum.references.targets
        m = spectrum.references.centered.total
        self.alpha_ = spectrum.best_alpha / m if self.alpha == "auto" else float(self.alpha)
        self.n_iter_, self.violation_ = 1, 0.0
        identity = np.eye(Y.shape[1])
        return DirectionalRidge(identity, np.array([m * self.alpha_]), identity)
