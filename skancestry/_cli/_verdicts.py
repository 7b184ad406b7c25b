"""The claims that ``skancestry predict`` checks, and its count of the verdicts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skancestry._cli._console import say
from skancestry._cli._query import Query
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._verdicts import VERDICTS, Questions
from skancestry._solvers._targets import encode_targets
from skancestry.io._declared import read_ancestry


def read_declarations(
    path: Path, queries: Sequence[Query], estimator: Any, questions: Questions
) -> Declarations:
    """The claims of all the queries' samples, in their order."""
    samples = [sample for query in queries for sample in query.samples]
    names = dict.fromkeys([*estimator.get_feature_names_out(), *questions.members.columns])
    claims = encode_targets(read_ancestry(path, samples, list(names)))
    if not claims.labelled.any():
        raise ValueError(f"{path} declares the ancestry of none of the samples.")
    return Declarations.of(claims, estimator, questions.members)


class Tally:
    """How many samples got each verdict."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, answers: pd.DataFrame) -> None:
        for column in answers.columns.intersection(list(VERDICTS)):
            self.counts[column].update(answers[column].dropna())

    def say(self, questions: Questions) -> None:
        for column, counts in self.counts.items():
            found = ", ".join(
                f"{counts[name]:,} {name}" for name in VERDICTS[column] if counts[name]
            )
            say(f"{questions.title(column)}: {found or 'none'}.")
