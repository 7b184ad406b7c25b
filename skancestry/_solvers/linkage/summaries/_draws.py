"""Draws from one sample's joint posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers._error import least_misassigned
from skancestry._solvers.linkage._state import GENERATIONS, MAX_POPULATIONS, UNITS
from skancestry._solvers.linkage.summaries._classes import BACKCROSS, HYBRID_CLASSES, hybrid_classes

# The number of whatever the panel lacks. As an index, it is a last column after the populations.
UNKNOWN = -1


@dataclass(frozen=True, kw_only=True)
class AncestryDraws:
    """n draws of one sample's ancestry, among the c populations that it has in any of them.

    Attributes
    ----------
    populations : ndarray of shape (c,)
        Their places in ``classes_``, and -1 for ancestry that the panel lacks.
    copies, parents : ndarray of shape (n, 2, c)
        The shares of the two inherited copies, and of the parents that gave them, in any order.
    unlike : ndarray of shape (n,)
        The share of the genome whose two copies are of different populations.
    generations : ndarray of shape (n,)
        The age of the mixture; NaN in a family tree of up to three generations.
    interval_sd : float
        An error of each share that the draws leave out. The default's leave none out.
    """

    populations: np.ndarray
    copies: np.ndarray
    parents: np.ndarray
    unlike: np.ndarray
    generations: np.ndarray
    interval_sd: float = 0.0

    @classmethod
    def of(
        cls, states: np.ndarray, copies: np.ndarray, unlike: np.ndarray, populations: np.ndarray
    ) -> AncestryDraws:
        """From the states and their genomes. `populations` has each source's, or `UNKNOWN`."""
        is_present = np.zeros(len(populations), bool)
        is_present[states["populations"][np.arange(MAX_POPULATIONS) < states["size"][:, None]]] = 1
        present = np.unique(populations[is_present])
        columns = np.searchsorted(present, populations)
        copies, parents = _by_population(states, copies, columns, len(present))
        return cls(
            populations=present,
            copies=copies,
            parents=parents,
            unlike=unlike,
            generations=np.where(states["is_tree"], np.nan, GENERATIONS[states["rate"]]),
        )

    @cached_property
    def shares(self) -> np.ndarray:
        """Shape (n, c)."""
        return (self.copies[:, 0] + self.copies[:, 1]) / 2

    @cached_property
    def classes(self) -> np.ndarray:
        """Each draw's place in `HYBRID_CLASSES`."""
        return hybrid_classes(self.parents, self.copies, self.generations)

    def class_probabilities(self) -> np.ndarray:
        """The probability of each of `HYBRID_CLASSES`."""
        return np.bincount(self.classes, minlength=len(HYBRID_CLASSES)) / len(self.classes)

    def merged(self, groups: np.ndarray) -> AncestryDraws:
        """The draws of some groups of populations. `groups` has the number of each one's group."""
        own = np.append(groups, UNKNOWN)[self.populations]
        present = np.unique(own)
        merging = (own[:, None] == present).astype(float)
        copies, parents = self.copies @ merging, self.parents @ merging
        return replace(self, populations=present, copies=copies, parents=parents)

    def backcross_direction(self) -> tuple[int, float]:
        """The likeliest population that a backcross goes back to, and that backcross's chance."""
        recurrent = self.parents[self.classes == BACKCROSS].sum(axis=1).argmax(axis=1)
        counts = np.bincount(recurrent, minlength=len(self.populations))
        return self.populations[counts.argmax()], counts.max() / len(self.classes)

    def scattered(self, sd: float, rng: np.random.Generator) -> AncestryDraws:
        """With a further error in each copy's shares, which is `sd` at a share of one half.

        The error is added to the shares' roots, so a share of 0 or 1 stays as it is.
        """
        if not sd:
            return self
        # A draw has only a few of the populations.
        held = np.flatnonzero(self.copies > 0)
        shares = (np.sqrt(self.copies.take(held)) + sd * rng.standard_normal(len(held))) ** 2
        of_copy, copies = held // len(self.populations), np.zeros(self.copies.shape)
        copies.put(held, shares / np.bincount(of_copy, shares)[of_copy])
        return replace(self, copies=copies)

    def typical(self, estimate: np.ndarray) -> int:
        """The draw whose shares are nearest to these, of shape (c,)."""
        return int(np.abs(self.shares - estimate).sum(axis=1).argmin())

    def are_mirrored(self, typical: int) -> np.ndarray:
        """Whether each draw has the parents the other way round from the `typical` one."""
        straight, crossed = (
            np.abs(self.copies - each).sum(axis=(1, 2))
            for each in (self.copies[typical], self.copies[typical, ::-1])
        )
        return crossed < straight

    def copy_shares(self, typical: int) -> np.ndarray:
        """The estimate for each copy, of shape (2, c), in the order of the `typical` draw."""
        order = np.arange(2) ^ self.are_mirrored(typical)[:, None]
        copies = np.sort(np.take_along_axis(self.copies, order[..., None], axis=1), axis=0)
        return np.array([least_misassigned(copies[:, side]) for side in range(2)])


@jit
def _by_population(
    states: np.ndarray, copies: np.ndarray, columns: np.ndarray, n_columns: int
) -> np.ndarray:
    """The copies' shares and the parents', with each source's added to its one of `columns`."""
    merged = np.zeros((2, len(states), 2, n_columns))
    for draw in range(len(states)):
        state = states[draw]
        for i in range(state.size):
            source = state.populations[i]
            for side in range(2):
                merged[0, draw, side, columns[source]] += copies[draw, side, source]
                merged[1, draw, side, columns[source]] += state.units[side, i] / UNITS
    return merged
