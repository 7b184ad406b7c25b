"""Correct a calibration for selection bias, where its own references chose the SNPs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skancestry._solvers.regression._calibration import Calibration, ShareProblem

# A reference whose squared error is this many times the median is likely mislabelled, and is left
# out.
_OUTLIER_RATIO = 10
# The floor on the slope. Where new samples show less of their ancestry than this, the noise alone
# should say so.
_LEAST_SLOPE = 0.1


def without_optimism(
    calibration: Calibration,
    mean_shares: np.ndarray,
    folds: Iterable[tuple[Calibration, np.ndarray, np.ndarray]],
) -> Calibration:
    """Scale the signal and the noise by the ratio of what new samples show to what was expected.

    Each fold is a model's calibration, and the raw predictions and true shares of held-out
    references, as new samples would look at its SNPs.
    """
    shown, expected, variances = [], [], []
    for own, raw, Y in folds:
        problem = ShareProblem.of(own)
        to_shares = problem.projector.T @ problem.covariance
        center = mean_shares @ own.confusion
        shown.append((raw - center) @ to_shares)
        expected.append((Y @ own.confusion - center) @ to_shares)
        variances.append(np.full(len(Y), np.sum(own.noise @ to_shares * to_shares)))
    if not shown:
        return calibration
    found, ideal = np.concatenate(shown), np.concatenate(expected)
    slopes = np.vecdot(found, ideal) / np.maximum(np.vecdot(ideal, ideal), 1e-12)
    slope = float(np.clip(np.median(slopes), _LEAST_SLOPE, 1))
    ratios = ((found - slope * ideal) ** 2).sum(axis=1) / np.concatenate(variances)
    inflation = max(ratios[ratios <= _OUTLIER_RATIO * np.median(ratios)].mean(), 1)
    center = mean_shares @ calibration.confusion
    confusion = center + slope * (calibration.confusion - center)
    return replace(calibration, confusion=confusion, noise=inflation * calibration.noise)
