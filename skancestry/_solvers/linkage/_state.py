"""One hypothesis about a sample's ancestry: a family tree, or a free mixture.

Ancestors come from *sources*, which are numbered for each sample: first the populations of the
panel that it may have, and then some populations that the panel lacks.

A tree is the sources of eight great-grandparents, its ``slots``. A mixture divides each parent into
`UNITS` units, shared among the first ``size`` of ``populations``, and has an age: its ``rate`` is a
place in `GENERATIONS`. Both kinds have a ``distance``, a place in `DISTANCES`.
"""

from typing import Any

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.hmm._lanes import Integers

# Fine enough for a share of 1/64, which is one ancestor six generations back.
UNITS = 32
# The most sources in one mixture.
MAX_POPULATIONS = 16
UNITS_PER_SLOT = UNITS // 4
# Redraws of ancestry per Morgan. The first is that of a tree, whose meioses give from 2 to 2.7.
GENERATIONS = 2.5 * 1.4 ** np.arange(12)
# No family tree that anyone keeps goes back so far.
OLD_GENERATIONS = 6
# How far the sample's ancestors lie from the references of their populations. At 1 they are as far
# as another herd can be, and any further would be another population.
DISTANCES = np.array([0.0, 0.14, 0.3, 0.5, 0.73, 1.0])

STATE = np.dtype(
    [
        ("is_tree", np.int64),
        ("slots", np.int64, 8),
        ("size", np.int64),
        ("rate", np.int64),
        ("distance", np.int64),
        ("populations", np.int16, MAX_POPULATIONS),
        ("units", np.int16, (2, MAX_POPULATIONS)),
        ("key", np.int64),
        ("log_posterior", np.float64),
    ],
    align=True,
)
State = Any


def tree_states(slots: np.ndarray) -> np.ndarray:
    """From the slots of n trees, (n, 8)."""
    states = np.zeros(len(slots), STATE)
    states["is_tree"], states["slots"] = True, slots
    return states


def joined(*states: np.ndarray) -> np.ndarray:
    """One flat array of them all. NumPy joins plain bytes far faster than records."""
    return np.concatenate([each.ravel().view(np.uint8) for each in states]).view(STATE)


def mixture_state(shares: np.ndarray, rate: int) -> np.ndarray:
    """The mixture in which both parents have about these shares, as an array of one."""
    ends = np.rint(UNITS * np.cumsum(np.sort(shares)[::-1][:MAX_POPULATIONS]))
    ends[-1] = UNITS
    units = ends - np.concatenate([[0], ends[:-1]])
    state, size = np.zeros(1, STATE), np.count_nonzero(units)
    state["size"], state["rate"] = size, rate
    state["populations"][0, :size] = np.argsort(-shares)[: len(units)][units > 0]
    state["units"][0, :, :size] = units[units > 0]
    return state


@jit(allocates=False)
def add_units(state: State, side: int, population: int, count: int) -> bool:
    """Give a parent more of a population. False if the mixture has no room for it."""
    place = 0
    while place < state.size and state.populations[place] != population:
        place += 1
    if place == MAX_POPULATIONS:
        return False
    if place == state.size:
        state.populations[place], state.size = population, place + 1
        state.units[0, place] = state.units[1, place] = 0
    state.units[side, place] += count
    return True


@jit(allocates=False)
def nearest_slots(state: State, span: int, slots: Integers) -> None:
    """Round a mixture: each slot in turn goes to the population with the most units left.

    A `span` of 4 rounds each parent by itself, and one of 8 both together.
    """
    units, populations = state.units, state.populations
    for slot in range(8):
        side, best, most = slot // 4, 0, -(1 << 30)
        for i in range(state.size):
            left = units[side, i] + (span == 8) * units[1 - side, i]
            # The lower population wins a tie.
            rank = (left << 16) - populations[i]
            best, most = i if rank > most else best, max(rank, most)
        slots[slot] = best
        units[side, best] -= UNITS_PER_SLOT
    for slot in range(8):  # Give back the units that were taken.
        units[slot // 4, slots[slot]] += UNITS_PER_SLOT
        slots[slot] = populations[slots[slot]]


@jit(allocates=False)
def complete(state: State) -> None:
    """Write a tree as a mixture too, or a mixture as its nearest tree."""
    if state.is_tree:
        state.size = state.rate = 0
        for slot in range(8):
            add_units(state, slot // 4, state.slots[slot], np.int64(UNITS_PER_SLOT))
        return
    nearest_slots(state, np.int64(4), state.slots[:])
    for start in (0, 4):  # Alike great-grandparents are taken to be couples.
        for _ in range(3):
            for i in range(start, start + 3):
                low, high = state.slots[i], state.slots[i + 1]
                state.slots[i], state.slots[i + 1] = min(low, high), max(low, high)


@jit(allocates=False)
def list_parents(state: State, sources: Integers, shares: Floats) -> tuple[int, int]:
    """Fill in each parent's sources and their shares, a row a parent. Returns their two numbers."""
    n_first = n_second = 0
    for i in range(state.size):
        sources[0, n_first] = sources[1, n_second] = state.populations[i]
        shares[0, n_first] = state.units[0, i] / UNITS
        shares[1, n_second] = state.units[1, i] / UNITS
        n_first += state.units[0, i] > 0
        n_second += state.units[1, i] > 0
    return n_first, n_second


def parent_shares(states: np.ndarray, n_sources: int) -> np.ndarray:
    """Each parent's share of each source, of shape (n, 2, n_sources), from `complete` states."""
    parents = np.zeros((len(states), 2, n_sources))
    draw, place = np.nonzero(np.arange(MAX_POPULATIONS) < states["size"][:, None])
    parents[draw, :, states["populations"][draw, place]] = states["units"][draw, :, place] / UNITS
    return parents
