"""Turn users' arrays into a `Matrix`, without reading a missing-value code as a dosage."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from skancestry._kernels import DenseMatrix, LazyMatrix, Matrix, as_matrix, concatenate, spans

# A sparse matrix is made dense this many entries at a time, to bound memory.
_SPARSE_ENTRIES = 1 << 22


def check_matrix(X: Any, estimator: Any = None) -> Matrix:
    """Convert genotypes, a frame, or a dense, sparse or Dask array to a `Matrix`.

    NaN and masked entries are missing.
    """
    if isinstance(matrix := getattr(X, "matrix", X), Matrix):
        # Wrap the values anew, since the caller may have changed them after their summaries were
        # cached.
        return DenseMatrix(matrix.values) if isinstance(matrix, DenseMatrix) else matrix
    if hasattr(X, "__dask_graph__") and hasattr(X, "chunks"):
        if X.ndim != 2 or not np.isfinite(X.shape).all() or X.size == 0:
            raise ValueError(f"A Dask array must be samples by SNPs, not of shape {X.shape}.")
        return LazyMatrix.from_dask(X)
    if isinstance(X, pd.DataFrame):
        # scikit-learn inspects a frame column by column, which is slow at 100,000 of them.
        plain = all(isinstance(dtype, np.dtype) for dtype in X.dtypes.unique())
        X = X.to_numpy() if plain else X.to_numpy(np.float64, na_value=np.nan)
    mask = np.ma.getmask(X)
    check = partial(check_array, accept_sparse="csr", estimator=estimator, input_name="X")
    values: Any = np.ma.getdata(X) if mask.any() else X
    if not (
        type(values) is np.ndarray
        and values.ndim == 2
        and values.size
        and values.dtype.kind in "iuf"
    ):
        values = check(values, ensure_all_finite=False)
    if issparse(values):
        blocks = spans(values.shape[0], max(1, _SPARSE_ENTRIES // values.shape[1]))
        return concatenate([check_matrix(values[rows].toarray(), estimator) for rows in blocks])
    matrix = as_matrix(np.ma.array(values, mask=mask) if mask.any() else values)
    if isinstance(matrix, DenseMatrix) and np.isinf(matrix.values).any():
        check(values, ensure_all_finite="allow-nan")
    return matrix


def refuse_missing_codes(matrix: Matrix, *, must_be_dosages: bool) -> None:
    """Raise if X is dosages apart from a code for missing calls.

    Unless X must be dosages, two cases pass: a matrix of only -1, 0 and 1, which is another common
    coding, and one with several of the codes, which is taken for ordinary numbers.
    """
    codes = matrix.values_outside_dosages()
    if not codes or np.isnan(list(codes)).any():
        return
    if not must_be_dosages and (
        len(codes) > 1 or (codes == {-1} and not any(matrix.map_rows(_exceeds_one)))
    ):
        return
    code = f"{min(codes):g}"
    raise ValueError(
        f"X holds {code} among dosages of 0 to 2, which looks like a code for missing calls. "
        f"Mark those as NaN, or pass numpy.ma.masked_equal(X, {code})."
    )


def require_dosages(matrix: Matrix, user: str) -> None:
    """Raise unless every entry lies in [0, 2]."""
    refuse_missing_codes(matrix, must_be_dosages=True)
    if not matrix.is_dosage:
        raise ValueError(
            f"{user} needs allele dosages between 0 and 2, and X has other values. Pass the "
            "genotypes unscaled, with NaN for missing calls."
        )


def _exceeds_one(block: Matrix) -> bool:
    return bool((block.to_array(np.float32) > 1).any())


def as_objects(column: pd.Series) -> np.ndarray:
    """View a column of text as an array of objects, without a scan for NaN."""
    return np.asarray(column.array, dtype=object)
