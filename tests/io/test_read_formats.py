"""What is particular to each format."""

import pickle
import sys

import numpy as np
import pytest
from genotype_files import (
    edit_lines,
    make_cohort,
    vcf_header,
    write_axiom,
    write_bed,
    write_eigenstrat,
    write_illumina,
    write_packed_eigenstrat,
    write_ped,
    write_pgen,
    write_rows,
    write_tgeno,
    write_vcf,
)
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import read_genotypes
from skancestry._kernels import LazyMatrix
from skancestry.io._text import zstd

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COHORT = make_cohort()
NAN = np.nan


def read_text(folder, text, name="t.csv"):
    (folder / name).write_text(text, "utf-8")
    return read_genotypes(folder / name)


def read_records(folder, *records, **header):
    rows = [[1, 10 * (j + 1), ".", *record.split()] for j, record in enumerate(records)]
    return read_genotypes(write_rows(folder / "x.vcf", vcf_header("ab", **header) + rows))


@pytest.mark.parametrize("write", [write_bed, write_pgen, write_packed_eigenstrat, write_tgeno])
def test_lazy_calls_stay_on_disk(write, tmp_path):
    genotypes = pickle.loads(pickle.dumps(read_genotypes(write(COHORT, tmp_path), lazy=True)))
    part = genotypes[[5, 1], 140:3:-7]
    assert isinstance(part.matrix, LazyMatrix)
    assert_array_equal(part, COHORT.oriented()[[5, 1], 140:3:-7])
    assert list(genotypes.labels) == COHORT.families


def test_bed_with_a_line_lost_from_its_fam(tmp_path):
    path = write_bed(COHORT, tmp_path)
    edit_lines(tmp_path / "x.fam", lambda lines: lines[1:])
    with pytest.raises(ValueError, match="calls for more than the 6 samples"):
        read_genotypes(path)


@pytest.mark.parametrize(
    ("fam", "samples", "labels"),
    [
        ("0 a\n0 b", ["a", "b"], None),
        ("a a\nb b", ["a", "b"], None),
        ("Pug 007\n0 7", ["007", "7"], ["Pug", None]),
        ('"Pug" "a"\n"Chow" "b"', ["a", "b"], ["Pug", "Chow"]),
        ("Pug 1\nChow 1", ["Pug_1", "Chow_1"], ["Pug", "Chow"]),
        ("Shih Tzu\tMr Bo\nPug\tb", ["Mr Bo", "b"], ["Shih Tzu", "Pug"]),
    ],
)
def test_fam(fam, samples, labels, tmp_path):
    path = write_bed(make_cohort(2, 3), tmp_path)
    write_rows(tmp_path / "x.fam", [[line, 0, 0, 0, -9] for line in fam.split("\n")])
    genotypes = read_genotypes(path)
    assert list(genotypes.samples) == samples
    assert_array_equal(genotypes.labels, labels)


def test_ped_with_long_compound_and_third_alleles(tmp_path):
    write_rows(tmp_path / "x.map", [[1, "a", "1e+05"], [1, "b", 20]])
    ped = "0 r 0 0 0 0 A AT  g g\n0 s 0 0 0 0 AA GA\n0 t 0 0 0 0 AT AT 0 G\n"
    genotypes = read_text(tmp_path, ped, "x.ped")
    assert_array_equal(genotypes, [[1, 2], [0, 1], [2, NAN]])
    assert list(genotypes.variants["position"]) == [100_000, 20]
    ped = "0 r 0 0 0 0 A G A A\n0 s 0 0 0 0 A T A A\n"
    with pytest.warns(UserWarning, match="missing: 1 that have a third allele"):
        assert_array_equal(read_text(tmp_path, ped, "x.ped"), [[1, 0], [NAN, 0]])


def test_ped_names_the_line_of_a_bad_allele(tmp_path):
    path = edit_lines(write_ped(COHORT, tmp_path), lambda x: [*x[:2], x[2][:-2] + "Q\n", *x[3:]])
    with pytest.raises(ValueError, match="x.ped, line 3: 'Q' is not an allele"):
        read_genotypes(path)


def test_phase_is_kept_through_the_orientation(tmp_path):
    expected = COHORT.swapped(~COHORT.snps.alt.isin(["C", "G"]).to_numpy()).copies
    for path in (write_vcf(COHORT, tmp_path, "|"), write_pgen(COHORT, tmp_path, phased=True)):
        assert_array_equal(read_genotypes(path).haplotypes(), expected)
    for path in (write_vcf(COHORT, tmp_path), write_pgen(COHORT, tmp_path)):
        assert not read_genotypes(path).is_phased


def test_pgen_dosages_stay_fractional(tmp_path):
    cohort = COHORT.with_snps(ref="A", alt="G")
    dosages = np.abs(cohort.dosages - 0.25)
    path = write_pgen(cohort, tmp_path, dosages=np.nan_to_num(dosages, nan=-9))
    assert_allclose(read_genotypes(path), dosages)


def test_pgen_with_plink_1_tables(tmp_path):
    path = write_pgen(COHORT, tmp_path)
    write_bed(COHORT, tmp_path)
    (tmp_path / "x.bim").replace(tmp_path / "x.pvar")
    (tmp_path / "x.fam").replace(tmp_path / "x.psam")
    assert_array_equal(read_genotypes(path), COHORT.oriented())


def test_pgen_that_claims_an_impossible_size(tmp_path):
    path = write_pgen(COHORT, tmp_path)
    path.write_bytes(path.read_bytes()[:3] + b"\xf0\xff\xff\x7f" * 2 + path.read_bytes()[11:])
    with pytest.raises(ValueError, match="not a whole .pgen file of the 7 samples"):
        read_genotypes(path)


@pytest.mark.parametrize(
    ("write", "module", "message"),
    [(write_pgen, "pgenlib", r"skancestry\[pgen\]"), (write_vcf, "cyvcf2", "needs cyvcf2")],
)
def test_a_missing_library_is_named(write, module, message, tmp_path, monkeypatch):
    path = write(COHORT, tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=message):
        read_genotypes(path)


def test_vcf_records_of_every_kind(tmp_path):
    genotypes = read_records(
        tmp_path,
        "A G,C . . . GT 2/2 0/1",
        "A . . . . GT 0/0 ./.",
        "A G . . . GT 1 0/.",
        "A G . . . GT 1 0",
        "A <NON_REF> . . END=55 GT 0/0 0/0",
        "A G,<NON_REF> . . . GT 0/1 0/2",
        "C <*> . . . GT 0/0 0/1",
    )
    assert list(genotypes.variants["position"]) == [10, 10, 20, 30, 40, 60, 70]
    assert list(genotypes.variants["counted"]) == ["G", "C", "", "G", "G", "G", "C"]
    assert_array_equal(genotypes, [[NAN, 2, 0, 2, 2, 1, 2], [1, NAN, NAN, NAN, 0, NAN, NAN]])


def test_vcf_with_a_blank_last_line(tmp_path):
    path = edit_lines(write_vcf(COHORT, tmp_path), lambda x: [*x, "\n"])
    assert_array_equal(read_genotypes(path), COHORT.oriented())


@pytest.mark.parametrize("n_lost", [2, 3])
def test_vcf_cut_in_its_last_call(n_lost, tmp_path):
    path = edit_lines(write_vcf(COHORT, tmp_path), lambda x: [*x[:3], x[3][:-n_lost]])
    with pytest.raises(ValueError, match="cut short in its last line"):
        read_genotypes(path)


def test_vcf_dosages(tmp_path):
    field = '<ID=DS,Number=A,Type=Float,Description="Dosage">'
    genotypes = read_records(tmp_path, "A G . . . DS 0.5 .", "G A . . . DS 0.5 2", field=field)
    assert_array_equal(genotypes, [[0.5, 1.5], [NAN, 0]])
    with pytest.raises(ValueError, match="record 1 has a dosage outside 0 to 2"):
        read_records(tmp_path, "A G . . . DS 0.5 3", field=field)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("A G . . . GT 0/1", "is cut short"),
        ("A G", "is cut short"),
        ("A G . . . GT 0/x 0/0", "is cut short, blank or malformed"),
    ],
)
def test_bad_vcf_records(record, message, tmp_path, capfd):
    with pytest.raises(ValueError, match=f"x.vcf: record 2, after 1:10, {message}"):
        read_records(tmp_path, "A G . . . GT 0/1 0/0", record)
    assert capfd.readouterr().err == ""


def test_bcf_whole_and_cut(tmp_path):
    from cyvcf2 import VCF, Writer

    source = VCF(str(write_vcf(COHORT, tmp_path)))
    for chromosome in "123":
        source.add_to_header(f"##contig=<ID=chr{chromosome}>")
    writer = Writer(str(path := tmp_path / "x.bcf"), source, "wb")
    for record in source:
        writer.write_record(record)
    writer.close()
    assert_array_equal(read_genotypes(path), COHORT.oriented())
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(ValueError, match="end-of-file block is missing"):
        read_genotypes(path)


def test_merged_vcfs_of_variant_sites_are_refused(tmp_path):
    cohort = make_cohort(3, 400)
    cohort.copies[np.repeat((cohort.dosages == 0)[:, None], 2, axis=1)] = -1
    with pytest.raises(ValueError, match="'001' has many missing calls and none that is 0/0"):
        read_genotypes(write_vcf(cohort, tmp_path))


def test_eigenstrat_morgans_and_labels(tmp_path):
    path = write_eigenstrat(COHORT, tmp_path)
    edit_lines(tmp_path / "x.ind", lambda lines: ["001 U Ignore\n", *lines[1:]])
    genotypes = read_genotypes(path)
    assert_allclose(genotypes.variants["cm"], 2 * COHORT.snps.position / 1e6)
    assert list(genotypes.labels) == [None, *COHORT.families[1:]]
    for header, message in [
        (b"GENO 9999999999 9999999999", "header or size"),
        (b"TGENO", "header or size"),
    ]:
        path.write_bytes(header)
        with pytest.raises(ValueError, match=message):
            read_genotypes(path)


def test_final_report_in_any_order_and_without_its_header(tmp_path):
    path = edit_lines(write_illumina(COHORT, tmp_path), lambda x: [x[5], "\n", *sorted(x[6:])])
    genotypes = read_genotypes(path)
    order = np.argsort(COHORT.snps.id.to_numpy())
    assert_array_equal(genotypes, COHORT.oriented()[:, order])
    assert_array_equal(genotypes.variants["position"], COHORT.snps.position[order])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:-3], "line 1053: the file is cut short. Its last sample, '007', has 147 of"),
        (lambda x: [*x[:50], x[50][:-5]], "line 51: the file is cut short in this line"),
        (lambda x: [*x, x[6]], "line 1057: sample '001' has a second call at 'rs0'"),
        (lambda x: [*x[:5], "SNP Name\tSample ID\tX\n"], "line 6: a Final Report needs the col"),
        (lambda x: x[:4], "no calls under"),
        (lambda x: [*x[:9], '"', *x[9:]], "cannot be split"),
    ],
)
def test_bad_final_reports(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_genotypes(edit_lines(write_illumina(COHORT, tmp_path), change))


def test_a_header_that_announces_more_allocates_nothing_and_warns(tmp_path):
    for path in (write_illumina(COHORT, tmp_path), write_axiom(COHORT, tmp_path)):
        path.write_text(path.read_text().replace("150\n", "999999999999\n", 1))
        with pytest.warns(UserWarning, match="announces 999,999,999,999 SNPs.* holds 150"):
            assert read_genotypes(path).shape == (7, 150)


def test_axiom_base_calls_among_annotations(tmp_path):
    text = (
        "probeset_id\tNew\tr.CEL_call_code\ts.CEL_call_code\nAX-1\t1\tA/G\t---\nAX-2\t0\tT/T\tC/C"
    )
    genotypes = read_text(tmp_path, text)
    assert list(genotypes.samples) == ["r", "s"]
    assert_array_equal(genotypes, [[1, 0], [NAN, 2]])


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,c\n007,0,1.5,NA\nRex,2,-9,1\n",
        "Results, May;;;\n;;;\nAnimal; a; b; c\n007; 0; 1,5;\n\nRex; 2; ; 1\n;;;\n",
        '"a" "b" "c"\n"007" 0 1.5 NA\n"Rex" 2 NA 1\n',
        ",id,a,b,c\n0,007,0.0,1.5,\n1,Rex,2.0,,1.0\n",
        "# made today\n#SNP\t007\tRex\t\na\t0\t2\t\nb\t1.5E+00\t.\t\nc\t9\t1\t\n# end\n",
    ],
)
def test_dosage_tables_as_people_save_them(text, tmp_path):
    genotypes = read_text(tmp_path, text)
    assert list(genotypes.samples) == ["007", "Rex"]
    assert list(genotypes.variants["id"]) == ["a", "b", "c"]
    assert_array_equal(genotypes, [[0, 1.5, NAN], [2, NAN, 1]])


def test_columns_that_name_the_counted_allele(tmp_path):
    for text in (
        "id,x_1_A(/G),y_C(/T)\nRex,0,0\n",
        "CHR,SNP,(C)M,POS,COUNTED,ALT,Rex\n1,x_1,0,5,A,G,0\n1,y,0,6,C,T,0\n",
    ):
        genotypes = read_text(tmp_path, text)
        alleles = genotypes.variants[["id", "counted", "other"]].values.tolist()
        assert alleles == [["x_1", "G", "A"], ["y", "C", "T"]]
        assert_array_equal(genotypes, [[2, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,b\nr,0,1\ns,3,1\n", "line 3: '3' is neither a dosage from 0 to 2 nor NA"),
        ("id,a,b\nr,0,1\ns,-1,1\n", "the calls are -1, 0 and 1"),
        ("id,a,b\nr,0/0,1/1\ns,0/1,1/1\n", "line 3: '0/1' is not a pair of alleles"),
        ("id,a,b\nr,0,1\ns,1\nt,0,0\n", "line 3: there are 2 fields where the header's 3"),
        ("id,a,b\nr,0,2\nr,1,1\n", "2 samples have the ID 'r'"),
        ("id,a,b\nr,0,2\n,1,1\n", "sample number 2 has no ID"),
        ("r,0,1,1,0,0,1\ns,0,1,1,2,2,2\n", "line 1: the header must name"),
        ("id,a,b\n", "holds no calls"),
        ("id,a,b\nr,A,G\n", "every call is missing"),
        ("SNP,chr,pos,r\na,1,1.234,AG\n", "line 2: the position '1.234' is not a whole number"),
    ],
)
def test_bad_tables(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, text)


@pytest.mark.parametrize("declared", [[], ["##contig=<ID=1>"]])
def test_a_bad_call_that_opens_an_undeclared_contig_is_an_error(declared, tmp_path):
    pytest.importorskip("cyvcf2")
    lines = [
        "##fileformat=VCFv4.2",
        *declared,
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b",
        "1 5 x A G . . . GT 0/1 1/1",
        "2 5 y A G . . . GT 0/1 A/G\n",
    ]
    (tmp_path / "a.vcf").write_text("\n".join(lines).replace(" ", "\t"))
    with pytest.raises(ValueError, match="a.vcf: record 2, after 1:5, is cut short"):
        read_genotypes(tmp_path / "a.vcf")


def test_a_position_with_a_point_for_thousands_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 2: the position '51.000' is not a whole number"):
        read_text(tmp_path, "SNP;chr;pos;Rex\nrs1;1;51.000;AG\n")


@pytest.mark.parametrize("padded", [("\n", " \n"), ("\t", " \t ")])
def test_spaces_around_the_fields_of_a_pvar(padded, tmp_path):
    pgen = write_pgen(COHORT, tmp_path)
    clean, pvar = read_genotypes(pgen), pgen.with_suffix(".pvar")
    pvar.write_text(pvar.read_text().replace(*padded))
    assert read_genotypes(pgen).variants.equals(clean.variants)


def test_a_bim_that_r_has_quoted(tmp_path):
    def quote(line):
        return " ".join(f if at in (2, 3) else f'"{f}"' for at, f in enumerate(line.split())) + "\n"

    bed = write_bed(COHORT, tmp_path)
    clean = read_genotypes(bed)
    edit_lines(bed.with_suffix(".bim"), lambda lines: map(quote, lines))
    quoted = read_genotypes(bed)
    assert quoted.variants.equals(clean.variants)
    assert_array_equal(quoted, clean)


def test_consumer_columns_in_another_order(tmp_path):
    found = read_text(
        tmp_path, "allele2,position,allele1,chromosome,rsid\nG,5,A,1,rs1\n", "Ann.csv"
    )
    assert (found.samples.tolist(), np.asarray(found).tolist()) == (["Ann"], [[1]])
    assert found.variants.iloc[0].tolist()[:3] == ["1", "rs1", 5]


def test_plinks_other_codings(tmp_path):
    raw = "FID IID PAT MAT SEX PHENOTYPE a_G a_HET b_C b_HET\n0 r 0 0 0 -9 2 0 1 1\n"
    assert_array_equal(read_text(tmp_path, raw, "x.raw"), [[2, 1]])
    (tmp_path / "x.map").write_text("# build 4\n1 a 0 5\n#1 gone 0 7\n1 b 0 9\n")
    ped = "# made today\n0 r 0 0 0 0 <DEL> <DEL> A G\n0 s 0 0 0 0 <DEL> C G G\n"
    assert_array_equal(read_text(tmp_path, ped, "x.ped"), [[0, 1], [1, 2]])
    for calls in ("0 1 1 1", "0 0 1 1", "0 1 9 9"):
        with pytest.raises(ValueError, match="as from --recode 01"):
            read_text(tmp_path, f"0 r 0 0 0 0 {calls}\n", "x.ped")


def test_a_fam_with_more_columns(tmp_path):
    path = write_bed(COHORT, tmp_path)
    edit_lines(tmp_path / "x.fam", lambda lines: [line[:-1] + " 1.5\n" for line in lines])
    assert list(read_genotypes(path).labels) == COHORT.families


def test_a_pgen_beside_a_compressed_pvar_or_a_bim(tmp_path):
    path, pvar = write_pgen(COHORT, tmp_path), tmp_path / "x.pvar"
    (tmp_path / "x.pvar.zst").write_bytes(zstd.compress(pvar.read_bytes()))
    pvar.unlink()
    assert_array_equal(read_genotypes(path), COHORT.oriented())
    for name in ("x.pvar.zst", "x.psam"):
        (tmp_path / name).unlink()
    write_bed(COHORT, tmp_path)
    assert_array_equal(read_genotypes(path), COHORT.oriented())


def test_convertfs_name_for_a_packed_file(tmp_path):
    path = write_packed_eigenstrat(COHORT, tmp_path).rename(tmp_path / "x.packedancestrymapgeno")
    assert_array_equal(read_genotypes(path), COHORT.oriented())


@pytest.mark.parametrize("write", [write_packed_eigenstrat, write_tgeno])
@pytest.mark.parametrize("table", ["x.ind", "x.snp"])
def test_a_packed_files_hashes_show_a_table_that_was_sorted_afterwards(table, write, tmp_path):
    cohort = make_cohort(16, 600).with_snps(id=[f"rs{j}" for j in range(1, 601)])
    cohort.samples = [f"ref{i:02}" for i in range(16)]
    path = write(cohort, tmp_path)
    # EIGENSOFT's convertf wrote these two hashes for the same IDs.
    path.write_bytes(path.read_bytes().replace(b"0 0" + 14 * b"\0", b"9f199cce d6f0055a", 1))
    assert_array_equal(read_genotypes(path), cohort.oriented())
    edit_lines(tmp_path / table, lambda lines: sorted(lines, reverse=True))
    with pytest.raises(ValueError, match=f"the IDs in {table} .* another order"):
        read_genotypes(path)


def test_one_merged_sample_of_variant_sites_stops_no_other(tmp_path):
    cohort = make_cohort(4, 400)
    # A few of its 0/0 are listed, as DeepVariant does.
    cohort.copies[1][:, (cohort.dosages[1] == 0) & (np.arange(400) > 20)] = -1
    expected = cohort.oriented()
    expected[1] = NAN
    with pytest.warns(UserWarning, match="all their calls are read as missing: '002'.$"):
        assert_array_equal(read_genotypes(write_vcf(cohort, tmp_path)), expected)


def test_a_species_that_differs_at_every_snp_is_no_merged_sample(tmp_path):
    cohort = make_cohort(3, 400)
    cohort.copies[:] = np.array([[0, 0], [1, 1], [0, 1]])[:, :, None]
    cohort.copies[:, :, ::3] = -1
    assert_array_equal(read_genotypes(write_vcf(cohort, tmp_path)), cohort.oriented())
