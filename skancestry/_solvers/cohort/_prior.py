"""Learn the prior from a cohort. Each of its parts has a Dirichlet prior about the usual one.

Which populations and kinds of cross a cohort has is learned by EM. Whether its ancestors are of
another herd or of an unknown population is not. All of its samples are measured against the same
references, so a slight sign in each of them is one slight sign, and EM would add it up to a proof.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.linkage.prior._expectations import Expectations

# The usual prior counts for so many samples, so an animal unlike its cohort still has a chance.
_USUAL_SAMPLES = 16
# Jeffreys' prior on the populations, which gives each half a sample.
_SAMPLES_PER_POPULATION = 0.5
# More steps would only follow the noise of the draws.
_EM_STEPS = 20
# A sample proves by itself that the panel lacks a population, if that has this probability.
_PROOF = 0.9


def learn_prior(hypotheses: Hypotheses, weights: np.ndarray, usual: Expectations) -> Expectations:
    """From samples that count for these `weights`."""
    expected = start = with_outsiders(hypotheses, weights, usual)
    for _ in range(_EM_STEPS):
        counts = weights[hypotheses.owners] * hypotheses.probabilities(expected)
        expected = updated(start, hypotheses, counts, _USUAL_SAMPLES, _mean)
    return expected


def with_outsiders(
    hypotheses: Hypotheses, weights: np.ndarray, usual: Expectations
) -> Expectations:
    """The usual prior, with the distances and the unknown ancestors that samples show singly.

    A cohort can show that the panel lacks a population. It cannot show that it lacks none, since a
    close one escapes notice, so that chance never falls.
    """
    counts = weights[hypotheses.owners] * hypotheses.probabilities(usual)
    distances = np.bincount(hypotheses.traits["distance"], counts, len(usual.distances))
    n_proofs = weights @ (hypotheses.unknown_chances(usual) > _PROOF)
    return replace(
        usual,
        distances=_with_usual(distances, usual.distances, weights.sum()),
        unknown=max(_with_usual(n_proofs, usual.unknown, weights.sum()), usual.unknown),
    )


def suspicions(hypotheses: Hypotheses, weights: np.ndarray, usual: Expectations) -> np.ndarray:
    """Each sample's chance of an unknown ancestor, if the cohort's slight signs do add up."""
    chances = hypotheses.unknown_chances(usual)
    for _ in range(_EM_STEPS):
        unknown = _with_usual(weights @ chances, usual.unknown, weights.sum())
        chances = hypotheses.unknown_chances(replace(usual, unknown=max(unknown, usual.unknown)))
    return chances


def updated(
    start: Expectations,
    hypotheses: Hypotheses,
    counts: np.ndarray,
    n_usual: float,
    to_chances: Callable[[np.ndarray], np.ndarray],
) -> Expectations:
    """With the patterns and populations of hypotheses that have been seen `counts` times.

    The patterns of `start` count for `n_usual` samples. `to_chances` takes the parameters of a
    Dirichlet distribution to its mean, or to a draw from it.
    """
    patterns = np.bincount(hypotheses.traits["pattern"], counts, len(start.patterns))
    n_named = _SAMPLES_PER_POPULATION * len(start.populations)
    return Expectations.of_patterns(
        to_chances(patterns + n_usual * start.patterns),
        populations=to_chances(counts @ hypotheses.named + n_named * start.populations),
        unknown=start.unknown,
        distances=start.distances,
    )


def _mean(parameters: np.ndarray) -> np.ndarray:
    return parameters / parameters.sum()


def _with_usual(counts: Any, usual: Any, n_samples: float) -> Any:
    """The posterior mean of some chances, after these counts among so many samples."""
    return (counts + _USUAL_SAMPLES * usual) / (n_samples + _USUAL_SAMPLES)
