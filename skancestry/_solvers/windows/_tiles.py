"""Overlapping windows, each a run of the tiles that a `Windows` holds."""

from __future__ import annotations

import numpy as np

# A window starts a fifth of its length after the one before, as in LAMP.
OVERLAP = 5


class Tiles:
    """The positions of tiles in cM, from the `gaps` before them (infinite at a new chromosome)."""

    def __init__(self, gaps: np.ndarray) -> None:
        opens = np.isinf(gaps)
        self.gaps = gaps
        self.chromosomes = np.cumsum(opens) - 1
        self.places = np.cumsum(np.where(opens, 0, gaps))
        self.edges = np.append(np.flatnonzero(opens), len(gaps))
        self.origins = self.places[self.edges[:-1]]
        self.extents = self.places[self.edges[1:] - 1] - self.origins

    def sliding(self, length: float) -> tuple[np.ndarray, np.ndarray]:
        """The starts and stops of windows of `length` cM, of which `OVERLAP` cover each tile.

        Those that overhang an end of their chromosome are cut short there.
        """
        steps = (self.places - self.origins[self.chromosomes]) // (length / OVERLAP)
        steps += self.chromosomes * (steps.max() + OVERLAP)
        firsts = np.unique(np.unique(steps)[:, None] - np.arange(OVERLAP))
        return np.searchsorted(steps, firsts), np.searchsorted(steps, firsts + OVERLAP)

    def around(self, centres: np.ndarray, lengths: np.ndarray | float) -> tuple[np.ndarray, ...]:
        """The starts and stops of windows of `lengths` cM, centred on these tiles."""
        places = self.places[centres]
        chromosomes = self.chromosomes[centres]
        starts = np.searchsorted(self.places, places - lengths / 2)
        stops = np.searchsorted(self.places, places + lengths / 2, side="right")
        return np.maximum(starts, self.edges[chromosomes]), np.minimum(
            stops, self.edges[chromosomes + 1]
        )


def running_totals(by_tile: np.ndarray) -> np.ndarray:
    """Return cumulative sums from 0, so that a window's sum is ``totals[stop] - totals[start]``."""
    totals = np.zeros((len(by_tile) + 1, *by_tile.shape[1:]))
    np.cumsum(by_tile, axis=0, dtype=float, out=totals[1:])
    return totals
