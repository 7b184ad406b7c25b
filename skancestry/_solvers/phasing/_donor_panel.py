"""The reference haplotypes that a sample is phased against, and copies from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from skancestry._kernels import Matrix, PackedMatrix, concatenate, record
from skancestry._kernels._vectors import LANES
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import CHROMOSOME_GAP, Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.phasing._lanes import WORD, n_words

# Stored haplotypes are "dealt": they are cut into stretches of this many cM, and each stretch's
# rows are shuffled, so that no row is one animal's genome. The length exceeds most haplotypes that
# unrelated animals share, and is about a hundredth of a genome.
DEALT_CM = 20.0


@record
@dataclass(frozen=True, eq=False)
class DonorPanel:
    """Packed reference haplotypes, ordered by population.

    ``bits`` has a little-endian row for each haplotype, and population k has ``sizes[k]`` rows.
    """

    bits: np.ndarray
    sizes: np.ndarray
    n_sites: int

    def __post_init__(self) -> None:
        # The loops do not check bounds, and the arrays may come from a model file.
        if self.bits.shape != (self.sizes.sum(), -(-self.n_sites // 8)) or self.sizes.min() < 0:
            raise ValueError("The donors' bits do not fit their numbers.")

    @classmethod
    def pack(cls, haplotypes: Iterable[np.ndarray]) -> DonorPanel:
        """Pack each population's alleles, which have the shape (n_haplotypes, n_sites)."""
        parts = []
        for alleles in haplotypes:
            parts.append(np.packbits(alleles, axis=1, bitorder="little"))
        return cls(np.concatenate(parts), np.array([*map(len, parts)]), alleles.shape[1])

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each population's rows start, and where the last one's end."""
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def words(self) -> np.ndarray:
        """The bits in the order of `SiteLanes`: uint32 of shape (n_haplotypes, n_words, LANES)."""
        padded = np.zeros((len(self.bits), n_words(self.n_sites) * LANES * WORD // 8), np.uint8)
        padded[:, : self.bits.shape[1]] = self.bits
        return np.ascontiguousarray(padded.view("<u4").reshape(len(padded), LANES, -1).mT)

    def with_words(self, words: np.ndarray) -> DonorPanel:
        """Return a copy of the panel with other alleles, which are laid out as in `words`."""
        bits = np.ascontiguousarray(words.mT, "<u4").reshape(len(words), -1).view(np.uint8)
        return DonorPanel(bits[:, : self.bits.shape[1]].copy(), self.sizes, self.n_sites)

    def rows(self, populations: np.ndarray) -> np.ndarray:
        """These populations' rows, in their order."""
        return np.concatenate([np.arange(*self.bounds[k : k + 2]) for k in populations])

    def alleles(self, population: int) -> np.ndarray:
        """Unpack one population's haplotypes, as uint8 of shape (n_haplotypes, n_sites)."""
        own = self.bits[self.bounds[population] : self.bounds[population + 1]]
        return np.unpackbits(own, axis=1, count=self.n_sites, bitorder="little")

    def as_matrix(self) -> Matrix:
        """Return the donors as phased genotypes, pairing each two consecutive rows."""
        pairs = (self.alleles(k).reshape(-1, 2, self.n_sites) for k in range(len(self.sizes)))
        return concatenate([PackedMatrix.from_haplotypes(each.view(np.int8)) for each in pairs])

    def dealt(self, places: np.ndarray, rng: np.random.Generator) -> DonorPanel:
        """Shuffle each population's rows within each stretch, so that no row is one animal's.

        Everything that a model stores must be cut at the same places. Any haplotype that spans a
        cut would show which two stretches belong together.
        """
        populations = range(len(self.sizes))
        stretches = dealt_stretches(places)
        return DonorPanel.pack(deal(self.alleles(k), stretches, rng) for k in populations)


@dataclass(frozen=True)
class DealtPanel(Panel):
    """A panel whose rows are dealt haplotypes, and so belong to no family."""

    whole: Panel

    @classmethod
    def of(cls, whole: Panel, dealt: DonorPanel) -> DealtPanel:
        """Build the panel of `dealt`, whose source `whole` holds purebreds sorted by population."""
        families = Families.unrelated(len(whole.Y))
        return cls(dealt.as_matrix(), whole.Y, families, whole.genetic_map, whole.windows, whole)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The allele frequencies of the original references, with relatives down-weighted."""
        return self.whole.frequencies


def window_places(windows: Windows) -> np.ndarray:
    """Give each SNP the position of its window's first SNP, so that dealing splits no window."""
    return windows.places[windows.bounds[windows.of_snps]]


def dealt_stretches(places: np.ndarray) -> np.ndarray:
    """Return the number of each SNP's stretch, given its position in `Windows.places`.

    Within a stretch, a dealt donor is one real haplotype.
    """
    opens = np.diff(places, prepend=-np.inf) > CHROMOSOME_GAP / 2
    cells = (places - places[opens][opens.cumsum() - 1]) // DEALT_CM
    return np.cumsum(opens | (np.diff(cells, prepend=0) != 0))


def deal(rows: np.ndarray, stretches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sort the rows by a randomly keyed hash of their alleles, separately within each stretch.

    The order depends on the stretch's content alone, so that knowing the seed does not undo it.
    """
    edges = np.flatnonzero(np.diff(stretches, prepend=-1, append=np.inf))
    keys = rng.integers(1 << 32, size=len(stretches), dtype=np.uint32)
    orders = np.argsort(np.add.reduceat(rows * keys, edges[:-1], axis=1, dtype=np.uint32), axis=0)
    return np.hstack([rows[order, slice(*ends)] for order, ends in zip(orders.T, pairwise(edges))])
