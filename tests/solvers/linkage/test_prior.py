"""The prior on a sample's ancestry, by sums over every state."""

from dataclasses import replace
from itertools import permutations, product
from math import perm

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import hypergeom
from tiny_posteriors import mixture, tree

from skancestry._solvers.linkage._state import GENERATIONS, UNITS
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import (
    closed_prior,
    log_prior,
    open_prior,
    weighted_orders,
)

# The prior gives the mixtures a total of 1, and the trees this.
TREE_ODDS = 3
WEIGHTS = np.array([0.5, 0.3, 0.15, 0.05])
UNEVEN = replace(Expectations.usual(4), populations=WEIGHTS, unknown=0.2)


def chance(prior, slots, distance=0):
    return np.exp(log_prior(prior, tree(slots, distance))) / TREE_ODDS


def test_the_mixtures_sum_to_one_and_an_old_one_pools_its_parents():
    prior, counts = closed_prior(2), range(UNITS + 1)
    values = [
        log_prior(prior, mixture([[first, UNITS - first], [second, UNITS - second]], rate))
        for first, second, rate in product(counts, counts, range(len(GENERATIONS)))
    ]
    chances = np.exp(values).reshape(len(counts), len(counts), -1)
    assert chances.sum() == pytest.approx(1)
    splits = np.diag(chances[:21, 20::-1, -1])
    assert_allclose(splits / splits.sum(), hypergeom(64, 20, 32).pmf(np.arange(21)), atol=0.002)


@pytest.mark.parametrize("is_uniform", [False, True])
def test_the_trees_sum_to_one(is_uniform):
    prior = closed_prior(3, is_uniform)
    chances = np.array([chance(prior, slots) for slots in product(range(3), repeat=8)])
    assert chances.sum() == pytest.approx(1)
    assert np.allclose(chances, 3.0**-8) == is_uniform


def test_every_tree_has_the_same_prior_among_many_populations():
    prior = closed_prior(125)
    assert chance(prior, [0] * 8) * 125 == pytest.approx(1 / 11)
    assert chance(prior, [0] * 4 + [1] * 4) * perm(125, 2) == pytest.approx(1 / 11)
    # AAAABBCC has two mirror images, in which A is a third population or is B or C.
    of_three, of_two = (chance(prior, [0, 0, 0, 0, 1, 1, last, last]) for last in (2, 0))
    assert 2 * (of_three * perm(125, 3) + 2 * of_two * perm(125, 2)) == pytest.approx(1 / 11)


def test_the_default_expects_each_tree_and_distance_with_a_total_of_one():
    usual = Expectations.usual(5)
    assert_allclose([usual.trees.sum(), usual.distances.sum(), usual.populations.sum()], 1)
    prior = open_prior(usual)
    by_distance = np.array([chance(prior, [2] * 8, each) for each in range(len(usual.distances))])
    expected = usual.trees[0, 1] * (1 - usual.unknown) / 5
    assert_allclose(by_distance, expected * usual.distances)


def test_weighted_orders_sum_over_every_list_of_distinct_populations():
    expected = [sum(map(np.prod, permutations(WEIGHTS, size))) for size in range(6)]
    assert_allclose(weighted_orders(WEIGHTS)[:6], expected)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_the_names_sum_to_one_with_the_stated_chance_of_an_unknown_one(size):
    """Two unknown populations may be nearest to the same source, so only known names differ."""
    prior = open_prior(UNEVEN).for_sources(np.arange(4), np.log([0.7, 0.3]))
    by_n_unknown = np.zeros(size + 1)
    for names in product(range(6), repeat=size):
        known = [name for name in names if name < 4]
        if len(set(known)) == len(known):
            n_unknown = size - len(known)
            value = prior.names[size, n_unknown] + prior.sources[list(names)].sum()
            by_n_unknown[n_unknown] += np.exp(value)
    assert_allclose([by_n_unknown[0], by_n_unknown[1:].sum()], [0.8, 0.2])
    assert_allclose(by_n_unknown[2:], by_n_unknown[1:-1] / 2)


def test_a_purebred_has_the_weight_of_its_population_whatever_the_shortlist():
    prior = open_prior(UNEVEN).for_sources(np.array([2, 0]), np.log([0.7, 0.3]))
    found = np.array([chance(prior, [source] * 8) for source in range(4)])
    of_purebreds = UNEVEN.trees[0, 1] * UNEVEN.distances[0]
    assert_allclose(found / of_purebreds, [0.8 * 0.15, 0.8 * 0.5, 0.2 * 0.7, 0.2 * 0.3])


def test_the_closed_prior_rules_out_an_unknown_ancestor():
    prior = closed_prior(2).for_sources(np.arange(2), np.zeros(1))
    assert chance(prior, [0] * 7 + [2]) == 0 < chance(prior, [0] * 7 + [1])


def test_a_cohort_can_favour_one_age():
    ages = np.where(np.arange(len(GENERATIONS)) == 5, 4.0, 1.0)
    usual, taught = open_prior(UNEVEN), open_prior(replace(UNEVEN, ages=ages))
    states = [mixture([[16, 16], [20, 12]], rate) for rate in (4, 5)] + [tree([0] * 8)]
    gains = [log_prior(taught, state) - log_prior(usual, state) for state in states]
    assert_allclose(np.exp(gains), [1, 4, 1])
