"""The populations' allele frequencies, with relatives and inbred animals counted for less."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._read_frequencies import maximise_frequencies
from skancestry._solvers.panel._shrinkage import MIN_FREQUENCY, shrink

# Inbreeding is measured on at most this many SNPs, which give it to about 0.02.
_SNPS_FOR_INBREEDING = 2048


@dataclass(frozen=True)
class Frequencies:
    """Beta distributions of the counted allele's frequency; float32 of shape (b, p).

    ``n_alleles`` is the evidence behind ``mean``: the references' alleles and the prior's.
    """

    mean: np.ndarray
    n_alleles: np.ndarray


def allele_frequencies(
    X: Matrix,
    Y: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    shrinkage: bool = True,
    prior_weight: float | np.ndarray = 1.0,
) -> Frequencies:
    """Estimate each population's frequencies from dosages X and shares Y, in one pass over X.

    ``weights`` are those of `Families`, and ``prior_weight`` is that of `shrink`.

    With ``shrinkage``, the other populations' frequencies at a SNP predict a population's own.
    That prediction is the mean of a Beta prior, whose strength matches how far the population
    departs from it beyond sampling noise. Against the prior, an animal counts for ``2 / (1 + F)``
    alleles, where F is its population's inbreeding. A population without calls at a SNP gets the
    prior's mean, and an inbred line keeps its own alleles. Every frequency stays
    ``MIN_FREQUENCY`` away from 0 and 1.
    """
    weights = np.ones(len(Y)) if weights is None else weights
    observed, n_alleles, inbreeding = _count(X, Y, weights)
    # Shallow calls look inbred, so the inbreeding correction below counts a single read as one
    # allele.
    if X.has_likelihoods:
        maximise_frequencies(X, Y, weights, observed)
    if shrinkage:
        n_alleles /= 1 + inbreeding[:, None]
        shrink(observed, n_alleles, prior_weight)
    return Frequencies(np.clip(observed, MIN_FREQUENCY, 1 - MIN_FREQUENCY, out=observed), n_alleles)


def mean_frequencies(X: Matrix, Y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the posterior mean frequencies, (b, p).

    A population without references gets the mean of the others'.
    """
    is_seen = Y.any(axis=0)
    seen = allele_frequencies(X, Y[:, is_seen], weights).mean
    frequencies = np.tile(seen.mean(axis=0), (Y.shape[1], 1))
    frequencies[is_seen] = seen
    return frequencies


def unmixing(Y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that turns Y-weighted means into least-squares means, and effective sizes.

    Crossbred references pull weighted means together. For labels this is the identity.
    """
    weighted = Y if weights is None else Y * weights[:, None]
    totals = weighted.sum(axis=0)
    overlap = weighted.T @ Y
    # A slight pull towards the weighted means keeps the matrix invertible if populations only occur
    # together.
    pull = 1e-3
    inverse = np.linalg.inv((1 - pull) * overlap + pull * np.diag(totals))
    return inverse * totals, 1 / np.diag(inverse)


def _count(X: Matrix, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The plain frequencies, their numbers of alleles, and each population's inbreeding."""
    observed, n_alleles = np.empty((2, Y.shape[1], X.shape[1]), np.float32)
    unmix, effective_sizes = unmixing(Y, weights)
    is_mixed = Y.max(axis=1).min() < 1
    step = -(-X.shape[1] // _SNPS_FOR_INBREEDING)
    blocks = X.map_columns(partial(_block_sums, Y, weights, step))
    moments = np.zeros((4, Y.shape[1]))
    for part, (sums, sizes, heterozygotes) in zip(X.column_spans(), blocks):
        called = sizes > 0
        means = np.divide(sums, 2 * sizes, out=np.zeros(called.shape), where=called)
        some, their_sizes = means[:, ::step], sizes[:, ::step]
        expected = (2 * some * (1 - some) * their_sizes).sum(axis=1)
        moments += heterozygotes, expected, their_sizes.sum(axis=1), (their_sizes > 0).sum(axis=1)
        if not called.all():
            means += ~called * means.sum(axis=0) / np.maximum(called.sum(axis=0), 1)
        observed[:, part] = np.clip(unmix @ means, 0, 1) if is_mixed else means
        n_alleles[:, part] = sizes
    n_alleles *= (2 * effective_sizes / (weights @ Y))[:, None]
    return observed, n_alleles, _inbreeding(*moments)


def _block_sums(
    Y: np.ndarray, weights: np.ndarray, step: int, X: Matrix
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted dosages and calls, each (b, p), and heterozygotes at every ``step``-th SNP."""
    weighted = Y * weights[:, None]
    if Y.max(axis=1).min() < 1:
        sums, sizes = X.group_sums(weighted)
    # Unweighted counts are fast, so take those and correct only the rows that have relatives.
    else:
        sums, sizes = X.group_sums(Y)
        for population in np.flatnonzero((weights < 1) @ Y):
            rows = np.flatnonzero((weights < 1) & (Y[:, population] > 0))
            values = X.take(rows=rows).to_array(np.float32)
            is_called = ~np.isnan(values)
            excess = (1 - weights[rows]).astype(np.float32)
            sums[:, population] -= excess @ np.fmax(values, 0)
            sizes[:, population] -= excess @ is_called
    some = X.take(columns=slice(None, None, step)).to_array(np.float32)
    return sums.T, sizes.T, np.fmax(some * (2 - some), 0).sum(axis=1) @ weighted


def _inbreeding(
    heterozygotes: np.ndarray, expected: np.ndarray, n_calls: np.ndarray, n_snps: np.ndarray
) -> np.ndarray:
    """Each population's shortfall of heterozygotes, by Nei and Chesser's (1983) estimator."""
    observed = heterozygotes / np.maximum(n_calls, 1e-9)
    diversity = (expected - n_snps * observed / 2) / np.maximum(n_calls - n_snps, 1e-9)
    # Inbreeding cannot be estimated from a single animal.
    is_known = (n_calls > 1.1 * n_snps) & (diversity > 0)
    return np.clip(1 - observed / np.maximum(diversity, 1e-9), 0, 1) * is_known
