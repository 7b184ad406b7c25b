"""The log-likelihood of one state, which the sampler asks for thousands of times a sample.

It has three parts: the tracts along the chromosomes, the admixture model for whatever has no tracts
to follow, and the sample's overall homozygosity.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import aligned_empty
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import Integers
from skancestry._solvers.linkage._state import MAX_POPULATIONS, State, list_parents
from skancestry._solvers.linkage.likelihood._homozygosity import Homozygosity, homozygosity_term
from skancestry._solvers.linkage.likelihood._tracts import (
    Linked,
    TableCache,
    blended_part,
    make_table_cache,
    tract_log_likelihood,
)
from skancestry._solvers.linkage.likelihood._unlinked import (
    Unlinked,
    admixture_log_likelihood,
    exact_correction,
    sisters_variance,
)


class Weights(NamedTuple):
    """How the parts are weighed where there is a map.

    Attributes
    ----------
    power : float
        That of the whole likelihood but the homozygosity.
    admixture : float
        That of the admixture model in the windows that are not blended. Their tables give allele
        frequencies less weight than the genome as a whole deserves.
    unknown_gain : float
        The tables take an unknown haplotype's windows as independent, though it resembles each of
        its relatives for long stretches. This is what a wholly unknown copy loses by that.
    mosaic_gain : float
        Another herd's haplotype also resembles the references in some long stretches, and its
        population's sister in others. A parent that is a part u unknown gains u (1 - u) times this
        by following them, which is taken back.
    """

    power: float = 1.0
    admixture: float = 0.0
    unknown_gain: float = 0.0
    mosaic_gain: float = 0.0


class Workspace(NamedTuple):
    """Scratch arrays. ``sources`` and ``shares`` are those of `Parents`."""

    sources: Integers
    shares: Floats
    vectors: Emissions
    numbers: Floats
    cache: TableCache


class Likelihood(NamedTuple):
    """All that one sample's calls say. Only one thread at a time may evaluate it."""

    linked: Linked
    unlinked: Unlinked
    homozygosity: Homozygosity
    weights: Weights
    work: Workspace


def make_likelihood(
    linked: Linked, unlinked: Unlinked, homozygosity: Homozygosity, weights: Weights
) -> Likelihood:
    shape = 2, MAX_POPULATIONS + 1
    work = Workspace(
        sources=np.empty(shape, np.intp),
        shares=np.empty(shape),
        vectors=aligned_empty(MAX_POPULATIONS * (MAX_POPULATIONS + 4)),
        numbers=np.empty((4 * MAX_POPULATIONS + 7, 2 * MAX_POPULATIONS)),
        cache=make_table_cache(linked),
    )
    return Likelihood(linked, unlinked, homozygosity, weights, work)


@jit(allocates=False)
def log_likelihood(likelihood: Likelihood, state: State) -> float:
    """A tree must have been written as a mixture too, by `complete`."""
    return finish_log_likelihood(likelihood, state, rough_log_likelihood(likelihood, state))


@jit(allocates=False)
def rough_log_likelihood(likelihood: Likelihood, state: State) -> float:
    """The admixture model's part, which takes a small part of the time.

    It leaves the likeliest inherited shares in the workspace, for `finish_log_likelihood`.
    """
    linked, unlinked, _, weights, work = likelihood
    sizes = list_parents(state, work.sources, work.shares)
    blended = blended_part(linked, state)
    weight = blended + (1 - blended) * weights.admixture
    if not weight:
        return 0.0
    inherited = work.numbers[-1]
    for i in range(sizes[0] + sizes[1]):
        inherited[i] = 0.0
    parents, distance = (work.sources, work.shares, sizes), unlinked.distances[state.distance]
    return admixture_log_likelihood(
        unlinked, parents, distance, state.rate, weight, work.numbers, inherited
    )


@jit(allocates=False)
def finish_log_likelihood(likelihood: Likelihood, state: State, rough: float) -> float:
    """The whole, straight after `rough_log_likelihood` has returned `rough` for this state."""
    linked, unlinked, homozygosity, weights, work = likelihood
    sources, shares, distance = work.sources, work.shares, unlinked.distances[state.distance]
    sizes = list_parents(state, sources, shares)
    parents = sources, shares, sizes
    if not linked.near.size:
        value = rough + exact_correction(unlinked, parents, distance, work.numbers[-1])
        counted_part = 1 / (1 + sisters_variance(unlinked, parents, distance))
    else:
        value = rough + tract_log_likelihood(linked, work.cache, state, parents, work.vectors)
        followed = 1 - blended_part(linked, state)
        for side in range(2 if weights.unknown_gain else 0):
            unknown = 0.0
            for i in range(sizes[side]):
                source = sources[side, i]
                unknown += shares[side, i] * (unlinked.sisters[source] == source)
            gain = weights.unknown_gain - (1 - unknown) * weights.mosaic_gain
            value += followed * unknown * gain
        value, counted_part = weights.power * value, 1.0
    return value + homozygosity_term(homozygosity, parents, distance, counted_part)
