"""The estimate, the intervals, the hybrid classes and the painting, from given draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from tiny_posteriors import genome_of, linked_likelihood, mixture, tree

from skancestry._solvers._error import least_misassigned
from skancestry._solvers.hmm import _engine
from skancestry._solvers.linkage._state import GENERATIONS, parent_shares
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES, hybrid_classes
from skancestry._solvers.linkage.summaries._draws import UNKNOWN, AncestryDraws
from skancestry._solvers.linkage.summaries._estimate import Clades, credible_intervals, least_loss
from skancestry._solvers.linkage.summaries._local import _PAINTING_TOLERANCE, LocalChains, _paint
from skancestry._solvers.linkage.summaries._pedigrees import nearest_trees


def least_linear_loss(draws, members, weights):
    """The least mean of the weighted errors in some sums of the shares, as a linear programme."""
    sums, (n_draws, c) = (draws @ members.T).ravel(), draws.shape
    pick, slack = np.tile(members, (n_draws, 1)), np.eye(len(sums))
    return linprog(
        np.r_[np.zeros(c), np.tile(weights, n_draws) / n_draws],
        np.block([[pick, -slack], [-pick, -slack]]),
        np.r_[sums, -sums],
        [np.r_[np.ones(c), np.zeros(len(sums))]],
        [1],
    ).fun


def test_the_plain_estimate_has_the_least_expected_error():
    draws = np.random.default_rng(0).dirichlet([0.2, 0.5, 1, 3], 40)
    best = least_linear_loss(draws, np.eye(4), np.ones(4))
    estimate = least_misassigned(np.sort(draws, axis=0))
    assert np.abs(draws - estimate).sum() / 40 == pytest.approx(best)
    assert 40 * best < np.abs(draws - draws.mean(axis=0)).sum() - 0.1


def members_of(clades):
    """Whether each node of the tree holds each population, and last the unknown one."""
    members = list(np.eye(len(clades.children) + 1))
    for first, second in clades.children:
        members.append(members[first] + members[second])
    return np.array(members)


def test_a_clade_weighs_as_much_as_its_branch_is_long():
    places = np.array([[0.0], [1], [4], [5]])
    clades = Clades.of(cdist(places, places))
    found = dict(zip(map(tuple, members_of(clades)), clades.weights))
    expected = dict.fromkeys(map(tuple, np.eye(5)), 1) | {(1, 1, 0, 0, 0): 3, (0, 0, 1, 1, 0): 3}
    assert {clade: weight for clade, weight in found.items() if weight} == expected


@pytest.mark.parametrize("populations", [[UNKNOWN, 0, 1, 2, 3, 4, 5], [1, 2, 5], [UNKNOWN, 3], [4]])
@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_has_the_least_loss_over_the_clades(populations, seed):
    rng = np.random.default_rng(seed)
    places = rng.normal(size=(6, 2)) + 3 * rng.integers(2, size=(6, 1))
    clades, draws = Clades.of(cdist(places, places)), rng.dirichlet([0.3] * len(populations), 25)
    members = members_of(clades)[:, populations]
    estimate = least_loss(clades, np.array(populations), draws)
    loss = (np.abs((draws - estimate) @ members.T) @ clades.weights).mean()
    assert estimate.min() >= 0
    assert estimate.sum() == pytest.approx(1)
    assert loss == pytest.approx(least_linear_loss(draws, members, clades.weights), abs=2e-3)


def test_a_lineage_keeps_its_share_though_each_of_its_breeds_has_a_median_of_zero():
    rng, draws = np.random.default_rng(0), np.zeros((200, 11))
    of_lineage = rng.normal(0.4, 0.15, 200).clip(0, 1)
    draws[np.arange(200), np.arange(200) % 10], draws[:, 10] = of_lineage, 1 - of_lineage
    places = np.vstack([np.eye(10), np.full(10, 3)])
    estimate = least_loss(Clades.of(cdist(places, places)), np.arange(11), draws)
    assert estimate[:10].sum() == pytest.approx(0.4, abs=0.04)
    assert least_misassigned(np.sort(draws, axis=0))[:10].sum() < 0.25


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_intervals_of_sure_ancestors_have_equal_tails(level):
    draws = np.random.default_rng(0).dirichlet([20, 10, 6], 2000)
    low, high = credible_intervals(draws, level)
    assert_allclose(
        [(draws < low).mean(axis=0), (draws > high).mean(axis=0)], (1 - level) / 2, atol=1e-3
    )


def test_intervals_hold_an_ancestor_that_could_be_any_of_many_populations():
    rng, draws = np.random.default_rng(0), np.zeros((2000, 62))
    draws[np.arange(2000), rng.integers(60, size=2000)] = rng.normal(0.25, 0.03, 2000)
    draws[:, 60] = 1 - draws.sum(axis=1)
    low, high = credible_intervals(draws, 0.95)
    assert ((low <= draws) & (draws <= high))[draws > 0].mean() == pytest.approx(0.96, abs=0.015)
    assert not np.quantile(draws[:, :60], 0.975, axis=0).all()
    assert high[61] == 0


def test_an_interval_that_reaches_the_whole_genome_puts_both_tails_below():
    main = np.minimum(np.linspace(0.5, 1.5, 1001), 1)
    low, high = credible_intervals(np.column_stack([main, 1 - main]), 0.9)
    assert (low[0], high[0]) == pytest.approx((0.6, 1), abs=0.002)


def shares_of(*parents):
    return np.array([[own.count(name) / len(own) for name in "ABCD"] for own in parents])


@pytest.mark.parametrize(
    ("first", "second", "generations", "expected"),
    [
        ("AAAA", "AAAA", np.nan, "purebred"),
        ("A" * 32, "A" * 31 + "B", 30, "purebred"),
        ("AAAA", "BBBB", np.nan, "F1"),
        ("AABB", "AABB", np.nan, "F2"),
        ("AAAA", "AABB", np.nan, "backcross"),
        ("AAAAAAAB", "AAAA", 3.5, "backcross"),
        ("AAAA", "ABBB", np.nan, "backcross"),
        ("AAAA", "AABC", np.nan, "backcross"),
        ("AAAA", "BBCC", np.nan, "complex"),
        ("AAAA", "ABBC", np.nan, "complex"),
        ("AABB", "AACC", np.nan, "complex"),
        ("AAAB", "AABB", np.nan, "complex"),
        ("AAAA", "BBBC", 20, "complex"),
        ("AABB", "AABB", 20, "old"),
        ("AABC", "ABBC", 20, "old"),
    ],
)
def test_the_class_of_a_pedigree(first, second, generations, expected):
    parents = shares_of(first, second)[None]
    for ordered in map(np.ascontiguousarray, (parents, parents[:, ::-1], parents[..., ::-1])):
        (found,) = hybrid_classes(ordered, ordered, np.array([generations], float))
        assert HYBRID_CLASSES[found] == expected


def draws_of(states, populations):
    """Each copy inherits just its parent's shares."""
    states = np.array(states)
    copies = parent_shares(states, len(populations))
    return AncestryDraws.of(states, copies, np.zeros(len(states)), np.array(populations))


def test_unknown_sources_count_as_one_population():
    draws = draws_of([tree([1, 1, 2, 2] * 2), tree([0] * 4 + [1, 1, 2, 2])], [5, UNKNOWN, UNKNOWN])
    assert_array_equal(draws.populations, [UNKNOWN, 5])
    assert_array_equal(draws.shares, [[1, 0], [0.5, 0.5]])
    assert [HYBRID_CLASSES[each] for each in draws.classes] == ["purebred", "F1"]


def test_a_backcross_has_its_direction_and_groups_have_their_own_class():
    slots = [[0] * 6 + [1] * 2] * 2 + [[0] * 2 + [1] * 6] * 5 + [[0] * 4 + [2] * 4] * 3
    draws = draws_of([*map(tree, slots)], [1, 3, 0])
    assert_allclose(draws.class_probabilities(), [0, 0.3, 0, 0.7, 0, 0])
    assert draws.backcross_direction() == (3, 0.5)
    by_group = draws.merged(np.array([0, 1, 0, 1]))
    assert_allclose(by_group.class_probabilities(), [0.7, 0.3, 0, 0, 0, 0])


def test_a_tree_describes_a_draw_only_where_its_class_agrees():
    states = [
        mixture([[32, 0], [31, 1]], 9),  # a purebred
        mixture([[16, 16], [16, 16]], 9),  # an old mixture
        mixture([[16, 16], [17, 15]], 0),  # a second cross
        mixture([[32, 0], [28, 4]], 1),  # a third backcross
        tree([0, 0, 0, 0, 0, 1, 1, 1]),
    ]
    slots, is_tree = nearest_trees(np.array(states), draws_of(states, [4, 7]), np.array([4, 7]))
    assert is_tree.tolist() == [True, False, True, False, True]
    assert (slots[is_tree] == 7).sum(axis=1).tolist() == [0, 4, 3]


def test_scatter_has_its_size_at_a_half_and_adds_no_ancestor():
    draws = draws_of([tree([0, 0, 1, 1, 2, 2, 2, 2])] * 4000, [0, 1, 2])
    copies = draws.scattered(0.04, np.random.default_rng(0)).copies
    assert copies[:, 0, 0].std() == pytest.approx(0.04, rel=0.05)
    assert_array_equal(copies > 0, draws.copies > 0)
    assert_allclose(copies.sum(axis=2), 1)


@pytest.fixture(scope="module")
def old_mixture():
    """Weak evidence of short tracts, in draws that have the parents in both orders."""
    gaps, units = np.tile([np.inf, *[3.0] * 39], 10), np.array([[26, 4, 2], [20, 8, 4]])
    tables = np.random.default_rng(0).uniform(0.25, 0.5, (400, 3, 3)).astype(np.float32)
    tables, genome = tables + tables.mT, genome_of(gaps)
    states = np.repeat([mixture(units, 9), mixture(units[::-1], 9)], 12)
    states["key"][12:] = 2
    populations = np.array([2, 6, UNKNOWN])
    draws, likelihood = draws_of(states, populations), linked_likelihood(genome, tables)
    redraw = np.tile(_engine.redraw_probabilities(gaps, GENERATIONS[9]), (2, 1))
    pairs = _engine.forward_backward(tables, redraw, *units / 32)[1]
    expected = np.stack([pairs.sum(axis=2), pairs.sum(axis=1)])[..., [2, 0, 1]]
    return LocalChains(genome, likelihood, states, populations, draws, 0), expected


def test_local_posteriors_keep_each_parent_on_its_own_copy(old_mixture):
    chains, expected = old_mixture
    assert_allclose(chains.posteriors(), expected, atol=1e-4)


@pytest.mark.parametrize("estimate", [(0.1, 0.7, 0.2), (0.3, 0.4, 0.3), (0, 0.8, 0.2)])
def test_the_painting_has_the_estimated_shares_in_their_likeliest_places(old_mixture, estimate):
    chains, posteriors = old_mixture
    paths = chains.paths(np.array(estimate))
    assert_allclose(np.bincount(paths.ravel(), minlength=3) / paths.size, estimate, atol=0.01)
    assert np.mean(posteriors.argmax(axis=2) == 1) > 0.95
    # Entry (v, w) is what window v gains by taking window w's pair. No exchange gains in all.
    scores = np.log(chains.pairs + chains.pairs.mT)[:, paths[0], paths[1]]
    gains = scores - np.diag(scores)[:, None]
    assert (gains + gains.T).max() < 1e-4


@pytest.mark.parametrize("share", [0.02, 0.035])
def test_the_painting_cuts_no_more_off_a_tract_than_the_shares_demand(share):
    """One copy has a tract of 40 windows, which is 5% of the genome, and surest in its middle."""
    log_odds = np.full(400, -9.0)
    log_odds[100:140] = 1.2 - np.abs(np.arange(40) - 19.7) / 20
    scores, counts = np.column_stack([np.zeros(400), log_odds]), np.array([[2, 0], [1, 1]])
    pairs = _paint(scores, counts, np.full(400, 1 / 400), np.array([1 - share, share]))
    most = round(800 * (share + _PAINTING_TOLERANCE))
    assert most - 2 <= pairs.sum() <= most
    assert log_odds[pairs == 1].min() > log_odds[pairs == 0].max()
