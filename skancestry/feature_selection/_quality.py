"""Drop SNPs that are poorly called or hardly vary."""

from numbers import Real
from typing import Any

import numpy as np

from skancestry._estimators._constraints import FRACTION
from skancestry._estimators._sklearn import Interval
from skancestry._genotypes._arrays import require_dosages
from skancestry._kernels import Matrix
from skancestry.feature_selection._base import SNPSelector

# A rate that misses its threshold by this much, through rounding, still passes.
_ROUNDING = 1e-12


class QualityFilter(SNPSelector):
    """Keep the SNPs that reach a call rate and a minor allele frequency.

    Parameters
    ----------
    min_call_rate : float, default=0.9
        The least fraction of samples that have a call.
    min_maf : float, default=0
        The least minor allele frequency in the whole panel. SNPs that show one allele only are
        always dropped. Raise it with care: among 100 populations, an allele fixed in one and
        absent from the rest has a frequency of 0.01.

    Attributes
    ----------
    call_rate_, maf_ : ndarray of shape (n_snps_in,)
    support_ : ndarray of bool, shape (n_snps_in,)

    Examples
    --------
    >>> QualityFilter().fit([[0, 1, 2], [0, 2, np.nan]]).get_support()
    array([False,  True, False])
    """

    _parameter_constraints = {
        "min_call_rate": [FRACTION],
        "min_maf": [Interval(Real, 0, 0.5, closed="both")],
    }

    def __init__(self, *, min_call_rate: float = 0.9, min_maf: float = 0.0) -> None:
        self.min_call_rate = min_call_rate
        self.min_maf = min_maf

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        require_dosages(X, "QualityFilter")
        called, mean, _ = X.column_moments()
        self.call_rate_ = called / X.shape[0]
        self.maf_ = np.minimum(mean, 2 - mean) / 2
        is_called = self.call_rate_ >= self.min_call_rate - _ROUNDING
        is_common = (self.maf_ >= self.min_maf - _ROUNDING) & (self.maf_ > 0)
        if not (is_called & is_common).any():
            raise ValueError(
                f"No SNP passes: in {X.shape[0]} samples, {is_called.sum()} of {X.shape[1]} SNPs "
                f"reach min_call_rate and {is_common.sum()} vary and reach min_maf. Lower these."
            )
        return is_called & is_common
