"""SNPs laid out so that one SIMD instruction steps through `LANES` stretches of the genome."""

from __future__ import annotations

import numpy as np

from skancestry._kernels._vectors import LANES
from skancestry._solvers.genome._windows import CHROMOSOME_GAP

# The alleles of this many sites are packed into one word.
WORD = 32
# A lane is filled to this many words before the next is used, because the phase is lost from one
# lane to the next.
_MIN_WORDS = 8
# Added to each gap, in cM, so that the donor can change even between SNPs at one position.
_MIN_GAP = 0.002


def n_words(n_sites: int) -> int:
    """Return how many words of `WORD` sites each lane needs."""
    return max(-(-n_sites // (WORD * LANES)), min(-(-n_sites // WORD), _MIN_WORDS), 1)


def site_gaps(places: np.ndarray) -> np.ndarray:
    """The cM before each site, in either direction along the genome."""
    return (np.abs(np.diff(places, prepend=-CHROMOSOME_GAP)) + _MIN_GAP).astype(np.float32)


def jump_chances(gaps: np.ndarray, rate: float) -> np.ndarray:
    """Return the probability of a new donor across each gap.

    The rate of donor changes is taken to be exponentially distributed, with mean `rate` per cM.
    """
    odds = np.float32(rate) * gaps
    return odds / (1 + odds)


class SiteLanes:
    """Cuts the sites at `places` into equal runs, one for each SIMD lane.

    Each run starts like a new chromosome. ``gaps[row]`` is the distance from the row before, with
    an extra last row for the lanes' ends.
    """

    def __init__(self, places: np.ndarray) -> None:
        self.n_sites = len(places)
        self.n_rows = WORD * n_words(len(places))
        laid = self.lay(site_gaps(places), CHROMOSOME_GAP)
        self.gaps = np.pad(laid[1:], ((1, 1), (0, 0)), constant_values=CHROMOSOME_GAP)

    def lay(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Rearrange values of shape (..., n_sites) as float32 of shape (..., n_rows, LANES)."""
        padded = np.full((*values.shape[:-1], LANES * self.n_rows), fill, np.float32)
        padded[..., : self.n_sites] = values
        return np.ascontiguousarray(padded.reshape(*values.shape[:-1], LANES, -1).mT)

    def in_order(self, laid: np.ndarray) -> np.ndarray:
        """The inverse of `lay`."""
        return laid.mT.reshape(*laid.shape[:-2], -1)[..., : self.n_sites]
