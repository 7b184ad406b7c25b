"""The colours and axes that every figure, and the report, share."""

from __future__ import annotations

import colorsys
from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import TYPE_CHECKING

from skancestry._solvers.genome._windows import UNKNOWN_NAME

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The light grey of whatever has no colour of its own.
NEUTRAL = "#c9ccd1"
# The darker grey of ancestry from populations that the panel lacks.
UNEXPLAINED_GREY = "#8c8c8c"
# The colour of text and lines.
INK = "#22262b"

# The first seven are Okabe and Ito's, which stay apart under colour blindness.
_PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#f0e442",
    "#6a3d9a", "#8c564b", "#99c945", "#882255", "#1b3a6b", "#f7a6a0", "#11643a",
    "#b5a2e0", "#8a8a1d", "#7fd6c8", "#e7298a", "#e3c28f", "#4d5b66",
)  # fmt: skip
# The golden angle as a fraction of a turn. Further colours step by it in hue, which keeps them
# apart.
_GOLDEN_TURN = 0.381966


def population_colors(populations: Iterable[Hashable]) -> dict[Hashable, str]:
    """Give each population a colour, by its place in the list.

    Beyond some twenty populations no set of colours can be told apart, so
    figures also name what they colour. The name ``"unexplained"``, which tracts
    and trees give to ancestry that the panel lacks, is grey and takes no place.

    Parameters
    ----------
    populations : iterable
        The names, such as a model's ``classes_``.

    Returns
    -------
    dict
        From name to ``"#rrggbb"``.

    Examples
    --------
    >>> population_colors(["Angus", "Hereford"])
    {'Angus': '#0072b2', 'Hereford': '#e69f00'}
    """
    places = count()
    return {
        name: UNEXPLAINED_GREY if name == UNKNOWN_NAME else _color(next(places))
        for name in populations
    }


def with_unexplained_color(colors: Mapping[Hashable, str]) -> dict[Hashable, str]:
    """Add the grey of unexplained ancestry to a user's colours, unless they have one for it."""
    return {UNKNOWN_NAME: UNEXPLAINED_GREY, **colors}


def _color(place: int) -> str:
    if place < len(_PALETTE):
        return _PALETTE[place]
    lightness = (0.42, 0.72, 0.3, 0.58)[place % 4]
    saturation = (0.7, 0.45, 0.55)[place % 3]
    channels = colorsys.hls_to_rgb(place * _GOLDEN_TURN % 1, lightness, saturation)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def ink_on(color: str) -> str:
    """Return the text colour that reads best on a ``"#rrggbb"`` background."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(color[1:]))
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "#ffffff"


def plain(name: object) -> str:
    """Return a user's name for a figure: matplotlib would read ``$...$`` as a formula."""
    return str(name).replace("$", r"\$")


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return ``ax``, or the axes of a new figure of that size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
