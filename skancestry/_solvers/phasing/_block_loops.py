"""EM for the haplotypes of one block. Bit j of a haplotype's code is its allele at SNP j.

A genotype with h heterozygous SNPs has 2**(h-1) phases, so the block is grown one SNP at a time and
each sample keeps only its likeliest pairs of haplotypes. A sample's pairs are
``pairs[first[i]:first[i + 1]]``, with posterior probabilities in ``weights``.
"""

import numpy as np

from skancestry._kernels import jit

# A sample keeps at most this many pairs of haplotypes as the block grows.
MAX_PAIRS = 12
# A pair is dropped if its weight is below this fraction of the sample's best.
NEGLIGIBLE_RATIO = 0.02
# The prior on a population's haplotype frequencies has two parts. This is the weight, in
# haplotypes, of the frequencies in all populations pooled.
POOLED_COUNT = 4.0
# This is the weight of the frequencies that the shorter block predicts, so that an unseen haplotype
# is possible.
NOVEL_COUNT = 1.0
# Masks of the ordered allele pairs that fit a call: bit 2a + b is set if the alleles (a, b) do. The
# index is [is phased, first allele + 1, second allele + 1], where a missing allele is -1.
_WAYS = np.array([[[15, 0, 0], [0, 1, 6], [0, 6, 8]], [[15, 5, 10], [3, 1, 2], [12, 4, 8]]])
# The position of the lowest set bit of each of those masks.
_LOWEST_BIT = np.array([(ways & -ways).bit_length() - 1 for ways in range(16)])


@jit
def _pruning_threshold(weights: np.ndarray, start: int, stop: int) -> float:
    """Return the weight below which a sample's pairs are dropped, to keep about `MAX_PAIRS`."""
    best = 0.0
    for e in range(start, stop):
        best = max(best, weights[e])
    threshold = best * NEGLIGIBLE_RATIO
    while stop - start > MAX_PAIRS and threshold < best:
        n_kept = 0
        for e in range(start, stop):
            n_kept += weights[e] >= threshold
        if n_kept <= MAX_PAIRS:
            break
        threshold = min(1.5 * threshold, best)
    return threshold


@jit
def _extend(
    alleles: np.ndarray,
    phased: bool,
    snp: int,
    bounds: np.ndarray,
    old: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    new: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Lengthen every likely pair by one SNP, in each way that the call allows."""
    old_first, old_pairs, old_weights, old_frequencies = old
    first, pairs, weights, priors = new
    size, frequency = 0, np.empty(2)
    for k in range(len(bounds) - 1):
        ones, called = 0, 0
        for i in range(bounds[k], bounds[k + 1]):
            for side in range(2):
                ones += alleles[i, side] == 1
                called += alleles[i, side] >= 0
        frequency[1] = (ones + 0.5) / (called + 1)
        frequency[0] = 1 - frequency[1]
        for i in range(bounds[k], bounds[k + 1]):
            start, stop = old_first[i], old_first[i + 1]
            threshold = _pruning_threshold(old_weights, start, stop) if stop - start > 1 else 0.0
            ways = _WAYS[int(phased), alleles[i, 0] + 1, alleles[i, 1] + 1]
            n_kept, total = 0, 0.0
            for e in range(start, stop):
                if old_weights[e] < threshold or n_kept == MAX_PAIRS:
                    continue
                n_kept += 1
                # Without phase, extending two equal haplotypes by (0, 1) or by (1, 0) gives the
                # same pair. So it is listed once, with twice the weight.
                mirrored = (not phased) & (old_pairs[e, 0] == old_pairs[e, 1])
                remaining = ways & ~(4 * mirrored)
                while remaining:
                    way = _LOWEST_BIT[remaining]
                    remaining &= remaining - 1
                    a, b = way >> 1, way & 1
                    pairs[size, 0] = old_pairs[e, 0] | (a << snp)
                    pairs[size, 1] = old_pairs[e, 1] | (b << snp)
                    priors[size, 0] = old_frequencies[e, 0] * frequency[a]
                    priors[size, 1] = old_frequencies[e, 1] * frequency[b]
                    weights[size] = old_weights[e] * frequency[a] * frequency[b]
                    weights[size] *= 1 + (mirrored & (a != b))
                    total += weights[size]
                    size += 1
            first[i + 1] = size
            for e in range(first[i], size):
                weights[e] /= total


@jit
def _tally(
    counts: np.ndarray, pairs: np.ndarray, weights: np.ndarray, start: int, stop: int, sign: float
) -> None:
    """Add the weights of the pairs ``start:stop`` to their haplotypes' `counts`, times `sign`."""
    for e in range(start, stop):
        counts[pairs[e, 0]] += sign * weights[e]
        counts[pairs[e, 1]] += sign * weights[e]


@jit
def _reweigh(
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    phased: bool,
    bounds: np.ndarray,
    n_sweeps: int,
    counts: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Run EM sweeps, then replace each haplotype's prior by its estimated frequency.

    A sample's pairs are weighted by the counts of the other samples alone. With its own counts left
    in, any rare phase would confirm itself.
    """
    first, pairs, weights, priors = state
    pooling = POOLED_COUNT / (2 * bounds[-1])
    _tally(pooled, pairs, weights, first[0], first[-1], 1.0)
    for k in range(len(bounds) - 1):
        start, stop = first[bounds[k]], first[bounds[k + 1]]
        _tally(counts, pairs, weights, start, stop, 1.0)
        scale = 1.0 / (2 * (bounds[k + 1] - bounds[k] - 1) + POOLED_COUNT + NOVEL_COUNT)
        for sweep in range(n_sweeps):
            is_last = sweep == n_sweeps - 1
            for i in range(bounds[k], bounds[k + 1]):
                if first[i + 1] - first[i] == 1:
                    e = first[i]
                    for side in range(2 * is_last):
                        own = 1 + (pairs[e, 0] == pairs[e, 1])
                        seen = (
                            counts[pairs[e, side]] - own + pooling * (pooled[pairs[e, side]] - own)
                        )
                        priors[e, side] = (max(seen, 0.0) + NOVEL_COUNT * priors[e, side]) * scale
                    continue
                _tally(counts, pairs, weights, first[i], first[i + 1], -1.0)
                _tally(pooled, pairs, weights, first[i], first[i + 1], -1.0)
                total = 0.0
                for e in range(first[i], first[i + 1]):
                    weight = 1.0 if phased or pairs[e, 0] == pairs[e, 1] else 2.0
                    for side in range(2):
                        seen = counts[pairs[e, side]] + pooling * pooled[pairs[e, side]]
                        frequency = (max(seen, 0.0) + NOVEL_COUNT * priors[e, side]) * scale
                        weight *= frequency
                        if is_last:
                            priors[e, side] = frequency
                    weights[e] = weight
                    total += weight
                for e in range(first[i], first[i + 1]):
                    weights[e] /= total
                _tally(counts, pairs, weights, first[i], first[i + 1], 1.0)
                _tally(pooled, pairs, weights, first[i], first[i + 1], 1.0)
        for e in range(start, stop):
            counts[pairs[e, 0]] = counts[pairs[e, 1]] = 0.0
    for e in range(first[-1]):
        pooled[pairs[e, 0]] = pooled[pairs[e, 1]] = 0.0


@jit
def likely_pairs(
    alleles: np.ndarray, phased: bool, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (first, pairs, weights) for alleles of shape (n_snps, n_samples, 2).

    Population k holds the samples ``bounds[k]:bounds[k + 1]``.
    """
    n_snps, n_samples, _ = alleles.shape
    capacity = 4 * MAX_PAIRS * n_samples
    first = np.zeros((2, n_samples + 1), np.int64)
    pairs = np.empty((2, capacity, 2), np.uint32)
    weights = np.empty((2, capacity))
    priors = np.empty((2, capacity, 2))
    for i in range(n_samples):
        first[0, i + 1] = i + 1
        pairs[0, i, 0] = pairs[0, i, 1] = 0
        weights[0, i] = priors[0, i, 0] = priors[0, i, 1] = 1.0
    old = (first[0], pairs[0], weights[0], priors[0])
    new = (first[1], pairs[1], weights[1], priors[1])
    counts, pooled = np.zeros(1 << n_snps), np.zeros(1 << n_snps)
    for snp in range(n_snps):
        _extend(alleles[snp], phased, snp, bounds, old, new)
        if (n_snps - snp) % 2 == 1 and snp > 0:
            _reweigh(new, phased, bounds, 3 if snp == n_snps - 1 else 2, counts, pooled)
        old, new = new, old
    return old[0], old[1], old[2]


@jit
def count_pairs(
    first: np.ndarray, pairs: np.ndarray, weights: np.ndarray, bounds: np.ndarray, n_snps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the population, code and expected count of each distinct haplotype."""
    table = np.zeros(1 << n_snps)
    populations = np.empty(2 * first[-1], np.int64)
    codes = np.empty(2 * first[-1], np.uint32)
    counts = np.empty(2 * first[-1])
    size = 0
    for k in range(len(bounds) - 1):
        start, stop = first[bounds[k]], first[bounds[k + 1]]
        _tally(table, pairs, weights, start, stop, 1.0)
        for e in range(start, stop):
            for side in range(2):
                code = pairs[e, side]
                if table[code] > 0.0:
                    populations[size], codes[size], counts[size] = k, code, table[code]
                    table[code] = 0.0
                    size += 1
    return populations[:size], codes[:size], counts[:size]


@jit
def likeliest_pairs(first: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the first haplotype of each sample's likeliest pair."""
    codes = np.empty(len(first) - 1, np.uint32)
    for i in range(len(codes)):
        best = first[i]
        for e in range(first[i], first[i + 1]):
            if weights[e] > weights[best]:
                best = e
        codes[i] = pairs[best, 0]
    return codes
