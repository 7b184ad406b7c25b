"""The default on simulated animals and files that are unlike its references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from poor_samples import mixed_dna, with_gaps, with_lost_heterozygotes, with_wrong_calls

from skancestry import AlleleFrequencies, AutoAncestry, Genotypes
from skancestry.datasets import make_crosses, make_panel, make_study
from skancestry.feature_selection import FstSelector

KNOWN = ["breed1", "breed2", "breed3", "breed4", "breed5"]
# The panel lacks this population. It is of one clade with the fourth and the fifth.
ABSENT = "breed6"


@pytest.fixture(scope="module")
def animals():
    """The references, and other animals of all six populations."""
    panel = make_panel(6, 28, 4000, n_chromosomes=12, fst=0.2, phased=True)
    is_reference = np.arange(len(panel)) % 28 < 20
    return unphased(panel[is_reference & (panel.labels != ABSENT)]), panel[~is_reference]


@pytest.fixture(scope="module")
def model(animals):
    return AutoAncestry().fit(animals[0], animals[0].labels)


@pytest.fixture(scope="module")
def purebreds(animals):
    return unphased(animals[1][:40:4])


def unphased(X):
    return Genotypes(X.matrix.without_phase(), variants=X.variants, labels=X.labels)


def bred(animals, *pedigrees):
    return unphased(make_crosses(animals[1], pedigrees=pedigrees).genotypes)


def retyped(X, dosages):
    return Genotypes(dosages, variants=X.variants)


def test_a_half_unknown_animal_is_said_to_be_so(model, animals):
    crosses = bred(animals, *([name, ABSENT] for name in KNOWN[:3]))
    found = model.assess(crosses)
    assert_allclose(found.shares, np.eye(3, 5) / 2, atol=0.03)
    assert_allclose(found.shares.sum(axis=1) + found.unexplained_share, 1)
    assert not found.low[np.eye(3, 5) == 0].any()
    assert set(found.flag_reason) == {"unknown_population"}
    assert {names[0] for names in found.unexplained_nearest} <= set(KNOWN[3:])
    assert found.pedigrees[0].pedigrees[0].ancestors.count("unexplained") == 4
    assert "unexplained" in set(found.tracts["population"])
    assert_allclose(model.predict(crosses), found.nearest_fit)
    assert_allclose(found.nearest_fit.sum(axis=1), 1)
    assert set(model.verdicts(crosses, purebred=0.875)["purebred_verdict"]) == {"fail"}


def test_an_unknown_grandparent_is_flagged(model, animals):
    found = model.assess(bred(animals, *([name, name, name, ABSENT] for name in KNOWN[:3])))
    assert_allclose(found.unexplained_share, 0.25, atol=0.12)
    assert set(found.flag_reason) == {"unknown_population"}


def test_an_unknown_purebred_is_no_cross_and_is_of_none_of_the_populations(model, animals):
    table = model.verdicts(unphased(animals[1][-4:]), purebred=0.875)
    assert set(table["hybrid_class"]) == {"purebred"}
    assert set(table["assigned"]) == {"none"}
    assert set(table["purebred_verdict"]) == {"fail"}


def test_known_purebreds_pass_and_have_no_part_of_the_others(model, purebreds):
    found, table = model.assess(purebreds), model.verdicts(purebreds, purebred=0.875)
    assert set(table["purebred_verdict"]) == {"pass"}
    assert list(table["assigned"]) == list(purebreds.labels)
    assert not found.unexplained.any()
    assert found.high[found.shares < 0.5].mean() < 0.02


def test_a_part_of_the_snps_fails_no_purebred_but_is_less_sure(model, purebreds):
    is_first = purebreds.variants["chromosome"].to_numpy() == "1"
    with_all = model.assess(purebreds, outputs=()).expected_error.mean()
    for part in purebreds[:, ::16], purebreds[:, is_first]:
        table = model.verdicts(part, purebred=0.875)
        assert "fail" not in set(table["purebred_verdict"])
        assert np.mean(table["purebred_population"] == purebreds.labels) >= 0.8
        assert model.assess(part, outputs=()).expected_error.mean() > 2 * with_all


def test_a_table_of_frequencies_fails_no_purebred(animals, purebreds):
    reference = animals[0]
    frequencies = np.asarray(reference).reshape(5, 20, -1).mean(axis=1) / 2
    model = AutoAncestry().fit(AlleleFrequencies(frequencies, KNOWN, variants=reference.variants))
    verdicts = model.verdicts(purebreds, purebred=0.875)["purebred_verdict"]
    assert "fail" not in set(verdicts)
    assert np.mean(verdicts == "pass") >= 0.5
    assert (
        model.verdicts(bred(animals, KNOWN[:2]), purebred=0.875)["purebred_verdict"].item()
        == "fail"
    )


def test_two_distant_populations_without_a_map_are_not_taken_for_an_unknown_one():
    rng = np.random.default_rng(0)
    ancestral = rng.uniform(0.1, 0.9, 600)
    frequencies = rng.beta(2 * ancestral, 2 * (1 - ancestral), (2, 600))
    references = rng.binomial(2, np.repeat(frequencies, 25, axis=0))
    model = AutoAncestry().fit(references, np.repeat(["east", "west"], 25))
    shares = np.array([[1, 0], [0, 1], [0.5, 0.5], [0.75, 0.25]])
    found = model.assess(rng.binomial(2, shares @ frequencies), outputs=[])
    assert np.abs(found.shares - shares).max() < 0.1


def test_diagnostic_snps_leave_no_room_for_drift_to_hide_a_backcross():
    rng, species = np.random.default_rng(0), np.repeat([[0.01], [0.99]], 96, axis=1)
    references = rng.binomial(2, np.repeat(species, 30, axis=0))
    model = AutoAncestry().fit(references, np.repeat(["wild", "domestic"], 30))
    pure, first_cross = (rng.binomial(1, each, (20, 96)) for each in (species[0], species.mean(0)))
    table = model.verdicts(pure + first_cross, purebred=0.95)
    assert np.mean(table["hybrid_class"] == "backcross") >= 0.9
    assert "pass" not in set(table["purebred_verdict"])


@pytest.fixture(scope="module")
def failed_on_chosen_snps():
    """The part of the purebreds that fail, on SNPs that were chosen on the same references."""
    reference, crosses = make_study(3, 30, 20_000, n_crosses=60, pedigrees=["AA"], fst=0.02)
    chosen = FstSelector(n_snps=200).fit(reference, reference.labels).get_support()
    model = AutoAncestry().fit(reference[:, chosen], reference.labels)
    verdicts = model.verdicts(crosses.genotypes[:, chosen], purebred=0.875)["purebred_verdict"]
    return np.mean(verdicts == "fail")


def test_snps_chosen_on_the_same_references_fail_few_purebreds(failed_on_chosen_snps):
    assert failed_on_chosen_snps < 0.15


@pytest.mark.xfail(
    reason="The best 1% of SNPs flatter close populations more than is allowed for.", strict=False
)
def test_they_fail_no_more_than_the_risk(failed_on_chosen_snps):
    assert failed_on_chosen_snps <= 0.05


def test_a_poorly_typed_purebred_is_no_unknown_population(model, purebreds):
    noisy = with_gaps(with_wrong_calls(with_lost_heterozygotes(purebreds, 0.2), 0.02), 0.1)
    found = model.assess(retyped(purebreds, noisy))
    assert not found.unexplained.any()
    assert found.shares.max(axis=1).min() > 0.9
    failed_wells = retyped(purebreds, with_wrong_calls(purebreds[:2], 1.0))
    assert set(model.assess(failed_wells).flag_reason) == {"poor_calls"}


def test_two_animals_in_one_well_are_no_first_cross(model, purebreds):
    wells = retyped(purebreds, mixed_dna(purebreds[:3], purebreds[-3:]))
    assert set(model.assess(wells).flag_reason) == {"poor_calls"}
    table = model.verdicts(wells, purebred=0.875)
    assert table["hybrid_class"].isna().all()
    assert set(table["purebred_verdict"]) == {"uncertain"}


def test_the_painting_has_the_samples_shares(model, animals):
    crosses = bred(animals, "AABBCCDD", "deep", "old20", "old60", [*KNOWN[:3], ABSENT])
    found, local = model.assess(crosses), model.predict_local(crosses)
    shares = np.column_stack([found.shares, found.unexplained_share])
    lengths = local.windows["end"] - local.windows["start"] + 1
    means = np.average(local.posteriors.mean(axis=1), axis=1, weights=lengths)
    assert np.abs(means - found.shares).sum(axis=1).mean() / 2 < 0.03
    tracts = local.tracts.assign(length=lambda t: t["end"] - t["start"] + 1)
    painted = tracts.pivot_table("length", "sample", "population", "sum", fill_value=0)
    painted = painted.reindex(columns=[*KNOWN, "unexplained"], fill_value=0).to_numpy()
    assert_allclose(painted / painted.sum(axis=1, keepdims=True), shares, atol=0.02)
