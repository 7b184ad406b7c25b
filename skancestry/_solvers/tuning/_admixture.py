"""Fit the admixture model, and validate it on crosses of held-out families."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix
from skancestry._solvers._error import misassigned
from skancestry._solvers.admixture._intervals import admixture_intervals
from skancestry._solvers.admixture._shares import admixture_shares
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._frequencies import allele_frequencies
from skancestry._solvers.validation._calibration import TESTED_LEVEL, Validation
from skancestry._solvers.validation._estimates import trial_splits, validate_estimates
from skancestry._solvers.validation._pure_founders import with_pure_founders

# The exponents that are tried, strongest first. The prior's strength is multiplied by a
# population's effective references per family, raised to the exponent. At 1/2, a family counts for
# the geometric mean of its effective size and one animal.
_CAUTIONS = (1 / 2, 1 / 3, 1 / 6)
# With fewer effective references per family than this, no exponent makes a difference.
_MIN_PER_FAMILY = 1.1
# The tolerance of the crosses' shares, which need less precision than a prediction.
_TOL = 1e-5


@dataclass(frozen=True)
class _Prior:
    """How the frequencies are estimated. Without ``shrinkage`` they are plain counts.

    A panel's families mostly come from a few herds, and cross-validation cannot see how those have
    drifted from their population. ``caution`` allows for that: it is the exponent in `_CAUTIONS`,
    and shrinks a population of large families more.
    """

    shrinkage: bool
    caution: float = 0.0

    def frequencies(self, panel: Panel) -> np.ndarray:
        X, Y, families = panel.X, panel.Y, panel.families
        if not self.shrinkage:
            return allele_frequencies(X, Y, shrinkage=False).mean
        weight = _references_per_family(Y, families) ** self.caution
        return allele_frequencies(X, Y, families.weights, prior_weight=weight).mean


def fit_admixture(
    X: Matrix,
    Y: np.ndarray,
    families: Families,
    genetic_map: GeneticMap,
    tested_snps: np.ndarray | None,
    shrinkage: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[np.ndarray, Validation]:
    """Return the allele frequencies, and their validation on crosses of held-out families.

    The prior is chosen by the one-standard-error rule: it is the most cautious one whose error is
    within a standard error of the plain prior's. ``tested_snps`` is a mask of the SNPs to validate
    on, or None for all.
    """
    panel = tested = Panel(X, Y, families, genetic_map, Windows.in_file_order(X.shape[1], 1))
    if tested_snps is not None:
        X = X.take(columns=tested_snps)
        genetic_map = genetic_map.take(tested_snps)
        tested = Panel(X, Y, families, genetic_map, Windows.in_file_order(X.shape[1], 1))
    splits, kinds = trial_splits(tested, rng)
    prior = _Prior(shrinkage)
    if not splits:
        return prior.frequencies(panel), Validation.untested(0.0)
    frequencies = [prior.frequencies(split.train) for split in splits]
    crosses = [
        with_pure_founders(split, F, n_jobs).crosses(kinds, rng)
        for split, F in zip(splits, frequencies)
    ]
    truth = np.concatenate([bred.shares for bred in crosses])

    def estimate(frequencies: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
        shares = [
            admixture_shares(bred.matrix, F, tol=_TOL, n_jobs=n_jobs)
            for bred, F in zip(crosses, frequencies)
        ]
        return shares, misassigned(truth, np.concatenate(shares))

    shares, plain = estimate(frequencies)
    if shrinkage and _references_per_family(Y, families).mean() > _MIN_PER_FAMILY:
        for cautious in (_Prior(True, caution) for caution in _CAUTIONS):
            tried = [cautious.frequencies(split.train) for split in splits]
            found, errors = estimate(tried)
            if errors.mean() <= plain.mean() + plain.std() / np.sqrt(len(plain)):
                prior, frequencies, shares = cautious, tried, found
                break
    estimates = [
        (best, *admixture_intervals(bred.matrix, F, best, genetic_map, TESTED_LEVEL, n_jobs))
        for bred, F, best in zip(crosses, frequencies, shares)
    ]
    validation = validate_estimates(np.concatenate(estimates, axis=1), truth, kinds * len(splits))
    return prior.frequencies(panel), validation


def _references_per_family(Y: np.ndarray, families: Families) -> np.ndarray:
    """Each population's effective number of references, over its number of families.

    It is 1 for a population of one family, on which no caution can be tested.
    """
    sizes = np.bincount(families.codes)[families.codes]
    n_families = 1 / sizes @ Y
    return np.where(n_families > 1.5, families.weights @ Y / n_families, 1)
