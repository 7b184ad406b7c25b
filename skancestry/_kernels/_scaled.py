"""Calls that a scaler has shifted and stretched, SNP by SNP, packed again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from skancestry._kernels._convert import concatenate
from skancestry._kernels._dense import DenseMatrix
from skancestry._kernels._jit import jit
from skancestry._kernels._matrix import MISSING, Matrix, spans
from skancestry._kernels._packed import PackedMatrix, center_gram
from skancestry._kernels._reuse import digest
from skancestry._kernels._threads import run_each
from skancestry._kernels._tiled import TILE_COLUMNS, TiledMatrix

# A scaled value may be this many units in its last place away from an exact call, through the
# scaler's rounding.
_ROUNDING_UNITS = 4
# The rows of the Gram matrix in a thread's task.
_GRAM_ROWS = 128


def repacked(X: Matrix) -> Matrix:
    """Return X as a `ScaledMatrix` if it is scaled calls, and otherwise X itself.

    Each column of scaled calls has at most three values, evenly spaced.
    """
    if not isinstance(X, DenseMatrix) or X.is_dosage:
        return X
    values = X.values
    parts = spans(X.shape[1], TILE_COLUMNS)
    offset, scale = np.empty((2, X.shape[1]))
    tolerance = _ROUNDING_UNITS * np.finfo(values.dtype if values.dtype.kind == "f" else float).eps

    def pack(index: int) -> Any:
        part = parts[index]
        tile = np.array(values[:, part], np.float64, order="C")
        low, high = np.nan_to_num([np.fmin.reduce(tile), np.fmax.reduce(tile)])
        offset[part] = low
        scale[part] = np.where(high > low, (high - low) / 2, 1)
        allowed = tolerance * np.maximum(np.abs(low), np.abs(high)) / scale[part]
        calls = np.empty(tile.shape, np.int8)
        is_whole = _count_steps(tile, low, scale[part], allowed, calls)
        return PackedMatrix.from_calls(calls) if is_whole else None

    # If X is not scaled calls, its first columns nearly always show it.
    if pack(0) is None or None in (packed := run_each(pack, len(parts))):
        return X
    return ScaledMatrix(cast(PackedMatrix, concatenate(packed, axis=1)), offset, scale)


@jit
def _count_steps(
    values: np.ndarray, low: np.ndarray, step: np.ndarray, allowed: np.ndarray, calls: np.ndarray
) -> bool:
    """Write each value's steps above ``low``, and tell whether all are whole numbers."""
    n_others = 0
    for i in range(len(values)):
        for j in range(len(low)):
            steps = (values[i, j] - low[j]) / step[j]
            whole = np.int8(steps > 0.5) + np.int8(steps > 1.5)
            n_others += abs(steps - whole) > allowed[j]
            calls[i, j] = whole if steps == steps else MISSING
    return n_others == 0


@dataclass(frozen=True, eq=False, repr=False)
class ScaledMatrix(TiledMatrix):
    """The matrix ``offset + scale * unscaled``, whose products are computed on the packed calls."""

    unscaled: PackedMatrix
    offset: np.ndarray
    scale: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.unscaled.shape

    def values_outside_dosages(self) -> frozenset[float]:
        return frozenset([np.nan])

    def take(self, rows: Any = None, columns: Any = None) -> ScaledMatrix:
        some = slice(None) if columns is None else columns
        return ScaledMatrix(self.unscaled.take(rows, columns), self.offset[some], self.scale[some])

    def align(self, source: np.ndarray, swap: np.ndarray) -> ScaledMatrix:
        offset, scale = self.offset[source], self.scale[source]
        offset = np.where(swap, 2 - offset - 2 * scale, offset)
        return ScaledMatrix(self.unscaled.align(source, swap), offset, scale)

    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        values = self.unscaled.to_array()
        values *= self.scale
        values += self.offset
        return values.astype(dtype, copy=False)

    def calls(self) -> np.ndarray:
        return DenseMatrix(self.to_array()).calls()

    def missing(self) -> np.ndarray:
        return self.unscaled.missing()

    def call_counts(self) -> np.ndarray:
        return self.unscaled.call_counts()

    def column_moments(self) -> np.ndarray:
        called, mean, squares = self.unscaled.column_moments()
        mean = (self.offset + self.scale * mean) * (called > 0)
        return np.stack([called, mean, self.scale**2 * squares])

    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, weights = self.unscaled.group_sums(Y)
        return self.offset[:, None] * weights + self.scale[:, None] * sums, weights

    def gram(self, mean: np.ndarray) -> np.ndarray:
        return self._gram_by(PackedMatrix.dot, mean, np.float64)

    def rough_gram(self, mean: np.ndarray) -> np.ndarray:
        return self._gram_by(PackedMatrix.rough_dot, mean, np.float32)

    def dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        return self.unscaled.dot((B.T * self.scale).T, self._unscale(center))

    def t_dot(self, A: np.ndarray, center: np.ndarray) -> np.ndarray:
        product = self.unscaled.t_dot(A, self._unscale(center))
        return (product.T * self.scale).T

    def fingerprint(self) -> bytes:
        return self.unscaled.fingerprint() + digest(np.stack([self.offset, self.scale]))

    def _gram_by(self, dot: Callable[..., np.ndarray], mean: np.ndarray, dtype: Any) -> np.ndarray:
        """The calls times their own transpose, weighted by the squared scales."""
        n = self.shape[0]
        center = self._unscale(mean)
        gram = np.empty((n, n))
        parts = spans(n, _GRAM_ROWS)
        shift, weights = (each.astype(dtype)[:, None] for each in (center, self.scale**2))

        def multiply(index: int) -> None:
            rows = parts[index]
            below = slice(parts[index].start, n)
            calls = self.unscaled.take(rows).calls().T.copy()
            weighted = calls - shift
            weighted *= weights
            weighted[calls < 0] = 0
            gram[below, rows] = dot(self.unscaled.take(below), weighted, center)
            gram[rows, below] = gram[below, rows].T

        run_each(multiply, len(parts))
        center_gram(gram)
        return gram

    def _unscale(self, center: np.ndarray) -> np.ndarray:
        return (center - self.offset) / self.scale

    def _tile(self, rows: slice, columns: slice, center: np.ndarray) -> np.ndarray:
        return self.unscaled._tile(rows, columns, self._unscale(center)) * self.scale[columns]
