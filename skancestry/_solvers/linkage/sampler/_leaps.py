"""Moves between the modes of a posterior, which no short path of small moves joins.

A leap proposes a state without regard to the present one: either one of the trees that have been
scored so far, in proportion to its posterior, or a mixture near the best one that has been found.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import (
    DISTANCES,
    GENERATIONS,
    STATE,
    UNITS,
    State,
    add_units,
    joined,
)
from skancestry._solvers.linkage.sampler._mixture_moves import pick
from skancestry._solvers.linkage.sampler._tree_moves import search

# A proposed mixture's rate and distance lie within so many steps of the best one's.
_RATE_REACH = 2
_DISTANCE_REACH = 1
_LOG_FACTORIALS = gammaln(np.arange(UNITS + 1) + 1)


class Modes(NamedTuple):
    """Where leaps go.

    Attributes
    ----------
    keys, trees, mass
        The known trees by ascending key, and their cumulative part of ``log_total``.
    log_total : float
        The log of the sum of their posteriors.
    shares : ndarray of shape (2, n_sources)
        The parents' shares in the best mixture. It is empty if there is none.
    rate, distance : int
        That mixture's.
    """

    keys: np.ndarray
    trees: np.ndarray
    mass: Floats
    log_total: float
    shares: Floats
    rate: int
    distance: int


NO_MODES = Modes(
    np.empty(0, np.int64), np.empty(0, STATE), np.empty(0), 0.0, np.empty((0, 0)), 0, 0
)


def with_trees(modes: Modes, trees: np.ndarray) -> Modes:
    """Add some scored trees to the known ones."""
    trees = joined(modes.trees, trees)
    keys, firsts = np.unique(trees["key"], return_index=True)
    trees = trees.take(firsts)
    mass, log_total = _cumulative_mass(trees)
    return modes._replace(keys=keys, trees=trees, mass=mass, log_total=log_total)


@jit
def count_mirror_images(slots: np.ndarray) -> int:
    """How many orders of the eight slots show the same pedigree: two for each unlike couple."""
    ancestors, count = slots.copy(), 1
    base = ancestors.max() + 1
    for n_couples in (4, 2, 1):
        for couple in range(n_couples):
            left, right = ancestors[2 * couple], ancestors[2 * couple + 1]
            count *= 1 if left == right else 2
            ancestors[couple] = min(left, right) * base + max(left, right)
        base *= base
    return count


@jit
def _cumulative_mass(trees: np.ndarray) -> tuple[Floats, float]:
    top, mass, total = -np.inf, np.empty(len(trees)), 0.0
    for i in range(len(trees)):
        top = max(top, trees[i].log_posterior)
    for i in range(len(trees)):
        total += np.exp(trees[i].log_posterior - top) * count_mirror_images(trees[i].slots)
        mass[i] = total
    for i in range(len(trees)):
        mass[i] /= total
    return mass, top + np.log(total)


@jit
def _log_chance(modes: Modes, state: State) -> float:
    """The log of the chance that a leap to the state's kind proposes it."""
    if state.is_tree:
        place = search(modes.keys, 0, len(modes.keys), state.key)
        if modes.keys[place] != state.key:
            return -np.inf
        return modes.trees[place].log_posterior - modes.log_total
    if not modes.shares.size or abs(state.rate - modes.rate) > _RATE_REACH:
        return -np.inf
    if abs(state.distance - modes.distance) > _DISTANCE_REACH:
        return -np.inf
    ways, straight, crossed = 2 * _LOG_FACTORIALS[UNITS], 0.0, 0.0
    for side in range(2):
        for i in range(state.size):
            count, source = state.units[side, i], state.populations[i]
            ways -= _LOG_FACTORIALS[count]
            straight += count * np.log(modes.shares[side, source])
            crossed += count * np.log(modes.shares[1 - side, source])
    n_choices = 2 * (2 * _RATE_REACH + 1) * (2 * _DISTANCE_REACH + 1)
    return ways + np.logaddexp(straight, crossed) - np.log(n_choices)


@jit
def propose_leap(modes: Modes, trial: np.ndarray, rng: np.random.Generator) -> float:
    """Change the one state in `trial`, and return the log of the Hastings ratio."""
    state = trial[0]
    backward = _log_chance(modes, state)
    if backward == -np.inf:
        return backward
    if not modes.shares.size or rng.random() < 0.5:
        trial[0] = modes.trees[search(modes.mass, 0, len(modes.mass), rng.random())]
        return backward - _log_chance(modes, state)
    state.is_tree, state.size = False, 0
    state.rate = modes.rate - _RATE_REACH + int(rng.random() * (2 * _RATE_REACH + 1))
    state.distance = (
        modes.distance - _DISTANCE_REACH + int(rng.random() * (2 * _DISTANCE_REACH + 1))
    )
    if not (0 <= state.rate < len(GENERATIONS) and 0 <= state.distance < len(DISTANCES)):
        return -np.inf
    swap = int(rng.random() < 0.5)
    for unit in range(2 * UNITS):
        side = unit // UNITS
        if not add_units(state, side, pick(modes.shares[side ^ swap], rng.random()), np.int64(1)):
            return -np.inf
    return backward - _log_chance(modes, state)
