from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skancestry import Genotypes, Ridge, load_model, save_model
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import PackedMatrix, as_matrix
from skancestry.datasets import make_panel
from skancestry.feature_selection import (
    FstSelector,
    LDPruner,
    PanelSelector,
    QualityFilter,
    SNPMerger,
    SpacingSelector,
    VIFPruner,
)

SELECTORS = [
    FstSelector(n_snps=300),
    FstSelector(n_snps=300, balanced=True),
    PanelSelector(n_snps=300),
    SpacingSelector(n_snps=300),
    QualityFilter(min_maf=0.2),
    LDPruner(max_r2=0.2),
    VIFPruner(max_vif=2),
    SNPMerger(max_r2=0.3),
]


class AnyNumbers:
    """The common checks feed real numbers of any size."""

    def _select(self, X, y):
        return super()._select(as_matrix(1 + np.tanh(X.to_array() / 100)), y)


class CheckedFst(AnyNumbers, FstSelector):
    pass


class CheckedPanel(AnyNumbers, PanelSelector):
    pass


class CheckedQuality(AnyNumbers, QualityFilter):
    pass


@parametrize_with_checks(
    [
        CheckedFst(n_snps=2, balanced=True),
        CheckedPanel(n_snps=2),
        CheckedQuality(min_call_rate=0),
        SpacingSelector(n_snps=2),
        LDPruner(),
        VIFPruner(),
        SNPMerger(),
    ]
)
def test_common_checks(estimator, check):
    check(estimator)


def shuffled_and_swapped(genotypes):
    rng = np.random.default_rng(0)
    other = genotypes[:, rng.permutation(genotypes.shape[1])]
    swap = rng.random(other.shape[1]) < 0.3
    variants = other.variants.copy()
    variants.loc[swap, ["counted", "other"]] = variants.loc[swap, ["other", "counted"]].to_numpy()
    return Genotypes(np.where(swap, 2 - np.asarray(other), other), variants=variants)


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_a_saved_pipeline_matches_variants_under_set_output(selector, study, tmp_path):
    reference, crosses = study
    pipeline = make_pipeline(clone(selector), Ridge()).set_output(transform="pandas")
    expected = pipeline.fit(reference, reference.labels).transform(crosses.genotypes)
    assert list(expected.columns) == list(crosses.shares.columns)
    assert pipeline.score(crosses.genotypes, crosses.shares) > 0.75
    save_model(pipeline, tmp_path / "model")
    found = load_model(tmp_path / "model").predict(shuffled_and_swapped(crosses.genotypes))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("selector", SELECTORS[:-1], ids=repr)
def test_genotypes_stay_packed_with_their_variants(selector):
    panel = make_panel(3, 12, 500, n_chromosomes=2, missing_rate=0.02, phased=True)
    selector = clone(selector).set_output(transform="pandas")
    kept = selector.fit_transform(panel, panel.labels)
    columns = selector.get_support(indices=True)
    assert 0 < len(columns) < 500
    assert isinstance(kept.matrix, PackedMatrix)
    np.testing.assert_array_equal(kept.haplotypes(), panel.haplotypes()[:, :, columns])
    assert list(kept.variants["id"]) == list(selector.get_feature_names_out())
    assert list(kept.variants["id"]) == list(panel.variants["id"][columns])


def test_a_query_of_just_the_kept_snps_is_enough(study):
    reference, crosses = study
    selector = FstSelector(n_snps=12).fit(reference, reference.labels)
    small = crosses.genotypes[:, selector.get_support()]
    np.testing.assert_array_equal(selector.transform(shuffled_and_swapped(small)), small)
    with pytest.raises(ValueError, match="Too few SNPs are shared"):
        selector.transform(crosses.genotypes[:, ~selector.get_support()][:, :100])


def test_fst_is_one_minus_the_ratio_of_heterozygosities():
    panel = make_panel(3, [4, 9, 6], 40, missing_rate=0.1, phased=True)
    alleles, labels = panel.haplotypes(), panel.labels.copy()
    alleles[:4, :, 0], labels[-1] = -1, None
    expected = []
    for snp in range(40):
        pools = [alleles[labels == f"breed{k}", :, snp].ravel() for k in (1, 2, 3)]
        pools = [pool[pool >= 0] for pool in pools if (pool >= 0).any()]
        within = np.mean([np.mean([a != b for a, b in combinations(p, 2)]) for p in pools])
        between = np.mean([np.mean(a[:, None] != b) for a, b in combinations(pools, 2)])
        expected.append(1 - within / between if between else 0)
    X = Genotypes.from_haplotypes(alleles)
    selector = FstSelector(n_snps=5).fit(X, labels)
    np.testing.assert_allclose(selector.fst_, expected, atol=1e-5)
    assert set(selector.get_support(indices=True)) == set(np.argsort(expected)[-5:])
    passing = FstSelector(threshold=0.1).fit(X, labels).get_support()
    np.testing.assert_array_equal(passing, np.array(expected) >= 0.1)


def test_balance_serves_sisters_and_is_not_held_up_by_twins():
    # Population 0 differs at the first 300 SNPs, 1 at the next 100, and 2 and 3 nowhere.
    frequencies = np.full((4, 2000), 0.1)
    frequencies[0, :300], frequencies[1, 300:400] = 0.95, 0.5
    labels = np.repeat(range(4), 40)
    X = np.random.default_rng(0).binomial(2, frequencies[labels])
    plain = FstSelector(n_snps=200).fit(X, labels).get_support()
    balanced = FstSelector(n_snps=200, balanced=True).fit(X, labels).get_support()
    assert plain[:300].sum() == balanced.sum() == 200
    assert balanced[300:400].sum() >= 40
    assert balanced[:300].sum() >= 30


def test_spacing_follows_the_map_not_the_columns():
    cm = np.r_[np.linspace(0.01, 10, 300), np.arange(11, 101), np.arange(1, 101), np.zeros(5)]
    chromosomes = np.repeat(["1", "2", "0"], [390, 100, 5])
    variants = make_variants(495, chromosome=chromosomes, position=(cm * 1e6).astype(int))
    X = Genotypes(np.zeros((1, 495)), variants=variants)[:, ::-1]
    kept = SpacingSelector(n_snps=20).fit_transform(X).variants
    for _, places in kept.groupby("chromosome")["cm"]:
        np.testing.assert_allclose(np.sort(places), np.arange(5, 100, 10), atol=1)
    assert SpacingSelector(n_snps=492).fit(X).get_support()[:5].sum() == 2


@given(st.lists(st.integers(0, 30), min_size=1, max_size=30), st.integers(1, 32))
def test_spacing_keeps_as_many_as_asked(positions, n_snps):
    variants = make_variants(len(positions), chromosome="1", position=positions)
    X = Genotypes(np.zeros((1, len(positions))), variants=variants)
    assert SpacingSelector(n_snps=n_snps).fit(X).support_.sum() == min(n_snps, len(positions))


def test_quality_bounds_are_inclusive():
    X = np.full((10, 5), 2.0)
    X[:2, 0], X[0, 1], X[:, 2], X[:, 3] = 1, 1, 1, 1
    X[0, 2], X[:2, 3] = np.nan, np.nan
    assert QualityFilter(min_maf=0.1).fit(X).support_.tolist() == [1, 0, 1, 0, 0]
    assert QualityFilter().fit(X).support_.tolist() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("window", [1, 7, 300])
def test_ld_pruning_agrees_with_a_plain_loop(window):
    panel = make_panel(2, 20, 800, n_chromosomes=2)
    frame = pd.DataFrame(np.asarray(panel))
    r2 = (frame - frame.groupby(panel.labels).transform("mean")).corr().to_numpy() ** 2
    kept = []
    for snp in range(800):
        near = [k for k in kept[-window:] if snp - k <= window and k // 400 == snp // 400]
        if not (r2[snp, near] > 0.21).any():
            kept.append(snp)
    assert len(kept) < 780
    order = np.random.default_rng(0).permutation(800)
    pruner = LDPruner(max_r2=0.21, window=window).fit(panel[:, order], panel.labels)
    assert sorted(order[pruner.get_support()]) == kept


@pytest.mark.parametrize("pruner", [LDPruner(), VIFPruner()], ids=repr)
def test_labels_spare_snps_that_only_tell_the_same_populations_apart(pruner):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], 100)
    X = rng.binomial(2, np.array([[0.03], [0.97]])[labels], (200, 20)).astype(float)
    X[:, :2] = 2 * labels[:, None]
    X[::5] = np.where(np.arange(20) % 2, np.nan, X[::5])
    assert clone(pruner).fit(X, labels).support_.all()
    assert clone(pruner).fit(X).support_.sum() < 5


def regression_vifs(X):
    X = X - X.mean(axis=0)
    fits = [np.linalg.lstsq(np.delete(X, j, 1), X[:, j])[1][0] for j in range(X.shape[1])]
    return (X**2).sum(axis=0) / fits


def test_vif_pruning_agrees_with_regressions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 12)) + 0.3 * rng.normal(size=(80, 12))
    kept = list(range(12))
    while (factors := regression_vifs(X[:, kept])).max() > 5:
        kept.pop(factors.argmax())
    pruner = VIFPruner().fit(X)
    np.testing.assert_allclose(pruner.vif_, regression_vifs(X), rtol=1e-5)
    assert pruner.get_support(indices=True).tolist() == kept


def test_vif_finds_copies_across_windows_and_spares_a_small_panel():
    X = np.random.default_rng(0).binomial(2, 0.5, (41, 100))
    X[:, 21] = X[:, 18]
    pruner = VIFPruner(max_vif=20).fit(X)
    assert pruner.window_ == 20
    assert np.flatnonzero(~pruner.support_).tolist() in ([18], [21])


def test_merging_averages_groups_and_leaves_the_rest():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (200, 4)).astype(float)
    X[:, 2] = 2 - X[:, 0]
    merger = SNPMerger().fit(X)
    assert merger.leaders_.tolist() == [0, 1, 0, 3]
    query = [[1, 0, 0, 2], [np.nan, np.nan, 2, 1], [np.nan, 1, np.nan, 0]]
    expected = [[1.5, 0, 2], [0, np.nan, 1], [np.nan, 1, 0]]
    np.testing.assert_array_equal(merger.transform(query), expected)


@pytest.mark.parametrize(
    ("selector", "X", "y", "message"),
    [
        (FstSelector(), [[0], [2]], None, "requires y to be passed"),
        (FstSelector(), [[0], [2]], ["a", None], "one population only"),
        (FstSelector(), [[0], [2]], ["a"], "inconsistent numbers of samples: 2 and 1"),
        (FstSelector(), [[-0.5], [2]], ["a", "b"], "FstSelector needs allele dosages"),
        (FstSelector(threshold=0.5), [[0], [0]], ["a", "b"], "No SNP reaches an Fst of 0.5"),
        (QualityFilter(), [[0], [0]], None, "1 of 1 SNPs reach min_call_rate and 0 vary"),
        (QualityFilter(), [[0.5], [7]], None, "QualityFilter needs allele dosages"),
        (LDPruner(), [[0], [2]], [None, None], "labels no sample"),
        (LDPruner(), [[-9], [2]], None, "looks like a code for missing calls"),
        (VIFPruner(window=10**6), [[0], [2]], None, "'window' parameter"),
    ],
)
def test_bad_input_is_refused(selector, X, y, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(X, y)
