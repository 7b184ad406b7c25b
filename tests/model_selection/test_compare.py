import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skancestry import Genotypes, Ridge
from skancestry._kernels import PackedMatrix
from skancestry._solvers._simplex import project
from skancestry.datasets import make_panel, make_study
from skancestry.model_selection import CrossbredScorer, PopulationKFold, compare
from skancestry.model_selection._founders import Founders


class Bold(Ridge):
    """Ridge, with the differences between its shares multiplied."""

    def __init__(self, factor=1):
        super().__init__()
        self.factor = factor

    def predict(self, X):
        return project(self.factor * super().predict(X))


class Counter(DummyClassifier):
    """Reads shares off SNPs that are each fixed in one population and absent from the rest."""

    def __init__(self, chromosomes=None, positions=None):
        super().__init__()
        self.chromosomes, self.positions = chromosomes, positions

    def predict(self, X):
        counts = np.asarray(X).reshape(len(X), -1, len(self.classes_)).sum(axis=1)
        return counts / counts.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def panel():
    return make_panel(8, 10, 1000, n_chromosomes=10, phased=True)


def test_purebreds_reward_overconfidence_and_crosses_do_not(panel):
    def choice(scoring):
        search = GridSearchCV(Bold(), {"factor": [0.7, 1, 5]}, scoring=scoring, cv=2, refit=False)
        return search.fit(panel, panel.labels).best_params_["factor"]

    assert choice(None) == 5
    assert choice(CrossbredScorer(n_crosses=36)) == 1


def test_scorer_repeats_and_takes_any_metric(panel):
    model, held_out = Ridge().fit(panel[::2], panel.labels[::2]), panel[1::2]

    def score(*scoring):
        return CrossbredScorer(*scoring, n_crosses=24)(model, held_out, held_out.labels)

    assert score() == pytest.approx(1 + score("neg_misassigned_share"))
    assert score("median_grandparent") < 0.3 < score("median_parent") < score("median_purebred")


@pytest.mark.parametrize("form", ["frame", "scaled", "shares"])
def test_scorer_takes_any_form_of_panel(panel, form):
    X, y = np.asarray(panel), panel.labels
    model = Ridge()
    if form == "frame":
        X = pd.DataFrame(X, columns=panel.variants["id"])
        model = make_pipeline(StandardScaler(), Ridge())
    elif form == "scaled":
        X = StandardScaler().fit_transform(X)
    else:
        y = pd.get_dummies(y).to_numpy(float)
    scorer = CrossbredScorer(n_crosses=24)
    assert cross_val_score(model, X, y, cv=PopulationKFold(2), scoring=scorer).min() > 0.75


def test_compare_predicts_the_error_on_new_crosses():
    reference, crosses = make_study(8, 15, 1000, n_crosses=110, n_chromosomes=10)
    models = {"bold": Bold(3), "timid": Bold(0.6), "right": Bold(1)}
    calls = []
    found = compare(
        models, reference, reference.labels, n_crosses=24, progress=lambda *a: calls.append(a)
    )
    assert calls == [(done, 15) for done in range(1, 16)]
    assert found.best == "right"
    assert found.table["error"].is_monotonic_increasing
    error = 1 - Ridge().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares)
    assert found.table.loc["right", "error"] == pytest.approx(error, abs=0.03)
    assert 0.001 < found.table.loc["right", "standard_error"] < 0.02
    assert found.table.loc["timid", "bias_purebred"] < -0.3
    assert found.table.loc["timid", "bias_none"] > 0.03
    assert found.confused_pairs.empty


def test_an_exact_model_has_no_error_bias_or_confusion():
    labels = np.repeat(np.arange(8), 4)
    X = np.tile(2 * np.eye(8)[labels], 50)
    # One place for each set of eight SNPs, so that they are inherited together.
    counter = Counter(np.repeat(np.arange(1, 51), 8), np.ones(400))
    found = compare([counter], X, labels, cv=2, n_crosses=12)
    np.testing.assert_allclose(found.table.drop(columns="seconds"), 0, atol=1e-12)
    np.testing.assert_allclose(found.confusion, np.eye(8), atol=1e-12)


def test_populations_that_are_one_are_reported():
    panel = make_panel(3, [24, 12, 12], 600, phased=True)
    labels = panel.labels.copy()
    labels[:12], labels[-1], labels[-2] = "twin", "lone", None
    with pytest.warns(UserWarning, match=r"lone \(1\)"):
        found = compare([Ridge()], panel, labels, cv=3, n_crosses=12)
    worst = found.confused_pairs.iloc[0]
    assert {worst["population"], worst["other"]} == {"twin", "breed1"}
    assert worst["confusion"] > 0.3
    assert found.confusion.loc["lone"].isna().all()
    assert "Hard to tell apart" in repr(found)


def test_a_search_inside_compare_computes_each_gram_matrix_once(panel, monkeypatch):
    seen, gram = [], PackedMatrix.gram
    monkeypatch.setattr(
        PackedMatrix, "gram", lambda X, mean: seen.append(X.fingerprint()) or gram(X, mean)
    )
    search = GridSearchCV(Ridge(calibration=None), {"alpha": [1, 10, 100]}, cv=2)
    models = {"search": search, "plain": Ridge(calibration=None)}
    compare(models, panel, panel.labels, cv=2, n_crosses=2)
    assert len(seen) == len(set(seen)) == 6


def test_crosses_come_from_the_held_out_fold_in_the_panels_form(panel):
    calls = np.zeros((8, 100))
    calls[1::2] = 2
    X = Genotypes(calls, variants=panel.variants[:100])
    folds = Founders(X, np.repeat(["a", "b"], 4), [], 0).breed([np.r_[0:8:2], np.r_[1:8:2]], 12)
    assert [np.unique(crosses.matrix.calls()).tolist() for crosses in folds] == [[0], [2]]
    assert not folds[0].matrix.is_phased
    assert Founders(panel, panel.labels, [], 0).breed([np.arange(80)], 2)[0].matrix.is_phased


def test_a_refusal_is_reported_and_the_others_go_on(panel):
    models = {"labels": DummyClassifier(), "ridge": Ridge()}
    found = compare(models, panel, panel.labels, cv=2, n_crosses=2)
    assert list(found.table.index) == ["ridge", "labels"]
    assert found.table.loc["labels"].isna().all()
    assert "labels failed: DummyClassifier does not predict a share" in repr(found)


def test_bad_arguments_are_refused(panel):
    X, y = panel, panel.labels
    with pytest.raises(ValueError, match="Ridge.*'alpha' parameter"):
        compare([Ridge(-1)], X, y, n_crosses=2)
    with pytest.raises(ValueError, match="at least one estimator"):
        compare([], X, y)
    with pytest.raises(ValueError, match="print alike"):
        compare([Ridge(), Ridge()], X, y)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        compare([Ridge()], X, y[1:])
    with pytest.raises(ValueError, match="no labelled sample to breed from"):
        compare([Ridge()], X, [None, *y[1:]], cv=[(np.arange(1, 80), [0])])
    with pytest.raises(ValueError, match="n_crosses == 0"):
        CrossbredScorer(n_crosses=0)
    with pytest.raises(ValueError, match="no scorer 'r2'"):
        CrossbredScorer("r2")
