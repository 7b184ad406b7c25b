"""After SNPs are chosen by the labels, the correction and the stated error still hold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skancestry import Admixture, Genotypes, Ridge
from skancestry._estimators._selected_panel import groups_before_selection
from skancestry.datasets import make_panel, make_study
from skancestry.feature_selection import FstSelector, LDPruner, QualityFilter, SpacingSelector
from skancestry.model_selection import find_families


@pytest.fixture(scope="module")
def close_breeds():
    """Few references of close breeds, in which the best of many SNPs owe much to chance."""
    pedigrees = ["AAAAAAAA", "AAAABBBB", "AAAABBCC", "AAAAAABB"]
    return make_study(4, 16, 12_000, n_crosses=120, pedigrees=pedigrees, fst=0.05, block_cm=0.2)


@pytest.mark.parametrize(("cls", "is_pruned"), [(Ridge, False), (Ridge, True), (Admixture, False)])
def test_the_stated_error_and_the_intervals_hold(close_breeds, cls, is_pruned):
    reference, crosses = close_breeds
    X, queries, truth = reference, crosses.genotypes, crosses.shares.to_numpy()
    selectors = make_pipeline(FstSelector(n_snps=150), *[LDPruner()] * is_pruned)
    chosen = selectors.fit_transform(X, reference.labels)
    model, queries = cls().fit(chosen, reference.labels), selectors.transform(queries)
    naive = cls().fit(selectors.transform(X), reference.labels)
    error = 1 - model.score(queries, truth)
    assert naive.expected_error_ < 0.8 * error < model.expected_error_ < 1.4 * error
    low, high = model.predict_interval(queries)
    assert ((low <= truth) & (truth <= high))[truth > 0.02].mean() > 0.9


def test_the_correction_gives_purebreds_their_share_again(close_breeds):
    reference, crosses = close_breeds
    model = make_pipeline(QualityFilter(), FstSelector(n_snps=150), Ridge())
    model.fit(reference, reference.labels)
    naive = Ridge().fit(model[:-1].transform(reference), reference.labels)
    pure = crosses.genotypes[::4]
    is_own = crosses.shares.to_numpy()[::4] == 1
    assert naive.predict(model[:-1].transform(pure))[is_own].mean() < 0.75
    assert model.predict(pure)[is_own].mean() > 0.85
    # The pipeline keeps no copy of the panel.
    assert len(pickle.dumps(model[-1])) < 1.1 * len(pickle.dumps(naive))


@pytest.mark.parametrize("seed", range(3))
def test_cross_fitting_never_narrows_the_intervals(seed):
    reference, _ = make_study(4, 24, 2000, n_crosses=1, fst=0.05, family_size=6, random_state=seed)
    selector = FstSelector(n_snps=1500)
    model = Admixture().fit(selector.fit_transform(reference, reference.labels), reference.labels)
    groups = find_families(reference, reference.labels)
    naive = Admixture().fit(selector.transform(reference), reference.labels, groups=groups)
    assert (model.validation_.interval_sd >= naive.validation_.interval_sd).all()


@pytest.mark.parametrize("cls", [Ridge, Admixture])
def test_half_sibs_that_the_kept_snps_do_not_show_are_still_held_out(cls):
    reference, _ = make_study(4, 30, 6000, n_crosses=1, fst=0.05, family_size=10)
    y = np.where(np.arange(120) == 7, None, reference.labels)
    selector, model = make_pipeline(SpacingSelector(n_snps=150), cls()).fit(reference, y)
    kept = selector.transform(reference)
    told = cls().fit(kept, y, groups=np.arange(120) // 10)
    assert model.expected_error_ == pytest.approx(told.expected_error_)
    assert cls().fit(kept, y).expected_error_ < 0.9 * told.expected_error_


def test_the_replication_is_what_new_purebreds_show(close_breeds):
    reference, crosses = close_breeds
    selector = FstSelector(n_snps=150)
    chosen = selector.fit_transform(reference, reference.labels)
    means = pd.DataFrame(np.asarray(chosen)).groupby(reference.labels).mean()
    expected = crosses.shares[::4] @ (means - means.mean())
    shown = np.asarray(selector.transform(crosses.genotypes[::4])) - means.mean().to_numpy()
    slope = np.vdot(shown, expected) / np.vdot(expected, expected)
    assert slope < 0.75
    assert chosen.selection.replication == pytest.approx(slope, abs=0.08)
    assert SpacingSelector().fit_transform(reference, reference.labels).selection.replication == 1


@pytest.mark.parametrize("form", ["genotypes", "array", "frame"])
@pytest.mark.parametrize("cls", [Ridge, Admixture])
def test_a_cached_pipeline_is_the_uncached_one(study, tmp_path, cls, form):
    reference, crosses = study
    convert = (lambda X: X) if form == "genotypes" else np.asarray
    X, queries = convert(reference), convert(crosses.genotypes)

    def fitted(memory):
        model = make_pipeline(FstSelector(n_snps=60), cls(), memory=memory)
        model.set_output(transform="pandas" if form == "frame" else "default")
        return model.fit(X, reference.labels)

    plain, _, from_cache = fitted(None), fitted(str(tmp_path)), fitted(str(tmp_path))
    assert len(list(tmp_path.rglob("output.pkl"))) == 1
    assert_array_equal(from_cache.predict(queries), plain.predict(queries))
    assert from_cache[-1].expected_errors_ == plain[-1].expected_errors_
    kept = plain[:-1].transform(queries)
    assert_array_equal(from_cache[-1].predict_interval(kept), plain[-1].predict_interval(kept))


def test_the_output_holds_only_the_selected_snps(close_breeds):
    reference, selector = close_breeds[0], FstSelector(n_snps=100)
    chosen = selector.fit_transform(reference, reference.labels)
    alone = Genotypes(
        np.asarray(chosen), samples=chosen.samples, variants=chosen.variants, labels=chosen.labels
    )
    assert len(pickle.dumps(chosen)) < len(pickle.dumps(alone)) + 1000
    assert type(selector.fit_transform(np.asarray(reference), reference.labels)) is np.ndarray


def test_the_note_follows_the_rows_and_yields_to_named_groups():
    reference = make_panel(2, 9, 3000, family_size=3, full_sibs=True)
    chosen = SpacingSelector(n_snps=50).fit_transform(reference, reference.labels)
    assert_array_equal(chosen.selection.families, np.arange(18) // 3)
    some = chosen[[0, 1, 2, 3, 4, 6], :20]
    groups = groups_before_selection(some, ["a", None, "b", None, None, "a"])
    assert_array_equal(pd.factorize(groups)[0], [0, 0, 1, 2, 2, 0])


@pytest.mark.parametrize("y", [None, np.linspace(0, 1, 60)])
def test_a_target_that_is_no_ancestry_leaves_no_note(study, y):
    assert SpacingSelector(n_snps=50).fit_transform(study[0], y).selection is None
