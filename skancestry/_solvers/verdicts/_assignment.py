"""Rannala and Mountain's assignment, for the estimators that have no posterior of their own."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from skancestry._kernels import Matrix
from skancestry._solvers.panel._means import PopulationMeans

# About so many SNPs of a genome are unlinked. More would count the same evidence again.
_N_UNLINKED = 2000
# No more SNPs than this are read, which leaves enough of them to a low-density chip.
_MAX_SNPS = 1 << 15


def assign(X: Matrix, populations: PopulationMeans, columns: np.ndarray) -> np.ndarray:
    """If each sample is purebred, the chance that it is of each population.

    `columns` are the reliable SNPs, in random order. Each allele's frequency has a Beta(1/2, 1/2)
    prior, so the second copy of an allele is a little likelier than the first.
    """
    columns = np.sort(columns[:_MAX_SNPS])
    n_alleles = 2 * np.minimum(populations.sizes, 1e6)
    means = populations.center[columns, None] + populations.deviations[columns]
    counted = n_alleles * np.clip(means / 2, 0, 1) + 0.5
    other = n_alleles + 1 - counted
    chances = np.stack([other * (other + 1), 2 * counted * other, counted * (counted + 1)])
    log_chances = np.log(chances / chances.sum(axis=0), dtype=np.float32)
    X = X.take(columns=columns)
    if (likelihoods := X.likelihoods()) is not None:
        by_snp = np.exp(log_chances)
        scores = np.array(
            [np.log(np.einsum("jg,gjk->jk", each, by_snp)).sum(0) for each in likelihoods]
        )
    else:
        calls = X.calls()
        scores = np.sum([(calls == call) @ log_chances[call] for call in range(3)], axis=0)
    power = _N_UNLINKED / np.maximum(X.effective_calls(), _N_UNLINKED)
    return softmax(power[:, None] * scores, axis=1)
