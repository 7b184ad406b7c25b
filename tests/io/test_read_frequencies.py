import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skancestry import Admixture, Ridge
from skancestry.io import read_frequencies, write_frequencies
from skancestry.io._bed import write_bed
from skancestry.io._frequencies import holds_frequencies

# Each file gives G 0.25 and 0.5 at rs1, and C 0.9 and an unknown frequency at rs2.
SNPS = ["1 rs1 0 100 A G", "2 rs2 0 200 C T", "X rs3 0 300 A C"]
GNOMAD = "AF_afr AF_eas AF_nfe AF_afr_XX AF_grpmax AN_afr AN_eas AN_nfe"
FILES = {
    "refPanel_dogs.txt": """id chr pos name A0_freq A1 afr eas
        1_100 1 100 rs1 A G 0.75 0.5
        2_200 2 200 rs2 C T 0.9 NA
        X_300 X 300 rs3 A C 0.1 0.1""",
    "bigr.csv": """"afr","eas"
        "rs1_G",0.25,0.5
        "rs2_T",0.1,NA""",
    "annotated.P": """SNP A1 A2 afr eas
        rs1 G A 0.25 0.5
        rs2 T C 0.1 nan""",
    "german.csv": """afr;eas;ALT;REF;SNP;Remarks
        -;-;;;;
        0,25;0,5;G;A;rs1;checked
        0,1;;T;C;rs2;""",
    "summed.csv": """SNP,ref,alt,afr,eas
        rs1,A,G,0.25,0.5
        rs2,C,T,0.1,
        Total,,,0.35,1.5""",
    "gnomad.txt": f"""#CHROM POS ID REF ALT AF {GNOMAD}
        chr1 100 rs1 A G 0.3 0.25 0.5 0 0.2 0.5 20 8 4
        chr2 200 rs2 C T 0.1 0.1 . 0 0.2 0.1 20 0 4""",
    "dogs.frq.strat": """ CHR  SNP CLST A1 A2  MAF MAC NCHROBS
        1 rs1 afr A G 0.75 15 20
        1 rs1 eas A G 0.5 4 8
        2 rs2 afr T C 0.1 2 20
        2 rs2 eas T C 0 0 0""",
    "gnomad.vcf": "\n".join(
        [
            "##fileformat=VCFv4.2",
            *(f'##INFO=<ID={key},Number=.,Type=Float,Description="">' for key in GNOMAD.split()),
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
            "1\t50\trs0\tA\tG\t.\tAC0\tAF_afr=0;AF_eas=0",
            "1\t100\trs1\tA\tG\t.\tPASS\tAF_afr=0.25;AF_eas=0.5;AN_afr=20;AN_eas=8",
            "2\t200\trs2\tC\tT\t.\tPASS\tAF_afr=0.1;AN_afr=20;AN_eas=0",
        ]
    ),
}


def write(path, text):
    path.write_text("".join(f"{line.strip(' ')}\n" for line in text.splitlines()))
    return path


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_frequency_of_the_counted_allele(tmp_path, name):
    write(tmp_path / "nInd_dogs.txt", "eas afr\n4 10")
    write(tmp_path / "dogs.bim", "\n".join(SNPS))
    path = write(tmp_path / name, FILES[name])
    panel = read_frequencies(path, populations=["afr", "eas"])
    assert holds_frequencies(path)
    assert panel.variants["id"].tolist() == ["rs1", "rs2"]
    assert_allclose(panel.frequencies, [[0.25, 0.9], [0.5, np.nan]], atol=1e-6)
    if name in ("bigr.csv", "annotated.P", "german.csv", "summed.csv"):
        assert panel.sizes is None
        panel = read_frequencies(path, sizes=write(tmp_path / "n.csv", "pop,n\nafr,10\neas,4"))
    else:
        assert panel.variants["position"].tolist() == [100, 200]
    assert_allclose(panel.sizes, [[10, 10], [4, 0]])


def test_gnomads_overlapping_groups_are_left_out(tmp_path):
    panel = read_frequencies(write(tmp_path / "gnomad.txt", FILES["gnomad.txt"]))
    assert panel.populations.tolist() == ["afr", "eas", "nfe"]


def test_a_p_file_is_oriented_by_its_genotypes_or_else_by_its_name(tmp_path, study):
    reference = study[0]
    write_bed(reference, tmp_path / "dogs.bed")
    expected = pd.DataFrame(np.asarray(reference)).groupby(reference.labels).mean().to_numpy() / 2
    first = pd.read_csv(tmp_path / "dogs.bim", sep=r"\s+", header=None)[4]
    of_first = np.where(first == reference.variants["counted"], expected, 1 - expected).T
    np.savetxt(admixture := tmp_path / "dogs.4.P", 1 - of_first, "%.6f")
    np.savetxt(fastmixture := tmp_path / "dogs.K4.s42.P", of_first, "%.6f")
    np.savetxt(tmp_path / "dogs.4.Q", np.repeat(np.eye(4), 15, axis=0), "%.6f")
    write(tmp_path / "dogs.pop", "\n".join(reference.labels))
    assert_allclose(read_frequencies(fastmixture).frequencies, expected, atol=1e-5)
    (tmp_path / "dogs.bed").unlink()
    panel = read_frequencies(admixture)
    assert_allclose(panel.frequencies, expected, atol=1e-5)
    assert panel.populations.tolist() == np.unique(reference.labels).tolist()
    assert (panel.sizes == 15).all()
    with pytest.raises(ValueError, match="programs differ in the allele"):
        read_frequencies(fastmixture)
    np.savetxt(admixture, of_first[:-1], "%.6f")
    with pytest.raises(ValueError, match="1,199 rows for the 1,200 SNPs"):
        read_frequencies(admixture)


@pytest.mark.parametrize("name", ["own.tsv", "own.csv"])
def test_a_models_own_table_gives_its_shares_again(tmp_path, study, name):
    reference, crosses = study
    model = Admixture().fit(reference, reference.labels)
    write_frequencies(model, tmp_path / name)
    again = Admixture().fit(read_frequencies(tmp_path / name))
    assert_allclose(again.predict(crosses.genotypes), model.predict(crosses.genotypes), atol=1e-3)

    write_frequencies(Ridge().fit(reference, reference.labels), tmp_path / name)
    panel = read_frequencies(tmp_path / name)
    assert_allclose(panel.frequencies[0], np.nanmean(reference[:15], axis=0) / 2, atol=1e-5)
    assert (panel.sizes == 15).all()


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a.tsv", "SNP\tRex\tMax\nrs1\t0\t1.5\nrs2\t2\t1", "no table of allele frequencies"),
        ("a.txt", "marker allele1 allele2 a a.1 a.2\n1_5 0 1 0.5 0.5 0", "no table of allele"),
        ("a.csv", "SNP;a;b\nrs1;50%;25%", "no table of allele frequencies"),
        ("a.tsv", "SNP\ta\tb\nrs1\t0.5\t0.2\nrs2\t0.5\t12%", "'12%', under 'b', is not a number"),
        ("a.tsv", "SNP\ta\tb\nrs1\t0.5\t0.2\nrs2\t0.5", "line 3: there are 2 fields"),
        ("a.tsv", "SNP\ta\ta\nrs1\t0.5\t0.2", "each with a name of its own"),
        ("a.tsv", "SNP\ta\tb\nrs1\t0.5\t-9", "between 0 and 1"),
        ("a.frq.strat", FILES["dogs.frq.strat"].rsplit("\n", 1)[0], "cut short"),
        ("a.2.P", "0.5 0.5\n0.1 0.2", "Put the .bim file"),
    ],
)
def test_a_malformed_table_gets_one_line(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_frequencies(write(tmp_path / name, text))


@pytest.mark.parametrize(
    "text", ["n,Population,Notes\n1200,afr,x\n4,EAS,\n", "afr eas\n1200 4\n", "afr;1.200\neas;4\n"]
)
def test_sizes_as_people_save_them(text, tmp_path):
    (table := tmp_path / "t.csv").write_text("SNP,afr,eas\nrs1_G,0.25,0.5\n")
    (sizes := tmp_path / "n.csv").write_text(text)
    if "." in text:
        with pytest.raises(ValueError, match="individuals for afr, in plain digits"):
            read_frequencies(table, sizes=sizes)
    else:
        assert read_frequencies(table, sizes=sizes).sizes.ravel().tolist() == [1200, 4]


@pytest.mark.parametrize("top", ["afr eas nfe", "Run of Monday"])
def test_a_column_of_frequencies_does_not_pass_for_ids(top, tmp_path):
    (path := tmp_path / "run.3.P").write_text(f"{top}\n0.25 0.5 0.1\n0.9 0.3 0.2\n")
    with pytest.raises(ValueError, match="first column holds frequencies"):
        read_frequencies(path)


def test_the_unrelated_part_of_a_population_is_no_further_one(tmp_path):
    names = ["EAS", "AMR", "EUR", "AFR", "SAS"]
    keys = [f"AF_{name}{part}" for part in ("", "_unrel") for name in names]
    lines = [
        "##fileformat=VCFv4.2",
        *(f'##INFO=<ID={key},Number=A,Type=Float,Description="">' for key in keys),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
        "1\t50\trs0\tA\tG\t.\t.\t" + ";".join(f"{key}=0.{at}" for at, key in enumerate(keys)),
    ]
    panel = read_frequencies(write(tmp_path / "sites.vcf", "\n".join(lines)))
    assert panel.populations.tolist() == names
    assert_allclose(panel.frequencies[:, 0], [0, 0.1, 0.2, 0.3, 0.4])
    lines = write(tmp_path / "own.tsv", "id AF_Angus AF_Angus_Red\nrs1 0.5 0.25")
    assert read_frequencies(lines).populations.tolist() == ["Angus", "Angus_Red"]
