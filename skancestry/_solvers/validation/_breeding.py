"""Breed crosses from references, with their true shares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import DenseMatrix, Matrix, PackedMatrix, concatenate
from skancestry._solvers.genome._trees import TREES
from skancestry._solvers.phasing._blocks import estimate_phase

# The kind of cross that has five generations of free mixing.
DEEP = "deep"
# The crosses for tuning, training and comparing. The deep ones keep a model that assumes three
# generations from winning by that alone, and fill the gaps between the few shares that trees give.
KINDS_OF_CROSS = (*TREES, DEEP, DEEP, DEEP)
# A deep cross has this many ancestors, five generations back.
_DEEP_ANCESTORS = 32
# A deep cross draws its ancestors from at most this many populations.
_MAX_DEEP_POPULATIONS = 16
# The prefix of the kinds of cross that are old mixtures, as in "old30".
OLD = "old"
# An old mixture has at most this many source populations.
_MAX_OLD_POPULATIONS = 4
# Each of its populations contributes the haplotypes of this many references.
_OLD_ANCESTORS_EACH = 16


@dataclass(frozen=True)
class OldMixture:
    """A descendant of ``populations`` that mixed in these ``shares``, ``generations`` ago."""

    populations: np.ndarray
    shares: np.ndarray
    generations: float


@dataclass(frozen=True)
class Crosses:
    """The offspring, the shares that they inherited, and the shares of their pedigrees.

    ``ancestry``, (n_samples, 2, n_snps), is the population of each allele, where it was asked for.
    """

    matrix: Matrix
    shares: np.ndarray
    pedigree_shares: np.ndarray
    ancestry: np.ndarray | None = None


def random_pedigrees(
    kinds: Sequence[str], populations: np.ndarray, rng: np.random.Generator
) -> list[Any]:
    """Draw a pedigree of each of ``kinds``, with ancestors from ``populations``.

    A kind is a string of letters such as those of `TREES`, or `DEEP` for five generations of
    free mixing. Letters are distinct populations as far as there are enough of them. `OLD` and a
    number, as in ``"old30"``, gives an `OldMixture` of that many generations.
    """
    pedigrees: list[Any] = []
    for kind in kinds:
        order = rng.permutation(populations)
        if kind == DEEP:
            count = rng.integers(min(2, len(order)), min(_MAX_DEEP_POPULATIONS, len(order)) + 1)
            weights = rng.dirichlet(np.ones(count))
            pedigrees.append(rng.choice(order[:count], _DEEP_ANCESTORS, p=weights))
        elif kind.startswith(OLD):
            mixed = order[: rng.integers(2, _MAX_OLD_POPULATIONS + 1)]
            shares = rng.dirichlet(np.ones(len(mixed)))
            pedigrees.append(OldMixture(mixed, shares, float(kind.removeprefix(OLD))))
        else:
            letters = sorted(set(kind))
            pedigrees.append(order[[letters.index(letter) % len(order) for letter in kind]])
    return pedigrees


def with_phase(
    X: Matrix, Y: np.ndarray, genetic_map: GeneticMap, rng: np.random.Generator
) -> Matrix:
    """Return X with a phase estimated within blocks, if it holds mapped, unphased genotypes.

    Any other X is returned as it is, loaded into memory.
    """
    X = X.load()
    if X.is_phased or not genetic_map.names or not _holds_genotypes(X):
        return X
    return PackedMatrix.from_haplotypes(
        estimate_phase(X.calls(), Y.argmax(axis=1), genetic_map, rng)
    )


def breed(
    X: Matrix,
    Y: np.ndarray,
    pedigrees: Sequence[np.ndarray | OldMixture],
    rng: np.random.Generator,
    genetic_map: GeneticMap | None = None,
    *,
    with_ancestry: bool = False,
) -> Crosses:
    """Breed one offspring per pedigree, which lists the populations of its 2, 4, 8, ... ancestors.

    An ancestor is a row of X whose main population is the one named. Phased X gives phased
    offspring. Unphased X passes on an allele drawn SNP by SNP, which scrambles haplotypes: call
    `with_phase` first where they matter. Rows that are not genotypes are mixed convexly.
    """
    X = X.load()
    main = Y.argmax(axis=1)
    members = [np.flatnonzero(main == k) for k in range(Y.shape[1])]
    ancestors = [_draw_ancestors(pedigree, members, rng) for pedigree in pedigrees]
    pedigree_shares = np.array([np.average(Y[rows], 0, parts) for rows, parts in ancestors])
    if not _holds_genotypes(X):
        weights = np.array([np.bincount(rows, parts, len(Y)) for rows, parts in ancestors])
        sums, called = X.group_sums(weights.T)
        mixed = np.divide(sums, called, out=np.full_like(sums, np.nan), where=called > 0)
        return Crosses(DenseMatrix(mixed.T.copy()), pedigree_shares, pedigree_shares)
    meiosis = _Meiosis(genetic_map or GeneticMap.from_variants(None, X.shape[1]), rng)
    offspring = []
    shares = []
    ancestry = []
    for pedigree, (rows, parts) in zip(pedigrees, ancestors):
        forebears = X.take(rows=rows)
        coins = None if X.is_phased else rng.integers(2, size=forebears.shape, dtype=bool)
        if isinstance(pedigree, OldMixture):
            origins = meiosis.old_origins(parts, pedigree.generations)
        else:
            origins = meiosis.origins(len(rows))
        child = PackedMatrix.from_haplotypes(_inherited_alleles(forebears, origins, coins)[None])
        offspring.append(child if X.is_phased else child.without_phase())
        shares.append(np.bincount(origins.ravel() >> 1, minlength=len(rows)) @ Y[rows])
        if with_ancestry:
            ancestry.append(main[rows].astype(np.int16)[origins >> 1])
    return Crosses(
        concatenate(offspring),
        np.array(shares) / (2 * X.shape[1]),
        pedigree_shares,
        np.array(ancestry) if with_ancestry else None,
    )


def _holds_genotypes(X: Matrix) -> bool:
    """Return whether X holds calls, or imputed dosages that are mostly close to calls."""
    if not isinstance(X, DenseMatrix):
        return True
    return X.is_dosage and bool((np.abs(X.values - np.rint(X.values)) > 0.25).mean() < 0.1)


def _draw_ancestors(
    pedigree: np.ndarray | OldMixture, members: list[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a pedigree's ancestors, and return their rows and their relative contributions.

    The rows are distinct as far as a population has enough references.
    """
    if isinstance(pedigree, OldMixture):
        populations = np.repeat(pedigree.populations, _OLD_ANCESTORS_EACH)
        parts = np.repeat(pedigree.shares, _OLD_ANCESTORS_EACH)
    else:
        populations = np.asarray(pedigree)
        parts = np.ones(len(pedigree))
    rows = np.empty(len(populations), int)
    for population in np.unique(populations):
        slots = populations == population
        drawn = rng.choice(members[population], min(slots.sum(), len(members[population])), False)
        rows[slots] = np.resize(drawn, slots.sum())
    return rows, parts


class _Meiosis:
    """Crossovers as a Poisson process along the map; each unmapped SNP assorts freely."""

    def __init__(self, genetic_map: GeneticMap, rng: np.random.Generator) -> None:
        self.rng = rng
        chromosomes = genetic_map.chromosome_columns()
        order = np.concatenate([*chromosomes, genetic_map.unmapped])
        codes = genetic_map.chromosomes[order]
        is_start = (np.diff(codes, prepend=-2) != 0) | (codes < 0)
        self.starts = np.flatnonzero(is_start)
        gaps = np.where(is_start, 0, np.diff(genetic_map.cm[order], prepend=0))
        self.morgans = np.cumsum(gaps) / 100
        self.place = np.argsort(order)

    def origins(self, n_ancestors: int) -> np.ndarray:
        """Return the ancestral haplotype of each of the offspring's alleles, (2, n_snps)."""
        sizes = n_ancestors >> np.arange(n_ancestors.bit_length() - 1)
        generations = [self._switches(n_gametes) for n_gametes in sizes]
        # Nothing changes between crossovers, so only the SNPs at which one falls are followed.
        edges = np.unique(np.concatenate([sites for _, sites in generations] + [self.starts]))
        lines = np.arange(2 * n_ancestors)[:, None]
        for n_gametes, (gametes, sites) in zip(sizes, generations):
            switches = np.zeros((n_gametes, len(edges)), bool)
            np.logical_xor.at(switches, (gametes, np.searchsorted(edges, sites)), True)
            lines = np.where(np.logical_xor.accumulate(switches, axis=1), lines[1::2], lines[::2])
        return self._spread(lines, edges)

    def old_origins(self, parts: np.ndarray, generations: float) -> np.ndarray:
        """Return the ancestral haplotype of each allele after `generations` of random mating.

        `parts` are the ancestors' relative contributions.
        """
        chances = np.repeat(parts, 2) / (2 * parts.sum())
        copies = []
        for _ in range(2):
            edges = np.union1d(self.starts, self._crossovers(generations))
            copies.append(self._spread(self.rng.choice(len(chances), len(edges), p=chances), edges))
        return np.array(copies)

    def _switches(self, n_gametes: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw where `n_gametes` gametes change strand; return each change's gamete and SNP."""
        gametes, starts = np.nonzero(self.rng.integers(2, size=(n_gametes, len(self.starts))))
        sites = self._crossovers(n_gametes)
        crossing = self.rng.integers(n_gametes, size=len(sites))
        return np.append(gametes, crossing), np.append(self.starts[starts], sites)

    def _crossovers(self, n_meioses: float) -> np.ndarray:
        count = self.rng.poisson(self.morgans[-1] * n_meioses)
        return np.searchsorted(self.morgans, self.rng.uniform(0, self.morgans[-1], count))

    def _spread(self, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Expand values by stretch, each starting at one of `edges`, to values by column."""
        lengths = np.diff(edges, append=len(self.morgans))
        return np.repeat(values, lengths, axis=-1).take(self.place, axis=-1)


def _inherited_alleles(X: Matrix, origins: np.ndarray, coins: np.ndarray | None) -> np.ndarray:
    """The alleles, (2, n_snps), of the haplotypes of X that `origins` names at each SNP.

    Without a phase, `coins` says for each call whether its first copy has the counted allele.
    """
    snps = np.arange(X.shape[1])
    if coins is None:
        return X.haplotypes().take(origins * len(snps) + snps)
    places = (origins >> 1) * len(snps) + snps
    calls = X.calls().take(places)
    is_second_copy = (origins & 1).astype(bool)
    return (calls >> 1) + ((calls == 1) & (coins.take(places) ^ is_second_copy))
