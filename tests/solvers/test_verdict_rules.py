import numpy as np
import pytest
from scipy import stats

from skancestry._genotypes import GeneticMap
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.verdicts._belief import Belief
from skancestry._solvers.verdicts._claims import allowance, inheritance_scatter
from skancestry._solvers.verdicts._confused import confused_sets
from skancestry.datasets import make_crosses, make_panel


def belief_of(shares, sd=0.0, populations=(0, 1, 2), n_populations=3):
    copies = np.stack([shares, shares], axis=1)
    draws = AncestryDraws(
        populations=np.array(populations),
        copies=copies,
        parents=copies,
        unlike=np.zeros(len(shares)),
        generations=np.zeros(len(shares)),
        interval_sd=sd,
    )
    estimate = np.bincount(populations, shares.mean(axis=0), n_populations)
    return Belief.from_draws(estimate[None], [draws])


def test_a_chance_is_that_of_the_draws_with_their_added_error():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([40, 8, 2], 50)
    belief = belief_of(shares, 0.03, populations=(3, 0, 1), n_populations=5)
    scale = stats.norm.ppf(0.975, scale=0.03) / stats.laplace.ppf(0.975)
    noisy = shares[:, :1] + rng.laplace(0, scale, (50, 4000))
    fourth = belief.sums(np.arange(5)[:, None] == 3)
    assert fourth.chances_within(0.75, 0.85).mean() == pytest.approx(
        np.mean((noisy >= 0.75) & (noisy <= 0.85)), abs=0.005
    )
    assert fourth.chances_within(0.85, 1).mean() == pytest.approx(np.mean(noisy >= 0.85), abs=0.005)


@pytest.mark.parametrize(("level", "z"), [(0.95, 1.959964), (0.5, 0.674490)])
def test_without_draws_the_ends_of_a_95_percent_interval_leave_out_their_tails(level, z):
    shares = np.array([[0.6, 0.3, 0.1]])
    belief = Belief.from_intervals(shares, shares - 0.02 * z, shares + 0.04 * z, level)
    first = belief.sums(np.eye(3, 1, dtype=bool))
    low, high = first.interval(0.95).ravel()
    assert (low, high) == pytest.approx((0.6 - 0.0392, 0.6 + 0.0784), abs=1e-4)
    assert first.chances_within(low, 1).mean() == pytest.approx(0.975)
    assert first.chances_within(0, high).mean() == pytest.approx(0.975)


def test_a_claim_of_the_whole_is_calibrated_if_half_are_true():
    rng = np.random.default_rng(0)
    true = np.where(rng.random(100_000) < 0.5, 1, rng.random(100_000))
    found = true + rng.laplace(0, 0.04 * stats.norm.ppf(0.975) / stats.laplace.ppf(0.975), 100_000)
    belief = Belief(found[:, None], found[:, None, None], np.full((2, len(found), 1), 0.04))
    chances = belief.chances_of_whole(np.array(0.95)).ravel()
    for low, high in [(0.01, 0.2), (0.2, 0.8), (0.8, 0.99)]:
        rows = (low < chances) & (chances < high)
        assert np.mean(true[rows] >= 0.95) == pytest.approx(chances[rows].mean(), abs=0.02)


def test_an_interval_that_ends_at_1_is_no_sign_of_a_small_error():
    shares, low, high = np.array([[[0.9, 0.1]], [[0.6, 0]], [[1, 0.4]]])
    first = Belief.from_intervals(shares, low, high, 0.95).sums(np.eye(2, 1, dtype=bool))
    assert first.chances_within(0.99, 1).mean() > 0.2


def test_the_sum_of_two_confused_populations_is_sharp():
    rng = np.random.default_rng(0)
    together, part = rng.normal(0.5, 0.01, 2000), rng.random(2000)
    shares = np.column_stack([together * part, 1 - together, together * (1 - part)])
    sums = belief_of(shares).sums(np.array([[1, 1], [0, 0], [1, 0]], bool))
    np.testing.assert_allclose(sums.interval(0.95)[:, 0].T, [[0.48, 0.52], [0.01, 0.49]], atol=0.01)
    assert [sorted(each) for each in confused_sets(shares)] == [[0, 2]]


def test_confusion_needs_a_sum_that_says_something():
    rng = np.random.default_rng(0)
    three = np.column_stack([rng.dirichlet([1, 1, 1], 500) / 2, np.full(500, 0.5)])
    assert [sorted(each) for each in confused_sets(three)] == [[0, 1, 2]]
    assert confused_sets(rng.dirichlet([1, 1], 500)) == []
    assert confused_sets(rng.dirichlet([900, 900, 1], 500)) == []


@pytest.mark.parametrize("n_chromosomes", [2, 20])
def test_the_scatter_of_inheritance_is_that_of_bred_animals(n_chromosomes):
    founders = make_panel(2, 4, 400, n_chromosomes=n_chromosomes, phased=True)
    scatter = inheritance_scatter(GeneticMap.from_variants(founders.variants, 400))
    a, b = np.unique(founders.labels)
    pedigrees = [[a, b, a, b], [a, b, b, b, a, b, a, b]]
    shares = make_crosses(founders, 600, pedigrees=pedigrees).shares[a].to_numpy()
    assert shares[::2].std() == pytest.approx(np.sqrt(scatter / 8), rel=0.12)
    assert np.mean(np.abs(shares[1::2] - 3 / 8) <= allowance(np.array(3 / 8), scatter, 0)) > 0.98
