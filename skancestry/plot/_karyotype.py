"""One sample's chromosomes, painted by ancestry."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from skancestry.plot._style import axes_or_new, plain, population_colors, with_unexplained_color

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def karyotype(
    tracts: pd.DataFrame, *, ax: Axes | None = None, colors: Mapping[Hashable, str] | None = None
) -> Axes:
    """Draw both copies of each chromosome, coloured by population.

    Stretches from a population that the panel lacks are grey.

    Parameters
    ----------
    tracts : DataFrame
        One sample's rows of the ``tracts`` from ``predict_local`` or ``assess``.
    ax : Axes, optional
        Where to draw; by default in a new figure.
    colors : dict, optional
        From population to colour. By default the largest share gets the first colour.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    if tracts.empty or tracts["sample"].nunique() > 1:
        raise ValueError(
            f"A karyotype shows one sample, and these tracts are of {tracts['sample'].nunique()}. "
            "Select one, as in tracts[tracts['sample'] == 0]."
        )
    rows, chromosomes = pd.factorize(tracts["chromosome"])
    tracts = tracts.assign(row=rows, length=tracts["end"] - tracts["start"] + 1)
    totals = tracts.groupby("population")["length"].sum().sort_values(ascending=False)
    colors = with_unexplained_color(colors or population_colors(totals.index))
    ax = axes_or_new(ax, 8, min(1.2 + 0.24 * len(chromosomes), 16))
    bars = []
    for population in totals.index:
        own = tracts[tracts["population"] == population]
        places = own["row"] + 0.38 * own["copy"] - 0.19
        bars.append(
            ax.barh(places, own["length"] / 1e6, 0.34, own["start"] / 1e6, color=colors[population])
        )
    step = -(-len(chromosomes) // 60)
    ax.set_yticks(
        range(0, len(chromosomes), step), map(plain, chromosomes[::step]), fontsize="small"
    )
    ax.set(xlabel="Position (Mb)", ylabel="Chromosome", ylim=(len(chromosomes) - 0.4, -0.6))
    ax.legend(
        bars, map(plain, totals.index), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return ax
