"""The reference panel in the form from which the chromosome models learn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._frequencies import mean_frequencies
from skancestry._solvers.panel._purebreds import purebred_members

# Allele frequencies are kept this far from 0 and 1, to allow for genotyping errors.
MIN_FREQUENCY = 1e-3
# Distances between populations use at most this many SNPs, which gives them to about a percent.
_SNPS_FOR_DISTANCES = 20_000


@dataclass(frozen=True)
class Panel:
    """References and their shares. The SNPs of ``X`` and ``genetic_map`` are in window order."""

    X: Matrix
    Y: np.ndarray
    families: Families
    genetic_map: GeneticMap
    windows: Windows

    @classmethod
    def along(
        cls, windows: Windows, X: Matrix, Y: np.ndarray, families: Families, genetic_map: GeneticMap
    ) -> Panel:
        """Build a panel from SNPs in file order, by putting them in the order of `windows`."""
        return cls(windows.ordered(X), Y, families, genetic_map.take(windows.snps), windows)

    def take(self, rows: np.ndarray) -> Panel:
        return replace(
            self, X=self.X.take(rows=rows), Y=self.Y[rows], families=self.families.take(rows)
        )

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The allele frequencies, (n_populations, n_snps) float32, with relatives down-weighted."""
        found = mean_frequencies(self.X, self.Y, self.families.weights)
        return np.clip(found, MIN_FREQUENCY, 1 - MIN_FREQUENCY, out=found)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows that are purebreds of each population."""
        return purebred_members(self.Y)

    def haplotypes(self, population: int) -> np.ndarray:
        """Return a population's phased purebreds as haplotypes, (2 n, n_snps) int8.

        A missing allele is filled in with the population's major allele.
        """
        alleles = self.X.take(rows=self.members[population]).haplotypes()
        commoner = (self.frequencies[population] > 0.5).astype(np.int8)
        return np.where(alleles < 0, commoner, alleles).reshape(-1, self.X.shape[1])

    def neighbours(self) -> np.ndarray:
        """Return a row for each population: itself, then the others from nearest to furthest."""
        distances = squared_distances(self.frequencies)
        np.fill_diagonal(distances, -np.inf)
        return np.argsort(distances, axis=1)


def squared_distances(frequencies: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances between the populations' allele frequencies.

    If there are many SNPs, an evenly spaced sample of them is used.
    """
    frequencies = frequencies[:, :: -(-frequencies.shape[1] // _SNPS_FOR_DISTANCES)]
    deviations = frequencies - frequencies.mean(axis=0)
    products = (deviations @ deviations.T).astype(float)
    return np.diag(products) + np.diag(products)[:, None] - 2 * products
