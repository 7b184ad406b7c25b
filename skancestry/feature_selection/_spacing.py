"""Keep SNPs spread evenly along the genome."""

from typing import Any

import numpy as np

from skancestry._estimators._constraints import COUNT
from skancestry._kernels import Matrix
from skancestry.feature_selection._base import SNPSelector


class SpacingSelector(SNPSelector):
    """Keep SNPs that are evenly spaced on the genetic map.

    The chromosomes are laid end to end, and the SNP nearest to each of ``n_snps`` evenly spaced
    points is kept. Unmapped SNPs only make up the number, evenly by their order; so those of a
    plain array are spaced by column.

    Parameters
    ----------
    n_snps : int, default=1000
        The most SNPs to keep.

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_snps_in,)

    Examples
    --------
    >>> SpacingSelector(n_snps=3).fit(np.zeros((2, 9))).get_support(indices=True)
    array([1, 4, 7])
    """

    _parameter_constraints = {"n_snps": [COUNT]}

    def __init__(self, *, n_snps: int = 1000) -> None:
        self.n_snps = n_snps

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        genetic_map = self._genetic_map()
        support = np.zeros(X.shape[1], bool)
        if chromosomes := genetic_map.chromosome_columns():
            gaps = [np.diff(genetic_map.cm[c], prepend=np.nan) for c in chromosomes]
            support[np.concatenate(chromosomes)[_spread(np.concatenate(gaps), self.n_snps)]] = True
        unmapped = genetic_map.unmapped
        support[unmapped[_spread(np.ones(len(unmapped)), self.n_snps - support.sum())]] = True
        return support


def _spread(gaps: np.ndarray, count: int) -> np.ndarray:
    """Choose distinct places, given each one's gap from the last (NaN at a chromosome's start)."""
    if count >= len(gaps):
        return np.arange(len(gaps))
    inner = gaps[np.isfinite(gaps)]
    usual = inner.mean() if inner.any() else 1.0
    places = np.cumsum(np.nan_to_num(gaps, nan=usual))
    targets = usual / 2 + places[-1] * (np.arange(count) + 0.5) / max(count, 1)
    nearest = np.searchsorted((places[1:] + places[:-1]) / 2, targets)
    # Where targets share a nearest place, the later ones move on, leaving room for the rest.
    rank = np.arange(count)
    return np.minimum(np.maximum.accumulate(nearest - rank), len(gaps) - count) + rank
