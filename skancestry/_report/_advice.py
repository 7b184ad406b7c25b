"""What to do about a flagged or uncertain sample, by the likeliest cause."""

from __future__ import annotations

from collections.abc import Iterator

from skancestry._report._cards import Card
from skancestry._report._findings import TOO_FEW_CALLS
from skancestry._report._phrases import joined, percent
from skancestry._report._readings import UNCERTAIN, Reading
from skancestry._solvers.panel._unexplained import INBRED, POOR_CALLS, UNKNOWN_POPULATION

# Genotyping laboratories commonly repeat a sample whose call rate is below this.
_LOW_CALL_RATE = 0.9
# With fewer SNPs than a low-density chip has, more of them is what narrows an interval most.
_FEW_SNPS = 5000
# An unexplained share that could be this large is enough to leave a verdict open.
_DOUBTFUL_UNEXPLAINED = 0.1
# If a verdict stays open with a narrower interval than this, the sample lies at the limit.
_NARROW_WIDTH = 0.1


def advice(card: Card) -> Iterator[str]:
    """A step for each thing that is wrong or open, and none for a sample with a clear result."""
    if card.flag:
        yield _for_flag(card)
    if card.flag in (TOO_FEW_CALLS, POOR_CALLS):
        return
    if card.is_claim_unchecked:
        yield "Check the spelling of the declared population, or add references of it to the panel."
    if card.declared_verdict == "inconsistent":
        yield "Check the sample's label and the pedigree. If both seem right, sample it again."
    if card.flag == UNKNOWN_POPULATION:
        return
    if _is_open(card):
        if card.readings[-1].purity == "pass" and card.readings[0].purity == UNCERTAIN:
            yield "Its group is settled, and its population within the group is not."
        yield from _for_doubt(card)
    elif card.leading.kind == UNCERTAIN:
        yield "If its hybrid class matters, test its parents: its own DNA leaves that open."


def _is_open(card: Card) -> bool:
    is_claim_open = card.declared_verdict == UNCERTAIN and not card.is_claim_unchecked
    return is_claim_open or any(r.purity == UNCERTAIN or r.is_vague for r in card.readings)


def _for_flag(card: Card) -> str:
    if card.flag == TOO_FEW_CALLS and card.call_rate >= _LOW_CALL_RATE:
        return "Type more SNPs: this file has too few of those that the panel uses."
    if card.flag == TOO_FEW_CALLS:
        return "Sample it again: most likely this sample had too little good DNA."
    if card.flag == POOR_CALLS:
        return "Sample it again. This DNA may be degraded, or mixed with another animal's."
    if card.flag == INBRED:
        return (
            "Check whether its parents are close relatives: its two copies of the genome are "
            "unusually alike. If they are not, sample it again, since poor DNA can look the same."
        )
    relatives = f", perhaps a relative of {joined(card.nearest, 'or')}" if card.nearest else ""
    return (
        f"Add references of the missing population to the panel{relatives}. If its papers name "
        "only populations that the panel has, add references from its own herd or line."
    )


def _for_doubt(card: Card) -> Iterator[str]:
    is_poorly_read = card.call_rate < _LOW_CALL_RATE
    if is_poorly_read:
        read = percent(card.call_rate, _LOW_CALL_RATE)
        yield f"Sample it again: only {read} of its SNPs could be read."
    if (n_typed := round(card.n_calls / card.call_rate)) < _FEW_SNPS:
        yield (
            f"Type more SNPs, which the references must have too: {n_typed:,} are too few for a "
            "sure answer."
        )
    elif not is_poorly_read:
        yield _for_doubt_despite_good_calls(card.readings[0])


def _for_doubt_despite_good_calls(reading: Reading) -> str:
    if reading.unexplained and (reading.unexplained.high or 0) >= _DOUBTFUL_UNEXPLAINED:
        return (
            "Add references from its own herd or line, or of a population that is missing: part "
            "of its genome matches the panel poorly."
        )
    if reading.main.width < _NARROW_WIDTH:
        return (
            "Decide by its papers, or test its parents. It lies so near the limit that more SNPs "
            "are unlikely to settle this."
        )
    if not reading.classes:
        return "Try the default method, whose likely ranges are usually narrower than this one's."
    return (
        f"Add more references of {reading.main.name} and its relatives, which the panel does not "
        "tell apart well enough. Or test its parents."
    )
