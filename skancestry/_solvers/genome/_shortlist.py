"""The populations that may be in a sample, by allele frequencies, before any costlier model."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from skancestry._kernels import jit, spans
from skancestry._kernels._vectors import (
    LANES,
    aligned_zeros,
    load,
    load_bytes,
    splat,
    store,
    where_less,
)
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows

# These many SNPs measure a share to a few percent, and these many show a tract of 10 cM.
_SNPS_FOR_SHARES, _SNPS_FOR_TRACTS = 4096, 24_000
_CLEAR_SHARE, _CHANCE_SDS = 0.05, 6
# Samples that lack less than this part of the usual SNPs share the work on them.
_MOST_LACKING = 0.2
# Haplotypes can show a population that its frequencies do not.
_N_SPARE = 4
# Frequencies are kept as bytes, since ranking is limited by the memory that it reads.
_LEVELS = 256
# An allele's ratio is at most twice the levels, so float32 holds so many more beyond the clip.
_SNPS_PER_CLIP = 8


class Shortlister:
    """Ranks the populations of `frequencies`, (n_populations, n_snps), for any sample."""

    def __init__(self, frequencies: np.ndarray, windows: Windows) -> None:
        self.frequencies, self.window_of = frequencies, windows.of_snps
        self.usual_sites = thinned(np.arange(frequencies.shape[1]), _SNPS_FOR_SHARES)

    def leading(self, sample: Sample, fewest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        """As `rank`, for the populations with any support and a few more, within these limits."""
        if len(self.frequencies) <= fewest + 1:
            shares = self.rough_shares(sample)
            return np.argsort(-shares, kind="stable"), shares
        order, shares, n_supported = self._rank(sample)
        return order[: np.clip(n_supported + _N_SPARE, fewest, most)], shares

    def rank(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The populations in order, and each one's rough share.

        Those with clear shares lead. The others follow by how well they would explain some tract.
        """
        return self._rank(sample)[:2]

    def _rank(self, sample: Sample) -> tuple[np.ndarray, np.ndarray, int]:
        shares, sites = self.rough_shares(sample), thinned(sample.informative, _SNPS_FOR_TRACTS)
        mixture = np.clip(self.mixture(shares), 0.5 / _LEVELS, 1 - 0.5 / _LEVELS)
        gains = _tract_gains(
            sample.genotype_likelihoods, self._by_snp, len(shares), mixture, sites, self.window_of
        )
        is_clear = shares > _CLEAR_SHARE
        # Most populations are absent, so the lower half of the gains shows what chance gives.
        quartile, median = np.sort(gains)[[len(gains) // 4, len(gains) // 2]]
        by_chance = max(median + _CHANCE_SDS * (median - quartile) / ndtri(0.75), 0)
        # What the rough shares already hold of a population is no gain, so each percent adds one.
        order = np.lexsort((-gains - 100 * shares, -shares * is_clear))
        return order, shares, int(np.sum(is_clear | (gains > by_chance)))

    def rough_shares(self, sample: Sample) -> np.ndarray:
        """By weighted least squares."""
        sites, likelihoods = self.usual_sites, sample.genotype_likelihoods
        is_lacking = ~sample.is_informative[sites]
        if is_lacking.mean() < _MOST_LACKING:
            design, centre, gram = self._usual_design
            gram = gram - design[is_lacking].T @ design[is_lacking]
        else:
            sites = thinned(sample.informative, _SNPS_FOR_SHARES)
            design, centre, gram = self._design(sites)
        none, one, two = likelihoods.take(sites, axis=1)
        # Weighted so that one read counts as that allele, and a heterozygous call as a half.
        observed = ((one / 2 + two) / (none + one + two) - centre) / np.sqrt(centre * (1 - centre))
        linear = (observed * sample.is_informative[sites]) @ design
        return minimize_quadratic(gram.astype(float), linear.astype(float))

    def mixture(self, shares: np.ndarray) -> np.ndarray:
        """The allele frequencies of a sample with these shares."""
        return blend_frequencies(self.frequencies, shares)

    def _design(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The standardised frequencies at these sites, their centres, and their Gram matrix."""
        design = self._by_snp[sites, : len(self.frequencies)] + np.float32(0.5)
        centre = design.mean(axis=1, keepdims=True)
        design = (design - centre) / np.sqrt(centre * (_LEVELS - centre))
        return design, centre[:, 0] / _LEVELS, design.T @ design

    @cached_property
    def _usual_design(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._design(self.usual_sites)

    @cached_property
    def _by_snp(self) -> np.ndarray:
        """Shape (n_snps, width), padded to whole lanes."""
        n_populations, n_snps = self.frequencies.shape
        levels = np.zeros((n_snps, n_populations + -n_populations % LANES), np.uint8)
        for part in spans(n_snps, _SNPS_FOR_SHARES):
            own = np.minimum(self.frequencies[:, part] * _LEVELS, _LEVELS - 1)
            levels[part, :n_populations] = own.astype(np.uint8).T
        return levels


def thinned(sites: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the sites, evenly spaced."""
    return sites if len(sites) <= most else sites[np.arange(most) * len(sites) // most]


@jit(fastmath=True)
def blend_frequencies(frequencies: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """``shares @ frequencies``, without reading the many rows whose share is 0."""
    blend = np.zeros(frequencies.shape[1], np.float32)
    for k in range(len(shares)):
        share = np.float32(shares[k])
        for snp in range(len(blend) if share else 0):
            blend[snp] += share * frequencies[k, snp]
    return blend


@jit(fastmath=True)
def _tract_gains(
    likelihoods: np.ndarray,
    by_snp: np.ndarray,
    n_populations: int,
    mixture: np.ndarray,
    sites: np.ndarray,
    window_of: np.ndarray,
) -> np.ndarray:
    """The log-likelihood gained where each population may replace one copy of the mixture.

    Its chain spends 5% of the genome in tracts of ten windows, and trusts half the evidence.
    """
    n_vectors = by_snp.shape[1] // LANES
    gains, products = np.zeros(n_populations), np.ones(n_populations)
    inside = np.full(n_populations, 0.05)
    ratios = aligned_zeros(1, by_snp.shape[1])[0]
    ratios[:] = 1.0
    least, most = splat(1e-16), splat(1e16)
    for t, snp in enumerate(sites):
        p = mixture[snp]
        with_zero = likelihoods[0, snp] * (1 - p) + likelihoods[1, snp] * p
        with_one = likelihoods[1, snp] * (1 - p) + likelihoods[2, snp] * p
        scale = 1 / (with_zero * (1 - p) + with_one * p)
        slope = (with_one - with_zero) * scale / _LEVELS
        base = with_zero * scale + slope / 2
        for v in range(n_vectors):
            ratio = splat(base) + splat(slope) * load_bytes(by_snp, snp * n_vectors + v)
            store(ratios, v, ratio * load(ratios, v))
        for v in range(n_vectors if t % _SNPS_PER_CLIP == 0 else 0):
            ratio = load(ratios, v)
            store(ratios, v, where_less(ratio, least, least, where_less(ratio, most, ratio, most)))
        if t + 1 == len(sites) or window_of[sites[t + 1]] != window_of[snp]:
            for k in range(n_populations):
                weight = (0.9 * inside[k] + 0.005) * np.sqrt(ratios[k])
                total = weight + 0.995 - 0.9 * inside[k]
                inside[k], ratios[k], products[k] = weight / total, 1.0, products[k] * total
            for k in range(n_populations):
                if not 1e-200 < products[k] < 1e200:
                    gains[k], products[k] = gains[k] + np.log(products[k]), 1.0
    return gains + np.log(products)
