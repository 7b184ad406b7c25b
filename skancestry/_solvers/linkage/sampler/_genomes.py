"""Draw the genome that a sample inherited, which strays from its parents' shares."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, aligned_empty
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import draw_genome
from skancestry._solvers.linkage._state import MAX_POPULATIONS, State, list_parents
from skancestry._solvers.linkage.likelihood._evaluation import Likelihood
from skancestry._solvers.linkage.likelihood._tracts import blended_part, forward_pass
from skancestry._solvers.linkage.likelihood._unlinked import (
    Parents,
    Unlinked,
    admixture_log_likelihood,
)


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
    linked, unlinked, work = likelihood.linked, likelihood.unlinked, likelihood.work
    copies, unlike = np.zeros((len(states), 2, n_sources)), np.zeros(len(states))
    inherited, history = np.empty(2 * MAX_POPULATIONS), aligned_empty(0)
    for index in range(len(states)):
        state, found = states[index], copies[index]
        sources, shares, blended = work.sources, work.shares, blended_part(linked, state)
        sizes = list_parents(state, sources, shares)
        parents = sources, shares, sizes
        if sizes[0] == sizes[1] == 1:
            found[0, sources[0, 0]] = found[1, sources[1, 0]] = 1.0
            unlike[index] = sources[0, 0] != sources[1, 0]
            continue
        if blended < 1:
            if index == 0 or _has_moved(states[index - 1], state):
                if len(history) < len(linked.lengths) * sizes[0] * sizes[1]:
                    history = aligned_empty(len(linked.lengths) * sizes[0] * sizes[1])
                forward_pass(linked, work.cache, state, parents, work.vectors, history)
            redraws, own = linked.redraws[state.rate], uniforms[index:]
            mixed = draw_genome(
                history, redraws, linked.lengths, sources, shares, sizes, own, found
            )
            unlike[index] = (1 - blended) * mixed
        if blended > 0:
            for i in range(sizes[0] + sizes[1]):
                inherited[i] = _normal(rng)
            distance = unlinked.distances[state.distance]
            admixture_log_likelihood(
                unlinked, parents, distance, state.rate, blended, work.numbers, inherited
            )
            if unlinked.coverage < 1:
                _add_untyped(unlinked, parents, state.rate, inherited, rng)
            unlike[index] += blended
            for side in range(2):
                for i in range(sizes[side]):
                    share, source = inherited[side * sizes[0] + i], sources[side, i]
                    found[side, source] += blended * (share - found[side, source])
                    for j in range(sizes[0] * side):
                        unlike[index] -= blended * share * inherited[j] * (sources[0, j] == source)
    return copies, unlike


@jit
def _add_untyped(
    unlinked: Unlinked, parents: Parents, rate: int, inherited: Floats, rng: np.random.Generator
) -> None:
    """Extend the shares `inherited` in the typed part to the whole genome, from the parents'."""
    (_, shares, sizes), typed = parents, unlinked.coverage
    # The variance in a part is 2 / (n + 2), where n is its number of correlation lengths.
    variance = 2 / ((2 / unlinked.variances[rate] - 2) * (1 - typed) / typed + 2)
    for side in range(2):
        first, total = side * sizes[0], 0.0
        for i in range(sizes[side]):
            untyped = max(shares[side, i] + _normal(rng) * np.sqrt(variance * shares[side, i]), 0)
            inherited[first + i] += (1 - typed) * (untyped - inherited[first + i])
            total += inherited[first + i]
        for i in range(sizes[side]):
            inherited[first + i] /= total


@jit
def _normal(rng: np.random.Generator) -> float:
    """By Box and Muller's method, which compiles far faster than NumPy's own."""
    return np.sqrt(-2 * np.log1p(-rng.random())) * np.cos(2 * np.pi * rng.random())


@jit(forceinline=True)
def _has_moved(before: State, state: State) -> bool:
    """Whether a state needs another forward pass than the one before it."""
    if state.key != before.key:
        return True
    # Mirror images share a key, but list their sources in other orders.
    for place in range(state.size):
        if state.populations[place] != before.populations[place]:
            return True
        if state.units[0, place] != before.units[0, place]:
            return True
    return False
