"""The prior probability of a state. It is the product of three independent parts:

* the *pattern*: a tree or a mixture, and how its ancestors group into populations;
* the *names*: which source each of those populations is;
* the *distance* of the ancestors from the references.
"""

from __future__ import annotations

from dataclasses import replace
from math import comb, log
from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import MAX_POPULATIONS, State
from skancestry._solvers.linkage.prior._expectations import TREE_ODDS, Expectations
from skancestry._solvers.linkage.prior._mixtures import mixture_log_prior, mixture_prior
from skancestry._solvers.linkage.prior._trees import (
    classify,
    equal_trees,
    log_prior_of_partitions,
    uniform_trees,
)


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
        A further term for each source that the state has. Until `for_sources`, they are the panel's
        populations.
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

    def for_sources(self, candidates: np.ndarray, of_unknown: np.ndarray) -> Prior:
        """The prior of one sample, whose unknown sources have these log chances."""
        sources = np.append(self.sources[candidates], of_unknown)
        return self._replace(sources=sources, n_known=len(candidates))


def open_prior(expected: Expectations) -> Prior:
    """The default's prior, in which ancestors may be drifted, or missing from the panel."""
    return _prior(expected, len(expected.populations) + 1, has_mixtures=True)


def closed_prior(n_populations: int, is_uniform: bool = False) -> Prior:
    """Doehring's prior, in which every ancestor is just like the references of its population.

    Either the 11 trees are equally likely, or all assignments of eight great-grandparents are.
    The second knows no older mixture.
    """
    trees = (uniform_trees if is_uniform else equal_trees)(n_populations)
    expected = replace(
        Expectations.usual(n_populations), trees=trees, unknown=0.0, distances=np.ones(1)
    )
    return _prior(expected, n_populations, has_mixtures=not is_uniform)


def _prior(expected: Expectations, n_names: int, has_mixtures: bool) -> Prior:
    pooled, separate = mixture_prior(n_names)
    weights = expected.populations * len(expected.populations)
    return Prior(
        trees=log_prior_of_partitions(expected.trees) + np.log(TREE_ODDS),
        pooled=pooled,
        separate=separate,
        ages=np.log(expected.ages),
        names=_log_names(weights, expected.unknown),
        sources=np.log(weights),
        distances=np.log(expected.distances),
        n_known=len(weights),
        has_mixtures=has_mixtures,
    )


def weighted_orders(weights: np.ndarray) -> np.ndarray:
    """By their number, the sum over all lists of distinct populations of their weights' product."""
    sums, sizes = np.eye(1, MAX_POPULATIONS + 1)[0], np.arange(1, MAX_POPULATIONS + 1)
    for weight in weights.tolist():
        sums[1:] += weight * sizes * sums[:-1]
    return sums


def _log_names(weights: np.ndarray, unknown_chance: float) -> np.ndarray:
    """The panel's names are drawn by their weights. Each further unknown one is half as likely."""
    names, orders = (
        np.full((MAX_POPULATIONS + 1, MAX_POPULATIONS + 1), -np.inf),
        weighted_orders(weights),
    )
    for size in range(1, min(len(weights) + 1, MAX_POPULATIONS) + 1):
        for n_unknown in range(size + 1):
            chance = 1 - unknown_chance
            if n_unknown:
                chance = unknown_chance * 0.5**n_unknown / (1 - 0.5**size)
            n_ways = comb(size, n_unknown) * orders[size - n_unknown]
            if chance and n_ways:
                names[size, n_unknown] = log(chance) - log(n_ways)
    return names


@jit(allocates=False)
def log_prior(prior: Prior, state: State) -> float:
    """Up to a constant. A tree must have been written as a mixture too, by `complete`."""
    if state.distance >= len(prior.distances):
        return -np.inf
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
