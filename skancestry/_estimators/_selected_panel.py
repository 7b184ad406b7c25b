"""Validate an estimator without selection bias, on a panel whose SNPs a selector has chosen.

The panel's `Selection` names the families, which are held out whole. It also says how far SNPs that
were chosen by the labels overstate the references' differences, even among those that the estimator
holds out. The estimator is then tested on held-out references from which that advantage has been
removed.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from skancestry._genotypes import Genotypes
from skancestry._genotypes._selection import Selection
from skancestry._kernels import Matrix, PackedMatrix, as_matrix
from skancestry._solvers.panel._families import Families, find_families, group_names
from skancestry._solvers.validation._estimates import trial_folds

# At this `Selection.replication` or above, the bias is too small to be worth further fits.
_FULL_REPLICATION = 0.99


def selection_of(X: Any) -> Selection | None:
    """What a selector noted of X, if anything."""
    return X.selection if isinstance(X, Genotypes) else None


def is_flattering(X: Any) -> bool:
    """Whether the references X look better at its SNPs than new samples will."""
    return (selection := selection_of(X)) is not None and selection.replication < _FULL_REPLICATION


def groups_before_selection(X: Any, groups: Any) -> Any:
    """The user's ``groups``, completed by the families that all the SNPs showed."""
    if (selection := selection_of(X)) is None or isinstance(groups, Families):
        return groups
    found = pd.Series(selection.families).where(selection.families >= 0)
    if groups is None:
        return found.to_numpy()
    given = pd.Series(pd.factorize(group_names(groups, len(found)))[0]).replace(-1, np.nan)
    of_relatives = given.groupby(found).transform("first")
    return given.fillna(of_relatives).fillna(len(found) + found).to_numpy()


class SelectionFold(NamedTuple):
    """A ``model`` fitted without some families, and their members X as new samples would look."""

    model: Any
    X: Matrix
    Y: np.ndarray


def selection_folds(
    estimator: Any, panel: Genotypes, Y: np.ndarray, groups: Any
) -> Iterator[SelectionFold]:
    """Folds of a selected `panel`, all of whose rows are references with the shares Y."""
    assert panel.selection is not None
    X = panel.matrix.load()
    rng = np.random.default_rng(0)
    families = find_families(X, Y, groups)
    for train, test in trial_folds(Y, families):
        # The final fit has already given the warnings that matter.
        with warnings.catch_warnings(action="ignore"):
            model = clone(estimator).fit(
                panel[train], pd.DataFrame(Y[train]), groups=families.take(train)
            )
        yield SelectionFold(model, _as_new(X, Y, test, panel.selection.replication, rng), Y[test])


def _as_new(
    X: Matrix, Y: np.ndarray, rows: np.ndarray, replication: float, rng: np.random.Generator
) -> Matrix:
    """Return `rows` as new samples would look, with the selection bias diluted out.

    Each call is kept with probability `replication`, and otherwise taken from a random population.
    """
    values = X.haplotypes() if X.is_phased else X.to_array(np.float32)[:, None]
    chances = (Y / Y.sum(axis=0)).mean(axis=1)
    shape = len(rows), X.shape[1]
    others = rng.choice(len(Y), shape, p=chances / chances.sum())
    sources = np.where(rng.random(shape) < replication, rows[:, None], others)
    mixed = np.take_along_axis(values, sources[:, None], axis=0)
    return PackedMatrix.from_haplotypes(mixed) if X.is_phased else as_matrix(mixed[:, 0])
