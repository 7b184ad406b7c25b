"""What the default expects of an animal before it has seen the animal's calls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._kernels import record
from skancestry._solvers.genome._trees import TREES
from skancestry._solvers.linkage._state import GENERATIONS
from skancestry._solvers.linkage.prior._mixtures import AGE_CHANCES
from skancestry._solvers.linkage.prior._trees import N_SLOTS, common_trees, tree_cells

# Most animals that are tested are purebreds or recent crosses, which trees describe.
TREE_ODDS = 3
# The chance that an animal has some ancestor whose population the panel lacks.
_UNKNOWN_CHANCE = 0.1
# A large panel lacks less. By the rule of succession, all that it lacks is then as likely as so
# many of its own populations.
_N_UNSEEN = 2
# The chance that a sample's ancestors lie at some distance from the references, as those of another
# herd do. The second holds for references that are one herd themselves.
_DRIFTED_CHANCE = 0.2
_DRIFTED_FROM_ONE_HERD = 0.6
# Given that, the chance of each further one of `DISTANCES`.
_DISTANCE_CHANCES = np.array([0.33, 0.25, 0.19, 0.14, 0.09])


@record
@dataclass(frozen=True, eq=False, kw_only=True)
class Expectations:
    """The parameters of the prior. A cohort can teach them.

    Attributes
    ----------
    trees : ndarray of shape (n_trees, 9)
        The chance of each family tree with each number of populations.
    ages : ndarray of shape (len(GENERATIONS),)
        A factor on the usual chance of a free mixture of each age.
    populations : ndarray of shape (n_populations,)
        The chance of each population, as the first that is named.
    unknown : float
        The chance of some ancestor whose population the panel lacks.
    distances : ndarray of shape (len(DISTANCES),)
        The chance of each distance from the references.
    """

    trees: np.ndarray
    ages: np.ndarray
    populations: np.ndarray
    unknown: float
    distances: np.ndarray

    @classmethod
    def usual(
        cls, n_populations: int, one_herd: float = 0.0, selection: float = 0.0
    ) -> Expectations:
        """For an animal of which nothing is known.

        `one_herd` is 1 if each population's references are plainly of one herd. `selection` is 1 if
        the SNPs were chosen on them, and then any distance is as likely as another.
        """
        drifted = _DRIFTED_CHANCE + one_herd * (_DRIFTED_FROM_ONE_HERD - _DRIFTED_CHANCE)
        distances = np.append(1 - drifted, drifted * _DISTANCE_CHANCES)
        return cls(
            trees=common_trees(n_populations + 1),
            ages=np.ones(len(GENERATIONS)),
            populations=np.full(n_populations, 1 / n_populations),
            unknown=min(_UNKNOWN_CHANCE, _N_UNSEEN / (n_populations + _N_UNSEEN)),
            distances=distances + selection * (distances.mean() - distances),
        )

    @property
    def patterns(self) -> np.ndarray:
        """The chance of each cell of ``trees``, and then of a free mixture of each age."""
        odds = np.append(TREE_ODDS * self.trees, self.ages * AGE_CHANCES)
        return odds / odds.sum()

    @classmethod
    def of_patterns(cls, patterns: np.ndarray, **others: Any) -> Expectations:
        """The inverse of `patterns`."""
        trees, ages = np.split((TREE_ODDS + 1) * patterns, [-len(GENERATIONS)])
        trees = trees.reshape(len(TREES), -1) / TREE_ODDS
        return cls(trees=trees, ages=ages / AGE_CHANCES, **others)

    @staticmethod
    def pattern_of(states: np.ndarray) -> np.ndarray:
        """Each state's place in `patterns`."""
        cells = tree_cells(np.ascontiguousarray(states["slots"]))
        return np.where(states["is_tree"], cells, len(TREES) * (N_SLOTS + 1) + states["rate"])
