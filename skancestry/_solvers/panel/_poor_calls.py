"""Tell a poorly typed sample from one of an unknown population, by the populations' means alone."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._call_quality import assess_calls, poor_typing_chance
from skancestry._solvers.panel._mean_mixture import MeanMixture

# No allele of a mix is taken to be rarer than this, since the references are only a sample.
_MIN_FREQUENCY = 0.005
# However many populations a panel has, an unknown one has the alleles of none this often.
_MIN_LOST_ALLELES = 0.02


def faults_of_typing(
    X: Matrix, mixture: MeanMixture, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The part of each row's calls that are random, and whether it is two animals' DNA.

    X has just the mixture's SNPs, and `shares` are its rows' mixes.
    """
    frequencies = (mixture.center + mixture.basis[:, :-1].T) / 2
    lost_alleles = _lost_alleles(frequencies)
    error_rates, is_mixed_dna = np.empty(len(shares)), np.empty(len(shares), bool)
    for row, calls in enumerate(np.ascontiguousarray(X.calls())):
        own = np.clip(shares[row] @ frequencies, _MIN_FREQUENCY, 1 - _MIN_FREQUENCY)
        chance = poor_typing_chance(np.mean(calls >= 0))
        found = assess_calls(calls, own.astype(np.float32), lost_alleles, chance)
        error_rates[row], is_mixed_dna[row] = found
    return error_rates, is_mixed_dna


def _lost_alleles(frequencies: np.ndarray) -> float:
    """The frequency to expect, in one more population, of an allele that these populations lack.

    It is the intercept of a regression of each one's frequencies on the mean of the others'.
    """
    own = frequencies - 0.5
    others = (own.sum(axis=0) - own) / max(len(own) - 1, 1)
    slope = np.vdot(own, others) / max(np.vdot(others, others), 1e-9)
    return float(np.clip((1 - slope) / 2, _MIN_LOST_ALLELES, 0.25))
