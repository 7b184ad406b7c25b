"""Estimate the selection bias of SNPs that were chosen by the labels."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.validation._estimates import trial_folds


def replication(
    choose: Callable[[Matrix, np.ndarray], np.ndarray],
    chosen: np.ndarray,
    X: Matrix,
    Y: np.ndarray,
    families: Families,
) -> float:
    """Return the fraction of the populations' differences that new samples will show.

    Held-out families are compared at the SNPs `chosen` with their help, and at those that `choose`
    picks without them. At either set they show some fraction of their population's expected
    deviation from the others. The result is the ratio of the two, from 0 to 1.
    """
    with_them, without_them = np.zeros((2, 2))
    for train, test in trial_folds(Y, families):
        if (own := choose(X.take(rows=train), Y[train])).any():
            with_them += _shown_and_expected(X.take(columns=chosen), Y, train, test)
            without_them += _shown_and_expected(X.take(columns=own), Y, train, test)
    if min(*with_them, without_them[1]) <= 0:
        return 1.0
    return float(np.clip(np.divide(*without_them) / np.divide(*with_them), 0, 1))


def _shown_and_expected(
    X: Matrix, Y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[float, float]:
    """The `test` rows' products with their expected deviations, and those deviations' squares."""
    means = population_means(X.take(rows=train), Y[train], np.float64)
    middle = means.deviations.mean(axis=1)
    deviations = means.deviations - middle[:, None]
    shown = X.take(rows=test).dot(deviations, means.center + middle)
    return np.vdot(shown, Y[test]), np.vdot(Y[test] @ (deviations.T @ deviations), Y[test])
