"""Baum-Welch for a founder HMM, on `LANES` haplotypes at a time."""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, lane_sum, load, splat, store

# Single-precision constants keep the compiled loops from widening to float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)


def baum_welch(
    alleles: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    transition_prior: float,
    emission_prior: float,
    n_iter: int,
) -> None:
    """Improve the parameters of the segments between `bounds`, in place.

    `alleles` is (n_snps, n_haplotypes), -1 for missing. ``transitions[j, a, b]`` leads from founder
    ``a`` to founder ``b`` at SNP ``j``; at a segment's first SNP every row is the start
    distribution. ``emissions[j, a]`` is the chance of allele 1. The priors are pseudo-counts.
    """
    n_haplotypes, n_founders = alleles.shape[1], emissions.shape[1]
    n_groups = -(-n_haplotypes // LANES)
    first = bounds[0]
    last = bounds[-1]
    longest = np.diff(bounds).max()
    seen = np.zeros((last - first, 2, n_groups * LANES), np.float32)
    seen[..., :n_haplotypes] = alleles[first:last, None] == [[0], [1]]
    counted = (np.arange(n_groups * LANES) < n_haplotypes).astype(np.float32)
    forward, scaled = np.zeros((2, longest + 2, n_groups, n_founders, LANES), np.float32)
    forward[0, :, 0] = 1
    parameters = transitions[first:last], emissions[first:last]
    priors = np.float32(transition_prior), np.float32(emission_prior)
    _iterate(seen, counted, bounds - first, *parameters, forward, scaled, *priors, n_iter)


@jit(_nrt=False)
def _iterate(
    seen: np.ndarray,
    counted: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    forward: np.ndarray,
    scaled: np.ndarray,
    transition_prior: float,
    emission_prior: float,
    n_iter: int,
) -> None:
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        data = seen[start:stop]
        moves = transitions[start:stop]
        ones = emissions[start:stop]
        for _ in range(n_iter):
            _forward(data, moves, ones, forward, scaled)
            _update(data, moves, ones, forward, scaled, counted, transition_prior, emission_prior)


@jit(_nrt=False)
def _forward(
    seen: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    forward: np.ndarray,
    scaled: np.ndarray,
) -> None:
    """Fill `forward`, and `scaled` with the emissions divided by each step's likelihood."""
    n_snps = len(seen)
    n_groups = scaled.shape[1]
    n_founders = scaled.shape[2]
    stride = n_groups * n_founders
    for snp in range(n_snps):
        for group in range(n_groups):
            zeros = load(seen, 2 * snp * n_groups + group)
            ones = load(seen, (2 * snp + 1) * n_groups + group)
            here = snp * stride + group * n_founders
            total = splat(_ZERO)
            for b in range(n_founders):
                value = splat(_ZERO)
                for a in range(n_founders):
                    value = value + load(forward, here + a) * splat(transitions[snp, a, b])
                one = emissions[snp, b]
                emission = splat(_ONE) - zeros * splat(one) - ones * splat(_ONE - one)
                store(scaled, here + b, emission)
                store(forward, here + stride + b, value * emission)
                total = total + value * emission
            scale = splat(_ONE) / total
            for b in range(here, here + n_founders):
                store(scaled, b, load(scaled, b) * scale)
                store(forward, stride + b, load(forward, stride + b) * scale)


@jit(_nrt=False)
def _update(
    seen: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    forward: np.ndarray,
    scaled: np.ndarray,
    counted: np.ndarray,
    transition_prior: float,
    emission_prior: float,
) -> None:
    """Run the backward pass, and re-estimate each SNP's parameters once it has used them."""
    n_snps = len(seen)
    n_groups = scaled.shape[1]
    n_founders = scaled.shape[2]
    stride = n_groups * n_founders
    backward, ahead = scaled[-1], scaled[-2]
    for cell in range(stride):
        store(backward, cell, load(counted, cell // n_founders))
    for snp in range(n_snps - 1, -1, -1):
        here = snp * stride
        for b in range(n_founders):
            zeros, ones = splat(_ZERO), splat(_ZERO)
            for group in range(n_groups):
                cell = group * n_founders + b
                posterior = load(forward, here + stride + cell) * load(backward, cell)
                zeros = zeros + posterior * load(seen, 2 * snp * n_groups + group)
                ones = ones + posterior * load(seen, (2 * snp + 1) * n_groups + group)
                store(ahead, cell, load(backward, cell) * load(scaled, here + cell))
            called = lane_sum(zeros + ones) + 2 * emission_prior
            emissions[snp, b] = (lane_sum(ones) + emission_prior) / called
        for a in range(n_founders):
            for first in range(0, stride, n_founders):
                value = splat(_ZERO)
                for b in range(n_founders):
                    value = value + load(ahead, first + b) * splat(transitions[snp, a, b])
                store(backward, first + a, value)
            total = _ZERO
            for b in range(n_founders):
                value = splat(_ZERO)
                for first in range(0, stride, n_founders):
                    value = value + load(forward, here + first + a) * load(ahead, first + b)
                transitions[snp, a, b] = lane_sum(value) * transitions[snp, a, b] + transition_prior
                total += transitions[snp, a, b]
            for b in range(n_founders):
                transitions[snp, a, b] /= total
    for a in range(1, n_founders):
        for b in range(n_founders):
            transitions[0, a, b] = transitions[0, 0, b]
