"""Simulation-based calibration of the sampler, as long as the default runs it.

A sample is drawn from the prior and the likelihood. If the sampler is right, the truth's rank among
the posterior's draws is uniform. The prior is simulated here from its description, and not from
its density, so this also checks that the two agree.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import kstest
from tiny_posteriors import genome_of, linked_likelihood, meiosis_steps, mixture, redraw_steps, tree

from skancestry._solvers.linkage._state import DISTANCES, GENERATIONS, UNITS, parent_shares
from skancestry._solvers.linkage.likelihood._evaluation import log_likelihood
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import open_prior
from skancestry._solvers.linkage.prior._trees import classify
from skancestry._solvers.linkage.sampler._genomes import draw_genomes
from skancestry._solvers.linkage.sampler._search import Effort, sample_states, simple_crosses
from skancestry._solvers.linkage.sampler._target import make_target

EXPECTED = replace(Expectations.usual(3), populations=np.array([0.5, 0.3, 0.2]), unknown=0.3)
N_KNOWN = 3
UNKNOWN_CHANCES = np.array([0.7, 0.3])
N_SOURCES = 5
# A pattern has at most one more population than the panel.
SIZES = np.arange(1, N_KNOWN + 2)
GAPS = np.tile([np.inf, 10, 10, 10, 10], 12)
# The chance that a copy's window looks like each source: as it is, and at the greatest distance.
NEAR = 0.8 * np.eye(N_SOURCES) + 0.2 / N_SOURCES
FAR = 0.3 * np.eye(N_SOURCES) + 0.7 / N_SOURCES
EFFORT = replace(Effort.fixed(2000, n_chains=4, n_draws=200), longest=4000)


def choose(odds, rng):
    total = np.cumsum(odds)
    return int(np.searchsorted(total, rng.random() * total[-1]))


@cache
def partitions():
    """The ways to group eight slots, by their tree and their number of groups."""
    ways, by_cell = [(0,)], {}
    for _ in range(7):
        ways = [(*way, group) for way in ways for group in range(max(way) + 2)]
    for way in np.array(ways):
        by_cell.setdefault(classify(way), []).append(way)
    return by_cell


def ewens(n_units, size, rng):
    """The cycles of a random permutation that has so many, in random order."""
    while True:
        parts, left = [], n_units
        while left:
            parts.append(int(rng.random() * left) + 1)
            left -= parts[-1]
        if len(parts) == size:
            return rng.permutation(parts)


def draw_units(rng):
    """A free mixture's age, and each parent's units of its nameless populations."""
    if rng.random() < 0.75:
        rate = rng.integers(len(GENERATIONS))
        odds = (0.4 if GENERATIONS[rate] > 6 else 1) ** SIZES[1:] / SIZES[1:]
        size = 1 if rng.random() < 0.05 else 2 + choose(odds, rng)
        both = ewens(2 * UNITS, size, rng)
        first = rng.multivariate_hypergeometric(both, UNITS)
        return rate, np.array([first, both - first])
    first, second = (SIZES[choose(1 / SIZES**2, rng)] for _ in range(2))
    size = rng.integers(max(first, second), min(first + second, SIZES[-1]) + 1)
    units = np.zeros((2, size), int)
    units[0, :first], units[1, -second:] = ewens(UNITS, first, rng), ewens(UNITS, second, rng)
    return choose(GENERATIONS**-2, rng), units


def draw_names(size, rng):
    """None where the sources cannot hold the draw, which must then be made afresh."""
    is_open = rng.random() < EXPECTED.unknown
    n_unknown = 1 + choose(0.5 ** np.arange(size), rng) if is_open else 0
    unknown = [N_KNOWN + choose(UNKNOWN_CHANCES, rng) for _ in range(n_unknown)]
    if size - n_unknown > N_KNOWN or len(set(unknown)) < n_unknown:
        return None
    while True:
        known = [choose(EXPECTED.populations, rng) for _ in range(size - n_unknown)]
        if len(set(known)) == len(known):
            return rng.permutation(known + unknown)


def draw_state(rng):
    while True:
        distance = choose(EXPECTED.distances, rng)
        if rng.random() < 0.75:
            cell = divmod(choose(EXPECTED.trees.ravel(), rng), 9)
            ways = partitions()[cell]
            if (names := draw_names(cell[1], rng)) is not None:
                return tree(names[ways[rng.integers(len(ways))]], distance)
        else:
            rate, units = draw_units(rng)
            if (names := draw_names(units.shape[1], rng)) is not None:
                return mixture(units @ np.eye(N_SOURCES, dtype=int)[names], rate, distance)


def draw_copies(state, rng):
    """Each copy's source in each window."""

    def walk(steps):
        path = [0]
        for step in steps:
            path.append(choose(step[path[-1]], rng))
        return path[1:]

    if state["is_tree"]:
        return np.array([side[walk(MEIOSES)] for side in state["slots"].reshape(2, 4)])
    shares, age = parent_shares(np.array([state]), N_SOURCES)[0], GENERATIONS[state["rate"]]
    return np.array([walk(redraw_steps(GAPS, own, age)) for own in shares])


MEIOSES = meiosis_steps(GAPS)


def draw_tables(copies, distance, rng):
    """The likelihoods of what the copies look like, in no order, at both ends of the distances."""
    is_far = rng.random(len(GAPS)) < DISTANCES[distance]
    chances = np.where(is_far[:, None], FAR[copies], NEAR[copies])
    first, second = (chances.cumsum(axis=2) < rng.random((*copies.shape, 1))).sum(axis=2)
    ordered = (each[first][:, :, None] * each[second][:, None] for each in (NEAR, FAR))
    return [(each + each.mT) / 2 for each in ordered]


def quantities(states, copies, likelihood):
    """What is ranked. `copies` has the shares that each state's two copies inherited."""
    parents = parent_shares(states, N_SOURCES)
    return {
        "first population": parents[..., 0].sum(axis=1),
        "last population": parents[..., N_KNOWN - 1].sum(axis=1),
        "unknown": parents[..., N_KNOWN:].sum(axis=(1, 2)),
        "unlike parents": np.abs(parents[:, 0] - parents[:, 1]).sum(axis=1),
        "number of sources": states["size"],
        "age": np.where(states["is_tree"], -1, states["rate"]),
        "distance": states["distance"],
        "likelihood": np.round([log_likelihood(likelihood, state) for state in states], 2),
        "inherited share": np.rint(len(GAPS) * copies[..., 0].sum(axis=1)),
    }


def simulate_ranks(n_samples):
    rng, genome, ranks = np.random.default_rng(0), genome_of(GAPS), {}
    prior = open_prior(EXPECTED).for_sources(np.arange(N_KNOWN), np.log(UNKNOWN_CHANCES))
    guide = np.array([0.3, 0.1, 0.2, 0.25, 0.15])
    for _ in range(n_samples):
        truth = draw_state(rng)
        copies = draw_copies(truth, rng)
        likelihood = linked_likelihood(genome, *draw_tables(copies, truth["distance"], rng))
        target = make_target(likelihood, prior, guide[None])
        draws = sample_states(target, simple_crosses(target), guide, EFFORT, rng).draws.ravel()[::8]
        inherited = np.eye(N_SOURCES)[copies].mean(axis=1)
        genomes = np.vstack([inherited[None], draw_genomes(likelihood, draws, N_SOURCES, rng)[0]])
        for name, values in quantities(np.append(truth, draws), genomes, likelihood).items():
            # Ties are broken at random, and the count of them includes the truth.
            rank = np.sum(values < values[0]) + rng.random() * np.sum(values == values[0])
            ranks.setdefault(name, []).append(rank / len(values))
    return ranks


@pytest.mark.parametrize("n_samples", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_the_truth_has_a_uniform_rank_among_the_draws(n_samples):
    for name, ranks in simulate_ranks(n_samples).items():
        assert kstest(ranks, "uniform").pvalue > 0.001, f"{name} is biased"
        from_middle = 2 * np.abs(np.array(ranks) - 0.5)
        assert kstest(from_middle, "uniform").pvalue > 0.001, f"{name} has the wrong spread"
