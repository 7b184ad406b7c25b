"""Regression of a genotype on the populations' allele frequencies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._frequency_panel import FitsFrequencies
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._genotypes import AlleleFrequencies
from skancestry._kernels import Matrix
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.panel._published import PublishedPanel
from skancestry._solvers.regression._calibration import ShareProblem
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression._shared_snps import shared_snps
from skancestry._solvers.regression.dense._frequency_regression import (
    coef_of_means,
    frequency_held_out,
    frequency_problems,
    minimize_constrained,
)


class FrequencyRegression(LinearRegressor, FitsFrequencies):
    """Minimise ‖x/2 - Φq‖² over a sample's shares q, for allele frequencies Φ (Kuehn et al. 2011).

    In Φ, relatives count for as many unrelated animals as they are worth. Φ may also be given, as
    `AlleleFrequencies`. The correction then shrinks it by the populations' sizes, and there are no
    intervals.

    Parameters
    ----------
    constraints : callable, optional
        What you know of the samples. It takes a dict from each population to its share, a cvxpy
        expression, and returns a list of convex constraints. Only `predict` uses it, so it can
        change without a refit. A model that holds one cannot be saved.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or minimises the objective
        above over the simplex and the sample's called SNPs.

    Attributes
    ----------
    coef_ : ndarray of shape (n_populations, n_snps)
        The published, unconstrained estimator: Φ⁺/2.
    intercept_ : ndarray of shape (n_populations,)
        Zero.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = FrequencyRegression(constraints=lambda share: [share["breed1"] >= 0.5])
    >>> shares = model.fit(reference, reference.labels).predict(crosses.genotypes)
    >>> float(shares[:, 0].min().round(4))
    0.5
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "constraints": [callable, None],
    }

    def __init__(
        self,
        *,
        constraints: Callable[[dict[Any, Any]], list[Any]] | None = None,
        calibration: str | None = "confusion",
    ) -> None:
        self.constraints = constraints
        self.calibration = calibration

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from a reference panel, or from its allele frequencies.

        Parameters
        ----------
        X : Genotypes, array-like of shape (n_samples, n_snps), or AlleleFrequencies
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations), optional
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
            Frequencies take none.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each sample counts in the frequencies. With 0 it is left out.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        if isinstance(X, AlleleFrequencies):
            return self._fit_frequencies(X, y, self.calibration is not None)
        return super().fit(X, y, sample_weight, groups=groups)

    @property
    def _keeps_populations(self) -> bool:
        return True

    @property
    def _share_jobs(self) -> int | None:
        return None if self.constraints is None else 1  # cvxpy is not thread-safe.

    def _regress(self, references: References) -> None:
        X = references.X
        Y = references.Y
        folds = references.folds()
        weights = references.weights * references.families.weights
        means = population_means(X, Y, np.float64, weights)
        held_out = None
        if self.calibration is None:
            self.populations_ = replace(means, deviations=means.deviations.astype(np.float32))
        else:
            held_out = frequency_held_out(X, Y, folds, weights) * references.centered.roots[:, None]
        self._store(LinearFit(coef_of_means(means), held_out, folds), references)
        self.intercept_ = np.zeros(len(self.classes_))

    def _fit_table(self, panel: PublishedPanel, means: Matrix) -> None:
        b, populations = means.shape[0], panel.populations
        self.shared_snps_ = shared_snps(means, np.eye(b), means.call_counts())
        self.coef_ = coef_of_means(populations).T
        self.intercept_ = np.zeros(b)
        self.center_ = populations.center
        self.mean_shares_ = np.full(b, 1 / b)
        self.calibration_ = None

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        if self.calibration_ is not None:
            return super()._assess(X, level)
        problems = frequency_problems(self._dosages(self._at_shared_snps(X)), self.populations_)
        return Assessment(
            np.vstack([self._solve_shares(each, raw[None]) for each, raw in problems])
        )

    def _solve_shares(self, problem: ShareProblem, raw: np.ndarray) -> np.ndarray:
        if self.constraints is None:
            return super()._solve_shares(problem, raw)
        shares = np.empty_like(raw)
        rules = (self._fitted_classes.tolist(), self.constraints)
        for row, linear in enumerate(raw @ problem.projector.T):
            shares[row] = minimize_constrained(problem.hessian, linear, *rules)
        return shares
