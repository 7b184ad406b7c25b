"""A cohort's composition, by Gibbs sampling of its prior and of each sample's hypothesis.

For purebreds this is Pella and Masuda's analysis of a mixed stock (*Fishery Bulletin* 99, 151,
2001), with the references' frequencies held fixed.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.cohort._prior import updated, with_outsiders
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES

_N_WARM_UP = 100
_N_DRAWS = 400
# The prior on the kinds of cross, and that on the reported proportions, count for one sample.
_PRIOR_SAMPLES = 1.0
# Windows measure short tracts only roughly, and that error is the same in every sample. This is its
# standard deviation in the logarithm of an age, a little over half a step of the model's ages.
_DATING_ERROR = 0.2
# A drawn chance is never smaller, so that its logarithm is finite.
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Composition:
    """n draws of the make-up of the stock that a cohort was taken from.

    Attributes
    ----------
    shares : ndarray of shape (n, n_populations + 1)
        The unexplained share is last.
    classes : ndarray of shape (n, len(HYBRID_CLASSES))
    generations : ndarray of shape (n,)
        The geometric mean age of the mixtures that no family tree describes; NaN if there is none.
    """

    shares: np.ndarray
    classes: np.ndarray
    generations: np.ndarray


def draw_composition(hypotheses: Hypotheses, rng: np.random.Generator) -> Composition:
    traits, n_samples = hypotheses.traits, len(hypotheses.sizes)
    usual = Expectations.usual(hypotheses.named.shape[1])
    expected = start = with_outsiders(hypotheses, np.ones(n_samples), usual)
    is_dated = ~np.isnan(traits["generations"])
    log_ages = np.log(np.where(is_dated, traits["generations"], 1))
    dirichlet = partial(_dirichlet, rng)
    shares, classes, generations = [], [], []
    for _ in range(_N_WARM_UP + _N_DRAWS):
        # Each sample's probabilities sum to 1, so one search of their running sum draws for all.
        running = np.cumsum(hypotheses.probabilities(expected))
        drawn = np.searchsorted(running, np.arange(n_samples) + rng.random(n_samples))
        drawn = np.clip(drawn, hypotheses.starts, hypotheses.starts + hypotheses.sizes - 1)
        counts = np.bincount(drawn, minlength=len(traits)).astype(float)
        expected = updated(start, hypotheses, counts, _PRIOR_SAMPLES, dirichlet)
        # Slight signs of an unknown population may not add up, but their absence may.
        n_unknown = counts @ traits["has_unknown"] + _PRIOR_SAMPLES * start.unknown
        unknown = dirichlet(np.array([n_unknown, n_samples + _PRIOR_SAMPLES - n_unknown]))[0]
        expected = replace(expected, unknown=min(unknown, start.unknown))

        # The Bayesian bootstrap adds the chance of which animals were sampled.
        counts[drawn] = rng.exponential(size=n_samples)
        by_class = np.bincount(traits["hybrid_class"], counts, len(HYBRID_CLASSES))
        shares.append(_with_prior(counts @ hypotheses.shares, rng))
        classes.append(_with_prior(by_class, rng))
        dated = counts @ is_dated
        error = rng.normal(-(_DATING_ERROR**2) / 2, _DATING_ERROR)
        generations.append(np.exp(counts @ log_ages / dated + error) if dated else np.nan)
    return Composition(*(np.array(each[_N_WARM_UP:]) for each in (shares, classes, generations)))


def _dirichlet(rng: np.random.Generator, parameters: np.ndarray) -> np.ndarray:
    return np.maximum(rng.dirichlet(parameters + _LEAST_CHANCE), _LEAST_CHANCE)


def _with_prior(sums: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As proportions. The prior's sample leaves room for what the cohort happens to lack."""
    sums = sums + rng.gamma(_PRIOR_SAMPLES / len(sums), size=len(sums))
    return sums / sums.sum()
