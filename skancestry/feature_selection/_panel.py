"""Design a small panel of SNPs that tells all the populations apart."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from skancestry._estimators._constraints import COUNT
from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import Families, find_families
from skancestry.feature_selection._base import SNPSelector, labelled_dosages
from skancestry.feature_selection._replication import replication
from skancestry.feature_selection._separation import separating_snps


class PanelSelector(SNPSelector):
    """Keep the SNPs that together best tell every pair of populations apart.

    It chooses one SNP after another, so as to minimise::

        sum over pairs (k, l) of  1 / sqrt(sum over kept SNPs of (p_k - p_l)² / v)

    where p is a population's allele frequency and v the variance of an allele. Each term is
    proportional to the error of a share between two populations, so close pairs get more SNPs.

    The frequencies are shrunk towards those of related populations, and relatives count for less,
    so that few SNPs are chosen for a chance difference. A SNP also counts for less if it is often
    uncalled, is in strong linkage disequilibrium with a kept one, or lies where those crowd.

    Parameters
    ----------
    n_snps : int, default=200
        The most SNPs to keep.

    Attributes
    ----------
    ranking_ : ndarray of int
        The kept columns, in the order of their choice. Its first few are a good smaller panel.
    support_ : ndarray of bool, shape (n_snps_in,)

    Notes
    -----
    As with `FstSelector`, the next step of a ``Pipeline`` allows for the kept SNPs' looking better
    in the samples that chose them.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 10, 500)
    >>> PanelSelector(n_snps=48).fit_transform(panel, panel.labels)
    <Genotypes: 30 samples, 48 SNPs>
    """

    _parameter_constraints = {"n_snps": [COUNT]}

    def __init__(self, *, n_snps: int = 200) -> None:
        self.n_snps = n_snps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        X, Y = labelled_dosages(X, y, "PanelSelector")
        self.ranking_ = self._rank(X, Y)
        return np.isin(np.arange(X.shape[1]), self.ranking_)

    def _rank(self, X: Matrix, Y: np.ndarray) -> np.ndarray:
        X, n_snps = X.load(), min(self.n_snps, X.shape[1])
        return separating_snps(X, Y, find_families(X, Y).weights, self._genetic_map(), n_snps)

    def _replication(self, X: Matrix, Y: np.ndarray, families: Families) -> float:
        def choose(references: Matrix, shares: np.ndarray) -> np.ndarray:
            return np.isin(np.arange(X.shape[1]), self._rank(references, shares))

        return 1.0 if self.support_.all() else replication(choose, self.support_, X, Y, families)
