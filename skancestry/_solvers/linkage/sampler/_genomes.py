"""Draw the genome that a sample inherited, which strays from its parents' shares."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, aligned_zeros
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import draw_genome, lane_log_likelihood
from skancestry._solvers.linkage._state import MAX_POPULATIONS, UNITS, State
from skancestry._solvers.linkage.likelihood._evaluation import (
    Likelihood,
    blended_part,
    describe,
    gather_emissions,
    make_workspace,
)
from skancestry._solvers.linkage.likelihood._unlinked import Unlinked, admixture_log_likelihood


def draw_genomes(
    likelihood: Likelihood, states: np.ndarray, n_sources: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One genome for each state.

    Returns each copy's shares, of shape (n, 2, n_sources), and the share of the genome whose two
    copies are of different sources, of shape (n,).
    """
    uniforms = rng.random((len(states) + len(likelihood.linked.lengths), LANES), np.float32)
    return _draw(likelihood, states, n_sources, uniforms, rng)


@jit
def _draw(
    likelihood: Likelihood,
    states: np.ndarray,
    n_sources: int,
    uniforms: Emissions,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The draws of paths share their `uniforms`, each draw using them at other windows."""
    linked, unlinked, work = likelihood.linked, likelihood.unlinked, make_workspace(likelihood)
    copies, unlike = np.zeros((len(states), 2, n_sources)), np.zeros(len(states))
    inherited, noise = np.empty((2, MAX_POPULATIONS)), np.empty(2 * MAX_POPULATIONS)
    history = aligned_zeros(0)
    for index in range(len(states)):
        state = states[index]
        sizes, blended = describe(state, work), blended_part(linked, state)
        if sizes[0] == sizes[1] == 1:
            copies[index, 0, work.sources[0, 0]] = copies[index, 1, work.sources[1, 0]] = 1.0
            unlike[index] = work.sources[0, 0] != work.sources[1, 0]
            continue
        if blended < 1:
            redraws = linked.redraws[state.rate]
            chains = work.places, work.shares, sizes
            if index == 0 or state.key != states[index - 1].key or _has_moved(states, index):
                table = gather_emissions(linked, state, blended, work.emissions)
                if len(history) < len(redraws) * sizes[0] * sizes[1]:
                    history = aligned_zeros(len(redraws) * sizes[0] * sizes[1])
                lane_log_likelihood(table, redraws, chains[0], chains[1], sizes, history)
            inherited[:] = 0.0
            unlike[index] = (1 - blended) * draw_genome(
                history, redraws, linked.lengths, chains[0], chains[1], sizes, uniforms[index:],
                inherited,
            )  # fmt: skip
            for side in range(2):
                for place in range(state.size):
                    source = state.populations[place]
                    copies[index, side, source] = (1 - blended) * inherited[side, place]
        if blended > 0:
            for i in range(sizes[0] + sizes[1]):
                noise[i] = _normal(rng)
            parents, distance = (work.sources, work.shares, sizes), unlinked.distances[state.distance]
            admixture_log_likelihood(
                unlinked, parents, distance, state.rate, blended, work.numbers, noise
            )
            inherited[:] = 0.0
            for side in range(2):
                for i in range(sizes[side]):
                    inherited[side, work.places[side, i]] = noise[side * sizes[0] + i]
            if unlinked.coverage < 1:
                _add_untyped(unlinked, state, inherited, rng)
            unlike[index] += blended
            for place in range(state.size):
                unlike[index] -= blended * inherited[0, place] * inherited[1, place]
                for side in range(2):
                    copies[index, side, state.populations[place]] += blended * inherited[side, place]
    return copies, unlike


@jit
def _add_untyped(unlinked: Unlinked, state: State, inherited: Floats, rng: np.random.Generator) -> None:
    """Widen the shares `inherited` in the typed part to the whole genome, from the parents' shares."""
    typed = unlinked.coverage
    # The variance of a part is 2 / (n + 2), where n is its number of correlation lengths.
    n_untyped = (2 / unlinked.variances[state.rate] - 2) * (1 - typed) / typed
    for side in range(2):
        total = 0.0
        for place in range(state.size):
            share = state.units[side, place] / UNITS
            error = _normal(rng) * np.sqrt(2 / (n_untyped + 2) * share)
            inherited[side, place] = typed * inherited[side, place] + (1 - typed) * max(share + error, 0)
            total += inherited[side, place]
        for place in range(state.size):
            inherited[side, place] /= total


@jit
def _normal(rng: np.random.Generator) -> float:
    """By Box and Muller's method, which compiles far faster than NumPy's own."""
    return np.sqrt(-2 * np.log1p(-rng.random())) * np.cos(2 * np.pi * rng.random())


@jit(forceinline=True)
def _has_moved(states: np.ndarray, index: int) -> bool:
    """Whether a state with the key of the one before it lists its sources in another way."""
    state, before = states[index], states[index - 1]
    for place in range(state.size):
        if state.populations[place] != before.populations[place]:
            return True
        if state.units[0, place] != before.units[0, place]:
            return True
    return False
