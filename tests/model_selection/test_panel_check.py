import numpy as np
import pandas as pd
import pytest

from skancestry._solvers.panel import _duplicates
from skancestry.datasets import make_panel, make_study
from skancestry.model_selection import check_panel


def findings(table):
    return dict(zip(table["sample"], table["problem"]))


@pytest.mark.parametrize(
    ("sizes", "n_snps", "fst"),
    [
        (20, 3000, 0.15),
        (20, 3000, 0.01),
        (30, 150, 0.15),
        ([1, 2, 3, 5, 40, 9], 2000, 0.2),
        (1, 500, 0.2),
    ],
)
def test_a_sound_panel_has_no_findings(sizes, n_snps, fst):
    panel = make_panel(6, sizes, n_snps, fst=fst, missing_rate=0.02)
    table = check_panel(panel, panel.labels)
    assert list(table.columns) == ["sample", "population", "problem", "detail"]
    assert findings(table) == {}


def test_each_kind_of_fault_is_found_and_described():
    pedigrees = [["breed1", "breed4"]]
    panel, crosses = make_study(4, 15, 3000, pedigrees=pedigrees, phased=True, fst=0.2)
    X = np.asarray(panel)
    retyped = X[20].copy()
    retyped[::100], retyped[1::10] = 1, np.nan
    frame = pd.DataFrame(
        np.vstack([X, np.asarray(crosses.genotypes), retyped, X[5]]),
        index=[*panel.samples, "cross", "retyped", "unlabelled"],
    )
    labels = ["breed3", *panel.labels[1:], "breed4", "breed2", None]
    table = check_panel(frame, labels)
    expected = {panel.samples[0]: "mislabelled", "cross": "crossbred", "retyped": "duplicated"}
    assert findings(table) == expected
    assert table["population"].tolist() == ["breed3", "breed4", "breed2"]
    assert table["detail"].str.match(r"looks (9\d|100)% breed1")[0]
    assert table["detail"][2] == f"99% of its calls are those of {panel.samples[20]} (breed2)"

    shares = pd.get_dummies(labels[:-2]).astype(float)
    shares.loc[60, ["breed1", "breed4"]] = 0.5
    assert findings(check_panel(frame.to_numpy()[:-2], shares)) == {0: "mislabelled"}


def test_a_parent_and_its_offspring_are_not_duplicates():
    panel = make_panel(3, 15, 2000, phased=True)
    copies = panel.haplotypes()
    X = np.vstack([np.asarray(panel), copies[0, 0] + copies[1, 0]])
    assert "duplicated" not in findings(check_panel(X, [*panel.labels, "breed1"])).values()


def test_duplicates_are_found_across_the_leaves_of_a_large_panel(monkeypatch):
    monkeypatch.setattr(_duplicates, "_LEAF_SIZE", 16)
    panel = make_panel(4, 100, 600)
    repeats = np.asarray(panel[::10])
    repeats[np.random.default_rng(0).random(repeats.shape) < 0.1] = np.nan
    table = check_panel(
        np.vstack([np.asarray(panel), repeats]), [*panel.labels, *panel.labels[::10]]
    )
    assert findings(table) == dict.fromkeys(range(400, 440), "duplicated")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(3), None, "y labels no sample"),
        (np.eye(3), ["a", "b"], "numbers of samples: 3 and 2"),
        (np.ones((3, 3)), ["a", "b", "b"], "No SNP varies"),
        ([[0, 2], [-9, 1]], ["a", "b"], "looks like a code for missing calls"),
    ],
)
def test_bad_input_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        check_panel(X, y)


@pytest.mark.parametrize("diversity", [0, 0.02, 0.1])
def test_a_species_of_little_diversity_has_no_false_duplicates(diversity):
    panel = make_panel(3, 10, 3000, fst=0.3)
    calls, is_fixed = np.asarray(panel), np.random.default_rng(0).random(3000) >= diversity
    calls[:10, is_fixed] = 2 * (calls[0, is_fixed] > 0)
    calls[11] = calls[10]
    table = check_panel(calls, panel.labels)
    assert table["sample"][table["problem"] == "duplicated"].tolist() == [11]
