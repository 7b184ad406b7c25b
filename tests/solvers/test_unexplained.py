import numpy as np
import pytest
from poor_samples import mixed_dna, with_gaps, with_lost_heterozygotes, with_wrong_calls

from skancestry._kernels import as_matrix
from skancestry._solvers.panel import _unexplained
from skancestry._solvers.panel._design import Design
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._mean_mixture import MeanMixture
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.panel._unexplained import fit_unexplained_test

B, P = 8, 4000


@pytest.fixture(scope="module")
def frequencies():
    """Of B known populations, and one more."""
    rng = np.random.default_rng(0)
    ancestral = rng.uniform(0.1, 0.9, P)
    return rng.beta(4 * ancestral, 4 * (1 - ancestral), (B + 1, P))


def offspring(mothers, fathers, seed=1, inbreeding=0.0):
    """Dosages, from the frequencies in each parent's gametes."""
    rng = np.random.default_rng(seed)
    first, second = (rng.random(parents.shape) < parents for parents in (mothers, fathers))
    return 1.0 * first + np.where(rng.random(first.shape) < inbreeding, first, second)


def panel(frequencies, sizes=12, **options):
    codes = np.repeat(np.arange(B), sizes)
    return offspring(frequencies[codes], frequencies[codes], 2, **options), np.eye(B)[codes]


def diagnoser(X, Y):
    X = as_matrix(X)
    populations = population_means(X, Y)
    test = fit_unexplained_test(X, Y, Families.unrelated(len(Y)), populations)
    return lambda queries: test.diagnose(as_matrix(queries), populations)


def flagger(X, Y):
    diagnose = diagnoser(X, Y)
    return lambda queries: diagnose(queries).score > 1


@pytest.fixture(scope="module")
def explained(frequencies):
    """Purebreds, first crosses and mixes of everything."""
    known = np.tile(frequencies[:B], (4, 1))
    mixes = np.random.default_rng(3).dirichlet(np.ones(B), 32) @ frequencies[:B]
    return offspring(
        np.vstack([known, known, mixes]), np.vstack([known, np.roll(known, 1, axis=0), mixes])
    )


@pytest.fixture(scope="module")
def strangers(frequencies):
    return offspring(*np.tile(frequencies[B], (2, 30, 1)))


@pytest.fixture(scope="module")
def flag(frequencies):
    return flagger(*panel(frequencies))


def thinned(X, kept):
    return np.where(np.random.default_rng(4).random(X.shape) < kept, X, np.nan)


@pytest.mark.parametrize(("kept", "power"), [(1, 0.95), (0.25, 0.8), (0.02, 0), (0.001, 0)])
def test_strangers_are_flagged_and_crosses_are_not(flag, explained, strangers, kept, power):
    assert flag(thinned(strangers, kept)).mean() >= power
    assert flag(thinned(explained, kept)).mean() <= 0.04


def test_wrong_calls_and_inbreeding_are_not_flagged(flag, frequencies, explained):
    rng = np.random.default_rng(5)
    noisy = np.where(rng.random(explained.shape) < 0.03, rng.integers(3, size=P), explained)
    assert flag(noisy).mean() <= 0.03
    assert not flag(offspring(frequencies[:B], frequencies[:B], inbreeding=0.4)).any()


def test_a_stranger_beyond_two_close_populations_is_flagged(frequencies, strangers):
    codes = np.repeat([0, 1], 20)
    sisters = np.array([frequencies[0], 0.8 * frequencies[0] + 0.2 * frequencies[1]])[codes]
    flag = flagger(offspring(sisters, sisters), np.eye(2)[codes])
    assert flag(strangers).all()
    assert not flag(offspring(sisters, sisters, seed=6)).any()


def test_swapped_alleles_and_junk_are_flagged(flag, explained):
    swapped = np.where(np.arange(P) % 5 == 0, 2 - explained, explained)
    assert flag(swapped).all()
    assert flag(np.array([np.zeros(P), np.ones(P)])).all()


@pytest.mark.parametrize("kind", ["singletons", "merged", "gaps", "crossbred", "scaled"])
def test_awkward_panels(frequencies, explained, strangers, kind):
    X, Y = panel(frequencies, [1, 1, 2, 12, 12, 12, 12, 12] if kind == "singletons" else 12)
    if kind == "merged":
        X[:48, : P // 2] = np.nan
    elif kind == "gaps":
        X = thinned(X, 0.7)
    elif kind == "crossbred":
        Y = np.random.default_rng(7).dirichlet(np.full(B, 0.3), 150)
        X = offspring(Y @ frequencies[:B], Y @ frequencies[:B], seed=8)
    elif kind == "scaled":
        mean, scale = X.mean(axis=0), X.std(axis=0) + 0.1
        X, explained, strangers = ((values - mean) / scale for values in (X, explained, strangers))
    flag = flagger(X, Y)
    assert flag(explained).mean() <= 0.05
    assert flag(strangers).mean() >= 0.8


def test_inbred_lines_of_mixed_origin_are_explained_by_a_panel_of_inbred_lines(frequencies):
    mixes = (frequencies[:B] + np.roll(frequencies[:B], 1, axis=0)) / 2
    flag = flagger(*panel(frequencies, inbreeding=1))
    assert not flag(offspring(mixes, mixes, inbreeding=1)).any()


def test_nothing_is_flagged_where_no_reference_can_be_held_out(frequencies, strangers):
    assert not flagger(*panel(frequencies, sizes=1))(strangers).any()


def test_a_sample_with_few_calls_is_given_more_snps(frequencies, strangers, monkeypatch):
    monkeypatch.setattr(_unexplained, "MAX_SNPS", 1000)
    flag = flagger(*panel(frequencies))
    queries = np.vstack([strangers, thinned(strangers, 0.2)])
    together = flag(queries)
    assert together[30:].mean() >= 0.8
    assert together.tolist() == [flag(row[None])[0] for row in queries]


def test_each_cause_has_its_reason(frequencies, explained, strangers):
    diagnose, rng = diagnoser(*panel(frequencies)), np.random.default_rng(5)
    wrong = np.where(rng.random(explained.shape) < 0.2, rng.integers(3, size=P), explained)
    mixes = (frequencies[:B] + np.roll(frequencies[:B], 1, axis=0)) / 2
    for queries, reason, is_flagged in [
        (explained, "", False),
        (strangers, "unknown_population", True),
        (wrong, "poor_calls", True),
        (offspring(mixes, mixes, inbreeding=1), "inbred", False),
        (offspring(frequencies[:B], frequencies[:B], inbreeding=0.3), "inbred", False),
    ]:
        found = diagnose(queries)
        assert np.mean((found.reason == reason) & ((found.score > 1) == is_flagged)) > 0.9


FAULTS = {
    "failed well": lambda X: with_wrong_calls(X, 1.0),
    "wrong calls and dropout": lambda X: with_wrong_calls(with_lost_heterozygotes(X, 0.3), 0.25),
    "dropout and gaps": lambda X: with_gaps(with_lost_heterozygotes(X, 0.3), 0.15),
    "two animals": lambda X: mixed_dna(X, np.roll(X, B, axis=0)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_poor_calls_are_no_unknown_population(frequencies, explained, fault):
    reasons = diagnoser(*panel(frequencies))(FAULTS[fault](explained)).reason
    assert np.mean(reasons == "unknown_population") < 0.05
    assert np.mean(reasons == "poor_calls") > 0.25


def test_a_stranger_has_alleles_that_two_populations_lack_but_no_poor_calls(frequencies, strangers):
    codes = np.repeat([0, 1], 20)
    diagnose = diagnoser(offspring(frequencies[codes], frequencies[codes]), np.eye(2)[codes])
    assert set(diagnose(strangers).reason) == {"unknown_population"}


@pytest.mark.parametrize("inbreeding", [0, 0.25, 0.5, 1])
def test_the_excess_of_homozygotes_is_the_inbreeding(frequencies, inbreeding):
    mixes = (frequencies[:B] + np.roll(frequencies[:B], 1, axis=0)) / 2
    found = diagnoser(*panel(frequencies))(offspring(mixes, mixes, inbreeding=inbreeding))
    np.testing.assert_allclose(found.excess_homozygosity, inbreeding, atol=0.05)


@pytest.mark.parametrize("family_size", [1, 3])
@pytest.mark.parametrize("fractional", [False, True])
def test_holding_out_by_inner_products_equals_refitting(frequencies, fractional, family_size):
    X, Y = panel(frequencies[:, :500], sizes=9)
    if fractional:
        drawn = np.random.default_rng(0).dirichlet(np.ones(B), 72 // family_size)
        Y = 0.8 * Y + 0.2 * np.repeat(drawn, family_size, axis=0)
    families = Families(np.arange(72) // family_size, np.full(72, 2 / (1 + family_size)))

    def mixture(rows):
        design = Design(Y[rows], families.take(rows), call_rate=1)
        populations = population_means(as_matrix(X[rows]), Y[rows])
        return MeanMixture(populations, np.arange(500), design.noise, is_dosage=True), design

    whole, design = mixture(np.arange(72))
    quick = whole.fit_held_out(as_matrix(X), design, np.arange(family_size))
    slow = mixture(np.arange(family_size, 72))[0].fit(as_matrix(X[:family_size]))
    np.testing.assert_allclose(quick.shares, slow.shares, atol=1e-4)
    np.testing.assert_allclose(quick.noise, slow.noise, atol=1e-4)
    np.testing.assert_allclose(
        _unexplained._signs(quick, True), _unexplained._signs(slow, True), atol=1e-4
    )
