"""Encode labels or shares as rows on the simplex."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

# Tables of shares are often rounded to two or three places.
_SUM_TOLERANCE = 0.0101
# A share may be this far below zero, as rounding error.
_SIGN_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Targets:
    """The encoded y. ``shares`` has a column per class, and a zero row if unlabelled."""

    shares: np.ndarray
    classes: np.ndarray
    is_named: bool

    @property
    def labelled(self) -> np.ndarray:
        return self.shares.sum(axis=1) > 0


def encode_targets(y: Any) -> Targets:
    """Encode a vector of labels (None if unknown) or a matrix of simplex rows (NaN if unknown)."""
    if isinstance(y, pd.DataFrame) and y.shape[1] > 1:
        if y.columns.has_duplicates:
            raise ValueError(f"y has two columns called {y.columns[y.columns.duplicated()][0]!r}.")
        return Targets(_simplex_rows(y), _typed_labels(y.columns.to_numpy(object)), is_named=True)
    # Read lists as objects, since NumPy would turn a NaN among strings into the label "nan".
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim == 2 and values.shape[1] > 1:
        return Targets(_simplex_rows(values), np.arange(values.shape[1]), is_named=False)
    labels = (values if values.ndim == 1 else column_or_1d(values, warn=True)).astype(object)
    known = ~pd.isna(labels)
    present = values.ravel()[known] if values.dtype.kind in "biuf" else _typed_labels(labels[known])
    if present.dtype.kind == "f":
        if np.isinf(present).any():
            raise ValueError("Input y contains infinity, which is not a label.")
        check_classification_targets(present)
    classes, codes = np.unique(present, return_inverse=True)
    shares = np.zeros((len(labels), len(classes)))
    shares[np.flatnonzero(known), codes] = 1
    return Targets(shares, classes, is_named=True)


def targets_of(y: Any, n_samples: int) -> Targets:
    """Encode y, and check that it has `n_samples` rows and labels at least one of them."""
    targets = encode_targets(y)
    if len(targets.shares) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_samples} and {len(targets.shares)}."
        )
    if not targets.labelled.any():
        raise ValueError("y labels no sample: all of it is None or NaN.")
    return targets


def _typed_labels(labels: np.ndarray) -> np.ndarray:
    """Return text labels as an object array and numbers as a numeric one, refusing a mixture."""
    is_text = [isinstance(label, str) for label in labels]
    if any(is_text) and not all(is_text):
        other = labels[is_text.index(False)]
        raise ValueError(f"y mixes text with other labels, such as {other!r}. Use one kind.")
    return labels if any(is_text) else np.array(labels.tolist())


def _simplex_rows(table: Any) -> np.ndarray:
    try:
        shares = np.array(np.where(pd.isna(table), np.nan, table), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A matrix y must hold shares, which are numbers: {error}") from error
    unlabelled = np.isnan(shares).all(axis=1)
    sums = shares.sum(axis=1)
    valid = (np.abs(sums - 1) <= _SUM_TOLERANCE) & (shares >= -_SIGN_TOLERANCE).all(axis=1)
    if len(bad := np.flatnonzero(~valid & ~unlabelled)):
        raise ValueError(
            f"{len(bad)} of y's rows are off the simplex: row {bad[0]} sums to {sums[bad[0]]:.4g} "
            f"and its least share is {shares[bad[0]].min():.4g}. Shares must be non-negative and "
            "sum to 1 (divide percentages by 100); an unlabelled sample is a whole row of NaN."
        )
    shares = np.maximum(np.nan_to_num(shares), 0)
    shares[valid] /= shares[valid].sum(axis=1, keepdims=True)
    return shares
