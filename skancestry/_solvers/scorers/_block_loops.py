"""Smoothed haplotype frequencies, and the likelihood of a genotype under each pair of populations.

A population's haplotype is either a copy of one of its counted haplotypes or, with the weight
`pseudocount`, a fresh draw from its allele frequencies. Over g cM it starts a new copy with
probability 1 - exp(-recombination g / n), where n is the total weight (after Li and Stephens). So a
haplotype that was never seen has a frequency too, and missing calls are summed out exactly.

Bit t of a *phase* is the first haplotype's allele at the t-th heterozygous SNP. One SIMD lane takes
one phase of half of those SNPs, and the two halves meet in the middle of the block.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, load, splat, store
from skancestry._solvers.phasing._blocks import MAX_BLOCK_SNPS, MAX_HAPLOTYPES

# The probability that an allele differs from the one in the haplotype that it copies.
ALLELE_ERROR = 0.002
# Each population's haplotype frequencies are mixed with the mean of all populations by this weight,
# to allow for haplotypes that came from elsewhere.
POOLING = 0.01
# Further heterozygous SNPs of a block count as missing: each would double the work.
MAX_HETEROZYGOUS = 10
# No pair of populations has a smaller likelihood in a window, relative to the best pair.
FLOOR = 1e-8

# The number of phase bits that the SIMD lanes cover at once.
_LANE_BITS = LANES.bit_length() - 1
# The allele in each lane, by kind of site: all 0, all 1, and then each bit of the lane's number.
_LANE_ALLELES = np.array(
    [[0] * LANES, [1] * LANES, *(np.arange(LANES) >> np.arange(_LANE_BITS)[:, None] & 1)]
)
# The emission probabilities, indexed by [kind of site, copied allele, lane].
_MATCH = np.where(
    _LANE_ALLELES[:, None] == np.arange(2)[:, None], 1 - ALLELE_ERROR, ALLELE_ERROR
).astype(np.float32)
# The work arrays have a row for each listed haplotype, one for the fresh draw, and one for their
# mean.
_WORK_ROWS = MAX_HAPLOTYPES + 2


@jit(fastmath=True, forceinline=True)
def _copy_half(
    sites: np.ndarray,
    n_sites: int,
    row: int,
    cm: np.ndarray,
    allele_frequencies: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    rate: float,
    work: np.ndarray,
) -> None:
    """Run the forward pass over half a block, leaving each source's likelihood in `work`.

    A site is (SNP, allele) where it is homozygous and (SNP, 2 + bit of the phase) where not. The
    rows of `work` are the listed haplotypes, the fresh draw, and their weighted mean.
    """
    n_listed = len(codes)
    total = splat(1.0)
    for e in range(n_listed + 1):
        store(work, e, total)
    for s in range(n_sites):
        snp, kind = sites[s, 0], sites[s, 1]
        if kind >= 2 + _LANE_BITS:
            kind = (row >> (kind - 2 - _LANE_BITS)) & 1
        keep = np.exp(-rate * abs(cm[snp] - cm[sites[max(s - 1, 0), 0]]))
        stay = splat(keep)
        inflow = splat(1 - keep) * total
        p = allele_frequencies[snp]
        fresh = splat(1 - p) * load(_MATCH, 2 * kind) + splat(p) * load(_MATCH, 2 * kind + 1)
        value = (stay * load(work, n_listed) + inflow) * fresh
        store(work, n_listed, value)
        total = splat(weights[n_listed]) * value
        for e in range(n_listed):
            match = load(_MATCH, 2 * kind + ((codes[e] >> snp) & 1))
            value = (stay * load(work, e) + inflow) * match
            store(work, e, value)
            total = total + splat(weights[e]) * value
    store(work, n_listed + 1, total)


@jit
def _split_sites(calls: np.ndarray, sites: np.ndarray) -> tuple[int, int, int, int]:
    """Split a block's called sites into two halves, each listed from its outer end inward.

    Returns the number of sites in each half, and then the number of phase bits in each.
    """
    n_heterozygous = 0
    for snp in range(len(calls)):
        n_heterozygous += calls[snp] == 1
    n_bits = min(n_heterozygous, MAX_HETEROZYGOUS)
    left_bits = min(n_bits, _LANE_BITS) if n_bits <= 2 * _LANE_BITS else (n_bits + 1) // 2
    n_left, n_right, bit = 0, 0, 0
    for snp in range(len(calls)):
        if calls[snp] < 0 or (calls[snp] == 1 and bit == n_bits):
            continue
        bit += calls[snp] == 1
        if bit <= left_bits:
            sites[0, n_left, 0] = snp
            sites[0, n_left, 1] = bit + 1 if calls[snp] == 1 else calls[snp] >> 1
            n_left += 1
        else:
            n_right += 1
            sites[1, -n_right, 0] = snp
            sites[1, -n_right, 1] = bit + 1 - left_bits if calls[snp] == 1 else calls[snp] >> 1
    for s in range(n_right):
        for field in range(2):
            sites[1, s, field] = sites[1, s - n_right, field]
    return n_left, n_right, left_bits, n_bits - left_bits


@jit(fastmath=True)
def phase_frequencies(
    calls: np.ndarray,
    cm: np.ndarray,
    allele_frequencies: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    populations: np.ndarray,
    recombination: float,
    pseudocount: float,
    crossovers_per_cm: float,
    first_snp: int,
) -> np.ndarray:
    """The frequency of the first haplotype of each phase of one block: (populations, phases)."""
    sites = np.empty((2, 2 * MAX_BLOCK_SNPS, 2), np.int64)
    n_left, n_right, left_bits, right_bits = _split_sites(calls, sites)
    left_sites, right_sites = sites[0], sites[1]
    left_lanes = min(1 << left_bits, LANES)
    right_lanes = min(1 << right_bits, LANES)
    gap = cm[right_sites[n_right - 1, 0]] - cm[left_sites[n_left - 1, 0]] if n_right else 0.0
    frequencies = np.empty((len(populations), 1 << (left_bits + right_bits)), np.float32)
    left = np.empty((_WORK_ROWS, LANES), np.float32)
    right = np.empty((_WORK_ROWS, LANES), np.float32)
    weights = np.empty(_WORK_ROWS, np.float32)
    joined = np.empty((1, LANES), np.float32)
    for index in range(len(populations)):
        k = populations[index]
        own_codes = codes[starts[k] : starts[k + 1]]
        own_alleles = allele_frequencies[k, first_snp:]
        n_listed = len(own_codes)
        mass = totals[k] + pseudocount
        unlisted = mass
        for e in range(n_listed):
            weights[e] = counts[starts[k] + e] / mass
            unlisted -= counts[starts[k] + e]
        weights[n_listed] = max(unlisted, 0.0) / mass
        rate = recombination / mass + crossovers_per_cm
        keep = np.exp(-rate * gap)
        for row in range((1 << left_bits) // left_lanes):
            _copy_half(left_sites, n_left, row, cm, own_alleles, own_codes, weights, rate, left)
            for high in range((1 << right_bits) // right_lanes):
                _copy_half(
                    right_sites, n_right, high, cm, own_alleles, own_codes, weights, rate, right
                )
                for lane in range(right_lanes):
                    copied = splat(0.0)
                    for e in range(n_listed + 1):
                        copied = copied + splat(weights[e] * right[e, lane]) * load(left, e)
                    apart = splat((1 - keep) * right[n_listed + 1, lane]) * load(left, n_listed + 1)
                    store(joined, 0, splat(keep) * copied + apart)
                    phase = ((high * LANES + lane) << left_bits) + row * LANES
                    for low in range(left_lanes):
                        frequencies[index, phase + low] = joined[0, low]
    return frequencies


@jit(fastmath=True)
def window_tables(
    calls: np.ndarray,
    cm: np.ndarray,
    allele_frequencies: np.ndarray,
    block_starts: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    populations: np.ndarray,
    windows: np.ndarray,
    recombination: float,
    pseudocount: float,
    crossovers_per_cm: float,
    tables: np.ndarray,
) -> float:
    """Multiply ``tables[windows[i]]`` by block i's likelihood under each pair of populations.

    Each table is scaled to a maximum of 1. Returns the logarithm of the factors removed.
    """
    n_populations = len(populations)
    flat = tables.reshape(len(tables), -1)
    log_scale = 0.0
    for i in range(len(windows)):
        start, stop = block_starts[i], block_starts[i + 1]
        is_called = False
        for snp in range(start, stop):
            is_called |= calls[snp] >= 0
        if not is_called:
            continue
        first = phase_frequencies(
            calls[start:stop], cm[start:stop], allele_frequencies, starts[i], codes, counts,
            totals[i], populations, recombination, pseudocount, crossovers_per_cm, start,
        )  # fmt: skip
        n_phases = first.shape[1]
        pooled = np.zeros(n_phases, np.float32)
        second = np.empty_like(first)
        for k in range(n_populations):
            for phase in range(n_phases):
                pooled[phase] += first[k, phase]
        pooled_total = np.float32(1e-30)
        for phase in range(n_phases):
            pooled_total += pooled[phase]
        own = np.float32(1 - POOLING) / pooled_total
        shared = np.float32(POOLING / n_populations) / pooled_total
        for k in range(n_populations):
            for phase in range(n_phases):
                value = max(own * first[k, phase] + shared * pooled[phase], np.float32(1e-15))
                first[k, phase] = second[k, n_phases - 1 - phase] = value
        block = np.dot(first, second.T).reshape(-1)
        table = flat[windows[i]]
        for pair in range(len(table)):
            table[pair] *= block[pair]
        # Positive floats sort as their bit patterns do, and the compiler vectorises a maximum of
        # integers.
        bits = table.view(np.int32)
        top = np.int32(0)
        for pair in range(len(table)):
            top = max(top, bits[pair])
        largest = np.int32(top).view(np.float32)
        scale = np.float32(1) / largest
        for pair in range(len(table)):
            table[pair] = max(table[pair] * scale, np.float32(FLOOR))
        log_scale += np.log(largest) + 2 * np.log(pooled_total)
    return log_scale


@jit(fastmath=True)
def mix_tables(tables: np.ndarray, mixing: np.ndarray, work: np.ndarray) -> None:
    """Replace each window's symmetric table T by ``mixing @ T @ mixing.T``, for a sparse mixing."""
    n_populations, _, n_rows, _ = tables.shape
    sources = np.empty(n_populations, np.int64)
    weights = np.empty(n_populations, np.float32)
    for source, target in ((tables, work), (work, tables)):
        for a in range(n_populations):
            n_sources = 0
            for k in range(n_populations):
                sources[n_sources], weights[n_sources] = k, mixing[a, k]
                n_sources += mixing[a, k] > 0
            for b in range(n_populations):
                for row in range(n_rows):
                    total = splat(0.0)
                    for k in range(n_sources):
                        value = load(source, (sources[k] * n_populations + b) * n_rows + row)
                        total = total + splat(weights[k]) * value
                    store(target, (b * n_populations + a) * n_rows + row, total)
