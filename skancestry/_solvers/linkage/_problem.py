"""One sample's posterior before it is sampled, and what can be read from it exactly."""

from __future__ import annotations

import numpy as np

from skancestry._solvers.linkage.likelihood._builder import Weighed
from skancestry._solvers.linkage.likelihood._scorer import Evidence
from skancestry._solvers.linkage.likelihood._sources import Sources
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import Prior
from skancestry._solvers.linkage.sampler._proposals import similar_proposal
from skancestry._solvers.linkage.sampler._search import simple_crosses
from skancestry._solvers.linkage.sampler._target import make_target
from skancestry._solvers.linkage.summaries._draws import UNKNOWN

# Every source is proposed at least as often as one with a share of 1%.
_LEAST_GUIDE = 0.1
# In nats. "None of these" leads by no more, so the populations' chances still show their order.
_LARGEST_LEAD = 30.0


class Problem:
    """Joins a sample's likelihood with the prior, over the same sources.

    Attributes
    ----------
    populations : ndarray of shape (n_sources,)
        The panel's number for each source, or `UNKNOWN`.
    shares : ndarray of shape (n_sources,)
        The admixture model's, from which a chain starts.
    target : Target
        What the sampler draws from.
    simple : ndarray of shape (n_distances, n_crosses)
        The purebreds and the likely first crosses, scored exactly.
    """

    def __init__(
        self,
        evidence: Evidence,
        sources: Sources,
        weighed: Weighed,
        prior: Prior,
        expectations: Expectations,
    ) -> None:
        self.evidence, self.sources, self.weighed = evidence, sources, weighed
        self.expectations, self.n_populations = expectations, len(expectations.populations)
        n_sources, n_known = len(sources.weights), len(sources.candidates)
        self.populations = np.append(sources.candidates, np.full(n_sources - n_known, UNKNOWN))
        self.shares = np.zeros(n_sources)
        self.shares[:n_known] = weighed.shares[:n_known] + weighed.shares[n_known:].sum() / n_known
        prior = prior.for_sources(sources.candidates, sources.log_chances[n_known:])
        prior = prior._replace(distances=prior.distances[: weighed.n_distances])
        self.target = make_target(weighed.likelihood, prior, _proposal(sources, self.shares))
        self.simple = simple_crosses(self.target)

    def assignment(self) -> np.ndarray:
        """If the sample is purebred, the chance that it is of each population, or last of none.

        The populations are compared at the likeliest distance. A mean over all the distances would
        blur them even for a sample that shows no sign of being unlike the references.
        """
        candidates, scores = self.sources.candidates, self.simple["log_posterior"]
        known, unknown = scores[:, : len(candidates)], scores[:, len(candidates) : len(self.shares)]
        by_distance = np.logaddexp.reduce(known, axis=1)
        lead = np.logaddexp.reduce(unknown, axis=None) - np.logaddexp.reduce(by_distance)
        odds = np.zeros(self.n_populations + 1)
        odds[candidates] = np.exp(known[by_distance.argmax()] - by_distance.max())
        odds[UNKNOWN] = np.exp(min(lead, _LARGEST_LEAD))
        return odds / odds.sum()


def _proposal(sources: Sources, shares: np.ndarray) -> np.ndarray:
    """Half of the proposals go where the sample's shares are, and half to similar sources."""
    guide = np.sqrt(shares) + _LEAST_GUIDE * np.exp(sources.log_chances / 2)
    similar = similar_proposal(sources.distances) * np.exp(sources.log_chances / 2)
    return (guide / guide.sum() + similar / similar.sum(axis=1, keepdims=True)) / 2
