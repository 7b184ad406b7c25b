"""Products of packed calls with floats, by the method of Four Russians.

With z = x - 1, and 0 at a missing call, four calls have 81 combinations. Once the 81 signed sums
of four rows of the other factor are in a table, four calls cost one addition. The tables have
that factor's precision.
"""

import numpy as np
from numba import uint64
from scipy.linalg.blas import dger

from skancestry._kernels._bit_products import lowest_bit
from skancestry._kernels._jit import jit
from skancestry._kernels._packed_loops import SPREAD
from skancestry._kernels._vectors import LANES, aligned_zeros, load, store

# The tables in use at a time. Eight of them, one vector wide, stay in the L1 cache.
_TABLES = 8
# The entries of a table: the 3**4 combinations of four calls.
_ENTRIES = 81
# The calls that one set of tables covers.
_STEP = 4 * _TABLES
# The value of each set of four bits, read in base 3. A code's digits are 0 for z = 0, 1 for z = 1
# and 2 for z = -1. Being a homozygote adds one and being a zero adds another, so a code is the sum
# of two entries.
_TERNARY = np.array([int(f"{bits:b}", 3) for bits in range(16)], np.uint8)


def add_dot(planes: np.ndarray, offset: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """Add (Z + offset) B to ``out``, where a missing call counts as zero."""
    codes = np.empty((64 // _STEP * planes.shape[2], len(planes), _TABLES), np.uint8)
    _code_four_snps(planes, codes)
    _multiply(codes, B, out)
    out += offset @ B
    _subtract_gaps(planes, offset, B, out, False)


def add_t_dot(planes: np.ndarray, offset: np.ndarray, A: np.ndarray, out: np.ndarray) -> None:
    """Add (Z + offset)ᵀ A to ``out``, where a missing call counts as zero."""
    codes = np.empty((-(-len(planes) // _STEP), 64 * planes.shape[2], _TABLES), np.uint8)
    _code_four_samples(planes, codes)
    _multiply(codes, A, out)
    # A BLAS rank-one update needs no temporary array.
    dger(1.0, A.sum(axis=0), offset, a=out.T, overwrite_a=True)
    _subtract_gaps(planes, offset, A, out, True)


def _multiply(codes: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    lanes = LANES * 4 // factor.itemsize
    tables = aligned_zeros(_TABLES * _ENTRIES, lanes, dtype=factor.dtype)
    _add_by_tables(codes, factor, tables, aligned_zeros(len(out), lanes, dtype=factor.dtype), out)


@jit
def _code_four_snps(planes: np.ndarray, codes: np.ndarray) -> None:
    for w in range(planes.shape[2]):
        for i in range(len(planes)):
            homozygous = planes[i, 0, w]
            zeros = homozygous & ~planes[i, 1, w]
            for k in range(16):
                shift, four = uint64(4 * k), uint64(15)
                code = _TERNARY[(homozygous >> shift) & four] + _TERNARY[(zeros >> shift) & four]
                codes[uint64(64 // _STEP * w + k // _TABLES), i, k % _TABLES] = code


@jit
def _code_four_samples(planes: np.ndarray, codes: np.ndarray) -> None:
    # Each word holds the codes of eight SNPs.
    words = np.empty((_TABLES, 8 * planes.shape[2]), np.uint64)
    by_table = words.view(np.uint8)
    for step in range(len(codes)):
        words[:] = 0
        for i in range(_STEP * step, min(_STEP * (step + 1), len(planes))):
            row = words[i // 4 % _TABLES]
            digit = uint64(3 ** (i % 4))
            for w in range(planes.shape[2]):
                homozygous = planes[i, 0, w]
                zeros = homozygous & ~planes[i, 1, w]
                for byte in range(8):
                    shift = uint64(8 * byte)
                    both = SPREAD[np.uint8(homozygous >> shift)] + SPREAD[np.uint8(zeros >> shift)]
                    row[uint64(8 * w + byte)] += digit * both
        flat = codes[step].reshape(-1)
        for j in range(codes.shape[1]):
            for table in range(_TABLES):
                flat[uint64(_TABLES * j + table)] = by_table[table, j]


@jit
def _add_by_tables(
    codes: np.ndarray, factor: np.ndarray, tables: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Add to ``out[j]`` the signed sums that ``codes[:, j]`` name, each of the next four rows."""
    lanes = tables.shape[1]
    rows = np.zeros((_STEP, lanes), factor.dtype)
    for left in range(0, factor.shape[1], lanes):
        width = min(lanes, factor.shape[1] - left)
        sums[:] = 0
        for first in range(0, len(factor), _STEP):
            # Past the last row every digit is 0, so the rows left from the previous step do no
            # harm.
            for i in range(min(_STEP, len(factor) - first)):
                for k in range(width):
                    rows[i, k] = factor[uint64(first + i), uint64(left + k)]
            _fill_tables(rows, tables)
            _look_up(codes[first // _STEP], tables, sums)
        for j in range(len(out)):
            for k in range(width):
                out[j, uint64(left + k)] += sums[j, k]


@jit
def _look_up(codes: np.ndarray, tables: np.ndarray, sums: np.ndarray) -> None:
    """Add to `sums` the table entries that `codes` name.

    This is a separate function so that its loop has all the registers.
    """
    flat = codes.reshape(-1)
    for j in range(len(sums)):
        total = load(sums, j)
        for table in range(_TABLES):
            total = total + load(tables, _ENTRIES * table + flat[uint64(_TABLES * j + table)])
        store(sums, j, total)


@jit(inline="always")
def _fill_tables(rows: np.ndarray, tables: np.ndarray) -> None:
    """Fill each table with the 81 signed sums of its four `rows`. The first entry stays zero."""
    for table in range(_TABLES):
        start, size = _ENTRIES * table, 1
        for digit in range(4):
            row = load(rows, 4 * table + digit)
            for entry in range(start, start + size):
                base = load(tables, entry)
                store(tables, entry + size, base + row)
                store(tables, entry + 2 * size, base - row)
            size *= 3


@jit
def _subtract_gaps(
    planes: np.ndarray, offset: np.ndarray, factor: np.ndarray, out: np.ndarray, transposed: bool
) -> None:
    """Take back the ``offset`` of each missing call."""
    for i in range(len(planes)):
        for w in range(planes.shape[2]):
            missing = planes[i, 1, w] & ~planes[i, 0, w]
            while missing:
                j = 64 * w + lowest_bit(missing)
                missing &= missing - uint64(1)
                source, target = (i, j) if transposed else (j, i)
                for k in range(out.shape[1]):
                    out[target, k] -= offset[j] * factor[source, k]
