"""The options of ``skancestry predict`` that look at all the samples together."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from skancestry._cli._console import progress, warn
from skancestry._cli._options import describe
from skancestry._cli._query import Query, final_estimator
from skancestry._estimators._verdicts import Questions
from skancestry._estimators.genetic._cohort import Census, LearnsFromCohort, check_strata
from skancestry._report import Findings
from skancestry._wording import counted, some_of
from skancestry.io._labels import read_strata
from skancestry.io._results import write_results


def require_default(estimator: Any, option: str) -> None:
    if not isinstance(estimator, LearnsFromCohort):
        raise ValueError(
            f"{option} needs the default model, and this one is {describe(estimator)}. Fit one "
            "without --method."
        )


def adapt_to(model: Any, queries: Sequence[Query]) -> Any:
    """A copy of the model, or of the pipeline, that has learned from the queries."""
    estimator: Any = final_estimator(model)
    n_samples = sum(len(query.samples) for query in queries)
    with progress(f"Learning from {counted(n_samples, 'sample')}"):
        adapted = estimator._adapted([query.matrix for query in queries])
    if not isinstance(model, Pipeline):
        return adapted
    model = copy(model)
    model.steps = [*model.steps[:-1], (model.steps[-1][0], adapted)]
    return model


class Mixture:
    """Counts the blocks of all the queries, in their order, and writes ``--mixture``."""

    def __init__(
        self, estimator: Any, questions: Questions, queries: Sequence[Query], strata: Path | None
    ) -> None:
        samples = np.concatenate([query.samples for query in queries])
        self.census, self.n_done = Census(estimator, questions), 0
        self.strata = read_strata(strata, list(samples)) if strata else np.full(len(samples), None)
        check_strata(self.strata, len(samples))
        if strata and len(lacking := samples[pd.isna(self.strata)]):
            warn(
                f"{strata} has no stratum for {counted(len(lacking), 'sample')}, which count in "
                f"the whole cohort alone: {some_of(lacking.tolist())}."
            )

    def add(self, block: Findings) -> None:
        rows = slice(self.n_done, self.n_done + len(block.samples))
        self.n_done = rows.stop
        if block.assessment:
            self.census.add(block.assessment, self.strata[rows][block.estimated])

    def write(self, path: Path) -> pd.DataFrame:
        with progress("Estimating the cohort's mixture"):
            table = self.census.table()
        write_results(table.set_index("stratum"), path)
        return table
