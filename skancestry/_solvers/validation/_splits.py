"""Hold whole families out of a panel, and breed crosses from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.panel._folds import assign_folds, held_out_units, taken_in_turn
from skancestry._solvers.panel._purebreds import is_purebred
from skancestry._solvers.phasing._phaser import Phaser
from skancestry._solvers.validation._breeding import Crosses, breed, random_pedigrees

# The number of cross-validation folds, so a split holds out about a quarter of the references.
N_FOLDS = 4
# A split keeps up to this many founders. More would hardly be used, and each must be phased.
_MIN_FOUNDERS = 120
# A panel of many populations may keep this many for each, if that comes to more.
_FOUNDERS_EACH = 3


@dataclass(frozen=True)
class Split:
    """A training panel, and the held-out purebreds from which test crosses are bred.

    ``train`` has every population, and no relative of the ``founders``.
    """

    train: Panel
    founders: Panel
    train_rows: np.ndarray

    @property
    def populations(self) -> np.ndarray:
        """The indices of the populations that have founders."""
        return np.flatnonzero(self.is_tested)

    @property
    def is_tested(self) -> np.ndarray:
        """A mask of the populations that have founders."""
        return self.founders.Y.sum(axis=0) > 0

    def phased(self, phaser: Phaser, sites: np.ndarray, n_jobs: int | None) -> Split:
        """Return the split with its founders phased against ``train``.

        They played no part in the phasing of ``train``, so nothing leaks.
        """
        if self.founders.X.is_phased:
            return self
        X = phaser.phase_held_out(self.founders, self.train.neighbours(), sites, n_jobs)
        return replace(self, founders=replace(self.founders, X=X))

    def crosses(
        self, kinds: Sequence[str], rng: np.random.Generator, *, with_ancestry: bool = False
    ) -> Crosses:
        """Breed one offspring of each of `kinds`, phased only if the references came phased."""
        return self.offspring(random_pedigrees(kinds, self.populations, rng), rng, with_ancestry)

    def offspring(
        self, pedigrees: list, rng: np.random.Generator, with_ancestry: bool = False
    ) -> Crosses:
        """Breed one offspring of each of `pedigrees`, phased only if the references came phased."""
        X = self.founders.X
        Y = self.founders.Y
        genetic_map = self.founders.genetic_map
        bred = breed(X, Y, pedigrees, rng, genetic_map, with_ancestry=with_ancestry)
        return bred if self.train.X.is_phased else replace(bred, matrix=bred.matrix.without_phase())


def hold_out(panel: Panel, rng: np.random.Generator, n_splits: int = 1) -> list[Split]:
    """Splits that each hold out about a quarter of every population that can spare it.

    There are none if fewer than two populations can.
    """
    main = panel.Y.argmax(axis=1)
    codes = panel.families.codes
    is_pure = is_purebred(panel.Y)
    units = held_out_units(main, codes)
    folds = assign_folds(main, N_FOLDS, rng, codes)
    splits = []
    for number in range(n_splits):
        is_founder = np.zeros(len(main), bool)
        for rows in panel.members:
            if len(own := np.unique(folds[rows])) > 1:
                is_founder[rows] = folds[rows] == own[number % len(own)]
        is_held = np.isin(units, units[is_founder])
        # A family that spans populations must not leave one of them without training rows.
        for rows in panel.members:
            if is_held[rows].all():
                is_held[rows] = is_founder[rows]
        if len(np.unique(main[is_founder])) < 2:
            break
        count = max(_MIN_FOUNDERS, _FOUNDERS_EACH * panel.Y.shape[1])
        founders = panel.take(taken_in_turn(np.flatnonzero(is_founder & is_pure), main, count, rng))
        labels = np.eye(panel.Y.shape[1])[founders.Y.argmax(axis=1)]
        rows = np.flatnonzero(~is_held)
        splits.append(Split(panel.take(rows), replace(founders, Y=labels), rows))
    return splits
