"""The shares of clusters, with a row of bars for each number of clusters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skancestry._solvers.clustering._alignment import aligned
from skancestry.plot._style import axes_or_new, plain, population_colors

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# A row of bars fills this fraction of its space, which leaves a gap to the next.
_ROW_HEIGHT = 0.92
# The figure's height for each row of bars.
_INCHES_A_ROW = 0.9
# Its width for each group's name.
_INCHES_A_NAME = 0.16


def clusters(
    tables: Sequence[ArrayLike], *, labels: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the same samples' shares for several numbers of clusters, one above the other.

    A cluster keeps its colour from row to row, and a sample its place.

    Parameters
    ----------
    tables : sequence of array-like of shape (n_samples, n_clusters)
        Such as the ``transduction_`` of :class:`~skancestry.Admixture` at each K.
    labels : array-like of shape (n_samples,), optional
        What to gather the samples under, such as herd or declared breed.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = clusters([[[1, 0], [0, 1], [0, 1]], np.eye(3)], labels=["a", "b", "b"])
    >>> [tick.get_text() for tick in ax.get_yticklabels()]
    ['K = 2', 'K = 3']
    """
    given = [np.asarray(table, float) for table in tables]
    if not given or any(table.ndim != 2 or len(table) != len(given[0]) for table in given):
        raise ValueError("tables must be a list of tables, each with a row for every sample.")
    if not all(np.allclose(table.sum(axis=1), 1, atol=0.01) for table in given):
        raise ValueError("Each row must be shares that sum to 1.")
    rows = aligned(sorted(given, key=lambda table: table.shape[1]))
    n = len(given[0])
    if labels is not None and np.shape(labels) != (n,):
        raise ValueError(f"labels must hold one label for each of the {n} samples.")
    named = pd.Series([""] * n if labels is None else np.asarray(labels, object))
    codes, names = pd.factorize(named.fillna("unlabelled"))
    # Groups of like ancestry lie side by side, and within each the samples by their main cluster.
    means = pd.DataFrame(rows[-1]).groupby(codes).mean().to_numpy()
    groups = np.lexsort((-means.max(axis=1), means.argmax(axis=1)))
    order = np.lexsort((-rows[-1].max(axis=1), rows[-1].argmax(axis=1), np.argsort(groups)[codes]))

    ax = axes_or_new(ax, *figure_size(len(rows), len(names)))
    colors = population_colors(range(rows[-1].shape[1]))
    sides = np.arange(n + 1).repeat(2)[1:-1]
    for place, table in enumerate(rows):
        ends = np.pad(table[order].cumsum(axis=1), [(0, 0), (1, 0)])
        ends = place + _ROW_HEIGHT * (1 - ends.T)
        for k in range(table.shape[1]):
            ax.fill_between(sides, *ends[k : k + 2].repeat(2, axis=1), color=colors[k], linewidth=0)
    edges = np.append(0, np.bincount(codes)[groups].cumsum())
    ax.vlines(edges[1:-1], 0, len(rows), color="white", linewidth=0.8)
    ax.set(xlim=(0, n), ylim=(len(rows) - 1 + _ROW_HEIGHT, 0))
    ax.set_xticks((edges[1:] + edges[:-1]) / 2, map(plain, names[groups]), fontsize=8, rotation=90)
    ax.set_yticks(np.arange(len(rows)) + _ROW_HEIGHT / 2, [f"K = {t.shape[1]}" for t in rows])
    ax.tick_params(length=0)
    return ax


def figure_size(n_rows: int, n_groups: int) -> tuple[float, float]:
    """Return the figure's width and height in inches, with room for the groups' names."""
    return max(9, 1 + _INCHES_A_NAME * n_groups), 1.2 + _INCHES_A_ROW * n_rows
