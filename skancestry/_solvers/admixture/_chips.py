"""Shares from references that were typed on chips of different sizes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skancestry._kernels import Matrix, record
from skancestry._solvers.panel._shared_snps import smaller_chips


@record
@dataclass(frozen=True, eq=False)
class Chips:
    """Which populations were typed on a smaller chip, and which SNPs all of those share.

    ``is_small`` is a mask of populations, and ``shared`` a mask of SNPs. At SNPs where a population
    has no calls it fits a sample worse than the others do, and would lose its share to them. So its
    share is estimated on the ``shared`` SNPs alone.
    """

    is_small: np.ndarray
    shared: np.ndarray

    def refined(
        self,
        X: Matrix,
        F: np.ndarray,
        shares: np.ndarray,
        maximise: Callable[[Matrix, np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """Re-estimate on all SNPs how the fully typed populations divide their total share.

        The small chips' shares stay fixed. Only samples in which that total is over half are
        refined.
        """
        shares = shares.copy()
        small = F[self.is_small]
        large = F[~self.is_small]
        totals = shares[:, ~self.is_small].sum(axis=1)
        for row in np.flatnonzero(totals > 0.5):
            given = shares[row, self.is_small].astype(F.dtype) @ small + float(totals[row]) * large
            shares[row, ~self.is_small] = totals[row] * maximise(X.take(rows=[row]), given)[0]
        return shares


def find_chips(X: Matrix, Y: np.ndarray) -> Chips | None:
    """Find the populations that were typed on smaller chips.

    Returns None if every population has most of the SNPs, or if too few SNPs are shared.
    """
    found = smaller_chips(X, Y)
    return None if found is None else Chips(*found)
