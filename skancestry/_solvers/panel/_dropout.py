"""Tell allelic dropout in shallow sequencing from true homozygosity by descent.

One read shows one allele, so shallow calls have too many homozygotes, as does a purebred of an
unknown population. Genotype likelihoods say how many heterozygotes are hidden. Bare calls do not,
but homozygosity by descent comes in runs, whereas dropout strikes each SNP independently.
"""

import numpy as np

from skancestry._kernels import Matrix, run_each
from skancestry._solvers.panel._mean_mixture import MIN_MEAN_DOSAGE
from skancestry._solvers.panel._means import PopulationMeans

# Runs of homozygosity are measured on about this many SNPs. In a mammal, the SNPs that are compared
# are then 0.4 to 1.5 Mb apart: within a run, and beyond most LD.
_SNPS_FOR_RUNS = 20_000
# Each SNP is compared with those at least this many places away.
_NEAREST = 4
# It is compared with none that is further away than this.
_FARTHEST = 12
# With fewer SNPs, they are too far apart for runs to show.
_MIN_SNPS_FOR_RUNS = 2000
# The expected runs are measured on at most this many references.
_REFERENCES_FOR_RUNS = 24
# A map with this many SNPs counts as dense.
_DENSE_SNPS = 10_000
# On a dense map, a breed or an isolate shows at least this fraction of its homozygosity in runs.
_LEAST_IN_RUNS = 0.5
# A sample's runs may fall short of the prediction by this fraction, beyond sampling error.
_TOLERANCE = 1 / 3
# An excess of homozygosity below this is within the noise of its measure.
_MIN_HOMOZYGOSITY = 0.02
# A sample's expected allele frequencies are kept this far from 0 and 1.
_MIN_FREQUENCY = 0.01
# The Newton steps that estimate a sample's inbreeding coefficient.
_NEWTON_STEPS = 6
# The chance that a read is wrong, at a base quality of 20.
READ_ERROR = 0.01


def read_corrections(X: Matrix, frequencies: np.ndarray) -> np.ndarray:
    """Summarise each sample's genotype likelihoods, given its row of allele `frequencies`.

    Returns three rows, (3, n): the expected number of heterozygotes at the best-fitting inbreeding
    coefficient, the standard error that low depth adds to that coefficient, and the fraction of
    alleles that come from wrong reads.
    """

    def correct(row: int) -> tuple[float, float, float]:
        likelihoods = X.take(rows=slice(row, row + 1)).likelihoods()
        assert likelihoods is not None
        zero, one, two = likelihoods[0].T.astype(float)
        has_reads = (zero != one) | (one != two)
        zero, one, two, f = (values[has_reads] for values in (zero, one, two, frequencies[row]))
        f = f.clip(_MIN_FREQUENCY, 1 - _MIN_FREQUENCY)
        heterozygous = 2 * f * (1 - f) * one
        outbred = (1 - f) ** 2 * zero + heterozygous + f**2 * two
        change = (1 - f) * zero + f * two - outbred
        inbreeding = 0.0
        for _ in range(_NEWTON_STEPS):
            # With negative inbreeding a rare homozygote's probability could turn negative, so floor
            # the total.
            total = np.maximum(outbred + inbreeding * change, outbred / 2 * (1 - inbreeding))
            scores = change / total
            information = scores @ scores + 1
            inbreeding = np.clip(inbreeding + scores.sum() / information, -0.5, 0.999)
        total = np.maximum(outbred + inbreeding * change, outbred / 2 * (1 - inbreeding))
        hets = np.minimum((1 - inbreeding) * heterozygous / total, 1)
        wrong = np.where(one < 1, np.minimum(zero, two) / (zero + two), (1 - hets) / 2)
        # Certain calls would each give an information of 1. Only the error beyond theirs counts.
        error = np.sqrt(max(1 / information - 1 / (len(f) + 1), 0))
        return hets.sum(), error, wrong.sum() / max(len(f), 1)

    return np.transpose(run_each(correct, X.shape[0]))


def homozygosity_in_runs(
    is_heterozygous: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's excess homozygosity, the part in runs, and that part's standard error.

    If a part F of the genome lies in runs, neighbouring SNPs are both heterozygous 1 / (1 - F)
    times as often as by chance. ``expected`` is each call's chance of being heterozygous, and 0 for
    a missing one. The columns are the `columns_for_runs`, in the genome's order.
    """
    rate = is_heterozygous.sum(axis=1) / np.maximum(expected.sum(axis=1), 1)
    expected = expected * rate[:, None].astype(np.float32)
    residuals = is_heterozygous - expected

    def neighbours(each: np.ndarray) -> np.ndarray:
        lags = range(_NEAREST, _FARTHEST + 1)
        return np.sum([np.vecdot(each[:, lag:], each[:, :-lag]) for lag in lags], axis=0)

    by_chance = np.maximum(neighbours(expected), 1e-9)
    ratio = np.maximum(1 + neighbours(residuals) / by_chance, 1)
    return 1 - rate, 1 - 1 / ratio, np.sqrt(neighbours(residuals**2) + 1) / by_chance


def columns_for_runs(mean_dosages: np.ndarray) -> np.ndarray:
    """Evenly spaced common SNPs. At rare ones, wrong reads make most of the heterozygotes."""
    columns = np.flatnonzero(np.abs(mean_dosages - 1) < 1 - MIN_MEAN_DOSAGE)
    return columns[:: max(1, round(len(columns) / _SNPS_FOR_RUNS))]


def _runs_of_mixes(
    X: Matrix, shares: np.ndarray, populations: PopulationMeans
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    columns = columns_for_runs(populations.center)
    values = X.take(columns=columns).to_array(np.float32)
    means = (shares.astype(np.float32) @ populations.deviations.T).take(columns, axis=1)
    means += populations.center[columns]
    expected = np.maximum(means * (1 - means / 2), 0) * ~np.isnan(values)
    return homozygosity_in_runs(values == 1, expected)


def fit_runs(X: Matrix, populations: PopulationMeans) -> np.ndarray:
    """Return the intercept and slope that predict a sample's runs from its homozygosity.

    They are learned from the references' excess homozygosity relative to the panel's mean. Both are
    near 0 where SNPs are sparse or out of order, and dropout then cannot be detected.
    """
    if X.shape[1] < _MIN_SNPS_FOR_RUNS:
        return np.zeros(2)
    some = X.take(rows=slice(None, None, -(-X.shape[0] // _REFERENCES_FOR_RUNS)))
    at_mean = np.zeros((some.shape[0], len(populations.sizes)))
    whole, in_runs, error = np.mean(_runs_of_mixes(some, at_mean, populations), axis=1)
    slope = min(in_runs / max(whole, _MIN_HOMOZYGOSITY), 1)
    if X.shape[1] >= _DENSE_SNPS and in_runs > 3 * error / np.sqrt(len(at_mean)):
        slope = max(slope, _LEAST_IN_RUNS)
    return np.array([max(in_runs - max(whole, _MIN_HOMOZYGOSITY), 0), slope])


def has_runs(X: Matrix, shares: np.ndarray, populations: PopulationMeans) -> np.ndarray:
    """Return whether each row clearly has runs of homozygosity."""
    _, in_runs, error = _runs_of_mixes(X, shares, populations)
    return in_runs > 2 * error


def part_by_descent(
    X: Matrix, shares: np.ndarray, populations: PopulationMeans, runs: np.ndarray
) -> np.ndarray:
    """Return the fraction of each row's excess homozygosity that is by descent.

    It is 1, unless the row has clearly fewer runs than `fit_runs` predicts.
    """
    whole, in_runs, error = _runs_of_mixes(X, shares, populations)
    expected = np.maximum(runs[0] + runs[1] * whole, 1e-9)
    has_dropout = in_runs + 2 * error < (1 - _TOLERANCE) * expected
    # A cross has runs too, which can account for half of those seen.
    return np.where(has_dropout, in_runs / expected / 2, 1)
