"""A sample's most probable family tree."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from skancestry.plot._style import (
    INK,
    NEUTRAL,
    axes_or_new,
    ink_on,
    plain,
    population_colors,
    with_unexplained_color,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from skancestry._solvers.linkage.summaries._pedigrees import PedigreePosterior

# The names of the tree's columns.
_GENERATIONS = ("Sample", "Parents", "Grandparents", "Great-grandparents")
# A box's width, where a generation is 1 wide.
_BOX_WIDTH = 0.8
# A box's height, where a great-grandparent's row is 1 high.
_BOX_HEIGHT = 0.84
# A population's name is wrapped at this many characters.
_LINE_LENGTH = 22


def pedigree(
    posterior: PedigreePosterior,
    *,
    ax: Axes | None = None,
    colors: Mapping[Hashable, str] | None = None,
) -> Axes:
    """Draw the most probable pedigree, back to its purebred ancestors.

    Each purebred is named, with the probability that its population is an ancestor at all. The
    title gives the probability of the tree's shape, and of this very pedigree. An ancestor of a
    population that the panel lacks is grey, and named "unexplained".

    Parameters
    ----------
    posterior : PedigreePosterior
        One item of an estimator's ``predict_pedigree``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    colors : dict, optional
        From population to ``"#rrggbb"``, such as ``population_colors(model.classes_)``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from skancestry import DBAncestry
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(3, 20, 600, pedigrees=["AAAABBBB"])
    >>> model = DBAncestry().fit(reference, reference.labels)
    >>> pedigree(model.predict_pedigree(crosses.genotypes)[0]).get_title()[:13]
    'Tree AAAABBBB'
    """
    best = posterior.pedigrees[0]
    colors = with_unexplained_color(colors or population_colors(dict.fromkeys(best.ancestors)))
    axes = axes_or_new(ax, 8.5, 4.6)

    def draw(generation: int, first: int) -> None:
        size = 8 >> generation
        populations = set(best.ancestors[first : first + size])
        y = first + size / 2
        if len(populations) == 1:
            name = populations.pop()
            found = posterior.ancestors.get(name)
            label = textwrap.fill(str(name), _LINE_LENGTH, max_lines=2, placeholder="…")
            _box(axes, generation, y, f"{plain(label)} ({_percent(found)})", colors[name])
            return
        _box(axes, generation, y, "Cross", NEUTRAL)
        left = generation + _BOX_WIDTH / 2
        fork = generation + 0.5
        right = generation + 0.7
        for side in (-1, 1):
            end = y + side * size / 4
            axes.plot([left, fork, fork, right], [y, y, end, end], color=INK, lw=1, zorder=0)
            draw(generation + 1, first + (side > 0) * size // 2)

    draw(0, 0)
    axes.set(xlim=(-0.5, 3.5), ylim=(8, 0), yticks=[], xticks=range(4), xticklabels=_GENERATIONS)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    lines = [
        f"Tree {best.tree} {posterior.trees[best.tree]:.0%}, this pedigree {best.probability:.0%}"
    ]
    if posterior.older_mixture:
        lines.append("Mixed further back than three generations: this is only the nearest tree")
    axes.set_title("\n".join(lines), fontsize=11)
    return axes


def _percent(ancestor: tuple[float, ...] | None) -> str:
    return "<1%" if ancestor is None else f"{ancestor[0]:.0%}"


def _box(ax: Axes, x: float, y: float, label: str, color: str) -> None:
    ax.bar(x, _BOX_HEIGHT, _BOX_WIDTH, bottom=y - _BOX_HEIGHT / 2, color=color)
    ax.text(x, y, label, ha="center", va="center", fontsize=8, color=ink_on(color))
