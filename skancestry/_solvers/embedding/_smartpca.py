"""smartpca's removal of outliers, and shares by regression on its axes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.preprocessing import KernelCenterer

from skancestry._kernels import Matrix
from skancestry._solvers.embedding._axes import Axes
from skancestry._solvers.embedding._standardised import Standardised, leading_eigenpairs
from skancestry._solvers.regression._references import Folds
from skancestry._solvers.regression.dense._dual import (
    ComponentPath,
    best_component_count,
    held_out_predictions,
)

# smartpca's default, both for the axes that it reports and for those that it finds outliers on.
USUAL_AXES = 10
# If more than this fraction of a population is far out, that is what the population is like, and
# none of it is removed.
_MOST_OUTLYING = 0.2
# More axes are tried while the last third of those tried cut the error by at least this fraction.
_LEAST_GAIN = 0.01
# Each round tries this many times more axes, so that few rounds are needed.
_WIDENING = 4
# A model stores at most one axis for this many references. Coordinates times loadings rebuild the
# references' genotypes, exactly so with as many axes as references. At this ratio, most of what
# sets one apart from its population is left out.
_REFERENCES_PER_STORED_AXIS = 3
# The eigensolver's tolerance within folds is loose. Axes of noise converge slowly, and add nothing
# to a prediction.
_FOLD_TOL = 1e-2


def axes_without_outliers(
    X: Matrix, count: int, rounds: int, limit: float, Y: np.ndarray | None = None
) -> tuple[Axes, np.ndarray]:
    """Remove samples beyond ``limit`` standard deviations; return the axes and the rows kept."""
    kept = np.arange(X.shape[0])
    axes = Axes.of(Standardised(X), count)
    for _ in range(rounds):
        # The columns have a mean of 0 and a length of 1.
        deviations = axes.vectors[:, :USUAL_AXES] * np.sqrt(len(kept))
        if Y is None:
            is_far = (np.abs(deviations) > limit).any(axis=1)
        else:
            is_far = _far_from_their_own(deviations, Y[kept].argmax(axis=1), limit)
        if not is_far.any() or (~is_far).sum() < 2:
            break
        kept = kept[~is_far]
        axes = Axes.of(Standardised(X.take(rows=kept)), count)
    return axes, kept


def _far_from_their_own(deviations: np.ndarray, main: np.ndarray, limit: float) -> np.ndarray:
    """Return a mask of the samples that are far from both the origin and their own population.

    A small population lies far out on axes of its own, together or one by one, and must be kept.
    """
    middles = pd.DataFrame(deviations).groupby(main).transform("median").to_numpy()
    is_far = (np.minimum(np.abs(deviations), np.abs(deviations - middles)) > limit).any(axis=1)
    return is_far & (np.bincount(main, is_far) <= _MOST_OUTLYING * np.bincount(main))[main]


def tuned_count(
    Z: Standardised, Y: np.ndarray, folds: Folds, count: int | None
) -> tuple[int, np.ndarray]:
    """Choose the number of axes by cross-validation, unless ``count`` gives it.

    Returns that number, and the held-out predictions of centred Y.
    """
    most = count or first_count(Y)
    while True:
        paths = list(_fold_paths(Z, Y, folds, most))
        best = count or best_component_count(paths, Y, Y.shape[1] - 1)
        held_out, with_fewer = (held_out_predictions(paths, Y, k) for k in (best, 2 * most // 3))
        error, before = (((each - Y) ** 2).sum() for each in (held_out, with_fewer))
        if count or most >= Z.rank or best <= 2 * most // 3 or error > (1 - _LEAST_GAIN) * before:
            return best, held_out
        most *= _WIDENING


def first_count(Y: np.ndarray) -> int:
    """Return how many axes to try first: three per population, as families take some too."""
    return 3 * Y.shape[1]


def most_stored_axes(Y: np.ndarray) -> int:
    """Return how many of the references' coordinates can be stored without revealing calls."""
    return max(len(Y) // _REFERENCES_PER_STORED_AXIS, Y.shape[1] - 1)


def _fold_paths(
    Z: Standardised, Y: np.ndarray, folds: Folds, count: int
) -> Iterator[ComponentPath]:
    """Each fold's regression of Y on up to ``count`` axes that were found without it."""
    for train, test in folds:
        if Z.is_wide:
            inner = Z.products[np.ix_(train, train)]
            centerer = KernelCenterer().set_output(transform="default").fit(inner)
            values, vectors = leading_eigenpairs(
                centerer.transform(inner, copy=False), count, _FOLD_TOL
            )
            products = centerer.transform(Z.products[np.ix_(test, train)]) @ vectors
        else:
            own = Standardised(Z.matrix.take(rows=train))
            values, vectors = own.leading(count)
            products = Z.matrix.take(rows=test).dot(
                own.t_dot(vectors) * own.scale[:, None], own.mean
            )
        offset = Y[train].mean(axis=0)
        yield ComponentPath(products / values, vectors.T @ (Y[train] - offset), test, offset)


def share_coefficients(axes: Axes, Y: np.ndarray, count: int) -> np.ndarray:
    """Regress centred Y on the axes, and return the coefficients of x - mean, (p, b)."""
    vectors = axes.vectors[:, :count]
    loadings = axes.Z.t_dot(vectors / axes.values[:count]) * axes.Z.scale[:, None]
    return loadings @ (vectors.T @ Y)
