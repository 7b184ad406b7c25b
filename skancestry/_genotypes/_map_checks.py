"""Checks that positions are a plausible genetic map. Every map passes through here.

``chromosomes`` are integer codes, from 0.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

# The recombination rate that is assumed without a map: 1 cM per megabase.
BASES_PER_CM = 1e6

# The values that files write for an unknown genetic position.
_UNKNOWN_CM = (0, -1, -9)
# The lowest plausible rate of recombination, in cM per Mb. Conifers have about 0.07.
_LOWEST_RATE = 0.05
# The highest plausible rate of recombination, in cM per Mb. Yeast has about 350.
_HIGHEST_RATE = 500
# A map is at least this long, in cM or Mb. Even one chromosome that is studied alone is longer.
SHORTEST_GENOME = 8
# Distances that all lie below this are Morgans. No chromosome is shorter than 5 cM or longer than 5
# Morgans.
_MOST_MORGANS = 5
# Positions are judged only if there are this many gaps between them, since a few SNPs may well lie
# together.
_FEWEST_GAPS = 20
# Made-up positions number the SNPs in steps of up to this many base pairs.
_LONGEST_MADE_UP_STEP = 1000
# The shortest plausible mean gap, in cM. No real chromosome has a SNP every few bases.
_SHORTEST_MEAN_GAP = 5 / BASES_PER_CM
# An even step counts as made up from this many base pairs. Real SNPs in sequence data are often
# adjacent, but no single longer gap is ever common.
_SHORTEST_MADE_UP_STEP = 10
# Positions on one chromosome are suspect from this many rising runs. A few joined files restart
# fewer times.
_FEWEST_RUNS = 5
# Those runs must average this many SNPs. Shorter ones mean only that the SNPs are shuffled.
_SHORTEST_RUN = 5


def centimorgans(chromosomes: np.ndarray, positions: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Complete a file's genetic positions. Where it has no plausible ones, 1 Mb is 1 cM."""
    megabases = positions.clip(0) / BASES_PER_CM
    known = np.isfinite(cm) & ~np.isin(cm, _UNKNOWN_CM)
    if not known.any() or np.array_equal(cm, megabases):
        return megabases
    cm = in_centimorgans(positions, np.where(known, cm, 0.0))
    if not has_plausible_rate(chromosomes[known], positions[known], cm[known]):
        return megabases
    has_map = (np.bincount(chromosomes, weights=known) > 0)[chromosomes]
    cm = np.where(has_map, cm, megabases)
    unknown = has_map & ~known & (positions > 0)
    # A cM of 0 is real if it occurs only at the first SNP of each chromosome. Elsewhere it means
    # unknown.
    starts = -_highest(chromosomes[positions > 0], -positions[positions > 0], chromosomes.max() + 1)
    if (positions[unknown] == starts[chromosomes[unknown]]).all():
        return cm
    placed = np.flatnonzero(has_map & (positions > 0))
    placed = placed[np.lexsort((positions[placed], chromosomes[placed]))]
    for snps in np.split(placed, np.flatnonzero(np.diff(chromosomes[placed])) + 1):
        points, gaps = snps[known[snps]], snps[~known[snps]]
        bases = np.r_[0, positions[points]]
        distances = np.r_[cm[points].min(initial=0), cm[points]]
        cm[gaps] = interpolate(positions[gaps], bases, distances)
    return cm


def count_false_steps(chromosomes: np.ndarray, positions: np.ndarray, cm: np.ndarray) -> int:
    """Count the steps at which the cM fall as the base pairs rise, or return 0 if they are rare.

    A new assembly moves a few SNPs of a sound map. Many such steps mean that the cM are noisy, or
    belong to other positions, and then they would break up the true haplotypes.
    """
    known = np.flatnonzero((positions > 0) & np.isfinite(cm) & ~np.isin(cm, _UNKNOWN_CM))
    lengths = _lengths(chromosomes[known], positions[known] / BASES_PER_CM)
    if lengths.sum() < SHORTEST_GENOME:
        return 0
    order = known[np.lexsort((cm[known], positions[known], chromosomes[known]))]
    n_steps = int(np.sum((np.diff(cm[order]) < 0) & (np.diff(chromosomes[order]) == 0)))
    return n_steps if n_steps > max(_FEWEST_GAPS, len(lengths)) else 0


def interpolate(positions: np.ndarray, bases: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Interpolate cM between a chromosome's map points, and extend at 1 cM per Mb beyond them."""
    beyond_ends = positions - np.clip(positions, bases[0], bases[-1])
    return np.interp(positions, bases, cm) + beyond_ends / BASES_PER_CM


def in_centimorgans(positions: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Convert `distances` to cM if they are Morgans, as PLINK and EIGENSTRAT allow.

    The unit is told from the recombination rate, or without base pairs from the lengths.
    """
    both = (distances > 0) & (positions > 0)
    if both.any():
        are_morgans = np.median(distances[both] / positions[both]) * BASES_PER_CM < _LOWEST_RATE
    else:
        are_morgans = distances.max() < _MOST_MORGANS
    return distances * 100 if are_morgans else distances


def has_plausible_rate(chromosomes: np.ndarray, positions: np.ndarray, cm: np.ndarray) -> bool:
    """Return False if the base pairs show the cM to be constant, or in some other unit."""
    placed = positions > 0
    megabases = _lengths(chromosomes[placed], positions[placed] / BASES_PER_CM).sum()
    length = _lengths(chromosomes[placed], cm[placed]).sum()
    return bool(
        megabases < SHORTEST_GENOME or _LOWEST_RATE / 2 < length / megabases < _HIGHEST_RATE
    )


def why_no_map(chromosomes: np.ndarray, cm: np.ndarray) -> str | None:
    """Return the reason why these positions are made up, or None if they look real."""
    n_chromosomes = np.count_nonzero(np.bincount(chromosomes))
    n_gaps = len(cm) - n_chromosomes
    length = _lengths(chromosomes, cm).sum()
    if n_gaps < _FEWEST_GAPS:
        return None
    if length < SHORTEST_GENOME:
        return f"all {len(cm):,} lie within {length:.2g} cM"
    is_dense = length / n_gaps * BASES_PER_CM < 2 * _LONGEST_MADE_UP_STEP
    if is_dense and not _is_whole_genome(int(n_chromosomes), length):
        steps = np.rint(np.diff(cm[np.lexsort((cm, chromosomes))]) * BASES_PER_CM)
        step = np.median(steps)
        if 0 < step <= _LONGEST_MADE_UP_STEP and np.mean(steps == step) > 0.5:
            return f"they are numbered in even steps of {step:,.0f} bp"
    return None


def why_made_up(chromosomes: Any, positions: np.ndarray) -> str | None:
    """Return the reason to think that a converter invented these base pairs, or None.

    They must be in file order. This test also doubts a single evenly spaced chromosome, so it is
    not for positions that the user has given explicitly. ``chromosomes`` may be names.
    """
    steps = np.diff(positions)
    rises = steps[steps > 0]
    n_runs = 1 + np.count_nonzero(steps < 0)
    if len(rises) < _FEWEST_GAPS:
        return None
    # Filtering out SNPs widens most steps, and rounding widens them by 1, so look at the smallest.
    step = rises.min()
    is_even = step >= _SHORTEST_MADE_UP_STEP and np.mean(rises <= step + 1) > 0.25
    if not is_even and not _FEWEST_RUNS <= n_runs <= len(positions) / _SHORTEST_RUN:
        return None
    codes, names = pd.factorize(chromosomes)
    length = _lengths(codes, positions).sum() / BASES_PER_CM
    if is_even and not _is_whole_genome(len(names), length):
        return f"they are numbered in even steps of {step:,} bp"
    # Only a long step back is a new chromosome. SNPs in a linkage map's order take short ones.
    if len(names) == 1 and np.count_nonzero(steps < -np.ptp(positions) / 10) >= n_runs / 2:
        return f"they start again {n_runs - 1:,} times on one chromosome"
    return None


def _is_whole_genome(n_chromosomes: int, length: float) -> bool:
    """Return whether the map has several chromosomes of plausible length.

    Even spacing is then accepted, since simulations use it, as may anyone who knows only the SNPs'
    chromosomes and order.
    """
    return n_chromosomes > 1 and length > SHORTEST_GENOME * n_chromosomes


def is_crowded(chromosomes: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Return a mask of the SNPs on implausibly dense chromosomes, such as one for the unplaced."""
    n_gaps = np.bincount(chromosomes) - 1
    crowded = (n_gaps >= _FEWEST_GAPS) & (_lengths(chromosomes, cm) < _SHORTEST_MEAN_GAP * n_gaps)
    return crowded[chromosomes]


def _lengths(chromosomes: np.ndarray, values: np.ndarray) -> np.ndarray:
    n = chromosomes.max(initial=-1) + 1
    return (_highest(chromosomes, values, n) + _highest(chromosomes, -values, n)).clip(0)


def _highest(chromosomes: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    highest = np.full(n, -np.inf)
    np.maximum.at(highest, chromosomes, values.astype(float))
    return highest
