"""The families of a panel in any form that users give."""

from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._sample_order import in_order_of
from skancestry._genotypes._arrays import check_matrix, refuse_missing_codes
from skancestry._solvers._targets import targets_of
from skancestry._solvers.panel import _families


def find_families(X: Any, y: Any, groups: Any = None) -> np.ndarray:
    """Number the references' families, as ``fit`` finds them.

    Within each population, a family is a cluster of animals that are on average closer than first
    cousins, and closer than chance would make any.

    Parameters
    ----------
    X : Genotypes or array-like of shape (n_samples, n_snps)
    y : array-like of shape (n_samples,) or (n_samples, n_populations)
    groups : array-like of shape (n_samples,), optional
        Known families, which are kept. Samples marked ``None`` are placed by their genotypes.

    Returns
    -------
    ndarray of int, of shape (n_samples,)
        Numbered from 0. A sample without relatives, or without a label, has its own number.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(2, 9, 2000, family_size=3, full_sibs=True)
    >>> find_families(panel, panel.labels)
    array([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5])
    """
    y, groups = in_order_of(X, y, "y"), in_order_of(X, groups, "groups")
    matrix = check_matrix(X)
    refuse_missing_codes(matrix, must_be_dosages=False)
    n = matrix.shape[0]
    targets = targets_of(y, n)
    rows = targets.labelled
    Y = targets.shares[:, targets.shares.any(axis=0)]
    named = None if groups is None else _families.group_names(groups, n)[rows]
    codes = n + np.arange(n)
    codes[rows] = _families.find_families(matrix.take(rows=rows), Y[rows], named).codes
    return pd.factorize(codes)[0]
