"""Undo a regression's pull towards the average, from its held-out predictions.

A sample with shares q gets a centred raw prediction of about q C, with noise of covariance Σ.
Its shares are the point of the simplex that fits best, in the metric of Σ.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from skancestry._kernels import record, run_chunks
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.regression._share_loops import minimize_each

# The noise covariance is shrunk towards a multiple of the identity with the weight of this many
# samples per population.
_PSEUDO_SAMPLES_PER_POPULATION = 4
# A population's own residual variance is shrunk towards the pooled one with the weight of this many
# samples.
_PSEUDO_SAMPLES = 2
# The floor on the slope of predictions on true shares. Below it a model has learned next to
# nothing, and the noise alone widens its intervals.
_LEAST_SLOPE = 0.1
# A purebred whose slope lies this many standard deviations below its population's median may be
# mislabelled.
_OUTLIER_DEVIATIONS = 4
# Converts a median absolute deviation to a normal standard deviation.
_MAD_TO_SD = 1.4826
# The floor on ``own_variance``. SNPs do not sample a cross's segments evenly, which no purebred
# shows. On the 25 Morgans of a mammal that moves a share by a percent or two.
_LEAST_OWN_VARIANCE = 0.02**2
# The samples in a thread's task.
_ROWS_PER_TASK = 128


@record
@dataclass(frozen=True, eq=False)
class Calibration:
    """The confusion matrix C and the noise covariance Σ of a model's raw predictions.

    A share q has the further variance ``own_variance q + slope_variance q²``.

    ``is_measured`` is false where there were too few held-out samples to show Σ.
    """

    confusion: np.ndarray
    noise: np.ndarray
    own_variance: float
    slope_variance: np.ndarray | float = 0.0
    is_measured: bool = True


@dataclass(frozen=True)
class ShareProblem:
    """Minimise ½ qᵀ H q - (projector @ raw)ᵀ q over the simplex."""

    hessian: np.ndarray
    projector: np.ndarray
    own_variance: float = 0.0
    slope_variance: np.ndarray | float = 0.0

    @classmethod
    def of(cls, calibration: Calibration) -> ShareProblem:
        """Build the problem. A unit normal prior about equal shares keeps it well determined."""
        confusion = calibration.confusion
        projector = np.linalg.solve(calibration.noise, confusion.T).T
        hessian = projector @ confusion.T + np.eye(len(confusion))
        return cls(
            hessian,
            np.ascontiguousarray(projector),
            calibration.own_variance,
            calibration.slope_variance,
        )

    def blended(self, other: ShareProblem, weight: float) -> ShareProblem:
        """Return the problem for both predictions concatenated, with this ``weight`` on `other`.

        Weights that sum to 1 keep the intervals valid however the two errors are correlated.
        """
        return ShareProblem(
            (1 - weight) * self.hessian + weight * other.hessian,
            np.hstack([(1 - weight) * self.projector, weight * other.projector]),
            (1 - weight) * self.own_variance + weight * other.own_variance,
            (1 - weight) * self.slope_variance + weight * other.slope_variance,
        )

    def solve(self, raw: np.ndarray) -> np.ndarray:
        return minimize_quadratic(self.hessian, self.projector @ raw)

    def solve_each(self, raw: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        """`solve` for each row."""
        linear = raw @ self.projector.T
        shares = np.empty_like(linear)

        def solve(start: int, stop: int) -> None:
            minimize_each(self.hessian, linear[start:stop], shares[start:stop])

        run_chunks(solve, len(raw), n_jobs, size=_ROWS_PER_TASK)
        return shares

    def unbounded(self, raw: np.ndarray) -> np.ndarray:
        """Each row's solution if shares could be negative."""
        equal = np.full(len(self.hessian), 1 / len(self.hessian))
        return equal + (raw @ self.projector.T - equal @ self.hessian) @ self.covariance

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance of shares that sum to 1 but may be negative."""
        inverse = np.linalg.inv(self.hessian)
        totals = inverse.sum(axis=1)
        return inverse - np.outer(totals, totals) / totals.sum()

    def interval(
        self, shares: np.ndarray, level: float, inflation: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and high ends of normal intervals around `shares`.

        ``inflation`` multiplies the noise variance, for dosages that are less certain than calls.
        """
        variance = inflation * np.maximum(np.diag(self.covariance), 0) + self.own_variance * shares
        variance += self.slope_variance * shares**2
        margin = ndtri((1 + level) / 2) * np.sqrt(variance)
        return np.maximum(shares - margin, 0), np.minimum(shares + margin, 1)


def share_problems(calibrations: Iterable[Calibration]) -> Iterator[ShareProblem]:
    """Yield each calibration's problem, reusing it while the calibration is the same object."""
    previous = None
    for calibration in calibrations:
        if calibration is not previous:
            previous = calibration
            problem = ShareProblem.of(calibration)
        yield problem


def calibrate(
    held_out: np.ndarray, Y: np.ndarray, weights: np.ndarray | None = None
) -> Calibration:
    """Estimate the calibration from centred held-out predictions and the true shares Y.

    Rows without a prediction are NaN. ``weights`` count each row as a fraction of an independent
    sample.
    """
    b = Y.shape[1]
    weights = np.ones(len(Y)) if weights is None else weights
    sizes = Y.sum(axis=0)
    n_units = weights @ Y
    ideal = np.eye(b) - Y.mean(axis=0)
    rows = np.flatnonzero(~np.isnan(held_out).any(axis=1) & (weights > 0))
    rows = rows[_typical_rows(held_out[rows], Y[rows], ideal)]
    held_out, Y, weights = held_out[rows], Y[rows], weights[rows]

    slope = 1.0
    if len(rows):
        slopes = _slopes(held_out, Y, ideal)
        order = np.argsort(slopes)
        median = slopes[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
        slope = min(max(float(median), 0), 1)
    weighted = Y.T * weights
    # The small ridge only decides for the populations that the held-out rows say nothing about.
    inverse = np.linalg.inv(weighted @ Y + 1e-6 * np.eye(b))
    confusion = inverse @ (weighted @ held_out + 1e-6 * slope * ideal)
    residuals = (held_out - Y @ confusion) * np.sqrt(weights)[:, None]
    freedom = max(weights.sum() - np.count_nonzero(Y.any(axis=0)), 0)
    noise = _shrunk_covariance(residuals, freedom, confusion)

    counts = weighted.sum(axis=1)[:, None]
    own = (Y.T @ residuals**2 + _PSEUDO_SAMPLES * np.diag(noise)) / (counts + _PSEUDO_SAMPLES)
    sampling = own * np.minimum(np.diag(inverse), 1)[:, None]
    confusion = _denoised(confusion, slope * ideal, sampling)

    # Correct for the family that cross-validation held out, which costs a tiny population much of
    # its signal. If n families give a slope of n / (n + τ), the last one closes 1 / (n + τ) of the
    # remaining gap. Projection onto the simplex loses about as much again, so only the tiniest
    # populations take that step. For the others it becomes variance of the slope.
    known = max(slope, _LEAST_SLOPE)
    tau = max(np.median(n_units[Y.argmax(axis=1)]) - 1, 1) * (1 / known - 1) if len(rows) else 0
    step = 1 / (np.maximum(n_units, 1) + tau)
    confusion += (ideal - confusion) * (step / np.maximum(sizes, 1))[:, None]

    problem = ShareProblem.of(Calibration(confusion, noise, 0.0))
    errors = residuals @ (problem.covariance @ problem.projector).T
    excess = np.sum(Y * errors**2) - counts[:, 0] @ np.diag(problem.covariance)
    own_variance = max(excess / max(np.sum(weighted.T * Y), 1), _LEAST_OWN_VARIANCE)
    slope_variance = (step * (1 / known - 1)) ** 2 + np.diag(sampling) / known**2
    return Calibration(confusion, noise, float(own_variance), slope_variance, bool(freedom >= 1))


def _denoised(confusion: np.ndarray, usual: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Shrink each entry towards ``usual`` by the part of its departure that noise would explain.

    Most entries are noise alone, and the few of related populations stand far out and stay.
    """
    departures = confusion - usual
    by_row = variances.sum(axis=1, keepdims=True)
    removed = departures * variances / np.maximum(departures**2, np.maximum(variances, 1e-300))
    # Each row keeps its sum, which the predictions of most models fix exactly.
    shares = variances / np.maximum(by_row, 1e-300)
    return confusion - removed + shares * removed.sum(axis=1, keepdims=True)


def _slopes(held_out: np.ndarray, Y: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    """Return each row's slope: its prediction, regressed on the one that would be perfect."""
    perfect = Y @ ideal
    return np.vecdot(held_out, perfect) / np.maximum(np.vecdot(perfect, perfect), 1e-12)


def _typical_rows(held_out: np.ndarray, Y: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    """Return a mask that leaves out the purebreds far below their population's median slope.

    Those are likely to be mislabelled.
    """
    slopes = _slopes(held_out, Y, ideal)
    main = Y.argmax(axis=1)
    pure = Y.max(axis=1) == 1
    if not pure.any():
        return ~pure
    # Sorted by population and slope, each population's median lies in the middle of its run.
    counts = np.bincount(main[pure], minlength=len(ideal))
    ordered = slopes[pure][np.lexsort((slopes[pure], main[pure]))]
    starts = np.cumsum(counts) - counts
    middles = [ordered.take(starts + (counts - odd) // 2, mode="clip") for odd in (0, 1)]
    medians = ((middles[0] + middles[1]) / 2)[main]
    deviation = _MAD_TO_SD * np.median(np.abs(slopes - medians)[pure])
    return ~pure | (slopes >= np.minimum(medians / 2, medians - _OUTLIER_DEVIATIONS * deviation))


def _shrunk_covariance(residuals: np.ndarray, freedom: float, confusion: np.ndarray) -> np.ndarray:
    """Return the residuals' covariance, shrunk towards a multiple of the identity.

    The fewer rows there are per population, the stronger the shrinkage.
    """
    b = residuals.shape[1]
    scatter = residuals.T @ residuals
    signal = max(float(np.mean(confusion**2)), 1e-24)
    variance = np.trace(scatter) / (b * freedom) + 1e-8 * signal if freedom >= 1 else signal / 10
    weight = _PSEUDO_SAMPLES_PER_POPULATION * b
    return (scatter + weight * variance * np.eye(b)) / (freedom + weight)
