"""The prior probability of a state. It is the product of three independent parts:

* the *pattern*: a tree or a mixture, and how its ancestors group into populations;
* the *names*: which source each of those populations is;
* the *distance* of the ancestors from the references.
"""

from __future__ import annotations

from math import comb, log, perm
from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import GENERATIONS, MAX_POPULATIONS, State
from skancestry._solvers.linkage.prior._mixtures import mixture_log_prior, mixture_prior
from skancestry._solvers.linkage.prior._trees import (
    classify,
    common_trees,
    equal_trees,
    log_prior_of_partitions,
    uniform_trees,
)

# Most animals that are tested are purebreds or recent crosses, which trees describe.
_TREE_ODDS = 3
# The chance that an animal has some ancestor whose population the panel lacks.
UNKNOWN_CHANCE = 0.1
# The chance of each of `DISTANCES`. Half of all samples are like the references. The others come
# from other herds, or the references were typed at SNPs that were chosen to flatter them.
DISTANCE_CHANCES = np.array([0.5, 0.15, 0.12, 0.1, 0.08, 0.05])


class Prior(NamedTuple):
    """Tables of log probabilities, which `log_prior` adds up.

    Attributes
    ----------
    trees, pooled, separate
        The patterns of trees, and of the two kinds of mixture.
    ages
        A further term for each of `GENERATIONS`, which is 0 unless a cohort has taught it.
    names
        By the number of populations, and by how many of those the panel lacks.
    sources
        A further term for each source that the state has.
    distances
        For each of `DISTANCES` that the model allows.
    n_known
        The sources below this number are populations of the panel.
    has_mixtures
        Whether the sampler may leave the trees.
    """

    trees: Floats
    pooled: Floats
    separate: Floats
    ages: Floats
    names: Floats
    sources: Floats
    distances: Floats
    n_known: int
    has_mixtures: bool

    def for_sources(self, log_weights: np.ndarray, n_known: int) -> Prior:
        """The prior of one sample, whose sources have these weights."""
        return self._replace(sources=log_weights, n_known=n_known)


def open_prior(n_populations: int) -> Prior:
    """The default's prior, in which ancestors may be drifted, or missing from the panel."""
    trees = common_trees(n_populations + 1)
    names = _log_names(n_populations, UNKNOWN_CHANCE)
    return _prior(trees, n_populations + 1, names, np.log(DISTANCE_CHANCES), True)


def closed_prior(n_populations: int, is_uniform: bool = False) -> Prior:
    """Doehring's prior, in which every ancestor is just like the references of its population.

    Either the 11 trees are equally likely, or all assignments of eight great-grandparents are.
    The second knows no older mixture.
    """
    trees = (uniform_trees if is_uniform else equal_trees)(n_populations)
    names = _log_names(n_populations, 0.0)
    return _prior(trees, n_populations, names, np.zeros(1), not is_uniform)


def _prior(
    trees: np.ndarray, n_names: int, names: np.ndarray, distances: np.ndarray, has_mixtures: bool
) -> Prior:
    log_trees = log_prior_of_partitions(trees) + np.log(_TREE_ODDS)
    ages, no_sources = np.zeros(len(GENERATIONS)), np.empty(0)
    return Prior(
        log_trees, *mixture_prior(n_names), ages, names, no_sources, distances, 0, has_mixtures
    )


def _log_names(n_populations: int, unknown_chance: float) -> np.ndarray:
    """The panel's names are drawn evenly, and each further unknown one is half as likely."""
    names = np.full((MAX_POPULATIONS + 1, MAX_POPULATIONS + 1), -np.inf)
    for size in range(1, min(n_populations + 1, MAX_POPULATIONS) + 1):
        for n_unknown in range(size + 1):
            chance = 1 - unknown_chance
            if n_unknown:
                chance = unknown_chance * 0.5**n_unknown / (1 - 0.5**size)
            n_ways = comb(size, n_unknown) * perm(n_populations, size - n_unknown)
            if chance and n_ways:
                names[size, n_unknown] = log(chance) - log(n_ways)
    return names


@jit(allocates=False)
def log_prior(prior: Prior, state: State) -> float:
    """Up to a constant. A tree must have been written as a mixture too, by `complete`."""
    value, n_unknown = prior.distances[state.distance], 0
    for i in range(state.size):
        value += prior.sources[state.populations[i]]
        n_unknown += state.populations[i] >= prior.n_known
    value += prior.names[state.size, n_unknown]
    if value == -np.inf:
        return value
    if state.is_tree:
        return value + prior.trees[classify(state.slots)]
    return value + prior.ages[state.rate] + mixture_log_prior(state, prior.pooled, prior.separate)
