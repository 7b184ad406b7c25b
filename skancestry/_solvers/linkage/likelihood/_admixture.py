"""Fit the admixture model to one sample, and describe its likelihood about the maximum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.genome._shortlist import blend_frequencies

_MAX_NEWTON_STEPS = 8
# Newton's method stops once its next step promises less than so many nats.
_SETTLED = 3.0
# Each step leaves this part of the way untaken, so that no share reaches 0.
_KEPT = 0.15
# Steps of Newton's method for the number of heterozygotes behind shallow reads.
_HETEROZYGOSITY_STEPS = 5


class AdmixtureFit(NamedTuple):
    """The likeliest ``shares`` q of c populations, and the log-likelihood b'q - q'Hq/2 near them.

    ``curvature`` is H, and ``linear`` is b. The log-likelihood is 0 at ``shares``.
    """

    shares: np.ndarray
    curvature: np.ndarray
    linear: np.ndarray

    def of_blends(self, weights: np.ndarray, power: float) -> np.ndarray:
        """H above b, for shares of some blends of the populations, with a row of `weights` each."""
        return power * (np.vstack([weights @ self.curvature, self.linear]) @ weights.T)


def fit_admixture(
    likelihoods: np.ndarray,
    frequencies: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    sites: np.ndarray,
) -> AdmixtureFit:
    """From a guess at the `shares` of populations with these `frequencies`, of shape (c, n_snps).

    `likelihoods` are the genotypes', and `weights` the SNPs' powers. The slope is exact, and the
    curvature is measured at some of the informative `sites`.
    """
    for _ in range(_MAX_NEWTON_STEPS):
        near = expand_at(likelihoods, frequencies, weights, shares, sites)
        best = minimize_quadratic(near.curvature, near.linear)
        if best @ (near.linear - near.curvature @ best / 2) < _SETTLED:
            break
        # At a share of 0, an allele that no other population has makes Newton's steps crawl.
        shares = best + _KEPT * (shares - best)
    return _zero_at(best, near.curvature, near.linear)


def expand_at(
    likelihoods: np.ndarray,
    frequencies: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    sites: np.ndarray,
) -> AdmixtureFit:
    """The quadratic that has the log-likelihood's slope and curvature at these `shares`."""
    slope, design = _derivatives(likelihoods, frequencies, weights, shares, sites)
    curvature = (design @ design.T).astype(float)
    return _zero_at(shares, curvature, slope + curvature @ shares)


def _zero_at(shares: np.ndarray, curvature: np.ndarray, linear: np.ndarray) -> AdmixtureFit:
    """The shares sum to 1, so a constant can be taken out of the linear term."""
    return AdmixtureFit(shares, curvature, linear - shares @ (linear - curvature @ shares / 2))


@jit(fastmath=True)
def _derivatives(
    likelihoods: np.ndarray,
    frequencies: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    sites: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The slope at `shares`, and a design D such that the curvature is about DD'."""
    n_snps, one, two = frequencies.shape[1], np.float32(1), np.float32(2)
    blend = blend_frequencies(frequencies, shares)
    slopes, curvatures = np.empty(n_snps, np.float32), np.empty(n_snps, np.float32)
    n_informative = 0
    for snp in range(n_snps):
        p, none, single, both = (
            blend[snp],
            likelihoods[0, snp],
            likelihoods[1, snp],
            likelihoods[2, snp],
        )
        with_zero, with_one = none + (single - none) * p, single + (both - single) * p
        scale = two / (with_zero * (one - p) + with_one * p)
        slope = (with_one - with_zero) * scale
        # Uncertain genotypes can make the likelihood convex, which no quadratic should follow.
        least = slope * slope * np.float32(0.25)
        curvatures[snp] = weights[snp] * max(
            slope * slope - (none - two * single + both) * scale, least
        )
        slopes[snp] = weights[snp] * slope
        n_informative += (none != single) | (single != both)
    roots, means = np.empty(len(sites), np.float32), np.empty(len(sites), np.float32)
    for i in range(len(sites)):
        roots[i] = np.sqrt(curvatures[sites[i]] * np.float32(n_informative / len(sites)))
        means[i] = blend[sites[i]]
    gradient, design = np.empty(len(shares)), np.empty((len(shares), len(sites)), np.float32)
    for k in range(len(shares)):
        own, total = frequencies[k], np.float32(0)
        for snp in range(n_snps):
            total += (own[snp] - blend[snp]) * slopes[snp]
        gradient[k] = total
        for i in range(len(sites)):
            design[k, i] = (own[sites[i]] - means[i]) * roots[i]
    return gradient, design


@jit(fastmath=True)
def measure_heterozygosity(
    likelihoods: np.ndarray, blend: np.ndarray
) -> tuple[float, float, float]:
    """The part of some genotypes that are heterozygous, and the part that `blend` predicts.

    The third value is the sampling variance of their ratio. Uncertain genotypes count by their
    posterior, under the inbreeding that the count itself implies.
    """
    expected, kept, information = 1e-9, 1.0, 1.0
    for snp in range(len(blend)):
        expected += 2 * blend[snp] * (1 - blend[snp])
    for _ in range(_HETEROZYGOSITY_STEPS):
        count = doubt = scatter = 0.0
        for snp in range(len(blend)):
            p = blend[snp]
            prior = min(kept * 2 * p * (1 - p), 1.98 * min(p, 1 - p))
            single = prior * likelihoods[1, snp]
            others = (1 - p - prior / 2) * likelihoods[0, snp] + (p - prior / 2) * likelihoods[
                2, snp
            ]
            chance = single / (single + others)
            count, doubt = count + chance, doubt + chance * (1 - chance)
            scatter += 2 * p * (1 - p) * (1 - 2 * p * (1 - p))
        slope = max(expected - doubt / kept, 0.02 * expected)
        information = slope**2 / max(scatter - doubt, 0.02 * scatter)
        kept = min(max(kept + (count - kept * expected) / slope, 1e-3), 3.0)
        if doubt == 0:
            break
    return kept * expected / len(blend), expected / len(blend), 1 / information
