"""The likelihood along the chromosomes, against plain products of matrices."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tiny_posteriors import (
    genome_of,
    linked_likelihood,
    mixture,
    mixture_likelihood,
    tree,
    tree_likelihoods,
)

from skancestry._solvers.linkage._state import DISTANCES, GENERATIONS, UNITS
from skancestry._solvers.linkage.likelihood._evaluation import Weights, log_likelihood
from skancestry._solvers.linkage.likelihood._tracts import blended_part, emissions_of

# Chromosomes of 1, 7 and 12 windows, so that lanes end at odd and at even rows.
GAPS = np.where(np.isin(np.arange(20), [0, 1, 8]), np.inf, np.linspace(2, 25, 20))
WINDOW_CM = 3.0
RANDOM = np.random.default_rng(0).uniform(0.05, 1, (2, 20, 3, 3)) ** 2
NEAR, FAR = (RANDOM + RANDOM.mT) / 2
BLEND = np.random.default_rng(1).uniform(0.2, 1, 20)
UNITS_OF_THREE = np.array([[16, 10, 6], [0, 20, 12]])
SHARES = UNITS_OF_THREE / UNITS


def tables_at(distance):
    return NEAR + DISTANCES[distance] * (FAR - NEAR)


def likelihood_of(window_size=0.0, sharpening=1.0, weights=None):
    """Its admixture model is flat, and its last source is an unknown population."""
    genome = genome_of(GAPS, window_size)
    changes = {"blend": genome.layout.lay(BLEND, 1), "sharpening": sharpening}
    likelihood = linked_likelihood(genome, NEAR, FAR, **changes)
    unlinked = genome.unlinked._replace(quadratic=np.zeros((4, 3)), sisters=np.full(3, 2))
    return likelihood._replace(unlinked=unlinked, weights=weights or Weights())


def changes_per_window(rate):
    """Beyond those of a tree: each copy's redraws, times the chance that one changes its source."""
    redraws = (GENERATIONS[rate] - GENERATIONS[0]) * WINDOW_CM / 100
    return redraws * (1 - (SHARES**2).sum(axis=1)).sum()


@pytest.mark.parametrize("distance", [0, 3])
def test_a_tree_is_summed_over_its_meioses(distance):
    """Purebred parents, one crossbred parent on either side, and two, each have their own loop."""
    sides = [(0, 0, 0, 0), (2, 2, 2, 2), (0, 0, 1, 1), (0, 1, 0, 1), (2, 0, 1, 1), (1, 1, 1, 2)]
    slots = np.array([first + second for first, second in product(sides, repeat=2)])
    likelihood = likelihood_of(WINDOW_CM, sharpening=3.0)
    found = [log_likelihood(likelihood, tree(row, distance)) for row in slots]
    assert_allclose(found, np.log(tree_likelihoods(tables_at(distance), GAPS, slots)), atol=1e-3)


def test_a_mixture_is_summed_over_its_tracts_whatever_was_scored_before():
    likelihood = likelihood_of()
    for rate, distance in [(0, 0), (4, 2), (11, 5), (4, 2), (4, 0)]:
        expected = mixture_likelihood(tables_at(distance), GAPS, SHARES, GENERATIONS[rate])
        found = log_likelihood(likelihood, mixture(UNITS_OF_THREE, rate, distance))
        assert found == pytest.approx(np.log(expected), abs=1e-3)


@pytest.mark.parametrize(("rate", "sharpness"), [(0, 1), (4, 1.4), (7, 2.2), (11, 3)])
def test_short_tracts_blend_and_sharpen_the_windows(rate, sharpness):
    likelihood, state = likelihood_of(WINDOW_CM, sharpening=3.0), mixture(UNITS_OF_THREE, rate, 2)
    blended = 1 - np.exp(-changes_per_window(rate) / 2)
    assert blended_part(likelihood.linked, state) == pytest.approx(blended)
    tables = (1 - blended) * tables_at(2) ** sharpness + blended * BLEND[:, None, None] ** sharpness
    expected = np.log(mixture_likelihood(tables, GAPS, SHARES, GENERATIONS[rate])) / sharpness
    assert log_likelihood(likelihood, state) == pytest.approx(expected, abs=1e-3)

    # The painting reads the same emissions as the sampler.
    laid = emissions_of(likelihood.linked, likelihood.work.cache, state, *[np.arange(3)] * 2)
    by_window = laid.reshape(3, 3, -1)[..., genome_of(GAPS).layout.places]
    assert_allclose(np.moveaxis(by_window, -1, 0), tables, rtol=1e-3)


def test_purebred_parents_leave_no_window_to_blend_at_any_age():
    likelihood, units = likelihood_of(WINDOW_CM, sharpening=3.0), [[UNITS, 0, 0], [0, UNITS, 0]]
    found = log_likelihood(likelihood, mixture(units, 11))
    assert found == pytest.approx(np.log(NEAR[:, 0, 1]).sum(), abs=1e-3)


@pytest.mark.parametrize(("weight", "rate"), [(0.0, 8), (0.3, 8), (0.3, 0)])
def test_the_admixture_model_scores_the_blended_windows_and_a_part_of_the_rest(weight, rate):
    flat = likelihood_of(WINDOW_CM, weights=Weights(power=0.5, admixture=weight))
    # The shares sum to 1, so this is a log-likelihood of -10 for any of them.
    quadratic = np.vstack([np.zeros((3, 3)), np.full(3, -10.0)])
    sloped = flat._replace(unlinked=flat.unlinked._replace(quadratic=quadratic))
    state, blended = mixture(UNITS_OF_THREE, rate), 1 - np.exp(-changes_per_window(rate) / 2)
    loss = log_likelihood(flat, state) - log_likelihood(sloped, state)
    assert loss == pytest.approx(0.5 * 10 * (blended + (1 - blended) * weight), abs=1e-6)


@pytest.mark.parametrize(
    ("slots", "gain"),
    [("00001111", 0), ("00002222", 3), ("22222222", 6), ("00000022", 3 / 2 - 8 / 4)],
)
def test_an_unknown_parent_gains_and_a_partly_unknown_one_pays(slots, gain):
    state = tree([*map(int, slots)])
    weighted = likelihood_of(weights=Weights(power=0.5, unknown_gain=3.0, mosaic_gain=8.0))
    expected = 0.5 * (log_likelihood(likelihood_of(), state) + gain)
    assert log_likelihood(weighted, state) == pytest.approx(expected)
