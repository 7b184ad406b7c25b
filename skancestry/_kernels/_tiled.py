"""The products with an X in memory, by BLAS on tiles small enough to stay in cache."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.linalg.blas import get_blas_funcs
from scipy.sparse import csr_array

from skancestry._kernels._matrix import Matrix, T, spans
from skancestry._kernels._threads import run_chunks, run_each, thread_count

# The height of a tile. As float64, a whole tile takes half a megabyte.
TILE_ROWS = 256
# The width of a tile, a multiple of the 64 columns in a packed word.
TILE_COLUMNS = 256
# The columns of tiles in a thread's task of Xᵀ A.
_TILES_PER_TASK = 8
# The most rows in a thread's task of X B.
_MAX_DOT_ROWS = 384
# The rows or columns that one BLAS call adds to a symmetric product.
_SYRK_DEPTH = 1024
# A dense product is this many times faster per entry than a sparse one.
_SPARSE_GAIN = 16


class TiledMatrix(Matrix):
    """A matrix whose products go tile by tile. A subclass says how to expand a tile to floats."""

    @abstractmethod
    def _tile(self, rows: slice, columns: slice, center: np.ndarray) -> np.ndarray:
        """Return the entries minus ``center[columns]``, with zero where missing.

        `columns` must start at a multiple of 64.
        """

    def load(self) -> Matrix:
        return self

    def map_columns(self, function: Callable[[Matrix], T]) -> Iterator[T]:
        def run(parts: list[slice]) -> list[T]:
            return run_each(lambda index: function(self.take(columns=parts[index])), len(parts))

        if len(parts := self.column_spans()) == 1:
            yield function(self)
            return
        for wave in spans(len(parts), thread_count()):
            yield from run(parts[wave])

    def dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        n, p = self.shape
        B = np.ascontiguousarray(B, dtype=np.float64)
        product = np.zeros((n, *B.shape[1:]))

        def multiply(start: int, stop: int) -> None:
            rows = slice(start, stop)
            width = TILE_COLUMNS * max(TILE_ROWS // (stop - start), 1)
            for columns in spans(p, width):
                product[rows] += self._tile(rows, columns, center) @ B[columns]

        # BLAS repacks B for every tile, so tiles are as tall as the threads allow.
        n_chunks = thread_count() * -(-n // (_MAX_DOT_ROWS * thread_count()))
        run_chunks(multiply, n, size=max(-(-n // max(n_chunks, 1)), TILE_ROWS // 4))
        return product

    def t_dot(self, A: np.ndarray, center: np.ndarray) -> np.ndarray:
        n, p = self.shape
        A = np.ascontiguousarray(A, dtype=np.float64)
        product = np.zeros((p, *A.shape[1:]))

        def multiply(start: int, stop: int) -> None:
            for first in range(start, stop, TILE_COLUMNS):
                columns = slice(first, min(first + TILE_COLUMNS, stop))
                for rows in spans(n, TILE_ROWS):
                    product[columns] += self._tile(rows, columns, center).T @ A[rows]

        run_chunks(multiply, p, size=_TILES_PER_TASK * TILE_COLUMNS)
        return product

    def gram(self, mean: np.ndarray) -> np.ndarray:
        return self._gram(mean, np.float64)

    def _gram(self, mean: np.ndarray, dtype: type) -> np.ndarray:
        n, p = self.shape
        tiles = (self._tile(slice(0, n), columns, mean) for columns in spans(p, _SYRK_DEPTH))
        return _sum_of_squares(tiles, n, dtype, transpose=True)

    def covariance(self, center: np.ndarray) -> np.ndarray:
        n, p = self.shape
        tiles = (self._tile(rows, slice(0, p), center) for rows in spans(n, _SYRK_DEPTH))
        return _sum_of_squares(tiles, p, np.float64, transpose=False)

    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n, p = self.shape
        zeros = np.zeros(p)
        sums, weights = np.zeros((2, Y.shape[1], p))
        for rows in spans(n, TILE_ROWS):
            # Y is usually sparse, since most references belong to one population or a few.
            is_sparse = _SPARSE_GAIN * np.count_nonzero(Y[rows]) < Y[rows].size
            groups = csr_array(Y[rows].T) if is_sparse else Y[rows].T
            for columns in spans(p, _SYRK_DEPTH):
                sums[:, columns] += groups @ self._tile(rows, columns, zeros)
                called = self._called(rows, columns)
                weights[:, columns] += (
                    Y[rows].sum(axis=0)[:, None] if called.all() else groups @ called
                )
        return sums.T, weights.T

    def _called(self, rows: slice, columns: slice) -> np.ndarray:
        return ~self.take(rows, columns).missing()


def _sum_of_squares(
    tiles: Iterable[np.ndarray], size: int, dtype: type, *, transpose: bool
) -> np.ndarray:
    total: np.ndarray = np.zeros((size, size), dtype, order="F")
    syrk = get_blas_funcs("syrk", dtype=dtype)
    for tile in tiles:
        total = syrk(
            1.0,
            tile.astype(dtype, copy=False).T,
            beta=1.0,
            c=total,
            trans=transpose,
            overwrite_c=True,
        )
    for part in spans(size, TILE_ROWS):
        total[part, part] += np.triu(total[part, part], 1).T
        total[part.stop :, part] = total[part, part.stop :].T
    return total.T
