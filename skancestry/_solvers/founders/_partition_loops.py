"""Redraw one haplotype's path through a fragmentation-coagulation process, given the others'.

``blocks[j, count, slot]`` describes the clusters at SNP j, in float32 and a multiple of `LANES`
slots, and ``fragments[j, count, slot]`` the parts in which those of SNP j - 1 reach it. An empty
slot is free. A discount of 1 starts a chromosome, where no fragments are kept.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, lane_sum, load, splat, store, where_less

# The counts kept for a block. First comes its number of haplotypes.
SIZE = 0
# Its haplotypes with a call.
CALLED = 1
# Its haplotypes with allele 1.
ONES = 2
# The fragments that join it.
N_IN = 3
# The fragments that leave it.
N_OUT = 4
# A fragment has a SIZE too, and then the block that it leaves.
SOURCE = 1
# The block that a fragment joins.
TARGET = 2
# The totals kept for a SNP. First comes an upper bound on the block slots in use.
BLOCK_SLOTS = 0
# An upper bound on the fragment slots in use.
FRAGMENT_SLOTS = 1
# The number of fragments.
N_FRAGMENTS = 2
# Single-precision constants keep the compiled loops from widening to float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)


@jit(_nrt=False, forceinline=True)
def _count(
    blocks: np.ndarray,
    fragments: np.ndarray,
    totals: np.ndarray,
    path: np.ndarray,
    snp: int,
    allele: int,
    change: int,
) -> None:
    """Add the haplotype to its block and fragment, or with a `change` of -1 take it out."""
    block, fragment = path[snp, 0], path[snp, 1]
    blocks[snp, SIZE, block] += change
    blocks[snp, CALLED, block] += change * (allele >= 0)
    blocks[snp, ONES, block] += change * (allele > 0)
    if fragment >= 0:
        fragments[snp, SIZE, fragment] += change
        if fragments[snp, SIZE, fragment] == (change > 0):
            fragments[snp, SOURCE, fragment] = path[snp - 1, 0]
            fragments[snp, TARGET, fragment] = block
            blocks[snp - 1, N_OUT, path[snp - 1, 0]] += change
            blocks[snp, N_IN, block] += change
            totals[snp, N_FRAGMENTS] += change


@jit(_nrt=False, forceinline=True)
def _free_slot(slots: np.ndarray, totals: np.ndarray, snp: int, column: int) -> int:
    slot = 0
    while slots[snp, SIZE, slot]:
        slot += 1
    bound = totals[snp, column]
    while bound > slot + 1 and not slots[snp, SIZE, bound - 1]:
        bound -= 1
    totals[snp, column] = max(bound, slot + 1)
    return slot


@jit(_nrt=False, fastmath=True)
def redraw_path(
    alleles: np.ndarray,
    allele_priors: np.ndarray,
    discounts: np.ndarray,
    concentration: float,
    blocks: np.ndarray,
    fragments: np.ndarray,
    totals: np.ndarray,
    path: np.ndarray,
    uniforms: np.ndarray,
    messages: np.ndarray,
) -> None:
    """Remove one haplotype from the partitions, and draw its `path` anew.

    `path` is (n_snps, 2), and -1 before its first draw. Every SNP needs a free block slot and a
    free fragment slot. ``messages[j, :, a]`` holds the likelihood from SNP j onward in block a, and
    the sum over the ways out of a. A new fragment's likelihood is scaled to 1.
    """
    n_snps = len(alleles)
    is_placed = path[0, 0] >= 0
    width = blocks.shape[2] // LANES
    for snp in range(n_snps - 1, -1, -1):
        allele = alleles[snp]
        if is_placed:
            _count(blocks, fragments, totals, path, snp, allele, np.intp(-1))
        used = (totals[snp, BLOCK_SLOTS] + LANES - 1) // LANES
        discount = discounts[snp]
        ahead = discounts[snp + 1] if snp + 1 < n_snps else _ONE
        here = 5 * snp * width
        likelihoods = 2 * snp * width
        exits = (2 * snp + 1) * width
        for v in range(used):
            n_out = load(blocks, here + (N_OUT if ahead < 1 else SIZE) * width + v)
            store(messages, exits + v, splat(ahead) * n_out)
        if ahead < 1:
            parts = fragments[snp + 1]
            onward = messages[snp + 1, 0]
            sums = messages[snp, 1]
            for b in range(np.uintp(totals[snp + 1, FRAGMENT_SLOTS])):
                weight = max(np.float32(parts[SIZE, b]) - ahead, _ZERO)
                sums[np.uintp(parts[SOURCE, b])] += weight * onward[np.uintp(parts[TARGET, b])]

        # The predictive chance of the allele is (prior + alike) / (strength + called).
        strength = allele_priors[snp, 0] + allele_priors[snp, 1]
        prior = allele_priors[snp, allele] if allele >= 0 else strength
        per_call = np.float32(allele <= 0)
        per_one = np.float32((allele > 0) - (allele == 0))
        total, weights = splat(_ZERO), splat(_ZERO)
        for v in range(used):
            size = load(blocks, here + v)
            called = load(blocks, here + CALLED * width + v)
            alike = splat(per_call) * called + splat(per_one) * load(
                blocks, here + ONES * width + v
            )
            size = where_less(size, splat(_ONE), splat(_ONE), size)
            value = load(messages, exits + v) * (splat(prior) + alike)
            value = value / ((splat(strength) + called) * size)
            weight = load(blocks, here + (N_IN if discount < 1 else SIZE) * width + v)
            store(messages, likelihoods + v, value)
            total, weights = total + weight * value, weights + weight
        scale = concentration + discount * lane_sum(weights)
        scale /= concentration * prior / strength + discount * lane_sum(total)
        for v in range(likelihoods, likelihoods + used):
            store(messages, v, load(messages, v) * splat(scale))

    block = 0
    for snp in range(n_snps):
        discount = discounts[snp]
        uniform = uniforms[snp]
        fragment = -1
        if discount < 1 and blocks[snp - 1, N_OUT, block]:
            left, parts = uniform * messages[snp - 1, 1, block], fragments[snp]
            for b in range(np.uintp(totals[snp, FRAGMENT_SLOTS])):
                if parts[SOURCE, b] == block and parts[SIZE, b]:
                    left -= (parts[SIZE, b] - discount) * messages[snp, 0, parts[TARGET, b]]
                    if left < 0:
                        fragment = int(np.intp(b))
                        break
            uniform = left / (discount * blocks[snp - 1, N_OUT, block])
        if fragment >= 0:
            block = fragments[snp, TARGET, fragment]
        else:
            count, mass = N_IN if discount < 1 else SIZE, concentration
            for a in range(totals[snp, BLOCK_SLOTS]):
                mass += discount * blocks[snp, count, a]
            left, block = uniform * mass, -1
            for a in range(totals[snp, BLOCK_SLOTS]):
                left -= discount * blocks[snp, count, a] * messages[snp, 0, a]
                if left < 0:
                    block = a
                    break
            if block < 0:
                block = _free_slot(blocks, totals, snp, np.intp(BLOCK_SLOTS))
            if discount < 1:
                fragment = _free_slot(fragments, totals, snp, np.intp(FRAGMENT_SLOTS))
        path[snp, 0], path[snp, 1] = block, fragment
        _count(blocks, fragments, totals, path, snp, alleles[snp], np.intp(1))
