"""Chains whose state is the previous allele, as in Saber and Switch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import Matrix, record, run_each, spans
from skancestry._solvers.genome._panel import MIN_FREQUENCY, Panel
from skancestry._solvers.hmm._site_chain import AncestryMoves, SiteChain

# The strength of the prior that two neighbouring SNPs are independent, in haplotypes.
_PSEUDOCOUNT = 4.0
# The EM steps that resolve the phase of double heterozygotes.
_EM_STEPS = 20
# The references are unpacked this many at a time, to bound memory.
_BLOCK = 64


@record
@dataclass(frozen=True, eq=False)
class AllelePairs:
    """Each population's first-order Markov chain of alleles.

    ``chances[k, j]`` holds three probabilities of allele 1 at SNP j in population k: after allele
    0, after allele 1, and unconditionally.
    """

    chances: np.ndarray

    @classmethod
    def fit(cls, panel: Panel, n_jobs: int | None) -> AllelePairs:
        """Estimate the chains from the purebreds. A population without any has independent SNPs."""

        def fit_one(k: int) -> np.ndarray:
            rows, own = panel.members[k], panel.frequencies[k]
            counts = pair_counts(panel.X.take(rows=rows), panel.families.weights[rows], own)
            after = counts[:, 1] / counts.sum(axis=1)
            return np.c_[after.T, own].astype(np.float32)

        return cls(np.array(run_each(fit_one, len(panel.members), n_jobs)))

    def chain(self, populations: np.ndarray) -> SiteChain:
        """Return the `SiteChain` of these populations, in which state a emits allele a."""
        n_snps = self.chances.shape[1]
        shown = np.tile([MIN_FREQUENCY, 1 - MIN_FREQUENCY], n_snps)
        sources, targets = np.tile(np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.uint16), n_snps)
        bounds = 4 * (np.arange(n_snps)[:, None] + np.arange(2))

        def one(chances: np.ndarray) -> SiteChain:
            both = np.stack([1 - chances, chances], axis=2)
            edges = sources, targets, both[:, :2].ravel()
            return SiteChain.sparse(np.full(n_snps, 2), shown, both[:, 2], edges, bounds)

        return SiteChain.join([one(self.chances[k]) for k in populations])


def pair_counts(X: Matrix, weights: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Count the two-SNP haplotypes of each SNP and the one before it, including the prior.

    The result is indexed by [previous allele, allele, SNP]. Only double heterozygotes have an
    unknown phase, and EM divides those between the two possibilities.
    """
    margins = np.stack([1 - frequencies, frequencies]).astype(float)
    known = _PSEUDOCOUNT * np.roll(margins, 1, axis=1)[:, None] * margins
    hidden = np.zeros(len(frequencies))
    for rows in spans(len(weights), _BLOCK):
        block = X.take(rows=rows)
        weight = weights[rows].astype(np.float32)
        calls = block.calls()
        alleles = block.haplotypes() if X.is_phased else np.stack([np.sign(calls), calls >> 1], 1)
        is_hidden = (calls == 1) & (np.roll(calls, 1, axis=1) == 1) & (not X.is_phased)
        hidden += weight @ is_hidden
        before = np.where(is_hidden[:, None], -1, np.roll(alleles, 1, axis=2))
        for a, b in np.ndindex(2, 2):
            known[a, b] += weight @ ((before == a) & (alleles == b)).sum(axis=1, dtype=np.float32)
    counts = known
    for _ in range(_EM_STEPS):
        alike = counts[0, 0] * counts[1, 1]
        unlike = counts[0, 1] * counts[1, 0]
        counts = known + hidden * np.array([[alike, unlike], [unlike, alike]]) / (alike + unlike)
    return counts


def saber_moves(gaps: np.ndarray, times: np.ndarray, shares: np.ndarray) -> AncestryMoves:
    """Return Saber's ancestry transitions between SNPs that are `gaps` cM apart.

    They come from a continuous Markov chain that leaves k for l at the rate
    ``t_k q_l t_l / sum(q t)`` per Morgan, for `times` t and `shares` q. An allele depends on the
    previous one wherever the ancestry is the same at both SNPs.
    """
    n, roots = len(shares), np.sqrt(shares)
    # The chain is reversible, so this form of its generator is symmetric.
    rates, axes = np.linalg.eigh(
        np.outer(roots * times, roots * times) / (shares @ times) - np.diag(times)
    )
    parts = np.einsum("km,lm->mkl", axes / roots[:, None], axes * roots[:, None]).reshape(n, -1)
    is_start = np.isinf(gaps)
    changes = np.expm1(np.outer(np.where(is_start, 0, gaps) / 100, np.minimum(rates, 0)))
    moves = (changes.astype(np.float32) @ parts.astype(np.float32)).reshape(-1, n, n)
    stay = 1 + np.einsum("jkk->jk", moves)
    np.maximum(moves, 0, out=moves)
    stay[is_start], moves[is_start] = 0, shares
    return AncestryMoves(stay, moves)
