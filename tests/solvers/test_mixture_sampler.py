"""Chains over trees and free mixtures against the enumerated posterior."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import hypergeom
from skancestry._solvers.decoders.trees._decoder import Effort, TreeDecoder
from skancestry._solvers.decoders.trees._mixture_prior import mixture_log_prior, mixture_prior
from skancestry._solvers.decoders.trees._sampler import NOTHING_KNOWN, run_chains
from skancestry._solvers.decoders.trees._state import GENERATIONS, STATE, UNITS, tree_states
from skancestry._solvers.decoders.trees._tree_moves import classify
from skancestry._solvers.decoders.trees._unlinked import (
    heterozygosity_gain,
    unlinked_log_likelihood,
)

from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm import _engine

GAPS = np.array([np.inf, 8.0, 15.0, np.inf, 3.0, 30.0])
WINDOWS = Windows(np.arange(6), np.arange(7), GAPS, np.zeros(6), None)


def log_prior(units, rate, n_populations):
    """For each parent's units by population, (2, n_populations)."""
    state, present = np.zeros(1, STATE), np.flatnonzero(units.sum(axis=0))
    state["size"], state["rate"] = len(present), rate
    state["populations"][0, : len(present)] = present
    state["units"][0, :, : len(present)] = units[:, present]
    return mixture_log_prior(state[0], *mixture_prior(n_populations))


def two_way_mixtures():
    for first, second, rate in product(range(UNITS + 1), range(UNITS + 1), range(len(GENERATIONS))):
        yield np.array([[first, UNITS - first], [second, UNITS - second]]), rate


def test_the_prior_sums_to_one_and_pools_the_parents_of_an_old_mixture():
    prior = np.exp([log_prior(*each, 2) for each in two_way_mixtures()]).reshape(33, 33, -1)
    assert prior.sum() == pytest.approx(1)
    splits = np.diag(prior[:21, 20::-1, -1])
    assert_allclose(splits / splits.sum(), hypergeom(64, 20, 32).pmf(np.arange(21)), atol=0.002)


def test_chains_match_the_exact_posterior_of_trees_and_mixtures():
    tables = np.random.default_rng(3).gamma(0.6, size=(6, 2, 2)).astype(np.float32) + 0.01
    tables = (tables + tables.mT) / 10
    decoder = TreeDecoder(WINDOWS, 2, Effort(for_shares=[], for_trees=[]))
    likelihood = decoder.linked(decoder.layout.lay(np.moveaxis(tables, 0, -1), 1))
    # By kind (a tree, or each rate), and by the first population's eighths of the genome.
    expected = np.zeros((1 + len(GENERATIONS), 9))
    for units, rate in two_way_mixtures():
        redraw = np.tile(_engine.redraw_probabilities(GAPS, GENERATIONS[rate]), (2, 1))
        value = _engine.forward(tables, redraw, *units / UNITS)[0] + log_prior(units, rate, 2)
        expected[1 + rate, units[:, 0].sum() // 8] += np.exp(value)
    for slots in map(np.array, product(range(2), repeat=8)):
        state = np.ones(16) / 16
        for table, r in zip(tables, (1 - np.exp(-GAPS / 50)) / 2):
            side = (1 - r) * np.kron(np.eye(2), [[1 - r, r], [r, 1 - r]])
            side += r * np.kron(1 - np.eye(2), np.full((2, 2), 0.5))
            state = state @ np.kron(side, side) * table[slots[:4, None], slots[4:]].ravel()
        expected[0, 8 - slots.sum()] += state.sum() * np.exp(decoder.prior.trees[classify(slots)])

    proposal, start = np.array([[0.2, 0.8], [0.6, 0.4]]), tree_states(np.zeros((1, 8), int))
    schedule = 1.0, 0, 1_000_000, 100_000, np.random.default_rng(0)
    draws = run_chains(likelihood, decoder.prior, proposal, NOTHING_KNOWN, start, *schedule)[0][0]
    is_first = (draws["populations"] == 0) & (np.arange(16) < draws["size"][:, None])
    eighths = (draws["units"] * is_first[:, None]).sum(axis=(1, 2)) // 8
    found = np.zeros(expected.shape)
    np.add.at(found, (np.where(draws["is_tree"], 0, 1 + draws["rate"]), eighths), 1 / len(draws))
    assert 0.1 < found[0].sum() < 0.9
    assert np.abs(found - expected / expected.sum()).sum() / 2 < 0.02


def test_without_evidence_chains_keep_the_prior_on_the_number_of_populations():
    decoder = TreeDecoder(WINDOWS, 4, Effort(for_shares=[], for_trees=[]))
    likelihood = decoder.linked(decoder.layout.lay(np.ones((4, 4, 6)), 1))
    proposal, start = np.array([[0.1, 0.2, 0.3, 0.4]]), tree_states(np.zeros((1, 8), int))
    schedule = 1.0, 0, 1_500_000, 100_000, np.random.default_rng(0)
    draws = run_chains(likelihood, decoder.prior, proposal, NOTHING_KNOWN, start, *schedule)[0][0]
    assert draws["is_tree"].mean() == pytest.approx(0.75, abs=0.02)
    # The oldest mixtures are all pooled: one population in 5%, and else the chance is 1 / size.
    sizes = draws["size"][(draws["is_tree"] == 0) & (draws["rate"] >= 6)]
    expected = [0.05, *0.95 / np.arange(2, 5) / (1 / 2 + 1 / 3 + 1 / 4)]
    assert_allclose(np.bincount(sizes)[1:] / len(sizes), expected, atol=0.035)


def test_unlinked_likelihood_matches_monte_carlo():
    rng, variance = np.random.default_rng(0), 1 / 38
    root = 8 * rng.normal(size=(3, 3))
    curvature = root @ root.T
    slope = curvature @ [0.3, 0.5, 0.2]
    states, shares = np.array([[0, 1, 0], [2, 1, 0]]), np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25]])
    realised = np.zeros((200_000, 3))
    for side, size in enumerate((2, 3)):
        q = shares[side, :size]
        scatter = variance * (np.diag(q) - np.outer(q, q))
        realised[:, states[side, :size]] += rng.multivariate_normal(q, scatter, len(realised)) / 2
    values = realised @ slope - ((realised @ curvature) * realised).sum(axis=1) / 2
    noise, quadratic = np.zeros(5), np.vstack([curvature, slope])
    found = unlinked_log_likelihood(quadratic, variance, states, shares, (2, 3), noise)
    assert found == pytest.approx(logsumexp(values) - np.log(len(values)), abs=0.02)
    mean = np.average(realised, axis=0, weights=np.exp(values - values.max()))
    assert_allclose(np.bincount([0, 1, 2, 1, 0], noise) / 2, mean, atol=0.002)


def test_heterozygosity_is_the_gain_of_unlike_parents_over_their_mean():
    rng = np.random.default_rng(0)
    frequencies, genotypes = rng.uniform(0.01, 0.99, (2, 3, 2, 16)).astype(np.float32)
    states, shares = np.array([[0, 2], [1, 0]]), np.array([[0.75, 0.25], [1.0, 0.0]])

    def log_likelihood(p, q):
        chances = [(1 - p) * (1 - q), p * (1 - q) + q * (1 - p), p * q]
        return np.log((genotypes * chances).sum(axis=0)).sum()

    p, q = 0.75 * frequencies[0] + 0.25 * frequencies[2], frequencies[1]
    expected = log_likelihood(p, q) - log_likelihood((p + q) / 2, (p + q) / 2)
    found = heterozygosity_gain(frequencies, genotypes, states, shares, (2, 1))
    assert found == pytest.approx(expected, abs=1e-4)
