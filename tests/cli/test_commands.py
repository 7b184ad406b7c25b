import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skancestry
from skancestry import Admixture, Genotypes, Ridge, load_model, read_genotypes
from skancestry._cli import main
from skancestry._cli._options import make_estimator
from skancestry.io._bed import write_bed
from skancestry.metrics import misassigned_share

BREEDS = ["breed1", "breed2", "breed3", "breed4"]


def write_labels(genotypes, labels):
    pd.Series(labels, genotypes.samples).to_csv("labels.csv", header=False)


def test_help_imports_nothing_slow():
    script = (
        "import sys; from skancestry._cli import main\n"
        "for name in ([], *([name] for name in main.commands)):\n"
        "    main([*name, '--help'], standalone_mode=False)\n"
        "print({'sklearn', 'pandas', 'numpy', 'rich'} & set(sys.modules))"
    )
    home = Path(skancestry.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=home)
    assert output.count("Usage:") == 1 + len(main.commands)
    assert output.endswith("set()\n")


def test_the_commands_put_off_scipy_stats_until_it_is_used():
    script = (
        "import sys; from skancestry._cli._start_up import import_scikit_learn\n"
        "import_scikit_learn()\n"
        "import skancestry._auto, skancestry._cli._fitting, skancestry._cli._prediction\n"
        "print('scipy.stats' in sys.modules)\n"
        "from sklearn.preprocessing import quantile_transform\n"
        "print(quantile_transform([[1], [2], [4]], n_quantiles=3, output_distribution='normal')[1])"
    )
    home = Path(skancestry.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=home)
    assert output == "False\n[0.]\n"


def test_a_method_takes_any_case_and_parameters():
    estimator = make_estimator("ADMIXTURE:solver=em, tol=1e-3,shrinkage=false,n_jobs=None")
    assert estimator.get_params() == Admixture(solver="em", tol=1e-3, shrinkage=False).get_params()


def test_fit_leaves_out_and_counts_the_unlabelled(run, study):
    reference = read_genotypes("reference.bed")
    write_labels(reference[2:], reference.labels[2:])
    output = run("fit reference.bed --labels labels.csv --method admixture -o new").stdout
    assert "58 references of 4 populations (13 to 15 each), 1,200 SNPs." in output
    assert f"Left out 2 unlabelled samples: {', '.join(reference.samples[:2])}." in output
    expected = Admixture().fit(reference[2:], reference.labels[2:])
    np.testing.assert_allclose(load_model("new").frequencies_, expected.frequencies_, atol=1e-6)


def test_fit_names_a_mislabelled_reference(run, study):
    reference = study[0]
    write_labels(reference, ["breed4", *reference.labels[1:]])
    output = run("fit reference.bed --labels labels.csv --method ridge:alpha=50 -o new").stdout
    assert re.search(rf"{reference.samples[0]} +breed4 +mislabelled", output)
    assert load_model("new").get_params() == Ridge(alpha=50).get_params()


def test_fit_leaves_out_the_references_that_it_lists_as_mislabelled(run, study):
    reference = study[0]
    write_labels(reference, [None, "breed4", *reference.labels[2:]])
    output = run("fit reference.bed --labels labels.csv --method admixture -o new").stdout
    assert re.findall(r"(\S+) +breed4 +mislabelled", output) == [reference.samples[1]]
    assert f"Left out 1 mislabelled reference: {reference.samples[1]}." in output


def test_groups_name_the_families(run, study):
    reference = read_genotypes("reference.bed")
    sires = np.arange(60) // 5  # The first five have none.
    table = pd.DataFrame({"Animal": reference.samples, "Breed": reference.labels, "Sire": sires})
    table.to_csv("sires.csv", sep=";", index=False)
    output = run("fit reference.bed --groups sires.csv --method admixture -o new").stdout
    assert "Families of two or more, which are held out whole: 11." in output
    expected = Admixture().fit(reference, reference.labels, groups=np.where(sires, sires, None))
    assert load_model("new").expected_error_ == pytest.approx(expected.expected_error_)
    result = run("compare reference.bed --groups sires.csv --folds 4 --method ridge")
    assert "too few families for 4 folds: breed2 (3)" in result.stderr


def test_the_default_method_says_what_it_chose(run, table, study):
    output = run("fit reference.bed -o new").stdout
    assert load_model("new").summary().splitlines()[0] in output
    run("predict new query.bed -o r.tsv --report r.html")
    assert misassigned_share(study[1].shares, table("r.tsv")[BREEDS]) < 0.12


def test_joint_mode_takes_unlabelled_samples_from_the_panel_and_from_files(run, table):
    reference, query = read_genotypes("reference.bed"), read_genotypes("query.bed")
    calls = np.vstack([query, np.full(1200, np.nan)])
    write_bed(Genotypes(calls, variants=query.variants)[:, ::-1], Path("more.bed"))
    write_labels(reference[1:], reference.labels[1:])
    options = "--method admixture --joint r.tsv --query more.bed --no-check"
    run(f"fit reference.bed --labels labels.csv -o new {options}")
    labels = [None, *reference.labels[1:], *[None] * 22]
    expected = Admixture().fit(np.vstack([reference, query]), labels).transduction_
    found = table("r.tsv")
    np.testing.assert_allclose(found[BREEDS][:-1], expected[pd.isna(labels)], atol=1e-4)
    assert found.index[0] == reference.samples[0]
    assert found["flag"].iloc[-1] == "too_few_calls"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit reference.bed -o new --method rigde", "no method 'rigde'. Did you mean Ridge?"),
        ("fit reference.bed -o new --method xyz", "Use MMLR, PCR"),
        ("fit reference.bed -o new --method ridge:lambda=1", "Ridge cannot take 'lambda=1'"),
        ("fit reference.bed -o new --method ridge:alpha=-1", "'alpha' parameter of Ridge must"),
        ("fit reference.bed -o new --groups query.fam", "no row names a sample"),
        ("fit reference.bed -o reference.fam", "reference.fam is an input"),
        ("fit reference.bed -o model --labels absent.csv", "absent.csv: No such file"),
        ("fit query.bed -o model", "query.bed names no sample's population"),
        ("fit reference.bed -o new --joint r.tsv --method ridge", "of Admixture, not of Ridge"),
        ("fit reference.bed -o new --joint r.tsv", "--joint needs unlabelled samples"),
        ("fit reference.bed -o new --query query.bed", "--query goes with --joint"),
        ("fit reference.bed -o model --method chromopainter", "Beagle"),
        ("compare reference.bed ridge", "ridge: there is no such file"),
        ("compare reference.bed --plot c.docx", "ends in .png"),
        ("compare reference.bed -o reference.bim", "reference.bim is an input"),
        ("demo --method ridge --save .", "exists"),
    ],
)
def test_bad_arguments(refused, command, message):
    refused(command, message)


def test_family_ids_that_are_not_populations(refused, study):
    reference = study[0]
    for labels, message in [
        (reference.samples, "a family ID of their own"),
        (["x"] * 60, "only, x"),
    ]:
        panel = Genotypes(reference.matrix, variants=reference.variants, labels=labels)
        write_bed(panel, Path("families.bed"))
        refused("fit families.bed -o new", message)


def test_a_small_population_is_named_without_driving_the_terminal(run, study):
    reference = study[0]
    write_labels(reference, ["rare\x1b[2J", *reference.labels[1:]])
    result = run("fit reference.bed --labels labels.csv --method ridge -o new --no-check")
    assert "under 5 references: rare [2J." in result.stderr


def test_running_out_of_memory_is_one_line(refused, monkeypatch):
    monkeypatch.setattr(Ridge, "fit", lambda *_, **__: np.empty(1 << 58, np.int8))
    refused("fit reference.bed --method ridge -o model", "Out of memory")


def test_compare_ranks_methods_and_finds_a_breed_under_two_names(run, table, study):
    reference = study[0]
    write_labels(reference, np.where(np.arange(60) < 7, "twin", reference.labels))
    methods = "--method pcr:n_components=1 ridge --method chromopainter"
    result = run(
        f"compare reference.bed --labels labels.csv {methods} --folds 2 -o c.tsv --plot c.png"
    )
    assert list(table("c.tsv")["error"].dropna().index) == ["Ridge", "PCR(n_components=1)"]
    assert re.search(rf"Ridge +{table('c.tsv')['error']['Ridge']:.1%}", result.stdout)
    assert re.search(r"breed1 +twin|twin +breed1", result.stdout)
    assert "ChromoPainter is left out" in result.stderr
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_demo_prints_estimates_near_the_truth_and_saves_files_that_work(run, table):
    output = run("demo --method ridge --save files").stdout
    true, estimated = np.array(re.findall(r"([\d.]+)% +([\d.]+)%", output), float).T
    assert len(true) > 12
    assert np.abs(true - estimated).max() < 10
    run("fit files/reference.bed --method ridge -o new --no-check")
    run("predict new files/query.bed -o r.tsv")
    truth = table("files/truth.tsv")
    assert f"{misassigned_share(truth, table('r.tsv')[truth.columns]):.1%} of a genome" in output
