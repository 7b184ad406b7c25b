"""Hudson's Fst at each SNP, over all populations and between two."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._means import population_means

# Each pair of populations keeps a shortlist of this many of its best SNPs at a time.
_CANDIDATES = 64


class Differentiation:
    """The populations' allele frequencies and their sampling variances, each (b, p).

    Both are NaN where a population has no call.
    """

    def __init__(self, X: Matrix, Y: np.ndarray) -> None:
        self.frequencies, self.noise = np.empty((2, Y.shape[1], X.shape[1]), np.float32)
        for columns, block in X.column_blocks():
            means = population_means(block, Y)
            frequencies = np.clip((means.center + means.deviations.T) / 2, 0, 1)
            n_alleles = 2 * block.group_sums(Y)[1].T
            frequencies[n_alleles == 0] = np.nan
            self.frequencies[:, columns] = frequencies
            self.noise[:, columns] = frequencies * (1 - frequencies) / np.maximum(n_alleles - 1, 1)

    def overall(self) -> np.ndarray:
        """Return each SNP's Fst, with its numerator and denominator summed over all pairs."""
        count = np.isfinite(self.frequencies).sum(axis=0)
        total = np.nansum(self.frequencies, axis=0, dtype=float)
        squares = np.nansum(np.square(self.frequencies, dtype=float), axis=0)
        between = count * squares - total**2 - (count - 1) * np.nansum(self.noise, axis=0)
        return _ratio(between, (count - 1) * total - total**2 + squares)

    def between(
        self, first: int | np.ndarray, second: int | np.ndarray, snps: int | slice
    ) -> np.ndarray:
        """Fst of one pair at many SNPs, or of many pairs at one SNP."""
        one = self.frequencies[first, snps]
        other = self.frequencies[second, snps]
        between = (one - other) ** 2 - self.noise[first, snps] - self.noise[second, snps]
        return _ratio(between, one + other - 2 * one * other)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, np.zeros_like(numerator), where=denominator > 1e-7)


def balanced_choice(fst: Differentiation, eligible: np.ndarray, n_snps: int) -> np.ndarray:
    """Choose ``n_snps`` eligible SNPs greedily, each the best left for the least separated pair.

    A pair's separation is its Fst summed over the SNPs chosen so far, times the number of turns
    that it has had. Without the turns, a pair that no SNP separates would take them all. Returns a
    mask.
    """
    first, second = np.triu_indices(len(fst.frequencies), 1)
    separation = np.zeros(len(first))
    turns = np.ones(len(first))
    free = eligible.copy()

    def best_first(pair: int) -> Iterator[int]:
        # Rank a short list at a time, since a full ranking for every pair would not fit in memory.
        while True:
            yield from filter(free.__getitem__, shortlist(pair))

    def shortlist(pair: int) -> np.ndarray:
        scores = np.where(free, fst.between(first[pair], second[pair], slice(None)), -np.inf)
        top = np.argpartition(-scores, min(_CANDIDATES, len(scores)) - 1)[:_CANDIDATES]
        return top[np.lexsort((top, -scores[top]))]

    queues = [best_first(pair) for pair in range(len(first))]
    for _ in range(n_snps):
        pair = int(np.argmin((separation + 1e-9) * turns))
        snp = next(queues[pair])
        free[snp] = False
        separation += np.maximum(fst.between(first, second, snp), 0)
        turns[pair] += 1
    return eligible & ~free
