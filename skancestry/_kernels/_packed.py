"""Whole-number calls at two bits each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skancestry._kernels import _packed_loops as loops
from skancestry._kernels._matrix import MISSING, spans
from skancestry._kernels._record import record
from skancestry._kernels._reuse import digest
from skancestry._kernels._table_products import add_dot, add_t_dot
from skancestry._kernels._threads import run_chunks, thread_count
from skancestry._kernels._tiled import TiledMatrix

# Above this fraction of missing calls, correcting a product of the bits for them costs more than
# BLAS.
_MAX_GAPS = 0.1
# The rows of the Gram matrix in a thread's task.
_GRAM_ROWS = 16
# The rows in a task that corrects the Gram matrix for missing calls, or makes it symmetric.
_FILL_ROWS = 128
# The rows in a task that selects columns.
_GATHERED_ROWS = 128
# The rows in a task that counts genotypes: four times the 255 that a byte can count.
_COUNT_ROWS = 1020
# The most rows or columns in a block of a product by look-up tables.
_TABLE_BLOCK = 2048
# The least number of calls in a task that counts groups' genotypes.
_COUNTED_AT_ONCE = 1 << 22
# The number of calls in a task that packs SNP rows.
_PACKED_AT_ONCE = 1 << 21
# A look-up table must be used at least this often, or building it costs more than BLAS.
_MIN_TABLE_USES = 80


def n_words(n_columns: int) -> int:
    return -(-n_columns // 64)


def pack_bits(bits: np.ndarray) -> np.ndarray:
    """Pack the non-zero entries along the last axis as the bits of 64-bit words."""
    packed = np.zeros((*bits.shape[:-1], 8 * n_words(bits.shape[-1])), np.uint8)
    packed[..., : -(-bits.shape[-1] // 8)] = np.packbits(bits, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def pack_calls(calls: np.ndarray) -> np.ndarray:
    """Pack int8 calls in {-1, 0, 1, 2} into two bit planes, from those numbers' two low bits."""
    n, p = calls.shape
    padded = np.empty((n, 64 * n_words(p)), np.int8)
    planes = np.empty((n, 2, n_words(p)), np.uint64)
    # Pad with heterozygotes, which set no bit.
    padded[:, :p], padded[:, p:] = calls, 1
    loops.pack_sample_rows(padded, planes)
    return planes


@record
@dataclass(frozen=True, eq=False, repr=False)
class PackedMatrix(TiledMatrix):
    """Calls as bit planes of shape (samples, planes, words).

    Plane 0 marks homozygotes, and plane 1 marks a 2 among those and a missing call among the
    rest. Phased data have a third: the heterozygotes whose first copy has the counted allele.
    Bits past the last column are zero.
    """

    planes: np.ndarray
    n_columns: int

    def __post_init__(self) -> None:
        # The loops do not check bounds, and the planes may come from a model file.
        if self.planes.dtype != np.uint64 or self.planes.shape[1:] not in [
            (2, n_words(self.n_columns)),
            (3, n_words(self.n_columns)),
        ]:
            raise ValueError("The bit planes do not fit the number of SNPs.")
        object.__setattr__(self, "planes", np.ascontiguousarray(self.planes))

    @classmethod
    def from_calls(cls, calls: np.ndarray) -> PackedMatrix:
        """Pack int8 calls in {0, 1, 2}, with -1 for missing. The values are not checked."""
        return cls(pack_calls(calls), calls.shape[1])

    @classmethod
    def from_haplotypes(cls, haplotypes: np.ndarray) -> PackedMatrix:
        """Pack alleles in {0, 1}, (n, 2, p). A call is missing if either copy is negative."""
        first, second = haplotypes[:, 0], haplotypes[:, 1]
        calls = (first + second).astype(np.int8)
        calls[(first < 0) | (second < 0)] = MISSING
        phase = pack_bits((calls == 1) & (first == 1))
        return cls(np.concatenate([pack_calls(calls), phase[:, None]], axis=1), calls.shape[1])

    @classmethod
    def from_snp_rows(cls, calls: np.ndarray, first_copy: np.ndarray | None = None) -> PackedMatrix:
        """Pack int8 calls of shape (n_snps, n_samples), in which any odd negative is missing.

        ``first_copy`` gives the phase: whether the first copy has the counted allele.
        """
        (p, n) = calls.shape
        calls = np.ascontiguousarray(calls, np.int8)
        planes = np.empty((n, 2 if first_copy is None else 3, n_words(p)), np.uint64)
        phase = np.empty((p, 0), bool) if first_copy is None else np.ascontiguousarray(first_copy)
        step = 512 * max(1, _PACKED_AT_ONCE // 512 // max(n, 1))
        run_chunks(
            lambda a, b: loops.pack_snp_rows(calls[a:b], phase[a:b], planes, a // 64), p, size=step
        )
        return cls(planes, p)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.planes), self.n_columns

    @property
    def is_phased(self) -> bool:
        return self.planes.shape[1] == 3

    def take(self, rows: Any = None, columns: Any = None) -> PackedMatrix:
        planes = self.planes if rows is None else self.planes[rows]
        if columns is None:
            return PackedMatrix(planes, self.n_columns)
        if isinstance(columns, slice):
            start, stop, step = columns.indices(self.n_columns)
            whole_words = start % 64 == 0 and (stop % 64 == 0 or stop == self.n_columns)
            if step == 1 and start < stop and whole_words:
                return PackedMatrix(planes[:, :, start // 64 : n_words(stop)], stop - start)
        source = np.arange(self.n_columns)[columns]
        return PackedMatrix(_gather(planes, source), len(source))

    def align(self, source: np.ndarray, swap: np.ndarray) -> PackedMatrix:
        if len(source) and source.max() >= self.n_columns:
            raise IndexError(f"No column {source.max()} among {self.n_columns}.")
        planes = _gather(self.planes, source)
        swapped = pack_bits(np.asarray(swap, bool) & (source >= 0))
        if self.is_phased:
            planes[:, 2] ^= swapped & ~(planes[:, 0] | planes[:, 1])
        planes[:, 1] ^= swapped & planes[:, 0]
        planes[:, 1] |= pack_bits(source < 0)
        return PackedMatrix(planes, len(source))

    def calls(self) -> np.ndarray:
        calls = np.empty(self.shape, np.int8)
        loops.unpack_sample_rows(self.planes.view(np.uint8), calls)
        return calls

    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        values = self.calls().astype(dtype)
        values.ravel()[self.gaps()] = np.nan
        return values

    def haplotypes(self) -> np.ndarray:
        if not self.is_phased:
            return super().haplotypes()
        calls = self.calls()
        phase = self._unpacked(self.planes[:, 2]).view(np.int8)
        shared = calls >> 1
        return np.stack([shared + phase, shared + (calls == 1) - phase], axis=1)

    def missing(self) -> np.ndarray:
        return self._unpacked(self.planes[:, 1] & ~self.planes[:, 0]).view(bool)

    def gaps(self) -> np.ndarray:
        gaps = np.empty(len(self.planes) * self.n_columns - self._call_counts.sum(), np.int64)
        loops.list_gaps(self.planes, self.n_columns, gaps)
        return gaps

    def without_phase(self) -> PackedMatrix:
        return PackedMatrix(self.planes[:, :2], self.n_columns)

    def call_counts(self) -> np.ndarray:
        return self._call_counts.copy()

    @cached_property
    def _call_counts(self) -> np.ndarray:
        counts = np.full(len(self.planes), self.n_columns)
        loops.subtract_missing(self.planes, counts)
        return counts

    def column_moments(self) -> np.ndarray:
        n = self.shape[0]
        parts = run_chunks(lambda a, b: self._counts(np.arange(a, b)), n, size=_COUNT_ROWS)
        zeros, twos, missing = sum(parts, np.zeros((3, self.n_columns)))
        called = n - missing
        mean = (called + twos - zeros) / np.maximum(called, 1)
        squares = zeros * mean**2 + (called - zeros - twos) * (1 - mean) ** 2
        return np.stack([called, mean, squares + twos * (2 - mean) ** 2])

    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not ((Y == 0) | (Y == 1)).all():
            return super().group_sums(Y)
        sums, weights = np.empty((2, Y.shape[1], self.n_columns))

        def count(start: int, stop: int) -> None:
            for group in range(start, stop):
                members = np.flatnonzero(Y[:, group])
                zeros, twos, missing = self._counts(members)
                weights[group] = len(members) - missing
                sums[group] = len(members) - missing + twos - zeros

        calls_per_group = len(Y) * self.n_columns // max(Y.shape[1], 1) + 1
        run_chunks(count, Y.shape[1], size=-(-_COUNTED_AT_ONCE // calls_per_group))
        return sums.T, weights.T

    def gram(self, mean: np.ndarray) -> np.ndarray:
        n, p = self.shape
        if self._has_many_gaps:
            return super().gram(mean)
        gram = np.zeros((n, n))
        # The last rows are the longest, so they go first and the threads finish together.
        run_chunks(
            lambda a, b: loops.half_gram(self.planes, n - b, n - a, gram), n, size=_GRAM_ROWS
        )
        if self._call_counts.sum() < n * p:
            fill = np.pad(mean - 1, (0, -p % 64))
            run_chunks(
                lambda a, b: loops.half_gram_of_fills(self.planes, fill, a, b, gram),
                n,
                size=_FILL_ROWS,
            )
        run_chunks(lambda a, b: loops.symmetrize(gram, a, b), n, size=_FILL_ROWS)
        center_gram(gram)
        return gram

    def row_products(self, other: PackedMatrix) -> np.ndarray:
        """Z Zᵀ between these rows and another's, where z is the dosage minus 1, or 0 if missing."""
        n_other = len(other.planes)
        planes = np.concatenate([other.planes[:, :2], self.planes[:, :2]])
        half = np.zeros((len(planes), len(planes)))
        run_chunks(
            lambda a, b: loops.half_gram(planes, n_other + a, n_other + b, half),
            len(self.planes),
            size=_GRAM_ROWS,
        )
        return half[n_other:, :n_other].copy()

    def dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        return self._dot(B, center, np.float64)

    def rough_dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        return self._dot(B, center, np.float32)

    def _dot(self, B: np.ndarray, center: np.ndarray, dtype: type) -> np.ndarray:
        n, p = self.shape
        if B.ndim != 2 or len(B) != p or n < _MIN_TABLE_USES or self._has_many_gaps:
            return super().dot(B, center)
        B = np.ascontiguousarray(B, dtype)
        offset = (1 - center).astype(dtype)
        product = np.zeros((n, B.shape[1]))

        def multiply(start: int, stop: int) -> None:
            for part in spans(p, _TABLE_BLOCK):
                block = self.take(slice(start, stop), part).planes
                add_dot(block, offset[part], B[part], product[start:stop])

        run_chunks(multiply, n, size=_table_chunk(n))
        return product

    def t_dot(self, A: np.ndarray, center: np.ndarray) -> np.ndarray:
        n, p = self.shape
        if A.ndim != 2 or len(A) != n or p < _MIN_TABLE_USES or self._has_many_gaps:
            return super().t_dot(A, center)
        A = np.ascontiguousarray(A, np.float64)
        offset = 1 - center.astype(np.float64)
        product = np.zeros((p, A.shape[1]))

        def multiply(start: int, stop: int) -> None:
            for rows in spans(n, _TABLE_BLOCK):
                block = self.take(rows, slice(start, stop)).planes
                add_t_dot(block, offset[start:stop], A[rows], product[start:stop])

        run_chunks(multiply, p, size=_table_chunk(p))
        return product

    @property
    def _has_many_gaps(self) -> bool:
        return bool(self._call_counts.sum() < (1 - _MAX_GAPS) * len(self.planes) * self.n_columns)

    def fingerprint(self) -> bytes:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> bytes:
        return digest(self.planes) + repr(self.shape).encode()

    def _tile(self, rows: slice, columns: slice, center: np.ndarray) -> np.ndarray:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        part = np.array(center[columns], dtype=np.float64)
        loops.expand(self.planes, rows.start, columns.start // 64, part, tile)
        return tile

    def _unpacked(self, words: np.ndarray) -> np.ndarray:
        return np.unpackbits(words.view(np.uint8), axis=1, count=self.n_columns, bitorder="little")

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        counts = np.zeros((3, 64 * self.planes.shape[2]), np.int32)
        loops.count_genotypes(self.planes, rows, counts)
        return counts[:, : self.n_columns]


def _table_chunk(n_uses: int) -> int:
    """Return a thread's chunk of a table product, in whole words.

    It is as large as leaves work for every thread, since each chunk builds its own tables.
    """
    return min(max(64 * n_words(-(-n_uses // thread_count())), 128), _TABLE_BLOCK)


def center_gram(gram: np.ndarray) -> None:
    """Double-centre a Gram matrix in place.

    A second pass removes the first's rounding error, which would pass for an eigenvalue.
    """
    n, means = len(gram), np.empty(len(gram))
    for _ in range(2):
        run_chunks(lambda a, b: gram[a:b].mean(axis=1, out=means[a:b]), n, size=512)
        run_chunks(lambda a, b: loops.center_rows(gram[a:b], means[a:b], means), n, size=512)


def _gather(planes: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Select columns: bit j of the result is bit ``source[j]``, or zero where that is negative."""
    source = np.array(source, np.int64)
    # A few columns lie in a few words, so only those are transposed below.
    if len(source) < planes.shape[2]:
        used, places = np.unique(np.maximum(source, 0) // 64, return_inverse=True)
        planes = planes.take(used, axis=2)
        source = np.where(source < 0, source, 64 * places + source % 64)
    out = np.empty((*planes.shape[:2], n_words(len(source))), np.uint64)

    def copy(start: int, stop: int) -> None:
        words = planes[start:stop].T.copy()
        copied = np.zeros(out[start:stop].T.shape, np.uint64)
        loops.copy_bits(words, source, copied)
        out[start:stop] = copied.T

    run_chunks(copy, len(planes), size=_GATHERED_ROWS)
    return out
