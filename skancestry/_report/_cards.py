"""Gather what the model found about each sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._verdicts import TOLERANCE, Questions
from skancestry._report._drawings import Karyotype, Painting
from skancestry._report._findings import TOO_FEW_CALLS, UNEXPLAINED, Findings
from skancestry._report._readings import Reading, Share, listed
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.linkage.summaries._pedigrees import Pedigree
from skancestry._solvers.panel._unexplained import INBRED, POOR_CALLS, UNKNOWN_POPULATION
from skancestry._solvers.verdicts._belief import Belief
from skancestry._solvers.verdicts._claims import allowance
from skancestry._solvers.verdicts._confused import confused_sets
from skancestry.plot._unexplained import NOTABLE_UNEXPLAINED

# The reasons to flag a sample, as the page names them.
FLAGS = {
    TOO_FEW_CALLS: "Too few calls",
    POOR_CALLS: "Poor calls",
    UNKNOWN_POPULATION: "Unexplained ancestry",
    INBRED: "Looks inbred",
}


@dataclass
class Card:
    """One sample. Its `readings` are by population and then by group, and empty without shares.

    Attributes
    ----------
    flag : str
        One of `FLAGS`, or empty.
    is_nearest_fit : bool
        Whether the model does not fit the sample, so that its shares are only the nearest.
    nearest : list of str
        The populations that are nearest to its unexplained ancestry.
    claim : list of (Share, float)
        For each declared population or group, the share that was found and the declared one.
    sums : list of Share
        The joint shares of populations that cannot be told apart in this sample.
    """

    name: str
    file: str
    call_rate: float
    n_calls: int
    flag: str = TOO_FEW_CALLS
    verdicts: dict[str, Any] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
    is_nearest_fit: bool = False
    nearest: list[str] = field(default_factory=list)
    expected_error: float | None = None
    claim: list[tuple[Share, float]] = field(default_factory=list)
    sums: list[Share] = field(default_factory=list)
    tree: Pedigree | None = None
    lacks_tree: bool = False
    painting: Painting | None = None

    @property
    def leading(self) -> Reading:
        """What the headline and the badges tell: the groups only where they are clearer."""
        by_population, by_group = self.readings[0], self.readings[-1]
        is_clear = by_population.clarity >= max(by_group.clarity, 1)
        return by_population if is_clear else by_group

    @property
    def declared_verdict(self) -> str | None:
        return self.verdicts.get("declared_verdict")

    @property
    def is_claim_unchecked(self) -> bool:
        """Whether a population was declared that has no references."""
        is_judged = "declared_probability" in self.verdicts
        return bool(self.declared_verdict) and not is_judged and not self.is_void

    @property
    def is_void(self) -> bool:
        """Whether the model withheld its probabilities, because it does not fit the sample."""
        is_flagged = self.flag in (POOR_CALLS, UNKNOWN_POPULATION)
        has_chance = any(name.endswith("_probability") for name in self.verdicts)
        return self.is_nearest_fit or (is_flagged and not has_chance)

    @property
    def answers(self) -> dict[str, str]:
        """What the page counts and filters by, under the names of the verdicts' columns."""
        answers = {"declared_verdict": self.declared_verdict}
        for reading in self.readings:
            answers[reading.column("purebred_verdict")] = reading.purity
            answers[reading.column("hybrid_class")] = reading.kind
        return {column: value for column, value in answers.items() if value}


def cards_of(block: Findings, questions: Questions, karyotype: Karyotype | None) -> list[Card]:
    cards = [
        Card(str(name), Path(block.file).name, call_rate, n_calls)
        for name, call_rate, n_calls in zip(block.samples, block.call_rate, block.n_calls)
    ]
    if (found := block.assessment) is None:
        return cards
    paintings = karyotype.paint(found.tracts) if karyotype and found.tracts is not None else {}
    answers = block.answers
    cells = np.where(answers.isna(), None, answers.to_numpy(object))
    flags = block.flags
    for row, place in enumerate(np.flatnonzero(block.estimated)):
        card = cards[place]
        _add_flag(card, found, row, flags[place] == UNEXPLAINED)
        card.verdicts = {
            column: value
            for column, value in zip(answers.columns, cells[place])
            # The class of a sample that the model does not fit would be a guess.
            if value is not None and not (card.is_nearest_fit and _is_about_class(column))
        }
        belief = questions.belief(found, slice(row, row + 1)) if found.draws else None
        card.readings = list(_readings(card, block.populations, found, row, belief, questions))
        if found.unexplained_nearest is not None:
            card.nearest = [str(name) for name in found.unexplained_nearest[row]]
        if block.declared:
            card.claim = _claim(block.declared[row], card.readings)
        if card.is_nearest_fit:
            continue
        card.painting = paintings.get(row)
        if belief:
            card.sums = _confused_sums(block.populations, belief, questions.level)
        if found.expected_error is not None:
            card.expected_error = found.expected_error[row]
        if found.likeliest_tree is not None:
            card.tree = _fitting_tree(found.likeliest_tree[row], card.readings[0])
            card.lacks_tree = card.tree is None
    return cards


def _is_about_class(column: str) -> bool:
    return "class" in column or "backcross_to" in column


def _add_flag(card: Card, found: Assessment, row: int, is_flagged: bool) -> None:
    reason = "" if found.flag_reason is None else str(found.flag_reason[row])
    unexplained = 0 if found.unexplained_share is None else found.unexplained_share[row]
    # A model with the shared flag can find much unexplained ancestry and not raise it.
    is_unknown = is_flagged or unexplained > NOTABLE_UNEXPLAINED
    card.flag = UNKNOWN_POPULATION if is_unknown and reason != POOR_CALLS else reason
    card.is_nearest_fit = reason == POOR_CALLS or (is_flagged and not unexplained)


def _readings(
    card: Card,
    populations: Sequence[str],
    found: Assessment,
    row: int,
    belief: Belief | None,
    questions: Questions,
) -> Iterator[Reading]:
    figures = np.array([t[row] for t in (found.shares, found.low, found.high) if t is not None])
    unexplained = None
    if found.unexplained_share is not None:
        ends = []
        if belief and len(figures) > 1:
            of_known = belief.sums(np.ones((len(populations), 1))).interval(questions.level)
            ends = (1 - of_known.ravel()[::-1]).tolist()
        unexplained = Share(UNKNOWN_NAME, float(found.unexplained_share[row]), *ends)
    chances = None
    if found.assignment is not None and "assigned_probability" in card.verdicts:
        chances = found.assignment[row]
    yield Reading(False, populations, figures, unexplained, chances, card.verdicts, questions)
    if questions.groups:
        members = questions.members
        groups = members.columns.tolist()
        prefixes = ("group", "group_low", "group_high")[: len(figures)]
        figures = np.array([[card.verdicts[f"{p}:{name}"] for name in groups] for p in prefixes])
        if chances is not None:
            chances = np.append(chances[:-1] @ members.to_numpy(), chances[-1])
        yield Reading(True, groups, figures, unexplained, chances, card.verdicts, questions)


def _claim(declared: Declarations, readings: Sequence[Reading]) -> list[tuple[Share, float]]:
    for reading, shares in zip(readings, (declared.shares, declared.group_shares)):
        if shares.any():
            columns = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            return [(reading.share_of(reading.names[k]), shares[k]) for k in columns]
    return []


def _confused_sums(names: Sequence[str], belief: Belief, level: float) -> list[Share]:
    if not (sets := confused_sets(belief.draws[0])):
        return []
    sums = belief.sums(np.transpose([np.isin(np.arange(len(names)), each) for each in sets]))
    titles = [" + ".join(names[k] for k in sorted(each)) for each in sets]
    return listed(titles, np.vstack([sums.estimates, sums.interval(level)[:, 0]]))


def _fitting_tree(best: Pedigree | None, reading: Reading) -> Pedigree | None:
    """The likeliest tree, if it could have given the shares that stand beside it."""
    if best is None or reading.is_vague:
        return None
    names, counts = np.unique([str(name) for name in best.ancestors], return_counts=True)
    shown = {part.name: part.share for part in reading.shares}
    found, expected = np.array([shown.get(name, 0) for name in names]), counts / counts.sum()
    reach = allowance(expected, reading.questions.scatter, TOLERANCE)
    is_near = found.all() and (np.abs(found - expected) <= reach).all()
    return best if is_near and found.sum() >= 1 - TOLERANCE else None
