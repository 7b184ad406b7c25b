"""The kind of cross that each draw of a sample's ancestry is."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.linkage._state import OLD_GENERATIONS

HYBRID_CLASSES = ("purebred", "F1", "F2", "backcross", "complex", "old")
PUREBRED, F1, F2, BACKCROSS, COMPLEX, OLD = range(len(HYBRID_CLASSES))
# A purebred has this much of one population, which is midway between the whole and 15/16.
_PURE = 31 / 32
# A purebred parent has this much, which is midway between the whole and 7/8.
_PURE_PARENT = 15 / 16
# A parent that is half of a population has more than this, midway between a half and a quarter.
_HALF_PARENT = 3 / 8
# Parents from one mixed population have at least this much of their shares in common.
_POOLED_OVERLAP = 0.5


@jit
def hybrid_classes(parents: np.ndarray, copies: np.ndarray, generations: np.ndarray) -> np.ndarray:
    """Places in `HYBRID_CLASSES`, from draws of the parents' and copies' shares and of their age.

    The shares have shape (n, 2, c). The age is NaN in a family tree.
    """
    classes = np.empty(len(parents), np.intp)
    for draw in range(len(parents)):
        classes[draw] = _hybrid_class(parents[draw], copies[draw], generations[draw])
    return classes


@jit
def _hybrid_class(parents: np.ndarray, copies: np.ndarray, generations: float) -> int:
    first = second = n_halves = 0
    overlap = first_halves = second_halves = 0.0
    for k in range(parents.shape[1]):
        if copies[0, k] + copies[1, k] >= 2 * _PURE:
            return PUREBRED
        first = k if parents[0, k] > parents[0, first] else first
        second = k if parents[1, k] > parents[1, second] else second
        overlap += min(parents[0, k], parents[1, k])
        if min(parents[0, k], parents[1, k]) > _HALF_PARENT:
            n_halves += 1
            first_halves, second_halves = (
                first_halves + parents[0, k],
                second_halves + parents[1, k],
            )
    if min(parents[0, first], parents[1, second]) >= _PURE_PARENT and first != second:
        return F1
    if generations > OLD_GENERATIONS and overlap >= _POOLED_OVERLAP:
        return OLD
    for side, own, mates in ((0, first, second), (1, second, first)):
        in_mate = parents[1 - side, own]
        is_of_two = (
            in_mate > 1 - _PURE_PARENT and in_mate + parents[1 - side, mates] >= _PURE_PARENT
        )
        if parents[side, own] >= _PURE_PARENT and (in_mate > _HALF_PARENT or is_of_two):
            return BACKCROSS
    if n_halves == 2 and min(first_halves, second_halves) >= _PURE_PARENT:
        return F2
    return COMPLEX
