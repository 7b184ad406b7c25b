"""``skancestry cluster``."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose

from skancestry import Genotypes, plot, read_genotypes
from skancestry.datasets import make_reads
from skancestry.io._bed import write_bed


def test_it_finds_the_breeds_and_keeps_their_numbers_across_k(run, table, study):
    assert "The best K is 4" in run("cluster reference.bed -o out").stdout
    tables = [table(f"out.{K}.tsv") for K in (2, 3, 4)]
    main = tables[-1].idxmax(axis=1).groupby(study[0].labels)
    assert list(main.nunique()) == [1] * 4 and main.first().is_unique
    for smaller, larger in pairwise(tables):
        assert all(smaller.corrwith(larger[name]).idxmax() == name for name in smaller)
    assert list(tables[0].index) == list(study[0].samples)
    assert_allclose(np.loadtxt("out.3.Q"), tables[1])
    assert imread("out.png").std() > 0.1


def test_a_sample_without_calls_keeps_its_line(run, study, folder):
    X = np.asarray(study[0])
    X[2] = np.nan
    write_bed(Genotypes(X, samples=study[0].samples, variants=study[0].variants), "gap.bed")
    result = run("cluster gap.bed -k 3 --restarts 1 -o out")
    assert study[0].samples[2] in result.stderr
    assert np.flatnonzero(np.isnan(np.loadtxt("out.3.Q")[:, 0])).tolist() == [2]
    assert {path.name for path in folder.glob("out*")} == {"out.3.Q", "out.3.tsv", "out.png"}


def test_a_called_vcf_with_one_shallow_sample_is_clustered(run, table, study, folder):
    pytest.importorskip("cyvcf2")
    reference = study[0]
    reads = make_reads(reference, [6, *[40] * 59])
    phreds = np.rint(-10 * np.log10(reads.likelihoods())).astype(int)
    names = np.array(["0/0", "0/1", "1/1", "./."])[reads.matrix.calls()]
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">',
        *(f"##contig=<ID={name}>" for name in reference.variants["chromosome"].unique()),
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *reference.samples]),
    ]
    for j, snp in enumerate(reference.variants.itertuples()):
        site = f"{snp.chromosome} {snp.position} {snp.id} {snp.other} {snp.counted} . . . GT:PL"
        cells = ["{}:{},{},{}".format(name, *pl) for name, pl in zip(names[:, j], phreds[:, j])]
        lines.append("\t".join([*site.split(), *cells]))
    (folder / "herd.vcf").write_text("\n".join(lines) + "\n")
    assert read_genotypes("herd.vcf").has_likelihoods
    run("cluster herd.vcf -k 4 -o out")
    main = table("out.4.tsv").idxmax(axis=1).groupby(reference.labels)
    assert list(main.nunique()) == [1] * 4 and main.first().is_unique


@pytest.mark.parametrize("counts", ["0", "5-2", "two", "2,", "2-99999999999"])
def test_a_bad_k_is_named(run, counts):
    assert "is not like 4, 2-8" in run(f"cluster reference.bed -o out -k {counts}", 2).stderr


def test_refusals_leave_no_files(refused):
    refused("cluster reference.bed -k 2,61 -o out", "60 samples cannot show 61")
    refused("cluster reference.bed -o nowhere/out", "Cannot write")


def test_the_plot_gives_a_cluster_one_colour_whatever_its_column():
    two, three = np.eye(2)[[0, 0, 1, 1, 1]], np.eye(3)[[2, 2, 0, 0, 1]]
    bands = plot.clusters([three, two]).collections
    above, below = (bands[k].get_paths()[0].vertices for k in (0, 2))
    assert_allclose(above + np.array([0, 1]), below)
    assert_allclose(bands[0].get_facecolor(), bands[2].get_facecolor())
    with pytest.raises(ValueError, match="a row for every sample"):
        plot.clusters([two, three[:2]])
