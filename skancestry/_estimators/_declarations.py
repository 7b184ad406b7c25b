"""What the owners of some samples claim of their ancestry."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skancestry._solvers._targets import Targets
from skancestry._wording import some_of


@dataclass(frozen=True)
class Declarations:
    """Each sample's claim in ``words``, or None, and as ``shares`` or as ``group_shares``.

    A claim that names a group is checked on the groups, and any other on the populations. Both rows
    are 0 where there is no claim, or one that the panel cannot check.
    """

    words: np.ndarray
    shares: np.ndarray
    group_shares: np.ndarray

    @classmethod
    def of(cls, claims: Targets, estimator: Any, members: pd.DataFrame) -> Declarations:
        """`members` says whether each of the estimator's populations is in each group."""
        names = [str(name) for name in (claims.classes if claims.is_named else estimator.classes_)]
        if len(names) != len(claims.classes):
            raise ValueError(
                f"declared has {len(claims.classes)} columns for {len(names)} populations. "
                "Give one for each of classes_, or a DataFrame with their names."
            )
        table = pd.DataFrame(claims.shares, columns=names)
        populations = estimator.get_feature_names_out()
        groups = members.columns.difference(list(populations))
        checkable = [*populations[estimator.has_references_], *groups]
        unknown = table.drop(columns=checkable, errors="ignore") > 0
        if unknown.any(axis=None):
            warnings.warn(
                "Some declared populations have no references, so those claims stay uncertain: "
                f"{some_of(unknown.columns[unknown.any()].tolist())}.",
                stacklevel=3,
            )
        table = table * ~unknown.to_numpy(bool).any(axis=1, keepdims=True)
        shares = table.reindex(columns=populations, fill_value=0.0).to_numpy(float)
        of_groups = table.filter(groups).reindex(columns=members.columns, fill_value=0.0).to_numpy()
        names_group = of_groups.any(axis=1, keepdims=True)
        distinct, places = np.unique(claims.shares, axis=0, return_inverse=True)
        return cls(
            words=np.array([_in_words(names, row) for row in distinct], dtype=object)[places],
            shares=shares * ~names_group,
            group_shares=(of_groups + shares @ members.to_numpy()) * names_group,
        )

    def __getitem__(self, rows: Any) -> Declarations:
        return Declarations(self.words[rows], self.shares[rows], self.group_shares[rows])


def _in_words(names: Sequence[str], shares: np.ndarray) -> str | None:
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    if len(order) == 1:
        return names[order[0]]
    return ", ".join(f"{names[k]} {100 * shares[k]:.4g}%" for k in order) or None
