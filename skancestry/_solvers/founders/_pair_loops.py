"""The product of two founder HMMs on a genotype.

A message is a matrix with a row for each founder of the first HMM and a lane for each of the
second's. A haplotype is a genotype whose first HMM has one founder, who always gives allele 0.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, lane_sum, load, splat, store

# As the first population of a pair, this marks a single haplotype.
HAPLOID = -1
# A probability p is kept in a byte, as -16 log p: to within 3%, and down to 1e-7.
CODES_PER_NAT = 16
# The probability that each byte stands for.
PROBABILITIES = np.exp(-np.arange(256) / CODES_PER_NAT).astype(np.float32)
# Single-precision constants keep the compiled loops from widening to float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)


def pair_passes(
    codes: np.ndarray,
    bounds: np.ndarray,
    pairs: np.ndarray,
    likelihoods: np.ndarray,
    both_ways: bool,
) -> np.ndarray:
    """Return conditional probabilities of each SNP's data, (1 or 3, n_pairs, n_snps).

    The first is given the earlier SNPs of the segment. With `both_ways`, the second is given the
    later SNPs, and the third is given both. `likelihoods` start at the SNP ``bounds[0]``. Only the
    first population of a pair may be `HAPLOID`.
    """
    populations, places = np.unique(np.asarray(pairs, np.intp), return_inverse=True)
    if populations[-1] >= len(codes) or len(likelihoods) != bounds[-1] - bounds[0]:
        raise ValueError("The founder HMMs are for other populations or SNPs.")
    n_founders = codes.shape[2]
    shape = (len(populations), np.diff(bounds).max())
    moves = np.zeros((*shape, n_founders, LANES), np.float32)
    reverse = np.zeros((*shape, n_founders * both_ways, LANES), np.float32)
    ones, margins = np.zeros((2, *shape, LANES), np.float32)
    if populations[0] == HAPLOID:
        moves[0, :, 0, 0] = reverse[0, :, :1, 0] = margins[0, :, 0] = 1
    work = np.zeros((shape[1] + 2, n_founders, LANES), np.float32)
    data = np.array(likelihoods, np.float32, order="C")
    result = np.empty((3 if both_ways else 1, len(pairs), len(data)), np.float32)
    unpacked = moves, reverse, ones, margins
    _passes(codes, bounds, populations, places.reshape(-1, 2), data, unpacked, work, result)
    return result


@jit(_nrt=False)
def _passes(
    codes: np.ndarray,
    bounds: np.ndarray,
    populations: np.ndarray,
    pairs: np.ndarray,
    likelihoods: np.ndarray,
    unpacked: tuple[np.ndarray, ...],
    work: np.ndarray,
    result: np.ndarray,
) -> None:
    moves, reverse, ones, margins = unpacked
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        for k in range(len(populations)):
            if populations[k] != HAPLOID:
                own = codes[populations[k], start:stop]
                _unpack(own, moves[k], reverse[k], ones[k], margins[k])
        start, stop = start - bounds[0], stop - bounds[0]
        data = likelihoods[start:stop]
        for pair in range(len(pairs)):
            k, m = pairs[pair, 0], pairs[pair, 1]
            n_rows = 1 if populations[k] == HAPLOID else codes.shape[2]
            _forward(moves, ones, k, m, n_rows, data, work, result[0, pair, start:stop])
            if len(result) > 1:
                after = result[1, pair, start:stop]
                masked = result[2, pair, start:stop]
                _backward(reverse, ones, margins, k, m, n_rows, data, work, after, masked)


@jit(_nrt=False)
def _unpack(
    codes: np.ndarray, moves: np.ndarray, reverse: np.ndarray, ones: np.ndarray, margins: np.ndarray
) -> None:
    """Decode one population's transitions into `moves`, and its emissions into `ones`.

    If `reverse` is not empty it receives the transposed transitions, and `margins` the founders'
    marginal probabilities.
    """
    n_snps, n_founders, _ = codes.shape
    for snp in range(n_snps):
        for a in range(n_founders):
            total = _ZERO
            for b in range(n_founders):
                moves[snp, a, b] = PROBABILITIES[codes[snp, a, b]]
                total += moves[snp, a, b]
            row = snp * n_founders + a
            store(moves, row, load(moves, row) * splat(_ONE / total))
            one = PROBABILITIES[codes[snp, a, n_founders + 1]]
            ones[snp, a] = one / (one + PROBABILITIES[codes[snp, a, n_founders]])
        if reverse.shape[1]:
            margin = splat(_ZERO)
            for a in range(n_founders):
                weight = margins[snp - 1, a] if snp else np.float32(a == 0)
                margin = margin + splat(weight) * load(moves, snp * n_founders + a)
                for b in range(n_founders):
                    reverse[snp, b, a] = moves[snp, a, b]
            store(margins, snp, margin)


@jit(_nrt=False, forceinline=True)
def _step(
    message: np.ndarray,
    moves: np.ndarray,
    k: int,
    m: int,
    snp: int,
    n_rows: int,
    half: np.ndarray,
) -> None:
    """Apply the transitions to `message`, for one HMM and then for the other."""
    n_founders = moves.shape[2]
    first = (m * moves.shape[1] + snp) * n_founders
    for row in range(n_rows):
        value = splat(_ZERO)
        for a in range(n_founders):
            value = value + splat(message[row, a]) * load(moves, first + a)
        store(half, row, value)
    for b in range(n_rows):
        value = splat(_ZERO)
        for a in range(n_rows):
            value = value + splat(moves[k, snp, a, b]) * load(half, a)
        store(message, b, value)


@jit(_nrt=False, forceinline=True)
def _emit(
    message: np.ndarray, ones: np.ndarray, k: int, m: int, snp: int, n_rows: int, data: np.ndarray
) -> None:
    """Multiply `message` by the chance of the data under each pair of founders."""
    second = load(ones, m * ones.shape[1] + snp)
    low = splat(data[snp, 0]) + second * splat(data[snp, 1] - data[snp, 0])
    high = splat(data[snp, 1]) + second * splat(data[snp, 2] - data[snp, 1])
    for row in range(n_rows):
        emission = low + splat(ones[k, snp, row]) * (high - low)
        store(message, row, load(message, row) * emission)


@jit(_nrt=False, forceinline=True)
def _normalise(message: np.ndarray, n_rows: int) -> float:
    total = splat(_ZERO)
    for row in range(n_rows):
        total = total + load(message, row)
    size = lane_sum(total)
    for row in range(n_rows):
        store(message, row, load(message, row) * splat(_ONE / size))
    return size


@jit(_nrt=False)
def _forward(
    moves: np.ndarray,
    ones: np.ndarray,
    k: int,
    m: int,
    n_rows: int,
    data: np.ndarray,
    work: np.ndarray,
    before: np.ndarray,
) -> None:
    message, half, priors = work[0], work[1], work[2:]
    for row in range(n_rows):
        store(message, row, splat(_ZERO))
    message[0, 0] = 1
    for snp in range(len(data)):
        _step(message, moves, k, m, snp, n_rows, half)
        for row in range(n_rows):
            store(priors, snp * n_rows + row, load(message, row))
        _emit(message, ones, k, m, snp, n_rows, data)
        before[snp] = _normalise(message, n_rows)


@jit(_nrt=False)
def _backward(
    reverse: np.ndarray,
    ones: np.ndarray,
    margins: np.ndarray,
    k: int,
    m: int,
    n_rows: int,
    data: np.ndarray,
    work: np.ndarray,
    after: np.ndarray,
    masked: np.ndarray,
) -> None:
    message, half, priors = work[0], work[1], work[2:]
    for row in range(n_rows):
        store(message, row, splat(_ONE))
    for snp in range(len(data) - 1, -1, -1):
        second = load(margins, m * margins.shape[1] + snp)
        blind, informed = splat(_ZERO), splat(_ZERO)
        for row in range(n_rows):
            blind = blind + splat(margins[k, snp, row]) * load(message, row)
            informed = informed + load(priors, snp * n_rows + row) * load(message, row)
        _emit(message, ones, k, m, snp, n_rows, data)
        blind_with, informed_with = splat(_ZERO), splat(_ZERO)
        for row in range(n_rows):
            blind_with = blind_with + splat(margins[k, snp, row]) * load(message, row)
            informed_with = informed_with + load(priors, snp * n_rows + row) * load(message, row)
        after[snp] = lane_sum(blind_with * second) / lane_sum(blind * second)
        masked[snp] = lane_sum(informed_with) / lane_sum(informed)
        _step(message, reverse, k, m, snp, n_rows, half)
        _normalise(message, n_rows)
