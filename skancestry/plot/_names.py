"""Write names beside many points, so that none covers another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skancestry.plot._style import ink_on, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The places that are tried for each name, on a spiral around its point.
_N_PLACES = 4000
# They are searched in this many rings, from the inside out.
_N_RINGS = 40
# The angle between successive places, in radians, which spreads them evenly.
_GOLDEN_ANGLE = 2.39996


def name_points(
    ax: Axes, points: np.ndarray, names: Sequence[object], colors: Sequence[str]
) -> None:
    """Give each name the nearest free place on a spiral about its point, and a line to it."""
    from matplotlib.collections import LineCollection

    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    to_points = 72 / figure.dpi
    anchors = ax.transData.transform(points) * to_points
    low, high = ax.bbox.get_points() * to_points
    size = 9 if len(names) <= 30 else 7
    steps = np.arange(_N_PLACES)
    spiral = 5 * np.sqrt(steps + 4) * np.exp(1j * _GOLDEN_ANGLE * steps)
    offsets = np.column_stack([spiral.real, spiral.imag])
    drawn = np.flatnonzero(np.isfinite(anchors).all(axis=1))
    # The points themselves are kept clear.
    centers = anchors[drawn]
    halves = np.full((len(drawn), 2), 6.0)
    outermost_first = np.argsort(-np.linalg.norm(centers - centers.mean(axis=0), axis=1))
    lines = []
    for i in drawn[outermost_first]:
        label = ax.annotate(
            plain(names[i]),
            points[i],
            xytext=(0, 0),
            textcoords="offset points",
            color=ink_on(colors[i]),
            fontsize=size,
            ha="center",
            va="center",
            bbox={"boxstyle": "round,pad=0.15", "facecolor": colors[i], "linewidth": 0},
            in_layout=False,
        )
        half = np.array(label.get_window_extent().size) * to_points / 2 + 2
        best = np.zeros(2)
        for ring in np.split(offsets, _N_RINGS):
            places = anchors[i] + ring
            is_free = ((places - half > low) & (places + half < high)).all(axis=1)
            is_free &= (np.abs(places[:, None] - centers) > half + halves).any(axis=2).all(axis=1)
            if is_free.any():
                best = ring[is_free.argmax()]
                break
        label.set_position((best[0], best[1]))
        centers = np.vstack([centers, anchors[i] + best])
        halves = np.vstack([halves, half])
        end = ax.transData.inverted().transform((anchors[i] + best) / to_points)
        lines.append([points[i], end])
    inks = [colors[i] for i in drawn[outermost_first]]
    ax.add_collection(LineCollection(lines, colors=inks, linewidths=0.6), autolim=False)
