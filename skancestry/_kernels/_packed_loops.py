"""Loops over bit planes; `PackedMatrix` describes the layout."""

from typing import Any

import numpy as np
from numba import uint64

from skancestry._kernels._bit_products import (
    WORDS_PER_STEP,
    bit_of_each_byte,
    lowest_bit,
    popcount,
    row_product,
)
from skancestry._kernels._jit import jit

# Unsigned constants keep numba from promoting bit arithmetic to floats.
ONE = np.uint64(1)
# Shifting a column's index right by this gives its word.
SIX = np.uint64(6)
# Masking a column's index by this gives its bit within the word.
LAST_BIT = np.uint64(63)
# A mask that selects one bit of each of eight bytes at once.
_LOW_BIT_OF_EACH_BYTE = np.uint64(0x0101010101010101)
# The Gram matrix is accumulated over this many words of each row at a time, for the cache.
_GRAM_WORDS = 1024
# Its correction for missing calls expands this many words to floats at a time.
_FILL_WORDS = 8
# The side of the square tiles in which a matrix is added to its transpose.
_TILE = 32
# A table that spreads a byte over a word: bit k becomes byte k.
SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


@jit
def expand(planes: np.ndarray, first_row: int, first_word: int, center: Any, out: Any) -> None:
    """Write dosages minus ``center`` to ``out``, and zero for a missing call."""
    width = uint64(out.shape[1])
    for i in range(out.shape[0]):
        row = out[i]
        for w in range((out.shape[1] + 63) // 64):
            homozygous = planes[first_row + i, 0, first_word + w]
            high = planes[first_row + i, 1, first_word + w]
            start = uint64(64 * w)
            for k in range(uint64(min(uint64(64), width - start))):
                is_high = (high >> k) & ONE == ONE
                if (homozygous >> k) & ONE == ONE:
                    value = 2.0 if is_high else 0.0
                else:
                    value = center[start + k] if is_high else 1.0
                row[start + k] = value - center[start + k]


@jit
def pack_sample_rows(calls: np.ndarray, planes: np.ndarray) -> None:
    """Write contiguous int8 calls, 64 for each word, as bit planes."""
    for i in range(len(calls)):
        row = uint64(calls.ctypes.data) + uint64(i * calls.shape[1])
        for w in range(planes.shape[2]):
            planes[i, 0, w] = ~bit_of_each_byte(row + uint64(64 * w), 1)
            planes[i, 1, w] = bit_of_each_byte(row + uint64(64 * w), 2)


@jit
def unpack_sample_rows(planes: np.ndarray, calls: np.ndarray) -> None:
    """The reverse of `pack_sample_rows`, for rows of ``calls`` that need not fill a word."""
    words = np.empty(planes.shape[2], np.uint64)
    for i in range(len(calls)):
        for w in range(len(words)):
            homozygous, high = SPREAD[planes[i, 0, w]], SPREAD[planes[i, 1, w]]
            missing = high & ~homozygous
            words[w] = (homozygous ^ _LOW_BIT_OF_EACH_BYTE) | high << ONE | missing * uint64(255)
        row = calls[i]
        unpacked = words.view(np.int8)
        for j in range(len(row)):
            row[j] = unpacked[j]


@jit
def pack_snp_rows(calls: np.ndarray, first_copy: np.ndarray, planes: Any, first_word: int) -> None:
    """Write calls of shape (n_snps, n_samples), and any phase, from ``first_word`` on."""
    n_planes, n = planes.shape[1], calls.shape[1]
    octets = np.empty((3, n), np.uint8)
    words = np.empty((n_planes, n), np.uint64)
    homozygous, high, phase = octets[0], octets[1], octets[2]
    for w in range((len(calls) + 63) // 64):
        words[:] = 0
        for byte in range(8):
            octets[:] = 0
            for j in range(64 * w + 8 * byte, min(64 * w + 8 * byte + 8, len(calls))):
                row = calls[j]
                bit = np.uint8(1 << (j % 8))
                none = np.uint8(0)
                for i in range(n):
                    homozygous[i] |= none if row[i] & 1 else bit
                    high[i] |= bit if np.uint8(row[i]) > 1 else none
                for i in range(n * (n_planes - 2)):
                    phase[i] |= bit if (row[i] == 1) & first_copy[j, i] else none
            for plane in range(n_planes):
                for i in range(n):
                    words[plane, i] |= uint64(octets[plane, i]) << uint64(8 * byte)
        for i in range(n):
            for plane in range(n_planes):
                planes[i, plane, first_word + w] = words[plane, i]


@jit
def copy_bits(words: np.ndarray, sources: np.ndarray, out: np.ndarray) -> None:
    """Copy bit ``sources[j]`` to bit j, unless it is negative, in runs that stay within a word.

    ``words`` and ``out`` are transposed planes, so that a run moves in all samples at once.
    """
    start = 0
    for end in range(1, len(sources) + 1):
        if sources[start] < 0:
            start = end
            continue
        is_next = end < len(sources) and sources[end] == sources[end - 1] + 1
        if is_next and end % 64 and sources[end] % 64:
            continue
        source, target = uint64(sources[start]), uint64(start)
        mask = ~uint64(0) >> uint64(64 - end + start)
        start = end
        for plane in range(words.shape[1]):
            word, copy = words[source >> SIX, plane], out[target >> SIX, plane]
            for i in range(len(word)):
                copy[i] |= ((word[i] >> (source & LAST_BIT)) & mask) << (target & LAST_BIT)


@jit
def subtract_missing(planes: np.ndarray, counts: np.ndarray) -> None:
    """Take each row's number of missing calls from its count."""
    for i in range(planes.shape[0]):
        homozygous = planes[i, 0]
        high = planes[i, 1]
        total = 0
        for w in range(len(high)):
            total += popcount(high[w] & ~homozygous[w])
        counts[i] -= total


@jit
def list_gaps(planes: np.ndarray, n_columns: int, gaps: np.ndarray) -> None:
    """Write the flat index of each missing call."""
    count = 0
    for i in range(planes.shape[0]):
        for w in range(planes.shape[2]):
            missing = planes[i, 1, w] & ~planes[i, 0, w]
            while missing:
                gaps[count] = i * n_columns + 64 * w + lowest_bit(missing)
                missing &= missing - ONE
                count += 1


@jit
def count_genotypes(planes: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> None:
    """Add the zeros, twos and missing calls among ``rows`` to ``counts`` (3, 64 * words).

    Each byte of an accumulator counts one SNP, so it is emptied every 255 rows.
    """
    words = planes.shape[2]
    lanes = np.zeros((3, 8, words), np.uint64)
    for first in range(0, len(rows), 255):
        for i in rows[first : first + 255]:
            homozygous, high = planes[i, 0], planes[i, 1]
            for bit in range(8):
                zeros, twos, missing = lanes[0, bit], lanes[1, bit], lanes[2, bit]
                for w in range(words):
                    h = (homozygous[w] >> uint64(bit)) & _LOW_BIT_OF_EACH_BYTE
                    s = (high[w] >> uint64(bit)) & _LOW_BIT_OF_EACH_BYTE
                    zeros[w] += h & ~s
                    twos[w] += h & s
                    missing[w] += s & ~h
        for kind in range(3):
            total = counts[kind]
            for w in range(words):
                for bit in range(8):
                    lane = lanes[kind, bit, w]
                    lanes[kind, bit, w] = 0
                    for byte in range(8):
                        total[uint64(64 * w + 8 * byte + bit)] += np.uint8(lane >> uint64(8 * byte))


@jit
def half_gram(planes: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """Add rows ``start:stop`` of a lower triangle L, such that L + Lᵀ = Z Zᵀ.

    An entry of Z is the dosage minus 1, or 0 for a missing call.
    """
    words, row_bytes = planes.shape[2], planes.strides[0]
    for first in range(0, words, _GRAM_WORDS):
        last = min(first + _GRAM_WORDS, words)
        steps = (last - first) // WORDS_PER_STEP
        origin = uint64(planes.ctypes.data) + uint64(8 * first)
        for j in range(stop):
            for i in range(max(start, j), stop):
                row_i = origin + uint64(i * row_bytes)
                row_j = origin + uint64(j * row_bytes)
                product = row_product(row_i, row_j, words, steps)
                for w in range(uint64(first + steps * WORDS_PER_STEP), uint64(last)):
                    both = planes[i, 0, w] & planes[j, 0, w]
                    opposed = both & (planes[i, 1, w] ^ planes[j, 1, w])
                    product += popcount(both) - 2 * popcount(opposed)
                out[i, j] += product * (0.5 if i == j else 1.0)


@jit(fastmath=True)
def half_gram_of_fills(planes: np.ndarray, fill: Any, start: int, stop: int, out: Any) -> None:
    """Add columns ``start:stop`` of C, where C + Cᵀ corrects Z Zᵀ for the missing calls.

    `fill` is the value that each column's missing calls take in Z.
    """
    words = planes.shape[2]
    partner = np.empty((64 * _FILL_WORDS, stop - start))
    for first in range(0, words, _FILL_WORDS):
        last = min(first + _FILL_WORDS, words)
        for w in range(first, last):
            homozygous = planes[start:stop, 0, w].copy()
            high = planes[start:stop, 1, w].copy()
            for k in range(64):
                values = partner[64 * (w - first) + k]
                half_fill = 0.5 * fill[64 * w + k]
                for j in range(stop - start):
                    is_high = (high[j] >> uint64(k)) & ONE == ONE
                    if (homozygous[j] >> uint64(k)) & ONE == ONE:
                        values[j] = 1.0 if is_high else -1.0
                    else:
                        values[j] = half_fill if is_high else 0.0
        for i in range(planes.shape[0]):
            row = out[i, start:stop]
            for w in range(first, last):
                missing = planes[i, 1, w] & ~planes[i, 0, w]
                while missing:
                    k = lowest_bit(missing)
                    missing &= missing - ONE
                    values, weight = partner[64 * (w - first) + k], fill[64 * w + k]
                    for j in range(stop - start):
                        row[j] += weight * values[j]


@jit
def symmetrize(half: np.ndarray, start: int, stop: int) -> None:
    """Replace H by H + Hᵀ, in rows ``start:stop`` of its lower triangle and their mirror image."""
    for first in range(start, stop, _TILE):
        for second in range(0, first + _TILE, _TILE):
            for i in range(first, min(first + _TILE, stop)):
                for j in range(second, min(second + _TILE, i + 1)):
                    half[i, j] = half[j, i] = half[i, j] + half[j, i]


@jit
def center_rows(rows: np.ndarray, own: np.ndarray, offsets: np.ndarray) -> None:
    """Centre some rows of a symmetric matrix, given their means and those of all its rows."""
    middle = offsets.sum() / len(offsets)
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(offsets)):
            row[j] -= (own[i] + offsets[j]) - middle
