"""Choose the number of populations by how well each model predicts calls that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from skancestry._kernels import MISSING, Centered, LikelihoodMatrix, Matrix, PackedMatrix
from skancestry._solvers.clustering._calls import Calls
from skancestry._solvers.clustering._maximise import ROUGH_GAIN, Maximum, best_of
from skancestry._solvers.clustering._starts import starting_points, starts
from skancestry._solvers.panel._families import informative_columns

# The genome is cut into this many stretches, so that each is longer than the reach of most LD.
_STRETCHES = 40
# One stretch in this many is hidden.
_FOLDS = 5
# This fraction at either end of a hidden stretch is not scored, since it is in LD with visible
# calls.
_MARGIN = 0.2
# The weights, in alleles, that are tried for shrinking the frequencies towards the overall ones.
_PRIOR_ALLELES = (1, 4, 16, 64, 256, 1024)
# KING's lower bound for relatives of the second degree, such as half sibs.
_MIN_RELATIONSHIP = 0.177
# The Newton steps that estimate a heterozygosity. Its log-likelihood is concave and nearly
# quadratic.
_N_STEPS = 6


def held_out_errors(
    X: Matrix,
    families: np.ndarray,
    candidates: Sequence[int],
    n_init: int,
    max_iter: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[np.ndarray]:
    """Yield the cross-validation error of each candidate K, split by stretch of the genome.

    The error is the negative log-likelihood per hidden allele, and the stretches' parts add up to
    it. A stretch is hidden in a whole family at once. Single hidden calls could be predicted from
    their neighbours and from relatives, which would favour a cluster for each common haplotype or
    large family.
    """
    p = X.shape[1]
    n_stretches = min(_STRETCHES, p)
    folds = rng.permuted(np.tile(np.arange(n_stretches) % _FOLDS, (families.max() + 1, 1)), axis=1)
    is_hidden = (folds == 0)[families]
    stretches = np.arange(p) * n_stretches // p
    hidden = is_hidden[:, stretches]
    is_margin = np.abs((np.arange(p) + 0.5) * n_stretches / p % 1 - 0.5) > 0.5 - _MARGIN
    calls = Calls.of(X, n_jobs)
    train = calls.without(hidden)
    test = calls.without(~hidden | is_margin)
    # Hide the calls from the starting points too. Where the likelihood is flat the fit stays near
    # its start, and would leak them.
    seen = PackedMatrix.from_calls(np.where(hidden, np.int8(MISSING), X.calls()))
    points = starting_points(seen, max(candidates), rng)
    for K in candidates:
        found = best_of(train, starts(points, K, n_init, rng), ROUGH_GAIN, max_iter)
        alleles = (2.0 * ~is_hidden.T @ found.shares)[stretches]
        errors = _least_errors(test, found, alleles)
        yield np.bincount(stretches, errors) / max(test.n_alleles, 1)


def simplest_adequate(errors: Sequence[np.ndarray]) -> int:
    """Return the index of the first model whose error is within two standard errors of the best."""
    excess = np.array(errors) - min(errors, key=np.sum)
    standard_errors = excess.std(axis=1) * np.sqrt(excess.shape[1])
    return int(np.argmax(excess.sum(axis=1) <= 2 * standard_errors))


def close_families(X: Matrix, given: np.ndarray) -> np.ndarray:
    """Return each sample's family code: ``given``, or where that is -1 one found from genotypes.

    With no populations to compare within, two samples are related if they differ by less than
    their own heterozygosity predicts, as in KING. Members of one breed do not.
    """
    X = informative_columns(X)
    gram = Centered(X).gram()
    n_calls = np.maximum(X.call_counts(), 1)
    called = heterozygotes = (X.calls() == 1).sum(axis=1) / n_calls
    if X.has_likelihoods:
        heterozygotes = np.concatenate(list(X.map_rows(_heterozygosity)))
    # A heterozygote that is miscalled as a homozygote adds 1 to its sample's sum of squares, so
    # subtract those.
    squares = gram.diagonal() / n_calls - (heterozygotes - called)
    first, second = np.triu_indices(len(gram), 1)
    products = gram[first, second] * X.shape[1] / n_calls[first] / n_calls[second]
    distances = np.maximum(squares[first] + squares[second] - 2 * products, 0)
    distances /= np.maximum(heterozygotes[first] + heterozygotes[second], 1e-9)
    # The distances are capped, so that one inbred member does not split a family in two.
    found = fcluster(
        linkage(np.minimum(distances, 1), "average"), 1 - _MIN_RELATIONSHIP, "distance"
    )
    return pd.factorize(np.where(given < 0, -found, given))[0]


def _heterozygosity(X: Matrix) -> np.ndarray:
    """Estimate each sample's fraction of heterozygous sites from its genotype likelihoods.

    This maximum-likelihood estimate needs no allele frequencies. The sample's own mean dosage gives
    the ratio of the two homozygotes.
    """
    zero, one, two = np.moveaxis(LikelihoodMatrix.of(X).likelihoods(), 2, 0)
    counted = np.ma.masked_less(X.calls(), 0).mean(axis=1, keepdims=True).filled(1) / 2
    counted = counted.clip(0.01, 0.99).astype(np.float32)
    most = 2 * np.minimum(counted, 1 - counted)
    without = zero + counted * (two - zero)
    gain = one - (zero + two) / 2
    share = most / 2
    for _ in range(_N_STEPS):
        slopes = gain / (without + share * gain)
        step = slopes.sum(axis=1) / np.maximum(np.vecdot(slopes, slopes), 1e-9)
        share = np.clip(share + step[:, None], share / 4, (share + most) / 2)
    return share[:, 0]


def _least_errors(test: Calls, found: Maximum, alleles: np.ndarray) -> np.ndarray:
    """Return each SNP's held-out error, under the best shrinkage of the frequencies.

    They are shrunk towards the overall frequencies. Otherwise the sampling noise of a small
    population would outweigh the gain from modelling it. ``alleles`` is the number of alleles
    behind each frequency.
    """
    counts = found.frequencies * alleles
    overall = (counts.sum(axis=1, keepdims=True) + 0.5) / (alleles.sum(axis=1, keepdims=True) + 1)
    least = np.full(len(counts), np.inf)
    for prior in _PRIOR_ALLELES:
        errors = -test.log_likelihoods(found.shares, (counts + prior * overall) / (alleles + prior))
        if errors.sum() >= least.sum():
            break
        least = errors
    return least
