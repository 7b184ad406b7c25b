"""Principal component regression."""

from typing import Any

from skancestry._estimators._constraints import AUTO, COUNT
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._dual import (
    ComponentPath,
    KernelFold,
    best_component_count,
    held_out_predictions,
    linear_folds,
)
from skancestry._solvers.regression.dense._spectrum import Spectrum


class PCR(LinearRegressor):
    """Least squares on the leading principal components of X.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" cross-validates every count from one less than the number of populations, which
        is what separating them takes. A count above the rank of X is lowered to it.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    n_components_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> PCR().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "n_components": [COUNT, AUTO],
    }

    def __init__(
        self, n_components: Any = "auto", *, calibration: str | None = "confusion"
    ) -> None:
        self.n_components = n_components
        self.calibration = calibration

    def _solve(self, references: References) -> LinearFit:
        X = references.centered
        Y = references.targets
        folds = references.folds()
        spectrum = Spectrum.of(X)
        count, held_out = self.n_components, None
        if count == "auto" or self.calibration is not None:
            paths = [_path(fold.diagonalized()) for fold in linear_folds(X, Y, folds)]
            if count == "auto":
                count = best_component_count(paths, Y, Y.shape[1] - 1)
            held_out = held_out_predictions(paths, Y, count)
        leading = Spectrum(spectrum.U[:, :count], spectrum.s[:count])
        self.n_components_ = len(leading.s)
        return LinearFit(X.t_dot(leading.dual(Y, 0.0)), held_out, folds)


def _path(fold: KernelFold) -> ComponentPath:
    scores = fold.test_kernel / fold.kernel.diagonal()
    return ComponentPath(scores, fold.targets, fold.test, fold.offset)
