"""The page's sentences, for samples whose results are given by hand."""

import numpy as np
import pytest

from skancestry._estimators._verdicts import Questions
from skancestry._report._advice import advice
from skancestry._report._answers import Badge, answers, badges
from skancestry._report._cards import Card
from skancestry._report._headlines import headline
from skancestry._report._phrases import chance, percent
from skancestry._report._readings import Reading, Share

BREEDS = ["Angus", "Hereford"]
QUESTIONS = Questions(populations=BREEDS, scatter=0.02, purebred=0.875)


def animal(shares, purity, probability, classes=None, margin=0.02, assignment=None, **facts):
    """A card whose intervals reach `margin` either way. What `shares` lack of 1 is unexplained."""
    verdicts = {
        "purebred_population": BREEDS[np.argmax(shares)],
        "purebred_verdict": purity,
        "purebred_probability": probability,
        **{
            f"class:{name}": p for name, p in ({"purebred": 0} | classes if classes else {}).items()
        },
    }
    figures = np.clip(np.add.outer([0, -margin, margin], shares), 0, 1)
    rest = 1 - sum(shares)
    unexplained = Share("unexplained", rest, rest, rest)
    reading = Reading(False, BREEDS, figures, unexplained, assignment, verdicts, QUESTIONS)
    facts = {"call_rate": 1, "n_calls": 50_000, "flag": ""} | facts
    return Card("q010", "herd.bed", verdicts=verdicts, readings=[reading], **facts)


def wrongly_declared_angus(card):
    card.verdicts.update(declared="Angus", declared_verdict="inconsistent", declared_probability=0)
    card.claim = [(card.readings[0].share_of("Angus"), 1)]
    return card


def test_a_purebred():
    card = animal([1, 0], "pass", 1, {"purebred": 1})
    assert headline(card) == "q010 is purebred Angus."
    assert list(badges(card)) == [Badge("Purebred Angus", "good")]
    assert not list(advice(card))


def test_a_purebred_of_another_breed_than_declared_is_not_green():
    card = wrongly_declared_angus(animal([0.08, 0.92], "pass", 0.99))
    assert headline(card) == (
        "Declared Angus, but only 8% is Angus, where 87.5% is needed. It is 92% Hereford."
    )
    assert list(badges(card)) == [Badge("Not as declared", "bad"), Badge("Purebred Hereford")]


def test_a_first_cross_with_an_unknown_parent():
    card = animal([0.5, 0], "fail", 0, {"F1": 1}, flag="unknown_population", nearest=["Hereford"])
    assert headline(card) == (
        "q010 is a first cross: half Angus, half of a population that the panel lacks, "
        "nearest to Hereford."
    )


def test_a_late_backcross_that_passes_is_only_called_purebred():
    card = animal([0.94, 0.06], "pass", 0.99, {"backcross": 0.99})
    assert headline(card) == "q010 counts as purebred Angus: 94% is Angus, where 87.5% is needed."
    assert "backcross" not in str([*badges(card), *answers(card), card.answers])


def test_an_unsure_class_gets_no_badge():
    card = animal([0.6, 0.4], "fail", 0, {"F2": 0.39, "old": 0.31, "complex": 0.3})
    _, of_class = answers(card)
    assert of_class.badge is None and of_class.grounds.startswith("Not certain. It may be")
    assert [badge.text for badge in badges(card)] == ["Not purebred"]


def test_a_whole_share_is_not_stated_as_fact_while_the_class_is_open():
    card = animal([1, 0], None, None, {"purebred": 0.6, "backcross": 0.4}, margin=0.3)
    assert headline(card) == "q010 may be purebred: the best estimate is 100% Angus."
    assert next(advice(card)).startswith("If its hybrid class matters, test its parents")


def test_an_unsure_origin_is_given_with_its_probability():
    card = animal([1, 0], "uncertain", 0.7, {"purebred": 1}, 1, np.array([0.7, 0.2, 0.1]))
    assert headline(card) == "q010 is purebred, and most likely comes from Angus (probability 70%)."
    assert list(answers(card))[-1].grounds == (
        "If it is purebred, it may come from Angus (probability 70%), Hereford (20%) or none of "
        "the panel's populations (10%)."
    )


@pytest.mark.parametrize(
    ("facts", "step"),
    [
        ({"flag": "too_few_calls", "call_rate": 0.01}, "Sample it again: most likely"),
        ({"flag": "too_few_calls", "n_calls": 12}, "Type more SNPs: this file"),
        ({"flag": "poor_calls"}, "Sample it again. This DNA"),
        ({"flag": "unknown_population"}, "Add references of the missing population"),
        ({"flag": "inbred"}, "Check whether its parents are close relatives"),
        ({"call_rate": 0.3}, "Sample it again: only 30%"),
        ({"n_calls": 200}, "Type more SNPs, which the references must have too: 200"),
        ({"margin": 0.1}, "Add more references of Angus"),
        ({"margin": 0.02}, "Decide by its papers"),
    ],
)
def test_the_advice_follows_the_cause(facts, step):
    card = animal([0.88, 0.12], "uncertain", 0.6, {"backcross": 1}, **facts)
    assert next(advice(card)).startswith(step)


@pytest.mark.parametrize(
    ("probability", "text"),
    [(0.95, "95%"), (0.9496, "94.96%"), (0.949999, "94.99%"), (0.953, "95.3%"), (0.8, "80%")],
)
def test_rounding_never_moves_a_probability_onto_the_limit(probability, text):
    assert chance(probability, risk=0.05) == text


def test_rounding_never_moves_a_share_across_the_limit():
    assert [percent(share, 0.875) for share in (0.8749, 0.875, 0.88)] == ["87%", "87.5%", "88%"]
