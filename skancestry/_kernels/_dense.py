"""X as a plain array: fractional dosages, or any real numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skancestry._kernels._matrix import MISSING, MISSING_CODES, spans
from skancestry._kernels._packed import center_gram
from skancestry._kernels._record import record
from skancestry._kernels._reuse import digest
from skancestry._kernels._tiled import TILE_COLUMNS, TiledMatrix


@record
@dataclass(frozen=True, eq=False, repr=False)
class DenseMatrix(TiledMatrix):
    """A matrix that holds the caller's array uncopied, in its own dtype. NaN is missing.

    It caches its summaries, so values that may have changed need a new instance.
    """

    values: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def values_outside_dosages(self) -> frozenset[float]:
        found: set[float] = set()
        # Check the first row alone first, since scaled values nearly always show there.
        for rows in [slice(0, 1), *self.row_spans()]:
            block = self.values[rows]
            outside = block[(block < 0) | (block > 2)]
            if not np.isin(outside, MISSING_CODES).all():
                return frozenset([np.nan])
            found.update(np.unique(outside).tolist())
        return frozenset(found)

    def take(self, rows: Any = None, columns: Any = None) -> DenseMatrix:
        values = self.values if rows is None else self.values[rows]
        if columns is None or isinstance(columns, slice):
            return DenseMatrix(values if columns is None else values[:, columns])
        columns = np.arange(self.shape[1])[columns]
        # On an array in row order, `take` is several times as fast as an index.
        is_by_row = values.flags.c_contiguous
        return DenseMatrix(values.take(columns, axis=1) if is_by_row else values[:, columns])

    def align(self, source: np.ndarray, swap: np.ndarray) -> DenseMatrix:
        values = np.full((self.shape[0], len(source)), np.nan, np.result_type(self.values, "f4"))
        values[:, source >= 0] = self.values[:, source[source >= 0]]
        np.subtract(2, values, out=values, where=np.asarray(swap, bool))
        return DenseMatrix(values)

    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        return self.values.astype(dtype)

    def calls(self) -> np.ndarray:
        return np.nan_to_num(np.rint(self.values), nan=MISSING).astype(np.int8)

    def call_counts(self) -> np.ndarray:
        return self._call_counts.copy()

    def column_moments(self) -> np.ndarray:
        return self._moments.copy()

    def rough_gram(self, mean: np.ndarray) -> np.ndarray:
        gram = self._gram(mean, np.float32).astype(np.float64)
        center_gram(gram)
        return gram

    def fingerprint(self) -> bytes:
        return self._fingerprint

    @cached_property
    def _call_counts(self) -> np.ndarray:
        blocks = (np.isnan(self.values[rows]) for rows in self.row_spans())
        missing = [
            np.bitwise_count(np.packbits(block, axis=1)).sum(axis=1, dtype=int) for block in blocks
        ]
        return self.shape[1] - np.concatenate([np.zeros(0, int), *missing])

    @cached_property
    def _moments(self) -> np.ndarray:
        moments = np.zeros((3, self.shape[1]))
        ones = np.ones(self.shape[0])
        for columns in spans(self.shape[1], TILE_COLUMNS):
            # Shift each column by one of its own values, so that the mean of a constant column is
            # exact.
            some = self.values[: 1 if self._is_complete else None, columns]
            origin = np.nan_to_num(np.fmin.reduce(some, axis=0))
            block = np.subtract(self.values[:, columns], origin, dtype=np.float64)
            called = np.full(block.shape[1], len(block))
            if not self._is_complete:
                missing = np.isnan(block)
                block[missing] = 0
                called -= missing.sum(axis=0)
            shift = ones @ block / np.maximum(called, 1)
            squares = np.einsum("ij,ij->j", block, block) - called * shift**2
            moments[:, columns] = called, origin + shift, np.maximum(squares, 0)
        return moments

    @cached_property
    def _fingerprint(self) -> bytes:
        return digest(self.values)

    @cached_property
    def _is_complete(self) -> bool:
        return bool((self._call_counts == self.shape[1]).all())

    def _tile(self, rows: slice, columns: slice, center: np.ndarray) -> np.ndarray:
        tile = np.subtract(self.values[rows, columns], center[columns], order="C", dtype="f8")
        if not self._is_complete:
            tile[np.isnan(tile)] = 0
        return tile

    def _called(self, rows: slice, columns: slice) -> np.ndarray:
        return ~np.isnan(self.values[rows, columns])
