"""Turn a classifier's scores into shares and intervals, from crosses of held-out references."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Protocol

import numpy as np
import pandas as pd

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix, record
from skancestry._solvers._error import misassigned
from skancestry._solvers.panel._purebreds import PUREBRED_SHARE
from skancestry._solvers.regression._calibration import Calibration, calibrate
from skancestry._solvers.regression.nonlinear._training_crosses import corrected_shares
from skancestry._solvers.validation._breeding import OLD, TREES, breed, random_pedigrees
from skancestry._solvers.validation._calibration import TRIAL_KINDS, group_of

# Each tested call rate is this fraction of the one before.
_THINNING = 0.2
# A sample uses the correction of a tested call rate if it has at least this fraction of that rate.
# Otherwise it uses the next lower one.
_TOLERATED_RATE = 0.7
# Noise with this standard deviation is added to the scores. A classifier that has learnt nothing
# gives constant scores, whose covariance has no inverse.
_LEAST_NOISE = 0.01
# The edges of the bands of estimated share within which errors are pooled. Below the first, a
# population counts as absent.
_BANDS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9])


class Scorer(Protocol):
    """A fitted classifier."""

    def scores(self, X: Matrix) -> np.ndarray:
        """A number for each population, near 1 for its purebreds and lower for other samples."""

    def assign(self, X: Matrix) -> np.ndarray:
        """The population that the published method gives each row."""


@record
@dataclass(frozen=True, eq=False)
class ScoreCorrection:
    """The correction of the scores of samples with ``n_calls`` calls, and its held-out errors.

    ``errors`` holds the sorted errors that remain in each of `_BANDS`. ``purebred_shares`` are the
    sorted shares that held-out purebreds got of their own population.
    """

    n_calls: float
    calibration: Calibration
    errors: list[np.ndarray]
    purebred_shares: np.ndarray
    mean_errors: dict[str, float]

    @classmethod
    def fit(
        cls, n_calls: float, scores: np.ndarray, truth: np.ndarray, kinds: np.ndarray
    ) -> ScoreCorrection:
        """Fit to centred held-out scores.

        The references, whose kind is the empty string, are left out of the errors, since they are
        easier than crosses.
        """
        noise = _LEAST_NOISE * np.random.default_rng(0).standard_normal(scores.shape)
        calibration = calibrate(scores + noise, truth)
        is_bred = kinds != ""
        shares = corrected_shares(calibration, scores)
        purebred_shares = np.sort(shares[truth >= PUREBRED_SHARE])
        shares, truth = shares[is_bred], truth[is_bred]
        groups = [group_of(kind) for kind in kinds[is_bred]]
        means = pd.Series(misassigned(truth, shares)).groupby(groups, sort=False).mean().to_dict()
        # Leave out the many populations that are rightly absent, which would understate the errors.
        matters = np.maximum(shares, truth) >= _BANDS[0]
        errors = (truth - shares)[matters]
        bands = np.digitize(shares[matters], _BANDS)
        by_band = [np.sort(errors[bands == band]) for band in range(len(_BANDS) + 1)]
        return cls(n_calls, calibration, by_band, purebred_shares, means)

    def intervals(self, shares: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return conformal intervals. A band with too few errors for `level` gives 0 to 1."""
        ends = []
        for errors in self.errors:
            rank = int((len(errors) + 1) * (1 - level) / 2)
            padded = np.concatenate([[-1], errors, [1]])
            ends.append((min(padded[rank], 0), max(padded[-1 - rank], 0)))
        margins = np.array(ends)[np.digitize(shares, _BANDS)]
        # The bands hold few purebreds, and would hide a classifier that often underrates them. So
        # the high end is 1 for any share that a purebred plausibly gets.
        rank = int((len(self.purebred_shares) + 1) * (1 - level))
        may_be_pure = shares >= np.append(0, self.purebred_shares)[rank]
        high = np.where(may_be_pure, 1, np.minimum(shares + margins[..., 1], 1))
        return np.maximum(shares + margins[..., 0], 0), high


def tested_rates(least: float) -> np.ndarray:
    """Return the falling call rates to test, of which the last covers the rate ``least``."""
    rates = [1.0]
    while _TOLERATED_RATE * rates[-1] > least:
        rates.append(max(rates[-1] * _THINNING, least))
    return np.array(rates)


def correction_places(corrections: Sequence[ScoreCorrection], X: Matrix) -> np.ndarray:
    """Return the index of each row's correction, among `corrections` by falling call rate."""
    limits = [_TOLERATED_RATE * each.n_calls for each in corrections[:-1]]
    return (X.call_counts()[:, None] < np.array(limits)).sum(axis=1)


def kinds_by_fold(n_crosses: int, n_folds: int) -> list[list[str]]:
    """Divide at least `n_crosses` kinds of cross among the folds.

    However few they are, they include a purebred, a first cross and an old mixture.
    """
    kinds = [*TREES[:2], f"{OLD}30", *islice(cycle(TRIAL_KINDS), max(n_crosses - 3, n_folds))]
    return [kinds[fold::n_folds] for fold in range(n_folds)]


def fold_scores(
    scorer: Scorer,
    X: Matrix,
    Y: np.ndarray,
    kinds: list[str],
    rates: np.ndarray,
    genetic_map: GeneticMap,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Score held-out rows and their crosses at each call rate.

    Returns the scores, (n_rates, n, b), the true shares and the kinds of cross.
    """
    pedigrees = random_pedigrees(kinds, np.unique(Y.argmax(axis=1)), rng)
    crosses = breed(X, Y, pedigrees, rng, genetic_map)
    p = X.shape[1]
    places, scores = rng.permutation(p), []
    for rate in rates:
        source = np.where(places < rate * p, np.arange(p), -1)
        thinned = [part.align(source, np.zeros(p, bool)) for part in (X, crosses.matrix)]
        scores.append(np.vstack([s for part in thinned for s in part.map_rows(scorer.scores)]))
    return np.array(scores), np.vstack([Y, crosses.shares]), np.array([""] * len(Y) + kinds)
