"""Regression on the populations' means, for queries that lack a sparse model's SNPs.

A sparse model ignores most SNPs. A query that lacks its chosen ones would then be judged by a
handful of calls, however many others it has.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from skancestry._kernels import Matrix, record
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.regression._calibration import (
    Calibration,
    ShareProblem,
    share_problems,
)
from skancestry._solvers.regression._called_part import called_part
from skancestry._solvers.regression._correction import fit_correction
from skancestry._solvers.regression._missing_snps import (
    MissingSnpCorrection,
    calibrations_by_sample,
    fit_missing_snp_correction,
)
from skancestry._solvers.regression._references import References, fold_codes
from skancestry._solvers.regression.dense._frequency_regression import (
    coef_of_means,
    frequency_held_out,
)

# The fallback gets weight only once a query lacks this fraction of the sparse model. Ordinary
# missing calls stay below it.
_TOLERATED_LOSS = 0.1


@record
@dataclass(frozen=True, eq=False)
class FrequencyFallback:
    """The calibration of the regression on the means, whose coefficients follow from the means."""

    calibration: Calibration
    missing_snps: MissingSnpCorrection

    @classmethod
    def fit(cls, references: References, populations: PopulationMeans) -> FrequencyFallback:
        X = references.X
        Y = references.Y
        folds = references.folds()
        coef = coef_of_means(populations)
        held_out = frequency_held_out(X, Y, folds)
        raw = methodcaller("dot", coef, populations.center)
        parts = fold_codes([test for _, test in folds], len(Y))
        calibration = fit_correction(references, held_out, parts, Y[:0], populations, raw)
        return cls(calibration, fit_missing_snp_correction(coef, populations))

    def assist(
        self,
        problems: Iterator[tuple[ShareProblem, np.ndarray]],
        X: Matrix,
        sparse_coef: np.ndarray,
        populations: PopulationMeans,
    ) -> Iterator[tuple[ShareProblem, np.ndarray]]:
        """Weight the fallback in each row's problem by the part of the model that the row lacks."""
        signal = np.einsum("jk,jk->j", sparse_coef, populations.deviations)
        weights = 1 - called_part(X, np.abs(signal)) / (1 - _TOLERATED_LOSS)
        own = self._problems(X.take(rows=weights > 0), populations)
        for weight, (problem, raw) in zip(weights, problems):
            if weight > 0:
                other, more = next(own)
                problem = problem.blended(other, weight)
                raw = np.append(raw, more)
            yield problem, raw

    def _problems(
        self, X: Matrix, populations: PopulationMeans
    ) -> Iterator[tuple[ShareProblem, np.ndarray]]:
        coef = coef_of_means(populations)
        calibrations = calibrations_by_sample(
            X.missing(), coef, populations, self.missing_snps, self.calibration
        )
        yield from zip(share_problems(calibrations), X.dot(coef, populations.center))
