"""Validate a fast model that gives shares and intervals, and no posterior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._folds import stratified_folds
from skancestry._solvers.validation._calibration import TRIAL_KINDS, Validation, calibrate
from skancestry._solvers.validation._splits import N_FOLDS, Split, hold_out

# Folds are added until they hold out this many families. Fewer say too little about the rare large
# errors.
_MIN_FAMILIES = 60


@dataclass(frozen=True)
class _Estimate(Posterior):
    """Presents a point estimate and its interval, the three ``rows``, as a `Posterior`."""

    rows: np.ndarray

    def shares(self) -> np.ndarray:
        return self.rows[0]

    def interval(self, level: float) -> np.ndarray:
        return self.rows[1:]


def n_trial_splits(families: Families) -> int:
    """Return how many of the `N_FOLDS` folds it takes to hold out `_MIN_FAMILIES` families."""
    return min(-(-_MIN_FAMILIES * N_FOLDS // (families.codes.max() + 1)), N_FOLDS)


def trial_folds(Y: np.ndarray, families: Families) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training and test rows of enough folds to validate a model.

    Each fold trains on every population, and tests at least two.
    """
    folds = stratified_folds(Y, N_FOLDS, 0, families.codes)
    main = Y.argmax(axis=1)
    for train, test in folds[: n_trial_splits(families)]:
        is_needed = ~np.isin(main[test], main[train])
        train = np.union1d(train, test[is_needed])
        test = test[~is_needed]
        if len(np.unique(main[test])) > 1 and Y[train].any(axis=0).all():
            yield train, test


def trial_kinds(n_splits: int) -> tuple[str, ...]:
    """Return the kinds of cross for each split, so that each is bred three times or more."""
    return TRIAL_KINDS * -(-3 // n_splits)


def trial_splits(panel: Panel, rng: np.random.Generator) -> tuple[list[Split], tuple[str, ...]]:
    """Return enough splits to validate a model, and the kinds of cross to breed in each."""
    n_splits = n_trial_splits(panel.families)
    return hold_out(panel, rng, n_splits), trial_kinds(n_splits)


def validate_estimates(
    estimates: np.ndarray, truth: np.ndarray, kinds: Sequence[str]
) -> Validation:
    """Validate `estimates`, (3, n, b): the shares, and their interval's ends at `TESTED_LEVEL`."""
    return calibrate([_Estimate(rows) for rows in estimates.swapaxes(0, 1)], truth, kinds)


def widened(estimates: np.ndarray, validation: Validation, level: float) -> np.ndarray:
    """The low and the high ends, (2, n, b), widened by the error that held-out crosses showed."""
    ends = [validation.interval(_Estimate(rows), level) for rows in estimates.swapaxes(0, 1)]
    return np.stack(ends, axis=1)
