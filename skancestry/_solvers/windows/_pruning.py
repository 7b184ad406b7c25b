"""Thin the SNPs for the methods that take them to be independent."""

import numpy as np
from scipy.special import betaincinv

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix
from skancestry._solvers.panel._correlations import LocalCorrelations, assign_leaders

# Each SNP is compared with this many earlier ones, as is customary with PLINK's --indep-pairwise.
_NEIGHBOURS = 50
# The chance that an independent SNP is dropped, at most.
_FALSE_DROPS = 0.1


def unlinked_snps(X: Matrix, Y: np.ndarray, genetic_map: GeneticMap, max_r2: float) -> np.ndarray:
    """A mask of SNPs whose r² within populations is at most `max_r2`.

    In a small panel independent SNPs exceed that by chance, and then the bound is raised.
    """
    correlations = LocalCorrelations(X, Y, genetic_map)
    freedom = max(correlations.degrees_of_freedom - 1, 1)
    by_chance = betaincinv(0.5, freedom / 2, 1 - _FALSE_DROPS / _NEIGHBOURS)
    leaders, _ = assign_leaders(correlations, _NEIGHBOURS, max(max_r2, by_chance))
    return leaders == np.arange(len(leaders))
