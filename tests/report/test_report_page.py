from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from invented_report import (
    invented_findings,
    invented_mixture,
    with_assessment,
    with_draws,
    write_page,
)

from skancestry._report._drawings import Ancestor, Karyotype, cohort_bars, family_tree


def test_names_stay_text(tmp_path):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    path = write_page(tmp_path / "r.html", with_draws(invented_findings(20)), invented_mixture())
    parser.feed(path.read_text("utf-8"))
    assert (tags.count("script"), tags.count("style"), tags.count("img")) == (1, 2, 0)


def test_no_tree_for_an_old_mixture_or_against_the_shares(tmp_path):
    findings = invented_findings(5)
    first, second, _, _ = findings.assessment.likeliest_tree
    findings = with_assessment(findings, likeliest_tree=[first, second, None, first])
    cards = write_page(tmp_path / "r.html", findings).read_text("utf-8").split("<details")[2:]
    assert ['class="tree"' in card for card in cards] == [True, True, False, False]
    assert ["No family tree" in card for card in cards] == [False, False, True, True]
    trees = findings.table()[["pedigree", "pedigree_probability"]]
    assert trees.isna().sum(axis=1).tolist() == [2, 0, 0, 2, 0]


def test_a_purebred_ancestor_fills_its_part_of_the_tree():
    rows = family_tree("AAAABBCD")
    assert rows[0] == [Ancestor("A", 4, 3)]
    assert rows[4] == [Ancestor(None, 4, 1), Ancestor("B", 2, 2)]
    assert rows[6:] == [[Ancestor(None, 2, 1), Ancestor("C", 1, 1)], [Ancestor("D", 1, 1)]]


def test_cohort_bars_are_gathered_with_the_largest_share_lowest():
    shares = pd.DataFrame([[0.25, 0.75], [1, 0]], columns=["a", "b"])
    assert cohort_bars(shares) == {"a": "M0 0V200M1 0V50", "b": "M1 50V200"}


@pytest.mark.parametrize("n_chromosomes", [1, 38, 500])
def test_chromosomes_fit_the_picture_to_one_scale(n_chromosomes):
    lengths = np.linspace(9e7, 3e7, n_chromosomes).astype(int)
    tracts = pd.DataFrame({"start": 1001, "end": 1000 + lengths, "sample": 0, "copy": 0})
    tracts["chromosome"] = tracts["population"] = tracts.index.astype(str)
    karyotype = Karyotype.from_tracts(tracts)
    paths = [path for panel in karyotype.paint(tracts)[0] for path in panel.values()]
    left, _, right = np.array([p[1:].replace("H", " ").split() for p in paths], int).T
    assert len(paths) == min(n_chromosomes, 60) == n_chromosomes - karyotype.n_left_out
    assert left.min() > 0 and karyotype.width / 2 < right.max() <= karyotype.width + 1
    np.testing.assert_allclose(right - left, lengths[:60] * karyotype.scale, atol=1)
