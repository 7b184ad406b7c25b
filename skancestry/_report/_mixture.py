"""The cohort's composition, arranged for the page."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd

from skancestry._report._readings import Share
from skancestry._solvers.genome._windows import UNKNOWN_NAME

# A smaller proportion than this is left out, unless its interval shows that it is there.
# The unexplained one is always shown.
NEGLIGIBLE = 0.01
# An interval shows so if its low end is at least this, which prints as 0.1%.
_PRESENT = 0.0005
# The heading of the table that shows each quantity. Unexplained ancestry is a row of the first two.
_HEADINGS = {"population": "Population", "group": "Group", "class": "Hybrid class"}


@dataclass(frozen=True)
class Proportions:
    """One table: the ``rows`` worth showing, and the number and the sum of the others."""

    quantity: str
    rows: list[Share]
    n_hidden: int
    hidden: float

    @property
    def heading(self) -> str:
        return _HEADINGS[self.quantity]

    @property
    def scale(self) -> float:
        """The proportion that fills a row's gauge, so that small ones can be compared."""
        return max([NEGLIGIBLE, *(part.high or part.share for part in self.rows)])


@dataclass
class Stratum:
    """The whole cohort, or a part of it such as a herd or a week's catch."""

    name: str
    n_samples: int | None = None
    generations: Share | None = None
    tables: list[Proportions] = field(default_factory=list)


def strata_of(mixture: pd.DataFrame) -> list[Stratum]:
    """Arrange the table that `write_report` describes. The strata keep their order."""
    strata = []
    for name, rows in mixture.dropna(subset="estimate").groupby("stratum", sort=False):
        found = {str(quantity): _shares(each) for quantity, each in rows.groupby("quantity")}
        stratum = Stratum(str(name))
        if "samples" in found:
            stratum.n_samples = round(found["samples"][0].share)
        if "generations" in found:
            stratum.generations = found["generations"][0]
        unexplained = [part._replace(name=UNKNOWN_NAME) for part in found.get("unexplained", [])]
        for quantity in _HEADINGS:
            if parts := found.get(quantity):
                parts = parts if quantity == "class" else parts + unexplained
                stratum.tables.append(_proportions(quantity, parts))
        strata.append(stratum)
    return strata


def _shares(rows: pd.DataFrame) -> list[Share]:
    columns = (rows[name] for name in ("name", "estimate", "low", "high"))
    return [
        Share(str(name), estimate, *(() if pd.isna(low) or pd.isna(high) else (low, high)))
        for name, estimate, low, high in zip(*columns)
    ]


def _proportions(quantity: str, parts: list[Share]) -> Proportions:
    rows = [
        part
        for part in parts
        if part.share >= NEGLIGIBLE or (part.low or 0) >= _PRESENT or part.name == UNKNOWN_NAME
    ]
    hidden = sum(part.share for part in parts) - sum(part.share for part in rows)
    rows.sort(key=lambda part: -part.share)
    return Proportions(quantity, rows, len(parts) - len(rows), max(hidden, 0))
