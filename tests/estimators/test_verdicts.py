import numpy as np
import pandas as pd
import pytest

from skancestry import Admixture, LinkageHMM, Ridge, plot
from skancestry._estimators import _verdicts
from skancestry.datasets import make_study

CLASSES = {
    "AAAAAAAA": "purebred",
    "AAAABBBB": "F1",
    "AABBAABB": "F2",
    "AAAAAABB": "backcross",
    "AAAABBCC": "complex",
    "old30": "old",
}


@pytest.fixture(scope="module")
def bred():
    return make_study(4, 25, 4000, n_crosses=18, pedigrees=list(CLASSES), fst=0.3)


@pytest.fixture(scope="module")
def models(bred):
    return {kind: kind().fit(bred[0], bred[0].labels) for kind in (LinkageHMM, Admixture, Ridge)}


def test_hybrid_classes_and_heterozygosity(bred, models):
    crosses, model = bred[1], models[LinkageHMM]
    table = model.verdicts(crosses.genotypes)
    assert list(table.index) == list(crosses.genotypes.samples)
    assert (table["hybrid_class"] == [CLASSES[tree] for tree in crosses.trees]).sum() >= 16
    unlike = table["ancestry_heterozygosity"].groupby(crosses.trees).mean()
    np.testing.assert_allclose(unlike[list(CLASSES)[:5]], [0, 1, 0.5, 0.5, 1], atol=0.1)
    ax = plot.triangle(model.transform(crosses.genotypes), table)
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 18
    assert ax.collections[1].get_label() == "F1"
    np.testing.assert_allclose(ax.collections[1].get_offsets(), [[0.5, 1]] * 3, atol=0.03)


@pytest.mark.parametrize("kind", [LinkageHMM, Admixture, Ridge])
def test_true_and_false_claims(bred, models, kind, known_miss):
    crosses = bred[1]
    X, pedigrees = crosses.genotypes, crosses.pedigree_shares
    table = models[kind].verdicts(X, purebred=0.875, declared=pedigrees[::-1])
    is_pure, is_recent = crosses.trees == "AAAAAAAA", crosses.trees != "old30"
    assert set(table["purebred_verdict"][is_pure]) == {"pass"}
    assert set(table["purebred_verdict"][crosses.shares.max(axis=1) < 0.7]) == {"fail"}
    assert list(table["purebred_population"][is_pure]) == list(pedigrees[is_pure].idxmax(axis=1))
    assert "inconsistent" not in set(table["declared_verdict"])
    assert set(table["declared_verdict"][is_pure]) == {"consistent"}
    as_purebreds = models[kind].verdicts(X, declared=pedigrees.idxmax(axis=1))["declared_verdict"]
    assert set(as_purebreds[crosses.shares.max(axis=1) < 0.8]) == {"inconsistent"}
    shifted = models[kind].verdicts(X, declared=np.roll(pedigrees, 1, axis=1))
    assert set(shifted["declared_verdict"][is_recent]) == {"inconsistent"}
    # The other methods' wider intervals leave more crosses uncertain.
    if kind is LinkageHMM:
        is_consistent = table["declared_verdict"][is_recent] == "consistent"
        assert is_consistent.mean() > 0.9
        known_miss("One great-grandparent could be of an unknown sister breed.")
        assert is_consistent.all()


def test_the_risk_and_the_rule_for_purebreds_move_a_verdict(bred, models):
    model, X = models[Admixture], bred[1].genotypes[3:4]
    shares = model.predict(X)[0]
    near, main = shares.max() - 0.01, [model.classes_[shares.argmax()]]
    assert model.verdicts(X, purebred=near)["purebred_verdict"].item() == "uncertain"
    assert model.verdicts(X, purebred=near, risk=0.49)["purebred_verdict"].item() == "pass"
    for options, verdict in [({}, "inconsistent"), ({"purebred": 0.55}, "consistent")]:
        assert model.verdicts(X, declared=main, **options)["declared_verdict"].item() == verdict


def test_what_the_panel_cannot_judge_stays_uncertain(bred):
    reference = bred[0]
    model = Admixture().fit(reference[:75], reference.labels[:75])
    claims = ["breed1", None, "Wagyu", "breed1"]
    with pytest.warns(UserWarning, match="have no references.*: Wagyu"):
        table = model.verdicts(reference[[0, 1, 2, 99]], purebred=0.8, declared=claims)
    assert list(table["purebred_verdict"]) == ["pass", "pass", "pass", "uncertain"]
    assert list(table["declared_verdict"].fillna("")) == ["consistent", "", *["uncertain"] * 2]
    assert table["declared_probability"][1:].isna().all()


@pytest.mark.parametrize("kind", [LinkageHMM, Ridge])
def test_groups_have_intervals_whatever_the_blocks(bred, models, kind, monkeypatch):
    X, truth = bred[1].genotypes, bred[1].shares
    options = {"groups": {"breed1": "North", "breed3": "North"}, "declared": truth}
    table = models[kind].verdicts(X, **options)
    true = truth["breed1"] + truth["breed3"]
    low, high = table["group_low:North"], table["group_high:North"]
    assert ((low - 1e-6 <= true) & (true <= high + 1e-6)).sum() >= 15
    assert (high - low).mean() < 0.15
    own = models[kind].predict_interval(X)[0][:, 1]
    np.testing.assert_allclose(table["group_low:breed2"], own, atol=1e-6)
    monkeypatch.setattr(_verdicts, "_BLOCK_SIZE", 20)
    pd.testing.assert_frame_equal(models[kind].verdicts(X, **options), table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"purebred": 87.5}, "purebred must be a share"),
        ({"purebred": 0.9, "risk": 0.95}, "risk must lie between 0 and 0.5"),
        ({"declared": ["breed1"]}, "inconsistent numbers of samples"),
        ({"declared": np.full((18, 2), 0.5)}, "2 columns for 4 populations"),
        ({"groups": {"North": "breed1"}}, "name none of the populations"),
    ],
)
def test_bad_questions(bred, models, options, message):
    with pytest.raises(ValueError, match=message):
        models[Ridge].verdicts(bred[1].genotypes, **options)


def test_a_model_without_intervals_gives_no_verdict(bred):
    model = Ridge(calibration=None).fit(bred[0], bred[0].labels)
    with pytest.raises(ValueError, match="with its calibration on"):
        model.verdicts(bred[1].genotypes, purebred=0.875)
    with pytest.raises(ValueError, match="gives no hybrid class or assignment"):
        model.verdicts(bred[1].genotypes)
