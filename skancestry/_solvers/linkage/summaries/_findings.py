"""What the default says beyond the shares: of unknown ancestry, assignment and call quality."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from skancestry._solvers.decoders._posterior import Diagnosis
from skancestry._solvers.linkage._problem import Problem
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.sampler._search import Chains
from skancestry._solvers.linkage.summaries._draws import UNKNOWN, AncestryDraws
from skancestry._solvers.linkage.summaries._pedigrees import Pedigree, likeliest_tree
from skancestry._solvers.linkage.summaries._posterior import SampledPosterior
from skancestry._solvers.panel._call_quality import MAX_ERROR_RATE
from skancestry._solvers.panel._unexplained import INBRED, POOR_CALLS, UNKNOWN_POPULATION

# A sample is flagged above this unexplained share, which is nearly one great-grandparent's.
_MAX_UNEXPLAINED_SHARE = 0.1
# The inbreeding of the offspring of half sibs, which is the least that is reported.
_MIN_INBREEDING = 1 / 8
# The prior's guess at an unknown ancestor's relatives counts for so much of a genome.
_GUESS_WEIGHT = 0.05


class LinkagePosterior(SampledPosterior):
    """The default's posterior, which keeps the ``problem`` that it solves."""

    def __init__(
        self,
        draws: AncestryDraws,
        estimate: np.ndarray,
        problem: Problem,
        genome: Genome,
        chains: Chains,
    ) -> None:
        super().__init__(
            draws,
            estimate,
            problem.n_populations,
            genome=genome,
            likelihood=problem.weighed.likelihood,
            chains=chains,
            populations=problem.populations,
        )
        self.problem, self.evidence = problem, problem.evidence
        self.weighed, self.sources = problem.weighed, problem.sources

    def unexplained_share(self) -> float:
        return float(self.widen(self.estimate)[UNKNOWN])

    def unexplained_blend(self) -> np.ndarray:
        """The blend of the panel's populations that is nearest to the unexplained part.

        It is what the admixture model finds in the sample, beyond the known ancestors' shares.
        """
        candidates, n_known = self.sources.candidates, len(self.sources.candidates)
        left = np.maximum(self.weighed.shares[:n_known] - self.shares()[candidates], 0)
        states = self.chains.draws.ravel()
        counts = np.bincount(states["slots"].ravel(), minlength=len(self.populations)) + 1e-9
        guess = counts[n_known:] @ self.sources.weights[n_known:]
        guess = guess[:n_known] + guess[n_known:].sum() / n_known
        blend = left + _GUESS_WEIGHT * guess / guess.sum()
        return np.bincount(candidates, blend / blend.sum(), self.n_populations)

    def nearest_fit(self) -> np.ndarray:
        if not (unexplained := self.unexplained_share()):
            return self.shares()
        return self.shares() + unexplained * self.unexplained_blend()

    def likeliest_tree(self, names: Sequence[Hashable]) -> Pedigree | None:
        return likeliest_tree(self.chains, self.draws(), self.populations, names)

    def assignment(self) -> np.ndarray:
        return self.problem.assignment()

    def diagnosis(self) -> Diagnosis:
        excess, evidence = self.weighed.excess_homozygosity, self.evidence
        by_ancestry = self.unexplained_share() / _MAX_UNEXPLAINED_SHARE
        by_calls = (1.0 if evidence.is_mixed_dna else evidence.error_rate) / MAX_ERROR_RATE
        doubt = 3 * np.sqrt(self.likelihood.homozygosity.variance)
        reason = ""
        if by_calls > 1:
            reason = POOR_CALLS
        elif by_ancestry > 1:
            reason = UNKNOWN_POPULATION
        elif excess - doubt > _MIN_INBREEDING:
            reason = INBRED
        return Diagnosis(max(by_ancestry, by_calls), reason, min(max(excess, -1.0), 1.0))
