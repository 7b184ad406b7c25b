"""A cohort improves the default, and does not fool it."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from poor_samples import with_wrong_calls

from skancestry import AutoAncestry, Genotypes, LinkageHMM, load_model, save_model
from skancestry._solvers.cohort import _adaptation
from skancestry._solvers.cohort._donors import _followed, with_donors
from skancestry._solvers.cohort._frequencies import Alleles
from skancestry._solvers.cohort._lessons import Lesson
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry.datasets import make_crosses, make_panel

N_REFERENCES = 5
KNOWN = ["breed1", "breed2", "breed3"]


def rows_of(panel, breeds, members):
    return np.concatenate([np.flatnonzero(panel.labels == breed)[members] for breed in breeds])


def stacked(template, *parts):
    return Genotypes(np.vstack([np.asarray(p, float) for p in parts]), variants=template.variants)


@pytest.fixture(scope="module")
def panel():
    return make_panel(4, 60, 1200, n_chromosomes=8, fst=0.15, relatedness=0.0, phased=True)


@pytest.fixture(scope="module")
def references(panel):
    return panel[rows_of(panel, KNOWN, slice(N_REFERENCES))]


@pytest.fixture(scope="module")
def model(references):
    return LinkageHMM().fit(references, references.labels)


@pytest.fixture(scope="module")
def crosses(panel):
    founders = panel[rows_of(panel, KNOWN, slice(N_REFERENCES, None))]
    return make_crosses(founders, 90, pedigrees=["AAAAAAAA", "AABBCCDD", "old10", "old30"])


@pytest.fixture(scope="module")
def adapted(model, crosses):
    return model.adapt(crosses.genotypes)


def test_a_cohort_lowers_its_own_error(model, adapted, crosses):
    alone, jointly = (1 - m.score(crosses.genotypes, crosses.shares) for m in (model, adapted))
    assert jointly < 0.95 * alone


def test_the_frequencies_come_nearer_to_the_breeds_own(panel, model, adapted):
    dosages = np.asarray(panel)[:, model._windows().snps]
    true = np.array([dosages[panel.labels == breed].mean(axis=0) / 2 for breed in KNOWN])
    before, after = (np.mean((m.model_.frequencies - true) ** 2) for m in (model, adapted))
    assert after < 0.6 * before


def test_a_sample_and_its_duplicate_are_read_by_a_model_that_neither_taught(panel, model):
    """The sample alone carries some alleles, so any model that it taught shows them."""
    herd = np.asarray(panel[rows_of(panel, ["breed1"], slice(N_REFERENCES, 35))], float)
    order, start = model._windows().snps, model.model_.frequencies[0]
    private = np.flatnonzero((herd[:, order] == 0).all(axis=0) & (start < 0.2))[:20]
    herd[0, order[private]] = 1
    duplicate = np.where(np.arange(herd.shape[1]) % 5 == 0, np.nan, herd[0])
    folds = model.adapt(stacked(panel, herd, duplicate)).folds_
    assert len(folds.of_teachers) == len(herd)

    calls = np.nan_to_num([herd[0], duplicate], nan=-1).astype(np.int8)[:, order]
    own, of_duplicate = (folds.of(Sample(row)) for row in calls)
    assert own == of_duplicate
    learned = np.array([each.frequencies[0, private].mean() for each in folds.models])
    assert np.all(np.delete(learned, own) > learned[own] + 0.01)


def test_an_unknown_breed_stays_unknown_and_teaches_no_alleles(panel, model):
    strangers = panel[rows_of(panel, ["breed4"], slice(30))]
    adapted = model.adapt(strangers)
    assert np.array_equal(adapted.model_.frequencies, model.model_.frequencies)
    assert adapted.assess(strangers[:8], None).unexplained_share.min() > 0.9


def test_bad_samples_teach_nothing(panel, model):
    failed = with_wrong_calls(np.asarray(panel[:6]), 1.0)
    adapted = model.adapt(stacked(panel, failed, np.full(panel.shape[1], np.nan)))
    assert adapted.model_ is model.model_


def test_too_few_teachers_leave_no_trace_in_the_alleles(panel, model):
    adapted = model.adapt(panel[rows_of(panel, ["breed1"], slice(10, 13))]).model_
    assert np.array_equal(adapted.frequencies, model.model_.frequencies)
    assert not adapted.donors or np.array_equal(adapted.donors.sizes, model.model_.donors.sizes)


def test_a_saved_model_holds_what_all_have_taught_and_no_teachers_calls(adapted, crosses, tmp_path):
    save_model(adapted, tmp_path / "adapted.model")
    opened, whole = load_model(tmp_path / "adapted.model"), copy(adapted)
    assert not hasattr(opened, "folds_")
    whole.folds_ = None
    assert np.array_equal(
        opened.predict(crosses.genotypes[:3]), whole.predict(crosses.genotypes[:3])
    )


def test_no_new_donor_is_a_teachers_chromosome(model):
    windows, rng = model._windows(), np.random.default_rng(0)
    old = DonorPanel.pack(rng.random((3, 20, 1200)) < 0.5)
    start = replace(model.model_, donors=old, copied_snps=np.ones(1200, bool))
    haplotypes = rng.random((20, 2, 1200)) < 0.5
    origins = np.zeros(len(windows.gaps), int)
    lessons = [lesson(None, haplotypes=pair, origins=origins) for pair in haplotypes]
    donors = with_donors(start, windows, lessons, rng).donors
    assert donors.sizes.tolist() == [60, 20, 20]
    stored, taught = donors.alleles(0), haplotypes.reshape(40, -1)
    assert np.array_equal(stored.sum(axis=0), old.alleles(0).sum(axis=0) + taught.sum(axis=0))
    is_whole = (stored[:, None] == taught).reshape(60, 40, 8, -1).all(axis=3)
    assert not is_whole.any()


def test_a_new_donor_follows_one_teacher_while_its_tract_lasts():
    is_own = np.array([[0, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1, 0, 1, 1, 0]], bool)
    assert _followed(is_own, 2).tolist() == [[1, 1, 1, 1, -1], [2, 0, 0, 2, -1]]


def lesson(calls, shares=None, **more):
    shares = np.float32([shares or [1, 0]])
    return Lesson(
        calls=calls,
        hypotheses=None,
        populations=np.arange(2),
        shares=shares,
        has_true_calls=True,
        **more,
    )


@pytest.fixture
def herd():
    """Purebreds whose frequencies have drifted by 0.05 from those that a model starts with."""
    rng = np.random.default_rng(0)
    start = rng.uniform(0.2, 0.8, (2, 4000)).astype(np.float32)
    true = rng.beta(19 * start[0], 19 * (1 - start[0]))
    calls = rng.binomial(2, true, (200, 4000)).astype(np.int8)
    return Alleles([lesson(row) for row in calls], start, np.array([0, 4000]))


@pytest.mark.parametrize("step", [1, 4])
def test_the_drift_is_measured_on_a_smaller_chip_too(herd, step):
    calls = np.where(np.arange(4000) % step, np.int8(-1), herd.calls)
    alleles = Alleles([lesson(row) for row in calls], herd.start, herd.bounds)
    assert alleles.drifts(np.ones(200), np.arange(200) % 5)[0] == pytest.approx(0.05, rel=0.15)


def test_purebreds_give_the_beta_posteriors_mean(herd):
    found = herd.frequencies(1.0 * (np.arange(200) < 10), np.full(2, 0.05))
    assert np.allclose(found[0], (20 * herd.start[0] + herd.calls[:10].sum(axis=0)) / 40, atol=1e-4)
    assert np.array_equal(found[1], herd.start[1])


def test_the_references_keep_a_quarter_against_a_large_herd(herd):
    found = herd.frequencies(np.ones(200), np.full(2, 0.05))[0]
    assert np.allclose(found, herd.start[0] / 4 + 3 / 4 * herd.calls.mean(axis=0) / 2, atol=1e-4)


def test_a_large_cohort_teaches_through_a_bounded_sample():
    rows = _adaptation.choose_teachers(20_000, 50_000, seed=0)
    assert len(np.unique(rows)) == 600 and rows[0] < 1000 and rows[-1] > 19_000
    assert len(_adaptation.choose_teachers(20_000, 1_000_000, seed=0)) == 100


def test_fit_learns_from_rows_without_a_label(references, crosses):
    X = stacked(references, references, crosses.genotypes[:12], np.full(1200, np.nan))
    fitted = AutoAncestry().fit(X, [*references.labels, *[None] * 13])
    labelled, unlabelled, blank = np.split(fitted.transduction_, [len(references), -1])
    assert np.array_equal(fitted.classes_[labelled.argmax(axis=1)], references.labels)
    assert np.abs(unlabelled - crosses.shares[:12]).sum(axis=1).mean() / 2 < 0.12
    assert np.isnan(blank).all()
    assert fitted.estimators_[0].model_.expectations is not None
