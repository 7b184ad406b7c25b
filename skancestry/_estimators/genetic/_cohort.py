"""What the default learns from unlabelled samples, and says of them as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import AncestryEstimator
from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._verdicts import Questions
from skancestry._kernels import Matrix
from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.cohort._mixture import draw_composition
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES
from skancestry._solvers.panel._unexplained import POOR_CALLS

# The name of the stratum that holds every sample.
WHOLE_COHORT = "all"
# A cohort is dated if this part of the draws have some mixture that is older than a family tree.
_DATED_PART = 0.95


class LearnsFromCohort(AncestryEstimator):
    """A subclass gives `_adapted`, and the output ``"hypotheses"``."""

    def adapt(self, X: Any) -> Self:
        """Return a copy of the model that has learned from these unlabelled samples.

        It learns their populations' allele frequencies and haplotypes, and which populations and
        kinds of cross are common among them. It reads each of them with what only the others have
        taught. A saved copy holds none of them and cannot do that, so keep it for new samples.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            The cohort. Up to 600 of them teach. Those with few or poor calls teach nothing.
        """
        check_is_fitted(self)
        return self._adapted([self._query_input(X)])

    def mixture(
        self,
        X: Any,
        *,
        groups: Mapping[Any, Any] | None = None,
        strata: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Estimate the composition of the stock that these samples were taken from.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            The cohort. Samples with poor calls are not counted.
        groups : mapping, optional
            From population to group, for each group's proportion too.
        strata : array-like of shape (n_samples,), optional
            Each sample's catch, site or year, for the composition of each one too.
        level : float, default=0.95
            That of the intervals.

        Returns
        -------
        DataFrame
            The columns ``stratum``, ``quantity``, ``name``, ``estimate``, ``low`` and ``high``.
        """
        n_samples, strata = self._query(X).shape[0], in_order_of(X, strata, "strata")
        strata = np.full(n_samples, None) if strata is None else np.asarray(strata, object)
        check_strata(strata, n_samples)
        census = Census(self, Questions.of(self, groups=groups, level=level))
        census.add(self.assess(X, level, ["unexplained", "hypotheses"]), strata)
        return census.table()

    def _adapted(self, cohort: Sequence[Matrix]) -> Self:
        """A copy that has learned from the rows of these matrices."""
        raise NotImplementedError


def check_strata(strata: np.ndarray, n_samples: int) -> None:
    if strata.shape != (n_samples,):
        raise ValueError(
            f"strata has shape {strata.shape} for {n_samples} samples. Give each sample's stratum."
        )
    if WHOLE_COHORT in strata.tolist():
        raise ValueError(f"The stratum {WHOLE_COHORT!r} stands for the whole cohort. Rename yours.")


class Census:
    """Gathers blocks of assessed samples, and tabulates their composition."""

    def __init__(self, estimator: AncestryEstimator, questions: Questions) -> None:
        self.has_references, self.questions = estimator.has_references_, questions
        self.parts: list[Hypotheses] = []
        self.strata: list[Any] = []

    def add(self, found: Assessment, strata: np.ndarray) -> None:
        if found.hypotheses is None:
            raise ValueError("A cohort's mixture needs the default model. Fit that on calls.")
        rows = np.flatnonzero(found.flag_reason != POOR_CALLS)
        if len(rows):
            self.parts.append(Hypotheses.join([found.hypotheses[row] for row in rows]))
        self.strata += strata[rows].tolist()

    def table(self) -> pd.DataFrame:
        if not self.parts:
            raise ValueError("Every sample has poor calls, so there is no mixture to estimate.")
        cohort = Hypotheses.join(self.parts)
        codes, names = pd.factorize(pd.Series(self.strata, dtype=object))
        rows = [(WHOLE_COHORT, *row) for row in self._rows(cohort)]
        for code, name in enumerate(names):
            rows += [(name, *row) for row in self._rows(cohort.take(codes == code))]
        return pd.DataFrame(
            rows, columns=["stratum", "quantity", "name", "estimate", "low", "high"]
        )

    def _rows(self, stratum: Hypotheses) -> list[tuple]:
        drawn, questions = draw_composition(stratum, np.random.default_rng(0)), self.questions
        shares = np.zeros((len(drawn.shares), len(self.has_references)))
        shares[:, self.has_references] = drawn.shares[:, :-1]
        quantities: list[tuple[str, Any, np.ndarray]] = [
            ("population", questions.populations, shares)
        ]
        if questions.groups:
            members = questions.members
            quantities.append(("group", members.columns, shares @ members.to_numpy()))
        quantities.append(("unexplained", [""], drawn.shares[:, -1:]))
        quantities.append(("class", HYBRID_CLASSES, drawn.classes))
        is_dated = ~np.isnan(drawn.generations)
        if is_dated.mean() >= _DATED_PART:
            quantities.append(("generations", [""], drawn.generations[is_dated, None]))

        rows: list[tuple] = [("samples", "", len(stratum.sizes), np.nan, np.nan)]
        tail = (1 - questions.level) / 2
        for quantity, names, draws in quantities:
            means, (lows, highs) = draws.mean(axis=0), np.quantile(draws, [tail, 1 - tail], axis=0)
            ends = np.minimum(lows, means), np.maximum(highs, means)
            rows += [(quantity, *row) for row in zip(names, means, *ends)]
        return rows
