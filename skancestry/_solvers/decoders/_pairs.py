"""Assign ancestry to the two copies of a chromosome, when it is known only as unordered pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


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
    turns = np.cumsum(np.append(False, _is_reversed(best[:, 1:], best[:, :-1])))
    paths = np.where(turns % 2, best[::-1], best)

    windows, codes = np.nonzero(weights)
    held = pairs[:, codes]
    held = np.where(_is_reversed(held, paths[:, windows]), held[::-1], held)
    totals = np.zeros((2, len(weights), n_states))
    np.add.at(totals, (np.arange(2)[:, None], windows, held), weights[windows, codes])
    return Copies(totals / totals.sum(axis=2, keepdims=True), paths)


def by_copy(posteriors: np.ndarray) -> Copies:
    """Convert symmetric posteriors of ordered pairs, (n_windows, c, c), to those of each copy."""
    first, second = pairs = np.array(np.triu_indices(posteriors.shape[1]))
    weights = posteriors[:, first, second] * (1 + (first != second))
    return unordered_to_copies(weights, pairs, posteriors.shape[1])


def _is_reversed(pairs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return whether each of `pairs` matches its target better with its two members swapped."""
    return (pairs[::-1] == targets).sum(axis=0) > (pairs == targets).sum(axis=0)
