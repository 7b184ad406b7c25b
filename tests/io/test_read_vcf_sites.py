"""A query VCF keeps only the records that can match the model."""

import gzip

import numpy as np
import pytest
from genotype_files import edit_lines, make_cohort, write_vcf
from numpy.testing import assert_array_equal

from skancestry import VariantMatcher, read_genotypes
from skancestry.io import _vcf_sites

cyvcf2 = pytest.importorskip("cyvcf2")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GENOME = make_cohort(3, 3000)
GENOME = GENOME.with_snps(id=GENOME.snps.id + np.where(np.arange(3000) % 60, "", "_long" * 30))
CHIP = GENOME.take(columns=slice(None, None, 30))
MOVED = CHIP.with_snps(position=CHIP.snps.position + 1000, id=CHIP.snps.id.str.upper())


def write(folder, suffix):
    path = write_vcf(GENOME, folder)
    contigs = [f"##contig=<ID=chr{number}>\n" for number in (1, 2, 3)]
    edit_lines(path, lambda lines: [lines[0], *contigs, *lines[1:]])
    if suffix == ".vcf":
        return path
    source = cyvcf2.VCF(path)
    out = cyvcf2.Writer(target := folder / f"x{suffix}", source, "wb" if suffix == ".bcf" else "wz")
    for record in source:
        out.write_record(record)
    out.close()
    return target


def assert_reads_only(path, chip):
    query = read_genotypes(path, sites=(model := VariantMatcher().fit(chip.genotypes())))
    matched, report = model.match(query)
    assert_array_equal(matched, chip.dosages)
    assert report.n_query == 3000
    assert query.shape[1] < 250


@pytest.mark.parametrize("chip", [CHIP.with_snps(id="."), MOVED], ids=["by position", "by ID"])
@pytest.mark.parametrize("suffix", [".vcf", ".vcf.gz", ".bcf"])
def test_a_scan_keeps_the_models_sites(suffix, chip, tmp_path, monkeypatch):
    monkeypatch.setattr(_vcf_sites, "_PIECE_BYTES", 3001)
    assert_reads_only(write(tmp_path, suffix), chip)


@pytest.mark.parametrize("suffix", [".vcf.gz", ".bcf"])
def test_an_index_is_used_unless_the_positions_differ(suffix, tmp_path, monkeypatch):
    pytest.importorskip("pysam.bcftools").index(str(path := write(tmp_path, suffix)))
    monkeypatch.setattr(_vcf_sites, "_BYTES_PER_LOOKUP", 1)
    assert_reads_only(path, MOVED)
    monkeypatch.delattr(_vcf_sites, "_scan")
    assert_reads_only(path, CHIP)


def test_a_file_of_the_models_sites_is_read_as_it_is(tmp_path):
    assert read_genotypes(write_vcf(GENOME, tmp_path), sites=GENOME.genotypes()).shape == (3, 3000)


def test_faults_name_the_file_itself(tmp_path):
    path, sites = write(tmp_path, ".vcf"), CHIP.genotypes()
    (cut := tmp_path / "cut.vcf.gz").write_bytes(gzip.compress(path.read_bytes())[:-2000])
    with pytest.raises(ValueError, match="cut.vcf.gz: the file is cut short"):
        read_genotypes(cut, sites=sites)
    edit_lines(path, lambda lines: [x[:-5] + "\n" if "\trs90\t" in x else x for x in lines])
    with pytest.raises(ValueError, match="x.vcf: a record, after chr1:61000, is cut short"):
        read_genotypes(path, sites=sites)
