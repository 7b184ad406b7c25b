"""Estimates grouped by the ancestral level that they stand for."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skancestry.metrics._inputs import estimate_frame, paired_shares

# The ancestral levels, in rising order.
LEVELS = ("none", "great-grandparent", "grandparent", "parent", "purebred")
# The share that a population has at each level.
LEVEL_SHARES = (0.0, 0.125, 0.25, 0.5, 1.0)

# A true share belongs to the nearest level by ratio, so the cut-offs are geometric means.
_TRUE_CUTOFFS = np.sqrt(np.multiply(LEVEL_SHARES[:-1], LEVEL_SHARES[1:]))


def true_levels(shares: ArrayLike) -> np.ndarray:
    """Return the level nearest to each true share by ratio; only a share of 0 is none."""
    return np.searchsorted(_TRUE_CUTOFFS, np.asarray(shares))


def estimates_by_level(y_true: ArrayLike, y_pred: ArrayLike) -> list[np.ndarray]:
    """Return the estimates of all samples and populations, in one array a true level."""
    true, estimated = paired_shares(y_true, y_pred)
    levels = true_levels(true)
    values = estimated.to_numpy()
    return [values[levels == level] for level in range(len(LEVELS))]


def checked_cutoffs(cutoffs: ArrayLike) -> np.ndarray:
    """Return the cut-offs as an array, if they can separate the five levels."""
    values = np.asarray(cutoffs, dtype=float)
    if values.shape != (len(LEVELS) - 1,) or not (np.diff([0, *values, 1]) >= 0).all():
        raise ValueError(
            "cutoffs must be four increasing shares between 0 and 1, as level_cutoffs "
            f"returns; got {cutoffs!r}."
        )
    return values


def level_quartiles(y_true: ArrayLike, y_pred: ArrayLike) -> pd.DataFrame:
    """Return the median and quartiles of the estimates at each true ancestral level.

    The levels are none, great-grandparent, grandparent, parent and purebred,
    for true shares of 0, 1/8, 1/4, 1/2 and 1. Any other true share counts
    with the level nearest to it by ratio.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_populations)
        Labels, or true shares. Those of the pedigree are better than realised
        ones, which may stray to another level.
    y_pred : array-like of shape (n_samples, n_populations)
        Estimated shares, matched as in :func:`misassigned_share`.

    Returns
    -------
    DataFrame
        A row a level, with columns ``lower_quartile``, ``median``,
        ``upper_quartile`` (NaN for a level that does not occur) and ``count``.

    Examples
    --------
    >>> table = level_quartiles([[1, 0], [0.5, 0.5]], [[0.9, 0.1], [0.4, 0.6]])
    >>> table["median"].dropna().to_dict()
    {'none': 0.1, 'parent': 0.5, 'purebred': 0.9}
    """
    groups = estimates_by_level(y_true, y_pred)
    table = pd.DataFrame(
        [np.percentile(group, [25, 50, 75]) if group.size else [np.nan] * 3 for group in groups],
        index=pd.Index(LEVELS, name="level"),
        columns=["lower_quartile", "median", "upper_quartile"],
    )
    return table.assign(count=[group.size for group in groups])


def assign_levels(y_pred: ArrayLike, cutoffs: ArrayLike) -> np.ndarray:
    """Turn estimated shares into ancestral levels.

    Parameters
    ----------
    y_pred : array-like of shape (n_samples, n_populations)
        Estimated shares.
    cutoffs : array-like of shape (4,)
        From :func:`level_cutoffs`. A share must exceed one to reach the level above.

    Returns
    -------
    ndarray of int, shape (n_samples, n_populations)
        From 0 (none) to 4 (purebred): places in ``LEVELS``.

    Examples
    --------
    >>> assign_levels([[0.45, 0.24, 0.3, 0.01]], [0.02, 0.17, 0.29, 0.53])
    array([[3, 2, 3, 0]])
    """
    return np.searchsorted(checked_cutoffs(cutoffs), estimate_frame(y_pred).to_numpy())


def level_recovery(y_true: ArrayLike, y_pred: ArrayLike, cutoffs: ArrayLike) -> pd.Series:
    """Return the fraction of each true ancestral level that is assigned that level.

    Parameters
    ----------
    y_true, y_pred : array-like
        As in :func:`level_quartiles`.
    cutoffs : array-like of shape (4,)
        From :func:`level_cutoffs`, on other samples if the result is to be fair.

    Returns
    -------
    Series
        By level; NaN for one that does not occur.

    Examples
    --------
    >>> found = level_recovery([[0.5, 0.5]], [[0.4, 0.6]], [0.02, 0.17, 0.29, 0.53])
    >>> float(found["parent"])
    0.5
    """
    bounds = checked_cutoffs(cutoffs)
    recovered = [
        np.mean(np.searchsorted(bounds, group) == level) if group.size else np.nan
        for level, group in enumerate(estimates_by_level(y_true, y_pred))
    ]
    return pd.Series(recovered, index=pd.Index(LEVELS, name="level"), name="recovery")
