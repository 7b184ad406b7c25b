"""Build a panel from a table of allele frequencies, without the references' genotypes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import PackedMatrix
from skancestry._solvers.panel._families import MAX_SNPS
from skancestry._solvers.panel._frequencies import Frequencies
from skancestry._solvers.panel._mean_mixture import MeanMixture, Mixes, reliable_columns
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.panel._shrinkage import MIN_FREQUENCY, shrink
from skancestry._solvers.panel._unexplained import UnexplainedTest, limits_by_density

# Frequencies from an unknown number of animals count as exact, as if they came from this many
# alleles.
_MANY_ALLELES = 1e6
# A population's size is inferred if this fraction of its rarest frequencies look like counts of 1
# or 2 alleles.
_MIN_WHOLE_COUNTS = 0.9
# That inference needs this many rare SNPs.
_MIN_RARE_SNPS = 20
# The purebreds that are simulated to set the limits of the test for unexplained ancestry.
_SIMULATED_PUREBREDS = 120


@dataclass(frozen=True)
class PublishedPanel:
    """The ``frequencies`` to predict by, and the test for unexplained ancestry."""

    frequencies: np.ndarray
    populations: PopulationMeans
    unexplained_test: UnexplainedTest


def describe_table(
    observed: np.ndarray, sizes: np.ndarray | None, shrinkage: bool
) -> PublishedPanel:
    """Build the panel from frequencies, (b, p) with NaN for unknown, and their sample `sizes`."""
    is_known = ~np.isnan(observed)
    typical = np.nansum(observed, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    observed = np.where(is_known, observed, typical).astype(np.float32)
    if sizes is None:
        sizes = np.array([[_implied_alleles(row[k]) / 2] for row, k in zip(observed, is_known)])
    n_alleles = (2 * sizes * is_known).astype(np.float32)
    sizes = n_alleles.sum(axis=1) / is_known.sum(axis=1) / 2
    shrunk = Frequencies(observed.copy(), n_alleles)
    shrink(shrunk.mean, shrunk.n_alleles)
    # Shrunk frequencies already allow for their noise.
    F, sizes = (shrunk.mean, np.full(len(sizes), np.inf)) if shrinkage else (observed, sizes)
    center = 2 * F.mean(axis=0, dtype=float)
    deviations = np.subtract(2 * F.T, center[:, None], dtype=np.float32, order="C")
    populations = PopulationMeans(center, deviations, 2 * (F * (1 - F)).mean(axis=0), sizes)
    test = _test_on_simulated_purebreds(populations, shrunk)
    return PublishedPanel(F.clip(MIN_FREQUENCY, 1 - MIN_FREQUENCY), populations, test)


def _implied_alleles(frequencies: np.ndarray) -> float:
    """Infer the number of alleles sampled, if the rarest frequencies are counts of 1 and 2.

    Otherwise the frequencies count as exact.
    """
    minor = np.minimum(frequencies, 1 - frequencies)
    least = minor.min(where=minor > 0, initial=1)
    counts = minor[(minor > 0) & (minor < 2.5 * least)] / least
    # Missing calls raise a frequency a little.
    is_whole = np.abs(counts / np.rint(counts) - 1.05) < 0.1
    is_plain = len(counts) >= _MIN_RARE_SNPS and is_whole.mean() >= _MIN_WHOLE_COUNTS
    return min(1 / least, _MANY_ALLELES) if is_plain and counts.max() > 1.5 else _MANY_ALLELES


def _test_on_simulated_purebreds(
    populations: PopulationMeans, truth: Frequencies
) -> UnexplainedTest:
    """Set the limits of the test for unexplained ancestry on simulated purebreds.

    Their allele frequencies are drawn from the posterior `truth`.
    """
    rng = np.random.default_rng(0)
    noise = np.diag(1 / populations.sizes)
    columns = reliable_columns(populations, is_dosage=True)
    if len(columns) == 0:
        return UnexplainedTest(columns, noise, True, np.empty(0), np.empty((0, 4)), np.zeros(2))
    used = columns[:MAX_SNPS]
    owners = np.resize(rng.permutation(len(noise)), _SIMULATED_PUREBREDS)
    mean, n_alleles = (table[:, used][owners] for table in (truth.mean, truth.n_alleles))
    drawn = rng.beta(mean * n_alleles + 1e-3, (1 - mean) * n_alleles + 1e-3)
    calls = rng.binomial(2, drawn).astype(np.int8)

    def mixes_at(width: int) -> Mixes:
        mixture = MeanMixture(populations, used[:width], noise, is_dosage=True)
        return mixture.fit(PackedMatrix.from_calls(calls[:, :width]))

    widths, limits = limits_by_density(mixes_at, len(used), is_dosage=True)
    return UnexplainedTest(columns, noise, True, 1.0 * widths, limits, np.zeros(2))
