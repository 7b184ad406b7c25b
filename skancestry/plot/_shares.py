"""Stacked bars of ancestry shares."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skancestry.plot._style import NEUTRAL, axes_or_new, ink_on, plain, population_colors
from skancestry.plot._unexplained import with_unexplained

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Up to this many samples keep their order and have their names on the axis.
_MOST_NAMED_SAMPLES = 30
# Smaller shares are pooled in light grey.
_SMALLEST_COLORED = 0.02
# A smaller share has no room for its population's name on the bar.
_SMALLEST_NAMED = 0.08
# The width of a named sample's bar.
_INCHES_A_BAR = 1.1
# The width that a group's upright name needs.
_INCHES_A_NAME = 0.135
# The width of a letter in the legend.
_INCHES_A_LETTER = 0.055


def shares(table: pd.DataFrame, *, labels: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw one stacked bar a sample, with its largest share at the bottom.

    Up to 30 samples keep their order, and their names and those of their
    populations are written on the bars. More are gathered under their main
    population. Shares below 2% are pooled in light grey. What a row lacks of 1
    is drawn as "unexplained", in a darker grey.

    Parameters
    ----------
    table : DataFrame of shape (n_samples, n_populations)
        The shares, indexed by sample. A row of NaN is left out.
    labels : array-like of shape (n_samples,), optional
        What to gather the bars under instead, such as herd or declared breed.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A new figure is sized so that all names fit.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> table = pd.DataFrame({"Angus": [1, 0.5], "Hereford": [0, 0.5]}, index=["bull", "calf"])
    >>> [tick.get_text() for tick in shares(table).get_xticklabels()]
    ['bull', 'calf']
    """
    from matplotlib.patches import Patch

    table = pd.DataFrame(table)
    estimated = table.notna().all(axis=1).to_numpy()
    if not estimated.any():
        raise ValueError("There are no shares to draw: every row is empty.")
    if labels is not None and np.shape(labels) != (len(table),):
        raise ValueError(f"labels must hold one label for each of the {len(table)} samples.")
    table = with_unexplained(table[estimated])
    values = table.to_numpy(float)

    by_name = labels is None and len(table) <= _MOST_NAMED_SAMPLES
    if by_name:
        codes = np.arange(len(table))
        names = table.index
    elif labels is None:
        codes, names = pd.factorize(table.idxmax(axis=1), sort=True)
    else:
        given = pd.Series(np.asarray(labels, dtype=object)[estimated])
        codes, names = pd.factorize(given.fillna("unlabelled"))
    left, widths, edges = _lay_out(values, codes)

    largest = values.max(axis=0)
    needs_key = (largest >= _SMALLEST_COLORED) & ~(by_name & (largest >= _SMALLEST_NAMED))
    shown = table.columns[needs_key]
    width = max(7.0, 1 + (_INCHES_A_BAR if by_name else _INCHES_A_NAME) / np.diff(edges).min())
    entry_inches = 0.5 + _INCHES_A_LETTER * max((len(str(name)) for name in shown), default=0)
    legend_columns = max(1, int((width - 1) / entry_inches))
    legend_rows = -(-len(shown) // legend_columns)
    ax = axes_or_new(ax, width, 4.5 + 0.17 * legend_rows)

    gap = 0.08 * widths if by_name else 0
    _draw_bars(ax, table, left + gap, widths - 2 * gap, by_name)
    ax.set(xlim=(0, 1), ylim=(0, 1), ylabel="Share of the genome")
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_xticks((edges[1:] + edges[:-1]) / 2, [plain(name) for name in names], fontsize=8)
    if not by_name:
        ax.tick_params(axis="x", rotation=90)
        ax.vlines(edges[1:-1], 0, 1, color="white", linewidth=0.8)
    if len(shown):
        colors = population_colors(table.columns)
        ax.legend(
            [Patch(color=colors[name]) for name in shown],
            [plain(name) for name in shown],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=legend_columns,
            fontsize=7,
            frameon=False,
            handlelength=1,
            columnspacing=1.2,
        )
    return ax


def _lay_out(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each bar's left edge and width, and the groups' edges, on a scale from 0 to 1."""
    sizes = np.bincount(codes)
    # A small group gets wider bars, so that there is room for its name.
    spans = np.maximum(sizes, sizes.mean() * (1.5 if len(sizes) > 20 else 0.3))
    spans = spans / spans.sum()
    widths = (spans / sizes)[codes]
    order = np.lexsort((-values.max(axis=1), values.argmax(axis=1), codes))
    left = np.empty(len(codes))
    left[order] = widths[order].cumsum() - widths[order]
    return left, widths, np.r_[0, spans.cumsum()]


def _draw_bars(
    ax: Axes, table: pd.DataFrame, left: np.ndarray, widths: np.ndarray, named: bool
) -> None:
    from matplotlib.collections import PolyCollection

    def draw(rows: np.ndarray, low: np.ndarray, high: np.ndarray, color: str) -> None:
        start, stop = left[rows], left[rows] + widths[rows]
        corners = np.array([[start, low], [stop, low], [stop, high], [start, high]])
        bars = list(corners.transpose(2, 0, 1))
        ax.add_collection(PolyCollection(bars, facecolors=color, linewidths=0, antialiased=False))

    values = table.to_numpy(float)
    order = np.argsort(-values, axis=1, kind="stable")
    tops = np.empty_like(values)
    np.put_along_axis(tops, order, np.take_along_axis(values, order, axis=1).cumsum(axis=1), axis=1)
    draw(np.arange(len(values)), np.zeros(len(values)), np.ones(len(values)), NEUTRAL)
    for column, (name, color) in enumerate(population_colors(table.columns).items()):
        rows = np.flatnonzero(values[:, column] >= _SMALLEST_COLORED)
        share, top = values[rows, column], tops[rows, column]
        if len(rows):
            draw(rows, top - share, top, color)
        for row in rows[share >= _SMALLEST_NAMED] if named else ():
            ax.text(
                left[row] + widths[row] / 2,
                tops[row, column] - values[row, column] / 2,
                plain(textwrap.fill(f"{name} {values[row, column]:.0%}", 15)),
                color=ink_on(color),
                fontsize=7,
                ha="center",
                va="center",
            )
