"""The formats of conservation genetics, which write a call's two alleles apart."""

import numpy as np
import pytest
from genotype_files import CASES, edit_lines, make_cohort, write_rows
from numpy.testing import assert_array_equal

from skancestry import VariantMatcher, read_genotypes
from skancestry.io import input_files

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COHORT = make_cohort(24, 60)
COHORT.families = ["North"] * 10 + ["South"] * 14
LOCI = list(COHORT.snps.id)
NAN = np.nan


def alleles(cohort=COHORT, missing="0", order="ACGT"):
    """The bases as the numbers 1 to 4, of shape (n, p, 2)."""
    return np.vectorize(lambda base: str(order.find(base) + 1) if base in order else missing)(
        cohort.letters()
    )


def rows_of(calls, cohort=COHORT):
    return [[a, b, *row.ravel()] for a, b, row in zip(cohort.samples, cohort.families, calls)]


def genepop(cohort=COHORT, digits=2, order="ACGT"):
    lines = [["A title"], *([name] for name in cohort.snps.id)]
    for at, (name, _, *row) in enumerate(rows_of(alleles(cohort, order=order), cohort)):
        lines += [["Pop"]] * (at in (0, 10))
        calls = (a.zfill(digits) + b.zfill(digits) for a, b in zip(row[::2], row[1::2]))
        lines.append([f"{cohort.families[at]}_{name},", *calls])
    return lines


def rubias():
    header = ["sample_type", "repunit", "collection", "indiv"]
    header += [name + ending for name in LOCI for ending in ("", ".1")]
    return [
        header,
        *(["reference", "Coast", b, a, *c] for a, b, *c in rows_of(alleles(missing="NA"))),
    ]


def genalex():
    header = ["Code", "Site", *(cell for name in LOCI for cell in (name, "")), "", "X", "Y"]
    rows = [[*row, "", 47.5, 1] for row in rows_of(alleles())]
    return [[60, 24, 2, 10, 14], ["Fish", "", "", "North", "South"], header, *rows]


def two_rows(endings=("", "")):
    rows = [
        [name + ending, family, *copy]
        for name, family, calls in zip(COHORT.samples, COHORT.families, COHORT.letters("NA"))
        for ending, copy in zip(endings, calls.T)
    ]
    return [["fish", "pop", *LOCI], *rows]


def gtseq():
    header = ["Sample", "Raw Reads", "On-Target Reads", "%On-Target", "%GT", "IFI", "Pop", *LOCI]
    rows = rows_of(COHORT.pairs(missing="0"))
    return [header, *([a, 9000, 4000, 44.4, 98.2, 0.31, b, *c, ""] for a, b, *c in rows)]


@pytest.fixture
def read(tmp_path):
    def read(text, name="x.csv", separator=",", **options):
        if isinstance(text, str):
            (tmp_path / name).write_text(text)
        else:
            write_rows(tmp_path / name, text, separator)
        return read_genotypes(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "name", ["fish_two_columns.csv", "fish.gen", "fish_two_rows.csv", "dart_plate_rows.csv"]
)
def test_each_layout_of_the_fish_gives_their_dosages(name):
    found, expected = read_genotypes(CASES / name), read_genotypes(CASES / "fish_dosages.csv")
    assert_array_equal(found, expected)
    assert_array_equal(found.samples, expected.samples)
    if name.startswith("fish"):
        assert list(found.variants["id"]) == list(expected.variants["id"])
        first, second = ("ref07", "ref15") if name == "fish.gen" else ("North", "South")
        assert list(found.labels) == [first] * 8 + [second] * 8


@pytest.mark.parametrize(
    ("rows", "name", "separator"),
    [
        (genepop(), "x.gen", " "),
        (genepop(digits=3), "x.txt", "\t"),
        (rubias(), "x.csv", ","),
        (genalex(), "x.csv", ";"),
        (genalex()[2:], "x.tsv", "\t"),
        (two_rows(), "x.txt", " "),
        (two_rows(("_1", "_2")), "x.csv", ","),
        (gtseq(), "x.csv", ","),
    ],
)
def test_each_format_matches_a_model_of_letters(rows, name, separator, read):
    has_labels = rows[0][1:2] != ["Site"]
    if not has_labels:
        rows = [row[:-3] for row in rows]
    found = read(rows, name, separator)
    assert_array_equal(found, COHORT.oriented())
    assert [sample[-3:] for sample in found.samples] == COHORT.samples
    assert_array_equal(found.labels, COHORT.families if has_labels else None)
    flipped = COHORT.flipped(np.arange(60) % 2 == 0).take(columns=slice(None, None, -1))
    matched = VariantMatcher().fit(flipped.genotypes()).transform(found[:1])
    assert_array_equal(matched, flipped.dosages[:1])
    assert_array_equal(VariantMatcher().fit(found).transform(flipped.genotypes()), found)


def test_bases_that_are_numbered_in_another_order_are_refused(read):
    cohort = make_cohort(24, 200)
    is_transition = (cohort.snps.ref + cohort.snps.alt).isin(["AG", "GA", "CT", "TC"])
    cohort = cohort.take(columns=np.flatnonzero(is_transition | (np.arange(200) < 30)))
    query = read(genepop(cohort, order="ATGC"), "x.gen", " ")
    with pytest.raises(ValueError, match="numbered in different orders"):
        VariantMatcher().fit(cohort.genotypes()).transform(query)


def test_numbered_bases_merge_with_letters(tmp_path):
    first = write_rows(tmp_path / "one.gen", genepop(COHORT.take([0])), " ")
    merged = read_genotypes([first, write_rows(tmp_path / "all.csv", gtseq(), ",")])
    assert set(merged.variants["counted"]) <= {"2", "3", ""}
    known = ~np.isnan(COHORT.dosages[0])
    assert_array_equal(merged[1:], COHORT.oriented()[:, known])


@pytest.mark.parametrize(
    "header",
    [
        *("a,a,b,b", "a,,b,", "a,a.1,b,b.1", "a_1,a_2,b_1,b_2", "a.A1,a.A2,b.A1,b.A2"),
        *("aA,aB,bA,bB", "a,X,b,X.1", "a,Unnamed: 2,b,Unnamed: 4", "a...2,a...3,b...4,b...5"),
    ],
)
def test_the_ways_to_head_two_columns(header, read):
    found = read(f"Tier,{header}\nr,A,G,0,0\ns,G,G,T,C\n")
    assert (list(found.samples), list(found.variants["id"])) == (["r", "s"], ["a", "b"])
    assert_array_equal(found, [[1, NAN], [2, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "# Stacks\n1_5,2_9\npop\nr,\t0103\t0000\nPOP\ns,\t0303\t0204\n",
        "\n1_5\n2_9\nPop\nr , 001003\n  000000\nPop\n s ,  003003 002004\n",
        # These have been through a spreadsheet, which drops leading zeros.
        'Pop study;;\n1_5;;\n2_9;;\nPop;;\n"r ,";103;0\nPop;;\n"s ,";303;204\n',
        "Title,,\n1_5,2_9,\nPop,,\nr,1003,0\nPop,,\ns,3003,2004\n",
    ],
)
def test_genepop_as_people_save_it(text, read):
    found = read(text, "x.txt")
    assert (list(found.samples), list(found.variants["id"])) == (["r", "s"], ["1_5", "2_9"])
    assert_array_equal(found, [[1, NAN], [2, 1]])


@pytest.mark.parametrize(
    ("pops", "ids", "samples", "labels"),
    [
        ("Pop|Pop", "Elk R,Elk R,Mad R", "Elk R_1,Elk R_2,Mad R", "Elk R,Elk R,Mad R"),
        ("Pop|Pop", "Elk1,Elk2,Mad1", "Elk1,Elk2,Mad1", "Elk,Elk,Mad1"),
        ("Pop Elk|Pop Mad", "1,2,1", "Elk_1,2,Mad_1", "Elk,Elk,Mad"),
        ("Pop|Pop", ",,", "pop1_1,pop1_2,pop2_1", "pop1,pop1,pop2"),
    ],
)
def test_genepop_names_its_populations(pops, ids, samples, labels, read):
    (one, two), (a, b, c) = pops.split("|"), ids.split(",")
    found = read(f"T\nL\n{one}\n{a}, 0101\n{b}, 0102\n{two}\n{c}, 0202\n", "x.gen")
    assert (list(found.samples), list(found.labels)) == (samples.split(","), labels.split(","))


def test_a_locus_with_three_alleles_is_counted_and_costs_a_query_only_its_call(read):
    rows = rubias()
    rows[1][4:6] = [next(iter(set("1234") - set(alleles()[:, 0].ravel())))] * 2
    with pytest.warns(UserWarning, match="left out 1 locus with more than two alleles: rs0"):
        assert_array_equal(read(rows), COHORT.oriented()[:, 1:])
    with pytest.warns(UserWarning, match="only the model's two alleles at 1 locus"):
        found = read(rows, sites=COHORT.genotypes())
    expected = COHORT.oriented()
    expected[0, 0] = NAN
    assert_array_equal(found, expected)


def test_haploid_loci_are_left_out_aloud(read):
    with pytest.warns(UserWarning, match="left out 1 locus with haploid calls: mt"):
        assert_array_equal(read("T\na,mt\nPop\nr, 0102 01\ns, 0202 02\n", "x.gen"), [[1], [2]])
    with pytest.warns(UserWarning, match="no second one beside them: 'mt'"):
        assert_array_equal(read("id,a,a,mt,b,b\nr,1,2,1,2,2\n"), [[1, 2]])


def test_a_rubias_mixture_is_unlabelled(read):
    rows = rubias()
    rows[1][0] = "mixture"
    assert list(read(rows).labels) == [None, *COHORT.families[1:]]


def test_gtseq_deletions_sex_and_a_blank_well(read):
    text = "Sample,Raw Reads,On-Target Reads,%GT,a,sex1,b\nNTC,9,0,0,00,00,0\n"
    found = read(text + "r,9,5,99,G-,XY,C:T,\ns,9,5,99,--,XX,C:C,\n")
    assert_array_equal(found, [[NAN, NAN], [1, 1], [0, 2]])
    assert found.variants.attrs["non_autosomal"] == 1


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("T\na\nPop\nr, 145149\ns, 147151\n", "x.gen", "as microsatellites do"),
        ("T\na,b,c,d\nPop\nr, 145149 201203 090094 300300\n", "x.gen", "as microsatellites do"),
        ("id,a,a\nr,145,149\ns,147,147\n", "x.csv", "as microsatellites do"),
        ("id,a,b\nr,145/149,201/201\n", "x.csv", "looks like a microsatellite"),
        ("T\na,b\nPop\nr, 0101 0102\ns, 0101\n", "x.gen", "line 5: there are 1 fields"),
        ("T\na,b\nPop\nr, 0101 01x2\n", "x.gen", r"line 4: '01x2' is not a call .*'b'"),
        ("T\na\nPop\nr, 01\n", "x.gen", "only diploids"),
        ("1 rs1 100 A G 1 0 0\n", "x.gen", "Oxford's .gen files"),
        ("2,2,1,2\nT,,,P\nInd,Pop,a,b\n1,P,0,1\n2,P,1,1\n", "x.csv", "Binary and haploid markers"),
        ("id,a.1,a.2,b.1,b.2\nr,2,0,1,1\ns,0,2,2,0\n", "x.csv", "counts for each allele"),
        ("id,a\nr,A\nr,G\ns,A\ns,A\nt,A\nu,A\n", "x.csv", "line 6: .* 't' has no second"),
        ("id,a,b,c\nr,0,1,2\nr,0,1,2\ns,2,2,1\ns,2,2,1\n", "x.csv", "2 samples have the ID"),
        ("Sample,Raw Reads,On-Target Reads,a\nr,99,50,37\n", "x.csv", "read counts are no"),
        ("1 2 1 1\n2 2 1 2\n1 1 2 2\n2 2 2 2\n", "x.str", "one row or two"),
    ],
)
def test_refusals(text, name, message, read):
    with pytest.raises(ValueError, match=message):
        read(text, name)


def test_pairs_of_alleles_under_unpaired_names_are_no_dosages(read):
    lines = (CASES / "fish_two_columns.csv").read_text().splitlines()
    header = ["id", "pop", *(f"V{number}" for number in range(120))]
    with pytest.raises(ValueError, match="its columns come in pairs"):
        read("\n".join([",".join(header), *lines[1:]]))


def test_dosages_under_numbered_ids_are_no_genalex_sheet(read):
    assert read("id,a,b,c\n1,1,1,1\n2,0,1,2\n3,2,1,0\n").shape == (3, 3)


def test_dosages_under_paired_names_stay_dosages(read):
    assert read("id,a_1,a_2,b_1,b_2\nr,0,1,2,2\ns,2,1,0,1\n").shape == (2, 4)


@pytest.mark.parametrize("has_numbers", [True, False])
def test_vcftools_012(has_numbers, tmp_path):
    calls = np.nan_to_num(COHORT.dosages, nan=-1).astype(int)
    rows = [[number] * has_numbers + list(row) for number, row in enumerate(calls)]
    path = write_rows(tmp_path / "out.012", rows)
    write_rows(tmp_path / "out.012.indv", [[name] for name in COHORT.samples])
    write_rows(tmp_path / "out.012.pos", COHORT.snps[["chromosome", "position"]].to_numpy())
    found = read_genotypes(path)
    assert_array_equal(found, COHORT.dosages)
    assert (list(found.samples), len(input_files(path))) == (COHORT.samples, 3)
    assert_array_equal(VariantMatcher().fit(found).transform(found[:, ::-1]), found)
    with pytest.raises(ValueError, match="23 rows for the 24 samples of out.012.indv"):
        read_genotypes(edit_lines(path, lambda lines: lines[:-1]))


@pytest.mark.parametrize("has_gaps", [True, False])
@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("has_populations", [True, False])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_structure_without_ids(n_rows, has_populations, has_names, has_gaps, read):
    copies = COHORT.copies if has_gaps else COHORT.copies.clip(0)
    rows = [
        [1 + (at >= 10)] * has_populations + list(row)
        for at, pair in enumerate(np.array([1, 2, -9])[copies])
        for row in (pair if n_rows == 2 else [pair.T.ravel()])
    ]
    found = read([LOCI] * has_names + rows, "x.str", " ")
    assert_array_equal(found, np.where(copies[:, 0] < 0, NAN, copies.sum(axis=1)))
    assert list(found.samples) == [str(number) for number in range(1, 25)]
    assert_array_equal(found.labels, ["1"] * 10 + ["2"] * 14 if has_populations else None)


def test_a_half_missing_call_does_not_make_zero_an_allele(read):
    rows = rubias()
    rows[1][4:6] = [alleles()[1, 0, 0], 0]
    expected = COHORT.oriented()
    expected[0, 0] = NAN
    assert_array_equal(read(rows), expected)


@pytest.mark.parametrize("rows", [rubias(), genalex(), two_rows(), gtseq()])
def test_a_spreadsheets_first_line_and_its_row_of_totals_are_skipped(rows, read):
    found = read([["sep=,"], *rows, ["Total", *[48] * (len(rows[-1]) - 2), ""]])
    assert_array_equal(found, COHORT.oriented())
