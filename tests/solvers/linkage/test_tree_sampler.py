"""The sampler against the exact posterior, from an enumeration that shares none of its code."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter
from tiny_posteriors import genome_of, linked_likelihood, tree_likelihoods

from skancestry._solvers.linkage._state import tree_states
from skancestry._solvers.linkage.prior._prior import closed_prior
from skancestry._solvers.linkage.prior._trees import REPEAT_ODDS
from skancestry._solvers.linkage.sampler._diagnostics import diagnose
from skancestry._solvers.linkage.sampler._leaps import NO_MODES, count_mirror_images
from skancestry._solvers.linkage.sampler._metropolis import run_chains
from skancestry._solvers.linkage.sampler._proposals import similar_proposal, uniform_proposal
from skancestry._solvers.linkage.sampler._target import make_target
from skancestry._solvers.linkage.summaries._pedigrees import arrange, summarise_trees
from skancestry._solvers.scorers._block_loops import mix_tables
from skancestry._solvers.tuning._pedigree_chains import sample_trees
from skancestry._solvers.validation._breeding import TREES

# The gaps between eight windows, in cM.
LINKED = (np.inf, 14, 30, 15, np.inf, 29, 20, np.inf)
UNLINKED = (np.inf,) * 8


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


def random_tables(n_populations):
    factors = np.random.default_rng(n_populations).gamma(0.5, size=(8, n_populations, 2)) + 0.05
    tables = factors @ factors[..., ::-1].mT
    return tables / tables.max(axis=(1, 2), keepdims=True)


def target_of(n_populations, gaps, prior, proposal):
    likelihood = linked_likelihood(genome_of(gaps), random_tables(n_populations))
    on_trees = closed_prior(n_populations, prior == "uniform")._replace(has_mixtures=False)
    return make_target(likelihood, on_trees, proposal_matrix(proposal, n_populations))


@cache
def exact_posterior(n_populations, gaps, prior):
    slots, table = enumeration(n_populations)
    mass = tree_likelihoods(random_tables(n_populations), gaps, slots) * table[prior]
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
@pytest.mark.parametrize("gaps", [LINKED, UNLINKED], ids=["linked", "unlinked"])
@pytest.mark.parametrize("prior", ["trees", "uniform"])
@pytest.mark.parametrize("proposal", ["uniform", "similar", "likely"])
def test_chains_match_the_exact_posterior(n_populations, gaps, prior, proposal):
    exact = exact_posterior(n_populations, gaps, prior)
    target = target_of(n_populations, gaps, prior, proposal)
    rng, length = np.random.default_rng(0), 1_000_000 if n_populations == 3 else 8_000_000
    # Leaps would hide a wrong Hastings ratio, so the moves are first tested without them.
    start = tree_states(np.zeros((1, 8), int))
    draws = run_chains(target, NO_MODES, start, 1.0, 1000, length, length // 4, rng)[0]
    assert distance_from_exact(draws, exact, n_populations) < 0.025
    chains = sample_trees(target, [length // 4], 2, 0.5, rng, n_draws=length // 16)
    assert distance_from_exact(chains.draws, exact, n_populations) < 0.025


def test_the_enumeration_can_tell_the_models_apart():
    cases = (LINKED, "trees"), (UNLINKED, "trees"), (LINKED, "uniform")
    first, *others = (exact_posterior(3, *case)["mass"] for case in cases)
    assert all((first - other).abs().sum() / 2 > 0.06 for other in others)


def test_summary_matches_the_exact_posterior_after_the_chains_were_extended(monkeypatch):
    monkeypatch.setattr(
        "skancestry._solvers.linkage.sampler._diagnostics.MIN_EFFECTIVE_SIZE", np.inf
    )
    exact, slots = exact_posterior(3, LINKED, "trees"), enumeration(3)[0]
    target = target_of(3, LINKED, "trees", "uniform")
    rng = np.random.default_rng(0)
    chains = sample_trees(target, [20_000, 40_000, 80_000], 4, 0.5, rng, 5000)
    assert chains.draws.shape == (4, 5000)
    drawn = chains.draws["slots"].reshape(-1, 8)
    found = summarise_trees(chains, drawn, np.ones(len(drawn), bool), 1.0, "012", 0.8)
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
    tables = linked_likelihood(genome_of(LINKED), random_tables(3)).linked.near
    mixing = np.array([[0.9, 0.1, 0], [0, 1, 0], [0.2, 0.3, 0.5]], np.float32)
    expected = np.einsum("ac,cdrl,bd->abrl", mixing, tables, mixing)
    mix_tables(tables, mixing, np.empty_like(tables))
    np.testing.assert_allclose(tables, expected, rtol=1e-5)


def test_mirror_images_are_counted_and_merged():
    slots, table = enumeration(3)
    sizes = table.groupby("pedigree")["tree"].transform("size")
    np.testing.assert_array_equal([count_mirror_images(row) for row in slots], sizes)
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
