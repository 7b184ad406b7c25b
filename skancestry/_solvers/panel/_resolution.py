"""Which populations a panel tells apart, from the assignment of held-out references."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._folds import stratified_folds, taken_in_turn
from skancestry._solvers.panel._frequencies import allele_frequencies
from skancestry._solvers.panel._purebreds import is_purebred

# Two populations count as confused if one loses this part of its animals or shares to the other.
CONFUSED = 0.1
# One stray animal is no confusion, however small its population.
_FEWEST_CONFUSED = 2
# The number of cross-validation folds. Each costs one estimate of the allele frequencies.
_N_FOLDS = 5
# A family that is more than this part of its population is not held out whole. The few references
# left would say nothing of how well the panel knows that population.
_LARGEST_HELD_OUT = 0.75
# A fold tests at most so many calls' worth of references, which bounds the time on a large panel.
_MAX_TESTED_CALLS = 20_000_000


def held_out_log_likelihoods(
    X: Matrix, Y: np.ndarray, families: Families, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Score the `test` rows as purebreds of each population, by the `train` rows' frequencies.

    The SNPs count as unlinked and in Hardy-Weinberg equilibrium. Every population must have a row
    in `train`.
    """
    weights = families.take(train).weights
    frequencies = allele_frequencies(X.take(rows=train), Y[train], weights).mean.T
    log_counted, log_other = np.log(frequencies), np.log1p(-frequencies)
    tested = X.take(rows=test)
    scores = []
    for rows in tested.row_spans():
        dosages = tested.take(rows=rows).to_array(np.float32)
        # fmax turns a missing call into no copy of either allele.
        scores.append(np.fmax(dosages, 0) @ log_counted + np.fmax(2 - dosages, 0) @ log_other)
    return np.concatenate(scores)


def assignment_counts(X: Matrix, Y: np.ndarray, families: Families) -> np.ndarray:
    """Count the held-out purebreds of each population (rows) that go to each one (columns).

    A population's only reference cannot be held out, so its row is zero.
    """
    main, is_pure = Y.argmax(axis=1), is_purebred(Y)
    counts = np.zeros((Y.shape[1], Y.shape[1]), int)
    most_tested = max(_MAX_TESTED_CALLS // X.shape[1], Y.shape[1])
    rng = np.random.default_rng(0)
    for train, test in stratified_folds(Y, _N_FOLDS, 0, _units(main, families.codes)):
        is_testable = is_pure[test] & np.isin(main[test], main[train])
        train = np.union1d(train, test[~is_testable])
        test = np.sort(taken_in_turn(test[is_testable], main, most_tested, rng))
        if len(test) and Y[train].any(axis=0).all():
            assigned = held_out_log_likelihoods(X, Y, families, train, test).argmax(axis=1)
            np.add.at(counts, (main[test], assigned), 1)
    return counts


def _units(main: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The families' `codes`, with a new one for each member of a family that is too large."""
    within_population = codes * (main.max() + 1) + main
    _, family, sizes = np.unique(within_population, return_inverse=True, return_counts=True)
    is_split = sizes[family] > _LARGEST_HELD_OUT * np.bincount(main)[main]
    own = codes.max() + 1 + np.arange(len(codes))
    return np.unique(np.where(is_split, own, codes), return_inverse=True)[1]


def inseparable_sets(counts: np.ndarray) -> np.ndarray:
    """Number the populations so that those which the panel cannot tell apart share a number.

    `counts` are those of `assignment_counts`. The two most confused sets are joined, again and
    again, until none loses `CONFUSED` of its references to any one other.
    """
    sets, counts = np.arange(len(counts)), counts.copy()
    while True:
        lost = np.where(counts >= _FEWEST_CONFUSED, counts, 0)
        np.fill_diagonal(lost, 0)
        rates = lost / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        if rates.max() < CONFUSED:
            return sets
        kept, joined = sorted(np.unravel_index(rates.argmax(), rates.shape))
        sets[sets == joined] = kept
        counts[kept] += counts[joined]
        counts[:, kept] += counts[:, joined]
        counts[joined] = counts[:, joined] = 0
