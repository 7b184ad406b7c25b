"""A heat map of the confusion between populations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skancestry.plot._style import INK, axes_or_new, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The most populations for which the cells are large enough to hold numbers.
_MOST_WITH_NUMBERS = 20
# With more populations, a row's largest loss is named if it reaches this share.
_SMALLEST_NAMED = 0.05


def confusion(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw how much of each population's ancestry is given to each other one.

    Populations that are mistaken for each other are placed side by side. Up to
    20 populations have numbers in the cells; with more, each row that loses 5%
    to another population names it beside the diagonal.

    Parameters
    ----------
    table : DataFrame of shape (n_populations, n_populations)
        Mean estimated share (columns) of each true population (rows), such as
        ``held_out_shares.groupby(labels).mean()``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A new figure is sized so that all names fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> names = ["Angus", "Red Angus"]
    >>> confusion(pd.DataFrame([[0.8, 0.2], [0.1, 0.9]], names, names)).get_ylabel()
    'True population'
    """
    from matplotlib.colors import PowerNorm
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    table = pd.DataFrame(table)
    if len(table) < 2 or set(table.index) != set(table.columns):
        raise ValueError("The rows and the columns must name the same populations, two at least.")
    values = np.nan_to_num(table[table.index].to_numpy(float))
    likeness = values + values.T
    order = leaves_list(linkage(squareform(likeness.max() - likeness, checks=False), "average"))
    values = values[np.ix_(order, order)]
    names = [plain(name) for name in table.index[order]]

    n = len(names)
    side = 2.5 + max(min(0.4 * n, 7), 0.105 * n)
    ax = axes_or_new(ax, side + 1, side)
    # The square root brings out the few per cent that matter off the diagonal.
    image = ax.imshow(values, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    ax.figure.colorbar(
        image, ax=ax, shrink=min(1, 4 / side), format="{x:.0%}", ticks=[0, 0.05, 0.2, 0.5, 1]
    )
    size = 9 if n <= _MOST_WITH_NUMBERS else 6.5
    ax.set_xticks(range(n), names, rotation=90, fontsize=size)
    ax.set_yticks(range(n), names, fontsize=size)
    ax.set(xlabel="Estimated population", ylabel="True population")
    if n <= _MOST_WITH_NUMBERS:
        for row, column in np.argwhere(values >= 0.005):
            color = "white" if values[row, column] > 0.35 else INK
            text = f"{values[row, column]:.0%}"
            ax.text(column, row, text, color=color, fontsize=8, ha="center", va="center")
    else:
        _name_losses(ax, values, names)
    return ax


def _name_losses(ax: Axes, values: np.ndarray, names: list[str]) -> None:
    lost = values - np.diag(np.diag(values))
    for row in np.flatnonzero(lost.max(axis=1) >= _SMALLEST_NAMED).tolist():
        column = lost[row].argmax()
        side = 1 if row < len(names) / 2 else -1
        ax.text(
            row + 4 * side,
            row,
            f"{names[row]}: {lost[row, column]:.0%} to {names[column]}",
            color=INK,
            fontsize=6.5,
            ha="left" if side > 0 else "right",
            va="center",
        )
