"""The triangle plot of hybrids."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES
from skancestry.plot._style import NEUTRAL, axes_or_new, plain, population_colors

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

CLASS_COLORS = population_colors(HYBRID_CLASSES)


def triangle(
    shares: ArrayLike,
    verdicts: pd.DataFrame,
    *,
    population: Hashable | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each sample's hybrid index against the share of its genome with unlike copies.

    With two populations, purebreds lie at the lower corners, F1s at the top, F2s in the middle,
    and backcrosses along the sides.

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
    index, label = hybrid_index(table, population)
    ax = axes_or_new(ax, 5.6, 4.4)
    ax.fill(*np.transpose(outline(table.shape[1])), facecolor="none", edgecolor=NEUTRAL)
    for kind, color in CLASS_COLORS.items():
        if (rows := verdicts["hybrid_class"].isin([kind]).to_numpy()).any():
            heights = verdicts["ancestry_heterozygosity"][rows]
            ax.scatter(index[rows], heights, s=22, c=color, alpha=0.8, lw=0, label=kind, zorder=2)
    ax.set(xlabel=plain(label), ylabel="Ancestry heterozygosity")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def hybrid_index(shares: pd.DataFrame, population: Hashable | None) -> tuple[np.ndarray, str]:
    """Return each sample's position on the horizontal axis, and the axis' label."""
    if population is None and shares.shape[1] != 2:
        return shares.max(axis=1).to_numpy(), "Largest share"
    population = shares.columns[1] if population is None else population
    return shares[population].to_numpy(), f"Share of {population}"


def outline(n_populations: int) -> list[tuple[float, float]]:
    """Return the corners of the region in which a sample can lie.

    With three or more populations, a sample with none of the plotted one can still be heterozygous.
    """
    return [(0, 0), *[(0, 1)] * (n_populations > 2), (0.5, 1), (1, 0)]
