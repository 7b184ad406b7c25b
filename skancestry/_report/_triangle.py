"""The geometry of the page's triangle plot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from skancestry._report._cards import Card
from skancestry._report._readings import KINDS
from skancestry._solvers.panel._unexplained import UNKNOWN_POPULATION
from skancestry._wording import some_of
from skancestry.plot._triangle import hybrid_index, outline

# The length of each axis, in the picture's units.
_SIZE = 200
# Dots are placed on a grid of this step, so that samples which would cover each other share a dot.
_STEP = 4


class Dot(NamedTuple):
    """``places`` are its samples' places among the cards, and ``names`` the first of their IDs."""

    x: int
    y: int
    kind: str
    is_unexplained: bool
    places: list[int]
    names: str


@dataclass(frozen=True)
class Triangle:
    """The name of the horizontal ``axis``, the path of the ``edge``, and the dots."""

    axis: str
    edge: str
    dots: list[Dot]

    @classmethod
    def of(cls, cards: Sequence[Card], shares: pd.DataFrame) -> Triangle | None:
        """``shares`` is indexed by the cards' places. None if no sample has a hybrid class."""
        index, axis = hybrid_index(shares, None)
        together = defaultdict(list)
        for place, x in zip(shares.index, index):
            card = cards[place]
            if kind := card.readings[0].kind:
                point = _point(x, card.verdicts["ancestry_heterozygosity"])
                together[*point, kind, card.flag == UNKNOWN_POPULATION].append(place)
        dots = [
            Dot(*key, places, some_of([cards[place].name for place in places]))
            for key, places in together.items()
        ]
        edge = "L".join("{} {}".format(*_point(*corner)) for corner in outline(shares.shape[1]))
        return cls(axis, f"M{edge}Z", dots) if dots else None

    @property
    def kinds(self) -> list[str]:
        return sorted({dot.kind for dot in self.dots}, key=KINDS.index)


def _point(x: float, y: float) -> tuple[int, int]:
    return _STEP * round(_SIZE * x / _STEP), _STEP * round(_SIZE * (1 - y) / _STEP)
