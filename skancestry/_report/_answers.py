"""The answer to each question about a sample, as a badge and as a line with its grounds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from skancestry._report._cards import FLAGS, Card
from skancestry._report._headlines import CLASS_NAMES, UNKNOWN_WORDS
from skancestry._report._phrases import chance, exact, joined
from skancestry._report._readings import UNCERTAIN, Reading
from skancestry._solvers.genome._windows import UNKNOWN_NAME

# What each hybrid class means.
CLASS_MEANINGS = {
    "purebred": "both parents are purebreds of one {}",
    "F1": "the parents are purebreds of two different {}s",
    "F2": "both parents are half each of the same two {}s",
    "backcross": "one parent is a purebred, and the other a cross of that {}",
    "complex": "it is a recent cross, but no F1, F2 or backcross",
    "old": "its {}s mixed many generations ago",
}
# The colour of each verdict: green, red or amber.
TONES = {
    "pass": "good",
    "consistent": "good",
    "fail": "bad",
    "inconsistent": "bad",
    UNCERTAIN: "doubt",
}

_DECLARED_BADGES = {
    "consistent": "As declared",
    "inconsistent": "Not as declared",
    UNCERTAIN: "Declaration uncertain",
}
_NO_FIT = "No verdict is given, because the model does not fit this sample."
# A line names no more classes or origins than this.
_MOST_ALTERNATIVES = 3
# Beside the likeliest it names none with a lower probability than this.
_LEAST_ALTERNATIVE = 0.05


class Badge(NamedTuple):
    """``tone`` is one of `TONES`' values, or empty for grey."""

    text: str
    tone: str = ""


class Answer(NamedTuple):
    question: str
    badge: Badge | None
    grounds: str


def badges(card: Card) -> Iterator[Badge]:
    """The badges beside the headline: the flag, the declaration, and purity or kind of cross."""
    if card.flag:
        yield Badge(FLAGS[card.flag], "flag")
    if verdict := card.declared_verdict:
        yield Badge(_DECLARED_BADGES[verdict], TONES[verdict])
    if not card.readings:
        return
    reading = card.leading
    suffix = ", by group" * reading.is_by_group
    if reading.purity:
        yield Badge(_purity_words(reading) + suffix, _purity_tone(card, reading))
    if reading.is_cross or (reading.kind == "purebred" and not reading.purity):
        yield Badge(f"{reading.kind}{suffix}")


def answers(card: Card) -> Iterator[Answer]:
    if verdict := card.declared_verdict:
        yield Answer("As declared", Badge(verdict, TONES[verdict]), _declared_grounds(card))
    last_classes = ""
    for reading in card.readings:
        title = reading.questions.title
        if reading.purity:
            badge = Badge(reading.purity, _purity_tone(card, reading))
            yield Answer(title(reading.column("purebred_verdict")), badge, _purity_grounds(reading))
        if reading.purity == "pass":
            continue
        # The groups' classes are left out where they only repeat the populations'.
        if (grounds := _class_grounds(reading)) not in ("", last_classes):
            last_classes = grounds
            badge_of_class = None if reading.kind == UNCERTAIN else Badge(str(reading.kind))
            yield Answer(title(reading.column("hybrid_class")), badge_of_class, grounds)
        if reading.origins:
            question = "Origin" + ", by group" * reading.is_by_group
            yield Answer(question, None, _origin_grounds(reading))


def _purity_words(reading: Reading) -> str:
    if reading.purity == "pass":
        return f"Purebred {reading.candidate.name}"
    if reading.purity == "fail":
        return "Not a purebred of the panel" if reading.is_foreign else "Not purebred"
    return "Origin uncertain" if reading.kind == "purebred" else "Purity uncertain"


def _purity_tone(card: Card, reading: Reading) -> str:
    """A pass is no good news against a declaration, and a declared cross is meant to fail."""
    tone, declared = TONES[str(reading.purity)], card.declared_verdict
    if tone == "good" and declared not in (None, "consistent"):
        return ""
    is_meant_to_fail = declared == "consistent" or len(card.claim) > 1
    return "" if tone == "bad" and is_meant_to_fail else tone


def _purity_grounds(reading: Reading) -> str:
    if (probability := reading.get("purebred_probability")) is None:
        return _NO_FIT
    questions, noun = reading.questions, reading.noun
    needed, name = exact(questions.purebred or 1), reading.candidate.name
    if reading.purity == "fail":
        return f"No {noun} of the panel makes up {needed} of it."
    odds = chance(probability, questions.risk)
    if reading.purity == "pass":
        return f"It is at least {needed} {name}, with a probability of {odds}."
    if probability <= questions.risk:
        return f"It may reach {needed} of some {noun}, but the SNPs do not show of which."
    return (
        f"The probability that it is at least {needed} {name} is {odds}. "
        f"A pass needs {exact(1 - questions.risk)}."
    )


def _declared_grounds(card: Card) -> str:
    claim = f"Declared: {card.verdicts['declared']}."
    if card.is_claim_unchecked:
        return f"{claim} The panel has no references of a declared population."
    if (probability := card.verdicts.get("declared_probability")) is None:
        return f"{claim} {_NO_FIT}"
    risk = card.readings[0].questions.risk
    if card.declared_verdict == "inconsistent":
        odds = chance(1 - probability, risk)
        return f"{claim} Its shares do not fit that, with a probability of {odds}."
    odds = chance(probability, risk)
    if card.declared_verdict == "consistent":
        return f"{claim} Its shares fit that, with a probability of {odds}."
    return (
        f"{claim} The probability that its shares fit is {odds}, and {exact(1 - risk)} is needed."
    )


def _class_grounds(reading: Reading) -> str:
    if not reading.classes:
        return ""
    risk = reading.questions.risk
    name, probability = reading.classes[0]
    if reading.kind != UNCERTAIN:
        meaning = CLASS_MEANINGS[name].format(reading.noun)
        if name == "backcross" and (towards := reading.backcross_to):
            towards = f"of {UNKNOWN_WORDS}" if towards == UNKNOWN_NAME else towards
            meaning = f"one parent is purebred {towards}, and the other is partly so"
        return f"With a probability of {chance(probability, risk)}, {meaning}."
    # Once the rule for purebreds has failed a sample, that class is no alternative to offer.
    is_ruled_out = reading.purity == "fail" and not reading.is_foreign
    if reading.is_sure(probability) or (name == "purebred" and is_ruled_out):
        return ""
    classes = [
        (CLASS_NAMES[k], p) for k, p in reading.classes if k != "purebred" or not is_ruled_out
    ]
    return f"Not certain. It may be {_alternatives(classes, risk)}."


def _origin_grounds(reading: Reading) -> str:
    none = f"none of the panel's {reading.noun}s"
    origins = [(none if name == UNKNOWN_NAME else name, p) for name, p in reading.origins]
    verb = "comes" if reading.is_sure(origins[0][1]) else "may come"
    return f"If it is purebred, it {verb} from {_alternatives(origins, reading.questions.risk)}."


def _alternatives(chances: list[tuple[str, float]], risk: float) -> str:
    """Such as "a backcross (probability 60%) or a purebred (30%)"."""
    (first, probability), *others = chances[:_MOST_ALTERNATIVES]
    words = [f"{name} ({chance(p, risk)})" for name, p in others if p >= _LEAST_ALTERNATIVE]
    return joined([f"{first} (probability {chance(probability, risk)})", *words], "or")
