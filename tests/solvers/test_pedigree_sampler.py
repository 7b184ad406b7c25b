"""The sampler against the exact posterior, from an enumeration that shares none of its code."""

from collections import Counter
from functools import cache
from itertools import product
from math import perm

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.optimize import linprog
from scipy.signal import lfilter
from skancestry._solvers.decoders.trees._chains import count_mirror_images, sample_trees
from skancestry._solvers.decoders.trees._decoder import Effort, TreeDecoder
from skancestry._solvers.decoders.trees._diagnostics import diagnose
from skancestry._solvers.decoders.trees._mixture_prior import mixture_prior
from skancestry._solvers.decoders.trees._prior import (
    REPEAT_ODDS,
    log_prior_table,
    similar_proposal,
    uniform_proposal,
)
from skancestry._solvers.decoders.trees._sampler import NOTHING_KNOWN, Prior, run_chains
from skancestry._solvers.decoders.trees._state import tree_states

from skancestry._genotypes import GeneticMap
from skancestry._solvers._error import least_misassigned
from skancestry._solvers.linkage.summaries._pedigrees import arrange, summarise
from skancestry._solvers.phasing._blocks import HaplotypeCounts
from skancestry._solvers.scorers._block_loops import mix_tables
from skancestry._solvers.scorers._block_windows import block_windows
from skancestry._solvers.validation._breeding import TREES

MEGABASES = np.array([1, 15, 45, 60, 1, 30, 50, 1])
LINKED, UNLINKED = (1, 1, 1, 1, 2, 2, 2, 3), tuple(range(1, 9))


def nested(slots, name=str):
    """A pedigree as text, the same for its mirror images; a purebred is just its name."""
    if len(set(slots)) == 1:
        return name(slots[0])
    half = len(slots) // 2
    return f"({','.join(sorted([nested(slots[:half], name), nested(slots[half:], name)]))})"


def shape(slots):
    return nested(slots, lambda _: "x")


@cache
def enumeration(n_populations):
    slots = list(product(range(n_populations), repeat=8))
    tree_of_shape = {shape(tree): tree for tree in TREES}
    table = pd.DataFrame(
        [(nested(s), tree_of_shape[shape(s)], len(set(s))) for s in slots],
        columns=["pedigree", "tree", "n_distinct"],
    )
    sizes = table.groupby(["tree", "n_distinct"]).size()
    odds = pd.Series(REPEAT_ODDS ** -sizes.index.get_level_values(1), sizes.index)
    each = odds / odds.groupby("tree").sum() / sizes / table["tree"].nunique()
    return np.array(slots), table.join(each.rename("trees"), on=["tree", "n_distinct"]).assign(
        uniform=1.0
    )


def problem(n_populations, chromosomes):
    """Random tables by window, and the same as the sampler's likelihood."""
    factors = np.random.default_rng(n_populations).gamma(0.5, size=(8, n_populations, 2)) + 0.05
    tables = factors @ factors[..., ::-1].mT
    tables /= tables.max(axis=(1, 2), keepdims=True)
    blocks = HaplotypeCounts(np.arange(8), np.arange(9), *[None] * 4)
    windows = block_windows(blocks, GeneticMap.build(chromosomes, MEGABASES * 1e6))
    decoder = TreeDecoder(windows, n_populations, Effort(for_shares=[], for_trees=[]))
    return tables, decoder.linked(decoder.layout.lay(np.moveaxis(tables, 0, -1), 1))


def prior_on_trees(name, n_populations):
    return Prior(log_prior_table(name, n_populations), *mixture_prior(n_populations), False)


def likelihoods(tables, chromosomes, slots):
    state = np.full((len(slots), 16), 1 / 16)
    for w, table in enumerate(tables):
        is_linked = w > 0 and chromosomes[w] == chromosomes[w - 1]
        r = (1 - np.exp(-2 * (MEGABASES[w] - MEGABASES[w - 1]) / 100)) / 2 if is_linked else 0.5
        meiosis = np.array([[1 - r, r], [r, 1 - r]])
        side = (1 - r) * np.kron(np.eye(2), meiosis) + r * np.kron(
            1 - np.eye(2), np.full((2, 2), 0.5)
        )
        state = state @ np.kron(side, side)
        state *= table[slots[:, :4, None], slots[:, None, 4:]].reshape(-1, 16)
    return state.sum(axis=1)


def exact_posterior(n_populations, chromosomes, prior):
    slots, table = enumeration(n_populations)
    mass = likelihoods(problem(n_populations, chromosomes)[0], chromosomes, slots) * table[prior]
    return table.assign(mass=mass / mass.sum())


def proposal_matrix(name, n_populations):
    places = np.arange(n_populations) ** 2.0
    return {
        "uniform": uniform_proposal(n_populations),
        "similar": similar_proposal(np.abs(places - places[:, None])),
        "likely": (1 + 2 * places[None]) / (1 + 2 * places).sum(),
    }[name]


def distance_from_exact(draws, exact, n_populations):
    rows = draws["slots"].reshape(-1, 8) @ n_populations ** np.arange(7, -1, -1)
    excess = np.bincount(rows, minlength=len(exact)) / len(rows) - exact["mass"]
    return excess.groupby(exact["pedigree"]).sum().abs().sum() / 2


@pytest.mark.parametrize("n_populations", [3, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("chromosomes", [LINKED, UNLINKED], ids=["linked", "unlinked"])
@pytest.mark.parametrize("prior", ["trees", "uniform"])
@pytest.mark.parametrize("proposal", ["uniform", "similar", "likely"])
def test_chains_match_the_exact_posterior(n_populations, chromosomes, prior, proposal):
    likelihood = problem(n_populations, chromosomes)[1]
    exact = exact_posterior(n_populations, chromosomes, prior)
    model = (
        likelihood,
        prior_on_trees(prior, n_populations),
        proposal_matrix(proposal, n_populations),
    )
    rng, length = np.random.default_rng(0), 1_000_000 if n_populations == 3 else 8_000_000
    # Jumps would hide a wrong Hastings ratio, so the moves are first tested without them.
    start = tree_states(np.zeros((1, 8), int))
    draws = run_chains(*model, NOTHING_KNOWN, start, 1.0, 1000, length, length // 4, rng)[0]
    assert distance_from_exact(draws, exact, n_populations) < 0.025
    chains = sample_trees(*model, [length // 4], 2, 0.5, rng, n_draws=length // 16)
    assert distance_from_exact(chains.draws, exact, n_populations) < 0.025


def test_the_enumeration_can_tell_the_models_apart():
    cases = (LINKED, "trees"), (UNLINKED, "trees"), (LINKED, "uniform")
    first, *others = (exact_posterior(3, *case)["mass"] for case in cases)
    assert all((first - other).abs().sum() / 2 > 0.06 for other in others)


def test_summary_matches_the_exact_posterior_after_the_chains_were_extended(monkeypatch):
    monkeypatch.setattr("skancestry._solvers.decoders.trees._chains.MIN_EFFECTIVE_SIZE", np.inf)
    exact, slots = exact_posterior(3, LINKED, "trees"), enumeration(3)[0]
    model = problem(3, LINKED)[1], prior_on_trees("trees", 3), uniform_proposal(3)
    rng = np.random.default_rng(0)
    chains = sample_trees(*model, [20_000, 40_000, 80_000], 4, 0.5, rng, 5000)
    assert chains.draws.shape == (4, 5000)
    found = summarise(chains, "012", 0.8, 1.0)
    assert (found.n_iterations, found.converged) == (80_000, False)
    assert found.trees == pytest.approx(exact.groupby("tree")["mass"].sum().to_dict(), abs=0.015)
    merged = exact.groupby("pedigree")["mass"].sum()
    assert nested(found.pedigrees[0].ancestors) == merged.idxmax()
    for pedigree in found.pedigrees:
        assert pedigree.probability == pytest.approx(merged[nested(pedigree.ancestors)], abs=0.01)
        assert shape(pedigree.ancestors) == shape(pedigree.tree)
    for k in range(3):
        shares = (slots == k).mean(axis=1)
        ends = np.quantile(shares, [0.1, 0.9], weights=exact["mass"], method="inverted_cdf")
        expected = (exact["mass"] @ (shares > 0), exact["mass"] @ shares, *ends)
        assert found.ancestors[str(k)] == pytest.approx(expected, abs=0.015)


def test_tables_are_mixed_on_both_sides():
    tables = problem(3, LINKED)[1].tables
    mixing = np.array([[0.9, 0.1, 0], [0, 1, 0], [0.2, 0.3, 0.5]], np.float32)
    expected = np.einsum("ac,cdrl,bd->abrl", mixing, tables, mixing)
    mix_tables(tables, mixing, np.empty_like(tables))
    np.testing.assert_allclose(tables, expected, rtol=1e-5)


def test_every_tree_has_the_same_prior_among_many_populations():
    table = np.exp(log_prior_table("trees", 125))
    assert table[0, 1] * 125 == pytest.approx(1 / 11)
    assert table[1, 2] * perm(125, 2) == pytest.approx(1 / 11)
    # AAAABBCC has two mirror images, in which A is a third population or is B or C.
    assert 2 * (table[2, 3] * perm(125, 3) + 2 * table[2, 2] * perm(125, 2)) == pytest.approx(
        1 / 11
    )


def test_mirror_images_are_counted_and_merged():
    slots, table = enumeration(3)
    sizes = table.groupby("pedigree")["tree"].transform("size")
    np.testing.assert_array_equal(count_mirror_images(slots), sizes)
    pairs = Counter((name, *arrange(row)) for name, row in zip(table["pedigree"], slots.tolist()))
    assert len(pairs) == table["pedigree"].nunique()
    assert arrange([5, 6, 4, 4, 7, 7, 7, 7]) == [7, 7, 7, 7, 4, 4, 5, 6]


def test_the_similar_proposal_favours_near_populations():
    np.testing.assert_allclose(proposal_matrix("similar", 4)[2], np.array([3, 6, 0, 2]) / 11)


@pytest.mark.parametrize(("correlation", "offset"), [(0, 0), (0.9, 0), (-0.4, 0), (0.5, 1)])
@pytest.mark.parametrize("n_draws", [250, 101])
def test_diagnostics_agree_with_arviz(correlation, offset, n_draws):
    draws = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(3, 4, n_draws)))
    draws[:, 0] += offset
    r_hat, effective_size = diagnose(draws)
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws, method="split"), rtol=1e-9)
    np.testing.assert_allclose(effective_size, array_stats.ess(draws, method="mean"), rtol=1e-6)


def test_the_estimate_has_the_least_expected_error():
    draws = np.random.default_rng(0).dirichlet([0.2, 0.5, 1, 3], 40)
    n = draws.size
    pick = np.tile(np.eye(4), (40, 1))
    best = linprog(
        np.r_[np.zeros(4), np.ones(n)],
        np.block([[pick, -np.eye(n)], [-pick, -np.eye(n)]]),
        np.r_[draws.ravel(), -draws.ravel()],
        [np.r_[np.ones(4), np.zeros(n)]],
        [1],
    )
    estimate = least_misassigned(np.sort(draws, axis=0))
    assert np.abs(draws - estimate).sum() == pytest.approx(best.fun)
    assert best.fun < np.abs(draws - draws.mean(axis=0)).sum() - 0.1
