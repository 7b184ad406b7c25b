import json
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skancestry import Admixture, Genotypes, VariantMatcher, load_model, read_genotypes, save_model
from skancestry._cli import _prediction, _query
from skancestry._estimators import _inputs
from skancestry.datasets import make_panel
from skancestry.feature_selection import FstSelector
from skancestry.io._bed import _BedCalls, write_bed

BREEDS = ["breed1", "breed2", "breed3", "breed4"]


def write_with_gaps(genotypes, rows, name, samples=None):
    """Leave these rows three calls."""
    calls = np.asarray(genotypes)
    calls[rows, 3:] = np.nan
    samples = genotypes.samples if samples is None else samples
    write_bed(Genotypes(calls, samples=samples, variants=genotypes.variants), Path(name))


def test_result_has_the_models_shares_and_intervals(run, table):
    output = run("predict model query.bed -o r.tsv -o r.json -o r.Q --intervals --level 0.8").stdout
    found, query = table("r.tsv"), read_genotypes("query.bed")
    expected = load_model("model").assess(query, 0.8)
    assert list(found.index) == list(query.samples)
    assert list(found.columns[:7]) == [*BREEDS, "flag", "call_rate", "n_calls"]
    for prefix, values in [("", expected.shares), ("low:", expected.low), ("high:", expected.high)]:
        np.testing.assert_allclose(found[[prefix + b for b in BREEDS]], values, atol=1e-6)
    called = ~np.isnan(np.asarray(query))
    np.testing.assert_allclose(found["call_rate"], called.mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(np.loadtxt("r.Q"), found[BREEDS])
    assert list(json.loads(Path("r.json").read_text())[0]) == ["sample", *found.columns]
    assert "query.bed: 22 samples. Matched 1,200 of the model's 1,200 SNPs" in output


def test_poor_samples_are_flagged_and_the_others_go_on(run, table, study):
    query = study[1].genotypes
    write_with_gaps(query[:2], [0, 1], "failed.bed", samples=["Rex", "Bella"])
    write_with_gaps(query, [5], "plate.bed")
    run("predict model query.bed -o whole.tsv --intervals")
    result = run("predict model failed.bed plate.bed -o r.tsv --intervals")
    found, poor = table("r.tsv"), ["Rex", "Bella", "cross06"]
    assert list(found.index[found["flag"] == "too_few_calls"]) == poor
    assert found.loc[poor].filter(like="breed").isna().all(axis=None)
    assert list(found["file"]) == ["failed.bed"] * 2 + ["plate.bed"] * 22
    pd.testing.assert_frame_equal(
        found.drop(index=poor, columns="file"), table("whole.tsv").drop(index="cross06"), atol=1e-5
    )
    assert "no shares, for 3 samples: Rex, Bella, cross06." in result.stderr


def test_no_sample_with_enough_calls(refused, study):
    write_with_gaps(study[1].genotypes[:1], [0], "failed.bed")
    refused("predict model failed.bed -o r.tsv", "failed.bed: too few calls. No sample has the 24")


def test_an_unknown_breed_is_flagged_by_default(run, table):
    panel = make_panel(4, 20, 1500, fst=0.25)
    write_bed(panel[np.r_[0:18, 20:38, 40:58]], Path("three.bed"))
    write_bed(panel[[19, 79]], Path("two.bed"))
    run("fit three.bed --method admixture -o three.model --no-check")
    result = run("predict three.model two.bed -o r.tsv")
    assert list(table("r.tsv")["flag"]) == ["ok", "unexplained"]
    assert f"No mix of the references explains 1 sample: {panel.samples[79]}." in result.stderr


def test_a_sparse_chip_has_a_full_call_rate_and_repeated_ids_are_named(run, table, study):
    write_bed(study[1].genotypes[:1, ::4], Path("sparse.bed"))
    result = run("predict model query.bed sparse.bed -o r.tsv")
    assert table("r.tsv")["call_rate"].iloc[-1] > 0.95
    assert "900 absent from the query" in result.stdout
    assert "more than once, with a row each: cross01." in result.stderr


def test_groups_follow_the_populations(run, table):
    Path("groups.csv").write_text("Breed;Group\nBREED1;Hounds\nbreed2;Hounds\nbreed3;Toys\n")
    result = run("predict model query.bed -o r.tsv --groups groups.csv")
    found = table("r.tsv")
    assert list(found.filter(like="group:")) == ["group:Hounds", "group:Toys", "group:breed4"]
    np.testing.assert_allclose(found["group:Hounds"], found["breed1"] + found["breed2"], atol=2e-6)
    assert "no group for breed4" in result.stderr


def test_tracts_keep_their_samples_when_one_is_screened_out(run, table, study, monkeypatch):
    monkeypatch.setattr(_query, "_SMALL_BLOCK", 4)
    write_with_gaps(study[1].genotypes[:10], [1], "plate.bed")
    run("fit reference.bed --method linkagehmm -o hmm.model --no-check")
    run("predict hmm.model plate.bed -o r.tsv --tracts t.tsv --report r.html")
    good = read_genotypes("plate.bed")[np.arange(10) != 1]
    expected, found = load_model("hmm.model").assess(good).tracts, table("t.tsv")
    assert list(found.index) == list(good.samples[expected["sample"]])
    assert list(found["population"]) == list(expected["population"])
    assert Path("r.html").read_text().count('class="painting"') == 9


def test_a_large_file_holds_the_draws_of_few_samples_at_a_time(run, table, study, monkeypatch):
    write_bed(study[1].genotypes[:10], Path("plate.bed"))
    run("fit reference.bed --method linkagehmm -o hmm.model --no-check")
    run("predict hmm.model plate.bed -o whole.tsv")
    sizes, assess = [], _query._screen_and_assess
    monkeypatch.setattr(
        _query, "_screen_and_assess", lambda *a: sizes.append(a[-1].shape[0]) or assess(*a)
    )
    monkeypatch.setattr(_query, "_SMALL_FILE", 2)
    monkeypatch.setattr(_query, "_SMALL_BLOCK", 4)
    run("predict hmm.model plate.bed -o cut.tsv")
    assert sizes == [4, 4, 2]
    pd.testing.assert_frame_equal(table("cut.tsv"), table("whole.tsv"))


def test_a_pipeline_is_a_model(run, table, study):
    reference = read_genotypes("reference.bed")
    model = make_pipeline(FstSelector(n_snps=400), Admixture()).fit(reference, reference.labels)
    save_model(model, "pipeline.model")
    write_bed(study[1].genotypes[:, ::-2], Path("half.bed"))
    run("predict pipeline.model half.bed -o r.tsv")
    found = table("r.tsv")
    np.testing.assert_allclose(found[BREEDS], model.predict(read_genotypes("half.bed")), atol=1e-6)
    assert found["call_rate"].between(0.9, 1).all()


def test_a_file_is_matched_once_and_read_once_in_blocks(run, table, study, monkeypatch):
    query = study[1].genotypes
    many = Genotypes(np.tile(query, (200, 1))[:, ::10], variants=query.variants[::10])
    write_bed(many, Path("many.bed"))
    reads, matches, read, match = [], [], _BedCalls.__call__, _inputs.match_variants
    monkeypatch.setattr(_BedCalls, "__call__", lambda *a: reads.append(len(a[1])) or read(*a))
    monkeypatch.setattr(_inputs, "match_variants", lambda *a: matches.append(1) or match(*a))
    run("predict model many.bed -o r.tsv")
    assert len(matches) == 1
    assert sum(reads) == len(many) > max(reads)
    shares = table("r.tsv")[BREEDS].to_numpy()
    np.testing.assert_allclose(shares[-22:], shares[:22], atol=1e-5)


def test_a_cluster_gives_the_same_result(run, table):
    distributed = pytest.importorskip("distributed")
    run("predict model query.bed -o local.tsv")
    options = {"host": "127.0.0.1", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, protocol="tcp", **options) as cluster:
        for command in [
            "fit reference.bed --method admixture --no-check -o remote",
            "predict remote query.bed -o r.tsv",
        ]:
            n_tasks = cluster.scheduler.n_tasks
            run(f"{command} --scheduler {cluster.scheduler_address}")
            assert cluster.scheduler.n_tasks > n_tasks
    pd.testing.assert_frame_equal(table("r.tsv"), table("local.tsv"), atol=1e-5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_outputs_survive_an_interrupted_run(run, folder, monkeypatch, request, number):
    # A shell starts its background jobs with SIGINT ignored, and nohup with SIGHUP.
    inherited = signal.signal(number, signal.SIG_DFL)
    request.addfinalizer(lambda: signal.signal(number, inherited))
    for name in ("r.tsv", "r.html"):
        Path(name).write_text("earlier")
    before = set(folder.iterdir())
    monkeypatch.setattr(_prediction, "write_report", lambda *_, **__: signal.raise_signal(number))
    assert "Aborted" in run("predict model query.bed -o r.tsv --report r.html", status=1).stderr
    assert set(folder.iterdir()) == before
    assert Path("r.tsv").read_text() == Path("r.html").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model absent.bed -o r.tsv", "absent.bed: there is no such file"),
        ("absent query.bed -o r.tsv", "absent: "),
        ("query.bed query.bed -o r.tsv", "query.bed"),
        ("model query.bed -o query.fam", "query.fam is an input"),
        ("model query -o ./query.bim", "query.bim is an input"),
        ("model query.bed -o link", "link is an input"),
        ("model query.bed -o r.tsv --report model", "model is an input"),
        ("model query.bed -o r.tsv --groups r.tsv", "r.tsv is an input"),
        ("model query.bed -o r.tsv --tracts reference.bed", "is a genotype file"),
        ("model query.bed -o reference.fam", "is a genotype file"),
        ("model . -o r.tsv", "r.tsv is inside ., an input"),
        ("model query.bed -o new --report ./new", "named for two outputs"),
        ("model query.bed -o r.tsv --report absent/r.html", "Cannot write absent/r.html"),
        ("model query.bed -o .", "it is a folder"),
        ("model query.bed -o r.ods", "cannot be written as .ods"),
        ("model query.bed -o r.tsv --tracts t.bed", "Admixture model gives no tracts"),
    ],
)
def test_bad_arguments(refused, arguments, message):
    Path("r.tsv").write_text("earlier")
    Path("link").hardlink_to("query.bed")
    refused(f"predict {arguments}", message)


@pytest.mark.parametrize("name", ["query.bed", "query.bim", "query.fam", "model"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_that_is_cut_short(refused, name, kept):
    Path("r.tsv").write_text("earlier")
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(kept * len(whole))])
    refused("predict model reference.bed query.bed -o r.tsv", name.split(".")[0])


def test_a_query_of_other_snps(refused):
    lines = (f"1\tother{i}\t0\t{i + 1}\tA\tG\n" for i in range(1200))
    Path("query.bim").write_text("".join(lines))
    refused("predict model query.bed -o r.tsv", "query.bed: Too few SNPs are shared")


def test_models_that_cannot_serve(run, refused, study):
    reference = study[0]
    save_model(Admixture().fit(np.asarray(reference), reference.labels), "bare")
    refused("predict bare query.bed -o r.tsv", "fitted on a bare array")
    save_model(VariantMatcher().fit(reference), "matcher")
    refused("predict matcher query.bed -o r.tsv", "VariantMatcher, which estimates no shares")
    run("fit reference.bed --method ridge:calibration=none -o plain --no-check")
    refused("predict plain query.bed -o r.tsv --intervals", "gives no intervals")
    labels = np.where(reference.labels == "breed1", "flag", reference.labels)
    save_model(Admixture().fit(reference, labels), "clash")
    refused("predict clash query.bed -o r.tsv", "A population is called 'flag'")


def test_a_report_has_a_limit(refused, monkeypatch):
    monkeypatch.setattr(_prediction, "MAX_SAMPLES", 21)
    refused("predict model query.bed -o r.tsv --report r.html", "at most 21 samples")


def test_local_ancestry_is_written_in_both_formats(run, refused):
    refused("predict model query.bed -o r.tsv --local l.vcf", "Admixture gives no local ancestry")
    refused("predict model query.bed -o r.tsv --local l.tsv", "written as .vcf")
    run("fit reference.bed --method switch -o switch.model --no-check")
    run("predict switch.model query.bed -o r.tsv --local l.vcf --local l.msp.tsv")
    query, written = read_genotypes("query.bed"), read_genotypes("l.vcf")
    assert np.array_equal(written, query, equal_nan=True)
    assert Path("l.msp.tsv").read_text().splitlines()[1].endswith(f"\t{query.samples[-1]}.1")
