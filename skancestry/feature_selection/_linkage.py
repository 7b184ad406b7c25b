"""Drop SNPs that repeat what their neighbours say."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from skancestry._estimators._constraints import FRACTION
from skancestry._estimators._sklearn import Interval
from skancestry._kernels import Matrix
from skancestry._solvers.panel._correlations import (
    LocalCorrelations,
    assign_leaders,
    prune_by_vif,
)
from skancestry.feature_selection._base import SNPSelector, labelled_rows

# The widest window, in SNPs. Its correlation matrix is held whole.
MAX_WINDOW = 2000
WINDOW = Interval(Integral, 1, MAX_WINDOW, closed="both")


class _Pruner(SNPSelector):
    def _correlations(self, X: Matrix, y: Any) -> LocalCorrelations:
        X, Y = (X, np.ones((X.shape[0], 1))) if y is None else labelled_rows(X, y)
        return LocalCorrelations(X, Y, self._genetic_map())


class LDPruner(_Pruner):
    """Drop SNPs in linkage disequilibrium with one that is kept.

    Going along each chromosome, a SNP is dropped if its r² with a kept SNP among the ``window``
    before it exceeds ``max_r2``. Without a map, SNPs go by the order of their columns.

    Given ``y``, r² is measured within the populations. Over the whole panel, any two SNPs that
    tell the same populations apart are correlated, and pruning would remove the best ones.

    Parameters
    ----------
    max_r2 : float, default=0.5
    window : int, default=50
        In SNPs, up to 2,000.

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_snps_in,)

    Examples
    --------
    >>> LDPruner().fit([[0, 2, 1], [1, 1, 0], [2, 0, 1]]).get_support()
    array([ True, False,  True])
    """

    _parameter_constraints = {"max_r2": [FRACTION], "window": [WINDOW]}

    def __init__(self, *, max_r2: float = 0.5, window: int = 50) -> None:
        self.max_r2 = max_r2
        self.window = window

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        leaders, _ = assign_leaders(self._correlations(X, y), self.window, self.max_r2)
        return leaders == np.arange(len(leaders))


class VIFPruner(_Pruner):
    """Drop SNPs that their neighbours predict together, by the variance inflation factor.

    The VIF is 1 / (1 - R²), where R² comes from regressing a SNP on the others of its window.
    Windows overlap by half, and in each the SNP of highest VIF is dropped until none exceeds
    ``max_vif``. Given ``y``, the regression is within the populations, as in `LDPruner`.

    Parameters
    ----------
    max_vif : float, default=5
    window : int, default=50
        In SNPs, up to 2,000. It is cut to half the number of samples beyond the first of each
        population: with as many SNPs as samples, every VIF is infinite.

    Attributes
    ----------
    vif_ : ndarray of shape (n_snps_in,)
        Each SNP's highest VIF in a window, before any is dropped. Exact copies get about 1e8.
    window_ : int
        The window that was used.
    support_ : ndarray of bool, shape (n_snps_in,)

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(40, 3))
    >>> X[:, 1] = X[:, 0] + X[:, 2]
    >>> VIFPruner().fit(X).get_support()
    array([ True, False,  True])
    """

    _parameter_constraints = {
        "max_vif": [Interval(Real, 1, None, closed="neither")],
        "window": [WINDOW],
    }

    def __init__(self, *, max_vif: float = 5.0, window: int = 50) -> None:
        self.max_vif = max_vif
        self.window = window

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        correlations = self._correlations(X, y)
        self.window_ = max(1, min(self.window, correlations.degrees_of_freedom // 2))
        support, self.vif_ = prune_by_vif(correlations, self.window_, self.max_vif)
        return support
