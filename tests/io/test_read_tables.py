"""A table's columns are understood, or it is refused."""

import numpy as np
import pytest
from genotype_files import (
    CASES,
    edit_lines,
    make_cohort,
    write_dart,
    write_dosage_table,
    write_illumina,
    write_raw,
    write_rows,
    write_two_row_dart,
)
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import read_genotypes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COHORT = make_cohort()
NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, name="Ann.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_genotypes(tmp_path / name)

    return read


def test_a_tassel_table_is_its_bed():
    lines, panel = read_genotypes(CASES / "lines.hmp.txt"), read_genotypes(CASES / "ref.bed")
    assert list(lines.samples) == list(panel.samples)
    assert_array_equal(lines, panel)


@pytest.mark.parametrize("name", ["kit_commented_header", "kit_second_header", "kit_no_header"])
def test_consumer_kits(name):
    kit = read_genotypes(CASES / f"{name}.txt")
    assert (list(kit.samples), list(kit.matrix.call_counts())) == ([name], [588])


@pytest.mark.parametrize(
    "text",
    [
        'RSID,CHROMOSOME,POSITION,RESULT\n"a,""1"",""5"",""AG"""\n"b,""1"",""9"",""GG"""\n',
        '""rsid"",""chr"",""pos"",""GT""\n""a"",""1"",""5"",""AG""\n""b"",""1"",""9"",""GG""\n',
        "# made by, a, firm, today\na,1,5,AG\nb,1,9,GG\n",
        "a 1 5 A G\nb 1 9 G G\n",
        "#SNP;Chr;Pos;Call\na;1;5;AG\n#SNP;Chr;Pos;Call\nb;1;9;GG\n",
        "Name,Chromosome,Position,Genotype,BAF\na,1,5,AG,0.5\nb,1,9,GG,1\n",
    ],
)
def test_one_sample_is_named_after_its_file(text, read):
    kit = read(text)
    assert (list(kit.samples), np.asarray(kit).tolist()) == (["Ann"], [[1, 2]])
    assert list(kit.variants["position"]) == [5, 9]


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("SNP,chr,pos,MAF,Call rate,A1,A2,r,s\na,1,5,0.25,1,G,A,0,2\n", ["r", "s"]),
        ("SNP,A1,A2,A3\na,0,2,2\n", ["A1", "A2", "A3"]),
        ("SNP,Major,Morgan\na,0,2\n", ["Major", "Morgan"]),
        ("SNP,pos,r,s\n,,,\na,5,0,2\nTotal,,,\n", ["r", "s"]),
        ("SNP,GT,Bo\na,0,2\n", ["GT", "Bo"]),
        ("id,sex,age,a\nr,1,2,0\nid,sex,age,a\ns,2,1,2\n", ["r", "s"]),
        ("Hund,1,2,3\nr,0,1,1\ns,2,1,1\n", ["r", "s"]),
    ],
)
def test_no_annotation_is_a_sample_or_a_snp(text, samples, read):
    genotypes = read(text)
    assert list(genotypes.samples) == samples
    assert_array_equal(np.asarray(genotypes)[:2, 0], [0, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SNP,sample,genotype\na,1,AG\nb,1,GG\n", "and one of samples, 'sample'"),
        ("SNP,Locus type,r\na,exon,AG\nb,exon,GG\n", r"line 2: 'exon' .* \(column 'Locus type'\)"),
        ("SNP,Ancestral,r\na,A,AG\nb,G,GG\n", "the column 'Ancestral' holds single alleles"),
        ("a,1,5,AG,GG\nb,1,9,GG,GG\n", "the header must name"),
        ("id,a,a,b,b\nr,AG,GG,CC,CC\n", "the header repeats its names"),
        ("id,a,b\nr,AAAG,GGGG\n", "only diploids can be read"),
        ("id,a,b\nr,0,1\ns,4,3\n", "only diploids can be read"),
        ("id,a,b\nr,0/0/0/1,0/1/1/1\n", "only diploids can be read"),
    ],
)
def test_bad_tables(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_an_unknown_column_of_fractions(tmp_path):
    def add(lines):
        return [line[:-1] + ("\t0.31\n" if at else "\tHe_obs\n") for at, line in enumerate(lines)]

    with pytest.raises(ValueError, match="the column 'He_obs' holds fractions of 1"):
        read_genotypes(edit_lines(write_dosage_table(COHORT, tmp_path), add))


def test_an_unknown_column_in_a_raw_file(tmp_path):
    path = edit_lines(write_raw(COHORT, tmp_path), lambda x: [x[0].replace("SEX", "Stall"), *x[1:]])
    with pytest.raises(ValueError, match="the column 'Stall' names no allele"):
        read_genotypes(path)


def test_joined_final_reports(tmp_path):
    parts = [write_illumina(COHORT.take(rows), tmp_path).read_text() for rows in np.s_[:3, 3:]]
    (tmp_path / "both.txt").write_text("".join(parts))
    assert_array_equal(read_genotypes(tmp_path / "both.txt"), COHORT.oriented())


def test_dart_tables_of_other_kinds(read, tmp_path):
    assert_array_equal(read("AlleleID,SNP,RepAvg,uid,r,s\na,5:A>G,1,x,1,2\n"), [[1], [2]])
    with pytest.raises(ValueError, match="SilicoDArT has no genotypes"):
        read("CloneID,AlleleSequence,Reproducibility,r\n1,ACGT,1,0\n")
    with pytest.raises(ValueError, match="line 9: .* read counts are no genotypes"):
        edit = lambda x: [*x[:8], x[8][:-2] + "37\n"]  # noqa: E731
        read_genotypes(edit_lines(write_dart(COHORT, tmp_path), edit))
    with pytest.raises(ValueError, match="line 5: this allele's row is not followed"):
        read_genotypes(edit_lines(write_two_row_dart(COHORT, tmp_path), lambda x: x[:5] + x[6:]))


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.parametrize("leading", [[], ["pop"], ["pop", 1]])
@pytest.mark.parametrize("codes", [(1, 2, 0), (0, 1, -9), (110, 120, -9)])
def test_structure_layouts(codes, leading, n_rows, has_names, tmp_path):
    cohort, rows = make_cohort(12, 9, seed=3), []
    for at, (name, copies) in enumerate(zip(cohort.samples, np.array(codes)[cohort.copies])):
        start = [name, *(1 + at // 4 if cell == "pop" else cell for cell in leading)]
        rows += [[*start, *row] for row in (copies if n_rows == 2 else [copies.T.ravel()])]
    found = read_genotypes(write_rows(tmp_path / "x.str", [cohort.snps.id] * has_names + rows, " "))
    counted = found.variants["counted"].isin(["2", "120"])
    assert_array_equal(
        found, np.where(counted | (codes[0] < 9), cohort.dosages, 2 - cohort.dosages)
    )
    assert_array_equal(found.labels, list("111122223333") if leading else None)


def test_structure_distances_and_refusals(read):
    found = read("a b c\n-1 25000000 -1\nr 1 1 2 2 2 1 1\n", "x.strct_in")
    assert list(found.variants["chromosome"]) == ["1", "1", "2"]
    assert_allclose(found.variants["cm"], [0, 25, 0])
    for text, message in [
        ("a b\n" + "r 1 1 2\n" * 4, "only diploids"),
        ("a\nr 1 145 145\ns 1 149 151\nt 1 147 147\n", "as microsatellites do"),
        ("a b\nr 1 1 2 2 2\ns 1 1 2 2\nt 1 1 2 2 2\n", "line 3: there are 5 fields"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(text, "x.str")


@pytest.mark.parametrize(
    "text",
    [
        "SNP,chr,pos,r,s\n,-,-,-,-\na,1.1E+01,5,0,2\nb,11,9,1,1\nTotal,22,14,1,3\n",
        "SNP,r,s,Mean,nMissing,Remarks\na,0,2,1,0,\nb,1,1,1,0,checked\n",
        "id,a,b\nchr,1,1\nr,0,1\ns,2,1\nMean,1,1\n",
        "# [1]ID\t[2]r:DS\t[3]s:DS\t[4]POS\na\t0\t2\t5\nb\t1\t1\t9\n",
    ],
)
def test_what_describes_a_table_is_neither_snp_nor_sample(text, read):
    genotypes = read(text)
    assert (list(genotypes.samples), list(genotypes.variants["id"])) == (["r", "s"], ["a", "b"])
    assert genotypes.variants["chromosome"].nunique() == 1
    assert_array_equal(genotypes, [[0, 1], [2, 1]])


def test_a_sample_called_r2_is_kept():
    assert list(read_genotypes(CASES / "sample_r2.tsv").samples) == [f"R{k}" for k in range(1, 7)]


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("SNP,Rex,Score,alleles\na,AG,GG,A/G\nb,AA,AG,A/G\n", ["Rex", "Score"]),
        ("SNP,R1,R2\na,0,1\nb,2,1\n", ["R1", "R2"]),
        ("SNP,Rex,AF\na,0,2\nb,2,1\n", ["Rex", "AF"]),
        ("SNP,A1,A2,B1\na,0,1,1\nb,2,1,1\n", ["A1", "A2", "B1"]),
        ("id,a,b\nRex,AG,AA\nCount,GG,AG\n", ["Rex", "Count"]),
        ("Plate,1,2\nHund,a,b\nr,0,2\n", ["r"]),
    ],
)
def test_calls_under_the_name_of_an_annotation_are_kept(text, samples, read):
    assert list(read(text).samples) == samples


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("SNP,Rex,Score\na,0,2\nb,2,1\n", "columns as annotations: 'Score'"),
        ("id,a,age\nr,0,2\ns,2,1\n", "columns as annotations: 'age'"),
        ("id,a,b\nRex,0,2\nCount,2,1\n", "rows as annotations: 'Count'"),
        ("SNP,r,s\na,0,2\nSum,2,1\n", "rows as annotations: 'Sum'"),
    ],
)
def test_an_annotation_that_could_be_dosages_is_named(text, note, read):
    (found,) = read(text).variants.attrs["notes"]
    assert note in found
