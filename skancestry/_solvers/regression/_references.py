"""The references as the regressions see them: weighted, centred, and held out by family."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skancestry._kernels import Centered, Matrix, WeightedCentered
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._folds import held_out_units, stratified_folds

Folds = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class References:
    """Genotypes X, shares Y, their families, and the user's positive weights if there are any."""

    X: Matrix
    Y: np.ndarray
    families: Families
    sample_weight: np.ndarray | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.Y)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def mean_shares(self) -> np.ndarray:
        return self.weights @ self.Y / self.weights.sum()

    @cached_property
    def centered(self) -> Centered:
        if self.sample_weight is None:
            return Centered(self.X)
        return WeightedCentered(self.X, self.sample_weight)

    @cached_property
    def targets(self) -> np.ndarray:
        """Y, centred and scaled as `centered` is."""
        return self.centered.roots[:, None] * (self.Y - self.mean_shares)

    @cached_property
    def units(self) -> np.ndarray:
        """A code for each set of references that is held out together."""
        return held_out_units(self.Y.argmax(axis=1), self.families.codes)

    @cached_property
    def units_by_size(self) -> list[np.ndarray]:
        """The units' rows, as one array of shape (n_units, size) for each size of unit."""
        sizes = np.bincount(self.units)[self.units]
        order = np.lexsort((self.units, sizes))
        return [order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]

    @cached_property
    def is_singleton(self) -> np.ndarray:
        """Whether each row is some population's only one, which no fit without it can predict."""
        return self.Y[:, np.count_nonzero(self.Y, axis=0) == 1].sum(axis=1) > 0

    def folds(self, seed: int = 0, n_folds: int = 5) -> Folds:
        """Training and held-out rows, with every family on one side."""
        return stratified_folds(self.Y, n_folds, seed, self.families.codes)

    def take(self, rows: np.ndarray) -> References:
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return References(self.X.take(rows=rows), self.Y[rows], self.families.take(rows), weights)

    def error(self, residuals: np.ndarray) -> float:
        """The sum of squares of the `targets`' residuals, with relatives counted for less."""
        weights = self.families.weights * ~self.is_singleton
        return float(weights @ np.einsum("ik,ik->i", residuals, residuals))


def fold_codes(tests: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """The number of the fold that holds out each row."""
    codes = np.full(n_rows, len(tests))
    for code, rows in enumerate(tests):
        codes[rows] = code
    return codes


def unit_sums(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return, for each row of ``values``, the sum of all rows that have the same code."""
    cells = codes[:, None] * values.shape[1] + np.arange(values.shape[1])
    return np.bincount(cells.ravel(), values.ravel())[cells]
