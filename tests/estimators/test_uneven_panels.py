"""A population with few purebred references, or none, keeps its share beside large ones."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from skancestry import Admixture, AutoAncestry, DBAncestry, Genotypes, LinkageHMM
from skancestry._solvers._error import misassigned
from skancestry.datasets import make_crosses, make_panel

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
N_EACH = 40
PLACES = np.tile(np.arange(N_EACH), 5)


@pytest.fixture(scope="module")
def panel():
    return make_panel(5, N_EACH, 5000, phased=True)


@pytest.fixture(scope="module")
def crosses(panel):
    return make_crosses(panel[PLACES >= 30], 33)


def unphased(genotypes):
    return Genotypes(np.asarray(genotypes), variants=genotypes.variants)


def assert_keeps_share(model, X, y, crosses, columns):
    """Admixture sets the bar: one animal may be atypical, but it has no haplotypes to outnumber."""
    query, truth = unphased(crosses.genotypes), crosses.shares.to_numpy()
    found, unlinked = model.assess(query), Admixture().fit(X, y).predict(query)
    assert misassigned(truth, found.shares).mean() < misassigned(truth, unlinked).mean()
    kept, bar = (np.minimum(shares, truth).sum(axis=0) for shares in (found.shares, unlinked))
    is_held = (found.low <= truth) & (truth <= found.high)
    for column in columns:
        assert kept[column] > 0.85 * bar[column]
        assert is_held[truth[:, column] > 0.02, column].mean() > 0.7


@pytest.mark.parametrize("estimator", [DBAncestry, LinkageHMM])
def test_one_or_two_references_keep_their_share(estimator, panel, crosses):
    reference = panel[np.repeat([1, 30, 2, 30, 30], N_EACH) > PLACES]
    X, y = unphased(reference), reference.labels
    assert_keeps_share(estimator().fit(X, y), X, y, crosses, [0, 2])


@pytest.mark.parametrize("estimator", [DBAncestry, AutoAncestry])
def test_a_population_known_only_from_crossbreds_keeps_its_share(estimator, panel, crosses):
    first, *others = names = np.unique(panel.labels)
    purebreds = panel[(PLACES < 15) & (np.asarray(panel.labels) != first)]
    founders = panel[(PLACES >= 15) & (PLACES < 30)]
    mixed = make_crosses(founders, 28, pedigrees=[[first, other] for other in others])
    X = Genotypes(np.vstack([purebreds, mixed.genotypes]), variants=panel.variants)
    Y = pd.concat([pd.get_dummies(purebreds.labels, dtype=float), mixed.shares]).fillna(0)[names]
    warns = pytest.warns(UserWarning, match="95% or more of breed1, so all")
    with warns if estimator is DBAncestry else nullcontext():
        model = estimator().fit(X, Y)
    assert_keeps_share(model, X, Y, crosses, [0])
    if estimator is AutoAncestry:
        assert "for want of purebreds of breed1." in model.summary()
        assert "Expect more in descendants of breed1:" in model.summary()
