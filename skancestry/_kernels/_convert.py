"""Choose the form of an array, and join matrices."""

from collections.abc import Sequence

import numpy as np

from skancestry._kernels._dense import DenseMatrix
from skancestry._kernels._jit import jit
from skancestry._kernels._likelihoods import LikelihoodMatrix
from skancestry._kernels._matrix import MISSING, Matrix
from skancestry._kernels._packed import PackedMatrix, n_words, pack_calls
from skancestry._kernels._threads import run_chunks

# The bytes to convert at a time: few enough to stay in the cache, and worth a thread's task.
_PACK_BYTES = 1 << 21


def as_matrix(values: np.ndarray) -> Matrix:
    """Pack a 2-d array of 0, 1 and 2, or else wrap it. NaN and masked entries are missing."""
    values = np.asanyarray(values)
    (n, p) = values.shape
    at_once = _PACK_BYTES // max(values.itemsize, 2)
    planes = np.empty((n, 2, n_words(p)), np.uint64)

    def pack_rows(start: int, stop: int) -> bool:
        if (calls := _whole_calls(values[start:stop])) is not None:
            planes[start:stop] = pack_calls(calls)
        return calls is not None

    def pack_columns(start: int, stop: int) -> bool:
        if (calls := _whole_calls(values.T[start:stop])) is not None:
            planes[:, :, start // 64 : n_words(stop)] = PackedMatrix.from_snp_rows(calls).planes
        return calls is not None

    # A data frame's values are in column order.
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        pack = pack_columns
        count = p
        size = 64 * max(1, at_once // 64 // n)
    else:
        pack = pack_rows
        count = n
        size = max(1, at_once // max(p, 1))
    # If X is not genotypes, its first row nearly always shows it.
    if _whole_calls(values[:1]) is not None and all(run_chunks(pack, count, size=size)):
        return PackedMatrix(planes, p)
    if np.ma.is_masked(values):
        values = np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)
    return DenseMatrix(np.asarray(values))


def _whole_calls(tile: np.ndarray) -> np.ndarray | None:
    """Return the values as int8 calls, or None if any is not 0, 1, 2 or missing."""
    values = np.asarray(tile)
    mask = np.ma.getmask(tile)
    if mask.any():
        values = np.where(mask, values.dtype.type(0), values)
    if values.dtype.kind == "f":
        floats = np.ascontiguousarray(values, np.float32 if values.itemsize <= 4 else np.float64)
        floats = floats.reshape(-1)
        calls = np.empty(values.shape, np.int8)
        # Mark the array read-only, so that numba compiles one loop for writable and read-only
        # input.
        floats.flags.writeable = False
        if _round_calls(floats, calls.reshape(-1)):
            return None
    # Viewed as unsigned, a negative value exceeds 2 as well.
    elif values.view(values.dtype.str.replace("i", "u")).max(initial=0) > 2:
        return None
    else:
        calls = np.ascontiguousarray(values, np.int8)
    if mask.any():
        calls[mask] = MISSING
    return calls


@jit
def _round_calls(values: np.ndarray, calls: np.ndarray) -> int:
    """Write the calls, and count the values that are not 0, 1, 2 or NaN."""
    n_others = 0
    for i in range(len(values)):
        value = values[i]
        is_one, is_two, is_missing = value == 1, value == 2, value != value
        calls[i] = np.int8(is_one) + np.int8(2) * np.int8(is_two) - np.int8(is_missing)
        n_others += not (is_one | is_two | is_missing | (value == 0))
    return n_others


def concatenate(matrices: Sequence[Matrix], axis: int = 0) -> Matrix:
    """Join in memory. The result is packed, and phased, only if all of the parts are.

    Calls that join likelihoods become certain likelihoods.
    """
    parts = [matrix.load() for matrix in matrices]
    if len(parts) == 1:
        return parts[0]
    if any(part.has_likelihoods for part in parts):
        soft = [LikelihoodMatrix.of(part).planes for part in parts]
        return LikelihoodMatrix(np.concatenate(soft, axis=2 * axis))
    packed = [part for part in parts if isinstance(part, PackedMatrix)]
    if len(packed) < len(parts):
        dtype = np.result_type(*[getattr(part, "values", np.float32) for part in parts], "f4")
        return DenseMatrix(np.concatenate([part.to_array(dtype) for part in parts], axis=axis))
    depth = min(part.planes.shape[1] for part in packed)
    planes = np.concatenate([part.planes[:, :depth] for part in packed], axis=2 if axis else 0)
    if axis == 0:
        return PackedMatrix(planes, packed[0].n_columns)
    used = np.concatenate([np.arange(64 * p.planes.shape[2]) < p.n_columns for p in packed])
    total = int(used.sum())
    if used[:total].all():
        return PackedMatrix(planes, total)
    return PackedMatrix(planes, len(used)).take(columns=used)
