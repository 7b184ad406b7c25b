"""What to do when populations of a matrix y have no references.

That is what scikit-learn's default unshuffled folds do to a panel sorted by population. A search
stops only if every fold raises; if just some do, it takes its first candidate. So `fit` goes on
wherever the other folds may, and the populations that straddle two folds still rank the
candidates. It refuses where there is nothing to rank them by.
"""

import warnings

import numpy as np

from skancestry._wording import some_of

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
    """Half of the populations, unless they may be small enough to fill one fold between them."""
    sizes = Y.sum(axis=0)[~empty]
    fit_in_a_fold = empty.sum() * sizes.min() <= len(Y) / (_DEFAULT_FOLDS - 1)
    return bool(len(sizes) == 1 or (empty.sum() >= len(sizes) and not fit_in_a_fold))


def _lost_a_whole_fold(Y: np.ndarray, empty: np.ndarray) -> bool:
    """Sorted populations of one size, as many to a fold: every held-out score would be 0."""
    main = Y.argmax(axis=1)
    sizes = np.bincount(main, minlength=len(empty))[~empty]
    is_sorted = np.count_nonzero(np.diff(main)) == len(sizes) - 1
    folds, remainder = divmod(len(empty), empty.sum())
    divides = remainder == 0 and (folds == _DEFAULT_FOLDS or empty.sum() > 1)
    return bool(is_sorted and divides and sizes.min() == sizes.max())
