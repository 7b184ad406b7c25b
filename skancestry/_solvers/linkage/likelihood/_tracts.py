"""The likelihood of a state along the chromosomes, with the tracts summed out.

An HMM follows the two copies' sources from window to window. The state's age enters its emissions
in two ways, both through the number of changes of ancestry that a window holds:

* A window in which the ancestry changes fits no pair of sources, and looks like the sample's blend
  of them all. That *blended* part of the windows is scored by the admixture model.
* The tables' powers discount the evidence that a long tract's windows repeat. Short tracts repeat
  none, so their tables are raised to a *sharpness* above 1, and the HMM's result to its inverse.
  That keeps all ages on one scale, and makes a change of ancestry cheaper.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import (
    aligned_empty,
    at_least,
    lane_exp,
    lane_log,
    lane_sum,
    load,
    splat,
    store,
)
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import Integers, lane_log_likelihood
from skancestry._solvers.linkage._state import DISTANCES, UNITS, State
from skancestry._solvers.linkage.likelihood._meioses import (
    one_parent_log_likelihood,
    tree_log_likelihood,
)
from skancestry._solvers.linkage.likelihood._unlinked import Parents

# The sharpness takes so many values, so that sharpened tables can be kept and used again.
N_SHARPNESSES = 6
# It is half way to its greatest at so many changes a window: in tracts of three or four windows.
_HALF_SHARP = 0.6
# In nats. A sharpened emission stays above this, so that float32 holds a product of two.
_LEAST_SHARPENED = -27.0


class Linked(NamedTuple):
    """The windows' likelihoods for n sources, in the order of a `LaneLayout`.

    Attributes
    ----------
    near, far : ndarray of shape (n, n, n_rows, LANES)
        By pair of sources, at a distance of 0 and at ``far_distance``, which is one of `DISTANCES`.
        ``near`` is empty where there is no map.
    blend : ndarray of shape (n_rows, LANES)
        For a window whose alleles come from all of the sample's populations.
    crossovers, redraws, lengths
        The chance of a crossover in one meiosis, that of a redraw at each of `GENERATIONS`, and
        each window's share of the genome.
    window_redraws : ndarray
        For each of `GENERATIONS`, the mean number of redraws within a window of one copy.
    spoiling : float
        The part of the changes of ancestry that make their window a blend.
    sharpening : float
        The sharpness of tracts that are one window long.
    """

    near: Emissions
    far: Emissions
    far_distance: float
    blend: Emissions
    crossovers: Emissions
    redraws: Emissions
    lengths: Emissions
    window_redraws: Floats
    spoiling: float
    sharpening: float


class TableCache(NamedTuple):
    """Tables at other distances and sharpnesses, filled in as states need them.

    ``tables`` has shape (N_SHARPNESSES, n, n, n_rows, LANES), and ``distances`` says for each pair
    at which distance it was last filled in. ``blends`` has the sharpened blend.
    """

    tables: Emissions
    distances: Integers
    blends: Emissions


@jit(forceinline=True, allocates=False)
def _changes_per_window(linked: Linked, state: State) -> float:
    """In both copies together. A redraw changes the ancestry only if it draws another source."""
    changing = 2 * UNITS**2
    for i in range(state.size):
        changing -= state.units[0, i] ** 2 + state.units[1, i] ** 2
    return linked.window_redraws[state.rate] * changing / UNITS**2


@jit(forceinline=True, allocates=False)
def blended_part(linked: Linked, state: State) -> float:
    """The part of the windows that the admixture model scores."""
    if not linked.near.size:
        return 1.0
    return -np.expm1(-linked.spoiling * _changes_per_window(linked, state)) if state.rate else 0.0


@jit(forceinline=True, allocates=False)
def sharpness_level(linked: Linked, state: State) -> int:
    """From 0 for long tracts to ``N_SHARPNESSES - 1`` for the shortest."""
    changes = _changes_per_window(linked, state) if linked.sharpening > 1 else 0.0
    return int((N_SHARPNESSES - 1) * changes**2 / (changes**2 + _HALF_SHARP**2) + 0.5)


@jit(forceinline=True, allocates=False)
def _sharpness(linked: Linked, level: int) -> float:
    return 1 + (linked.sharpening - 1) * level / (N_SHARPNESSES - 1)


@jit(fastmath=True, allocates=False)
def prepare_tables(
    linked: Linked, cache: TableCache, parents: Parents, distance: int, level: int
) -> None:
    """Make ``cache.tables[level]`` hold the parents' pairs of sources at this distance."""
    sources, _, sizes = parents
    n_sources, n_rows = len(linked.near), len(linked.lengths)
    far = DISTANCES[distance] / linked.far_distance if distance else 0.0
    power, least = splat(_sharpness(linked, level)), splat(_LEAST_SHARPENED)
    for i in range(sizes[0]):
        for j in range(sizes[1]):
            a, b = sources[0, i], sources[1, j]
            if cache.distances[level, a, b] == distance:
                continue
            cache.distances[level, a, b] = distance
            first = (a * n_sources + b) * n_rows
            for row in range(first, first + n_rows):
                value = load(linked.near, row)
                if distance:
                    value = value + splat(far) * (load(linked.far, row) - value)
                if level:
                    value = lane_exp(at_least(power * lane_log(value), least))
                store(cache.tables, level * n_sources**2 * n_rows + row, value)


@jit(fastmath=True, allocates=False)
def forward_pass(
    linked: Linked,
    cache: TableCache,
    state: State,
    parents: Parents,
    work: Emissions,
    history: Emissions,
) -> float:
    """The log-likelihood of a state as a mixture, with the arguments of `lane_log_likelihood`."""
    level, (sources, shares, sizes) = sharpness_level(linked, state), parents
    tables = linked.near
    if level or state.distance:
        prepare_tables(linked, cache, parents, state.distance, level)
        tables = cache.tables[level]
    blend = cache.blends[level], blended_part(linked, state)
    redraws = linked.redraws[state.rate]
    value = lane_log_likelihood(tables, blend, redraws, sources, shares, sizes, work, history)
    return value / _sharpness(linked, level)


@jit(fastmath=True, allocates=False)
def tract_log_likelihood(
    linked: Linked, cache: TableCache, state: State, parents: Parents, work: Emissions
) -> float:
    """A tree must have been written as a mixture too, by `complete`."""
    sources, _, sizes = parents
    if not state.is_tree and max(sizes[0], sizes[1]) > 1:
        return forward_pass(linked, cache, state, parents, work, work[:0])
    tables = linked.near
    if state.distance:
        prepare_tables(linked, cache, parents, state.distance, 0)
        tables = cache.tables[0]
    if min(sizes[0], sizes[1]) > 1:
        return tree_log_likelihood(tables, linked.crossovers, state.slots, work)
    if max(sizes[0], sizes[1]) > 1:
        return one_parent_log_likelihood(tables, linked.crossovers, state.slots, sizes[0] > 1)
    # Purebred parents pass on one source each, so there are no paths to sum over.
    n_rows, total = len(linked.lengths), splat(0.0)
    first = (sources[0, 0] * len(tables) + sources[1, 0]) * n_rows
    for start in range(first, first + n_rows, 4):
        product = splat(1.0)
        for row in range(start, min(start + 4, first + n_rows)):
            product = product * load(tables, row)
        total = total + lane_log(product)
    return lane_sum(total)


def make_table_cache(linked: Linked) -> TableCache:
    n_levels = N_SHARPNESSES if linked.sharpening > 1 else 1
    steps = np.arange(n_levels, dtype=np.float32)[:, None, None] / (N_SHARPNESSES - 1)
    powers = 1 + np.float32(linked.sharpening - 1) * steps
    blends = np.exp(np.maximum(powers * np.log(linked.blend), _LEAST_SHARPENED))
    shape = n_levels, *linked.near.shape
    tables = aligned_empty(math.prod(shape[:-1])).reshape(shape)
    return TableCache(tables, np.full(shape[:3], -1), blends)


def emissions_of(
    linked: Linked, cache: TableCache, state: State, first: np.ndarray, second: np.ndarray
) -> Emissions:
    """What `forward_pass` reads, for each of the `first` parent's sources and the `second`'s."""
    sources = np.zeros((2, max(len(first), len(second))), np.intp)
    sources[0, : len(first)], sources[1, : len(second)] = first, second
    level, blended = sharpness_level(linked, state), np.float32(blended_part(linked, state))
    parents = sources, np.empty((0, 0)), (len(first), len(second))
    prepare_tables(linked, cache, parents, state["distance"], level)
    return (1 - blended) * cache.tables[level][first[:, None], second] + blended * cache.blends[
        level
    ]
