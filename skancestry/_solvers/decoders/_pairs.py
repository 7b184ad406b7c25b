"""Assign ancestry to the two copies of a chromosome, when it is known only as unordered pairs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from skancestry._kernels import jit


class Copies(NamedTuple):
    """Each copy's ``probabilities``, (2, n_windows, c), and its ``paths``, (2, n_windows)."""

    probabilities: np.ndarray
    paths: np.ndarray


def unordered_to_copies(weights: np.ndarray, pairs: np.ndarray, n_states: int) -> Copies:
    """Divide the weights of unordered ancestry pairs between the two copies.

    `weights` is (n_windows, n_pairs) and `pairs` is (2, n_pairs). The paths take each window's
    heaviest pair, in the order that changes the ancestry of the fewest copies.
    """
    best = pairs[:, weights.argmax(axis=1)]
    turns = np.cumsum(np.append(False, _is_reversed(*best[:, 1:], *best[:, :-1])))
    paths = np.where(turns % 2, best[::-1], best)

    totals = np.zeros((2, len(weights), n_states))
    _add_to_copies(np.ascontiguousarray(weights, float), pairs, np.ascontiguousarray(paths), totals)
    return Copies(totals / totals.sum(axis=2, keepdims=True), paths)


def by_copy(posteriors: np.ndarray) -> Copies:
    """Convert symmetric posteriors of ordered pairs, (n_windows, c, c), to those of each copy."""
    first, second = pairs = np.array(np.triu_indices(posteriors.shape[1]))
    weights = posteriors[:, first, second] * (1 + (first != second))
    return unordered_to_copies(weights, pairs, posteriors.shape[1])


@jit
def _add_to_copies(
    weights: np.ndarray, pairs: np.ndarray, paths: np.ndarray, totals: np.ndarray
) -> None:
    """Add each pair's weight to the two copies, in the order that best matches their paths."""
    for window in range(len(weights)):
        for code in range(pairs.shape[1]):
            first, second = pairs[0, code], pairs[1, code]
            if _is_reversed(first, second, paths[0, window], paths[1, window]):
                first, second = second, first
            totals[0, window, first] += weights[window, code]
            totals[1, window, second] += weights[window, code]


@register_jitable
def _is_reversed(first: Any, second: Any, first_target: Any, second_target: Any) -> Any:
    """Return whether a pair matches its target better when swapped. It also takes arrays."""
    kept = 1 * (first == first_target) + (second == second_target)
    swapped = 1 * (second == first_target) + (first == second_target)
    return swapped > kept
