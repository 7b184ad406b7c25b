"""Chromosomes pieced together from others: gametes, founder mosaics and runs of homozygosity."""

from typing import Any

import numpy as np

from skancestry._estimators._seeds import generator
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._kernels import Matrix, PackedMatrix

# The rate at which an inbred animal's second copy changes its source. Runs of homozygosity then
# average 20 cM, as when parents share a great-grandparent or so.
_RUNS_PER_MORGAN = 5


class Mosaics:
    """Cuts a simulated genome, whose SNPs are in the map's order, at random places."""

    def __init__(self, genetic_map: GeneticMap, rng: np.random.Generator) -> None:
        is_start = np.diff(genetic_map.chromosomes, prepend=-2) != 0
        self.starts = np.flatnonzero(is_start)
        self.rng = rng
        self.morgans = np.cumsum(np.where(is_start, 0, np.diff(genetic_map.cm, prepend=0))) / 100

    def draw(
        self, sources: np.ndarray, per_morgan: float, chances: list[float] | None = None
    ) -> np.ndarray:
        """Return a mosaic of `sources`, whose source is redrawn `per_morgan` times per Morgan."""
        length = self.morgans[-1]
        cuts = self.rng.uniform(0, length, self.rng.poisson(per_morgan * length))
        edges = np.union1d(self.starts, np.searchsorted(self.morgans, cuts)).tolist()
        drawn = self.rng.choice(len(sources), len(edges), p=chances)
        return np.concatenate(
            [sources[k, start:stop] for k, start, stop in zip(drawn, edges, [*edges[1:], None])]
        )

    def gamete(self, parent: np.ndarray) -> np.ndarray:
        # Half of the draws keep the strand, so two per Morgan give one crossover per Morgan.
        return self.draw(parent, 2)

    def as_sibs(self, animals: np.ndarray, full_sibs: bool) -> np.ndarray:
        """Turn unrelated `animals`, (n, 2, p), into n sibs whose parents are made from them."""
        if len(animals) == 1:
            return animals
        sire, dam = animals[:2, 0], animals[:2, 1]
        return np.array(
            [[self.gamete(sire), self.gamete(dam) if full_sibs else own] for _, own in animals]
        )

    def inbred(self, animal: np.ndarray, inbreeding: float) -> np.ndarray:
        """Replace the fraction `inbreeding` of an animal's second copy by its first."""
        second = self.draw(animal, _RUNS_PER_MORGAN, [inbreeding, 1 - inbreeding])
        return np.stack([animal[0], second])


def make_pseudo_haploid(genotypes: Genotypes, *, random_state: Any = 0) -> Genotypes:
    """Call each site from one read, as for ancient DNA: a heterozygote becomes 0 or 2 at random.

    Examples
    --------
    >>> calls = np.asarray(make_pseudo_haploid(Genotypes([[0, 1, 1, 2]])))
    >>> bool(np.isin(calls, [0, 2]).all())
    True
    """
    rng = generator(random_state)
    calls = genotypes.matrix.calls()
    calls[calls == 1] = 2 * rng.integers(2, size=np.count_nonzero(calls == 1), dtype=np.int8)
    return with_matrix(genotypes, PackedMatrix.from_calls(calls))


def with_matrix(genotypes: Genotypes, matrix: Matrix) -> Genotypes:
    """Return genotypes with the same samples, SNPs and labels, but the calls of `matrix`."""
    return Genotypes(
        matrix, samples=genotypes.samples, variants=genotypes.variants, labels=genotypes.labels
    )
