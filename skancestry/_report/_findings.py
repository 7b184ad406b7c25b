"""A model's assessment of a block of samples, with their names and the ones screened out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._declarations import Declarations
from skancestry._solvers.linkage.summaries._pedigrees import Pedigree
from skancestry._solvers.panel._unexplained import POOR_CALLS
from skancestry.io._results import name_tracts

OK = "ok"
TOO_FEW_CALLS = "too_few_calls"
UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Findings:
    """``assessment``, ``verdicts`` and ``declared`` cover the samples that are ``estimated``."""

    file: str
    samples: np.ndarray
    populations: list[str]
    n_calls: np.ndarray
    n_matched: int
    estimated: np.ndarray
    assessment: Assessment | None
    verdicts: pd.DataFrame | None = None
    declared: Declarations | None = None

    @property
    def call_rate(self) -> np.ndarray:
        """Among the model's SNPs that the file has, so that a sparse chip is no poor sample."""
        return self.n_calls / self.n_matched

    @property
    def flags(self) -> np.ndarray:
        flags = np.where(self.estimated, OK, TOO_FEW_CALLS)
        if self.assessment is not None and self.assessment.unexplained is not None:
            flags[np.flatnonzero(self.estimated)[self.assessment.unexplained]] = UNEXPLAINED
        return flags

    @property
    def shares(self) -> pd.DataFrame:
        none = np.empty((0, len(self.populations)))
        return self._by_sample(
            self.assessment.shares if self.assessment else none, self.populations
        )

    @property
    def nearest_fit(self) -> pd.DataFrame:
        """The shares on the simplex, as a .Q file has them."""
        if self.assessment is None or self.assessment.nearest_fit is None:
            return self.shares
        return self._by_sample(self.assessment.nearest_fit, self.populations)

    @property
    def tracts(self) -> pd.DataFrame | None:
        """The tracts, indexed by sample."""
        if self.assessment is None or (tracts := self.assessment.tracts) is None:
            return None
        return name_tracts(tracts, self.samples[self.estimated])

    @property
    def answers(self) -> pd.DataFrame:
        """The verdicts, with a row for every sample."""
        if self.verdicts is None:
            return pd.DataFrame(index=self.samples)
        return self._spread(self.verdicts)

    def table(self, *, intervals: bool = False, file: bool = False) -> pd.DataFrame:
        """The rows of the result file: a column a population, and then all else."""
        quality = {"flag": self.flags, "call_rate": self.call_rate, "n_calls": self.n_calls}
        parts = [self.shares, pd.DataFrame(quality, index=self.samples)]
        if file:
            parts[1]["file"] = self.file
        answers = self.answers
        parts.append(sums := answers.filter(regex="^group:"))
        found = self.assessment
        if found and found.unexplained_share is not None:
            parts.append(self._by_sample(found.unexplained_share, ["unexplained_share"]))
        if found and found.likeliest_tree is not None:
            reasons = [""] * len(found.shares) if found.flag_reason is None else found.flag_reason
            rows = list(map(_in_cells, found.likeliest_tree, reasons))
            parts.append(self._by_sample(rows, ["pedigree", "pedigree_probability"]))
        if found and intervals:
            parts.append(self._by_sample(found.low, self.populations).add_prefix("low:"))
            parts.append(self._by_sample(found.high, self.populations).add_prefix("high:"))
        if found and found.flag_score is not None:
            names = ["flag_reason", "flag_score", "excess_homozygosity"]
            parts += [self._by_sample(getattr(found, name), [name]) for name in names]
        if found and found.unexplained_nearest is not None:
            nearest = ["|".join(map(str, names)) or None for names in found.unexplained_nearest]
            parts.append(self._by_sample(nearest, ["unexplained_nearest"]))
        if found and found.expected_error is not None:
            parts.append(self._by_sample(found.expected_error, ["expected_error"]))
        ends = [] if intervals else answers.filter(regex="^group_(low|high):").columns
        table = pd.concat([*parts, answers.drop(columns=[*sums, *ends])], axis=1)
        if table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"A population is called {name!r}, as a column of the results is.")
        return table

    def _by_sample(self, values: object, columns: list[str]) -> pd.DataFrame:
        return self._spread(pd.DataFrame(values, columns=columns))

    def _spread(self, rows: pd.DataFrame) -> pd.DataFrame:
        """From a row for each estimated sample to one for each sample."""
        rows = rows.set_axis(np.flatnonzero(self.estimated))
        return rows.reindex(range(len(self.samples))).set_axis(self.samples)


def _in_cells(tree: Pedigree | None, flag_reason: str) -> tuple[str | None, float]:
    if tree is None or flag_reason == POOR_CALLS:
        return None, np.nan
    return "|".join(map(str, tree.ancestors)), tree.probability
