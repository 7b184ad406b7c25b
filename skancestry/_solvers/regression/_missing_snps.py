"""A linear model's calibration for a sample that lacks some of its SNPs.

A missing call adds nothing to the raw prediction. So its SNP's part is taken out of the expected
prediction too, in place of letting it pull the shares towards the average.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import Matrix, record, run_chunks, spans
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.regression._calibration import Calibration, ShareProblem
from skancestry._solvers.regression._share_loops import add_up_gaps

# The sums over SNPs are taken in blocks of this many.
_SNPS_AT_ONCE = 1024
# If a sample lacks at most this fraction of a model, its missing calls are filled in to first
# order. The error is about the square of that fraction.
_SMALL_LOSS = 0.03
# A model with fewer SNPs always gets the exact correction, since a single call matters and it costs
# little.
_MIN_SNPS_TO_FILL = 1000


@record
@dataclass(frozen=True, eq=False)
class MissingSnpCorrection:
    """A linear model's sums over all SNPs, from which a sample's missing SNPs are subtracted.

    ``response`` is the prediction for the populations' own means, which overstates a new
    sample's. ``weights`` is, per output, the variance within populations of the SNPs that it
    uses, to which that overstatement is proportional. ``unlinked_noise`` is the covariance
    that predictions would have if SNPs were independent.
    """

    response: np.ndarray
    weights: np.ndarray
    unlinked_noise: np.ndarray


def fit_missing_snp_correction(
    coef: np.ndarray, populations: PopulationMeans
) -> MissingSnpCorrection:
    """Compute the sums from coefficients of shape (p, b)."""

    def part(start: int, stop: int) -> tuple[np.ndarray, ...]:
        # The means are in single precision, and these sums only adjust a correction.
        block = coef[start:stop].astype(np.float32)
        variance = populations.variance[start:stop]
        response = populations.deviations[start:stop].T @ block
        weights = variance.astype(np.float32) @ (block != 0)
        block *= np.sqrt(variance, dtype=np.float32)[:, None]
        return response, weights, block.T @ block

    parts = run_chunks(part, len(coef), size=_SNPS_AT_ONCE)
    return MissingSnpCorrection(*(np.sum(each, axis=0, dtype=float) for each in zip(*parts)))


def fill_small_gaps(
    X: Matrix,
    raw: np.ndarray,
    coef: np.ndarray,
    populations: PopulationMeans,
    correction: MissingSnpCorrection,
    full: Calibration,
    problem: ShareProblem,
) -> np.ndarray:
    """Add to ``raw`` the expected contribution of a few missing calls, given the other calls.

    Returns a mask of the rows for which the ``full`` calibration is then right. The others are
    unchanged.
    """
    n_missing = len(coef) - X.call_counts()
    is_served = n_missing == 0
    rows = np.flatnonzero(~is_served & (n_missing <= _SMALL_LOSS * len(coef)))
    if len(coef) < _MIN_SNPS_TO_FILL or not len(rows):
        return is_served
    shares = problem.unbounded(raw[rows] / (1 - n_missing[rows, None] / len(coef)))
    (response, weights) = np.zeros((2, *shares.shape))
    signal = np.zeros(len(rows))
    gaps = (X if len(rows) == len(raw) else X.take(rows=rows)).gaps()
    means = np.ascontiguousarray(populations.deviations), populations.variance
    add_up_gaps(gaps, shares, np.ascontiguousarray(coef), *means, response, weights, signal)
    lost = weights / np.maximum(correction.weights, 1e-300)
    is_small = signal <= _SMALL_LOSS * np.trace(correction.response)
    is_small &= lost.max(axis=1) <= _SMALL_LOSS
    fills = response - shares @ (correction.response - full.confusion) * lost
    raw[rows[is_small]] += fills[is_small]
    is_served[rows[is_small]] = True
    return is_served


def calibrations_by_sample(
    missing: np.ndarray,
    coef: np.ndarray,
    populations: PopulationMeans,
    correction: MissingSnpCorrection,
    full: Calibration,
) -> Iterator[Calibration]:
    """Yield a calibration for each row of the mask ``missing``, the same one while rows repeat."""
    absent = missing.all(axis=0)
    absent_response, absent_weights = _sums(coef, populations, np.flatnonzero(absent))
    overstatement = correction.response - full.confusion
    calibration = full
    previous = np.zeros(len(coef), bool)
    for row in missing:
        if not np.array_equal(row, previous):
            response, weights = _sums(coef, populations, np.flatnonzero(row & ~absent))
            lost = (absent_weights + weights) / np.maximum(correction.weights, 1e-300)
            lost = np.where(correction.weights > 0, lost, row.mean())
            confusion = full.confusion - absent_response - response + overstatement * lost
            # The covariance of two SNPs remains only if both are called, and a SNP's own variance
            # if it is.
            kept = np.clip(1 - lost, 1e-6, 1)
            own = np.sqrt(kept * (1 - kept))
            noise = (
                np.outer(kept, kept) * full.noise + np.outer(own, own) * correction.unlinked_noise
            )
            calibration = replace(full, confusion=confusion, noise=noise)
            previous = row
        yield calibration


def _sums(
    coef: np.ndarray, populations: PopulationMeans, snps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    b = coef.shape[1]
    response, weights = np.zeros((b, b)), np.zeros(b)
    for part in spans(len(snps), _SNPS_AT_ONCE):
        block = coef[snps[part]]
        response += populations.deviations[snps[part]].astype(float).T @ block
        weights += populations.variance[snps[part]] @ (block != 0)
    return response, weights
