"""One sample's shares, intervals, trees and tracts, from the draws of its states."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.linkage._state import OLD_GENERATIONS
from skancestry._solvers.linkage.likelihood._evaluation import Likelihood
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.sampler._search import Chains
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._estimate import credible_intervals
from skancestry._solvers.linkage.summaries._local import LocalChains
from skancestry._solvers.linkage.summaries._pedigrees import (
    PedigreePosterior,
    summarise,
)


class DrawnPosterior(Posterior):
    """The `estimate`, which has a share for each population of the `draws`, and its uncertainty."""

    def __init__(self, draws: AncestryDraws, estimate: np.ndarray, n_populations: int) -> None:
        self._draws, self.estimate, self.n_populations = draws, estimate, n_populations

    def shares(self) -> np.ndarray:
        return self.widen(self.estimate)[:-1]

    def interval(self, level: float) -> np.ndarray:
        low, high = credible_intervals(self._draws.shares, level)
        ends = np.minimum(low, self.estimate), np.maximum(high, self.estimate)
        return self.widen(np.clip(ends, 0, 1))[:, :-1]

    def expected_error(self) -> float:
        return float(np.abs(self._draws.shares - self.estimate).sum(axis=1).mean() / 2)

    def old_mixture_probability(self) -> float:
        return float(np.mean(self._draws.generations > OLD_GENERATIONS))

    def draws(self) -> AncestryDraws:
        return self._draws

    def scattered(self, sd: float, rng: np.random.Generator) -> DrawnPosterior:
        return DrawnPosterior(self._draws.scattered(sd, rng), self.estimate, self.n_populations)

    def widen(self, values: np.ndarray) -> np.ndarray:
        """From the draws' populations, on the last axis, to the panel's and the unknown one."""
        wide = np.zeros((*values.shape[:-1], self.n_populations + 1))
        wide[..., self._draws.populations] = values
        return wide


class _Summary(DrawnPosterior):
    """What validation needs of a posterior, without its tables."""

    def __init__(self, whole: DrawnPosterior) -> None:
        super().__init__(whole.draws(), whole.estimate, whole.n_populations)
        self._nearest_fit = whole.nearest_fit()

    def nearest_fit(self) -> np.ndarray:
        return self._nearest_fit


class SampledPosterior(DrawnPosterior):
    """Also keeps the chains and the likelihood, from which trees and tracts follow.

    `populations` has the panel's number for each source, or `UNKNOWN`.
    """

    def __init__(
        self,
        draws: AncestryDraws,
        estimate: np.ndarray,
        n_populations: int,
        *,
        genome: Genome,
        likelihood: Likelihood,
        chains: Chains,
        populations: np.ndarray,
    ) -> None:
        super().__init__(draws, estimate, n_populations)
        self.genome, self.likelihood = genome, likelihood
        self.chains, self.populations = chains, populations

    def summary(self) -> DrawnPosterior:
        return _Summary(self)

    def pedigree(self, names: Sequence[Hashable], level: float) -> PedigreePosterior:
        return summarise(self.chains, self._draws, self.populations, names, level)

    def local(self) -> np.ndarray:
        return self.widen(self.along.posteriors())[..., :-1].astype(np.float32)

    def paths(self) -> np.ndarray:
        return self._draws.populations[self.along.paths(self.estimate)]

    @cached_property
    def along(self) -> LocalChains:
        """The sample's chromosomes under the drawn states."""
        states, typical = self.chains.draws.ravel(), self._draws.typical(self.estimate)
        return LocalChains(
            self.genome, self.likelihood, states, self.populations, self._draws, typical
        )
