"""Warn or raise when populations of a matrix y have no references.

scikit-learn's default unshuffled folds cause that on a panel sorted by population. A search stops
only if every fold raises. If just some do, it silently takes its first candidate. So `fit` only
warns where other folds may succeed, since the populations that straddle two folds can still rank
the candidates. It raises where nothing is left to rank them by.
"""

import warnings

import numpy as np

from skancestry._wording import some_of

# The number of folds that scikit-learn uses by default.
_DEFAULT_FOLDS = 5
_ADVICE = (
    "In cross-validation, pass cv=skancestry.model_selection.PopulationKFold(): the default "
    "folds for a matrix y are not shuffled. Otherwise drop those columns."
)


def check_empty_columns(Y: np.ndarray, classes: np.ndarray) -> None:
    """Warn of the populations without references, or raise."""
    empty = Y.sum(axis=0) == 0
    if not empty.any():
        return
    names = some_of(classes[empty].tolist())
    problem = f"{empty.sum()} of y's {len(empty)} populations have no references ({names})"
    if _lost_more_than_a_fold(Y, empty) or _lost_a_whole_fold(Y, empty):
        raise ValueError(f"{problem}. {_ADVICE}")
    warnings.warn(f"{problem}, and will get a share of 0. {_ADVICE}", stacklevel=4)


def _lost_more_than_a_fold(Y: np.ndarray, empty: np.ndarray) -> bool:
    """Return whether more populations are empty than one held-out fold would explain.

    That takes half of them, unless they may be small enough to fit in one fold together.
    """
    sizes = Y.sum(axis=0)[~empty]
    fit_in_a_fold = empty.sum() * sizes.min() <= len(Y) / (_DEFAULT_FOLDS - 1)
    return bool(len(sizes) == 1 or (empty.sum() >= len(sizes) and not fit_in_a_fold))


def _lost_a_whole_fold(Y: np.ndarray, empty: np.ndarray) -> bool:
    """Return whether the empty populations are exactly one fold of a sorted, balanced panel.

    Every held-out score would then be 0.
    """
    main = Y.argmax(axis=1)
    sizes = np.bincount(main, minlength=len(empty))[~empty]
    is_sorted = np.count_nonzero(np.diff(main)) == len(sizes) - 1
    folds, remainder = divmod(len(empty), empty.sum())
    divides = remainder == 0 and (folds == _DEFAULT_FOLDS or empty.sum() > 1)
    return bool(is_sorted and divides and sizes.min() == sizes.max())
