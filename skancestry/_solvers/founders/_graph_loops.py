"""The merging of nodes in a variable-length Markov chain of haplotypes.

Two nodes are compared on every continuation to the end of the chromosome. With the haplotypes
sorted by what follows a SNP, those that share a continuation are a run, and there are fewer than
two runs for each haplotype.
"""

import numpy as np

from skancestry._kernels import jit


def graph_nodes(
    alleles: np.ndarray, remaining: np.ndarray, scale: float, shift: float
) -> np.ndarray:
    """The node that each haplotype reaches after each SNP of `alleles`, (n_snps, n_haplotypes).

    ``remaining[j]`` is the number of SNPs that follow SNP j on its chromosome.
    """
    n_snps, n = alleles.shape
    orders, shared = np.zeros((2, n_snps, n + 1), np.int32)
    orders[-1, :n] = np.arange(n)
    _sort_by_continuation(alleles, remaining, orders, shared)
    nodes = np.zeros((n_snps + 1, n), np.int32)
    counts, scores = np.empty((n, 2 * n), np.float32), np.empty((n, n))
    work = np.empty((7, 2 * n + 1), np.int32)
    _merge(
        alleles, remaining, orders, shared, float(scale), float(shift), counts, scores, work, nodes
    )
    return nodes[1:]


@jit(_nrt=False)
def _sort_by_continuation(
    alleles: np.ndarray, remaining: np.ndarray, orders: np.ndarray, shared: np.ndarray
) -> None:
    """Sort the haplotypes by their alleles after each SNP j, into ``orders[j]``.

    ``shared[j, i]`` receives the length of the match between haplotypes i - 1 and i of that order.
    """
    n_snps, n = alleles.shape
    for snp in range(n_snps - 1, 0, -1):
        place = 0
        for allele in range(2):
            length = 0
            for i in range(n):
                length = min(length, shared[snp, i] + 1)
                if alleles[snp, orders[snp, i]] == allele:
                    orders[snp - 1, place] = orders[snp, i]
                    shared[snp - 1, place] = length
                    place, length = place + 1, remaining[snp - 1]


@jit(_nrt=False)
def _find_runs(shared: np.ndarray, remaining: int, work: np.ndarray) -> int:
    """Write the runs' starts and stops to ``work[:2]``, and count them."""
    starts = work[0]
    stops = work[1]
    open_starts = work[2]
    open_lengths = work[3]
    n_runs = top = open_lengths[0] = 0
    for i in range(len(shared) - 1):
        if remaining > open_lengths[top]:
            top += 1
            open_starts[top], open_lengths[top] = i, remaining
        while open_lengths[top] > shared[i + 1]:
            starts[n_runs], stops[n_runs] = open_starts[top], i + 1
            n_runs += 1
            if open_lengths[top - 1] < shared[i + 1]:
                open_lengths[top] = shared[i + 1]
            else:
                top -= 1
    return n_runs


@jit(_nrt=False)
def _score(
    counts: np.ndarray, sizes: np.ndarray, x: int, y: int, n_runs: int, scale: float, shift: float
) -> float:
    """Return the largest difference between two nodes in the probability of a continuation.

    It is infinite if the difference is too large for the nodes to merge.
    """
    n_x = np.float32(sizes[x])
    n_y = np.float32(sizes[y])
    largest = np.float32(0)
    limit = (scale * np.sqrt(1 / sizes[x] + 1 / sizes[y]) + shift) * n_x * n_y
    for run in range(n_runs):
        largest = max(largest, abs(counts[x, run] * n_y - counts[y, run] * n_x))
        if largest >= limit:
            return np.inf
    return float(largest / (n_x * n_y)) if limit > 0 else np.inf


@jit(_nrt=False)
def _merge(
    alleles: np.ndarray,
    remaining: np.ndarray,
    orders: np.ndarray,
    shared: np.ndarray,
    scale: float,
    shift: float,
    counts: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Split the nodes by allele at each SNP, and greedily merge the most similar ones."""
    n_snps, n = alleles.shape
    starts = work[0]
    stops = work[1]
    before = work[4]
    sizes = work[5]
    names = work[6]
    for snp in range(n_snps):
        if remaining[snp] == 0:
            continue
        reached, n_nodes = nodes[snp + 1], 0
        for child in range(2 * n):
            names[child] = -1
        for row in range(n):
            child = 2 * nodes[snp, row] + alleles[snp, row]
            if names[child] < 0:
                names[child] = n_nodes
                n_nodes += 1
            reached[row] = names[child]

        n_runs = _find_runs(shared[snp], remaining[snp], work)
        for x in range(n_nodes):
            before[0] = size = 0
            for i in range(n):
                size += reached[orders[snp, i]] == x
                before[i + 1] = size
            sizes[x], names[x] = size, x
            for run in range(n_runs):
                counts[x, run] = before[stops[run]] - before[starts[run]]
            for y in range(x):
                scores[y, x] = _score(counts, sizes, y, x, n_runs, scale, shift)

        while True:
            least, kept, merged = np.inf, n_nodes, n_nodes
            for x in range(n_nodes):
                for y in range(x + 1, n_nodes):
                    if scores[x, y] < least:
                        least, kept, merged = scores[x, y], x, y
            if least == np.inf:
                break
            sizes[kept] += sizes[merged]
            for run in range(n_runs):
                counts[kept, run] += counts[merged, run]
            for x in range(n_nodes):
                scores[min(x, merged), max(x, merged)] = np.inf
                if names[x] == merged:
                    names[x] = kept
                elif names[x] == x and x != kept:
                    score = _score(counts, sizes, x, kept, n_runs, scale, shift)
                    scores[min(x, kept), max(x, kept)] = score
        for row in range(n):
            reached[row] = names[reached[row]]
