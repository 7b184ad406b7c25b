import os
import socket
from hashlib import md5
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sequence_files import write_alignments, write_genome
from sklearn.pipeline import make_pipeline

from skancestry import Genotypes, Ridge, VariantMatcher, read_genotypes
from skancestry._genotypes._variants import make_variants
from skancestry.io import _pileup

pysam = pytest.importorskip("pysam")


def with_variants(genotypes, **columns):
    variants = genotypes.variants.assign(**columns)
    return Genotypes(
        genotypes.matrix, samples=genotypes.samples, variants=variants, labels=genotypes.labels
    )


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    """Two crosses sequenced at 2x, on a genome whose SNPs are 100 bases apart."""
    folder, rng = tmp_path_factory.mktemp("reads"), np.random.default_rng(0)
    positions = 100 * (study[0].variants.groupby("chromosome").cumcount() + 1)
    reference, crosses = (
        with_variants(genotypes, position=positions) for genotypes in (study[0], study[1].genotypes)
    )
    genome = write_genome(fasta := folder / "genome.fa", reference.variants, rng)
    bam = write_alignments(folder / "dogs.bam", genome, crosses[:2], 2, np.random.default_rng(1))
    return SimpleNamespace(
        reference=reference, crosses=crosses[:2], genome=genome, fasta=fasta, bam=bam
    )


def test_bam_indexed_bam_and_cram_give_the_same_likelihoods(run, tmp_path, monkeypatch):
    streamed = read_genotypes(run.bam, sites=run.reference)
    assert_array_equal(streamed.samples, run.crosses.samples)
    calls, truth = np.asarray(streamed), np.asarray(run.crosses)
    assert np.isnan(calls).mean() == pytest.approx(np.exp(-2), abs=0.03)
    assert (calls == truth)[np.isin(truth, [0, 2]) & ~np.isnan(calls)].mean() > 0.99

    (indexed := tmp_path / "dogs.bam").write_bytes(run.bam.read_bytes())
    pysam.index(str(indexed))
    monkeypatch.setattr(_pileup, "_MIN_GAP_TO_SKIP", 10)
    monkeypatch.setattr(_pileup, "_BASES_AT_ONCE", 2000)
    (fasta := tmp_path / "moved.fa").write_text(run.fasta.read_text())
    rng = np.random.default_rng(1)
    cram = write_alignments(tmp_path / "dogs.cram", run.genome, run.crosses, 2, rng, str(fasta))
    fasta.unlink()
    for path in indexed, cram:
        found = read_genotypes(path, sites=run.reference, fasta=run.fasta)
        assert_allclose(found.likelihoods(), streamed.likelihoods(), rtol=0.003)
    with pytest.raises(ValueError, match="--fasta"):
        read_genotypes(cram, sites=run.reference)


def test_only_sound_bases_count_and_overlapping_mates_count_once(tmp_path):
    # Name, flag, start, mapping quality, CIGAR, bases and qualities; '5' is a quality of 20.
    reads = [
        "clipped 0 9 60 2S1M2I2M AAATTGA 5555555",
        "deleted 0 19 60 1M1D1M GG 55",
        "duplicate 1024 20 60 1M G 5",
        "misplaced 0 20 5 1M G 5",
        "blurred 0 20 60 1M G #",
        "improper 65 20 60 1M G 5",
        "agree 67 30 60 1M G 5",
        "agree 131 30 60 1M G 0",
        "differ 67 40 60 1M G 5",
        "differ 131 40 60 1M A 5",
    ]
    lines = [
        "\t".join([*f[:2], "chr1", *f[2:5], "*", "0", "0", *f[5:]]) for f in map(str.split, reads)
    ]
    (path := tmp_path / "rex.sam").write_text("\n".join(["@SQ\tSN:chr1\tLN:99", *lines, ""]))
    variants = make_variants(4, chromosome="1", position=[10, 20, 30, 40], counted="G", other="A")
    found = read_genotypes(path, sites=Genotypes(np.ones((1, 4)), variants=variants))
    wrong = 0.01 / 3 / 0.99
    one_read, none = [wrong, (1 + wrong) / 2, 1], [1, 1, 1]
    assert found.samples.tolist() == ["rex"]
    assert_allclose(found.likelihoods()[0], [one_read, none, one_read, none], rtol=0.002)


def test_another_build_is_refused_and_an_arrays_own_strands_are_not(run):
    variants = run.reference.variants
    moved = with_variants(run.reference, position=variants["position"] + 3)
    with pytest.raises(ValueError, match="another genome build"):
        read_genotypes(run.bam, sites=moved)

    is_flipped, complement = np.arange(len(variants)) % 2 == 0, dict(zip("ACGT", "TGCA"))
    alleles = {
        name: variants[name].mask(is_flipped, variants[name].map(complement))
        for name in ("counted", "other")
    }
    flipped = read_genotypes(run.bam, sites=with_variants(run.reference, **alleles))
    calls = np.asarray(read_genotypes(run.bam, sites=run.reference))
    assert (np.asarray(flipped) == calls)[~np.isnan(calls)].mean() > 0.99


def test_files_that_cannot_be_piled_up_get_one_line(run, tmp_path):
    with pytest.raises(ValueError, match="sites="):
        read_genotypes(run.bam)
    for columns, message in [
        ({"chromosome": "NC_1"}, "none of its contigs"),
        ({"counted": "B", "other": "A"}, "two alleles among A, C, G and T"),
        ({"position": 1}, "no read covers"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_genotypes(run.bam, sites=with_variants(run.reference, **columns))
    whole = run.bam.read_bytes()
    middle = len(whole) // 2
    for damaged in whole[:middle], whole[:middle] + whole[middle + 99 :], b"reads":
        (path := tmp_path / "cut.bam").write_bytes(damaged)
        with pytest.raises(ValueError, match="cut.bam: (this is no whole|the file is cut short)"):
            read_genotypes(path, sites=run.reference)


def test_a_pipeline_knows_an_arrays_own_strands(run):
    variants, complement = run.reference.variants, dict(zip("ACGT", "TGCA"))
    alleles = {name: variants[name].map(complement) for name in ("counted", "other")}
    reference = with_variants(run.reference, **alleles)
    model = make_pipeline(VariantMatcher(), Ridge()).fit(reference, reference.labels)
    expected = read_genotypes(run.bam, sites=run.reference).likelihoods()
    assert np.isclose(read_genotypes(run.bam, sites=model).likelihoods(), expected).mean() > 0.98


def test_an_equals_sign_is_the_genomes_base(tmp_path):
    (fasta := tmp_path / "genome.fa").write_text(">chr1\nttgtt\n")
    read = "r\t0\tchr1\t2\t60\t3M\t*\t0\t0\t===\t555"
    (path := tmp_path / "rex.sam").write_text(f"@SQ\tSN:chr1\tLN:5\n{read}\n")
    variants = make_variants(1, chromosome="1", position=3, counted="G", other="A")
    sites = Genotypes([[1]], variants=variants)
    assert_array_equal(read_genotypes(path, sites=sites, fasta=fasta), [[2]])
    with pytest.raises(ValueError, match="as from samtools calmd -e. Give the genome"):
        read_genotypes(path, sites=sites)


def test_a_crams_genome_comes_from_a_local_ref_path_and_never_from_a_url(
    run, tmp_path, monkeypatch
):
    (fasta := tmp_path / "moved.fa").write_text(run.fasta.read_text())
    rng, few = np.random.default_rng(1), run.crosses[:, :50]
    cram = write_alignments(tmp_path / "dogs.cram", run.genome, few, 2, rng, str(fasta))
    fasta.unlink()
    bases = run.genome["chr1"]
    (tmp_path / md5(bases.encode()).hexdigest()).write_text(bases)
    with socket.create_server(("127.0.0.1", 0)) as server:
        visits = []

        def note_visits():
            while (visitor := server.accept()[0]).recv(4):
                visits.append(visitor.close())
            visitor.close()

        (listener := Thread(target=note_visits)).start()
        ref_path = f"http://127.0.0.1:{server.getsockname()[1]}/%s:{tmp_path}/%s"
        monkeypatch.setenv("REF_PATH", ref_path)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("REF_CACHE", raising=False)
        try:
            assert read_genotypes(cram, sites=few).matrix.call_counts().min() > 30
        finally:
            socket.create_connection(server.getsockname()).close()
            listener.join()
    assert (visits, os.environ["REF_PATH"]) == ([], ref_path)
