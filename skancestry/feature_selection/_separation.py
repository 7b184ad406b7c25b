"""Choose SNPs greedily, so that every pair of populations is well separated.

The separation of populations k and l is ``D = sum((p_k - p_l)² / v)`` over the chosen SNPs, where v
is the variance of an allele. It is proportional to the Fisher information on a share that moves
from one of them to the other, so that share's standard error goes as ``1 / sqrt(D)``. The choice
lowers the sum of these errors over all pairs.
"""

from __future__ import annotations

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._genotypes._genetic_map import UNMAPPED
from skancestry._kernels import Matrix, spans
from skancestry._solvers.panel._frequencies import allele_frequencies

# Every pair starts with this separation, about that of two fixed differences. A pair that no SNP
# separates would otherwise outweigh all the others.
_FIRST_SEPARATION = 8.0
# This is added to an allele's variance, since wrong calls keep it from being zero.
_LEAST_VARIANCE = 1e-3
# A SNP repeats a chosen one if their squared correlation within populations is above this.
_MAX_R2 = 0.5
# It also repeats them if they crowd within so many cM of it. Otherwise a single inversion could
# take the whole panel, and a cross would be read at one place.
_NEIGHBOUR_CM = 5.0
# They crowd if they are this many times as dense there as on the whole map, and at least this many.
_CROWDING = 4
# Such a SNP keeps this part of its worth, so it is chosen only when little else is left.
_WORTH_OF_REPEAT = 0.01
# The pairs are weighed anew each time that the chosen set has grown by this part.
_GROWTH = 1 / 16
# The gains are computed for so many SNPs at a time, to bound memory.
_BLOCK = 16_384


def separating_snps(
    X: Matrix, Y: np.ndarray, weights: np.ndarray, genetic_map: GeneticMap, n_snps: int
) -> np.ndarray:
    """Return `n_snps` distinct columns of X, in the order of their choice.

    `weights` are those of the references' `Families`.
    """
    scaled = _scaled_frequencies(allele_frequencies(X, Y, weights).mean)
    separation = np.full((Y.shape[1], Y.shape[1]), _FIRST_SEPARATION)
    candidates = _Candidates(X, Y, genetic_map, n_snps)
    while (n_chosen := len(candidates.chosen)) < n_snps:
        gains = _gains(scaled, separation)
        for _ in range(min(max(int(_GROWTH * n_chosen), 1), n_snps - n_chosen)):
            snp, worth = candidates.take_best(gains)
            separation += worth * np.subtract.outer(scaled[:, snp], scaled[:, snp]) ** 2
    return np.array(candidates.chosen)


def _scaled_frequencies(frequencies: np.ndarray) -> np.ndarray:
    """Centre each SNP's frequencies, (b, p), and divide by the standard deviation of an allele.

    Its variance is taken halfway between that of a purebred and that of a mix of all populations.
    """
    mean = frequencies.mean(axis=0)
    variance = mean * (1 - mean) - frequencies.var(axis=0) / 2
    return (frequencies - mean) / np.sqrt(variance + _LEAST_VARIANCE)


def _gains(scaled: np.ndarray, separation: np.ndarray) -> np.ndarray:
    """How fast each SNP would lower the sum of the pairs' errors, up to a constant factor."""
    slopes = separation**-1.5
    np.fill_diagonal(slopes, 0)
    # A weighted sum of squared differences over pairs is a quadratic form in the graph's Laplacian.
    laplacian = (np.diag(slopes.sum(axis=1)) - slopes).astype(np.float32)
    blocks = (scaled[:, part] for part in spans(scaled.shape[1], _BLOCK))
    gains = np.concatenate([np.einsum("kj,kj->j", laplacian @ each, each) for each in blocks])
    # A positive gain keeps even a monomorphic SNP ahead of the chosen ones, whose worth is -1.
    return np.maximum(gains, np.finfo(np.float32).tiny)


class _Candidates:
    """Each SNP's ``worth``: its call rate, or far less if it repeats the ``chosen`` SNPs."""

    def __init__(self, X: Matrix, Y: np.ndarray, genetic_map: GeneticMap, n_snps: int) -> None:
        self.X, self.genetic_map = X, genetic_map
        self.populations = Y.argmax(axis=1)
        n_expected = n_snps * 2 * _NEIGHBOUR_CM / max(genetic_map.length(), _NEIGHBOUR_CM)
        self.most_neighbours = _CROWDING * max(n_expected, 1)
        self.worth = X.column_moments()[0] / len(Y)
        self.is_repeat = np.zeros(X.shape[1], bool)
        self.chosen: list[int] = []
        self.residuals = np.empty((n_snps, len(Y)), np.float32)

    def take_best(self, gains: np.ndarray) -> tuple[int, float]:
        """Choose the SNP whose gain times worth is greatest. Return it and its worth."""
        while True:
            snp = int(np.argmax(gains * self.worth))
            residuals = self._unit_residuals(snp)
            correlations = self.residuals[: len(self.chosen)] @ residuals
            repeats = (correlations**2 > _MAX_R2).any() or self._is_crowded(snp)
            if self.is_repeat[snp] or not repeats:
                break
            self.is_repeat[snp] = True
            self.worth[snp] *= _WORTH_OF_REPEAT
        worth = float(self.worth[snp])
        self.residuals[len(self.chosen)] = residuals
        self.chosen.append(snp)
        self.worth[snp] = -1
        return snp, worth

    def _is_crowded(self, snp: int) -> bool:
        chromosomes, cm = self.genetic_map.chromosomes, self.genetic_map.cm
        is_near = abs(cm[self.chosen] - cm[snp]) <= _NEIGHBOUR_CM
        n_neighbours = np.count_nonzero(is_near & (chromosomes[self.chosen] == chromosomes[snp]))
        return bool(chromosomes[snp] != UNMAPPED and n_neighbours >= self.most_neighbours)

    def _unit_residuals(self, snp: int) -> np.ndarray:
        """The dosages less their population's mean, scaled to length 1. Missing calls are 0."""
        dosages = self.X.take(columns=slice(snp, snp + 1)).to_array(np.float32)[:, 0]
        is_called = ~np.isnan(dosages)
        sums = np.bincount(self.populations, np.where(is_called, dosages, 0))
        means = sums / np.maximum(np.bincount(self.populations, is_called), 1)
        residuals = np.where(is_called, dosages - means[self.populations], 0)
        return (residuals / max(np.linalg.norm(residuals), 1e-3)).astype(np.float32)
