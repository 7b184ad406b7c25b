"""The loops that fill a sample's tables: each window's likelihood under each pair of sources.

They take one row of a `LaneLayout` at a time, with a window in each SIMD lane. A *profile* is one
source at one distance. There are 2 n + 1 of them: the n sources as they are, the same at the far
distance, and the sample's own blend.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import (
    LANES,
    aligned_empty,
    aligned_zeros,
    at_least,
    keep_loops_rolled,
    lane_exp,
    lane_log,
    load,
    splat,
    store,
)
from skancestry._solvers.hmm._engine import Emissions
from skancestry._solvers.hmm._lanes import EMISSION_FLOOR, Integers

# With frequencies of at least 1e-3, float32 holds the product of so many alleles' chances.
_ALLELES_PER_LOGARITHM = 12
# In nats. No donors match so much worse than the best that float32 would lose them.
WORST_MATCH = -30.0


class FrequencyEvidence(NamedTuple):
    """The ``genotypes``' likelihoods, (3, n_snps), and the frequencies of the ``basis``.

    ``blends`` has the basis's weights for each source, and last for the sample's own blend. A far
    profile lies the part ``distance`` of the way to its ``sisters``. Window w has the SNPs from
    ``bounds[w]`` on, and the power ``weights[w]``.
    """

    genotypes: Emissions
    basis: Emissions
    blends: Emissions
    sisters: Integers
    distance: float
    bounds: Integers
    weights: Emissions


class HaplotypeEvidence(NamedTuple):
    """One or neither of two forms of evidence, with the power ``weight``.

    ``by_copying`` is that of `HaplotypeScores`, and ``matches`` has each profile's chance of being
    matched by each candidate's donors. ``by_blocks``, of shape (n_blocks, n_profiles, n_profiles),
    has likelihoods by pair, for the windows whose ``block_of_window`` is not -1.
    """

    by_copying: Emissions
    matches: Emissions
    by_blocks: Emissions
    block_of_window: Integers
    weight: float


@jit(fastmath=True)
def fill_tables(
    frequencies: FrequencyEvidence, haplotypes: HaplotypeEvidence, window_at: Integers
) -> tuple[Emissions, Emissions]:
    """The tables, of shape (2 n n n_rows, LANES), and the blend's likelihoods, (n_rows, LANES).

    `window_at`, (n_rows, LANES), is -1 where a lane has ended. Each window's greatest entry is 1.
    """
    keep_loops_rolled()
    n, n_rows, bounds = len(frequencies.sisters), len(window_at), frequencies.bounds
    # The pairs of profiles that are needed: each table's triangle, and then the blend with itself.
    pairs, n_pairs = np.empty((n * (n + 1) + 1, 2), np.intp), 0
    for first in (0, n):
        for a in range(first, first + n):
            for b in range(a, first + n):
                pairs[n_pairs, 0], pairs[n_pairs, 1], n_pairs = a, b, n_pairs + 1
    pairs[-1, 0] = pairs[-1, 1] = 2 * n
    most, has_frequencies = 0, False
    for window in range(len(bounds) - 1):
        most = max(most, bounds[window + 1] - bounds[window])
        has_frequencies |= frequencies.weights[window] > 0
    scratch = aligned_empty((len(frequencies.basis) + 2 * n + 6) * 2 * most + 2 * n + 2)
    copies = aligned_empty(4 * (2 * n + 1) + haplotypes.matches.shape[1])
    scores, tables = aligned_empty(len(pairs)), aligned_empty(2 * n * n * n_rows)
    blend, floor = aligned_empty(n_rows), splat(np.log(EMISSION_FLOOR))
    for row in range(n_rows):
        for pair in range(len(pairs)):
            store(scores, pair, splat(0.0))
        if has_frequencies:
            _add_frequencies(frequencies, window_at[row], pairs, scratch, scores)
        if haplotypes.by_copying.size:
            _add_copying(haplotypes, window_at[row], pairs, copies, scores)
        if haplotypes.by_blocks.size:
            _add_blocks(haplotypes, window_at[row], pairs, scores)
        top = load(scores, 0)
        for pair in range(len(pairs)):
            top = at_least(top, load(scores, pair))
        for pair in range(n_pairs):
            a, b = pairs[pair, 0], pairs[pair, 1]
            first, value = n * (a >= n), lane_exp(at_least(load(scores, pair) - top, floor))
            store(tables, (a * n + b - first) * n_rows + row, value)
            store(tables, (b * n + a - first) * n_rows + row, value)
        store(blend, row, lane_exp(at_least(load(scores, n_pairs) - top, floor)))
    return tables, blend


@jit(fastmath=True)
def _add_frequencies(
    evidence: FrequencyEvidence,
    windows: Integers,
    pairs: Integers,
    scratch: Emissions,
    scores: Emissions,
) -> None:
    """A certain homozygote's likelihood is a product of the two copies', so it needs no pairs."""
    keep_loops_rolled()
    genotypes, basis, blends, sisters, distance, bounds, weights = evidence
    n, n_basis = len(sisters), len(basis)
    n_single = n_paired = 0
    per_logarithm = _ALLELES_PER_LOGARITHM
    for window in windows:
        singles = paired = uncertain = 0
        for snp in range(bounds[window], bounds[window + 1] if window >= 0 else 0):
            none, single, both = genotypes[0, snp], genotypes[1, snp], genotypes[2, snp]
            is_single = (single == 0) & (none * both == 0)
            singles += is_single
            paired += (not is_single) & ((none != single) | (single != both))
            uncertain += (not is_single) & (single < 1)
        if uncertain:
            per_logarithm = _ALLELES_PER_LOGARITHM // 2
        n_single, n_paired = max(n_single, singles), max(n_paired, paired)

    # Rows of `scratch`, in runs of `size` slots. A single slot holds the chance of its allele.
    size, one = n_single + n_paired, splat(1.0)
    profiles = n_basis * size
    likelihoods = profiles + (2 * n + 1) * size
    bases, slopes = likelihoods + 3 * size, likelihoods + 4 * size
    sums = likelihoods + 5 * size
    for slot in range(profiles):
        store(scratch, slot, one)
    for slot in range(likelihoods, bases):
        store(scratch, slot, one)
    for lane in range(LANES):
        window, next_single, next_paired = windows[lane], 0, n_single
        scratch[sums + 2 * n + 1, lane] = weights[window]
        for snp in range(bounds[window], bounds[window + 1] if window >= 0 else 0):
            none, single, both = genotypes[0, snp], genotypes[1, snp], genotypes[2, snp]
            if (none == single) & (single == both):
                continue
            is_single = (single == 0) & (none * both == 0)
            slot = next_single if is_single else next_paired
            next_single, next_paired = next_single + is_single, next_paired + 1 - is_single
            offset = none * is_single
            sign = np.float32(1) - offset - offset
            for k in range(n_basis):
                scratch[k * size + slot, lane] = offset + sign * basis[k, snp]
            for genotype in range(3):
                scratch[likelihoods + genotype * size + slot, lane] = genotypes[genotype, snp]

    for source in range(n + 1):
        first = profiles + (source if source < n else 2 * n) * size
        for slot in range(size):
            store(scratch, first + slot, splat(0.0))
        for k in range(n_basis):
            weight = splat(blends[source, k])
            for slot in range(size if blends[source, k] else 0):
                part = weight * load(scratch, k * size + slot)
                store(scratch, first + slot, load(scratch, first + slot) + part)
    for source in range(n):
        own, sister = profiles + source * size, profiles + sisters[source] * size
        for slot in range(size):
            near = load(scratch, own + slot)
            far = near + splat(distance) * (load(scratch, sister + slot) - near)
            store(scratch, own + n * size + slot, far)
    for profile in range(2 * n + 1):
        total, first = splat(0.0), profiles + profile * size
        for start in range(0, n_single, _ALLELES_PER_LOGARITHM):
            product = one
            for slot in range(start, min(start + _ALLELES_PER_LOGARITHM, n_single)):
                product = product * load(scratch, first + slot)
            total = total + lane_log(product)
        store(scratch, sums + profile, total)

    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        # Given one copy's profile, the likelihood is linear in the other's frequency.
        for slot in range(n_single, size if a == b else 0):
            p, none = load(scratch, profiles + a * size + slot), load(scratch, likelihoods + slot)
            single = load(scratch, likelihoods + size + slot)
            both = load(scratch, likelihoods + 2 * size + slot)
            base = none + (single - none) * p
            store(scratch, bases + slot, base)
            store(scratch, slopes + slot, single + (both - single) * p - base)
        total, first = load(scratch, sums + a) + load(scratch, sums + b), profiles + b * size
        for start in range(n_single, size, per_logarithm):
            product = one
            for slot in range(start, min(start + per_logarithm, size)):
                slope = load(scratch, slopes + slot)
                product = product * (
                    load(scratch, bases + slot) + slope * load(scratch, first + slot)
                )
            total = total + lane_log(at_least(product, splat(1e-37)))
        store(scores, pair, load(scratch, sums + 2 * n + 1) * total)


@jit(fastmath=True)
def _add_copying(
    evidence: HaplotypeEvidence,
    windows: Integers,
    pairs: Integers,
    scratch: Emissions,
    scores: Emissions,
) -> None:
    """Add the mean log-likelihood of the two phasings.

    The phase is trusted within a window only, so both orders of a pair count.
    """
    keep_loops_rolled()
    matches = evidence.matches
    n_profiles, n_candidates = matches.shape
    donors = 4 * n_profiles
    for haplotype in range(4):
        by_window = evidence.by_copying[haplotype >> 1, haplotype & 1]
        for lane in range(LANES):
            for k in range(n_candidates):
                scratch[donors + k, lane] = by_window[windows[lane], k]
        best = load(scratch, donors)
        for k in range(n_candidates):
            best = at_least(best, load(scratch, donors + k))
        for k in range(n_candidates):
            relative = at_least(load(scratch, donors + k) - best, splat(WORST_MATCH))
            store(scratch, donors + k, lane_exp(relative))
        for profile in range(n_profiles):
            total = splat(0.0)
            for k in range(n_candidates):
                total = total + splat(matches[profile, k]) * load(scratch, donors + k)
            store(scratch, 4 * profile + haplotype, total)
    # A lane that has ended read the last window, which must count for nothing there.
    for lane in range(LANES):
        scratch[donors, lane] = evidence.weight / 2 * (windows[lane] >= 0)
    for pair in range(len(pairs)):
        a, b, both = 4 * pairs[pair, 0], 4 * pairs[pair, 1], splat(1.0)
        for first in (0, 2):
            straight = load(scratch, a + first) * load(scratch, b + first + 1)
            both = both * (straight + load(scratch, a + first + 1) * load(scratch, b + first))
        by_copying = load(scratch, donors) * lane_log(both + splat(1e-36))
        store(scores, pair, load(scores, pair) + by_copying)


@jit(fastmath=True)
def _add_blocks(
    evidence: HaplotypeEvidence, windows: Integers, pairs: Integers, scores: Emissions
) -> None:
    likelihoods = aligned_zeros(len(pairs))
    for lane in range(LANES):
        block = evidence.block_of_window[windows[lane]] if windows[lane] >= 0 else -1
        for pair in range(len(pairs)):
            value = evidence.by_blocks[block, pairs[pair, 0], pairs[pair, 1]]
            likelihoods[pair, lane] = value if block >= 0 else 1.0
    for pair in range(len(pairs)):
        by_blocks = splat(evidence.weight) * lane_log(load(likelihoods, pair) + splat(1e-36))
        store(scores, pair, load(scores, pair) + by_blocks)
