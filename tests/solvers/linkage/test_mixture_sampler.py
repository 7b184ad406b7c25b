"""Chains over trees, free mixtures and distances against the enumerated posterior."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tiny_posteriors import genome_of, linked_likelihood, mixture, tree, tree_likelihoods

from skancestry._solvers.hmm import _engine
from skancestry._solvers.linkage._state import (
    DISTANCES,
    GENERATIONS,
    UNITS,
    parent_shares,
    tree_states,
)
from skancestry._solvers.linkage.likelihood._evaluation import Weights, log_likelihood
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import closed_prior, log_prior, open_prior
from skancestry._solvers.linkage.sampler._genomes import draw_genomes
from skancestry._solvers.linkage.sampler._leaps import NO_MODES
from skancestry._solvers.linkage.sampler._metropolis import run_chains
from skancestry._solvers.linkage.sampler._search import Effort, sample_states, simple_crosses
from skancestry._solvers.linkage.sampler._target import WHOLE, judge_move, make_target

GAPS = np.array([np.inf, 8.0, 15.0, np.inf, 3.0, 30.0])
N_DISTANCES = 3
# Of one population of the panel, and one that it lacks.
PRIOR = open_prior(
    replace(Expectations.usual(1), unknown=0.4, distances=np.array([0.8, 0.15, 0.05]))
).for_sources(np.arange(1), np.zeros(1))


def random_tables(seed):
    tables = np.random.default_rng(seed).gamma(0.6, size=(6, 2, 2)).astype(np.float32) + 0.01
    return (tables + tables.mT) / 10


NEAR, FAR = random_tables(3), random_tables(4)


def tables_at(distance):
    return NEAR + np.float32(DISTANCES[distance]) * (FAR - NEAR)


def new_target():
    likelihood = linked_likelihood(genome_of(GAPS), NEAR, FAR)
    return make_target(likelihood, PRIOR, np.array([[0.2, 0.8], [0.6, 0.4]]))


@pytest.fixture(scope="module")
def exact():
    """By distance, by kind (a tree, or each age), and by the first source's eighths."""
    mass = np.zeros((N_DISTANCES, 1 + len(GENERATIONS), 9))
    tables = [tables_at(distance) for distance in range(N_DISTANCES)]
    # The distance is independent of the rest of the prior.
    by_distance = np.exp(PRIOR.distances - PRIOR.distances[0])
    for rate, generations in enumerate(GENERATIONS):
        redraw = np.tile(_engine.redraw_probabilities(GAPS, generations), (2, 1))
        for first, second in product(range(UNITS + 1), repeat=2):
            units = np.array([[first, UNITS - first], [second, UNITS - second]])
            values = np.array([_engine.forward(each, redraw, *units / UNITS)[0] for each in tables])
            values += log_prior(PRIOR, mixture(units, rate))
            mass[:, 1 + rate, (first + second) // 8] += by_distance * np.exp(values)
    slots = np.array(list(product(range(2), repeat=8)))
    chances = np.exp([log_prior(PRIOR, tree(row)) for row in slots])
    for distance, each in enumerate(tables):
        values = by_distance[distance] * chances * tree_likelihoods(each, GAPS, slots)
        mass[distance, 0] = np.bincount(8 - slots.sum(axis=1), values)
    return mass / mass.sum()


def distance_from(exact, draws):
    draws, found = draws.ravel(), np.zeros(exact.shape)
    eighths = (4 * parent_shares(draws, 2)[..., 0].sum(axis=1)).astype(int)
    kinds = np.where(draws["is_tree"], 0, 1 + draws["rate"])
    np.add.at(found, (draws["distance"], kinds, eighths), 1 / len(draws))
    return np.abs(found - exact).sum() / 2


def test_the_enumeration_has_mass_of_every_kind(exact):
    assert 0.1 < exact[:, 0].sum() < 0.9
    assert exact.sum(axis=(1, 2)).min() > 0.1


def test_small_moves_and_jumps_match_the_exact_posterior(exact):
    start = tree_states(np.zeros((1, 8), int))
    schedule = 1.0, 0, 2_000_000, 200_000, np.random.default_rng(0)
    assert distance_from(exact, run_chains(new_target(), NO_MODES, start, *schedule)[0]) < 0.02


def test_the_whole_search_with_its_leaps_matches_the_exact_posterior(exact):
    target, rng = new_target(), np.random.default_rng(0)
    effort = Effort(pilot=1000, shortest=250_000, longest=250_000, n_chains=4, n_draws=200_000)
    chains = sample_states(target, simple_crosses(target), np.array([0.6, 0.4]), effort, rng)
    assert distance_from(exact, chains.draws) < 0.02


def screened_target():
    """Its admixture model favours the first source, which the tracts know nothing of."""
    target = new_target()
    quadratic = np.array([[12.0, 0.0], [0.0, 12.0], [9.0, 3.0]])
    unlinked = target.likelihood.unlinked._replace(quadratic=quadratic, sisters=np.array([1, 1]))
    likelihood = target.likelihood._replace(unlinked=unlinked, weights=Weights(admixture=1.0))
    return make_target(likelihood, PRIOR, target.proposal)


def judged(target, old, new, slack, log_ratio=0.0):
    anything = (-np.inf, 0.0, 0.0)
    scores = judge_move(target, anything, old, 0.0, 1.0, (0.0, 0.0), np.inf)[1]
    return judge_move(target, scores, new, log_ratio, 1.0, (1.0, 0.5), slack)[0]


def some_states():
    trees = [tree(np.array(slots)) for slots in ([0] * 8, [1] * 8, [0, 0, 0, 1, 0, 1, 1, 1])]
    states = [*trees, mixture(np.array([[30, 2], [20, 12]]), 4, 1)]
    for number, state in enumerate(states, 1):
        state["key"] = number
    return states


def test_screened_moves_keep_detailed_balance():
    target, log_ratio = screened_target(), 0.7

    def log_chance(old, new, log_ratio):
        """A move is accepted above some slack, and so with the chance exp(-slack)."""
        low, high = 0.0, 100.0
        for _ in range(40):
            middle = (low + high) / 2
            is_accepted = judged(target, old, new, middle, log_ratio)
            low, high = (low, middle) if is_accepted else (middle, high)
        return -high

    def log_posterior(state):
        return log_prior(PRIOR, state) + log_likelihood(target.likelihood, state)

    losses = []
    for old, new in combinations(some_states(), 2):
        gain = log_posterior(new) - log_posterior(old) + log_ratio
        there, back = log_chance(old, new, log_ratio), log_chance(new, old, -log_ratio)
        assert there - back == pytest.approx(gain, abs=1e-6)
        losses.append(min(gain, 0) - there)
    # The screens did act: some move is less likely than under plain Metropolis-Hastings.
    assert max(losses) > 0.1


def test_a_move_that_fails_a_screen_is_never_scored_in_full():
    target, (first, second, *_) = screened_target(), some_states()
    assert not judged(target, first, second, slack=1.0)
    assert np.isnan(target.cached[second["key"], WHOLE])


def test_purebreds_and_first_crosses_are_scored_exactly():
    found = simple_crosses(new_target())
    slots = np.repeat([[0, 0], [1, 1], [0, 1]], 4, axis=1)
    for distance in range(N_DISTANCES):
        expected = np.log(tree_likelihoods(tables_at(distance), GAPS, slots))
        expected += [log_prior(PRIOR, tree(row, distance)) for row in slots]
        assert_allclose(found["log_posterior"][distance], expected, atol=1e-4)


def test_without_evidence_chains_keep_the_prior_on_the_number_of_populations():
    likelihood = linked_likelihood(genome_of(GAPS), np.ones((6, 4, 4)))
    target = make_target(likelihood, closed_prior(4), np.array([[0.1, 0.2, 0.3, 0.4]]))
    schedule = 1.0, 0, 1_500_000, 100_000, np.random.default_rng(0)
    draws = run_chains(target, NO_MODES, tree_states(np.zeros((1, 8), int)), *schedule)[0][0]
    assert draws["is_tree"].mean() == pytest.approx(0.75, abs=0.02)
    # The oldest mixtures are all pooled: of one population in 5%, and seldom of many.
    sizes = draws["size"][(draws["is_tree"] == 0) & (draws["rate"] >= 6)]
    odds = 0.4 ** np.arange(2, 5) / np.arange(2, 5)
    expected = [0.05, *0.95 * odds / odds.sum()]
    assert_allclose(np.bincount(sizes)[1:] / len(sizes), expected, atol=0.035)


def test_drawn_genomes_have_the_posterior_mean_of_their_own_state():
    """The two states are mirror images, which must not share a forward pass."""
    units, likelihood = np.array([[24, 8], [4, 28]]), new_target().likelihood
    states = np.repeat([mixture(units, 2, 1), mixture(units[::-1], 2, 1)], 8000)
    copies, unlike = draw_genomes(likelihood, states, 2, np.random.default_rng(0))
    redraw = np.tile(_engine.redraw_probabilities(GAPS, GENERATIONS[2]), (2, 1))
    pairs = _engine.forward_backward(tables_at(1), redraw, *units / UNITS)[1].mean(axis=0)
    expected = np.array([pairs.sum(axis=1), pairs.sum(axis=0)])
    assert_allclose(copies[:8000].mean(axis=0), expected, atol=0.012)
    assert_allclose(copies[8000:].mean(axis=0), expected[::-1], atol=0.012)
    assert unlike.mean() == pytest.approx(1 - pairs.trace(), abs=0.012)
