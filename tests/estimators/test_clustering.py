"""Admixture without labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning

from skancestry import Admixture, Genotypes, load_model, save_model
from skancestry._kernels import _memory, as_matrix
from skancestry._solvers.clustering import _search
from skancestry._solvers.clustering._alignment import aligned
from skancestry._solvers.clustering._calls import Calls
from skancestry._solvers.clustering._held_out import close_families
from skancestry.datasets import make_panel, make_reads


@pytest.fixture(scope="module")
def mixed():
    """Dosages drawn from the model itself, some missing and some fractional, and their shares."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([0.3] * 3, 70)
    X = rng.binomial(2, shares @ rng.beta(0.6, 0.6, (3, 500))).astype(float)
    X[:, :50] = np.round(0.9 * X[:, :50] + 0.13, 2)
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, shares


def log_likelihood(X, h):
    return np.nansum(X * np.log(h) + (2 - X) * np.log1p(-h))


def em_step(Q, F, counted, other):
    """From the numbers of each allele at each site."""
    up, down = counted / (Q @ F), other / (1 - Q @ F)
    ones, zeros = F * (Q.T @ up), (1 - F) * (Q.T @ down)
    Q = Q * (up @ F.T + down @ (1 - F).T)
    return Q / Q.sum(axis=1, keepdims=True), np.clip(ones / (ones + zeros), 1e-5, 1 - 1e-5)


def test_the_fit_is_as_likely_as_plain_em_from_the_truth(mixed):
    X, Q = mixed
    model = Admixture(3).fit(X)
    found = log_likelihood(X, model.transduction_ @ model.frequencies_)
    assert model.log_likelihood_ == pytest.approx(found, abs=0.01)
    assert np.abs(aligned([Q, model.transduction_])[1] - Q).mean() < 0.04

    counted, other, F = np.fmax(X, 0), np.fmax(2 - X, 0), np.full((3, 500), 0.5)
    for _ in range(1500):
        Q, F = em_step(Q, F, counted, other)
    assert -0.05 < found - log_likelihood(X, Q @ F) < 1


def test_the_likelihood_counts_whole_fractional_and_missing_calls():
    rng = np.random.default_rng(0)
    X = rng.choice([0, 1, 2, 0.25, 1.5, np.nan], (41, 30))
    X[:, 0], X[:20] = 2, X[:20].round()
    Q, F = rng.dirichlet(np.ones(3), 41), rng.random((30, 3))
    F[0] = 1e-8
    found = Calls.of(as_matrix(X)).log_likelihoods(Q, F)
    assert found == pytest.approx([log_likelihood(x, Q @ f) for x, f in zip(X.T, F)], rel=1e-10)


def test_frequencies_maximise_the_likelihood_given_the_shares(mixed):
    X, _ = mixed
    model = Admixture(3).fit(X)
    for j in 0, 60, 499:
        best = minimize(
            lambda f, j=j: -log_likelihood(X[:, j], model.transduction_ @ expit(f)),
            np.zeros(3),
            bounds=[logit([1e-5, 1 - 1e-5])] * 3,
        )
        assert_allclose(model.frequencies_[:, j], expit(best.x), atol=2e-3)


def test_the_model_keeps_the_contract(mixed, tmp_path):
    X, _ = mixed
    model = Admixture([2, 3, 4], n_jobs=2).fit(X)
    assert model.n_components_ == model.held_out_errors_.idxmin() == 3
    assert_array_equal(model.transduction_, Admixture(3, n_jobs=1).fit(X).transduction_)
    assert (np.diff(model.transduction_.sum(axis=0)) < 0).all()
    save_model(model, tmp_path / "m")
    found = load_model(tmp_path / "m").assess(X)
    assert_allclose(found.shares, model.transduction_, atol=1e-3)
    assert (found.high - found.low).max() > 0.05
    assert not found.unexplained.any()
    assert model.is_unexplained(np.random.default_rng(1).binomial(2, 0.5, (2, 500))).all()


@pytest.mark.parametrize(
    ("count", "size", "options"),
    [
        (1, 150, {}),
        (5, 20, {"missing_rate": 0.05}),
        (3, 40, {"family_size": 10, "full_sibs": True}),
        (3, 20, {"inbreeding": 0.9}),
    ],
)
def test_the_true_number_is_found_despite_linkage_and_families(count, size, options):
    model = Admixture().fit(make_panel(count, size, 2000, **options))
    assert model.n_components_ == count
    assert len(model.held_out_errors_) == count + 2


def test_named_families_are_held_out_whole():
    panel = make_panel(3, 12, 800)
    assert Admixture([1, 3]).fit(panel).n_components_ == 3
    assert Admixture([1, 3]).fit(panel, groups=panel.labels).n_components_ == 1


def test_more_starts_can_find_a_higher_maximum():
    panel = make_panel(8, 6, 400)
    gains = [
        Admixture(K, n_init=8).fit(panel).log_likelihood_
        - Admixture(K, n_init=1).fit(panel).log_likelihood_
        for K in (4, 5, 6)
    ]
    assert min(gains) > -0.1
    assert max(gains) > 1


@pytest.mark.parametrize("seed", range(10))
def test_tiny_and_degenerate_panels_converge(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(rng.integers(1, 6), rng.integers(1, 40))).repeat(2, axis=0)
    model = Admixture(int(rng.integers(1, len(X) + 1))).fit(X)
    assert_allclose(model.predict(X).sum(axis=1), 1)
    assert model.log_likelihood_ >= Admixture(1).fit(X).log_likelihood_ - 0.01


def test_limits_are_reported(mixed, monkeypatch):
    X, _ = mixed
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 rounds"):
        Admixture(3, max_iter=2).fit(X)
    with pytest.warns(UserWarning, match="n_components=3 is ignored"):
        Admixture(3).fit(X[:6], list("aaabbb"))
    monkeypatch.setattr(_search, "MOST_SOUGHT", 2)
    with pytest.warns(UserWarning, match="still falls at 2"):
        Admixture().fit(X)
    monkeypatch.setattr(_memory, "free_memory", lambda: 100_000)
    with pytest.raises(ValueError, match="70 samples by 500 SNPs into 3 populations would need"):
        Admixture(3).fit(X)


@pytest.mark.parametrize(
    ("count", "message"),
    [(11, "10 samples cannot show 11"), ([0, 2], "whole numbers"), ([1.5], "whole numbers")],
)
def test_bad_counts_are_refused(count, message):
    with pytest.raises(ValueError, match=message):
        Admixture(count).fit(make_panel(2, 5, 100))


def site_likelihoods(reads, h):
    """The chance of each site's reads together with each genotype, (n, p, 3)."""
    return reads.likelihoods() * np.stack([(1 - h) ** 2, 2 * h * (1 - h), h**2], axis=2)


def test_the_fit_to_reads_is_as_likely_as_ngsadmix_em_from_the_truth(mixed):
    X, truth = mixed
    reads = make_reads(Genotypes(X[:, 50:300]), 2.0)
    model = Admixture(3).fit(reads)
    found = np.log(site_likelihoods(reads, model.transduction_ @ model.frequencies_).sum(2)).sum()
    assert model.log_likelihood_ == pytest.approx(found, abs=0.01)
    assert np.abs(aligned([truth, model.transduction_])[1] - truth).mean() < 0.08
    assert_allclose(model.predict(reads), model.transduction_, atol=2e-3)

    Q, F = truth, np.full((3, 250), 0.5)
    for _ in range(1000):
        joint = site_likelihoods(reads, Q @ F)
        dosages = joint @ [0, 1, 2] / joint.sum(axis=2)
        Q, F = em_step(Q, F, dosages, 2 - dosages)
    assert -0.05 < found - np.log(site_likelihoods(reads, Q @ F).sum(axis=2)).sum() < 1


def test_likelihoods_that_are_certain_give_the_calls_fit(mixed):
    X = mixed[0][:, 50:]
    certain = Genotypes.from_likelihoods(
        np.where(np.isnan(X[..., None]), 1, X[..., None] == [0, 1, 2])
    )
    by_calls, by_likelihoods = Admixture(3).fit(X), Admixture(3).fit(certain)
    assert_allclose(by_likelihoods.transduction_, by_calls.transduction_, atol=2e-3)
    # The likelihood of calls leaves out the two orders of a heterozygote's alleles.
    expected = by_calls.log_likelihood_ + np.log(2) * (X == 1).sum()
    assert by_likelihoods.log_likelihood_ == pytest.approx(expected, abs=0.05)


def test_shallow_reads_show_the_families_and_the_true_number():
    panel = make_panel(3, 24, 3000, family_size=8, full_sibs=True)
    reads = make_reads(panel, np.resize([1.5, 2, 6], len(panel)))
    assert_array_equal(close_families(reads.matrix, np.full(72, -1)), np.arange(72) // 8)
    assert Admixture().fit(reads).n_components_ == 3


@pytest.mark.parametrize("seed", range(10))
def test_tiny_panels_of_any_likelihoods_converge(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 9), rng.integers(10, 40), 3
    reads = Genotypes.from_likelihoods(rng.random(shape) ** rng.choice([1, 5, 50]))
    model = Admixture(int(rng.integers(1, len(reads) + 1))).fit(reads)
    assert model.log_likelihood_ >= Admixture(1).fit(reads).log_likelihood_ - 0.01
