"""Principal components of the references, with the queries projected onto them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skancestry._estimators._base import min_calls
from skancestry._estimators._variant_matcher import VariantMatcher
from skancestry._estimators.embedding._smartpca import SmartPCA
from skancestry._solvers._targets import targets_of
from skancestry._solvers.panel._folds import taken_in_turn
from skancestry.plot._names import name_points
from skancestry.plot._style import INK, axes_or_new, population_colors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The queries are named only if there are at most this many.
_MOST_NAMED_QUERIES = 15
# The axes of a larger panel come from this many references, which takes seconds. The others are
# projected onto them.
_MOST_DECOMPOSED = 3000


def pca(
    reference: Any,
    query: Any = None,
    *,
    labels: Any = None,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Draw two principal components of the references, and the queries on them.

    The axes are those of :class:`~skancestry.SmartPCA`, with no outliers removed. A query is
    placed by least squares on the SNPs that it has, so missing calls do not pull it to the
    centre. Nor does being new: its scores are corrected for shrinkage.

    Parameters
    ----------
    reference : Genotypes or array-like of shape (n_references, n_snps)
    query : Genotypes or array-like of shape (n_queries, n_snps), optional
        Matched to the references' SNPs. Up to 15 are named.
    labels : array-like, optional
        The references' populations or shares. By default ``reference.labels``.
    components : (int, int)
        Which to draw, counting from 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A new figure is sized so that all names fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(3, 10, 500)
    >>> pca(reference, crosses.genotypes).get_xlabel()[:4]
    'PC 1'
    """
    labels = getattr(reference, "labels", None) if labels is None else labels
    if labels is None:
        raise ValueError("The references have no labels. Pass their populations as labels.")
    matcher = VariantMatcher()
    matrix = matcher._fit_input(reference)
    targets = targets_of(labels, matrix.shape[0])
    if len(components) != 2 or not 1 <= min(components) <= max(components) < min(matrix.shape):
        raise ValueError(f"components must be two numbers from 1 to {min(matrix.shape) - 1}.")
    main = targets.shares[targets.labelled].argmax(axis=1)
    references = matrix.take(rows=targets.labelled).load()
    rows = np.flatnonzero(references.call_counts() >= min_calls(matrix.shape[1]))
    rows = np.sort(taken_in_turn(rows, main, _MOST_DECOMPOSED, np.random.default_rng(0)))
    space = SmartPCA(max(components), outlier_rounds=0).fit(references.take(rows=rows))
    if space.n_components_ < max(components):
        raise ValueError(f"The references vary along {space.n_components_} axes only.")
    axes = np.array(components) - 1
    lengths = np.sqrt(space.eigenvalues_)
    is_decomposed = np.isin(np.arange(len(main)), rows)
    scores = (space._with_others(space.embedding_, references, is_decomposed) * lengths)[:, axes]

    side = 5.5 + len(targets.classes) / 20
    ax = axes_or_new(ax, 1.25 * side, side)
    colors = np.array(list(population_colors(targets.classes).values()))
    ax.scatter(scores[:, 0], scores[:, 1], c=colors[main], s=14, linewidths=0, alpha=0.75)
    centers = pd.DataFrame(scores).groupby(main).median()
    points = centers.to_numpy()
    names = list(targets.classes[centers.index])
    inks = list(colors[centers.index])
    if query is not None:
        matched = matcher._query_input(query)
        placed = (space.projection_.scores(matched) * lengths)[:, axes]
        placed[matched.call_counts() == 0] = np.nan
        few = len(placed) <= _MOST_NAMED_QUERIES
        size = 36 if few else 12
        label = f"Queries ({len(placed):,})"
        ax.scatter(
            placed[:, 0],
            placed[:, 1],
            c=INK,
            marker="x",
            s=size,
            linewidths=1.2 if few else 0.6,
            label=label,
        )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1))
        if few and hasattr(query, "samples"):
            points = np.vstack([points, placed])
            names = names + list(query.samples)
            inks = inks + [INK] * len(placed)
    explained = space.explained_variance_ratio_
    titles = [f"PC {axis + 1} ({explained[axis]:.1%} of the variance)" for axis in axes]
    ax.set(xlabel=titles[0], ylabel=titles[1])
    ax.margins(0.1)
    name_points(ax, points, names, inks)
    return ax
