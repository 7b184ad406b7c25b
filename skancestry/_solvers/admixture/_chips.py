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
    """Masks of the populations that lack many SNPs, and of the SNPs that all of those have.

    Where a population has no calls it fits a sample worse than the others, and would lose its
    share to them. So its share is estimated on the ``shared`` SNPs alone.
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
        """Divide the other populations' total anew on all SNPs, where it is most of a sample."""
        shares = shares.copy()
        small = F[self.is_small]
        large = F[~self.is_small]
        totals = shares[:, ~self.is_small].sum(axis=1)
        for row in np.flatnonzero(totals > 0.5):
            given = shares[row, self.is_small].astype(F.dtype) @ small + float(totals[row]) * large
            shares[row, ~self.is_small] = totals[row] * maximise(X.take(rows=[row]), given)[0]
        return shares


def find_chips(X: Matrix, Y: np.ndarray) -> Chips | None:
    """None if every population has most of the SNPs, or if too few SNPs are shared."""
    found = smaller_chips(X, Y)
    return None if found is None else Chips(*found)
