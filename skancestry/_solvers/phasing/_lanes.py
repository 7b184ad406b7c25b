"""SNPs laid out so that one SIMD instruction steps through `LANES` stretches of the genome."""

from __future__ import annotations

import numpy as np

from skancestry._kernels._vectors import LANES
from skancestry._solvers.genome._windows import CHROMOSOME_GAP

WORD = 32
# The phase is lost from one lane to the next, so few sites fill few lanes.
_MIN_WORDS = 8
# SNPs at one place still let a donor change now and then.
_MIN_GAP = 0.002


def n_words(n_sites: int) -> int:
    """The words of `WORD` sites in each lane."""
    return max(-(-n_sites // (WORD * LANES)), min(-(-n_sites // WORD), _MIN_WORDS), 1)


def site_gaps(places: np.ndarray) -> np.ndarray:
    """The cM before each site, in either direction along the genome."""
    return (np.abs(np.diff(places, prepend=-CHROMOSOME_GAP)) + _MIN_GAP).astype(np.float32)


def jump_chances(gaps: np.ndarray, rate: float) -> np.ndarray:
    """The chance of a new donor across each gap, at a varying rate of mean `rate` a cM."""
    odds = np.float32(rate) * gaps
    return odds / (1 + odds)


class SiteLanes:
    """Equal runs of the sites at `places`, a run in each lane. Each starts like a chromosome.

    ``gaps[row]`` is the distance from the row before, with a last row for the lanes' ends.
    """

    def __init__(self, places: np.ndarray) -> None:
        self.n_sites = len(places)
        self.n_rows = WORD * n_words(len(places))
        laid = self.lay(site_gaps(places), CHROMOSOME_GAP)
        self.gaps = np.pad(laid[1:], ((1, 1), (0, 0)), constant_values=CHROMOSOME_GAP)

    def lay(self, values: np.ndarray, fill: float) -> np.ndarray:
        """From (..., n_sites) to float32 of shape (..., n_rows, LANES)."""
        padded = np.full((*values.shape[:-1], LANES * self.n_rows), fill, np.float32)
        padded[..., : self.n_sites] = values
        return np.ascontiguousarray(padded.reshape(*values.shape[:-1], LANES, -1).mT)

    def in_order(self, laid: np.ndarray) -> np.ndarray:
        """The inverse of `lay`."""
        return laid.mT.reshape(*laid.shape[:-2], -1)[..., : self.n_sites]
