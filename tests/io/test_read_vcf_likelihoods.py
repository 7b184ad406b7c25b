import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import Genotypes, VariantMatcher, read_genotypes
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import _spool

pytest.importorskip("cyvcf2")

TYPES = {"GT": "String", "PL": "Integer", "AD": "Integer", "DP": "Integer"}
ONE_READ, NONE = [0.01 / 0.99, 0.5 / 0.99, 1], [1, 1, 1]


def write_vcf(path, records, chromosome=1):
    """Each record is "REF ALT FILTER FORMAT sample...". All their fields are declared."""
    rows = [record.split() for record in records]
    fields = {name for row in rows for name in row[3].split(":")}
    samples = ["Rex", "Max"][: len(rows[0]) - 4]
    lines = [
        "##fileformat=VCFv4.2",
        *(
            f'##FORMAT=<ID={name},Number=.,Type={TYPES.get(name, "Float")},Description="">'
            for name in fields
        ),
        "\t".join(
            ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
        ),
        *(
            "\t".join([str(chromosome), str(100 * at), ".", *row[:2], ".", row[2], ".", *row[3:]])
            for at, row in enumerate(rows, 1)
        ),
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "record, expected",
    [
        ("A G . GT:PL:GP 1/1:20,3,0:0.9,0.1,0", [0.01, 10**-0.3, 1]),
        ("G A . PL 20,3,0", [1, 10**-0.3, 0.01]),
        ("A G . GT:GL 1/1:-2.5,-0.8,-0.5", [0.01, 10**-0.3, 1]),
        ("A G . GT:AD:DS 1/1:0,1:0.1", ONE_READ),
        ("A G . GT:AD:PL ./.:0,1:.", ONE_READ),
        ("A G . GT:PL 1:20,0", [0.01, 0.505, 1]),
        ("A G . GT:PL ./.:.,.,.", NONE),
        ("A G . GT:PL 0/0:0,0,0", NONE),
        ("A G LowQual GT:PL 1/1:20,3,0", NONE),
        ("A T,G . GT:PL 2/2:20,21,22,3,23,0", [0.01, 10**-0.3, 1]),
        ("A <*> . PL 0,3,20", [1, 10**-0.3, 0.01]),
        ("A T,<*> . PL 0,1,2,3,4,20", [1, 10**-0.3, 0.01]),
        ("G . . GT:AD 0/0:1", ONE_READ),
        ("G . . GT:DP 0/0:1", ONE_READ),
        ("A G . GT 0/1", [0, 1, 0]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*FILTER")
def test_a_record_gives_the_likelihoods_of_the_models_alleles(tmp_path, record, expected):
    query = read_genotypes(write_vcf(tmp_path / "a.vcf", [record, "A G . GT:PL 0/0:0,3,20"]))
    variants = make_variants(2, chromosome="1", position=[100, 200], counted="G", other="A")
    matched = VariantMatcher().fit(Genotypes([[1, 1]], variants=variants)).transform(query)
    assert_allclose(matched.likelihoods()[0, 0], expected, rtol=0.003, atol=1e-9)


@pytest.mark.parametrize(
    "samples, default",
    [
        ("0/1:300,0,300 0/0:0,90,900", False),
        ("0/1:300,0,300 0/0:0,3,20", True),
        ("0|1:300,0,300 0|1:0,3,20", False),
    ],
)
def test_likelihoods_are_read_beside_shallow_calls_or_on_request(tmp_path, samples, default):
    path = write_vcf(tmp_path / "a.vcf", [f"A G . GT:PL {samples}"] * 3)
    assert read_genotypes(path).has_likelihoods == default
    for wanted in True, False:
        assert read_genotypes(path, likelihoods=wanted).has_likelihoods == wanted


def test_posteriors_are_no_likelihoods_and_faults_get_one_line(tmp_path):
    path = write_vcf(tmp_path / "a.vcf", ["A G . GT:DS:GP 0/1:0.9:0.3,0.5,0.2"])
    assert not read_genotypes(path).has_likelihoods
    with pytest.raises(ValueError, match="declares no PL, GL or AD"):
        read_genotypes(path, likelihoods=True)
    with pytest.raises(ValueError, match="record 2, after 1:100, has 4 values of PL for 2 alleles"):
        read_genotypes(write_vcf(path, ["A G . PL 0,3,20", "A G . PL 0,3,20,9"]))
    path.write_text(write_vcf(path, ["A G . PL 0,3,20 0,3,20"] * 2).read_text()[:-8] + "\n")
    with pytest.raises(ValueError, match="record 2, after 1:100, is cut short"):
        read_genotypes(path)


def test_chromosomes_on_disk_join_those_of_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(_spool, "MAX_BYTES_IN_MEMORY", 0)
    shallow = write_vcf(tmp_path / "1.vcf", ["A G . GT:AD 1/1:0,1 0/0:0,0"])
    deep = write_vcf(tmp_path / "2.vcf", ["A G . GT 0/1 0/0"], chromosome=2)
    joined = read_genotypes([shallow, deep])
    assert_array_equal(joined[:, 1].likelihoods().round(6), [[[0, 1, 0]], [[1, 0, 0]]])
    assert_array_equal(np.asarray(joined), [[2, 1], [np.nan, 0]])


def test_read_counts_come_before_stacks_gl_which_holds_a_prior(tmp_path):
    record = "A G . GT:AD:GL 0/0:0,1:-0.1,-0.7,-2 1/1:.:-2,-0.3,0"
    found = read_genotypes(write_vcf(tmp_path / "a.vcf", [record]))
    assert_allclose(found.likelihoods()[:, 0], [ONE_READ, [0.01, 10**-0.3, 1]], rtol=0.003)


def with_hidden_read(path, record):
    """As ``bcftools call -m`` writes a site at which one read shows an allele that it drops."""
    calls = " 0/0:0,3,20" * (len(record.split()) - 4)
    first, rest = write_vcf(path, [record, f"A G . GT:PL{calls}"]).read_text().split("\n", 1)
    info = '##INFO=<ID=DP4,Number=4,Type=Integer,Description="">'
    path.write_text("\n".join([first, info, rest.replace(".\tGT", "DP4=0,0,0,1\tGT", 1)]))
    return path


@pytest.mark.parametrize("fields", ["GT 0/0", "GT:AD 0/0:0", "GT:DP:AD 0/0:1:0 ./.:0:0"])
def test_a_read_of_a_dropped_allele_counts(fields, tmp_path):
    found = read_genotypes(with_hidden_read(tmp_path / "a.vcf", f"A . . {fields}"))
    assert_allclose(found.likelihoods()[:, 0], [ONE_READ, NONE][: len(found)], rtol=0.003)


def test_such_reads_of_no_known_sample_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not whose they are.* bcftools call -m -A"):
        read_genotypes(with_hidden_read(tmp_path / "a.vcf", "A . . GT 0/0 0/0"))
