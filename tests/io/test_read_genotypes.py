"""What holds for every format."""

import bz2
import gzip
import lzma
import warnings
import zipfile

import numpy as np
import pytest
from genotype_files import (
    TEXT_WRITERS,
    WRITERS,
    make_cohort,
    write_bed,
    write_dosage_table,
    write_ped,
    write_vcf,
)
from numpy.testing import assert_array_equal

from skancestry import read_genotypes
from skancestry.io import _packing, input_files

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COHORT = make_cohort()


def assert_reads_as(path, cohort):
    genotypes = read_genotypes(path)
    n = 1 if path.name.startswith("001") else len(cohort.samples)
    assert list(genotypes.samples) == cohort.samples[:n]
    assert list(genotypes.variants["id"]) == list(cohort.snps.id)
    assert_array_equal(genotypes, cohort.oriented()[:n])
    return genotypes


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_counts_the_c_or_g(write, tmp_path):
    variants = assert_reads_as(write(COHORT, tmp_path), COHORT).variants
    assert set(variants["counted"]) <= {"C", "G", ""}
    assert set(variants["other"]) <= {"A", "T", ""}
    if variants["position"].any():
        assert list(variants["chromosome"]) == list(COHORT.snps.chromosome)
        assert_array_equal(variants["position"], COHORT.snps.position)


@pytest.mark.parametrize("write", WRITERS)
def test_blocks_join_up(write, tmp_path, monkeypatch):
    for module in ("_packing", "_ped", "_layout", "_illumina"):
        monkeypatch.setattr(f"skancestry.io.{module}.BLOCK_CALLS", 100)
    monkeypatch.setattr("skancestry.io._illumina._CHUNK_LINES", 333)
    assert _packing.block_length(3) == 64
    cohort = make_cohort(3, 700)
    assert_reads_as(write(cohort, tmp_path), cohort)


@pytest.mark.parametrize("write", TEXT_WRITERS)
def test_windows_line_ends_and_gzip(write, tmp_path):
    path = write(COHORT, tmp_path)
    mark = b"" if write is write_vcf else b"\xef\xbb\xbf"
    for file in input_files(path):
        text = mark + file.read_bytes().replace(b"\n", b"\r\n")
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(text))
        file.unlink()
    assert_reads_as(path.with_name(path.name + ".gz"), COHORT)


def test_other_compressions(tmp_path):
    text = write_dosage_table(COHORT, tmp_path).read_bytes()
    (tmp_path / "x.tsv.bz2").write_bytes(bz2.compress(text))
    (tmp_path / "x.tsv.xz").write_bytes(lzma.compress(text))
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("inner.txt", text)
    for name in ("x.tsv.bz2", "x.tsv.xz", "x.zip"):
        assert_reads_as(tmp_path / name, COHORT)
        (tmp_path / f"cut-{name}").write_bytes((tmp_path / name).read_bytes()[:-30])
        with pytest.raises(ValueError, match=f"cut-{name}: the file is cut short or damaged"):
            read_genotypes(tmp_path / f"cut-{name}")
    with zipfile.ZipFile(tmp_path / "x.zip", "a") as archive:
        archive.writestr("second.txt", text)
    with pytest.raises(ValueError, match="Unpack it first"):
        read_genotypes(tmp_path / "x.zip")


@pytest.mark.parametrize("write", WRITERS)
def test_a_cut_file_is_refused_or_right_as_far_as_it_goes(write, tmp_path, capfd):
    """Only a cut at the end of a line, or in its last field, can pass for a whole file."""
    cohort = make_cohort(3, 12)
    path = write(cohort, tmp_path)
    whole = read_genotypes(path)
    for file in input_files(path):
        content = file.read_bytes()
        for size in np.unique(np.linspace(0, len(content) - 1, 23).astype(int)):
            file.write_bytes(content[:size])
            try:
                with warnings.catch_warnings(action="ignore"):
                    part = np.asarray(read_genotypes(path))
            except ValueError as error:
                assert str(error).startswith(str(tmp_path)) and "\n" not in str(error)
            else:
                rest = content[max(size - 1, 0) :]
                assert rest.startswith(b"\n") or len(rest.split(b"\n")[0].split()) <= 2
                expected = np.asarray(whole)[: part.shape[0], : part.shape[1]]
                assert_array_equal(part.ravel()[:-1], expected.ravel()[:-1])
        file.write_bytes(content)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("content", [b"", b"\n\n", b"Dear Sir,\nthe results.\n", bytes(range(256))])
def test_another_file_in_its_place_is_named(write, content, tmp_path, capfd):
    path = write(make_cohort(2, 5), tmp_path)
    path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"^[^\n]*{path.name}[:,][^\n]*$"):
        read_genotypes(path)
    assert capfd.readouterr() == ("", "")


def test_paths(tmp_path):
    path = write_bed(COHORT, tmp_path)
    assert [file.name for file in input_files(tmp_path / "x")] == ["x.bed", "x.bim", "x.fam"]
    with pytest.raises(ValueError, match=r"a \.bim file holds no calls. Give its \.bed"):
        read_genotypes(tmp_path / "x.bim")
    with pytest.raises(ValueError, match="is a folder"):
        read_genotypes(tmp_path)
    with pytest.raises(FileNotFoundError, match="y.bed: there is no such file"):
        read_genotypes(tmp_path / "y.bed")
    write_ped(COHORT, tmp_path)
    with pytest.raises(ValueError, match="could be x.bed or x.ped"):
        read_genotypes(tmp_path / "x")
    (tmp_path / "x.fam").unlink()
    with pytest.raises(FileNotFoundError, match="needs x.fam beside it"):
        read_genotypes(path)


def test_a_vcf_is_known_by_its_first_line(tmp_path):
    assert_reads_as(write_vcf(COHORT, tmp_path).rename(tmp_path / "calls.txt"), COHORT)


def test_sex_chromosomes_are_left_out(tmp_path):
    cohort = COHORT.take(columns=slice(6))
    path = write_bed(cohort.with_snps(chromosome=["1", "X", "23", "chrM", "Un_7", "0"]), tmp_path)
    genotypes = read_genotypes(path)
    assert list(genotypes.variants["chromosome"]) == ["1", "23", "Un_7", "0"]
    assert_array_equal(genotypes, cohort.oriented()[:, [0, 2, 4, 5]])
    assert list(read_genotypes(path, n_autosomes=22).variants["id"]) == ["rs0", "rs4", "rs5"]
    with pytest.raises(ValueError, match="no SNP on an autosome"):
        read_genotypes(write_bed(cohort.with_snps(chromosome="X"), tmp_path))
