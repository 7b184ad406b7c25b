"""The triangle plot of hybrids."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES
from skancestry.plot._style import INK, NEUTRAL, UNEXPLAINED_GREY, axes_or_new, plain
from skancestry.plot._unexplained import NOTABLE_UNEXPLAINED, with_unexplained

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Classes differ by shape, since colours stand for populations in the other figures.
_MARKERS = dict(zip(HYBRID_CLASSES, "o^DsPX", strict=True))


def triangle(
    shares: ArrayLike,
    verdicts: pd.DataFrame,
    *,
    population: Hashable | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each sample's hybrid index against the share of its genome with unlike copies.

    With two populations, purebreds lie at the lower corners, F1s at the top, F2s in the middle,
    and backcrosses along the sides. Each class has its own shape. A sample is grey if over a
    tenth of it is unexplained, which is what its shares lack of 1.

    Parameters
    ----------
    shares : array-like of shape (n_samples, n_populations)
        A DataFrame's columns name the populations.
    verdicts : DataFrame
        The same samples' ``hybrid_class`` and ``ancestry_heterozygosity``, as an estimator's
        ``verdicts`` or a result of ``skancestry predict`` has them.
    population : column of shares, optional
        Whose share is the hybrid index. By default the second of two populations; among
        more, each sample's largest share.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> shares = pd.DataFrame({"wolf": [1, 0.5], "dog": [0, 0.5]})
    >>> verdicts = {"hybrid_class": ["purebred", "F1"], "ancestry_heterozygosity": [0, 1]}
    >>> triangle(shares, pd.DataFrame(verdicts)).get_xlabel()
    'Share of dog'
    """
    from matplotlib.lines import Line2D

    table = pd.DataFrame(shares)
    if not {"hybrid_class", "ancestry_heterozygosity"} <= set(verdicts):
        raise ValueError(
            "verdicts needs the columns hybrid_class and ancestry_heterozygosity, which "
            "LinkageHMM, DBAncestry and AutoAncestry give."
        )
    if len(table) != len(verdicts):
        raise ValueError(f"shares has {len(table)} samples, but verdicts has {len(verdicts)}.")
    if population is not None and population not in table:
        raise ValueError(f"shares has no column {population!r}.")
    table = with_unexplained(table)
    index, label = hybrid_index(table, population)
    is_grey = np.zeros(len(table), bool)
    if UNKNOWN_NAME in table:
        is_grey = table[UNKNOWN_NAME].to_numpy() > NOTABLE_UNEXPLAINED
    ax = axes_or_new(ax, 5.6, 4.4)
    ax.fill(*np.transpose(outline(table.shape[1])), facecolor="none", edgecolor=NEUTRAL)
    keys = []
    for kind, marker in _MARKERS.items():
        if (rows := verdicts["hybrid_class"].isin([kind]).to_numpy()).any():
            heights = verdicts["ancestry_heterozygosity"][rows]
            inks = np.where(is_grey[rows], UNEXPLAINED_GREY, INK)
            ax.scatter(index[rows], heights, 30, inks, marker=marker, lw=0, label=kind, zorder=2)
            keys.append(Line2D([], [], color=INK, marker=marker, lw=0, mew=0, label=kind))
    if is_grey.any():
        keys.append(Line2D([], [], color=UNEXPLAINED_GREY, lw=6, label="partly unexplained"))
    ax.set(xlabel=plain(label), ylabel="Ancestry heterozygosity")
    ax.legend(handles=keys, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def hybrid_index(shares: pd.DataFrame, population: Hashable | None) -> tuple[np.ndarray, str]:
    """Return each sample's position on the horizontal axis, and the axis' label.

    Unexplained ancestry can be a sample's largest share, but is not one of "two populations".
    """
    known = shares.columns.drop(UNKNOWN_NAME, errors="ignore")
    if population is None and len(known) != 2:
        return shares.max(axis=1).to_numpy(), "Largest share"
    population = known[1] if population is None else population
    return shares[population].to_numpy(), f"Share of {population}"


def outline(n_populations: int) -> list[tuple[float, float]]:
    """Return the corners of the region in which a sample can lie.

    With three or more populations, a sample with none of the plotted one can still be heterozygous.
    """
    return [(0, 0), *[(0, 1)] * (n_populations > 2), (0.5, 1), (1, 0)]
