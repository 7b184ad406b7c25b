"""Partial least squares."""

from typing import Any

from scipy.sparse import diags_array

from skancestry._estimators._constraints import AUTO, COUNT
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._dual import (
    best_component_count,
    held_out_predictions,
    linear_folds,
)
from skancestry._solvers.regression.dense._pls import most_components, pls_components, pls_path
from skancestry._solvers.regression.dense._spectrum import Spectrum, require_dense


class PLS2(LinearRegressor):
    """Least squares on the components of X that covary most with Y. SNPs are not scaled.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" cross-validates counts from one less than the number of populations, which is
        what separating them takes.
    algorithm : {"nipals", "simpls"}, default="nipals"
        NIPALS, in the dual form of Rosipal and Trejo (2001), or SIMPLS (de Jong 1993).
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    n_components_ : int
        Fewer than asked for if nothing was left to explain.
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> PLS2().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "n_components": [COUNT, AUTO],
        "algorithm": [StrOptions({"nipals", "simpls"})],
    }

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        algorithm: str = "nipals",
        calibration: str | None = "confusion",
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.calibration = calibration

    def _solve(self, references: References) -> LinearFit:
        X = references.centered
        Y = references.targets
        folds = references.folds()
        require_dense(*X.shape)
        count, held_out = self.n_components, None
        if count == "auto" or self.calibration is not None:
            longest = most_components(Y.shape[1]) if count == "auto" else count
            paths = [pls_path(fold, longest, self.algorithm) for fold in linear_folds(X, Y, folds)]
            if count == "auto":
                count = best_component_count(paths, Y, Y.shape[1] - 1)
            held_out = held_out_predictions(paths, Y, count)
        if X.shape[0] <= X.shape[1]:
            weights, loadings = pls_components(X.gram(), Y, count, self.algorithm)
        else:
            spectrum = Spectrum.of(X)
            kernel = diags_array(spectrum.s)
            targets = spectrum.U.T @ Y
            weights, loadings = pls_components(kernel, targets, count, self.algorithm)
            weights = spectrum.U @ weights
        self.n_components_ = len(loadings)
        if len(loadings) < Y.shape[1]:
            return LinearFit(X.t_dot(weights) @ loadings, held_out, folds)
        return LinearFit(X.t_dot(weights @ loadings), held_out, folds)
