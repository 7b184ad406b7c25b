import numpy as np
import pytest
from numpy.testing import assert_allclose

from skancestry import AutoAncestry, LinkageHMM
from skancestry.datasets import make_study


@pytest.fixture(scope="module")
def dense():
    reference, crosses = make_study(3, 12, 3200, n_crosses=11, n_chromosomes=10)
    labels = np.array(reference.labels, dtype=object)
    labels[0] = labels[-1]
    return AutoAncestry().fit(reference, labels), crosses


def test_a_dense_panel_has_and_states_a_small_error(dense, known_miss):
    model, crosses = dense
    assert 1 - model.score(crosses.genotypes, crosses.shares) < 2 * model.expected_error_ < 0.15
    known_miss("With nine references a breed, held-out crosses leave room for unknown ancestors.")
    assert 2 * model.expected_error_ < 0.1


def test_a_dense_panel_gets_the_linkage_model_with_trees_and_tracts(dense):
    model, crosses = dense
    assert [type(each) for each in model.estimators_] == [LinkageHMM]
    assert f"{model.expected_error_:.1%} in recent crosses" in model.summary()
    assert "plainly mislabelled: 1" in model.summary()
    found = model.assess(crosses.genotypes[:2])
    assert [each.pedigrees[0].tree for each in found.pedigrees] == list(crosses.trees[:2])
    assert set(found.tracts["population"]) <= set(model.classes_)
    assert_allclose(model.estimators_[0].predict(crosses.genotypes[:2]), found.nearest_fit)


def test_a_sparse_map_gets_the_linkage_model_alone():
    reference, crosses = make_study(3, 12, 200, n_crosses=11, fst=0.3)
    model = AutoAncestry().fit(reference, reference.labels)
    assert [type(each).__name__ for each in model.estimators_] == [*model.errors_] == ["LinkageHMM"]
    query = crosses.genotypes
    assert_allclose(model.predict(query), model.estimators_[0].predict(query))
    assert model.score(query, crosses.shares) > 0.85


def test_a_panel_too_small_to_test_says_so():
    reference, _ = make_study(3, 1, 300, n_crosses=1)
    model = AutoAncestry().fit(np.asarray(reference), reference.labels)
    assert isinstance(model.estimators_[0], LinkageHMM)
    assert np.isnan(model.expected_error_)
    assert "No references could be held out" in model.summary()
