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
from skancestry._estimators._declarations import Declarations
from skancestry._genotypes import GeneticMap
from skancestry._kernels import spans
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.panel._unexplained import POOR_CALLS
from skancestry._solvers.verdicts._belief import Belief
from skancestry._solvers.verdicts._claims import (
    chance_as_declared,
    chance_of_any_purity,
    chance_of_purity,
    inheritance_scatter,
)

# By default, a verdict is "uncertain" if its chance of being wrong is above this.
RISK = 0.05
# By default, a share may lie this far from the declared one, besides the scatter of inheritance.
TOLERANCE = 0.05
# The assignment of a sample whose population the panel lacks.
NONE_OF_THESE = "none"
# The values of each column that holds a verdict.
VERDICTS = {
    "purebred_verdict": ("pass", "fail", "uncertain"),
    "declared_verdict": ("consistent", "inconsistent", "uncertain"),
    "hybrid_class": HYBRID_CLASSES,
    "group_purebred_verdict": ("pass", "fail", "uncertain"),
    "group_hybrid_class": HYBRID_CLASSES,
}
# Samples are answered in blocks whose draws hold at most this many numbers, to bound memory.
_BLOCK_SIZE = 1 << 21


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
        if column.endswith("purebred_verdict") and self.purebred:
            title = f"Purebred at {100 * self.purebred:.4g}%"
        else:
            title = "As declared" if column == "declared_verdict" else "Hybrid class"
        return title + ", by group" * column.startswith("group_")

    def answer(self, found: Assessment, declared: Declarations | None = None) -> pd.DataFrame:
        """Return the verdicts, a row for each sample. `found` has intervals at ``level``."""
        columns = _hybrid_columns(found, found.draws, self.populations)
        if found.draws:
            unlike = [draws.unlike.mean() for draws in found.draws]
            columns["ancestry_heterozygosity"] = np.clip(unlike, 0, 1)
        if self.groups:
            columns |= self._by_group("group", found.shares @ self.members.to_numpy())
        parts = [pd.DataFrame(columns, index=range(len(found.shares)))]
        if self.purebred or declared or (self.groups and found.low is not None):
            n_draws = len(found.draws[0].unlike) if found.draws else 1
            size = max(_BLOCK_SIZE // (n_draws * len(self.populations)), 1)
            blocks = [
                pd.DataFrame(self._columns(found, rows, declared and declared[rows]))
                for rows in spans(len(found.shares), size)
            ]
            parts.append(pd.concat(blocks, ignore_index=True))
        parts.append(pd.DataFrame(self._assignments(found)))
        if self.groups and found.draws:
            codes = self.members.to_numpy().argmax(axis=1)
            merged = [draws.merged(codes) for draws in found.draws]
            by_group = _hybrid_columns(found, merged, self.members.columns.tolist())
            parts.append(pd.DataFrame(by_group).add_prefix("group_"))
        return pd.concat(parts, axis=1)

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
        belief, is_void = self.belief(found, rows), _is_void(found)[rows]
        members, columns = self.members.to_numpy(), dict[str, Any]()
        of_groups = belief.sums(members) if self.groups else belief
        nearest = (found.shares if found.nearest_fit is None else found.nearest_fit)[rows]
        if self.purebred:
            main, verdict, chance = self._purity(belief, nearest, is_void)
            columns["purebred_population"] = [self.populations[k] for k in main]
            columns |= {"purebred_verdict": verdict, "purebred_probability": chance}
        if declared:
            chance = self._chance_as_declared(belief, declared.shares)
            if declared.group_shares.any():
                chance = np.fmax(chance, self._chance_as_declared(of_groups, declared.group_shares))
            chance[is_void] = np.nan
            verdict = self._verdict(chance, chance, *VERDICTS["declared_verdict"]).astype(object)
            verdict[pd.isna(declared.words)] = None
            columns["declared"] = declared.words
            columns |= {"declared_verdict": verdict, "declared_probability": chance}
        if self.groups:
            low, high = of_groups.interval(self.level)
            columns |= self._by_group("group_low", low) | self._by_group("group_high", high)
        if self.groups and self.purebred:
            main, verdict, chance = self._purity(of_groups, nearest @ members, is_void)
            columns["purebred_group"] = self.members.columns[main]
            columns |= {"group_purebred_verdict": verdict, "group_purebred_probability": chance}
        return columns

    def _purity(
        self, belief: Belief, nearest: np.ndarray, is_void: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each sample's main population, its verdict, and the chance that it is purebred of it.

        A sample fails only if it is unlikely to be a purebred of any population, so one whose
        breed is in doubt is uncertain.
        """
        assert self.purebred
        main = (belief.estimates + 1e-6 * nearest).argmax(axis=1)
        chance = np.where(is_void, np.nan, chance_of_purity(belief, main, self.purebred))
        of_any = np.maximum(chance, chance_of_any_purity(belief, self.purebred))
        return main, self._verdict(chance, of_any, *VERDICTS["purebred_verdict"]), chance

    def _chance_as_declared(self, belief: Belief, shares: np.ndarray) -> np.ndarray:
        for_purebreds = max(1 - (self.purebred or 1), self.tolerance)
        tolerance = np.where(shares.max(axis=1) == 1, for_purebreds, self.tolerance)
        chance = chance_as_declared(belief, shares, self.scatter, tolerance)
        return np.where(shares.any(axis=1), chance, np.nan)

    def _assignments(self, found: Assessment) -> dict[str, Any]:
        if (chances := found.assignment) is None:
            return {}
        questions = {"assigned": (self.populations, chances)}
        if self.groups:
            by_group = np.column_stack([chances[:, :-1] @ self.members.to_numpy(), chances[:, -1]])
            questions["assigned_group"] = self.members.columns.tolist(), by_group
        is_void, columns = _is_void(found), {}
        for column, (names, each) in questions.items():
            # "None" stands for many populations, so it must be likelier than all of these together.
            best = np.where(each[:, -1] > 0.5, -1, each[:, :-1].argmax(axis=1))
            answers = np.array([*names, NONE_OF_THESE], object)[best]
            chance = each[np.arange(len(each)), best]
            answers[is_void] = NONE_OF_THESE
            answers[_has_poor_calls(found)] = None
            columns[column] = answers
            columns[f"{column}_probability"] = np.where(is_void, np.nan, chance)
        return columns

    def _by_group(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}:{name}": each for name, each in zip(self.members.columns, values.T)}

    def _verdict(
        self, least: np.ndarray, most: np.ndarray, yes: str, no: str, neither: str
    ) -> np.ndarray:
        """Say `yes` if even the `least` chance is high, and `no` if even the `most` is low."""
        return np.select([least >= 1 - self.risk, most <= self.risk], [yes, no], neither)


def _has_poor_calls(found: Assessment) -> np.ndarray:
    if found.flag_reason is None:
        return np.zeros(len(found.shares), bool)
    return found.flag_reason == POOR_CALLS


def _is_void(found: Assessment) -> np.ndarray:
    """Whether each sample breaks an assumption on which the model's chances rest."""
    if found.unexplained is None or found._draws_hold_unknown:
        return _has_poor_calls(found)
    return found.unexplained


def _hybrid_columns(
    found: Assessment, draws: Sequence[AncestryDraws] | None, names: Sequence[Hashable]
) -> dict[str, Any]:
    """Return the columns of the hybrid classes. `names` are the draws' populations or groups."""
    if not draws:
        return {}
    is_poor = _has_poor_calls(found)
    chances = np.array([each.class_probabilities() for each in draws])
    towards, of_backcross = map(np.array, zip(*(each.backcross_direction() for each in draws)))
    likeliest = np.array(HYBRID_CLASSES, object)[chances.argmax(axis=1)]
    recurrent = np.array([*names, UNKNOWN_NAME], object)[towards]
    recurrent[is_poor | (of_backcross == 0)] = likeliest[is_poor] = None
    chances[is_poor] = of_backcross[is_poor] = np.nan
    return {
        "hybrid_class": likeliest,
        "hybrid_class_probability": chances.max(axis=1),
        **{f"class:{name}": each for name, each in zip(HYBRID_CLASSES, chances.T)},
        "backcross_to": recurrent,
        "backcross_to_probability": of_backcross,
    }
