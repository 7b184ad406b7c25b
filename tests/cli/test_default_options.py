"""Each command's options, run once against the default method."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from genotype_files import COMPLEMENT, write_rows
from sequence_files import reads_vcf_text, write_alignments, write_genome

from skancestry import AutoAncestry, Genotypes, load_model, read_genotypes
from skancestry._cli import main
from skancestry.datasets import make_study
from skancestry.io import read_frequencies, write_results
from skancestry.io._bed import write_bed

FIT = (
    "fit panel.bed --labels labels.tsv --groups families.tsv --map map.tsv --autosomes 4 --calls "
    "--check --write-groups sets.tsv --frequencies frequencies.tsv -o default.model"
)
PREDICT = (
    "predict default.model crosses.bed -o r.tsv -o r.csv -o r.xlsx -o r.json -o r.Q --intervals "
    "--level 0.9 --report r.html --tracts tracts.tsv --local r.vcf --local r.msp.tsv --groups "
    "groups.tsv --purebred 0.875 --declared truth.tsv --risk 0.1 --tolerance 0.1 --calls "
    "--autosomes 4"
)
FROM_READS = "predict default.model reads.cram blank.bam --fasta genome.fa -o reads.tsv"
SCORE = "score r.tsv truth.tsv -o score.tsv"
COMPARE = (
    "compare panel.bed --method AutoAncestry --labels labels.tsv --groups families.tsv --map "
    "map.tsv --autosomes 4 --calls --folds 2 -o compared.tsv --plot confusion.png"
)
CLUSTER = "cluster panel.bed -k 3 --labels labels.tsv --autosomes 4 --restarts 1 --seed 1 -o found"
SELECT = (
    "select panel.bed -n 40 -o snps.txt --model small.model --method AutoAncestry --labels "
    "labels.tsv --groups families.tsv --map map.tsv --autosomes 4 --calls"
)
DEMO = "demo --method AutoAncestry --save trial"
FIT_JOINTLY = "fit panel.bed --labels labels.tsv --joint joint.tsv --query crosses.bed -o new.model"
PREDICT_JOINTLY = (
    "predict default.model crosses.bed -o joint.tsv --joint --save-model new.model --mixture "
    "mixture.tsv --strata strata.tsv"
)
# These need another option or a table of frequencies, and the default must say so before it starts.
REFUSED = {
    "--query crosses.bed": "--query goes with --joint",
    "--sizes labels.tsv": "this is no table of allele frequencies",
}
POPULATIONS = ["breed1", "breed2", "breed3"]


def with_calls(genotypes, calls, samples=None, **columns):
    samples = genotypes.samples if samples is None else samples
    return Genotypes(calls, samples=samples, variants=genotypes.variants.assign(**columns))


@pytest.fixture(scope="module")
def small():
    """A simulated study whose SNPs lie 100 bases apart, so that its genome is short to write."""
    reference, crosses = make_study(3, 10, 1000, n_crosses=40, n_chromosomes=5, fst=0.3)
    positions = 100 * (reference.variants.groupby("chromosome").cumcount() + 1)
    panel, query = (
        with_calls(each, each.matrix, position=positions) for each in (reference, crosses.genotypes)
    )
    return panel, reference.labels, query, crosses.shares.set_axis(query.samples)


@pytest.fixture(scope="module")
def saved(small, tmp_path_factory):
    """The files that each test starts with. The references are on an array's own strands."""
    (panel, labels, query, truth), folder = small, tmp_path_factory.mktemp("default")
    variants, is_flipped = panel.variants, np.arange(1000) % 2 == 0
    alleles = {
        name: variants[name].mask(is_flipped, variants[name].str.translate(COMPLEMENT))
        for name in ("counted", "other")
    }
    write_bed(with_calls(panel, panel.matrix, **alleles), folder / "panel.bed")
    write_bed(query[:4], folder / "crosses.bed")
    write_results(truth, folder / "truth.tsv")
    write_rows(folder / "labels.tsv", zip(panel.samples, labels))
    write_rows(folder / "families.tsv", zip(panel.samples, 1 + np.arange(30) // 2))
    write_rows(folder / "groups.tsv", zip(POPULATIONS, ["hounds", "hounds", "toys"]))
    points = variants.assign(cm=1.5 * variants["cm"])[["chromosome", "id", "cm"]]
    write_rows(folder / "map.tsv", [["chr", "marker", "cM"], *points.to_numpy()])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        result = CliRunner().invoke(main, FIT.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder


def error(result, truth):
    return (result[POPULATIONS] - truth.loc[result.index]).abs().sum(axis=1).mean() / 2


def test_no_option_is_left_out():
    tried = [FIT, PREDICT, FROM_READS, SCORE, COMPARE, CLUSTER, DEMO, FIT_JOINTLY, PREDICT_JOINTLY]
    tried += [SELECT, *(f"fit --method {option}" for option in REFUSED)]
    tried += ["compile --method"]  # It takes minutes, and has tests of its own.
    for name, command in main.commands.items():
        words = {word for line in tried if line.startswith(name) for word in line.split()}
        options = [option.opts for option in command.params if option.opts[0].startswith("-")]
        # The tests of the cluster try --scheduler.
        assert [o for o in options if words.isdisjoint(o)] in ([], [["--scheduler"]])


def test_select(run):
    run(SELECT)
    assert len(set(Path("snps.txt").read_text().split())) == 40
    assert load_model("small.model").predict(read_genotypes("crosses.bed")).shape == (4, 3)


def test_fit_writes_the_model_and_its_frequencies():
    model, panel = load_model("default.model"), read_genotypes("panel.bed", labels="labels.tsv")
    assert isinstance(model, AutoAncestry)
    assert model.map_.names == ["1", "2", "3", "4"]
    assert model.map_.length() == pytest.approx(4 * 80 * 1.5, rel=0.05)
    expected = pd.DataFrame(np.asarray(panel)[:, :800]).groupby(panel.labels).mean() / 2
    assert np.abs(read_frequencies("frequencies.tsv").frequencies - expected).max(axis=None) < 0.1


@pytest.mark.parametrize("command", [FIT_JOINTLY, PREDICT_JOINTLY], ids=["fit", "predict"])
def test_joint_mode_writes_the_shares_and_a_model(command, run, table, small):
    write_rows(Path("strata.tsv"), zip(small[2].samples[:4], ["x", "x", "y", "y"]))
    run(command)
    assert error(table("joint.tsv"), small[3]) < 0.1
    assert isinstance(load_model("new.model"), AutoAncestry)
    if "--mixture" in command:
        assert set(table("mixture.tsv").index) == {"all", "x", "y"}


@pytest.mark.parametrize("option", REFUSED)
def test_fit_refuses_the_options_that_do_not_apply(option, refused):
    refused(f"fit panel.bed --method AutoAncestry {option} -o new.model", REFUSED[option])


def test_frequencies_that_a_model_will_not_keep_are_refused_before_the_fit(refused):
    refused("fit absent.bed --method ridge:calibration=none --frequencies f.tsv -o m", "keeps no")


def test_predict_and_score(run, table, small):
    output = run(PREDICT).stdout
    result = table("r.tsv")
    assert error(result, small[3]) < 0.08
    assert np.allclose(pd.read_excel("r.xlsx")[POPULATIONS], result[POPULATIONS], atol=1e-3)
    assert np.allclose(result["breed1"] + result["breed2"], result["group:hounds"], atol=1e-3)
    assert "Purebred" in output
    assert set(pd.read_csv("tracts.tsv", sep="\t")["population"]) <= set(POPULATIONS)
    assert read_genotypes("r.vcf").shape == (4, 800)
    assert result.index[0] in Path("r.html").read_text("utf-8")
    run(SCORE)
    assert "coverage" in table("score.tsv")


def test_reads_match_references_on_an_arrays_strands_and_a_blank_stops_nothing(run, table, small):
    pytest.importorskip("pysam")
    (panel, _, query, truth), rng = small, np.random.default_rng(0)
    genome = write_genome(Path("genome.fa"), panel.variants, rng)
    write_alignments(Path("reads.cram"), genome, query[:2], 2, rng, "genome.fa")
    write_alignments(Path("blank.bam"), genome, query[2:3], 0, rng)
    assert "blank.bam: no read covers" in run(FROM_READS).stdout
    result = table("reads.tsv")
    assert error(result[:2], truth) < 0.1
    assert result["flag"].iloc[2] == "too_few_calls"


def test_a_well_of_random_calls_stops_no_other_sample(run, table, small):
    _, _, query, truth = small
    calls = np.vstack([query, np.random.default_rng(0).integers(3, size=1000)])
    write_bed(with_calls(query, calls, [*query.samples, "well_H12"]), Path("plate.bed"))
    assert "well_H12" in run("predict default.model plate.bed -o plate.tsv").stderr
    result = table("plate.tsv")
    assert error(result[:40], truth) < 0.08
    assert result.loc["well_H12", "flag"] != "ok"


def test_dosages_without_alleles_are_refused_only_if_most_samples_count_others(run, refused, small):
    def write(name, genotypes, calls):
        pd.DataFrame(calls, genotypes.samples, genotypes.variants["id"]).to_csv(name)

    panel, _, query, _ = small
    calls = np.asarray(query)
    calls[7] = 2 - calls[7]
    write("panel.csv", panel, np.asarray(panel))
    write("one.csv", query, calls)
    write("most.csv", query, 2 - calls)
    run("fit panel.csv --labels labels.tsv --method ridge --no-check -o unnamed.model")
    warning = run("predict unnamed.model one.csv -o r.tsv").stderr
    assert f"another coding does: {query.samples[7]}." in warning
    refused("predict unnamed.model most.csv -o r.tsv", f"population: '{query.samples[0]}'")


def test_compare(run, table):
    run(COMPARE)
    assert table("compared.tsv").loc["AutoAncestry", "error"] < 0.15
    assert Path("confusion.png").read_bytes().startswith(b"\x89PNG")


def test_demo(run, table):
    true, estimated = np.array(re.findall(r"([\d.]+)% +([\d.]+)%", run(DEMO).stdout), float).T
    assert np.abs(true - estimated).max() < 10
    assert len(table("trial/truth.tsv")) == len(read_genotypes("trial/query.bed"))


def test_cluster(run, table, small):
    run(CLUSTER)
    assert table("found.3.tsv").idxmax(axis=1).groupby(small[1]).nunique().tolist() == [1, 1, 1]


def test_cluster_takes_a_called_vcf_with_one_shallow_sample(run, table, small):
    pytest.importorskip("cyvcf2")
    panel, labels, *_ = small
    Path("called.vcf").write_text(reads_vcf_text(panel, [6] + [30] * 29))
    run("cluster called.vcf -k 3 --restarts 1 -o found")
    assert table("found.3.tsv").idxmax(axis=1).groupby(labels).nunique().tolist() == [1, 1, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe gives another error there")
def test_fit_writes_its_model_after_its_reader_has_gone():
    reading, writing = os.pipe()
    os.close(reading)
    command = "-m skancestry fit panel.bed --labels labels.tsv --method ridge -o piped.model"
    done = subprocess.run([sys.executable, *command.split()], stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == 0
    assert list(load_model("piped.model").classes_) == POPULATIONS
