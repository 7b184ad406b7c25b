from dataclasses import replace

import numpy as np
import pytest
from genotype_files import (
    make_cohort,
    write_axiom,
    write_bed,
    write_illumina,
    write_ped,
    write_raw,
    write_vcf,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skancestry import Genotypes, read_genotypes
from skancestry._genotypes._match_report import MatchReport
from skancestry._genotypes._matching import match_variants

COHORT = make_cohort(6, 300)
MIXED = make_cohort(6, 300, palindromic=0.2)
PALINDROMIC = (MIXED.snps.ref + MIXED.snps.alt).isin(["AT", "TA", "CG", "GC"]).to_numpy()
EVERY_OTHER = np.arange(300) % 2 == 0


def match(reference, query, dropped=False):
    """Check that the query comes out as the reference's own dosages, and return the report."""
    query = query if isinstance(query, Genotypes) else query.genotypes()
    aligned, report = match_variants(reference.genotypes().variants, query)
    assert_array_equal(aligned, np.where(dropped, np.nan, reference.dosages[: len(query)]))
    parts = report.matched, report.absent, report.strand_ambiguous, report.other_alleles
    assert sum(parts) == report.n_model
    return report


@given(st.integers(0, 10**6), st.sampled_from(["both", "id", "position"]))
def test_shuffled_swapped_and_flipped(seed, key):
    random = np.random.default_rng(seed)
    swapped, flipped, absent = random.random((3, 300)) < random.uniform(0.1, 0.9, (3, 1))
    query = MIXED.swapped(swapped).flipped(flipped)
    query = query.take(columns=random.permutation(np.flatnonzero(~absent)))
    query = query.with_snps(**{"both": {}, "id": {"position": 0}, "position": {"id": "."}}[key])
    report = match(MIXED, query, dropped=absent | PALINDROMIC)
    kept = ~absent & ~PALINDROMIC
    assert (report.swapped, report.flipped) == ((swapped & kept).sum(), (flipped & kept).sum())
    assert report.by_position == kept.sum() * (key == "position")


def test_the_same_table_is_not_copied():
    query = MIXED.genotypes()
    aligned, report = match_variants(query.variants.copy(), query)
    assert aligned is query
    assert str(report) == "Matched 300 of the model's 300 SNPs."


def test_palindromes_are_kept_where_the_strands_agree():
    assert match(MIXED, MIXED.swapped(EVERY_OTHER)).swapped == 150


def test_palindromes_are_dropped_where_too_few_snps_show_the_strand():
    kept = PALINDROMIC | (np.arange(300) < 15)
    match(MIXED, MIXED.take(columns=kept), dropped=PALINDROMIC | ~kept)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("homozygous", [False, True])
def test_one_dog_shows_one_allele(flip, homozygous, tmp_path):
    cohort = replace(MIXED, copies=MIXED.copies[:, [0, 0]]) if homozygous else MIXED
    query = cohort.take(rows=[0]).flipped(EVERY_OTHER & flip)
    match(cohort, read_genotypes(write_ped(query, tmp_path)), dropped=PALINDROMIC & flip)


def test_a_dog_with_many_missing_calls_names_few_alleles(tmp_path):
    cohort = replace(COHORT, copies=np.where(EVERY_OTHER, COHORT.copies, -1))
    assert match(cohort, read_genotypes(write_ped(cohort.take(rows=[0]), tmp_path))).absent >= 150


def test_raw_files_on_both_sides(tmp_path):
    reference = read_genotypes(write_raw(MIXED, tmp_path))
    query = read_genotypes(write_raw(MIXED.swapped(EVERY_OTHER), tmp_path))
    aligned, _ = match_variants(reference.variants, query)
    assert_array_equal(aligned, np.where(PALINDROMIC & EVERY_OTHER, np.nan, reference))


def test_third_alleles_are_dropped():
    reference, third = COHORT.with_snps(ref="A", alt="G"), np.arange(300) < 20
    query = reference.with_snps(alt=np.where(third, "C", "G"))
    assert match(reference, query, dropped=third).other_alleles == 20
    lone = reference.with_snps(alt=np.where(third, "C", "G"), ref=np.where(third, "", "A"))
    assert match(reference, lone, dropped=third).other_alleles == 20


def test_the_record_with_the_models_alleles_is_chosen():
    doubled = COHORT.take(columns=np.repeat(np.arange(300), 2))
    decoy = np.arange(600) % 2 == 0
    doubled.copies[:, :, decoy] = 0
    match(COHORT, doubled.with_snps(alt=doubled.snps.alt.mask(decoy, "ACGT")))


def test_an_id_at_several_places_goes_by_position():
    reference = COHORT.with_snps(id=COHORT.snps.id.mask(EVERY_OTHER, "dup"))
    query = reference.take(columns=slice(None, None, -1))
    assert match(reference, query).by_position == 150
    match(reference, query.with_snps(position=0), dropped=EVERY_OTHER)


def test_another_build_goes_by_id_even_where_positions_collide():
    moved = COHORT.with_snps(position=COHORT.snps.position + 1000).take(columns=slice(1, None))
    assert match(COHORT, moved, dropped=np.arange(300) == 0).moved == 299


def test_ids_that_only_number_the_lines_go_by_position():
    query = COHORT.take(columns=EVERY_OTHER).with_snps(id=COHORT.snps.id[:150])
    assert match(COHORT, query, dropped=~EVERY_OTHER).by_position == 150


def test_a_twentieth_of_the_model_is_enough_and_stays_on_disk(tmp_path):
    query = read_genotypes(write_bed(COHORT.take(columns=slice(15)), tmp_path), lazy=True)
    match(COHORT, query, dropped=np.arange(300) >= 15)
    assert type(match_variants(COHORT.genotypes().variants, query)[0].matrix) is type(query.matrix)


@pytest.mark.parametrize("alleles", ["AB", "12", ["", ""]])
def test_codes_match_the_same_codes(alleles):
    cohort = COHORT.with_snps(ref=alleles[0], alt=alleles[1])
    match(cohort, cohort.swapped(EVERY_OTHER & any(alleles)).take(columns=slice(None, None, -1)))


@pytest.mark.parametrize("write", [write_illumina, write_axiom])
def test_an_export_with_codes_and_letters_matches_either(write, tmp_path):
    query = read_genotypes(write(MIXED, tmp_path))
    match(MIXED, query)
    match(MIXED.with_snps(ref="A", alt="B"), query)


def test_a_users_own_table_may_be_spelled_otherwise():
    snps = COHORT.snps
    match(COHORT, COHORT.with_snps(id=None, chromosome="chr" + snps.chromosome, ref=None))
    match(COHORT, COHORT.with_snps(position=np.nan, alt=snps.alt.str.lower()))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (COHORT.with_snps(ref="A", alt="B"), "are letters and the query's are A/B codes"),
        (COHORT.with_snps(ref="1", alt="2"), "the query's are 1/2 codes"),
        (COHORT.with_snps(ref="1", alt="3"), "these are not the same SNPs"),
        (COHORT.with_snps(ref="", alt=""), "the query's are dosages of unnamed alleles"),
        (make_cohort(6, 300, seed=1), "these are not the same SNPs"),
        (COHORT.take(columns=slice(5)), "Too few SNPs are shared.* Matched 5 of the model's 300"),
        (COHORT.with_snps(id="x", position=7), "is 'rs0' at 1:1000 and the query's is 'x' at 1:7"),
        (
            COHORT.with_snps(ref="", alt=COHORT.snps.alt.mask(EVERY_OTHER, "")),
            "has calls but names no allele at 150",
        ),
    ],
)
def test_refusals(query, message):
    with pytest.raises(ValueError, match=message):
        match(COHORT, query)


def test_a_query_without_variants():
    with pytest.raises(ValueError, match="no variant table"):
        match(COHORT, Genotypes(COHORT.dosages))


@pytest.mark.parametrize("n", [1, 4])
def test_a_vcf_of_variant_sites_only(n, tmp_path):
    cohort = make_cohort(n, 1000)
    variant = (cohort.dosages > 0).any(axis=0)
    query = read_genotypes(write_vcf(cohort.take(columns=variant), tmp_path))
    with pytest.raises(ValueError, match="lists only variant sites"):
        match(cohort, query)
    # Nothing is hidden if the model needs no other site, or if sites are absent by chance.
    match(cohort.take(columns=variant), query)
    query = read_genotypes(write_vcf(cohort.take(columns=slice(500)), tmp_path))
    match(cohort, query, dropped=np.arange(1000) >= 500)


def test_the_report_counts_what_the_reader_left_out(tmp_path):
    cohort = COHORT.with_snps(chromosome=COHORT.snps.chromosome.replace("3", "X"))
    report = match(COHORT, read_genotypes(write_bed(cohort, tmp_path)), np.arange(300) >= 200)
    assert report.counts()["left out as sex-linked or mitochondrial"] == 100
    assert str(MatchReport(2000, 5, 1500, flipped=3, absent=500)) == (
        "Matched 1,500 of the model's 2,000 SNPs (3 on the opposite strand, 500 absent from the "
        "query)."
    )


@pytest.mark.parametrize("extra", [-1, 0], ids=["./.", "0/0"])
def test_a_few_other_calls_do_not_hide_a_vcf_of_variant_sites(extra, tmp_path):
    cohort = make_cohort(1, 1000)
    is_variant = cohort.dosages[0] > 0
    cohort.copies[:, :, ~is_variant] = extra
    is_listed = is_variant | (np.cumsum(~is_variant) <= 0.075 * is_variant.sum())
    query = read_genotypes(write_vcf(cohort.take(columns=is_listed), tmp_path))
    with pytest.raises(ValueError, match="lists only variant sites.* call -m -A"):
        match(cohort, query)
