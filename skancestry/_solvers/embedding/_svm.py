"""One-against-one support vector machines on principal axes, kept as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.svm import SVC

from skancestry._kernels import Matrix, record, spans
from skancestry._solvers.embedding._axes import Axes, Projection
from skancestry._solvers.embedding._standardised import Standardised
from skancestry._solvers.panel._folds import taken_in_turn

# The values of C that are tried. A tie goes to the first, which is the smoothest.
C_GRID = (1.0, 16.0, 256.0)
# The values of gamma that are tried, for scores whose mean squared length is 1.
GAMMA_GRID = (1 / 16, 1 / 4, 1.0, 4.0)
# The grid search trains on at most this many rows of a fold.
_TUNING_ROWS = 1500
# It uses no more folds once this many rows have been held out.
_TUNING_HELD_OUT = 300
# Samples are classified this many at a time, to bound the memory of their pairwise decisions.
_ROWS_AT_ONCE = 128


@record
@dataclass(frozen=True, eq=False)
class SupportVectors:
    """A fitted SVM as libsvm's arrays.

    The support vectors, ``points``, are sorted by class, and ``ends`` gives where each class ends.
    """

    populations: np.ndarray
    points: np.ndarray
    ends: np.ndarray
    dual_coef: np.ndarray
    intercept: np.ndarray
    gamma: float

    @classmethod
    def fit(cls, points: np.ndarray, main: np.ndarray, C: float, gamma: float) -> SupportVectors:
        if np.ptp(main) == 0 or points.shape[1] == 0:
            none = np.empty(0)
            return cls(main[:1], points[:0], np.zeros(1, int), np.empty((0, 0)), none, gamma)
        svc = SVC(C=C, kernel="precomputed", class_weight="balanced")
        svc.fit(_kernel(points, points, gamma), main)
        # scikit-learn reverses libsvm's signs where there are two classes.
        sign = -1 if len(svc.classes_) == 2 else 1
        coef = sign * svc.dual_coef_
        intercept = sign * svc.intercept_
        ends = svc.n_support_.cumsum()
        return cls(svc.classes_, points[svc.support_], ends, coef, intercept, gamma)

    def decisions(self, points: np.ndarray) -> np.ndarray:
        """Return the pairwise decision values, (n, c, c), with 1 on the diagonal.

        A value is positive where the row's class beats the column's.
        """
        c = len(self.populations)
        kernel = _kernel(points, self.points, self.gamma)
        parts = zip(
            np.split(kernel, self.ends[:-1], 1), np.split(self.dual_coef, self.ends[:-1], 1)
        )
        sums = np.stack([part @ coef.T for part, coef in parts], axis=1)
        first, second = np.triu_indices(c, 1)
        values = sums[:, first, second - 1] + sums[:, second, first] + self.intercept
        decisions = np.ones((len(points), c, c))
        decisions[:, first, second] = values
        decisions[:, second, first] = -values
        return decisions

    def judge(self, points: np.ndarray, n_populations: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each population's score, and the index of the one that wins most pairs.

        The score is the population's worst pairwise decision, scaled from 0 to 1 across the margin.
        """
        scores = np.zeros((len(points), n_populations))
        winners = np.zeros(len(points), int)
        for rows in spans(len(points), _ROWS_AT_ONCE):
            decisions = self.decisions(points[rows])
            scores[rows, self.populations] = np.clip((1 + decisions.min(axis=2)) / 2, 0, 1)
            winners[rows] = self.populations[(decisions > 0).sum(axis=2).argmax(axis=1)]
        return scores, winners


@record
@dataclass(frozen=True, eq=False)
class AxisMachine:
    """The axes, and the machines that work on them."""

    projection: Projection
    vectors: SupportVectors
    n_populations: int

    def scores(self, X: Matrix) -> np.ndarray:
        return self.vectors.judge(self.projection.scores(X), self.n_populations)[0]

    def assign(self, X: Matrix) -> np.ndarray:
        return self.vectors.judge(self.projection.scores(X), self.n_populations)[1]


@dataclass(frozen=True)
class Embedded:
    """Labelled references on their own axes, scaled to a mean squared length of 1."""

    projection: Projection
    points: np.ndarray
    Y: np.ndarray

    @classmethod
    def of(cls, X: Matrix, Y: np.ndarray, count: int) -> Embedded:
        axes = Axes.of(Standardised(X), count)
        points = axes.scores(count)
        size = np.sqrt((points**2).sum(axis=1).mean()) or 1.0
        return cls(axes.projection(count).scaled(1 / size), points / size, Y)

    def machine(self, C: float, gamma: float) -> AxisMachine:
        vectors = SupportVectors.fit(self.points, self.Y.argmax(axis=1), C, gamma)
        return AxisMachine(self.projection, vectors, self.Y.shape[1])


def best_settings(
    folds: Sequence[tuple[Embedded, Matrix, np.ndarray]],
    Cs: Sequence[float],
    gammas: Sequence[float],
) -> tuple[float, float]:
    """C and gamma with the fewest held-out errors; the scores' squared error decides near-ties."""
    grid = list(product(Cs, gammas))
    losses = np.zeros(len(grid))
    n_held_out = 0
    for train, X, Y in folds if len(grid) > 1 else ():
        main = train.Y.argmax(axis=1)
        points = train.projection.scores(X)
        rows = taken_in_turn(np.arange(len(main)), main, _TUNING_ROWS, np.random.default_rng(0))
        for place, (C, gamma) in enumerate(grid):
            vectors = SupportVectors.fit(train.points[rows], main[rows], C, gamma)
            scores, winners = vectors.judge(points, Y.shape[1])
            losses[place] += (winners != Y.argmax(axis=1)).sum() + ((scores - Y) ** 2).sum() / 2
        if (n_held_out := n_held_out + len(Y)) >= _TUNING_HELD_OUT:
            break
    return grid[int(losses.argmin())]


def _kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """Return the RBF kernel by BLAS, which is many times faster than libsvm on hundreds of axes."""
    kernel = first @ (2 * gamma * second.T)
    kernel -= gamma * (first**2).sum(axis=1, keepdims=True)
    kernel -= gamma * (second**2).sum(axis=1)
    return np.exp(kernel, out=kernel)
