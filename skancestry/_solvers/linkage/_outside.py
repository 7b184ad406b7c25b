"""The populations that the panel lacks, predicted from those that it has.

Each population in turn is left out, and its allele frequencies are predicted as a blend of the
others'. What the blend misses is mostly that population's own drift. Taking this drift away gives
its *sister*: an unsampled population that branched off where it did. The path from a population to
its sister also describes another herd of it, whose animals lack the drift of the references' herd.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.genome._panel import squared_distances

# The fixed point that divides a residual between two branches settles within this many steps.
_DRIFT_STEPS = 20
# No two populations are taken to be closer than this, in units of Fst, so that ratios stay finite.
_LEAST_DRIFT = 1e-6
# So many SNPs show whether they were chosen.
_SNPS_FOR_SELECTION = 4096


@dataclass(frozen=True)
class Sisters:
    """The unsampled sister of each of the panel's populations.

    Attributes
    ----------
    weights : ndarray of shape (n_populations, n_populations + 1)
        Row k blends the populations' allele frequencies into those expected of k's sister. The last
        column is the weight of a frequency of one half. It stands for the alleles that the panel's
        populations have lost, and is small unless they are few.
    drifts : ndarray of shape (n_populations,)
        Each population's own drift since it branched off, in units of Fst.
    distances : ndarray of shape (n_populations + 1, n_populations + 1)
        The squared distances between the same frequencies, in the same units.
    """

    weights: np.ndarray
    drifts: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, frequencies: np.ndarray) -> Sisters:
        """From the allele frequencies, of shape (n_populations, n_snps)."""
        return cls.from_distances(drift_distances(frequencies))

    @classmethod
    def from_distances(cls, distances: np.ndarray) -> Sisters:
        own = np.eye(len(distances) - 1, len(distances))
        blends = np.array([_blend_of_others(distances, k) for k in range(len(own))])
        contrasts = own - blends
        residuals = np.maximum(squared_norms(contrasts, distances), _LEAST_DRIFT)
        # A residual holds the population's own drift, and that of the neighbours in its blend.
        drifts = residuals / 2
        for _ in range(_DRIFT_STEPS):
            drifts = np.sqrt(drifts * residuals * drifts / (drifts + blends[:, :-1] ** 2 @ drifts))
        # The noisier the neighbours, the more the population itself says about its branch point.
        own_weights = np.clip(1 - drifts / residuals, 0, 1)
        weights = blends + own_weights[:, None] * contrasts
        return cls(weights, np.maximum(drifts, _LEAST_DRIFT), distances)

    @cached_property
    def lost_alleles(self) -> float:
        """The frequency to expect in a typical sister of an allele that the whole panel lacks."""
        return float(np.median(self.weights[:, -1])) / 2

    @cached_property
    def typical_drift(self) -> float:
        """The drift to expect of a population that the panel lacks."""
        return float(np.median(self.drifts))


def drift_distances(frequencies: np.ndarray) -> np.ndarray:
    """Squared distances between the populations and a frequency of one half, which comes last.

    They are scaled so that drift adds its Fst to them.
    """
    some = frequencies[:, :: -(-frequencies.shape[1] // 20_000)]
    mean = some.mean(axis=0, dtype=float)
    return squared_distances(np.vstack([some, np.full_like(some[0], 0.5)])) / (mean @ (1 - mean))


def measure_selection(frequencies: np.ndarray) -> float:
    """``LinkageModel.selection``: the part that is missing of the spread of the SNPs' Fst.

    Under drift alone it is at least that of a chi-square, with many SNPs that hardly differ
    (Lewontin and Krakauer, *Genetics* 74, 175, 1973). Choosing the best SNPs leaves those out.
    """
    some = frequencies[:, :: -(-frequencies.shape[1] // _SNPS_FOR_SELECTION)]
    mean = some.mean(axis=0, dtype=float)
    fst = some.var(axis=0, dtype=float) / (mean * (1 - mean))
    level = max(fst.mean(), _LEAST_DRIFT)
    # Fst cannot pass 1, which narrows its spread as it grows.
    by_drift = 2 / (len(some) - 1) * (level * (1 - level)) ** 2
    return float(np.clip(1 - fst.var() / max(by_drift, _LEAST_DRIFT**2), 0, 1))


def squared_norms(contrasts: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The squared length of each difference of two blends, given as weights that sum to 0."""
    return -np.vecdot(contrasts @ distances, contrasts) / 2


def _blend_of_others(distances: np.ndarray, population: int) -> np.ndarray:
    """The weights on the simplex whose blend of the other populations lies nearest to this one."""
    others = np.delete(np.arange(len(distances)), population)
    from_it = distances[population, others]
    products = (from_it[:, None] + from_it - distances[np.ix_(others, others)]) / 2
    weights = np.zeros(len(distances))
    weights[others] = minimize_quadratic(products, np.zeros(len(others)))
    return weights
