"""Fill the page's template."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from skancestry._estimators._verdicts import VERDICTS, Questions
from skancestry._report import _answers, _drawings, _mixture, _phrases
from skancestry._report._advice import advice
from skancestry._report._cards import FLAGS, Card, cards_of
from skancestry._report._findings import Findings
from skancestry._report._headlines import headline
from skancestry._report._readings import KINDS
from skancestry._report._triangle import Triangle
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry.plot._style import UNEXPLAINED_GREY, ink_on, population_colors

# A page of more samples is too slow in a browser.
MAX_SAMPLES = 5000

# Up to this many cards are open from the start.
_MOST_OPEN = 12
# The overview counts the samples that have this much of a population.
_CARRIER_SHARE = 0.1


def write_report(
    path: Path,
    findings: Sequence[Findings],
    *,
    questions: Questions,
    matching: Sequence[tuple[str, Mapping[str, int]]],
    method: Mapping[str, str],
    notes: Sequence[str] = (),
    mixture: pd.DataFrame | None = None,
) -> None:
    """Write the page.

    ``matching`` has each file's name and counts, ``method`` the lines under "How it was made",
    and ``notes`` the warnings that a reader should see.

    ``mixture`` is the cohort's composition, with the columns ``stratum`` (the first is the whole
    cohort), ``quantity``, ``name``, ``estimate``, ``low`` and ``high``. The quantities
    "population", "group" and "class" have a row a name. "unexplained", "samples" and
    "generations" have one row each.
    """
    tracts = [t for block in findings if (t := block.tracts) is not None and len(t)]
    karyotype = _drawings.Karyotype.from_tracts(pd.concat(tracts)) if tracts else None
    cards = [card for block in findings for card in cards_of(block, questions, karyotype)]
    shares = _shares(cards, 0)
    # The commonest populations get the colours that are easiest to tell apart.
    shares = shares[shares.mean().sort_values(ascending=False, kind="stable").index]
    colors = population_colors(shares.columns) | {UNKNOWN_NAME: UNEXPLAINED_GREY}
    page = _environment(questions).get_template("page.html.jinja")
    page.stream(
        cards=cards,
        n_estimated=len(shares),
        n_populations=len(findings[0].populations),
        flags=Counter(card.flag for card in cards),
        median_call_rate=np.median([card.call_rate for card in cards]),
        is_open=len(cards) <= _MOST_OPEN,
        colors=colors,
        classes={name: f"p{place}" for place, name in enumerate(colors)},
        bars=_drawings.cohort_bars(shares),
        populations=_overview(shares),
        groups=_overview(_shares(cards, 1)) if questions.groups else [],
        strata=[] if mixture is None else _mixture.strata_of(mixture),
        karyotype=karyotype,
        questions=questions,
        tallies=_tallies(cards),
        triangle=Triangle.of(cards, shares),
        matching=matching,
        method=method,
        notes=notes,
    ).dump(str(path), encoding="utf-8")


def _environment(questions: Questions) -> Environment:
    environment = Environment(
        loader=PackageLoader("skancestry._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    limits = [questions.purebred] if questions.purebred else []
    environment.filters.update(
        percent=lambda value, decimals=0: _phrases.percent(value, decimals=decimals),
        share=lambda value, decimals=0: _phrases.percent(value, *limits, decimals=decimals),
        chance=partial(_phrases.chance, risk=questions.risk),
        exact=_phrases.exact,
        joined=_phrases.joined,
        number="{:,}".format,
        ink=ink_on,
        family_tree=_drawings.family_tree,
        headline=headline,
        badges=_answers.badges,
        answers=_answers.answers,
        advice=advice,
    )
    environment.globals.update(
        BAR_HEIGHT=_drawings.BAR_HEIGHT,
        CARRIER_SHARE=_CARRIER_SHARE,
        CLASS_MEANINGS=_answers.CLASS_MEANINGS,
        FLAGS=FLAGS,
        NEGLIGIBLE=_mixture.NEGLIGIBLE,
        TONES=_answers.TONES,
        UNKNOWN=UNKNOWN_NAME,
    )
    return environment


def _shares(cards: Sequence[Card], level: int) -> pd.DataFrame:
    """The shares by population (level 0) or by group (1), indexed by the cards' places.

    Unexplained ancestry has a column if some sample has any.
    """
    readings = {place: card.readings[level] for place, card in enumerate(cards) if card.readings}
    names = next(iter(readings.values())).names
    shares = pd.DataFrame([r.figures[0] for r in readings.values()], list(readings), list(names))
    unexplained = np.array([r.unexplained.share if r.unexplained else 0 for r in readings.values()])
    if unexplained.any():
        shares[UNKNOWN_NAME] = unexplained + shares.get(UNKNOWN_NAME, 0)
    return shares


def _tallies(cards: Sequence[Card]) -> dict[str, dict[str, int]]:
    """For each question that has an answer, the number of samples with each."""
    counts = Counter(answer for card in cards for answer in card.answers.items())
    tallies = {
        column: {v: counts[column, v] for v in (KINDS if "class" in column else values)}
        for column, values in VERDICTS.items()
    }
    return {column: tally for column, tally in tallies.items() if any(tally.values())}


def _overview(shares: pd.DataFrame) -> list[Any]:
    """A row for each column that some sample has a visible share of, the commonest first."""
    overview = pd.DataFrame(
        {
            "mean": shares.mean(),
            "n_main": shares.idxmax(axis=1).value_counts().reindex(shares.columns, fill_value=0),
            "n_carriers": (shares >= _CARRIER_SHARE).sum(),
        }
    )
    overview = overview[shares.max() >= _drawings.SMALLEST_SHARE]
    return list(overview.sort_values("mean", ascending=False, kind="stable").itertuples())
