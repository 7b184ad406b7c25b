"""A laboratory's table of how estimates compare with known ancestry."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skancestry._solvers._error import misassigned
from skancestry.metrics._inputs import paired_shares

# A sample carries a population only above this share. Most shares are 0 and are estimated as 0,
# which would flatter every figure.
MIN_SHARE = 0.02
# A true share this far outside an interval still counts as covered, since tables of true shares are
# rounded.
_ROUNDING = 1e-4


def validation_table(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the error, the bias and the intervals' coverage of each population's share.

    Parameters
    ----------
    y_true, y_pred : array-like
        As in :func:`misassigned_share`.
    low, high : array-like of shape (n_samples, n_populations), optional
        The ends of the intervals, in the order of ``y_pred``'s rows and columns.

    Returns
    -------
    DataFrame
        A row a population. ``n`` counts its carriers: the samples whose true share of it is over
        2%. Among them, ``error`` is the mean absolute error, ``bias`` the mean of the estimate
        minus the truth, and ``coverage`` the part whose interval holds the truth. ``n_false``
        counts the other samples that were given over 2% too much.

        The last row, ``"all"``, is of all those shares together, but its ``n`` counts samples
        and its ``error`` is their :func:`misassigned_share`.

    Examples
    --------
    >>> found = pd.DataFrame({"Angus": [0.9, 0], "Gir": [0.1, 1]})
    >>> validation_table(["Angus", "Gir"], found).round(2)
                n  error  bias  n_false
    population...
    Angus       1   0.10 -0.10        0
    Gir         1   0.00  0.00        1
    all         2   0.05 -0.05        1
    """
    if (low is None) != (high is None):
        raise ValueError("Give both low and high, or neither.")
    true, estimated = paired_shares(y_true, y_pred)
    excess, is_carrier = estimated - true, true > MIN_SHARE
    measures = {"error": excess.abs(), "bias": excess}
    if low is not None and high is not None:
        start, end = (paired_shares(y_true, _like(y_pred, each))[1] for each in (low, high))
        measures["coverage"] = ((start - _ROUNDING <= true) & (true <= end + _ROUNDING)) * 1.0
    tested = {name: values.where(is_carrier) for name, values in measures.items()}
    n_false = (~is_carrier & (excess > MIN_SHARE)).sum()
    means = {name: values.mean() for name, values in tested.items()}
    overall = {name: np.nanmean(values) for name, values in tested.items()}
    overall["error"] = misassigned(true.to_numpy(), estimated.to_numpy()).mean()
    rows = pd.DataFrame({"n": is_carrier.sum(), **means, "n_false": n_false})
    last = pd.DataFrame({"n": len(true), **overall, "n_false": n_false.sum()}, index=["all"])
    return pd.concat([rows, last]).rename_axis("population")


def _like(y_pred: ArrayLike, ends: ArrayLike) -> ArrayLike:
    if np.shape(ends) != np.shape(y_pred):
        raise ValueError(f"low and high need y_pred's shape, {np.shape(y_pred)}.")
    if isinstance(y_pred, pd.DataFrame):
        return pd.DataFrame(np.asarray(ends), y_pred.index, y_pred.columns)
    return ends
