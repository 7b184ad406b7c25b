"""How often each population's haplotypes are best matched by each population's donors.

Related populations share haplotypes, and many donors match anyone's better than few do. Unless that
is allowed for, a purebred is given part of its sister breed, and a small population loses its own
animals to a large one. As in a Polya urn, the odds that population l's donors match a haplotype of
population k are an *affinity* of the two, times the number of those donors.

The affinities are symmetric. Each has a gamma prior about the typical one of its kind, so that
populations without held-out animals, and pairs that were never compared, get that typical value.
"""

from __future__ import annotations

import numpy as np

from skancestry._solvers.linkage.tuning._first_crosses import FirstCross

_EM_STEPS = 15
# EM starts from the belief that this much of a population's haplotypes match its own donors.
_FIRST_OWN_PART = 0.9
# The prior on a population's matches is worth so many matched windows.
_PRIOR_WINDOWS = 20


def learn_affinities(crosses: list[FirstCross], sizes: np.ndarray) -> np.ndarray:
    """By EM, from crosses that were scored against donors of these effective `sizes`."""
    n_populations, sizes = len(sizes), np.maximum(sizes, 1.0)
    is_own = np.eye(n_populations, dtype=bool)
    first_guess = np.where(is_own, _FIRST_OWN_PART, (1 - _FIRST_OWN_PART) / (n_populations - 1))
    affinities, prior = first_guess, _PRIOR_WINDOWS * first_guess
    crosses = [cross for cross in crosses if cross.has_haplotypes]
    for _ in range(_EM_STEPS if crosses else 0):
        matches, exposures = np.zeros((2, n_populations, n_populations))
        for cross in crosses:
            owners, candidates = cross.candidates[cross.parents], cross.candidates
            odds = affinities[owners][:, candidates] * sizes[candidates]
            totals = odds.sum(axis=1)
            rows = odds / totals[:, None]
            for parent, owner in enumerate(owners):
                counts = _expected_matches(cross.donor_likelihoods(rows[1 - parent]), rows[parent])
                matches[owner, candidates] += counts
                exposures[owner, candidates] += counts.sum() * sizes[candidates] / totals[parent]
        matches, exposures = matches + matches.T * ~is_own, exposures + exposures.T * ~is_own
        typical = np.empty(matches.shape)
        for is_kind in (is_own, ~is_own):
            is_seen = is_kind & (exposures > 0)
            typical[is_kind] = np.median(matches[is_seen] / exposures[is_seen])
        affinities = (matches + prior) / (exposures + prior / typical)
    return affinities


def _expected_matches(likelihoods: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The E step: how many of one copy's windows each column matches, given these `chances`."""
    chances = chances.astype(np.float32)
    return chances * ((1 / (likelihoods @ chances))[:, None] @ likelihoods).mean(axis=(0, 1))


def confusion_of(affinities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """``LinkageModel.population_confusion``, for donors of these effective `sizes`."""
    odds = affinities * np.maximum(sizes, 1.0)
    return odds / odds.sum(axis=1, keepdims=True)
