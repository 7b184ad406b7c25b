import numpy as np
import pytest

from skancestry import Admixture, Genotypes
from skancestry._solvers._targets import encode_targets
from skancestry._solvers.panel._families import Families
from skancestry.datasets import make_panel
from skancestry.feature_selection import FstSelector, PanelSelector
from skancestry.feature_selection._nested import nested_errors
from skancestry.feature_selection._separation import _gains

LABELS = np.repeat(["far", "sister1", "sister2"], 40)


def calls_of(frequencies):
    return np.random.default_rng(0).binomial(2, np.repeat(frequencies, 40, axis=0)).astype(float)


def test_the_gain_is_the_slope_of_the_summed_errors():
    rng = np.random.default_rng(0)
    scaled, separation = rng.normal(size=(4, 6)), rng.uniform(5, 50, (4, 4))
    separation += separation.T
    step = 1e-6 * (scaled.T[:, :, None] - scaled.T[:, None]) ** 2
    fall = (separation**-0.5 - (separation + step) ** -0.5).sum(axis=(1, 2)) / 1e-6
    np.testing.assert_allclose(_gains(scaled, separation), fall, rtol=1e-3)


def test_close_populations_get_snps_where_fst_gives_them_none():
    # The first hundred SNPs set the far population apart, and the others the two sisters.
    X = calls_of(np.repeat([[0.05, 0.5], [0.95, 0.25], [0.95, 0.75]], 100, axis=1))
    assert not FstSelector(n_snps=40).fit(X, LABELS).support_[100:].any()
    assert 10 < PanelSelector(n_snps=40).fit(X, LABELS).support_[100:].sum() < 36


def test_copies_and_uncalled_snps_come_last():
    X = calls_of(np.repeat([[0.1], [0.5], [0.9]], 20, axis=1))
    X = np.hstack([X, X[:, :10], np.full((120, 1), np.nan)])
    ranking = PanelSelector(n_snps=100).fit(X, LABELS).ranking_
    assert sorted(ranking[:20] % 20) == list(range(20))
    assert sorted(ranking) == list(range(31))
    assert ranking[-1] == 30


def test_one_stretch_of_the_map_does_not_take_the_panel():
    variants = make_panel(2, 2, 200, n_chromosomes=1).variants
    # Half of the SNPs crowd into 1 cM, and they differ a little more than the others.
    cm = np.append(np.linspace(0.01, 1, 100), np.linspace(10, 200, 100))
    variants = variants.assign(cm=cm, position=(1e6 * cm).astype(int))
    X = calls_of(np.repeat([[0.1, 0.15], [0.5, 0.5], [0.9, 0.85]], 100, axis=1))
    selector = PanelSelector(n_snps=10)
    assert selector.fit(X, LABELS).support_[:100].sum() > 5
    assert selector.fit(Genotypes(X, variants=variants), LABELS).support_[:100].sum() == 4


def test_snps_that_differ_by_chance_are_not_credited():
    panel = make_panel(1, 60, 2000)
    labels = np.tile(["a", "b"], 30)
    selector, Y = FstSelector(n_snps=50), encode_targets(labels).shares
    chosen = selector.fit(panel, labels).transform(panel)
    assert Admixture().fit(chosen, labels).score(chosen, labels) > 0.7
    errors = nested_errors(selector, Admixture(), panel, Y, Families.unrelated(60), lambda *_: None)
    assert errors["purebreds"] == pytest.approx(0.5, abs=0.15)
