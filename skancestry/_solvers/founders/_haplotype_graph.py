"""A variable-length Markov chain of a population's haplotypes: the graph of Beagle 3 and ALLOY."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import require_memory, run_each, thread_count
from skancestry._solvers.founders._graph_loops import graph_nodes
from skancestry._solvers.founders._pieces import (
    Piece,
    chain_of,
    edge_bounds,
    reference_haplotypes,
    stretches,
)
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._site_chain import SiteChain

# The weight, in haplotypes, of the population's allele frequency in each edge's emission. An edge
# that few references follow then rules out the other allele less firmly.
_ALLELE_PRIOR = 0.5
# Short chromosomes are built together in groups of about this many SNPs, to save the cost of calls.
_MIN_SNPS = 2000


def fit_graphs(
    panel: Panel, gaps: np.ndarray, scale: float, shift: float, n_jobs: int | None
) -> SiteChain:
    """Fit a graph to each population of a phased panel. An infinite gap starts a chromosome."""
    starts = np.flatnonzero(np.isinf(gaps))
    frequencies = panel.frequencies
    groups = stretches(starts[np.unique(starts // _MIN_SNPS, return_index=True)[1]], len(gaps))
    n = 2 * max(map(len, panel.members))
    longest = max(g.stop - g.start for g in groups)
    # Each thread needs tables by SNP and haplotype, and by pair of haplotypes.
    each = 40.0 * n * longest + 16.0 * n**2
    threads = min(thread_count(n_jobs), len(frequencies))
    require_memory(threads * each, "Building the graphs", "Use fewer references or threads.")

    def build(k: int) -> SiteChain:
        rows = reference_haplotypes(panel, k)
        ones = frequencies[k]
        return chain_of(
            [haplotype_graph(rows[:, g], ones[g], gaps[g], scale, shift) for g in groups]
        )

    return SiteChain.join(run_each(build, len(frequencies), n_jobs))


def haplotype_graph(
    haplotypes: np.ndarray, frequencies: np.ndarray, gaps: np.ndarray, scale: float, shift: float
) -> Piece:
    """The chain whose states are the graph's edges, for `haplotypes` of shape (n, n_snps).

    A missing allele, -1, follows the edge of the commoner one, and is not counted as seen.
    """
    n, n_snps = haplotypes.shape
    alleles = np.ascontiguousarray(
        np.where(haplotypes < 0, frequencies > 0.5, haplotypes).T, np.int8
    )
    snps = np.arange(n_snps)
    ends = np.append(np.flatnonzero(np.isinf(gaps))[1:], n_snps)
    remaining = ends[np.searchsorted(ends, snps, "right")] - snps - 1
    reached = graph_nodes(alleles, remaining, scale, shift)

    # An edge is identified by its SNP, the node that it leaves and its allele. The last SNP's node
    # is the root, so rolling gives the first SNP its origin.
    width = reached.max() + 1
    keys = 2 * (width * snps[:, None] + np.roll(reached, 1, axis=0)) + alleles
    table = np.bincount(keys.ravel(), minlength=2 * width * n_snps)
    states = np.flatnonzero(table)
    at, counts = states // (2 * width), table[states]
    called = np.bincount(keys[haplotypes.T >= 0], minlength=len(table))[states]
    heads = np.empty(len(table), np.int32)
    heads[keys] = reached

    onward = np.flatnonzero(remaining[at] > 0)
    exits = 2 * (width * (at[onward] + 1) + heads[states[onward]])[:, None] + np.arange(2)
    chances = table[exits] / table[exits].sum(axis=1, keepdims=True)
    rows, allele = np.nonzero(chances)
    sources = onward[rows]
    targets = np.searchsorted(states, exits[rows, allele])
    places = np.arange(len(states)) - np.searchsorted(at, snps)[at]
    return Piece(
        np.bincount(at),
        (called * (states % 2) + _ALLELE_PRIOR * frequencies[at]) / (called + _ALLELE_PRIOR),
        counts / n,
        places[sources],
        places[targets],
        chances[rows, allele],
        edge_bounds(at[targets], n_snps),
        np.zeros(n_snps),
    )
