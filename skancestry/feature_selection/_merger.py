"""Average correlated SNPs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skancestry._estimators._constraints import FRACTION
from skancestry._kernels import DenseMatrix, Matrix, require_memory
from skancestry._solvers.panel._correlations import LocalCorrelations, assign_leaders
from skancestry.feature_selection._base import SNPSelector
from skancestry.feature_selection._linkage import WINDOW


class SNPMerger(SNPSelector):
    """Replace each group of correlated neighbouring SNPs by their average.

    Going along each chromosome, a SNP joins the group whose first SNP, among the ``window``
    before it, has the highest r² with it, if that exceeds ``max_r2``. The correlation is over
    the whole panel, since the members must agree between populations too.

    A group takes the variant and the mean of its first SNP. Its value adds the average of the
    called members' deviations from their own means, each signed by its correlation, so it is
    missing only if all are. Averages are fractional, so the output is dense and has no phase.

    Parameters
    ----------
    max_r2 : float, default=0.8
    window : int, default=50
        In SNPs, up to 2,000.

    Attributes
    ----------
    leaders_ : ndarray of int, shape (n_snps_in,)
        The first SNP of each SNP's group.
    opposed_ : ndarray of bool, shape (n_snps_in,)
        Whether it is negatively correlated with that one.
    mean_ : ndarray of shape (n_snps_in,)
    support_ : ndarray of bool, shape (n_snps_in,)
        The first SNPs.

    Examples
    --------
    >>> merger = SNPMerger().fit([[0, 2, 1], [1, 1, 0], [2, 0, 1]])
    >>> merger.transform([[2, 1, 0], [np.nan, 0, 1]])
    array([[1.5, 0. ],
           [2. , 1. ]])
    """

    _parameter_constraints = {"max_r2": [FRACTION], "window": [WINDOW]}

    def __init__(self, *, max_r2: float = 0.8, window: int = 50) -> None:
        self.max_r2 = max_r2
        self.window = window

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        correlations = LocalCorrelations(X, np.ones((X.shape[0], 1)), self._genetic_map())
        self.leaders_, self.opposed_ = assign_leaders(correlations, self.window, self.max_r2)
        self.mean_ = X.column_moments()[1]
        return self.leaders_ == np.arange(X.shape[1])

    def _used_columns(self) -> np.ndarray:
        return np.ones(self.n_features_in_, bool)

    def _transform_matrix(self, matrix: Matrix) -> Matrix:
        n, p = matrix.shape
        groups = (np.cumsum(self.support_) - 1)[self.leaders_]
        signs = csr_array((np.where(self.opposed_, -1.0, 1.0), (np.arange(p), groups)))
        require_memory(
            8 * n * signs.shape[1], "The merged SNPs", "Use LDPruner, which stays packed."
        )
        merged = np.empty((n, signs.shape[1]))
        for rows, block in matrix.row_blocks():
            deviations = block.to_array() - self.mean_
            called = ~np.isnan(deviations) @ abs(signs)
            sums = np.nan_to_num(deviations, copy=False) @ signs
            merged[rows] = self.mean_[self.support_] + sums / np.where(called > 0, called, np.nan)
        if self.dosages_in_:
            # Rounding restores the exact calls of a SNP that is alone in its group.
            merged.round(12, out=merged).clip(0, 2, out=merged)
        return DenseMatrix(merged)
