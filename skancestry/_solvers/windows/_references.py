"""Reference haplotypes cut into windows, and folds on which to test a window classifier."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skancestry._kernels import record
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.panel._folds import assign_folds, taken_in_turn
from skancestry._solvers.phasing._unmarking import n_stored

# The most animals that are kept, over all populations. A window's kernel matrix has an entry for
# each pair of their haplotypes, and takes 64 MB at this many.
_MAX_ANIMALS = 2048
# The bounds on one population's allowance of animals: enough to learn from, and no more than helps.
_ANIMALS_EACH = (8, 128)
# Each fold holds out a quarter of the families.
_N_FOLDS = 4
# The number of windows that the folds test in all. They are a sample, since every window costs a
# fit.
_TESTED_WINDOWS = 64
# The most haplotypes that a fold tests. That gives 6,000 labels, which measure an error rate to 1%.
_MAX_TESTED = 96
# A fold takes runs of this many neighbouring windows, to see how their errors go together.
_RUN = 4
# A window with more than this many times the mean number of SNPs is thinned, since padding makes
# every window as costly as the widest.
_MAX_WIDTH_RATIO = 1.5
# The most SNPs that the string kernel can compare.
_MAX_WIDTH = 255


@record
@dataclass(frozen=True, eq=False)
class WindowedHaplotypes:
    """Haplotypes in order of population, which ``bounds`` delimits.

    ``columns``, (n_windows, width), lists each window's SNPs, padded with -1. ``bits``,
    (n_windows, n_haplotypes, bytes), holds their alleles.
    """

    bits: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray

    @classmethod
    def pack(cls, by_population: list[np.ndarray], columns: np.ndarray) -> WindowedHaplotypes:
        bits = [np.packbits(cut(each, columns) > 0, axis=2) for each in by_population]
        bounds = np.cumsum([0, *map(len, by_population)])
        return cls(np.concatenate(bits, axis=1), columns, bounds)

    @property
    def owners(self) -> np.ndarray:
        """Each haplotype's population."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def sorted(self) -> WindowedHaplotypes:
        """Return a copy with each window's haplotypes sorted, so that no row is one animal's."""
        strings = np.ascontiguousarray(self.bits).view(f"S{self.bits.shape[2]}")
        parts = [np.sort(strings[:, first:last], axis=1) for first, last in pairwise(self.bounds)]
        return replace(self, bits=np.concatenate(parts, axis=1).view(np.uint8))

    def alleles(self, windows: np.ndarray | slice, rows: np.ndarray | slice) -> np.ndarray:
        """Unpack the alleles, (n_windows, n_rows, width), with 0 as padding."""
        return np.unpackbits(self.bits[windows][:, rows], axis=2, count=self.columns.shape[1])


def cut(haplotypes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Cut haplotypes, (n, n_snps), into windows, (n_windows, n, width), padded with -1."""
    return np.where(columns < 0, np.int8(-1), haplotypes[:, columns]).transpose(1, 0, 2)


def window_columns(bounds: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Return each window's kept SNPs, padded with -1. A window with too many is thinned evenly."""
    kept = np.append(np.flatnonzero(is_kept), -1)
    edges = np.searchsorted(kept[:-1], bounds)
    sizes = np.diff(edges)[:, None]
    slots = np.arange(
        np.clip(int(min(sizes.max(), _MAX_WIDTH_RATIO * sizes.mean())), 1, _MAX_WIDTH)
    )
    offsets = slots * np.maximum(sizes, len(slots)) // len(slots)
    return kept[np.where(offsets < sizes, edges[:-1, None] + offsets, -1)]


class Fold(NamedTuple):
    """Train on the haplotypes `train`, in these `windows`, and classify the haplotypes `test`."""

    windows: np.ndarray
    train: np.ndarray
    test: np.ndarray


def cut_panel(
    panel: Panel, is_kept: np.ndarray, rng: np.random.Generator
) -> tuple[WindowedHaplotypes, list[Fold]]:
    """Cut a phased panel's haplotypes into windows of the kept SNPs, and plan folds of them.

    A large population is subsampled, from as many families as possible.
    """
    codes = panel.families.codes
    haplotypes = []
    families = []
    max_animals = np.clip(_MAX_ANIMALS // len(panel.members), *_ANIMALS_EACH)
    for k, rows in enumerate(panel.members):
        count = n_stored(len(rows), int(max_animals))
        taken = taken_in_turn(np.arange(len(rows)), codes[rows], count, rng)
        haplotypes.append(panel.haplotypes(k)[(2 * taken[:, None] + [0, 1]).ravel()])
        families.append(codes[rows[taken]])
    references = WindowedHaplotypes.pack(haplotypes, window_columns(panel.windows.bounds, is_kept))
    return references, _plan_folds(references, np.concatenate(families), rng)


def _plan_folds(
    references: WindowedHaplotypes, families: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Plan the folds. A population's only animal is never held out, so there may be none."""
    owners = references.owners
    total = len(references.columns)
    numbers = np.repeat(assign_folds(owners[::2], _N_FOLDS, rng, families), 2)
    folds = []
    for number in range(_N_FOLDS):
        is_held = (numbers == number) & np.isin(owners, owners[numbers != number])
        if is_held.any():
            starts = rng.permutation(np.arange(0, total, _RUN))[
                : _TESTED_WINDOWS // (_RUN * _N_FOLDS)
            ]
            windows = (np.sort(starts)[:, None] + np.arange(_RUN)).ravel()
            test = taken_in_turn(np.flatnonzero(is_held), owners, _MAX_TESTED, rng)
            folds.append(Fold(windows[windows < total], np.flatnonzero(~is_held), test))
    return folds


def confusion_matrix(counts: np.ndarray) -> np.ndarray:
    """Each population's chance of each label, from counts by true population and label.

    Each row is drawn towards the rate of right labels overall, with the weight of one window
    for each label.
    """
    n = len(counts)
    right = (np.trace(counts) + 1) / (counts.sum() + 2)
    prior = np.where(np.eye(n, dtype=bool), right, (1 - right) / max(n - 1, 1))
    smoothed = counts + n * prior
    return smoothed / smoothed.sum(axis=1, keepdims=True)
