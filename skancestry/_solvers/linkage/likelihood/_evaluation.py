"""The log-likelihood of one state, which the sampler asks for thousands of times a sample.

With a map, an HMM follows the two copies' sources from window to window. A window in which the
ancestry changes fits no pair of sources, and looks like the sample's blend of all of them. So a
state's *blended* part of the windows, which grows with its age, is scored by the admixture model.
Without a map, every window is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, aligned_zeros, lane_exp, lane_log, lane_sum, load, splat, store, where_less
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import Integers, lane_log_likelihood
from skancestry._solvers.linkage._state import DISTANCES, MAX_POPULATIONS, UNITS, State, list_parents
from skancestry._solvers.linkage.likelihood._homozygosity import Homozygosity, homozygosity_term
from skancestry._solvers.linkage.likelihood._meioses import tree_log_likelihood
from skancestry._solvers.linkage.likelihood._unlinked import (
    Unlinked,
    admixture_log_likelihood,
    unlinked_log_likelihood,
)


ALL = int(__import__("os").environ.get("ALL", 1))


class Linked(NamedTuple):
    """The windows' likelihoods, in the order of a `LaneLayout`. They are empty without a map.

    Attributes
    ----------
    near, far : ndarray of shape (n, n, n_rows, LANES)
        By pair of sources, at a distance of 0 and at ``far_distance``.
    blend : ndarray of shape (n_rows, LANES)
        For a window whose alleles come from all of the sample's populations.
    crossovers, redraws, lengths
        The chance of a crossover in one meiosis, that of a redraw at each of `GENERATIONS`, and
        each window's share of the genome.
    breakpoints
        For each of `GENERATIONS`, the redraws that spoil a window of one copy.
    """

    near: Emissions
    far: Emissions
    far_distance: float
    blend: Emissions
    crossovers: Emissions
    redraws: Emissions
    lengths: Emissions
    breakpoints: Floats
    spoiling: float
    half_sharp: float
    sharpening: float
    mosaic_gain: float
    extra: float
    bonus: float
    n_known: int


class Likelihood(NamedTuple):
    """All that one sample's calls say. It is raised to the ``power``."""

    linked: Linked
    unlinked: Unlinked
    homozygosity: Homozygosity
    power: float


class Workspace(NamedTuple):
    """Scratch arrays, which `describe` fills for one state.

    ``sources`` and ``shares``, of shape (2, size), list each parent's. ``places`` numbers the same
    sources as the state does, and so does the table that is gathered in ``emissions``.
    """

    sources: Integers
    places: Integers
    shares: Floats
    slots: Integers
    emissions: Emissions
    pairs: Emissions
    numbers: Floats


@jit
def make_workspace(likelihood: Likelihood) -> Workspace:
    shape = 2, MAX_POPULATIONS + 1
    most = min(len(likelihood.linked.near), MAX_POPULATIONS)
    n_emissions = (most * most + 1) * len(likelihood.linked.lengths) * LANES
    spare = np.empty(n_emissions + LANES, np.float32)
    start = -(np.intp(spare.ctypes.data) // spare.itemsize) % LANES
    return Workspace(
        np.empty(shape, np.intp),
        np.empty(shape, np.intp),
        np.empty(shape),
        np.empty(8, np.int64),
        spare[start : start + n_emissions],
        aligned_zeros(16),
        np.empty((4 * MAX_POPULATIONS + 7, 2 * MAX_POPULATIONS)),
    )


@jit(forceinline=True)
def _changes_per_window(linked: Linked, state: State) -> float:
    """In both copies together. A redraw changes the ancestry only if it draws another source."""
    changing = 0
    for side in range(2):
        known = 0
        for i in range(state.size):
            if state.populations[i] < linked.n_known:
                changing += 2 * known * state.units[side, i]
                known += state.units[side, i]
        changing += ALL * 2 * known * (UNITS - known)
    return linked.breakpoints[state.rate] * changing / UNITS**2


@jit(forceinline=True)
def blended_part(linked: Linked, state: State) -> float:
    """The part of the windows that the admixture model scores."""
    if not linked.near.size:
        return 1.0
    return -np.expm1(-linked.spoiling * _changes_per_window(linked, state))


@jit(forceinline=True)
def sharpness(linked: Linked, state: State) -> float:
    changes = _changes_per_window(linked, state)
    return 1 + (linked.sharpening - 1) * changes**2 / (changes**2 + linked.half_sharp**2)


@jit(fastmath=True, forceinline=True)
def _raised(value, power):
    logarithm = splat(power) * lane_log(value)
    return lane_exp(where_less(logarithm, splat(-27.0), splat(-27.0), logarithm))


@jit(fastmath=True)
def gather_emissions(linked: Linked, state: State, blended: float, buffer: Emissions) -> Emissions:
    """The table of the state's own sources, at its distance and age: (size, size, n_rows, LANES).

    Only the pairs with a source from each parent are filled in.
    """
    size, n_sources, n_rows = state.size, len(linked.near), len(linked.lengths)
    table = buffer[: size * size * n_rows * LANES].reshape(size, size, n_rows, LANES)
    far = DISTANCES[state.distance] / linked.far_distance if state.distance else 0.0
    near_weight, far_weight = splat(1 - far), splat(far)
    power = sharpness(linked, state)
    blends = buffer[len(buffer) - n_rows * LANES:]
    for row in range(n_rows if blended else 0):
        store(blends, row, splat(blended) * _raised(load(linked.blend, row), power))
    for i in range(size):
        for j in range(size if state.units[0, i] else 0):
            source = (state.populations[i] * n_sources + state.populations[j]) * n_rows
            target = (i * size + j) * n_rows
            for row in range(n_rows if state.units[1, j] else 0):
                value = near_weight * load(linked.near, source + row)
                if far:
                    value = value + far_weight * load(linked.far, source + row)
                if power > 1:
                    value = _raised(value, power)
                if blended:
                    value = splat(1 - blended) * value + load(blends, row)
                store(table, target + row, value)
    return table


@jit(forceinline=True)
def describe(state: State, work: Workspace) -> tuple[int, int]:
    """List each parent's sources in the workspace, and return their numbers."""
    return list_parents(state, work.sources, work.places, work.shares)


@jit(fastmath=True)
def _along_chromosomes(
    linked: Linked, state: State, blended: float, sizes: tuple[int, int], work: Workspace
) -> float:
    table = gather_emissions(linked, state, blended, work.emissions)
    n_rows = len(linked.lengths)
    if sizes[0] == sizes[1] == 1:
        # Purebred parents pass on one source each, so there are no paths to sum over.
        first, total = (work.places[0, 0] * state.size + work.places[1, 0]) * n_rows, splat(0.0)
        for start in range(0, n_rows, 4):
            product = splat(1.0)
            for row in range(start, min(start + 4, n_rows)):
                product = product * load(table, first + row)
            total = total + lane_log(product)
        return lane_sum(total)
    if not state.is_tree:
        redraws = linked.redraws[state.rate]
        return lane_log_likelihood(table, redraws, work.places, work.shares, sizes, work.pairs[:0]) / sharpness(linked, state)
    for slot in range(8):
        for place in range(state.size):
            if state.populations[place] == state.slots[slot]:
                work.slots[slot] = place
    return tree_log_likelihood(table, linked.crossovers, work.slots, work.pairs)


@jit
def log_likelihood(likelihood: Likelihood, state: State, work: Workspace) -> float:
    """A tree must have been written as a mixture too, by `complete`."""
    sizes, distance = describe(state, work), likelihood.unlinked.distances[state.distance]
    parents = work.sources, work.shares, sizes
    unlinked, scratch = likelihood.unlinked, work.numbers
    scratch[-1] = 0.0
    if not likelihood.linked.near.size:
        value = unlinked_log_likelihood(unlinked, parents, distance, state.rate, scratch, scratch[-1])
    else:
        blended = blended_part(likelihood.linked, state)
        value = _along_chromosomes(likelihood.linked, state, blended, sizes, work)
        for side in range(2):
            unknown = 0.0
            for i in range(sizes[side]):
                unknown += work.shares[side, i] * (unlinked.sisters[work.sources[side, i]] == work.sources[side, i]) if len(unlinked.sisters) else 0.0
            value -= likelihood.linked.mosaic_gain * unknown * (1 - unknown) * (1 - blended)
            value += likelihood.linked.bonus * unknown * (1 - blended)
        blended += (1 - blended) * likelihood.linked.extra
        if blended:
            value += admixture_log_likelihood(
                unlinked, parents, distance, state.rate, blended, scratch, scratch[-1]
            )
    return likelihood.power * value + homozygosity_term(likelihood.homozygosity, parents, distance)
