"""What a registrar asks of each sample, answered from an assessment."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._assessment import Assessment
from skancestry._genotypes import GeneticMap
from skancestry._kernels import spans
from skancestry._solvers._targets import Targets
from skancestry._solvers.verdicts._belief import Belief
from skancestry._solvers.verdicts._claims import (
    chance_as_declared,
    chance_of_purity,
    inheritance_scatter,
)
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES
from skancestry._wording import some_of

RISK, TOLERANCE = 0.05, 0.05
# The values of each column that holds a verdict.
VERDICTS = {
    "purebred_verdict": ("pass", "fail", "uncertain"),
    "declared_verdict": ("consistent", "inconsistent", "uncertain"),
    "hybrid_class": HYBRID_CLASSES,
}
# Of the draws of all populations' shares, no more numbers than this are held at once.
_BLOCK_SIZE = 1 << 21


@dataclass(frozen=True)
class Declarations:
    """Each sample's claim in words, or None, and its shares of the model's populations.

    A row of ``shares`` is 0 where there is no claim, or one that the panel cannot check.
    """

    words: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, claims: Targets, estimator: Any) -> Declarations:
        names = [str(name) for name in (claims.classes if claims.is_named else estimator.classes_)]
        if len(names) != len(claims.classes):
            raise ValueError(
                f"declared has {len(claims.classes)} columns for {len(names)} populations. "
                "Give one for each of classes_, or a DataFrame with their names."
            )
        table = pd.DataFrame(claims.shares, columns=names)
        populations = estimator.get_feature_names_out()
        unknown = table.drop(columns=populations[estimator.has_references_], errors="ignore") > 0
        if unknown.any(axis=None):
            warnings.warn(
                "Some declared populations have no references, so those claims stay uncertain: "
                f"{some_of(unknown.columns[unknown.any()].tolist())}.",
                stacklevel=3,
            )
        shares = table.reindex(columns=populations, fill_value=0.0).to_numpy(float)
        distinct, places = np.unique(claims.shares, axis=0, return_inverse=True)
        words = np.array([_in_words(names, row) for row in distinct], dtype=object)[places]
        return cls(words, shares * ~unknown.to_numpy(bool).any(axis=1, keepdims=True))

    def __getitem__(self, rows: Any) -> Declarations:
        return Declarations(self.words[rows], self.shares[rows])


@dataclass(frozen=True, kw_only=True)
class Questions:
    """The arguments of an estimator's ``verdicts``, and its genome's `inheritance_scatter`."""

    populations: Sequence[Hashable]
    scatter: float
    purebred: float | None = None
    groups: Mapping[Any, Any] | None = None
    risk: float = RISK
    tolerance: float = TOLERANCE
    level: float = 0.95

    @classmethod
    def of(cls, estimator: Any, **options: Any) -> Questions:
        genetic_map = getattr(estimator, "map_", None)
        if genetic_map is None:
            with warnings.catch_warnings(action="ignore"):  # A regression needs no map.
                genetic_map = GeneticMap.from_variants(estimator.variants_, 1)
        scatter = inheritance_scatter(genetic_map)
        return cls(populations=estimator.classes_.tolist(), scatter=scatter, **options)

    def __post_init__(self) -> None:
        if self.purebred is not None and not 0 < self.purebred <= 1:
            raise ValueError(f"purebred must be a share, such as 0.875, not {self.purebred!r}.")
        for name in ("risk", "tolerance"):
            if not 0 < (value := getattr(self, name)) < 0.5:
                raise ValueError(f"{name} must lie between 0 and 0.5, such as 0.05, not {value!r}.")
        if self.groups and not any(name in self.groups for name in self.populations):
            raise ValueError(
                f"The groups name none of the populations, such as {self.populations[0]!r}."
            )

    @cached_property
    def members(self) -> pd.DataFrame:
        """Whether each population is in each group. One without a group stands by itself."""
        groups = self.groups or {}
        codes, names = pd.Index([str(groups.get(p, p)) for p in self.populations]).factorize()
        return pd.DataFrame(codes[:, None] == np.arange(len(names)), columns=names)

    def title(self, column: str) -> str:
        """The question that one of `VERDICTS` answers."""
        if column == "purebred_verdict" and self.purebred:
            return f"Purebred at {100 * self.purebred:.4g}%"
        return "As declared" if column == "declared_verdict" else "Hybrid class"

    def answer(self, found: Assessment, declared: Declarations | None = None) -> pd.DataFrame:
        """A row for each sample. The intervals of `found` are at ``level``."""
        table = pd.DataFrame(_hybrid_columns(found), index=range(len(found.shares)))
        has_group_intervals = self.groups and found.low is not None
        if self.groups:
            sums = self._by_group("group", found.shares @ self.members.to_numpy())
            table = table.join(pd.DataFrame(sums))
        if not (self.purebred or declared or has_group_intervals):
            return table
        n_draws = len(found.draws[0].unlike) if found.draws else 1
        size = max(_BLOCK_SIZE // (n_draws * len(self.populations)), 1)
        blocks = [
            pd.DataFrame(self._columns(found, rows, declared and declared[rows]))
            for rows in spans(len(table), size)
        ]
        return table.join(pd.concat(blocks, ignore_index=True))

    def belief(self, found: Assessment, rows: slice) -> Belief:
        if found.draws:
            return Belief.from_draws(found.shares[rows], found.draws[rows])
        if found.low is None or found.high is None:
            raise ValueError("Verdicts rest on intervals: fit the model with its calibration on.")
        return Belief.from_intervals(
            found.shares[rows], found.low[rows], found.high[rows], self.level
        )

    def _columns(
        self, found: Assessment, rows: slice, declared: Declarations | None
    ) -> dict[str, Any]:
        belief, columns = self.belief(found, rows), dict[str, Any]()
        # The chances suppose that the panel holds the sample's ancestry.
        is_void = False if found.unexplained is None else found.unexplained[rows]
        if self.purebred:
            main = belief.estimates.argmax(axis=1)
            chance = np.where(is_void, np.nan, chance_of_purity(belief, main, self.purebred))
            columns["purebred_population"] = [self.populations[k] for k in main]
            columns["purebred_verdict"] = self._verdict(chance, *VERDICTS["purebred_verdict"])
            columns["purebred_probability"] = chance
        if declared:
            is_pure = declared.shares.max(axis=1) == 1
            for_purebreds = max(1 - (self.purebred or 1), self.tolerance)
            tolerance = np.where(is_pure, for_purebreds, self.tolerance)
            chance = chance_as_declared(belief, declared.shares, self.scatter, tolerance)
            chance[is_void | ~declared.shares.any(axis=1)] = np.nan
            verdict = self._verdict(chance, *VERDICTS["declared_verdict"]).astype(object)
            verdict[pd.isna(declared.words)] = None
            columns["declared"] = declared.words
            columns["declared_verdict"] = verdict
            columns["declared_probability"] = chance
        if self.groups:
            low, high = belief.sums(self.members.to_numpy()).interval(self.level)
            columns |= self._by_group("group_low", low) | self._by_group("group_high", high)
        return columns

    def _by_group(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}:{name}": each for name, each in zip(self.members.columns, values.T)}

    def _verdict(self, chance: np.ndarray, yes: str, no: str, neither: str) -> np.ndarray:
        return np.select([chance >= 1 - self.risk, chance <= self.risk], [yes, no], neither)


def _hybrid_columns(found: Assessment) -> dict[str, Any]:
    if not found.draws:
        return {}
    chances = np.array([draws.class_probabilities() for draws in found.draws])
    return {
        "hybrid_class": np.take(HYBRID_CLASSES, chances.argmax(axis=1)),
        "hybrid_class_probability": chances.max(axis=1),
        "ancestry_heterozygosity": [np.clip(draws.unlike.mean(), 0, 1) for draws in found.draws],
    }


def _in_words(names: Sequence[str], shares: np.ndarray) -> str | None:
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    if len(order) == 1:
        return names[order[0]]
    return ", ".join(f"{names[k]} {100 * shares[k]:.4g}%" for k in order) or None
