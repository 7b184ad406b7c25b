"""Correlations between SNPs that lie near each other."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import orth

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix

# Correlations are computed for this many new SNPs at a time.
_STRETCH = 256
# A ridge keeps a window with duplicate SNPs invertible. Their variance inflation factor (VIF) comes
# out near its reciprocal.
_JITTER = 1e-8


class LocalCorrelations:
    """Correlations along each chromosome, within the populations of the shares ``Y``.

    A missing call counts as its population's mean. Unmapped SNPs form one more chromosome, in
    the order of their columns.
    """

    def __init__(self, X: Matrix, Y: np.ndarray, genetic_map: GeneticMap) -> None:
        self.X, self.Y, self.basis = X, Y, orth(Y)
        self.chromosomes = [*genetic_map.chromosome_columns(), genetic_map.unmapped]
        self.degrees_of_freedom = len(Y) - self.basis.shape[1]

    def stretches(self, step: int, overlap: int) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
        """Yield overlapping runs of SNPs along each chromosome.

        Each comes as its columns, the number that it shares with the previous run, and its
        correlation matrix.
        """
        for columns in self.chromosomes:
            for start in range(0, len(columns), step):
                repeated = min(start, overlap)
                run = columns[start - repeated : start + step]
                residuals = self._unit_residuals(run)
                yield run, repeated, residuals.T @ residuals

    def _unit_residuals(self, columns: np.ndarray) -> np.ndarray:
        values = self.X.take(columns=columns).to_array()
        missing = np.isnan(values)
        values[missing] = 0
        if missing.any():
            means = (self.Y.T @ values) / np.maximum(self.Y.T @ ~missing, 1e-300)
            values[missing] = (self.Y @ means)[missing]
        residuals = values - self.basis @ (self.basis.T @ values)
        norms = np.linalg.norm(residuals, axis=0)
        varies = norms > 1e-9 * np.linalg.norm(values, axis=0)
        return residuals * (varies / np.where(varies, norms, 1))


def assign_leaders(
    correlations: LocalCorrelations, window: int, max_r2: float
) -> tuple[np.ndarray, np.ndarray]:
    """Clump the SNPs: give each the leader with the highest r² among the ``window`` before it.

    A SNP is its own leader unless that r² exceeds ``max_r2``. Also returns which SNPs are
    negatively correlated with their leader.
    """
    leaders = np.arange(correlations.X.shape[1])
    opposed = np.zeros(len(leaders), bool)
    for run, repeated, r in correlations.stretches(max(_STRETCH, window), window):
        linked = np.triu(np.tril(r**2 > max_r2 + 1e-12, -1), -window)
        linked[:repeated] = False
        leads = leaders[run] == run
        for snp in np.flatnonzero(linked.any(axis=1)):
            if len(candidates := np.flatnonzero(linked[snp] & leads)):
                best = candidates[np.abs(r[snp, candidates]).argmax()]
                leads[snp], leaders[run[snp]], opposed[run[snp]] = (
                    False,
                    run[best],
                    r[snp, best] < 0,
                )
    return leaders, opposed


def prune_by_vif(
    correlations: LocalCorrelations, window: int, max_vif: float
) -> tuple[np.ndarray, np.ndarray]:
    """In half-overlapping windows, drop the SNP of highest VIF until none exceeds ``max_vif``.

    Returns a mask of the kept SNPs, and each SNP's highest VIF in a window before any is dropped.
    """
    kept = np.ones(correlations.X.shape[1], bool)
    factors = np.ones(len(kept))
    step = -(-window // 2)
    for run, _, r in correlations.stretches(step, window - step):
        np.fill_diagonal(r, 1 + _JITTER)
        factors[run] = np.maximum(factors[run], np.diag(np.linalg.inv(r)))
        left = run[kept[run]]
        inverse = np.linalg.inv(r[np.ix_(kept[run], kept[run])])
        while inverse[(worst := np.diag(inverse).argmax()), worst] > max_vif:
            # The Schur complement is the inverse without that SNP.
            inverse -= np.outer(inverse[worst], inverse[worst] / inverse[worst, worst])
            kept[left[worst]] = False
    return kept, factors
