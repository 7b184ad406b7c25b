"""Simulate related populations with linkage."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._seeds import generator
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._genotypes._genetic_map import BASES_PER_CM
from skancestry._kernels import Matrix, PackedMatrix, concatenate
from skancestry.datasets._mosaics import Mosaics

# The number of haplotypes in each block's ancestral pool.
_ANCESTRAL_HAPLOTYPES = 24
# The probability that an allele differs from that of its ancestral haplotype.
_MUTATION_RATE = 0.002
# The probability that a chromosome keeps its quantile from one block to the next, which creates LD
# between blocks.
_CARRY_OVER = 0.6
# The generations since a breed's founders. Their haplotypes then survive in stretches of about 7
# cM.
_GENERATIONS = 15


def make_panel(
    n_populations: int = 8,
    n_per_population: Any = 20,
    n_snps: int = 2000,
    *,
    n_chromosomes: int = 20,
    chromosome_cm: float = 80.0,
    block_cm: float = 4.0,
    fst: float = 0.15,
    relatedness: float = 0.4,
    n_founders: int | None = None,
    family_size: Any = 1,
    full_sibs: bool = False,
    inbreeding: float = 0.0,
    missing_rate: float = 0.0,
    phased: bool = False,
    random_state: Any = 0,
) -> Genotypes:
    """Simulate purebreds of related populations, sorted by population.

    The genome is cut into blocks, each with a pool of ancestral haplotypes. Their frequencies
    drift first in about ``sqrt(n_populations)`` clades and then in each population. A
    chromosome draws one haplotype per block, correlated with its draw in the block before.

    Parameters
    ----------
    n_populations : int
        They are called ``breed1``, ``breed2`` and so on, padded with zeros.
    n_per_population : int or sequence of int
    n_snps, n_chromosomes : int
    chromosome_cm, block_cm : float
        The lengths of a chromosome and of a block, at 1 cM a megabase.
    fst : float
        The expected Fst between populations of different clades.
    relatedness : float
        The part of a population's drift that it shares with its clade, from 0 to below 1.
    n_founders : int, optional
        Each population descends from this many animals, 15 generations ago, as a closed breed
        does. Its members then share long haplotypes, which tell more than allele frequencies.
        That adds about ``1 / (2 * n_founders)`` to ``fst``.
    family_size : int or sequence of int
        Each population's animals come in consecutive families of this size.
    full_sibs : bool
        Whether a family is a litter. By default it shares only its sire.
    inbreeding : float
        The part of each genome in runs of homozygosity; 1 gives inbred lines.
    missing_rate : float
    phased : bool
        Whether to keep the phase.
    random_state : int, RandomState, Generator or None

    Examples
    --------
    >>> make_panel(3, 10, 500)
    <Genotypes: 30 samples, 500 SNPs>
    """
    if not (0 < fst < 1 and 0 <= relatedness < 1 and 0 <= missing_rate < 1):
        raise ValueError("fst must lie in (0, 1), and relatedness and missing_rate in [0, 1).")
    sizes = np.broadcast_to(n_per_population, n_populations)
    if min(n_populations, n_snps, n_chromosomes, *sizes) < 1 or min(chromosome_cm, block_cm) <= 0:
        raise ValueError("The numbers and lengths of a simulated panel must be positive.")
    family_sizes = np.broadcast_to(family_size, n_populations)
    if not 0 <= inbreeding <= 1 or min(*family_sizes, 1 if n_founders is None else n_founders) < 1:
        raise ValueError(
            "inbreeding must lie in [0, 1], and family_size and n_founders be 1 or more."
        )
    rng = generator(random_state)
    variants = _make_variants(n_snps, n_chromosomes, chromosome_cm, rng)
    block = variants.groupby(["chromosome", variants["cm"] // block_cm], sort=False).ngroup()
    blocks = block.to_numpy()
    opens_chromosome = ~variants["chromosome"][~block.duplicated()].duplicated().to_numpy()
    pool = rng.random((_ANCESTRAL_HAPLOTYPES, n_snps)) < rng.uniform(0.1, 0.9, n_snps)

    ancestral = np.full((len(opens_chromosome), _ANCESTRAL_HAPLOTYPES), 1 / _ANCESTRAL_HAPLOTYPES)
    n_clades = max(2, round(n_populations**0.5))
    clades = [_drift(ancestral, fst * relatedness, rng) for _ in range(n_clades)]
    own_drift = 1 - (1 - fst) / (1 - fst * relatedness)
    mosaics = Mosaics(GeneticMap.from_variants(variants, n_snps), rng)

    def unrelated(frequencies: np.ndarray, count: int) -> Iterator[np.ndarray]:
        drawn = _draw_haplotypes(frequencies, opens_chromosome, 2 * count, rng)
        for copies in np.split(drawn, count):
            alleles = pool[copies[:, blocks], np.arange(n_snps)].view(np.int8)
            alleles.ravel()[_rare_places(alleles.size, _MUTATION_RATE, rng)] ^= 1
            yield alleles

    def descendants(founders: np.ndarray, count: int) -> Iterator[np.ndarray]:
        for _ in range(count):
            yield np.stack([mosaics.draw(founders, _GENERATIONS) for _ in range(2)])

    parts: list[Matrix] = []
    for population, (size, n_sibs) in enumerate(zip(sizes, family_sizes)):
        frequencies = _drift(clades[population * n_clades // n_populations], own_drift, rng)
        animals = unrelated(frequencies, n_founders or size)
        if n_founders:
            animals = descendants(np.concatenate(list(animals)), size)
        while family := list(islice(animals, n_sibs)):
            for animal in mosaics.as_sibs(np.array(family), full_sibs):
                alleles = mosaics.inbred(animal, inbreeding) if inbreeding else animal
                alleles[:, _rare_places(n_snps, missing_rate, rng)] = -1
                parts.append(PackedMatrix.from_haplotypes(alleles[None]))
    matrix = concatenate(parts)
    return Genotypes(
        matrix if phased else matrix.without_phase(),
        samples=numbered("reference", sizes.sum()),
        variants=variants,
        labels=np.repeat(numbered("breed", n_populations), sizes),
    )


def numbered(prefix: str, count: int) -> list[str]:
    """Return `count` numbered names, padded with zeros so that they sort in order."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _make_variants(
    n_snps: int, n_chromosomes: int, chromosome_cm: float, rng: np.random.Generator
) -> pd.DataFrame:
    chromosomes = np.arange(n_snps) * min(n_chromosomes, n_snps) // n_snps
    draws = rng.integers(1, max(2, int(chromosome_cm * BASES_PER_CM)), n_snps)
    # Adding the rank keeps the positions of a chromosome distinct.
    rank = np.arange(n_snps) - np.searchsorted(chromosomes, chromosomes)
    positions = draws[np.lexsort((draws, chromosomes))] + rank
    alleles = np.array([["G", "A"], ["C", "T"], ["C", "A"], ["G", "T"]])[
        rng.integers(4, size=n_snps)
    ]
    return pd.DataFrame(
        {
            "chromosome": (chromosomes + 1).astype(str),
            "id": numbered("snp", n_snps),
            "position": positions,
            "cm": positions / BASES_PER_CM,
            "counted": alleles[:, 0],
            "other": alleles[:, 1],
        }
    )


def _drift(frequencies: np.ndarray, fst: float, rng: np.random.Generator) -> np.ndarray:
    """A Dirichlet draw about each block's frequencies, with that Fst."""
    if fst == 0:
        return frequencies
    weights = rng.gamma(frequencies * (1 - fst) / fst) + 1e-300 * frequencies
    return weights / weights.sum(axis=1, keepdims=True)


def _draw_haplotypes(
    frequencies: np.ndarray, opens_chromosome: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw each block's haplotype by inverse sampling, often at the previous block's quantile."""
    n_blocks = len(frequencies)
    redrawn = opens_chromosome | (rng.random((count, n_blocks)) > _CARRY_OVER)
    latest = np.maximum.accumulate(np.where(redrawn, np.arange(n_blocks), 0), axis=1)
    quantiles = np.take_along_axis(rng.random((count, n_blocks)), latest, axis=1)
    return (quantiles[:, :, None] > np.cumsum(frequencies, axis=1)[:, :-1]).sum(axis=2)


def _rare_places(size: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(size, rng.binomial(size, rate), replace=False)
