"""Dosages for a regression from genotype likelihoods, free of the shrinkage that depth causes.

A site's expected dosage, under the references' frequency, lies only a part r of the way from
their mean to the truth: a half with one read. Dividing by the sample's mean r undoes that, and
multiplies the variance by 1 / r.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import DenseMatrix, Matrix, jit, run_chunks

# The prior's allele frequencies are kept this far from 0 and 1, or they would overrule any number
# of reads.
_MIN_FREQUENCY = 1e-3
# The floor on a sample's r, which bounds how far its deviations are scaled up.
_MIN_RELIABILITY = 0.05
# The samples in a thread's task.
_ROWS_PER_TASK = 4


@dataclass(frozen=True, eq=False, repr=False)
class _ExpectedDosages(DenseMatrix):
    reliability: np.ndarray

    def align(self, source: np.ndarray, swap: np.ndarray) -> DenseMatrix:
        return _ExpectedDosages(super().align(source, swap).values, self.reliability)


def expected_dosages(X: Matrix, center: np.ndarray) -> Matrix:
    """Convert likelihoods to unshrunk expected dosages, and return any other X as it is.

    ``center`` is the references' mean dosage.
    """
    if not X.has_likelihoods:
        return X
    values, found = np.empty(X.shape, np.float32), np.empty(X.shape[0])
    prior = np.clip(center / 2, _MIN_FREQUENCY, 1 - _MIN_FREQUENCY)

    def fill(start: int, stop: int) -> None:
        rows = slice(start, stop)
        _unshrunk_means(X.take(rows=rows).likelihoods(), prior, values[rows], found[rows])

    run_chunks(fill, len(values), size=_ROWS_PER_TASK)
    return _ExpectedDosages(values, found)


def reliability(X: Matrix) -> np.ndarray:
    """Each row's r, which is 1 for calls."""
    return X.reliability if isinstance(X, _ExpectedDosages) else np.ones(X.shape[0])


@jit
def _unshrunk_means(
    likelihoods: np.ndarray, prior: np.ndarray, out: np.ndarray, reliability: np.ndarray
) -> None:
    for i in range(len(out)):
        before, after = 1e-9, 0.0
        for j, f in enumerate(prior):
            zero = likelihoods[i, j, 0]
            one = likelihoods[i, j, 1]
            two = likelihoods[i, j, 2]
            if zero == one == two:
                out[i, j] = np.nan
                continue
            once, twice = 2 * f * (1 - f) * one, f * f * two
            total = (1 - f) ** 2 * zero + once + twice
            mean = (once + 2 * twice) / total
            out[i, j] = mean - 2 * f
            before += 2 * f * (1 - f)
            after += (once + 4 * twice) / total - mean**2
        reliability[i] = max(1 - after / before, _MIN_RELIABILITY)
        for j, f in enumerate(prior):
            out[i, j] = 2 * f + out[i, j] / reliability[i]
