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

_SNPS_AT_ONCE = 1024
# Up to this part of a model, missing calls are filled in to first order, which errs by its square.
_SMALL_LOSS = 0.03
# On fewer SNPs a single call matters, and the exact correction costs little.
_MIN_SNPS_TO_FILL = 1000


@record
@dataclass(frozen=True, eq=False)
class MissingSnpCorrection:
    """Sums over all SNPs, of which a sample has a part.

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
    """From coefficients of shape (p, b)."""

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
    """Add to ``raw`` what a few missing calls would have, given the shares of the other calls.

    Returns a mask of the rows that the ``full`` calibration then serves. The others are unchanged.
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
    """One for each row of the mask ``missing``; the same object while the mask repeats."""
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
            # Covariance between SNPs needs both to be there; a SNP's own variance needs just it.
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
