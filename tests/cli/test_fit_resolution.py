"""What ``fit`` says of the populations that a panel tells apart."""

import numpy as np
import pandas as pd
import pytest

from skancestry import Genotypes
from skancestry.datasets import make_panel
from skancestry.io._bed import write_bed

FIT = "fit --method admixture -o new"


@pytest.fixture
def twins():
    """A panel whose east and west are one population, and whose stray has one reference."""
    panel = make_panel(4, [40, 20, 20, 1], 400, fst=0.2)
    labels = ["east", "west"] * 20 + [*panel.labels[40:-1], "stray"]
    named = Genotypes(panel.matrix, samples=panel.samples, variants=panel.variants, labels=labels)
    write_bed(named, "twins.bed")


def test_fit_says_that_distinct_populations_are_told_apart(run):
    output = run(f"{FIT} reference.bed").stdout
    assert "Of 60 held-out references, 100.0% are assigned to their own population" in output
    assert "cannot tell" not in output
    assert "are assigned" not in run(f"{FIT} reference.bed --no-check").stdout


@pytest.mark.parametrize("name", ["sets.tsv", "sets.csv"])
def test_the_sets_are_written_for_predict(run, table, twins, name):
    output = run(f"{FIT} twins.bed --write-groups {name}").stdout
    assert "- east, west\n100.0% go to the right set." in output
    assert "Too few purebreds to hold one out: stray." in output
    sets = pd.read_csv(name, sep="\t" if name.endswith("tsv") else ",", index_col=0)
    assert sets["group"].tolist() == ["breed2", "breed3", "east+west", "stray", "east+west"]
    assert sets["right_population"][["east", "west"]].mean() < 0.75
    np.testing.assert_array_equal(sets["right_group"], [1, 1, 1, np.nan, 1])
    run(f"predict new twins.bed --groups {name} -o shares.tsv")
    assert (table("shares.tsv")["assigned_group"][:40] == "east+west").all()


def test_a_file_that_predict_cannot_read_is_refused(refused):
    refused(f"{FIT} reference.bed --write-groups sets.json", "reads a .tsv, .csv or .xlsx")
    refused(f"{FIT} reference.bed --write-groups reference.fam", "an input of this run")
