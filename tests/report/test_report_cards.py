"""Read the cards of a few hundred simulated animals as an owner would, and look for conflicts."""

import re
from dataclasses import dataclass
from html import unescape

import numpy as np
import pytest

from skancestry import Admixture, AutoAncestry, Genotypes
from skancestry._estimators._assessment import OUTPUTS
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._verdicts import Questions
from skancestry._report import Findings, write_report
from skancestry._solvers._targets import encode_targets
from skancestry.datasets import make_study

N_ANIMALS = 240
PEDIGREES = ["AA", "AA", "AB", "ABAB", "AAAB", "AAAAAAAB", "A" * 15 + "B", "AABC", "old20"]
# The panel lacks this population.
ABSENT = "breed5"
GROUPS = {"breed1": "North", "breed2": "North", "breed3": "South", "breed4": "South"}
CROSSES = {"F1", "F2", "backcross", "complex", "old"}
RUNS = {
    "registry": (AutoAncestry, True, {"purebred": 0.875}),
    "strict": (AutoAncestry, True, {"purebred": 0.97, "risk": 0.2}),
    "groups": (AutoAncestry, True, {"purebred": 0.875, "groups": GROUPS}),
    "no questions": (AutoAncestry, False, {}),
    "another method": (Admixture, True, {"purebred": 0.875}),
}


@dataclass
class Card:
    """What a reader sees. A badge and an answer come with their colour."""

    headline: str
    badges: dict
    answers: dict
    shares: dict
    ancestors: list
    advice: str
    text: str


def plain(markup):
    return unescape(re.sub("<[^>]*>", "", markup)).strip()


def percentages(text):
    return [float(number) for number in re.findall(r"([\d.]+)%", text)]


def badges_in(markup):
    return {text: tone for tone, text in re.findall(r'"badge (\w*)">(.*?)<', markup)}


def read_card(markup):
    summary, body = markup.split("</summary>")
    rows = re.findall(r"<tr[^>]*><th><i [^>]*></i>(.*?)</th>(.*?)</tr>", body)
    answers = re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", body)
    return Card(
        headline=plain(re.search('"headline">(.*?)</span>', summary)[1]),
        badges=badges_in(summary),
        answers={q: (next(iter(badges_in(a)), None), plain(a)) for q, a in answers},
        shares={name: percentages(plain(cells)) for name, cells in rows},
        ancestors=re.findall(r'rowspan="(\d)" colspan="\d" class="\w+">(\w+)', body),
        advice=" ".join(re.findall("What to do.</b> (.*)</p>", body)),
        text=plain(markup),
    )


@pytest.fixture(scope="module")
def herd():
    """The references, the animals, and their papers. Some calls are poor and some papers wrong."""
    reference, crosses = make_study(
        5, 20, 1500, n_crosses=N_ANIMALS, pedigrees=PEDIGREES, n_chromosomes=15, fst=0.3
    )
    rng, calls = np.random.default_rng(0), np.asarray(crosses.genotypes)
    chances = rng.random(calls.shape)
    calls[::7][chances[::7] < 0.85] = np.nan
    is_wrong = (chances < 0.4) & (np.arange(N_ANIMALS) % 40 == 1)[:, None]
    calls[is_wrong] = rng.integers(3, size=is_wrong.sum())
    papers = crosses.pedigree_shares.copy()
    papers.iloc[::4] = np.eye(5)[rng.integers(5, size=N_ANIMALS // 4)]
    animals = Genotypes(calls, samples=papers.index, variants=reference.variants)
    return reference[reference.labels != ABSENT], animals, papers


@pytest.fixture(scope="module")
def assessed(herd):
    reference, animals, _ = herd
    models = [method().fit(reference, reference.labels) for method in (AutoAncestry, Admixture)]
    outputs = set(OUTPUTS) - {"pedigrees", "tracts"}
    return {type(model): (model, model.assess(animals, outputs=outputs)) for model in models}


@pytest.fixture(scope="module")
def pages(herd, assessed, tmp_path_factory):
    """For each of `RUNS`, its questions and its cards."""
    _, animals, papers = herd
    n_calls = np.isfinite(np.asarray(animals)).sum(axis=1)
    path, pages = tmp_path_factory.mktemp("cards") / "r.html", {}
    for run, (method, has_papers, options) in RUNS.items():
        model, found = assessed[method]
        questions, declared = Questions.of(model, **options), None
        if has_papers:
            with pytest.warns(UserWarning, match=ABSENT):
                declared = Declarations.of(encode_targets(papers), model, questions.members)
        verdicts = questions.answer(found, declared)
        findings = Findings(
            "herd.bed",
            animals.samples,
            list(model.classes_),
            n_calls,
            animals.shape[1],
            np.ones(N_ANIMALS, bool),
            found,
            verdicts,
            declared,
        )
        write_report(path, [findings], questions=questions, matching=[("herd.bed", {})], method={})
        markups = re.findall("<details.*?</details>", path.read_text("utf-8"), re.DOTALL)
        pages[run] = questions, list(map(read_card, markups))
    return pages


def one_account_of_purity(card, questions):
    is_passed = any(badge.startswith("Purebred") for badge in card.badges)
    is_failed = any(badge.startswith("Not") and "purebred" in badge for badge in card.badges)
    words = {badge.removesuffix(", by group") for badge in card.badges}
    is_cross, headline = bool(CROSSES & words), card.headline
    if words == set(card.badges):
        # A cross of two populations can rightly be purebred in their group.
        headline = headline.split("By group")[0]
    assert not (is_passed and (is_failed or is_cross))
    if re.search("(is|counts as) purebred", headline):
        assert not is_failed and not is_cross and "Purity uncertain" not in words
    if re.search("is not purebred|is an? [a-z ]*(cross|mixture)", headline):
        assert not is_passed and "purebred" not in words
    if "may be purebred" in headline:
        assert not is_passed and not is_failed


def green_only_if_as_declared(card, questions):
    if "good" in card.badges.values() and "As declared" in card.answers:
        assert card.answers["As declared"][0] == "consistent"
    assert ("Not as declared" in card.badges) == bool(re.match("Declared .*, but", card.headline))


def probabilities_lie_on_their_verdicts_side(card, questions):
    needed = round(100 * (1 - questions.risk))
    for verdict, grounds in card.answers.values():
        if stated := re.search(r"probability of (?:over )?([\d.]+)%", grounds):
            assert float(stated[1]) >= needed and verdict != "uncertain"
        elif verdict in ("pass", "consistent", "inconsistent", "purebred", *CROSSES):
            raise AssertionError("A verdict without its probability")
        if verdict == "uncertain" and (stated := re.search(r"that .* is ([\d.]+)%", grounds)):
            assert float(stated[1]) < needed


def the_shares_add_up_and_are_the_headlines(card, questions):
    assert sum(figures[0] for figures in card.shares.values()) == pytest.approx(100, abs=0.5)
    for share, *ends in card.shares.values():
        assert not ends or ends[0] - 0.55 <= share <= ends[1] + 0.55
    found = re.sub("^Declared .*?, (but|which)|fit the declared .*", "", card.headline)
    found = found.replace("of a population that the panel lacks", "unexplained")
    for amount, name in re.findall(r"([\d.]+%|half) (?:is )?(breed\d|unexplained)", found):
        expected, reach = (50, 2.05) if amount == "half" else (float(amount[:-1]), 0.55)
        assert card.shares[name][0] == pytest.approx(expected, abs=reach)


def the_tree_fits_the_class_and_the_shares(card, questions):
    if not card.ancestors:
        return
    n_rows, names = zip(*card.ancestors)
    kind, _ = card.answers.get("Hybrid class", (None, ""))
    assert all(card.shares[name][0] >= 1 for name in names)
    assert kind != "old"
    assert kind != "F1" or (n_rows == ("4", "4") and len(set(names)) == 2)
    assert kind != "F2" or ("4" not in n_rows and len(set(names)) > 1)
    assert kind != "backcross" or "4" in n_rows
    if kind in CROSSES or ("Not purebred" in card.badges and questions.purebred <= 0.875):
        assert len(set(names)) > 1
    if re.search(r"is purebred breed\d", card.headline):
        assert len(set(names)) == 1


def doubt_comes_with_advice(card, questions):
    is_class_open = "Not certain" in card.answers.get("Hybrid class", (None, ""))[1]
    if {"flag", "doubt"} & set(card.badges.values()) or (is_class_open and not questions.groups):
        assert card.advice
    if "Poor calls" in card.badges:
        assert "Sample it again" in card.advice and not card.ancestors
    if "Unexplained ancestry" in card.badges:
        assert "Add references" in card.advice


@pytest.mark.parametrize("run", RUNS)
def test_no_card_contradicts_itself(pages, run):
    questions, cards = pages[run]
    assert len(cards) == N_ANIMALS
    for card in cards:
        one_account_of_purity(card, questions)
        green_only_if_as_declared(card, questions)
        probabilities_lie_on_their_verdicts_side(card, questions)
        the_shares_add_up_and_are_the_headlines(card, questions)
        the_tree_fits_the_class_and_the_shares(card, questions)
        doubt_comes_with_advice(card, questions)


@pytest.mark.parametrize(
    ("run", "sentence"),
    [
        ("registry", r"cross\d+ is purebred breed\d, as declared\."),
        ("registry", r"Declared (breed\d), but only \d+% is \1, where 87.5% is needed\. It is .*"),
        ("registry", r"Declared (breed\d), but no \1 was found\. It is purebred breed\d\."),
        ("registry", r"Declared breed5, which this panel cannot check\. It .*"),
        ("registry", r".* may be purebred breed\d: its share is likely between .* is needed\."),
        ("registry", r"cross\d+ has no reliable result: too many of its SNP calls look wrong\."),
        ("groups", r".* is a first cross: .* By group, it is purebred (North|South)\..*"),
        (
            "no questions",
            r"cross\d+ is a first cross: half breed\d, half of a population that the panel lacks, "
            r"nearest to breed\d\.",
        ),
        ("another method", r"No mix of the panel's populations explains cross\d+\. .*"),
    ],
)
def test_the_herd_has_a_card_that_says(pages, run, sentence):
    assert any(re.fullmatch(sentence, card.headline) for card in pages[run][1])
