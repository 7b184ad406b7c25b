"""All that the page says about each sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._verdicts import TOLERANCE, Questions
from skancestry._report import _drawings
from skancestry._report._findings import Findings
from skancestry._solvers.linkage.summaries._pedigrees import PedigreePosterior
from skancestry._solvers.verdicts._claims import allowance
from skancestry._solvers.verdicts._confused import confused_sets

_MOST_SHARES = 16


class _Share(NamedTuple):
    name: str
    share: float
    low: float | None = None
    high: float | None = None


@dataclass
class Card:
    """``verdicts`` has the sample's cells of the verdicts' columns that are not empty."""

    name: str
    file: str
    flag: str
    call_rate: float
    n_calls: int
    verdicts: dict[str, Any]
    shares: list[_Share] = field(default_factory=list)
    sums: list[_Share] = field(default_factory=list)
    groups: list[_Share] = field(default_factory=list)
    unexplained_share: float | None = None
    reason: str = ""
    pedigree: PedigreePosterior | None = None
    tree_fits: bool = False
    painting: dict[str, str] | None = None

    @property
    def rest(self) -> float:
        return 1 - sum(part.share for part in self.shares)


def cards_of(
    block: Findings, questions: Questions, karyotype: _drawings.Karyotype | None
) -> Iterator[Card]:
    found, answers = block.assessment, block.answers
    by_group = [answers.filter(regex=f"^group{end}:") for end in ("", "_low", "_high")]
    verdicts = answers.drop(columns=[name for table in by_group for name in table])
    grouped = [table.to_numpy() for table in by_group if not table.empty]
    records = verdicts.to_dict("records") or [{}] * len(answers)
    paintings = {}
    if karyotype and found and found.tracts is not None:
        paintings = karyotype.paint(found.tracts)
    rows = np.cumsum(block.estimated) - 1
    quality = zip(block.samples, block.flags, block.call_rate, block.n_calls)
    for place, (name, flag, call_rate, n_calls) in enumerate(quality):
        filled = {str(key): value for key, value in records[place].items() if pd.notna(value)}
        card = Card(name, Path(block.file).name, flag, call_rate, n_calls, filled)
        if found and block.estimated[place]:
            row = rows[place]
            ends = [end[row] for end in (found.low, found.high) if end is not None]
            card.shares = _listed(block.populations, found.shares[row], *ends)
            if found.draws:
                card.sums = _confused_sums(block.populations, found, row, questions)
            if grouped:
                card.groups = _listed(questions.members.columns, *(t[place] for t in grouped))
            if found.unexplained_share is not None:
                card.unexplained_share = found.unexplained_share[row]
            if found.flag_reason is not None:
                card.reason = found.flag_reason[row]
            if found.pedigrees is not None:
                card.pedigree = found.pedigrees[row]
                card.tree_fits = _tree_fits(found.pedigrees[row], card.shares, questions.scatter)
            card.painting = paintings.get(row)
        yield card


def _listed(names: Sequence[str], shares: np.ndarray, *ends: np.ndarray) -> list[_Share]:
    return [
        _Share(names[column], shares[column], *(end[column] for end in ends))
        for column in _drawings.largest_first(shares)[:_MOST_SHARES]
    ]


def _confused_sums(
    names: Sequence[str], found: Assessment, row: int, questions: Questions
) -> list[_Share]:
    belief = questions.belief(found, slice(row, row + 1))
    if not (sets := confused_sets(belief.draws[0])):
        return []
    sums = belief.sums(np.transpose([np.isin(np.arange(len(names)), each) for each in sets]))
    low, high = sums.interval(questions.level)[:, 0]
    titles = [" + ".join(names[k] for k in sorted(each)) for each in sets]
    return _listed(titles, sums.estimates[0], low, high)


def _tree_fits(posterior: PedigreePosterior, shares: Sequence[_Share], scatter: float) -> bool:
    """Whether the likeliest tree could have given the shares that stand beside it."""
    names, counts = np.unique(
        [str(a) for a in posterior.pedigrees[0].ancestors], return_counts=True
    )
    listed = {part.name: part.share for part in shares}
    found, expected = np.array([listed.get(name, 0) for name in names]), counts / counts.sum()
    is_near = np.abs(found - expected) <= allowance(expected, scatter, TOLERANCE)
    return bool(found.all() and is_near.all() and found.sum() >= 1 - TOLERANCE)
