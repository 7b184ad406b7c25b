"""The plain sentence that leads each sample's card and certificate."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skancestry._report._cards import Card
from skancestry._report._drawings import SMALLEST_SHARE
from skancestry._report._findings import TOO_FEW_CALLS
from skancestry._report._phrases import chance, exact, joined, percent
from skancestry._report._readings import UNCERTAIN, Reading, Share
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.panel._unexplained import POOR_CALLS, UNKNOWN_POPULATION
from skancestry._solvers.verdicts._claims import allowance

# How a sentence names each hybrid class.
CLASS_NAMES = {
    "purebred": "a purebred",
    "F1": "a first cross",
    "F2": "a cross of two first crosses",
    "backcross": "a backcross",
    "complex": "a complex cross",
    "old": "an old mixture",
}
UNKNOWN_WORDS = "a population that the panel lacks"

# A sentence names no more shares than this. The table has the others.
_MOST_NAMED = 3
# Beside the largest share it names none below this, which may be noise.
_LEAST_NAMED = 0.03
# A share within this of 50% is called half.
_NEAR_HALF = 0.02
# With this share, an animal that passes is simply called purebred. Below it the share is stated.
_WHOLE = 0.97


def headline(card: Card) -> str:
    if card.flag == TOO_FEW_CALLS:
        return f"{card.name} has no result: too few of its SNPs could be read."
    if card.flag == POOR_CALLS:
        return f"{card.name} has no reliable result: too many of its SNP calls look wrong."
    if card.is_nearest_fit:
        nearest = _composition(card.readings[0].shares, card)
        return f"No mix of the panel's populations explains {card.name}. The nearest is {nearest}."
    if card.declared_verdict is None:
        return _identity(card, card.name)
    declared = joined([f"{exact(expected)} {part.name}" for part, expected in card.claim])
    if len(card.claim) < 2:
        declared = card.verdicts["declared"]
    if card.declared_verdict == "inconsistent":
        return f"Declared {declared}, but {_objection(card)}"
    if card.declared_verdict == "consistent":
        identity = _identity(card, card.name)
        if identity.endswith(f" is purebred {declared}."):
            return f"{identity[:-1]}, as declared."
        if card.leading.purity == "fail" or card.leading.is_cross:
            return f"{identity} That fits its declaration."
        return f"{identity} Its shares fit the declared {declared}."
    if card.is_claim_unchecked:
        return f"Declared {declared}, which this panel cannot check. {_identity(card)}"
    return f"Declared {declared}, which is neither confirmed nor ruled out. {_identity(card)}"


def _objection(card: Card) -> str:
    """Say what is wrong with a declaration, and what the sample is instead."""
    if len(card.claim) == 1:
        return _objection_to_purebred(card, card.claim[0][0])
    questions, identity = card.readings[0].questions, _identity(card)
    undeclared = 1 - sum(part.share for part, _ in card.claim)
    if card.claim and undeclared > questions.tolerance:
        found, allowed = percent(undeclared, questions.tolerance), exact(questions.tolerance)
        return f"{found} is of other ancestry, where at most {allowed} is allowed. {identity}"
    for part, expected in card.claim:
        reach = allowance(np.array(expected), questions.scatter, questions.tolerance)
        low, high = np.clip([expected - reach, expected + reach], 0, 1).round(2)
        if not low <= part.share <= high:
            found, allowed = percent(part.share, low, high), f"{percent(low)} to {percent(high)}"
            return f"{found} is {part.name}, where {allowed} is expected. {identity}"
    return f"its shares do not fit that. {identity}"


def _objection_to_purebred(card: Card, part: Share) -> str:
    reading = card.readings[part.name not in card.readings[0].names]
    questions, instead = reading.questions, _identity(card)
    needed = min(questions.purebred or 1, 1 - questions.tolerance)
    if reading.is_vague or part.share >= needed:
        return f"its share of {part.name} is under the {exact(needed)} that is needed. {instead}"
    if part.share < SMALLEST_SHARE:
        amount = "almost no" if round(100 * part.share) else "no"
        return f"{amount} {part.name} was found. {instead}"
    others = [each for each in reading.shares if each.name != part.name]
    if others and not reading.is_cross and reading.purity != UNCERTAIN:
        also = "also " if reading.main.name == part.name else ""
        instead = f"It is {also}{_composition(others, card)}."
    found = percent(part.share, needed)
    return f"only {found} is {part.name}, where {exact(needed)} is needed. {instead}"


def _identity(card: Card, subject: str = "") -> str:
    """Say what the sample is. Without a ``subject``, the sentence calls it "it"."""
    leading, by_group = card.leading, card.readings[-1]
    if leading.is_by_group:
        return f"By group, {_account(card, leading, subject or 'it')}"
    account = _account(card, leading, subject or "It")
    if leading.purity != "pass" and by_group.purity == "pass":
        return f"{account} By group, {_passed(by_group, 'it')}"
    return account


def _account(card: Card, reading: Reading, subject: str) -> str:
    if reading.purity == "pass":
        return _passed(reading, subject)
    if reading.is_foreign and reading.origins:
        verb = "is" if reading.kind == "purebred" else "may be"
        return f"{subject} {verb} a purebred of {_unknown(card)}."
    if reading.is_in_doubt:
        return _in_doubt(card, reading, subject)
    if reading.kind == "purebred":
        return f"{subject} is purebred {reading.main.name}."
    shares = _composition(reading.shares, card)
    if reading.kind == UNCERTAIN and not reading.purity and reading.main.share >= _WHOLE:
        return f"{subject} may be purebred: the best estimate is {shares}."
    if reading.is_cross:
        shares = f"{CLASS_NAMES[str(reading.kind)]}: {shares}"
    elif reading.purity == "fail" and not (card.declared_verdict or card.flag):
        shares = f"not purebred: it is {shares}"
    if reading.purity != UNCERTAIN or card.is_void:
        return f"{subject} is {shares}."
    part, needed = reading.candidate, reading.questions.purebred or 1
    low, high = part.low or 0, part.high or 0
    if low < needed <= high and not reading.is_cross and card.flag != UNKNOWN_POPULATION:
        likely = f"between {percent(low, needed)} and {percent(high, needed)}"
        return (
            f"{subject} may be purebred {part.name}: its share is likely {likely}, "
            f"and {exact(needed)} is needed."
        )
    return f"{subject} is {shares}. Whether it truly reaches {exact(needed)} is not certain."


def _passed(reading: Reading, subject: str) -> str:
    part, needed = reading.candidate, reading.questions.purebred or 1
    if part.share >= _WHOLE or part.share < needed:
        return f"{subject} is purebred {part.name}."
    return (
        f"{subject} counts as purebred {part.name}: {percent(part.share, needed)} is "
        f"{part.name}, where {exact(needed)} is needed."
    )


def _in_doubt(card: Card, reading: Reading, subject: str) -> str:
    if reading.is_cross or not reading.origins:
        kind = CLASS_NAMES[str(reading.kind)] + " " if reading.is_cross else ""
        guess = _composition(reading.shares, card)
        return f"{subject} is {kind}of uncertain ancestry. The best estimate is {guess}."
    name, probability = reading.origins[0]
    origin = UNKNOWN_WORDS if name == UNKNOWN_NAME else name
    verb = "comes" if reading.is_sure(probability) else "most likely comes"
    source = f"{verb} from {origin} (probability {chance(probability, reading.questions.risk)})"
    if reading.kind == "purebred":
        return f"{subject} is purebred, and {source}."
    return f"{subject} may be purebred. If so, it {source}."


def _composition(shares: Sequence[Share], card: Card) -> str:
    """Such as "92% Hereford and 8% Angus". Unexplained ancestry comes last, with its relatives."""
    named = [
        part
        for place, part in enumerate(shares)
        if place == 0
        or (part.share >= _LEAST_NAMED and (place < _MOST_NAMED or part.name == UNKNOWN_NAME))
    ]
    named.sort(key=lambda part: part.name == UNKNOWN_NAME)
    names = [f"of {_unknown(card)}" if part.name == UNKNOWN_NAME else part.name for part in named]
    if len(named) == 2 and all(abs(part.share - 0.5) <= _NEAR_HALF for part in named):
        return f"half {names[0]}, half {names[1]}"
    limits = [needed] if (needed := card.readings[0].questions.purebred) else []
    words = joined([f"{percent(part.share, *limits)} {name}" for part, name in zip(named, names)])
    left_out = sum(part.share for part in shares) - sum(part.share for part in named)
    has_more = left_out >= _LEAST_NAMED and named[-1].name != UNKNOWN_NAME
    return f"{words}, with smaller shares of others" if has_more else words


def _unknown(card: Card) -> str:
    return UNKNOWN_WORDS + (f", nearest to {card.nearest[0]}" if card.nearest else "")
