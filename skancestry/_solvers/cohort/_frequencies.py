"""Move the references' allele frequencies towards those of a cohort's ancestors.

The two differ by the references' sampling error and by drift between herds. That difference is a
beta prior about the references' frequencies, and its variance is measured by how far unrelated
teachers agree on it. EM then shares each teacher's alleles among its populations in that window.
"""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.cohort._lessons import Lesson
from skancestry._solvers.genome._panel import MIN_FREQUENCY

# The prior holds the poorly known directions, so few steps are enough.
_EM_STEPS = 10
# However many the teachers are, they outweigh the references by no more than this factor. So one
# large herd does not become the definition of its breed.
MOST_PER_REFERENCE = 3
# A population learns a window from no fewer teachers than this, so that none can be read back.
FEWEST_TEACHERS = 4
# A teacher counts towards those if it has this share of the population there.
_TEACHING_SHARE = 0.2
# A smaller share of a window is left out.
_LEAST_SHARE = 0.01


class Alleles:
    """The teachers' alleles. The SNPs of their windows start at the `bounds`."""

    def __init__(self, lessons: list[Lesson], start: np.ndarray, bounds: np.ndarray) -> None:
        self.start, self.bounds = start, bounds
        self.calls = np.array([lesson.calls for lesson in lessons])
        self.populations = np.array([lesson.populations for lesson in lessons])
        self.shares = np.array([lesson.shares for lesson in lessons])
        # By SNP, since a cohort on a smaller chip has some SNPs in full and lacks the others.
        self.call_rates = np.mean(self.calls >= 0, axis=0, dtype=np.float32)

    def drifts(self, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each population's squared difference from the teachers' frequencies, in units of Fst.

        It comes from products of different folds' residuals, to which their own noise adds nothing.
        """
        variances = self.start * (1 - self.start) * self.call_rates**2
        variances = np.add.reduceat(variances, self.bounds[:-1], axis=1)
        residuals, information = np.zeros_like(self.start), np.zeros(variances.shape)
        products, expected = np.zeros((2, len(self.start)))
        for fold in np.unique(folds):
            own = weights * (folds == fold)
            ones, totals = self._counts(self.start, own)
            residual, known = ones - self.start * totals, self._information(own)
            products += np.vecdot(residual, residuals)
            expected += np.vecdot(known * variances, information)
            residuals, information = residuals + residual, information + known
        # Each is shrunk towards the mean of all, which steadies those with few teachers.
        return np.maximum(products + products.mean(), 0) / (expected + expected.mean() + 1e-9)

    def frequencies(self, weights: np.ndarray, drifts: np.ndarray) -> np.ndarray:
        """The posterior frequencies, given teachers that count for these `weights`."""
        is_teaching = (self.shares > _TEACHING_SHARE) * (weights > 0)[:, None, None]
        learns = (self._by_population(is_teaching) >= FEWEST_TEACHERS) & (drifts > 0)[:, None]
        if not learns.any():
            return self.start
        may_move, information = (
            np.repeat(each.astype(np.float32), np.diff(self.bounds), axis=1)
            for each in (learns, self._information(weights))
        )
        by_drift = 1 / np.maximum(drifts, 1e-6, dtype=np.float32)[:, None]
        steps = may_move / np.maximum(by_drift, information * self.call_rates / MOST_PER_REFERENCE)
        frequencies = self.start
        for _ in range(_EM_STEPS):
            ones, totals = self._counts(frequencies, weights)
            frequencies = (self.start + steps * ones) / (1 + steps * totals)
        return np.clip(frequencies, MIN_FREQUENCY, 1 - MIN_FREQUENCY)

    def _information(self, weights: np.ndarray) -> np.ndarray:
        """How many alleles' worth the teachers say of each population, at a SNP that all have."""
        return self._by_population(2 * weights[:, None, None] * self.shares**2)

    def _by_population(self, values: np.ndarray) -> np.ndarray:
        """Sum values that have the shape of ``shares``, to (n_populations, n_windows)."""
        sums = np.zeros((len(self.start), len(self.bounds) - 1))
        np.add.at(sums, self.populations, values.mT)
        return sums

    def _counts(self, frequencies: np.ndarray, weights: np.ndarray) -> np.ndarray:
        teachers = self.calls, self.populations, self.shares, weights.astype(np.float32)
        return _expected_alleles(*teachers, frequencies, self.bounds)


@jit(fastmath=True)
def _expected_alleles(
    calls: np.ndarray,
    populations: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    frequencies: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """The E step: each population's expected counted alleles, and then all of its alleles."""
    counts = np.zeros((2, *frequencies.shape), np.float32)
    of_ones, of_zeros = np.empty((2, calls.shape[1]), np.float32)
    one, two = np.float32(1), np.float32(2)
    for row in range(len(calls)):
        for window in range(len(bounds) - 1 if weights[row] else 0):
            start, stop, own = bounds[window], bounds[window + 1], shares[row, window]
            ones, zeros, total = of_ones[start:stop], of_zeros[start:stop], np.float32(1e-6)
            ones[:] = total / 2
            for i in range(len(own)):
                if own[i] > _LEAST_SHARE:
                    total += own[i]
                    p = frequencies[populations[row, i], start:stop]
                    for snp in range(stop - start):
                        ones[snp] += own[i] * p[snp]
            dosages = calls[row, start:stop]
            for snp in range(stop - start):
                dosage, weight = np.float32(dosages[snp]), weights[row] * (dosages[snp] >= 0)
                zeros[snp] = weight * (two - dosage) / (total - ones[snp])
                ones[snp] = weight * dosage / ones[snp]
            for i in range(len(own)):
                if own[i] > _LEAST_SHARE:
                    k, share = populations[row, i], own[i] * total
                    p = frequencies[k, start:stop]
                    counted, every = counts[0, k, start:stop], counts[1, k, start:stop]
                    for snp in range(stop - start):
                        counted[snp] += share * p[snp] * ones[snp]
                        every[snp] += share * (p[snp] * ones[snp] + (one - p[snp]) * zeros[snp])
    return counts
