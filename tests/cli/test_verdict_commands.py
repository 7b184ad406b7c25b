import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from skancestry import Admixture, Genotypes, load_model, read_genotypes, save_model
from skancestry.io import write_results
from skancestry.io._bed import write_bed

FOR_A_TABLE = {"unexplained_share", "assignment", "likeliest_tree", "draws"}


def test_the_verdicts_follow_the_other_columns(run, table, study):
    write_results(study[1].pedigree_shares.rename(columns=str.upper), "declared.csv")
    Path("groups.tsv").write_text("breed1\tNorth\nbreed2\tNorth\nbreed3\tSouth\nbreed4\tSouth\n")
    command = "predict model query.bed --intervals"
    run(f"{command} -o plain.tsv")
    output = run(f"{command} -o r.tsv --purebred 0.8 --declared declared.csv --groups groups.tsv")
    plain, found = table("plain.tsv"), table("r.tsv")
    expected = load_model("model").verdicts(
        read_genotypes("query.bed"),
        purebred=0.8,
        declared=study[1].pedigree_shares,
        groups={"breed1": "North", "breed2": "North", "breed3": "South", "breed4": "South"},
    )
    older = found.drop(columns=["group:North", "group:South"]).loc[:, :"excess_homozygosity"]
    pd.testing.assert_frame_equal(older.join(found[["assigned", "assigned_probability"]]), plain)
    pd.testing.assert_frame_equal(
        found[expected.columns], expected, atol=1e-5, check_names=False, check_index_type=False
    )
    n_pass = (expected["purebred_verdict"] == "pass").sum()
    assert n_pass and f"Purebred at 80%: {n_pass} pass, " in output.stdout


def test_claims_keep_their_samples_when_one_is_screened_out(run, table, study):
    calls = np.asarray(study[0][[0, 1, 15]])
    calls[0, 3:] = np.nan
    write_bed(Genotypes(calls, samples=list("abc"), variants=study[0].variants), Path("abc.bed"))
    Path("d.csv").write_text("ID;breed1;breed2\nc;3/8;5/8\nb;1;\na;0;1\ncross01;1/2;1/2\n")
    run("predict model abc.bed query.bed -o r.tsv --declared d.csv")
    found = table("r.tsv").fillna({"declared": ""})
    assert list(found["declared"][:5]) == [
        *("", "breed1", "breed2 62.5%, breed1 37.5%", "breed1 50%, breed2 50%", "")
    ]
    assert found["declared_verdict"].iloc[2] == "inconsistent"


def test_a_declared_name_stays_text(run, table):
    Path("d.tsv").write_text("cross01\t<b>\ncross02\t=1+1\ncross03\tbreed1\n")
    outputs = "-o r.tsv -o r.json -o r.xlsx --report r.html"
    result = run(f"predict model query.bed {outputs} --declared d.tsv")
    assert "stay uncertain: <b>, =1+1." in result.stderr
    assert list(table("r.tsv")["declared"][:2]) == ["<b>", "'=1+1"]
    assert json.loads(Path("r.json").read_text())[1]["declared"] == "=1+1"
    cells = [cell for row in openpyxl.load_workbook("r.xlsx").active for cell in row]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]
    assert "Declared: &lt;b&gt;." in Path("r.html").read_text()


def test_bad_claims(refused):
    Path("d.tsv").write_text("Rex\tbreed1\nBella\tbreed2\n")
    refused("predict model query.bed -o r.tsv --declared d.tsv", "no row names a sample")
    refused("predict model query.bed -o d.tsv --declared d.tsv", "an input of this run")
    Path("d.tsv").write_text("ID\tbreed1\tbreed2\ncross01\t1/0\t1/2\n")
    refused("predict model query.bed -o r.tsv --declared d.tsv", "d.tsv")


@pytest.mark.parametrize(
    ("options", "outputs"),
    [
        ("-o r.Q", set()),
        ("-o r.tsv", FOR_A_TABLE),
        ("-o r.tsv --report r.html", {*FOR_A_TABLE, "tracts"}),
    ],
)
def test_only_what_is_shown_is_computed(run, monkeypatch, options, outputs):
    asked, assess = set(), Admixture.assess
    monkeypatch.setattr(Admixture, "assess", lambda *args: asked.update(args[3]) or assess(*args))
    run(f"predict model query.bed {options}")
    assert asked == {"unexplained", *outputs}


@pytest.mark.parametrize("suffix", ["tsv", "csv", "json", "xlsx"])
def test_score(run, table, study, suffix):
    reference = read_genotypes("reference.bed")
    names = {"breed1": "=Angus", "breed2": "Gir, red"}
    model = Admixture().fit(reference, [names.get(name, name) for name in reference.labels])
    save_model(model, "model")
    truth = study[1].shares.rename(columns=names)[model.classes_]
    truth[1:].to_csv("truth.csv")
    run(f"predict model query.bed -o r.{suffix} --intervals")
    result = run(f"score r.{suffix} truth.csv -o score.tsv")
    found, true = model.assess(read_genotypes("query.bed")[1:]), truth[1:].to_numpy()
    scores, carriers = table("score.tsv"), true[:, 0] > 0.02
    excess = (found.shares - true)[carriers, 0]
    covered = ((found.low <= true + 1e-4) & (true <= found.high + 1e-4))[carriers, 0]
    expected = [carriers.sum(), np.abs(excess).mean(), excess.mean(), covered.mean()]
    np.testing.assert_allclose(scores.loc["'=Angus"][:4], expected, atol=1e-5)
    error = np.abs(found.shares - true).sum(axis=1).mean() / 2
    assert scores.loc["all", "error"] == pytest.approx(error, abs=1e-5)
    assert f"On average {error:.1%}" in result.stdout
    assert "Left out 1 sample without known ancestry: cross01." in result.stderr


def test_score_of_labels_and_of_a_result_that_a_spreadsheet_saved(run, refused):
    rows = ["sample;A;B;flag", "007;0,9;0,1;ok", "8;;;too_few_calls", "9;0;1;ok"]
    Path("r.csv").write_text("\r\n".join(rows))
    Path("t.txt").write_text("007\ta\n8\tA\n9\tC\n")
    result = run("score r.csv t.txt")
    assert "On average 55.0% of a genome" in result.stdout and "--intervals" in result.stdout
    assert "without shares: 8." in result.stderr and "count as wrong: C." in result.stderr
    refused("score t.txt r.csv", "t.txt: a result of predict is expected")
    Path("r.csv").write_text("sample,A,B,flag\n007,90,10,ok\n")
    refused("score r.csv t.txt", "is not a share")
