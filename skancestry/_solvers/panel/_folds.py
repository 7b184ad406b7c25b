"""Shuffled folds and samples that spread every population evenly and keep families whole."""

import numpy as np
import pandas as pd


def held_out_units(populations: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Return the codes of the units that are held out together, which are normally the families.

    A population that is a single family is split into its members, since holding it out whole would
    leave nothing to learn the population from. It is then tested on its own relatives, and its
    error is understated. `is_sole_family` tells where that happens.
    """
    if np.array_equal(families, np.arange(len(families))):
        return np.arange(len(families))
    alone = len(families) + families.max() + np.arange(len(families))
    return pd.factorize(np.where(is_sole_family(populations, families), alone, families))[0]


def is_sole_family(populations: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Whether each sample's family is all that its population has."""
    one_of = np.zeros(populations.max() + 1, int)
    one_of[populations] = families
    return np.bincount(populations, families != one_of[populations])[populations] == 0


def assign_folds(
    populations: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
    families: np.ndarray | None = None,
) -> np.ndarray:
    """A fold number for each sample, from integer codes. Each of `held_out_units` stays whole.

    With fewer families than folds, some folds are empty.
    """
    n = len(populations)
    folds = np.empty(n, int)
    if families is None or np.bincount(families).max() == 1:
        folds[np.lexsort((rng.random(n), populations))] = np.arange(n) % n_folds
        return folds
    units = held_out_units(populations, families)
    sizes = np.bincount(units)
    members = np.split(np.argsort(units, kind="stable"), np.cumsum(sizes)[:-1])
    held = np.zeros((n_folds, populations.max() + 1))
    for unit in np.lexsort((rng.random(len(sizes)), -sizes)):
        rows = members[unit]
        # Choose the fold with the fewest samples of this family's populations, and among those the
        # smallest.
        fold = np.lexsort((held.sum(axis=1), held[:, populations[rows]].sum(axis=1)))[0]
        folds[rows] = fold
        np.add.at(held[fold], populations[rows], 1)
    return folds


def stratified_folds(
    Y: np.ndarray, n_folds: int = 5, seed: int = 0, families: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and held-out rows for an estimator's own tuning, on any Y however small.

    ``families`` are codes. No fold is empty, so there may be fewer than ``n_folds``.
    """
    rng = np.random.default_rng(seed)
    folds = assign_folds(Y.argmax(axis=1), min(n_folds, len(Y)), rng, families)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def turns(populations: np.ndarray) -> np.ndarray:
    """Return, for each sample, the number of earlier samples of the same population."""
    order = np.argsort(populations, kind="stable")
    ordered = populations[order]
    found = np.empty(len(order), int)
    found[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return found


def taken_in_turn(
    rows: np.ndarray, populations: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Take up to ``count`` rows: a random one of each population, then a second, and so on."""
    rows = rng.permutation(rows)
    return rows[np.argsort(turns(populations[rows]), kind="stable")[:count]]
