"""The default on a simulated panel of many similar breeds, in two lineages, at few SNPs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skancestry import AutoAncestry, PopulationClassifier

N_SNPS = 150
N_BREEDS = 20
BREEDS = np.array([f"{lineage}{number}" for lineage in "NS" for number in range(10)])
GROUPS = {breed: {"N": "North", "S": "South"}[breed[0]] for breed in BREEDS}


def drifted(frequencies, fst, rng):
    scale = (1 - fst) / fst
    return rng.beta(scale * frequencies, scale * (1 - frequencies)).clip(0.01, 0.99)


@pytest.fixture(scope="module")
def frequencies():
    """Of each breed, and last of a third lineage, which the panel lacks."""
    rng = np.random.default_rng(0)
    lineages = drifted(np.tile(rng.uniform(0.2, 0.8, N_SNPS), (3, 1)), 0.25, rng)
    return drifted(np.repeat(lineages, [10, 10, 1], axis=0), 0.03, rng)


def offspring(mothers, fathers, seed=1):
    return (np.random.default_rng(seed).random((2, *mothers.shape)) < [mothers, fathers]).sum(
        axis=0
    )


@pytest.fixture(scope="module")
def classifier(frequencies):
    own = np.repeat(frequencies[:N_BREEDS], 20, axis=0)
    return PopulationClassifier(AutoAncestry()).fit(offspring(own, own, 2), np.repeat(BREEDS, 20))


@pytest.fixture(scope="module")
def model(classifier):
    return classifier.estimator_


@pytest.fixture(scope="module")
def purebreds(frequencies):
    return offspring(*np.tile(frequencies[:N_BREEDS], (2, 4, 1))), np.tile(BREEDS, 4)


@pytest.fixture(scope="module")
def table(model, purebreds):
    return model.verdicts(purebreds[0], purebred=0.875, groups=GROUPS)


def test_assignments_are_right_as_often_as_they_say(table, purebreds):
    is_right = table["assigned"] == purebreds[1]
    assert 0.5 < is_right.mean() < 0.97
    assert table["assigned_probability"].mean() == pytest.approx(is_right.mean(), abs=0.1)
    assert list(table["assigned_group"]) == [GROUPS[breed] for breed in purebreds[1]]


def test_the_classifier_gives_the_same_probabilities(classifier, table, purebreds):
    chances = classifier.predict_proba(purebreds[0][:10])
    assert list(classifier.classes_[chances.argmax(axis=1)]) == list(table["assigned"][:10])
    assert_allclose(chances.max(axis=1), table["assigned_probability"][:10], atol=0.02)


def test_another_lineage_is_none_of_these(model, frequencies):
    table = model.verdicts(offspring(*np.tile(frequencies[-1], (2, 6, 1))), groups=GROUPS)
    assert set(table["assigned"]) == set(table["assigned_group"]) == {"none"}


def test_purity_is_clear_by_group_where_the_breed_is_not(table):
    assert np.mean(table["group_purebred_verdict"] == "pass") > 0.8
    assert np.mean(table["purebred_verdict"] == "pass") < 0.5
    assert "fail" not in {*table["purebred_verdict"], *table["group_purebred_verdict"]}


def test_crosses_of_the_lineages_have_their_class_by_group(model, frequencies):
    north, south = frequencies[:5], frequencies[10:15]
    crosses = offspring(np.vstack([north, south]), np.vstack([south, (north + south) / 2]))
    table = model.verdicts(crosses, purebred=0.875, groups=GROUPS, declared=["South"] * 10)
    assert np.mean(table["group_hybrid_class"] == np.repeat(["F1", "backcross"], 5)) >= 0.8
    assert set(table["group_backcross_to"][5:]) == {"South"}
    assert_allclose(table.filter(like="group_class:").sum(axis=1), 1)
    assert set(table["group_purebred_verdict"][:5]) == {"fail"}
    assert set(table["declared_verdict"][:5]) == {"inconsistent"}


def test_a_lineage_keeps_its_share_without_groups(model, frequencies):
    composite = 0.7 * frequencies[0] + 0.3 * frequencies[10:N_BREEDS].mean(axis=0)
    found = model.assess(offspring(*np.tile(composite, (2, 20, 1))), outputs=())
    assert found.shares[:, 10:].sum(axis=1).mean() == pytest.approx(0.3, abs=0.04)
