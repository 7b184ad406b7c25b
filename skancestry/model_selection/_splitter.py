"""Folds for reference panels."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._seeds import generator
from skancestry._solvers._targets import Targets, encode_targets
from skancestry._solvers.panel._folds import assign_folds, held_out_units, is_sole_family
from skancestry._wording import some_of
from skancestry.model_selection._families import find_families


class PopulationKFold(BaseCrossValidator):
    """Shuffled folds, stratified on each sample's main population.

    Pass it as ``cv`` wherever ``y`` is a matrix: scikit-learn's default folds for one are not
    shuffled, and so lose whole populations of a sorted panel. Families stay together: those
    of ``groups``, or else those that `find_families` finds in X. Unlabelled samples are in every
    training set and never held out.

    Parameters
    ----------
    n_splits : int
    find_families : bool, default=True
        Whether to look for families in X where no ``groups`` are given.
    random_state : int, RandomState, Generator or None

    Examples
    --------
    >>> y = ["Beagle"] * 4 + ["Boxer"] * 2
    >>> [len(test) for _, test in PopulationKFold(2).split(np.zeros((6, 1)), y)]
    [3, 3]
    """

    __metadata_request__split = {"groups": True}

    def __init__(
        self, n_splits: int = 5, *, find_families: bool = True, random_state: Any = 0
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, not {n_splits!r}.")
        self.n_splits = n_splits
        self.find_families = find_families
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training rows and the held-out rows of each fold.

        A population of one animal or of one of ``groups`` cannot be both learned and tested. It
        stays in every training set, with a warning that names it. One that X shows to be a single
        family is tested on its own relatives, also with a warning.
        """
        if y is None:
            raise ValueError("PopulationKFold needs y, to stratify on the populations.")
        y, groups = in_order_of(X, y, "y"), in_order_of(X, groups, "groups")
        targets = encode_targets(y)
        n = len(targets.shares)
        lengths = {
            X.shape[0] if hasattr(X, "shape") else len(X),
            n if groups is None else len(groups),
        }
        if lengths != {n}:
            raise ValueError("X, y and groups must have one row for each sample.")
        main = targets.shares.argmax(axis=1)
        if groups is not None:
            families = _family_codes(groups)
        else:
            families = _found_units(X, y, targets) if self.find_families else np.arange(n)
        has_relatives = len(np.unique(families)) < n
        units = np.unique(np.column_stack([main, families])[targets.labelled], axis=0)
        counts = np.bincount(units[:, 0], minlength=len(targets.classes))
        alone = np.isin(families, units[counts[units[:, 0]] == 1, 1])
        tested = np.flatnonzero(targets.labelled & ~alone)
        unit = "families" if has_relatives else "samples"
        if (small := (counts > 0) & (counts < self.n_splits)).any():
            names = ", ".join(f"{c} ({k})" for c, k in zip(targets.classes[small], counts[small]))
            warnings.warn(
                f"These populations have too few {unit} for {self.n_splits} folds: {names}. "
                "Some folds will not test them, and those with just 1 are never tested.",
                stacklevel=2,
            )
        kept, codes = np.unique(families[tested], return_inverse=True)
        if len(kept) < self.n_splits:
            raise ValueError(
                f"Only {len(kept)} {unit} can be held out, too few for {self.n_splits} folds. "
                "Lower n_splits."
            )
        rng = generator(self.random_state)
        folds = np.full(n, -1)
        folds[tested] = assign_folds(main[tested], self.n_splits, rng, codes)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _found_units(X: Any, y: Any, targets: Targets) -> np.ndarray:
    families = find_families(X, y)
    # The unlabelled samples get a class of their own, so that none counts as a population's second
    # family.
    main = np.where(targets.labelled, targets.shares.argmax(axis=1), len(targets.classes))
    is_sole = is_sole_family(main, families) & (np.bincount(families)[families] > 1)
    if is_sole.any():
        names = some_of(targets.classes[np.unique(main[is_sole])].tolist())
        warnings.warn(
            "Each of these populations is one family, and so is tested on relatives, which "
            f"understates its error: {names}.",
            stacklevel=3,
        )
    return held_out_units(main, families)


def _family_codes(groups: Any) -> np.ndarray:
    """Return the families' codes. A sample without a family gets a code of its own."""
    codes = pd.factorize(np.asarray(groups))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
