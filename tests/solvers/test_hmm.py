"""The HMM engine against the enumeration of every path."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skancestry._kernels._vectors import aligned_empty
from skancestry._solvers.hmm import _engine
from skancestry._solvers.hmm._lanes import (
    EMISSION_FLOOR,
    LaneLayout,
    draw_genome,
    lane_log_likelihood,
)

GAPS = np.array([np.inf, 20.0, np.inf, 5.0])


def random_model(seed, n_first, n_second):
    rng = np.random.default_rng(seed)
    emissions = (rng.random((len(GAPS), n_first, n_second)) ** 3).astype(np.float32)
    redraw = np.stack([_engine.redraw_probabilities(GAPS, g) for g in (2, 7)])
    return emissions, redraw, rng.dirichlet(np.ones(n_first)), rng.dirichlet(np.ones(n_second))


def enumerate_paths(emissions, redraw, first, second):
    n_steps = len(emissions)
    pairs = list(np.ndindex(emissions.shape[1:]))
    paths = np.array(list(itertools.product(pairs, repeat=n_steps)))
    weights = emissions[np.arange(n_steps), paths[..., 0], paths[..., 1]].astype(float).prod(axis=1)
    for chain, shares in enumerate((first, second)):
        states = paths[..., chain]
        kept = states == np.roll(states, 1, axis=1)
        weights *= (kept * (1 - redraw[chain]) + redraw[chain] * shares[states]).prod(axis=1)
    return paths, weights


@pytest.mark.parametrize("shape", [(2, 3), (3, 2), (1, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_posterior_and_best_path_match_enumeration(seed, shape):
    model = random_model(seed, *shape)
    paths, weights = enumerate_paths(*model)
    expected = np.zeros(model[0].shape)
    for step in range(len(GAPS)):
        np.add.at(expected[step], tuple(paths[:, step].T), weights / weights.sum())
    log_likelihood, posterior = _engine.forward_backward(*model)
    assert_allclose(log_likelihood, np.log(weights.sum()))
    assert_allclose(posterior, expected, atol=1e-6)
    assert_array_equal(_engine.viterbi(*model), paths[weights.argmax()])


def test_sampled_paths_follow_the_posterior():
    model = random_model(0, 2, 2)
    paths, weights = enumerate_paths(*model)
    uniforms = np.random.default_rng(0).random((20_000, len(GAPS)))
    draws = np.array([_engine.sample_path(*model, row).ravel() for row in uniforms])
    counts = np.bincount(draws @ 2 ** np.arange(8)[::-1], minlength=len(paths))
    assert_allclose(counts / len(draws), weights / weights.sum(), atol=0.008)


def test_haploid_chain_is_the_textbook_recursion():
    emissions, redraw, _, shares = random_model(1, 1, 4)
    state = shares
    for likelihood, move in zip(emissions[:, 0], redraw[1], strict=True):
        state = state @ ((1 - move) * np.eye(4) + move * shares) * likelihood
    found = _engine.forward(*_engine.haploid(emissions[:, 0], redraw[1], shares))[0]
    assert_allclose(found, np.log(state.sum()))


STATES, SHARES = np.array([[4, 1, 0], [0, 1, 3]]), np.array([[0.3, 0.7, 0.0], [0.5, 0.1, 0.4]])
WORK = aligned_empty(2 * 3 + 4 * 3)


def laid_and_plain(layout, emissions, blended=0.0):
    """With the chance `blended`, a window has an emission that none of the states' pairs has."""
    redraw, blend = _engine.redraw_probabilities(layout.gaps, 6), emissions[:, 2, 2]
    chosen = (1 - blended) * emissions[:, [4, 1]][:, :, [0, 1, 3]] + blended * blend[:, None, None]
    chosen, tables = np.ascontiguousarray(chosen), layout.lay(np.moveaxis(emissions, 0, -1), 1)
    laid = tables, (layout.lay(blend, 1), blended), layout.lay(redraw, 1)
    return laid, (chosen, np.tile(redraw, (2, 1)), SHARES[0, :2], SHARES[1])


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize(("n_chromosomes", "blended"), [(1, 0.0), (5, 0.3), (40, 0.0)])
def test_lanes_give_the_plain_likelihood(n_chromosomes, blended, is_exact):
    rng = np.random.default_rng(n_chromosomes)
    gaps = rng.random(700) * 5
    gaps[[0, *rng.integers(700, size=n_chromosomes - 1)]] = np.inf
    layout = LaneLayout(gaps, is_exact)
    assert (layout.gaps != gaps).sum() <= (0 if is_exact else 15)
    assert is_exact or layout.shape[0] < 1.4 * 700 / 16
    emissions = (EMISSION_FLOOR ** rng.random((700, 5, 5))).astype("f4")
    laid, plain = laid_and_plain(layout, emissions, blended)
    found = lane_log_likelihood(*laid, STATES, SHARES, (2, 3), WORK, WORK[:0])
    assert_allclose(found, _engine.forward(*plain)[0], atol=1e-2)


def test_genomes_drawn_in_lanes_have_the_posterior_mean():
    rng = np.random.default_rng(0)
    layout, lengths = LaneLayout(np.tile(GAPS, 3)), rng.dirichlet(np.ones(12))
    laid, plain = laid_and_plain(layout, (0.01 ** rng.random((12, 5, 5))).astype(np.float32))
    realised, weights = np.zeros((2, 5)), layout.lay(lengths, 0)
    history = np.empty((2 * 3 * layout.shape[0], layout.shape[1]), np.float32)
    lane_log_likelihood(*laid, STATES, SHARES, (2, 3), WORK, history)
    unlike = [
        draw_genome(history, laid[2], weights, STATES, SHARES, (2, 3), uniforms, realised)
        for uniforms in rng.random((5000, *layout.shape), np.float32)
    ]
    pairs = np.tensordot(lengths, _engine.forward_backward(*plain)[1], 1)
    assert_allclose(realised[0, [4, 1]] / 5000, pairs.sum(axis=1), atol=0.006)
    assert_allclose(realised[1, [0, 1, 3]] / 5000, pairs.sum(axis=0), atol=0.006)
    assert_allclose(np.mean(unlike), 1 - pairs[1, 1], atol=0.006)
