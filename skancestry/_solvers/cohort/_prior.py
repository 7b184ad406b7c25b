"""Learn the prior from a cohort. Each of its parts has a Dirichlet prior about the usual one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.linkage.prior._expectations import Expectations

# The usual prior counts for so many samples, so an animal unlike its cohort still has a chance.
_USUAL_SAMPLES = 16
# Jeffreys' prior on the populations, which gives each half a sample.
_SAMPLES_PER_POPULATION = 0.5
# More steps would only follow the noise of the draws.
_EM_STEPS = 30


def learn_prior(hypotheses: Hypotheses, weights: np.ndarray, usual: Expectations) -> Expectations:
    """By EM, from samples that count for these `weights`."""
    expected, strengths = usual, (_USUAL_SAMPLES, _SAMPLES_PER_POPULATION * len(usual.populations))
    for _ in range(_EM_STEPS):
        counts = weights[hypotheses.owners] * hypotheses.probabilities(expected)
        expected = updated(usual, hypotheses, counts, strengths, lambda sums: sums / sums.sum())
    return expected


def updated(
    usual: Expectations,
    hypotheses: Hypotheses,
    counts: np.ndarray,
    strengths: tuple[float, float],
    to_chances: Callable[[np.ndarray], np.ndarray],
) -> Expectations:
    """The prior after each hypothesis has been seen `counts` times.

    `strengths` says for how many samples the usual prior counts: in general, and in its chances of
    the populations. `to_chances` takes a Dirichlet distribution to its mean, or to a draw from it.
    """
    n_usual, n_named = strengths

    def learned(trait: str, chances: np.ndarray) -> np.ndarray:
        seen = np.bincount(hypotheses.traits[trait], counts, len(chances))
        return to_chances(seen + n_usual * chances)

    return Expectations.of_patterns(
        learned("pattern", usual.patterns),
        populations=to_chances(counts @ hypotheses.named + n_named * usual.populations),
        unknown=float(learned("has_unknown", np.array([1 - usual.unknown, usual.unknown]))[1]),
        distances=learned("distance", usual.distances),
    )
