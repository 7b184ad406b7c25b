"""The default on simulated panels and queries that are as awkward as real ones."""

import numpy as np
import pytest

from skancestry import Admixture, AutoAncestry, Genotypes, LinkageHMM, load_model, save_model
from skancestry._solvers._error import misassigned
from skancestry._solvers.genome._sample import Sample
from skancestry.datasets import make_crosses, make_panel, make_pseudo_haploid, make_study

BREEDS = {"n_chromosomes": 12, "fst": 0.08, "n_founders": 20}


def unphased(X):
    return Genotypes(X.matrix.without_phase(), variants=X.variants, labels=X.labels)


def judge(model, genotypes, truth):
    """The error, the intervals' coverage, and the assessment."""
    found, truth = model.assess(unphased(genotypes)), np.asarray(truth)
    is_covered = (found.low <= truth + 1e-9) & (truth <= found.high + 1e-9)
    return misassigned(truth, found.shares).mean(), is_covered[truth > 0.02].mean(), found


@pytest.fixture(scope="module")
def animals():
    """References with their true phase, and other animals of the same four breeds."""
    panel, rows = make_panel(4, 36, 6000, phased=True, **BREEDS), np.arange(144).reshape(4, 36)
    return panel[rows[:, :20].ravel()], panel[rows[:, 20:].ravel()]


@pytest.fixture(scope="module")
def model(animals):
    return AutoAncestry().fit(unphased(animals[0]), animals[0].labels)


@pytest.fixture(scope="module")
def crosses(animals):
    return make_crosses(animals[1], 22)


@pytest.mark.parametrize(
    "families",
    [{"family_size": 6}, {"family_size": [8, 1, 1, 1], "full_sibs": True}],
    ids=["herds", "litters"],
)
def test_families_neither_lose_their_share_nor_flatter_the_stated_error(families):
    reference, crosses = make_study(4, 24, 4000, n_crosses=22, **BREEDS, **families)
    model = AutoAncestry().fit(reference, reference.labels)
    error, coverage, found = judge(model, crosses.genotypes, crosses.shares)
    assert 0.5 < error / model.expected_error_ < 2
    assert coverage > 0.85
    assert found.shares[:, 0].sum() == pytest.approx(crosses.shares.iloc[:, 0].sum(), rel=0.2)


def test_a_sire_among_the_references_does_not_spill_over_to_the_dam(animals, model):
    a, b, c, _ = model.classes_
    calves = make_crosses(animals[1], 16, pedigrees=[[a, a, a, a, a, b, b, c]])
    sires = [make_crosses(animals[0][[row]], 4, pedigrees=[[a, a]]) for row in range(4)]
    alleles = calves.genotypes.haplotypes().copy()
    alleles[:, 0] = np.concatenate([each.genotypes.haplotypes()[:, 0] for each in sires])
    query = Genotypes.from_haplotypes(alleles, variants=animals[0].variants)
    # With the sire left in, this is 0.07.
    assert (model.predict(unphased(query))[:, 0] - calves.shares[a]).mean() < 0.045


@pytest.fixture(scope="module", params=["old20", "old100"])
def old_mixtures(animals, model, request):
    mixtures = make_crosses(animals[1], 120, pedigrees=[request.param])
    return mixtures, *judge(model, mixtures.genotypes, mixtures.shares)


def test_old_mixtures_have_their_stated_error_and_get_no_tree(model, old_mixtures):
    _, error, coverage, found = old_mixtures
    assert 0.5 < error / model.expected_errors_["old mixtures"] < 2
    assert coverage > 0.8
    assert np.mean([each.older_mixture for each in found.pedigrees]) > 0.5


def test_old_mixtures_keep_their_small_shares(old_mixtures, known_miss):
    mixtures, *_, found = old_mixtures
    if mixtures.trees[0] == "old100":
        known_miss("A small share in very short tracts can pass for another herd's drift.")
    truth = mixtures.shares.to_numpy()
    is_small = (truth > 0.02) & (truth < 0.125)
    assert found.shares[is_small].sum() > 0.5 * truth[is_small].sum()


def test_recent_crosses_get_a_settled_tree_and_no_unexplained_share(model, crosses):
    found = model.assess(unphased(crosses.genotypes))
    assert np.mean(found.unexplained_share > 0.05) < 0.05
    assert np.mean([each.converged and not each.older_mixture for each in found.pedigrees]) > 0.8
    assert all(0 <= each.acceptance_rate <= 1 and each.r_hat > 0.95 for each in found.pedigrees)


@pytest.mark.parametrize("kind", ["doubled haploids", "one read a site"])
def test_samples_without_heterozygotes_beat_the_admixture_model(animals, model, kind, known_miss):
    plain = Admixture().fit(animals[0], animals[0].labels)
    bred = make_crosses(animals[1], 22, doubled_haploids=kind == "doubled haploids")
    query = bred.genotypes
    if kind == "one read a site":
        query = make_pseudo_haploid(unphased(query))
    error, coverage, found = judge(model, query, bred.shares)
    assert coverage > 0.8
    assert not found.unexplained.any()
    if kind == "one read a site":
        known_miss("Without heterozygotes, small shares can pass for another herd's drift.")
    assert error < 1 - plain.score(query, bred.shares)


def test_populations_on_a_smaller_chip_keep_their_share(animals, crosses):
    calls = np.array(animals[0], dtype=float)
    calls[:40, np.arange(6000) % 4 > 0] = np.nan
    merged = Genotypes(calls, variants=animals[0].variants)
    shares = LinkageHMM().fit(merged, animals[0].labels).predict(crosses.genotypes)
    assert shares[:, :2].sum() == pytest.approx(crosses.shares.to_numpy()[:, :2].sum(), rel=0.1)


def test_one_inbred_founder_a_population_gets_the_linkage_model():
    lines = make_panel(8, 1, 4000, n_chromosomes=12, inbreeding=1, phased=True)
    model = AutoAncestry().fit(unphased(lines), lines.labels)
    for are_inbred in (False, True):
        bred = make_crosses(lines, 8, pedigrees=["deep", "ABCDEFGH"], doubled_haploids=are_inbred)
        assert judge(model, bred.genotypes, bred.shares)[0] < 0.015


def test_few_unmapped_snps_tell_a_second_cross_from_a_first(known_miss):
    reference, crosses = make_study(2, 20, 200, n_crosses=40, pedigrees=["ABAB", "AABB"], fst=0.3)
    model = AutoAncestry().fit(np.asarray(reference), reference.labels)
    best = [each.pedigrees[0] for each in model.assess(np.asarray(crosses.genotypes)).pedigrees]
    chances = np.array([each.probability * (each.tree == "AAAABBBB") for each in best])
    assert chances[1::2].mean() > 0.4 > 3 * chances[::2].mean()
    assert np.count_nonzero(chances[::2] >= 0.9) <= 1
    known_miss("The prior favours first crosses, and a very heterozygous F2 can pass for one.")
    assert chances[::2].max() < 0.9


def test_no_reference_can_be_read_from_the_model_file(animals, model, tmp_path):
    save_model(model, tmp_path / "m")
    donors = load_model(tmp_path / "m").estimators_[0].model_.donors.alleles(0)
    genotypes, references = donors[:, None] + donors, animals[0].matrix.calls()[:20]
    assert max((genotypes == calls).mean(axis=2).max() for calls in references) < 0.8


def test_assess_computes_only_what_is_asked_for(model, crosses):
    query = unphased(crosses.genotypes[:3])
    found = model.assess(query, None, ["draws"])
    assert found.tracts is found.pedigrees is found.unexplained is found.low is None
    np.testing.assert_allclose(found.shares, model.assess(query).shares)
    draws = found.draws[2]
    np.testing.assert_allclose(
        draws.shares.mean(axis=0), found.shares[2, draws.populations], atol=0.03
    )
    with pytest.raises(ValueError, match="outputs must be a list of some of"):
        model.assess(query, outputs=["trees"])


@pytest.mark.filterwarnings("error")
def test_second_crosses_of_two_lines_on_few_markers_are_not_taken_for_dropout():
    lines = make_panel(2, 1, 400, inbreeding=1, phased=True)
    lines = lines[:, np.ptp(lines.matrix.calls(), axis=0) == 2]
    crosses = make_crosses(lines, 30, pedigrees=["ABAB"])
    model = LinkageHMM().fit(lines, lines.labels)
    scorer = model._reader(model._read_windows()).scorer
    rows = crosses.genotypes.matrix.calls()
    assert all(scorer.score(Sample(calls)).sample.likelihoods is None for calls in rows)
    assert model.score(make_pseudo_haploid(unphased(crosses.genotypes)), crosses.shares) > 0.9


def test_purebreds_of_close_populations_are_not_promised_no_error():
    reference, crosses = make_study(6, 20, 300, n_crosses=60, pedigrees=["AAAAAAAA"], fst=0.02)
    model = LinkageHMM().fit(reference, reference.labels)
    error = misassigned(crosses.shares.to_numpy(), model.predict(crosses.genotypes)).mean()
    assert model.expected_errors_["purebreds"] > error / 2 > 0


def test_a_map_of_a_few_windows_is_fitted():
    panel = make_panel(3, 12, 60, n_chromosomes=1, chromosome_cm=12, fst=0.3)
    model = LinkageHMM().fit(panel, panel.labels)
    assert len(model._read_windows().gaps) < 6
    assert model.score(panel, panel.labels) > 0.8
