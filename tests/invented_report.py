"""Invented findings for the report's tests, with markup in every name that a user can choose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._verdicts import Questions
from skancestry._genotypes._match_report import MatchReport
from skancestry._report import Findings, write_report
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._pedigrees import Pedigree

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
    """Dogs of three breeds with 38 painted chromosomes, after one dog with too few calls.

    The second dog has an unknown grandparent, and the third looks inbred.
    """
    ancestors = (np.arange(n - 1)[:, None] + [0, 0, 0, 0, 1, 1, 1, 2]) % len(BREEDS)
    ancestors[1, 6:] = len(BREEDS)
    shares = np.eye(len(BREEDS) + 1)[ancestors].mean(axis=1)
    names = np.array([*BREEDS, "unexplained"], dtype=object)[ancestors]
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
    reasons = np.full(n - 1, "", object)
    reasons[1:3] = "unknown_population", "inbred"
    assessment = Assessment(
        shares[:, :-1],
        low=0.8 * shares[:, :-1],
        high=1.2 * shares[:, :-1],
        unexplained=shares[:, -1] > 0,
        unexplained_share=shares[:, -1],
        unexplained_nearest=[[MARKUP] if share else [] for share in shares[:, -1]],
        flag_reason=reasons,
        likeliest_tree=[Pedigree(tuple(row), "AAAABBCD", 0.8) for row in names],
        tracts=pd.DataFrame(tracts),
    )
    samples = np.array([MARKUP, *(f"dog{i:04}" for i in range(1, n))], dtype=object)
    n_calls = np.r_[2, np.full(n - 1, 990)]
    verdicts = QUESTIONS.answer(assessment)
    return Findings("plate.bed", samples, BREEDS, n_calls, 1000, n_calls > 10, assessment, verdicts)


def with_assessment(findings, **changes):
    assessment = replace(findings.assessment, **changes)
    return replace(findings, assessment=assessment, verdicts=QUESTIONS.answer(assessment))


def with_draws(findings):
    """The first dog's half of one breed may as well be of Breed 9; the last is a purebred."""
    found, draws = findings.assessment, []
    shares = np.column_stack([found.shares, found.unexplained_share])
    shares[-1] = np.eye(len(BREEDS) + 1)[5]
    populations = np.r_[: len(BREEDS), -1]
    for row in shares:
        copies = np.tile(row, (40, 2, 1))
        if not draws:
            copies[1::2, :, [0, 9]] = copies[1::2, :, [9, 0]]
        parts = {"unlike": np.full(40, 1 - row.max()), "generations": np.full(40, np.nan)}
        draws.append(AncestryDraws(populations=populations, copies=copies, parents=copies, **parts))
    return with_assessment(findings, shares=shares[:, :-1], draws=draws)


def invented_mixture():
    """A cohort of two herds. Only the whole cohort has groups, classes and an age."""
    rows = [
        ("all", "samples", "", 1200, np.nan, np.nan),
        ("all", "population", MARKUP, 0.3, 0.25, 0.35),
        ("all", "population", "Breed 1", 0.59, 0.5, 0.7),
        ("all", "population", "Breed 2", 0.004, 0.001, 0.01),
        ("all", "population", "Breed 3", 0.003, 0, 0.01),
        ("all", "population", "Breed 4", 0.003, 0, 0.01),
        ("all", "unexplained", "", 0.1, 0.05, 0.15),
        ("all", "group", MARKUP, 0.9, 0.85, 0.95),
        ("all", "class", "F1", 1, 0.98, 1),
        ("all", "generations", "", 12.2, 8, 17),
        ("west", "population", "Breed 1", 1, 0.9, 1),
        ("west", "unexplained", "", 0, 0, 0.04),
        ("west", "generations", "", np.nan, np.nan, np.nan),
        (MARKUP, "population", "Breed 2", 1, np.nan, np.nan),
    ]
    return pd.DataFrame(rows, columns=["stratum", "quantity", "name", "estimate", "low", "high"])


def write_page(path, findings, mixture=None):
    write_report(
        path,
        [findings],
        questions=QUESTIONS,
        matching=[(MARKUP, MatchReport(1234, 1100, 1000, swapped=321).counts())],
        method={"Method": MARKUP},
        notes=[MARKUP],
        mixture=mixture,
    )
    return path
