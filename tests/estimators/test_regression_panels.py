"""The regressions on simulated panels of families, merged chips and inbred founders."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import skancestry
from skancestry import Genotypes, Ridge
from skancestry._kernels import as_matrix
from skancestry._solvers._error import misassigned
from skancestry._solvers.panel._families import Families
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense import _tridiagonal
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.dense._ridge import hold_out_by_cholesky
from skancestry._solvers.regression.dense._tridiagonal import hold_out_by_reduction
from skancestry.datasets import make_crosses, make_panel, make_study

EACH_KIND = ["Ridge", "PLS2", "FrequencyRegression", "KernelPLS", "MultinomialGLM", "MRCE"]


def kept(model, crosses):
    """The part of each population's true share that it is given."""
    truth = crosses.shares.to_numpy()
    return model.predict(crosses.genotypes).sum(axis=0) / truth.sum(axis=0)


def coverage(model, crosses):
    low, high = model.predict_interval(crosses.genotypes)
    truth = crosses.shares.to_numpy()
    return ((low <= truth + 1e-9) & (truth <= high + 1e-9))[truth > 0.02].mean()


@pytest.mark.parametrize("alpha", [0.0, 3.0, [0.5, 2.0, 8.0]])
@pytest.mark.parametrize("p", [4, 60])
def test_held_out_families_equal_weighted_refits(p, alpha):
    rng = np.random.default_rng(p)
    X, Y = rng.normal(size=(24, p)), np.eye(3)[np.arange(24) % 3]
    X[1] = X[0]
    codes, weights = np.repeat(np.arange(8), [9, 4, 4, 3, 1, 1, 1, 1]), rng.uniform(0.5, 3, 24)
    references = References(as_matrix(X), Y, Families(codes, np.ones(24)), weights)
    expected = np.empty_like(Y)
    for test in codes == np.arange(8)[:, None]:
        roots = np.sqrt(weights[~test, None])
        x, y = (values - np.average(values[~test], 0, weights[~test]) for values in (X, Y))
        for k, penalty in enumerate(np.broadcast_to(alpha, 3)):
            design = np.vstack([roots * x[~test], np.sqrt(penalty) * np.eye(p)])
            target = np.pad(roots[:, 0] * y[~test, k], (0, p))
            expected[test, k] = x[test] @ np.linalg.lstsq(design, target, 1e-10)[0]
    spectrum = PanelSpectrum.of_references(references)
    found = spectrum.held_out(references.targets, np.array(alpha))
    assert_allclose(found / np.sqrt(weights[:, None]), expected, atol=1e-7)
    if alpha == 3:
        residuals = spectrum.residuals(references.targets, alpha)
        assert_allclose(
            hold_out_by_cholesky(references, references.centered.gram(), alpha)[1],
            residuals,
            atol=1e-9,
        )
        dual, by_reduction = hold_out_by_reduction(references, alpha)
        assert_allclose(by_reduction, residuals, atol=1e-9)
        X = references.centered
        assert_allclose(X.t_dot(dual), X.t_dot(spectrum.dual(references.targets, alpha)), atol=1e-9)


def test_the_penalties_of_a_search_share_one_reduction(monkeypatch):
    panel, reductions, reduce = make_panel(4, 55, 600), [], _tridiagonal._reduce
    monkeypatch.setattr(_tridiagonal, "_reduce", lambda X: reductions.append(X) or reduce(X))
    for alpha, y in (1e-2, panel.labels), (1e3, panel.labels), (1e3, np.roll(panel.labels, 9)):
        theirs = linear_model.Ridge(alpha).fit(np.asarray(panel), y[:, None] == np.unique(y))
        assert_allclose(Ridge(alpha).fit(panel, y).coef_, theirs.coef_, atol=1e-10)
    assert len(reductions) == 1


@pytest.mark.parametrize("missing_rate", [0, 0.01])
def test_deferred_coefficients_change_no_prediction(missing_rate, tmp_path):
    panel = make_panel(4, 55, 1100)
    queries = make_panel(4, 3, 1100, missing_rate=missing_rate)
    model = Ridge(30).fit(panel, panel.labels)
    shares = model.predict(queries)
    assert ("coef_" in vars(model)) == (missing_rate > 0)
    # Weights make the fit compute its coefficients at once.
    eager = Ridge(30).fit(panel, panel.labels, np.ones(len(panel)))
    assert_allclose(shares, eager.predict(queries), atol=1e-7)
    skancestry.save_model(model, tmp_path / "ridge.model")
    for copy in skancestry.load_model(tmp_path / "ridge.model"), deepcopy(model):
        assert not hasattr(copy, "dual_form_")
        assert_allclose(copy.intercept_, eager.intercept_, atol=1e-10)
        assert_allclose(copy.predict(queries), shares, atol=1e-10)


def test_a_second_fit_drops_the_deferred_coefficients():
    panel = make_panel(4, 55, 600)
    model = Ridge()
    # The third panel is so small that its coefficients are computed at once.
    for alpha, size in (30, 220), (3, 210), (3, 180), (300, 220):
        X, y = panel[:size], panel.labels[:size]
        model.set_params(alpha=alpha).fit(X, y)
        theirs = linear_model.Ridge(alpha).fit(np.asarray(X), y[:, None] == np.unique(y))
        assert_allclose(model.coef_, theirs.coef_, atol=1e-10)


@pytest.fixture(scope="module")
def herd():
    return make_study(4, 32, 3000, n_crosses=66, family_size=8, full_sibs=True, fst=0.06)


@pytest.mark.parametrize("name", EACH_KIND)
def test_a_panel_of_litters_states_its_error_truly(name, herd):
    reference, crosses = herd
    model = getattr(skancestry, name)().fit(reference, reference.labels)
    error = 1 - model.score(crosses.genotypes, crosses.shares)
    assert coverage(model, crosses) > 0.88
    assert 0.5 < model.expected_error_ / error < 2
    assert f"Expect about {model.expected_error_:.1%}" in model.summary()


def test_holding_out_single_sibs_would_be_confidently_wrong(herd):
    reference, crosses = herd
    found, given, single = (
        Ridge().fit(reference, reference.labels, groups=groups)
        for groups in (None, np.arange(128) // 8, np.arange(128))
    )
    scores = [model.score(crosses.genotypes, crosses.shares) for model in (found, given, single)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert scores[2] < scores[0] - 0.02
    assert coverage(single, crosses) < 0.8


@pytest.mark.parametrize("family_size", [[8, 1, 1, 1], [24, 1, 1, 1], 24], ids=str)
def test_a_population_of_litters_keeps_its_share(family_size):
    reference, crosses = make_study(
        4, 24, 4000, n_crosses=88, family_size=family_size, full_sibs=True
    )
    model = Ridge().fit(reference, reference.labels)
    assert kept(model, crosses)[0] == pytest.approx(1, abs=0.15)
    assert np.median(model.predict(crosses.genotypes)[crosses.shares == 1]) > 0.85
    assert coverage(model, crosses) > 0.88


@pytest.mark.parametrize("name", EACH_KIND)
def test_populations_on_a_smaller_chip_keep_their_share(name):
    reference, crosses = make_study(4, 15, 3000, n_crosses=44)
    calls, shared = np.asarray(reference), np.arange(3000) % 4 == 0
    calls[np.ix_(np.isin(reference.labels, ["breed1", "breed3"]), ~shared)] = np.nan
    merged, alone = (
        getattr(skancestry, name)().fit(X, reference.labels)
        for X in (Genotypes(calls, variants=reference.variants), reference[:, shared])
    )
    assert kept(merged, crosses).min() > kept(alone, crosses).min() - 0.03
    scores = [model.score(crosses.genotypes, crosses.shares) for model in (merged, alone)]
    assert scores[0] > scores[1] - 0.01
    assert "the 750 SNPs" in merged.summary()
    assert not merged.has_enough_calls(crosses.genotypes[:1, ~shared]).any()


@pytest.mark.parametrize("gaps", ["scattered", "a third on a small chip"])
def test_gaps_in_the_references_do_not_stretch_the_shares(gaps):
    reference, crosses = make_study(4, 21, 6000, n_crosses=88)
    calls = np.asarray(reference)
    if gaps == "scattered":
        calls[np.random.default_rng(0).random(calls.shape) < 0.4] = np.nan
    else:
        calls[::3, np.arange(6000) % 8 > 0] = np.nan
    model = Ridge().fit(calls, reference.labels)
    truth, shares = crosses.shares.to_numpy(), model.predict(crosses.genotypes)
    assert model.shared_snps_ is None
    assert 0.88 < np.polyfit(truth.ravel(), shares.ravel(), 1)[0] < 1.02
    small_chip = Ridge().fit(reference[:, ::8], reference.labels)
    assert 1 - misassigned(truth, shares).mean() > small_chip.score(crosses.genotypes, truth)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("n_lines", [2, 5])
@pytest.mark.parametrize("name", ["Ridge", "PLS2", "FrequencyRegression"])
def test_inbred_founders_are_not_stretched(name, n_lines, copies):
    founders = make_panel(n_lines, 1, 4000, inbreeding=1, phased=True)
    crosses = make_crosses(founders, 44, pedigrees=["AAAB", "ABAB", "ABCD", "AAAAAAAB"])
    reference = founders[np.repeat(np.arange(n_lines), copies)]
    model = getattr(skancestry, name)().fit(reference, reference.labels)
    truth, shares = crosses.shares.to_numpy(), model.predict(crosses.genotypes)
    assert np.polyfit(truth.ravel(), shares.ravel(), 1)[0] == pytest.approx(1, abs=0.03)
    assert misassigned(truth, shares).mean() < 0.03
    assert coverage(model, crosses) > 0.88


@pytest.mark.parametrize("sizes", [[1, 20, 20, 20], 1], ids=str)
def test_a_single_outbred_reference_keeps_its_share(sizes):
    reference, crosses = make_study(4, sizes, 6000, n_crosses=88, fst=0.25)
    model = Ridge().fit(reference, reference.labels)
    truth, shares = crosses.shares.to_numpy(), model.predict(crosses.genotypes)
    assert np.polyfit(truth[:, 0], shares[:, 0], 1)[0] == pytest.approx(1, abs=0.2)
    assert np.isnan(model.expected_error_) == (sizes == 1)
