"""Likelihoods from allele frequencies, window by window. The SIMD lanes hold the populations."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import (
    LANES,
    aligned_zeros,
    keep_loops_rolled,
    lane_log,
    load,
    load_part,
    splat,
    store,
    transpose,
)

# With frequencies of at least 1e-3, float32 holds the product of so many alleles' chances.
_ALLELES_PER_LOGARITHM = 12


@jit(fastmath=True)
def pair_scores(
    likelihoods: np.ndarray, frequencies: np.ndarray, candidates: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The log-likelihood of each pair of the c candidates, which are rows of `frequencies`.

    Returns shape (n_windows, c, width), whose last axis is padded to whole lanes.
    """
    keep_loops_rolled()
    n_states = len(candidates)
    n_vectors = -(-n_states // LANES)
    scores = np.zeros((len(bounds) - 1, n_states, n_vectors * LANES), np.float32)
    # Row v * LANES + t has a vector of states' frequencies at the t-th of the SNPs in hand.
    block = aligned_zeros(n_vectors * LANES)
    # Homozygous calls factorise, so they need one product a state. The other SNPs wait their turn.
    singles, by_state = aligned_zeros(n_vectors), aligned_zeros(1, n_vectors * LANES)
    n_rows, one = n_vectors * _ALLELES_PER_LOGARITHM, splat(1.0)
    waiting, bases, slopes = aligned_zeros(n_rows), aligned_zeros(n_rows), aligned_zeros(n_rows)
    for v in range(n_vectors):
        store(singles, v, one)
    for w in range(len(bounds) - 1):
        n_paired = n_single = n_waiting = 0
        for snp in range(bounds[w], bounds[w + 1]):
            t = snp % LANES
            if t == 0:
                for a, k in enumerate(candidates):
                    values = load_part(
                        frequencies, k * frequencies.shape[1] + snp, bounds[-1] - snp
                    )
                    store(block, a, values)
                for a in range(len(candidates), n_vectors * LANES):
                    store(block, a, splat(0.5))
                for v in range(n_vectors):
                    transpose(block, v * LANES)
            none, single, both = likelihoods[0, snp], likelihoods[1, snp], likelihoods[2, snp]
            if single == 0 and none * both == 0:
                n_single += 1
                for v in range(n_vectors):
                    chance = splat(none) + splat(both - none) * load(block, v * LANES + t)
                    store(singles, v, load(singles, v) * chance)
            elif none != single or single != both:
                # Given one copy's state, the likelihood is linear in the other's frequency.
                for v in range(n_vectors):
                    frequency, row = (
                        load(block, v * LANES + t),
                        v * _ALLELES_PER_LOGARITHM + n_waiting,
                    )
                    base = splat(none) + splat(single - none) * frequency
                    slope = splat(single) + splat(both - single) * frequency - base
                    store(waiting, row, frequency)
                    store(bases, row, base)
                    store(slopes, row, slope)
                n_waiting, n_paired = n_waiting + 1, n_paired + (1 if single == 1 else 2)
            is_last = snp == bounds[w + 1] - 1
            if n_single == _ALLELES_PER_LOGARITHM or is_last:
                for v in range(n_vectors):
                    store(by_state, v, load(by_state, v) + lane_log(load(singles, v)))
                    store(singles, v, one)
                n_single = 0
            if n_paired >= _ALLELES_PER_LOGARITHM - 1 or is_last:
                for a in range(n_states):
                    first, lane = a // LANES * _ALLELES_PER_LOGARITHM, a % LANES
                    for v in range(n_vectors):
                        product, row = one, (w * n_states + a) * n_vectors + v
                        for i in range(n_waiting):
                            base, slope = (
                                splat(bases[first + i, lane]),
                                splat(slopes[first + i, lane]),
                            )
                            product = product * (
                                base + slope * load(waiting, v * _ALLELES_PER_LOGARITHM + i)
                            )
                        value = lane_log(product) + splat(by_state[0, a]) + load(by_state, v)
                        store(scores, row, load(scores, row) + value)
                for v in range(n_vectors):
                    store(by_state, v, splat(0.0))
                n_paired = n_waiting = 0
    return scores
