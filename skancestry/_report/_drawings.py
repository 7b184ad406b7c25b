"""The geometry of the page's pictures.

Each has one SVG path a population, so that the page's size follows what there is to see and
not the number of shapes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

# Smaller shares are pooled, and not named.
SMALLEST_SHARE = 0.01
# The height of the cohort's bars, in the picture's units.
BAR_HEIGHT = 200
# Of a genome in many scaffolds, only this many of the longest are painted.
MAX_CHROMOSOMES = 60

# A painting is two panels, side by side on a wide page and one above the other on a phone. This
# is the width of one, in the picture's units, of which two make about a pixel.
_WIDTH = 720
# A line of a panel holds about this many chromosomes.
_CHROMOSOMES_A_LINE = 4
# The distance between two lines of chromosomes.
_LINE_HEIGHT = 42
# The thickness of one copy of a chromosome.
_COPY_HEIGHT = 14
# The white line between the two copies.
_COPY_GAP = 2
# The room that one letter of a chromosome's name takes.
_LETTER_WIDTH = 15
# The room around a chromosome's name.
_NAME_MARGIN = 22
# A longer name loses its start, which names of scaffolds have in common.
_MOST_LETTERS = 12

# For each panel, the path of each population.
Painting = list[dict[str, str]]


def cohort_bars(shares: pd.DataFrame) -> dict[str, str]:
    """Stacked bars one unit wide, gathered by main population, with the largest share lowest."""
    values = shares.to_numpy()
    paths = defaultdict(list)
    for x, row in enumerate(values[np.lexsort((-values.max(axis=1), values.argmax(axis=1)))]):
        columns = largest_first(row)
        edges = np.rint(BAR_HEIGHT * (1 - np.r_[0, row[columns].cumsum()])).astype(int)
        for column, bottom, top in zip(columns, edges, edges[1:]):
            paths[column].append(f"M{x} {top}V{bottom}")
    return {shares.columns[column]: "".join(steps) for column, steps in paths.items()}


def largest_first(shares: np.ndarray) -> np.ndarray:
    """The columns whose share is worth showing."""
    columns = np.flatnonzero(shares >= min(SMALLEST_SHARE, shares.max()))
    return columns[np.argsort(-shares[columns], kind="stable")]


@dataclass(frozen=True)
class Karyotype:
    """Chromosomes laid out like words on lines, to one scale, in one panel or two.

    ``places`` is indexed by chromosome, with the columns panel, x, y, first (base pairs) and label.
    """

    places: pd.DataFrame
    scale: float
    n_left_out: int
    width: int = _WIDTH
    copy_height: int = _COPY_HEIGHT

    @classmethod
    def from_tracts(cls, tracts: pd.DataFrame) -> Karyotype:
        spans = tracts.groupby("chromosome", sort=False).agg({"start": "min", "end": "max"})
        lengths = spans["end"] - spans["start"] + 1
        shown = lengths[lengths.rank(ascending=False, method="first") <= MAX_CHROMOSOMES]
        labels = [str(name)[-_MOST_LETTERS:] for name in shown.index]
        indent = _NAME_MARGIN + _LETTER_WIDTH * max(map(len, labels))
        n_lines = -(-len(shown) // _CHROMOSOMES_A_LINE)
        # Long names take much of each line, and the chromosomes then get further lines.
        room = max(n_lines * _WIDTH - len(shown) * indent, n_lines * _WIDTH / 2)
        scale = min(room / shown.sum(), (_WIDTH - indent) / shown.max())
        corners, x, line = [], 0, 0
        for length in (shown * scale).astype(int):
            if x + indent + length > _WIDTH:
                x, line = 0, line + 1
            corners.append((x + indent, line))
            x += indent + length
        lefts, lines = np.transpose(corners)
        panels, lines = np.divmod(lines, line // 2 + 1)
        tops = _COPY_HEIGHT + _LINE_HEIGHT * lines
        places = pd.DataFrame(
            {"panel": panels, "x": lefts, "y": tops, "label": labels}, shown.index
        )
        return cls(places.assign(first=spans["start"]), scale, len(spans) - len(shown))

    @cached_property
    def height(self) -> int:
        return int(self.places["y"].max()) + _LINE_HEIGHT - _COPY_HEIGHT

    @property
    def n_panels(self) -> int:
        return int(self.places["panel"].max()) + 1

    def paint(self, tracts: pd.DataFrame) -> dict[int, Painting]:
        """The painting of each sample, by its row number."""
        placed = tracts.join(self.places, on="chromosome", how="inner")
        left, right = (
            ((placed[edge] - placed["first"]) * self.scale + placed["x"]).round().astype(int)
            for edge in ("start", "end")
        )
        y = placed["y"] + (_COPY_HEIGHT + _COPY_GAP) * placed["copy"].astype(int)
        panels = range(self.n_panels)
        steps: dict[int, Painting] = defaultdict(lambda: [defaultdict(str) for _ in panels])
        columns = (placed["sample"], placed["panel"], placed["population"], left, right, y)
        for sample, panel, population, start, stop, line in zip(*(c.tolist() for c in columns)):
            if stop > start:
                steps[sample][panel][str(population)] += f"M{start} {line}H{stop}"
        return dict(steps)


@dataclass(frozen=True)
class Ancestor:
    """A cell of the family tree. ``population`` is None for a cross."""

    population: str | None
    rows: int
    columns: int


def family_tree(great_grandparents: Sequence[object]) -> list[list[Ancestor]]:
    """The eight rows of a pedigree chart, in which a purebred stands for its own ancestors."""
    rows: list[list[Ancestor]] = [[] for _ in great_grandparents]

    def place(start: int, size: int) -> None:
        names = set(great_grandparents[start : start + size])
        if len(names) == 1:
            rows[start].append(Ancestor(str(names.pop()), size, size.bit_length()))
            return
        rows[start].append(Ancestor(None, size, 1))
        place(start, size // 2)
        place(start + size // 2, size // 2)

    place(0, 4)
    place(4, 4)
    return rows
