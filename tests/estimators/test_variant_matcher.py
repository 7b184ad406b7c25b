import numpy as np
import pytest
from genotype_files import make_cohort
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skancestry import Genotypes, Ridge, VariantMatcher

COHORT = make_cohort(20, 200)


def scrambled(seed):
    random = np.random.default_rng(seed)
    swapped, flipped = random.random((2, 200)) < 0.3
    return (
        COHORT.swapped(swapped).flipped(flipped).take(columns=random.permutation(200)).genotypes()
    )


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("behind_another_library", [False, True])
def test_shuffled_swapped_and_flipped_queries_get_the_same_shares(output, behind_another_library):
    steps = [VariantMatcher(), VarianceThreshold()] if behind_another_library else []
    model = make_pipeline(*steps, Ridge(alpha=10, calibration=None)).set_output(transform=output)
    expected = model.fit(COHORT.genotypes(), COHORT.families).predict(COHORT.genotypes())
    assert np.ptp(expected[:, 0]) > 0.5
    for seed in range(3):
        assert_allclose(model.predict(scrambled(seed)), expected, atol=1e-9)


def test_genotypes_keep_their_samples_and_get_the_references_variants():
    matcher = VariantMatcher().fit(COHORT.genotypes())
    matched = matcher.transform(scrambled(0))
    assert_array_equal(matched, COHORT.dosages)
    assert list(matched.samples) == COHORT.samples
    assert list(matched.variants["counted"]) == list(COHORT.snps.alt)
    matcher.set_output(transform="pandas")
    assert list(matcher.transform(COHORT.dosages).columns) == list(COHORT.snps.id)
    assert list(matcher.fit_transform(COHORT.genotypes()).samples) == COHORT.samples


@parametrize_with_checks([VariantMatcher()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_arrays_pass_through():
    assert_array_equal(VariantMatcher().fit_transform(COHORT.dosages), COHORT.dosages)


def test_ids_match_in_any_letter_case(study):
    reference = study[0]
    variants = reference.variants.assign(id=reference.variants["id"].str.upper(), position=0)
    query = Genotypes(reference.matrix, variants=variants)[:, ::-1]
    matched, report = VariantMatcher().fit(reference).match(query)
    assert report.matched == reference.shape[1]
    np.testing.assert_array_equal(matched, reference)
