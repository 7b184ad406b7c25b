import re
from pathlib import Path

from skancestry import Genotypes
from skancestry.feature_selection import PanelSelector
from skancestry.io import read_genotypes
from skancestry.io._bed import write_bed
from skancestry.metrics import misassigned_share

SELECT = "select --method admixture -o snps.txt"


def test_the_chosen_snps_err_about_as_stated(run, table, study):
    output = run(f"{SELECT} reference.bed -n 100 --model small").stdout
    ids = Path("snps.txt").read_text().splitlines()
    reference, query = read_genotypes("reference.bed"), read_genotypes("query.bed")
    ranking = PanelSelector(n_snps=100).fit(reference, reference.labels).ranking_
    assert ids == reference.variants["id"][ranking].tolist()

    write_bed(query[:, query.variants["id"].isin(ids).to_numpy()], "few.bed")
    run("predict small few.bed -o shares.tsv")
    truth = study[1].shares
    error = misassigned_share(truth, table("shares.tsv")[truth.columns])
    stated = float(re.search(r"([\d.]+)% in recent crosses", output)[1]) / 100
    assert stated / 1.5 < error < stated * 1.5


def test_it_says_when_nothing_can_be_held_out_and_keeps_ids_as_text(run):
    panel = read_genotypes("reference.bed")[::15, :20]
    variants = panel.variants.assign(id=[f"=cmd{number}" for number in range(20)])
    write_bed(
        Genotypes(panel.matrix, samples=panel.samples, variants=variants, labels=panel.labels),
        "tiny.bed",
    )
    assert "the error of these SNPs is not known" in run(f"{SELECT} tiny.bed -n 5").stderr
    assert re.fullmatch(r"('=cmd\d+\n){5}", Path("snps.txt").read_text())


def test_bad_requests_are_refused(refused):
    refused(f"{SELECT} reference.bed -n 5000", "1,200 SNPs, so 5,000 cannot be chosen")
    refused("select reference.bed -o reference.bim", "an input of this run")
