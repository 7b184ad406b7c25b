"""Cut a genome into the windows that the chromosome models step through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix

# In cM. No genome is longer, so a longer map probably holds base pairs.
_MAX_MAP_LENGTH = 100_000
# The distance in cM that separates chromosomes. It exceeds any distance within one.
CHROMOSOME_GAP = 1e6
# What trees and tracts call an ancestor whose population the panel lacks.
UNKNOWN_NAME = "unexplained"


@dataclass(frozen=True)
class Windows:
    """A partition of the SNPs into windows, none of which is empty.

    Window ``w`` holds the columns ``snps[bounds[w]:bounds[w + 1]]``. ``gaps`` is the distance in cM
    from the window before, infinite at the start of a chromosome. ``places`` gives each SNP's
    position in cM on one axis, on which chromosomes lie far apart. ``table`` has each window's
    chromosome, start and end, or is None.
    """

    snps: np.ndarray
    bounds: np.ndarray
    gaps: np.ndarray
    places: np.ndarray
    table: pd.DataFrame | None

    @classmethod
    def of(cls, genetic_map: GeneticMap, size: float, n_unlinked: int) -> Windows:
        """Return windows of `size` cM, or `n_unlinked` unlinked windows if `size` is NaN."""
        if np.isnan(size):
            return cls.in_file_order(len(genetic_map.cm), n_unlinked)
        return cls.along(genetic_map, size)

    @classmethod
    def along(cls, genetic_map: GeneticMap, size: float) -> Windows:
        """Windows of `size` cM on the mapped SNPs."""
        snps = np.concatenate(genetic_map.chromosome_columns())
        codes, cm = genetic_map.chromosomes[snps], genetic_map.cm[snps]
        opens = np.diff(codes, prepend=-1) != 0
        cells = (cm - cm[opens][codes]) // size
        starts = np.flatnonzero(opens | (np.diff(cells, prepend=0) != 0))
        bounds = np.append(starts, len(snps))
        centres = np.add.reduceat(cm, starts) / np.diff(bounds)
        gaps = np.where(opens[starts], np.inf, np.diff(centres, prepend=0))
        places = np.cumsum(np.where(opens, CHROMOSOME_GAP, np.diff(cm, prepend=0)))

        bases = pd.Series(genetic_map.bases()[snps]).groupby(codes).cummax().to_numpy()
        low = np.where(opens[starts], bases[starts], (bases[starts - 1] + bases[starts]) // 2 + 1)
        closes = np.append(opens[starts[1:]], True)
        high = np.maximum(np.where(closes, bases[bounds[1:] - 1], np.roll(low, -1) - 1), low)
        names = np.array(genetic_map.names, dtype=object)[codes[starts]]
        table = pd.DataFrame({"chromosome": names, "start": low, "end": high})
        return cls(snps, bounds, gaps, places, table)

    @classmethod
    def in_file_order(cls, n_snps: int, n_windows: int) -> Windows:
        """Return unlinked windows of consecutive columns, for SNPs without a map.

        Neighbours in a file tend to be neighbours in the genome.
        """
        bounds = np.unique(np.linspace(0, n_snps, n_windows + 1).astype(np.intp))
        snps = np.arange(n_snps)
        return cls(snps, bounds, np.full(len(bounds) - 1, np.inf), CHROMOSOME_GAP * snps, None)

    @property
    def is_linked(self) -> bool:
        return self.table is not None

    @property
    def middles(self) -> np.ndarray:
        """The middle SNP of each window, as an index into ``snps``."""
        return (self.bounds[:-1] + self.bounds[1:]) // 2

    @property
    def lengths(self) -> np.ndarray:
        """Each window's share of the SNPs."""
        return np.diff(self.bounds) / len(self.snps)

    @property
    def of_snps(self) -> np.ndarray:
        """The window of each of ``snps``."""
        return np.repeat(np.arange(len(self.gaps)), np.diff(self.bounds))

    def only(self, is_kept: np.ndarray | None) -> Windows:
        """Restrict the windows to the columns in `is_kept`, and drop any that become empty."""
        if is_kept is None:
            return self
        kept = is_kept[self.snps]
        windows, sizes = np.unique(self.of_snps[kept], return_counts=True)
        gaps = np.add.reduceat(self.gaps[: windows[-1] + 1], np.append(0, windows[:-1] + 1))
        table = self.table
        if table is not None:
            table = table.iloc[windows].reset_index(drop=True)
            follows = np.flatnonzero(np.isfinite(gaps))
            table.loc[follows, "start"] = table["end"].to_numpy()[follows - 1] + 1
        return Windows(
            self.snps[kept], np.append(0, sizes.cumsum()), gaps, self.places[kept], table
        )

    def ordered(self, X: Matrix) -> Matrix:
        """The windows' columns of X."""
        is_whole = len(self.snps) == X.shape[1] and (np.diff(self.snps) == 1).all()
        return X if is_whole else X.take(columns=self.snps)

    def tracts(self, paths: np.ndarray, names: Sequence | np.ndarray) -> pd.DataFrame:
        """Join the windows of `paths`, (n_samples, 2, n_windows), into tracts of one population.

        A path of -1 is of a population that the panel lacks.
        """
        if paths.min(initial=0) < 0:
            names = np.array([*np.asarray(names).tolist(), UNKNOWN_NAME], object)
        assert self.table is not None
        opens = np.isinf(self.gaps) | (np.diff(paths, axis=2, prepend=-2) != 0)
        sample, copy, first = np.nonzero(opens)
        last = (np.roll(first, -1) - 1) % len(self.gaps)
        return pd.DataFrame(
            {
                "sample": sample,
                "copy": copy,
                "chromosome": self.table["chromosome"].to_numpy()[first],
                "start": self.table["start"].to_numpy()[first],
                "end": self.table["end"].to_numpy()[last],
                "population": np.asarray(names)[paths[sample, copy, first]],
            }
        )


def map_length(genetic_map: GeneticMap) -> float:
    """Return the map's length in cM, and refuse a length that no genome has."""
    length = genetic_map.length()
    if length > _MAX_MAP_LENGTH:
        raise ValueError(
            f"The map is {length:,.0f} cM long, which no genome is. Check that its cM column does "
            "not hold base pairs."
        )
    return length


def is_mostly_mapped(genetic_map: GeneticMap) -> bool:
    """Return whether at least half of the SNPs are mapped.

    The mapped SNPs with their linkage are then taken to be worth more than all SNPs without it.
    """
    return 2 * len(genetic_map.unmapped) <= len(genetic_map.cm)
