"""The chance that a sample is purebred, or is what its pedigree declares."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from skancestry._genotypes import GeneticMap
from skancestry._solvers.genome._windows import is_mostly_mapped
from skancestry._solvers.verdicts._belief import Belief

# A pedigree's share may scatter as far as it does in 99 of 100 offspring.
_SCATTER_SDS = ndtri(0.995)
# The chromosomes, in Morgans, of a genome without a map: about those of most mammals.
_UNMAPPED_GENOME = np.ones(25)


def chance_of_purity(belief: Belief, main: np.ndarray, threshold: float) -> np.ndarray:
    """The chance that each sample's share of its `main` population reaches the threshold."""
    is_main = np.arange(belief.estimates.shape[1]) == main[:, None]
    return belief.sums(is_main[..., None]).chances_within(threshold, 1).mean(axis=(1, 2))


def chance_of_any_purity(belief: Belief, threshold: float) -> np.ndarray:
    """The fraction of the draws in which any one population reaches the threshold."""
    return (belief.draws.max(axis=2) >= threshold).mean(axis=1)


def chance_as_declared(
    belief: Belief, declared: np.ndarray, scatter: float, tolerance: np.ndarray
) -> np.ndarray:
    """The chance that each sample is as declared.

    Each declared share must lie within its `allowance`, and the undeclared populations together
    must make up no more than the `tolerance`.
    """
    n_most = (declared > 0).sum(axis=1).max()
    columns = np.argsort(-declared, axis=1)[:, :n_most]
    expected = np.take_along_axis(declared, columns, axis=1)
    members = np.arange(declared.shape[1])[:, None] == np.where(expected > 0, columns, -1)[:, None]
    reach = allowance(expected, scatter, tolerance[:, None])
    # A declared share of 1 is tested by `whole` below, and a 0 is padding. Neither gets bounds.
    is_part = (expected > 0) & (expected < 1)
    low, high = np.where(is_part, expected - reach, 0), np.where(is_part, expected + reach, 1)
    parts = belief.sums(members).chances_within(low, high)
    whole = belief.sums(declared[..., None] > 0).chances_of_whole(1 - tolerance[:, None])
    # The shares' errors are strongly correlated, so take the least chance rather than the product.
    return np.dstack([parts, whole]).min(axis=2).mean(axis=1)


def allowance(expected: np.ndarray, scatter: float, tolerance: np.ndarray | float) -> np.ndarray:
    """How far an inherited share may lie from its pedigree's.

    Among pedigrees with a share of p, the variance is at most p(1 - p) `scatter` / 2, an F2's.
    """
    return np.hypot(_SCATTER_SDS * np.sqrt(expected * (1 - expected) * scatter / 2), tolerance)


def inheritance_scatter(genetic_map: GeneticMap) -> float:
    """The variance of the share of a gamete that is from one of the parent's copies, times 4.

    Under Haldane's model, places x Morgans apart come from one copy with correlation exp(-2x).
    """
    morgans = np.array([np.ptp(genetic_map.cm[c]) for c in genetic_map.chromosome_columns()]) / 100
    if not is_mostly_mapped(genetic_map) or not morgans.any():
        morgans = _UNMAPPED_GENOME
    return float((morgans + np.expm1(-2 * morgans) / 2).sum() / morgans.sum() ** 2)
