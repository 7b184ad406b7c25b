import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._verdicts import Questions
from skancestry._genotypes._match_report import MatchReport
from skancestry._report import Findings, write_report
from skancestry._report._drawings import Ancestor, Karyotype, cohort_bars, family_tree
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._pedigrees import Pedigree, PedigreePosterior

MARKUP = "</title></style>\"'><script>window.ran = 1</script><img src=x>"
BREEDS = [MARKUP, *(f"Breed {i}" for i in range(1, 150))]
QUESTIONS = Questions(
    populations=BREEDS,
    scatter=0.02,
    purebred=0.45,
    groups={"Breed 1": MARKUP + "s", "Breed 2": MARKUP + "s"},
    level=0.9,
)


def invented_findings(n):
    """Dogs of three breeds with 38 painted chromosomes, after one dog with too few calls."""
    ancestors = (np.arange(n - 1)[:, None] + [0, 0, 0, 0, 1, 1, 1, 2]) % len(BREEDS)
    shares = np.eye(len(BREEDS))[ancestors].mean(axis=1)
    names = np.array(BREEDS, dtype=object)[ancestors]
    sample, chromosome, copy, part = np.indices((n - 1, 38, 2, 2)).reshape(4, -1)
    length = (80 - chromosome) * 500_000
    tracts = {
        "sample": sample,
        "copy": copy,
        "chromosome": (chromosome + 1).astype(str),
        "start": part * length + 1,
        "end": (part + 1) * length,
        "population": names[sample, 4 * copy + 3 * part],
    }
    pedigrees = [
        PedigreePosterior(
            {}, [Pedigree(tuple(row), "AAAABBCD", 0.8)], {}, False, 1, 900, 9, 1, True
        )
        for row in names
    ]
    assessment = Assessment(
        shares,
        low=0.8 * shares,
        high=1.2 * shares,
        unexplained=np.arange(n - 1) == 1,
        unexplained_share=np.full(n - 1, 0.3),
        pedigrees=pedigrees,
        tracts=pd.DataFrame(tracts),
    )
    samples = np.array([MARKUP, *(f"dog{i:04}" for i in range(1, n))], dtype=object)
    n_calls = np.r_[2, np.full(n - 1, 990)]
    verdicts = QUESTIONS.answer(assessment)
    return Findings("plate.bed", samples, BREEDS, n_calls, 1000, n_calls > 10, assessment, verdicts)


def write_page(path, n, findings=None):
    write_report(
        path,
        [findings or invented_findings(n)],
        questions=QUESTIONS,
        matching=[(MARKUP, MatchReport(1234, 1100, 1000, swapped=321).counts())],
        method={"Method": MARKUP},
        notes=[MARKUP],
    )
    return path


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    with api.sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(executable_path=program)
        except api.Error as error:
            pytest.skip(f"no browser: install Chromium ({error.message.splitlines()[0]})")


def visit(browser, path, width=1100):
    """Return the page, and a list that gathers its errors and its requests."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", events.append)
    page.on("console", events.append)
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
    page.goto(path.as_uri())
    return page, events


def test_names_stay_text(tmp_path):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(write_page(tmp_path / "r.html", 20).read_text())
    assert (tags.count("script"), tags.count("style"), tags.count("img")) == (1, 1, 0)


def test_five_dogs_in_a_browser(browser, tmp_path):
    page, events = visit(browser, write_page(tmp_path / "r.html", 5), width=400)
    cards = page.locator("details")
    poor, plain, flagged = (cards.nth(i).inner_text() for i in range(3))
    assert MARKUP in poor and "Too few calls" in poor and "Call rate 0.2%" in poor
    assert "Breed 1\t37.5%\t30% to 45%" in plain and "Not explained" not in plain
    assert "exactly this tree is 80%" in plain
    assert "Not explained" in flagged and "About 30% of its genome" in flagged
    assert "with swapped alleles\t321" in page.locator("#matching").inner_text()
    key, paint = (cards.nth(1).locator(selector).first for selector in (".key", ".painting path"))
    color = key.evaluate("e => getComputedStyle(e).backgroundColor")
    assert paint.evaluate("e => getComputedStyle(e).stroke") == color != "rgb(201, 204, 209)"
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.evaluate("window.ran") is None
    assert not events


def test_2000_dogs_in_a_browser(browser, tmp_path):
    path = write_page(tmp_path / "r.html", 2000)
    assert path.stat().st_size < 10e6
    page, events = visit(browser, path)
    shown = page.locator("details:not([hidden])")
    assert shown.count() == 2000
    page.fill("#search", "DOG1999")
    assert page.locator("#count").inner_text() == "1 of 2,000"
    shown.locator("summary").click()
    assert shown.locator(".tree").is_visible() and shown.locator(".painting").is_visible()
    page.fill("#search", "")
    page.check("#flagged")
    assert shown.locator("summary b").all_text_contents() == [MARKUP, "dog0002"]
    assert not events


def with_assessment(findings, **changes):
    assessment = replace(findings.assessment, **changes)
    return replace(findings, assessment=assessment, verdicts=QUESTIONS.answer(assessment))


def with_draws(findings):
    """The first dog's half of one breed may as well be of Breed 9; the last is a purebred."""
    shares, draws = findings.assessment.shares.copy(), []
    shares[-1] = np.eye(len(BREEDS))[5]
    for row in shares:
        copies = np.tile(row, (40, 2, 1))
        if not draws:
            copies[1::2] = copies[1::2][..., np.r_[9, 1:9, 0, 10 : len(BREEDS)]]
        parts = {"unlike": np.full(40, 1 - row.max()), "generations": np.full(40, np.nan)}
        draws.append(
            AncestryDraws(populations=np.arange(len(row)), copies=copies, parents=copies, **parts)
        )
    return with_assessment(findings, shares=shares, draws=draws)


def test_no_tree_for_an_old_mixture_or_against_the_shares(tmp_path):
    findings = invented_findings(5)
    first, second, third, _ = findings.assessment.pedigrees
    pedigrees = [first, replace(second, older_mixture=True), third, first]
    findings = with_assessment(findings, pedigrees=pedigrees)
    cards = write_page(tmp_path / "r.html", 5, findings).read_text().split("<details")[2:]
    assert ['class="tree"' in card for card in cards] == [True, False, True, False]
    assert "further than great-grandparents" in cards[1] and "no one tree" in cards[3]
    trees = findings.table()[["pedigree", "pedigree_probability"]]
    assert trees.isna().sum(axis=1).tolist() == [2, 0, 2, 0, 0]


def test_verdicts_filter_sort_and_print_in_a_browser(browser, tmp_path):
    path = write_page(tmp_path / "r.html", 5, with_draws(invented_findings(5)))
    page, events = visit(browser, path, width=360)
    names = page.locator("details:not([hidden]) summary b")
    assert page.locator("main section").first.get_attribute("id") == "verdicts"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert " + Breed 9\t50.0%\t50% to 50%" in page.locator("details").nth(1).inner_text()
    page.select_option("#order", "hybrid_class")
    assert names.all_text_contents() == ["dog0004", "dog0001", "dog0002", "dog0003", MARKUP]
    page.click("[data-column=purebred_verdict][data-value=uncertain]")
    assert names.all_text_contents() == ["dog0001", "dog0002"]
    page.evaluate("window.print = () => {}")
    page.locator("details:not([hidden]) button").first.click()
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    assert "Ancestry certificate" in text and re.findall(r"dog\d+", text) == ["dog0001"]
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    assert page.locator(".certificate").count() == 0
    assert not events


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
    paths = karyotype.paint(tracts)[0].values()
    left, _, right = np.array([p[1:].replace("H", " ").split() for p in paths], int).T
    assert len(paths) == min(n_chromosomes, 60) == n_chromosomes - karyotype.n_left_out
    assert left.min() > 0 and karyotype.width / 2 < right.max() <= karyotype.width + 1
    np.testing.assert_allclose(right - left, lengths[:60] * karyotype.scale, atol=1)
