"""Wrong calls, mixed DNA and allelic dropout, planted in simulated samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from poor_samples import mixed_dna, with_lost_heterozygotes, with_wrong_calls

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage.likelihood._dropout import estimate_dropout, with_dropout
from skancestry._solvers.panel._call_quality import assess_calls, poor_typing_chance

N_SNPS = 12_000
FREQUENCIES = np.random.default_rng(0).beta(0.6, 0.6, (2, N_SNPS)).clip(1e-3, 0.999).astype("f4")
OWN = FREQUENCIES[0]
WELL_TYPED = poor_typing_chance(1.0)


def animal(first=OWN, second=OWN, seed=1):
    return (np.random.default_rng(seed).random((2, N_SNPS)) < [first, second]).sum(axis=0) * 1.0


def as_calls(dosages):
    return np.nan_to_num(dosages, nan=-1).astype(np.int8)


def assessed(dosages, frequencies=OWN, lost_alleles=0.0):
    chance = poor_typing_chance(np.isfinite(dosages).mean())
    return assess_calls(as_calls(dosages), frequencies, lost_alleles, chance)


@pytest.mark.parametrize("rate", [0.02, 0.08, 0.32, 0.99])
@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_the_rate_of_random_calls_is_found_with_or_without_dropout(rate, dropout):
    assert assessed(with_wrong_calls(with_lost_heterozygotes(animal(), dropout), rate)) == (
        rate,
        False,
    )


def test_crosses_and_inbred_lines_have_no_wrong_calls():
    line = with_lost_heterozygotes(animal(), 1.0)
    for found in (
        assessed(animal()),
        assessed(line),
        assessed(animal(*FREQUENCIES), FREQUENCIES.mean(0)),
    ):
        assert found[0] <= 0.005
        assert not found[1]


def test_alleles_that_the_panel_lost_need_not_be_errors():
    stranger = animal(*[0.04 + 0.92 * OWN] * 2)
    assert assessed(stranger, lost_alleles=0.04)[0] <= 0.005 < assessed(stranger)[0]


def test_two_animals_are_told_from_one_with_as_many_gaps():
    mixed = mixed_dna(animal(), animal(seed=2))
    assert assessed(mixed)[1]
    gaps = np.random.default_rng(3).permutation(np.isnan(mixed))
    assert not assessed(np.where(gaps, np.nan, animal()))[1]


def test_a_lower_call_rate_suggests_poor_dna_but_a_much_lower_one_another_chip():
    full, poor, sparse = map(poor_typing_chance, (1.0, 0.85, 0.1))
    assert full < sparse < poor


def dropout_of(dosages, shares=(1.0, 0.0), inbreeding=0.0):
    sample = Sample(as_calls(dosages))
    return estimate_dropout(sample, FREQUENCIES, np.array(shares), inbreeding, WELL_TYPED)


@pytest.mark.parametrize("dropout", [0.0, 0.25, 0.6, 1.0])
def test_dropout_is_measured_in_a_purebred_and_in_a_first_cross(dropout):
    purebred, cross = (
        with_lost_heterozygotes(x, dropout) for x in (animal(), animal(*FREQUENCIES))
    )
    assert dropout_of(purebred) == pytest.approx(dropout, abs=0.04)
    assert dropout_of(cross, (0.5, 0.5)) == pytest.approx(dropout, abs=0.06)


def test_runs_of_homozygosity_and_a_breeds_own_inbreeding_are_no_dropout():
    in_runs = np.where(
        np.arange(N_SNPS) % 1000 < 300, with_lost_heterozygotes(animal(), 1), animal()
    )
    assert dropout_of(in_runs) == 0
    assert dropout_of(with_lost_heterozygotes(animal(), 0.3), inbreeding=0.3) == 0


def test_after_dropout_a_homozygote_may_be_a_heterozygote():
    calls = as_calls(with_lost_heterozygotes(animal(), 0.4))
    calls[0] = -1
    likelihoods = with_dropout(Sample(calls), 0.4, OWN).likelihoods
    expected = {-1: [1, 1, 1], 0: [1, 0.2, 0], 1: [0, 1, 0], 2: [0, 0.2, 1]}
    assert_allclose(likelihoods.T, [expected[call] for call in calls], atol=0.015)
