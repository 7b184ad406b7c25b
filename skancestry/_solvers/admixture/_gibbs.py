"""The posterior mean of the admixture shares, by Gibbs sampling."""

from collections.abc import Sequence

import numpy as np

from skancestry._kernels import Matrix, jit
from skancestry._solvers.admixture._shares import genotype_weights, map_samples

# A population with a smaller share is skipped when the alleles' origins are drawn.
_NEGLIGIBLE = 1e-12


def posterior_shares(
    X: Matrix,
    F: np.ndarray,
    start: np.ndarray,
    seeds: Sequence[int],
    n_sweeps: int,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return the posterior mean shares, (n, b), under a Dirichlet(1 / b) prior.

    A sweep draws each allele's population and then the shares. Each sample has its own chain, from
    its row of ``start`` and its seed, with ``n_sweeps // 4`` extra sweeps of burn-in. Fractional
    dosages are rounded, and genotypes that are known only by their likelihoods are drawn anew in
    each sweep.
    """
    b = len(F)

    def run(row: int, evidence: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(seeds[row])
        are_reads = len(evidence) == 3
        called = np.flatnonzero(evidence.min(axis=0) < 1 if are_reads else evidence.any(axis=0))
        evidence = evidence[:, called]
        frequencies = F.T[called].astype("f4", "C")
        copies = np.rint(evidence[0]).astype(np.int8)
        shares, total = start[row], np.zeros(b)
        for sweep in range(-(n_sweeps // 4), n_sweeps):
            if are_reads:
                steps = genotype_weights(evidence, frequencies @ shares).cumsum(axis=0)
                copies = (steps < rng.random(len(called)) * steps[-1]).sum(axis=0, dtype=np.int8)
            live = np.flatnonzero(shares > _NEGLIGIBLE)
            counts = np.full(b, 1 / b)
            _add_origins(frequencies, copies, live, shares, rng.random((len(called), 2)), counts)
            shares = rng.dirichlet(counts)
            if sweep >= 0:
                total += counts
        return total / total.sum()

    return np.array(map_samples(run, X, n_jobs))


@jit
def _add_origins(
    frequencies: np.ndarray,
    copies: np.ndarray,
    live: np.ndarray,
    shares: np.ndarray,
    uniforms: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Draw the population of each allele, among the ``live`` ones, and count it."""
    cumulative = np.empty((2, len(live)))
    for j in range(len(copies)):
        other, counted = 0.0, 0.0
        for k in range(len(live)):
            counted += shares[live[k]] * frequencies[j, live[k]]
            other += shares[live[k]] * (1 - frequencies[j, live[k]])
            cumulative[0, k], cumulative[1, k] = other, counted
        for copy in range(2):
            allele = 1 if copy < copies[j] else 0
            point = uniforms[j, copy] * cumulative[allele, len(live) - 1]
            passed = 0
            for k in range(len(live) - 1):
                passed += cumulative[allele, k] < point
            counts[live[passed]] += 1
