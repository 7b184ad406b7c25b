"""Line true shares up with estimated ones."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skancestry._solvers._targets import encode_targets


def estimate_frame(y_pred: ArrayLike) -> pd.DataFrame:
    """Return estimated shares as a frame of floats, or say why they are none."""
    if np.ndim(y_pred) != 2 or 0 in np.shape(y_pred):
        raise ValueError(
            "y_pred must be a matrix with a row a sample and a column a population; "
            f"got shape {np.shape(y_pred)}."
        )
    frame = pd.DataFrame(y_pred).astype(float)
    if frame.columns.has_duplicates:
        raise ValueError("y_pred names a population twice. Give each one column.")
    if frame.isna().any(axis=None):
        raise ValueError("y_pred holds NaN. Leave out the samples that have no estimate.")
    if ((frame < -1e-6) | (frame > 1 + 1e-6)).any(axis=None):
        raise ValueError("y_pred must hold shares between 0 and 1. Divide percentages by 100.")
    return frame


def paired_shares(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return true and estimated shares with the same columns, indexed by row number.

    Named columns are matched by name, and a population that one side lacks has
    a share of 0 there. Samples of unknown ancestry are left out.
    """
    estimated = estimate_frame(y_pred)
    targets = encode_targets(y_true)
    samples = y_true.index if isinstance(y_true, pd.Series | pd.DataFrame) else None
    true = pd.DataFrame(targets.shares, index=samples, columns=targets.classes)
    if len(true) != len(estimated):
        raise ValueError(f"y_true has {len(true)} samples, but y_pred has {len(estimated)}.")
    if _same_samples(true.index, estimated.index):
        estimated = estimated.loc[true.index]
    true = true.reset_index(drop=True)
    estimated = estimated.reset_index(drop=True)
    known = targets.labelled
    if not known.any():
        raise ValueError("y_true gives the ancestry of no sample.")

    if targets.is_named and isinstance(y_pred, pd.DataFrame):
        true, estimated = _match_columns(true, estimated)
    elif true.shape[1] != estimated.shape[1]:
        raise ValueError(
            f"y_true has {true.shape[1]} populations, but y_pred has {estimated.shape[1]}. To "
            "match them by name, pass pandas.DataFrame(y_pred, columns=model.classes_)."
        )
    elif targets.is_named:
        estimated.columns = true.columns
    else:
        true.columns = estimated.columns
    return true[known], estimated[known]


def _same_samples(first: pd.Index, second: pd.Index) -> bool:
    """Tell whether both hold the same sample names; numbers may be mere row counts."""
    named = first.inferred_type == second.inferred_type == "string"
    return named and first.is_unique and second.is_unique and bool(first.isin(second).all())


def _match_columns(
    true: pd.DataFrame, estimated: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    # `set_output` names columns by text, whatever the type of the labels.
    if not true.columns.isin(estimated.columns).any():
        true = true.rename(columns=str)
        estimated = estimated.rename(columns=str)
    if not true.columns.isin(estimated.columns).any():
        raise ValueError(
            f"y_true and y_pred name no population in common: {list(true.columns[:3])} "
            f"against {list(estimated.columns[:3])}."
        )
    names = estimated.columns.union(true.columns, sort=False)
    return (
        true.reindex(columns=names, fill_value=0.0),
        estimated.reindex(columns=names, fill_value=0.0),
    )
