"""Where the SNPs lie, for the models that use linkage."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes._map_checks import BASES_PER_CM as BASES_PER_CM
from skancestry._genotypes._map_checks import centimorgans, is_crowded, why_no_map
from skancestry._kernels import record

# The chromosome code of a SNP without a position.
UNMAPPED = -1


@record
@dataclass(frozen=True, eq=False)
class GeneticMap:
    """Each SNP's chromosome, its position in cM, and its position in base pairs.

    ``chromosomes`` holds indices into ``names``, or `UNMAPPED`.
    """

    chromosomes: np.ndarray
    cm: np.ndarray
    positions: np.ndarray
    names: list[str]

    @classmethod
    def build(cls, chromosomes: Any, positions: Any, cm: Any = None) -> GeneticMap:
        """Build a map. Chromosome 0 is unmapped, and one without cM gets 1 cM per megabase."""
        labels = pd.Series(np.asarray(chromosomes)).astype(str)
        bases = np.nan_to_num(np.asarray(positions, dtype=float))
        given = np.zeros(len(bases)) if cm is None else np.nan_to_num(np.asarray(cm, dtype=float))
        distances = centimorgans(pd.factorize(labels)[0], bases, given)
        placed = (bases > 0) | (distances != 0)
        # Position 0 means unknown, except at the first SNP of a chromosome that is counted from 0.
        placed |= ~labels.duplicated() & pd.Series(placed).groupby(labels).transform("any")
        codes, names = pd.factorize(
            labels.where(placed & (bases >= 0) & ~labels.isin(["0", "0.0"]))
        )
        return cls(codes.astype(np.int32), distances, bases.astype(np.int64), list(names))

    @classmethod
    def from_variants(cls, variants: pd.DataFrame | None, n_snps: int) -> GeneticMap:
        """The map of a variant table; without one, all ``n_snps`` are unmapped."""
        if variants is None:
            return cls(
                np.full(n_snps, UNMAPPED, "i4"), np.zeros(n_snps), np.zeros(n_snps, "i8"), []
            )
        found = cls.build(variants["chromosome"], variants["position"], variants["cm"])
        return found.checked(variants.attrs.get("map"), variants.attrs.get("made_up"))

    def checked(self, given_as: str | None = None, made_up: str | None = None) -> GeneticMap:
        """Return the map with its made-up positions unmapped.

        If the user gave the map, ``given_as`` names its source, and a made-up one is refused
        instead. ``made_up`` is a reason found in the whole file, which a subset of its SNPs may no
        longer show.
        """
        placed = np.flatnonzero(self.chromosomes != UNMAPPED)
        codes, cm = self.chromosomes[placed], self.cm[placed]
        if problem := why_no_map(codes, cm) or made_up:
            if given_as:
                raise ValueError(
                    f"The SNPs' places from {given_as} are no genetic map: {problem}. Positions "
                    "are in base pairs; without real ones, give none."
                )
            warnings.warn(
                f"The SNPs' positions are no genetic map: {problem}. They are treated as unmapped.",
                stacklevel=2,
            )
        else:
            placed = placed[is_crowded(codes, cm)]
        if not len(placed):
            return self
        chromosomes = self.chromosomes.copy()
        chromosomes[placed] = UNMAPPED
        return replace(self, chromosomes=chromosomes).take(slice(None))

    @property
    def unmapped(self) -> np.ndarray:
        """The columns that have no place."""
        return np.flatnonzero(self.chromosomes == UNMAPPED)

    def chromosome_columns(self) -> list[np.ndarray]:
        """Return the columns of each chromosome in ``names``, in map order."""
        order = np.lexsort((self.positions, self.cm, self.chromosomes))
        edges = np.searchsorted(self.chromosomes[order], np.arange(len(self.names) + 1))
        return [order[edges[k] : edges[k + 1]] for k in range(len(self.names))]

    def bases(self) -> np.ndarray:
        """The positions, made from the cM where there are none."""
        made = np.maximum(self.cm * BASES_PER_CM, 1)
        return np.where(self.positions > 0, self.positions, made).astype(np.int64)

    def length(self) -> float:
        """The cM between each chromosome's first and last SNP, summed."""
        return float(sum(np.ptp(self.cm[snps]) for snps in self.chromosome_columns()))

    def take(self, columns: Any) -> GeneticMap:
        """The map of some of the SNPs."""
        codes = self.chromosomes[columns]
        kept = np.unique(codes[codes != UNMAPPED])
        codes = np.where(codes == UNMAPPED, UNMAPPED, np.searchsorted(kept, codes)).astype(np.int32)
        names = [self.names[code] for code in kept]
        return GeneticMap(codes, self.cm[columns], self.positions[columns], names)
