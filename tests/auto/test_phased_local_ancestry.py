import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from phased_study import N_SNPS, by_snp, phased_study, with_switches

from skancestry import AutoAncestry, Genotypes
from skancestry._auto._phased import _shared_donors
from skancestry._genotypes import GeneticMap
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry.datasets import make_panel, make_reads


@pytest.fixture(scope="module")
def study():
    reference, query, true = phased_study()
    return AutoAncestry().fit(reference, reference.labels), query, true


def test_tracts_follow_the_haplotypes_and_end_within_a_few_snps(study):
    model, query, true = study
    local = model.predict_local(query)
    assert len(local.windows) == N_SNPS
    assert local.follows_phase.all()
    assert local.switches.empty
    assert (by_snp(local.tracts, query, model.classes_) != true).sum() < 12
    assert_allclose(local.posteriors.sum(axis=3), 1, atol=1e-5)
    assert_frame_equal(model.assess(query).tracts, local.tracts)
    assert_allclose(model.predict_local(query[1:]).posteriors, local.posteriors[1:], atol=1e-5)


def test_switch_errors_are_repaired_and_listed(study):
    model, query, true = study
    errors = [100, 400, 700, 1100]
    local = model.predict_local(with_switches(query, true, errors)[0])
    chromosomes = query.variants["chromosome"].to_numpy()
    found, first = by_snp(local.tracts, query, model.classes_), chromosomes == chromosomes[0]
    for part in first, ~first:
        # Which copy is the first is the file's choice on each chromosome.
        matches = [(found[..., part] == each[..., part]).mean() for each in (true, true[:, ::-1])]
        assert max(matches) > 0.98
    switches = local.switches[local.switches["sample"] == 0]
    variants = query.variants
    snps = [
        np.argmax((chromosomes == each.chromosome) & (variants["position"] >= each.position))
        for each in switches.itertuples()
    ]
    assert_allclose(snps, errors, atol=8)


def test_without_a_sound_phase_the_genotypes_decide(study):
    model, query, true = study
    unphased = Genotypes(np.asarray(query), variants=query.variants)
    expected = model.estimators_[0].predict_local(unphased)
    assert_frame_equal(model.predict_local(unphased).tracts, expected.tracts)
    errors = np.flatnonzero(np.random.default_rng(0).random(N_SNPS) < 0.5)
    local = model.predict_local(with_switches(query, true, errors)[0])
    assert not local.follows_phase.any()
    assert_array_equal(*(by_snp(each.tracts, query, model.classes_) for each in (local, expected)))


def test_the_haplotypes_are_stored_once(study):
    model = study[0]
    assert model.phased_model_.donors is model.estimators_[0].model_.donors


def test_a_large_panel_shares_a_part_of_its_haplotypes_with_the_linkage_model():
    reference = make_panel(2, [66, 5], 400, n_chromosomes=2, missing_rate=0.02, phased=True)
    genetic_map = GeneticMap.from_variants(reference.variants, 400)
    Y, windows = np.repeat(np.eye(2), [66, 5], axis=0), Windows.along(genetic_map, 1.0)
    panel = Panel.along(windows, reference.matrix, Y, Families.unrelated(71), genetic_map)
    sites = np.arange(0, 400, 3)
    everyone, own = _shared_donors(panel, sites, np.random.default_rng(0))
    assert everyone.sizes.tolist() == [132, 10]
    assert_array_equal(own.alleles(0), everyone.alleles(0)[:124, sites])
    assert_array_equal(own.alleles(1), everyone.alleles(1)[:, sites])


def test_a_panel_without_local_ancestry_says_so():
    reference = make_panel(2, 6, 200, n_chromosomes=2)
    model = AutoAncestry().fit(make_reads(reference, 1), reference.labels)
    with pytest.raises(ValueError, match="chose Admixture"):
        model.predict_local(reference)
