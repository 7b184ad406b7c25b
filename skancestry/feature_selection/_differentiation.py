"""Hudson's Fst at each SNP, over all populations and between two."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._means import population_means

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
        """Fst at each SNP: the sum over all pairs of the numerators, over that of denominators."""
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
    """Return a mask of ``n_snps`` eligible SNPs, each the best left for the neediest pair.

    That is the pair with the least Fst summed over the SNPs chosen so far, times the number of
    turns that it has had. Without the turns, a pair that no SNP separates would take them all.
    """
    first, second = np.triu_indices(len(fst.frequencies), 1)
    separation = np.zeros(len(first))
    turns = np.ones(len(first))
    free = eligible.copy()

    def best_first(pair: int) -> Iterator[int]:
        # A short list at a time, as a full ranking for every pair would not fit in memory.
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
