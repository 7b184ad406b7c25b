"""Prediction: from one sample to its posterior under the linkage model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._problem import Problem
from skancestry._solvers.linkage.likelihood._builder import weigh_evidence
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._scorer import LinkageScorer
from skancestry._solvers.linkage.likelihood._sources import SourceFinder
from skancestry._solvers.linkage.prior._prior import open_prior
from skancestry._solvers.linkage.sampler._genomes import draw_genomes
from skancestry._solvers.linkage.sampler._search import Effort, sample_states
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._estimate import Clades, least_loss
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior

# A chain's length times the number of windows. Few windows are cheap, and leave more open.
_WINDOW_ITERATIONS = 480_000
# The limits on that length.
_SHORTEST_CHAIN = 600
_LONGEST_CHAIN = 2000
# The draws of a sample's state. They put a probability of 5% within about 1.5%.
_N_DRAWS = 200
_N_CHAINS = 4


class LinkageReader:
    """Reads any sample under one model. Threads share it."""

    def __init__(self, model: LinkageModel, windows: Windows, n_iter: int | str = "auto") -> None:
        self.scorer = LinkageScorer(model, windows)
        self.genome = Genome(windows, np.nan_to_num(model.window_size), is_exact=False)
        self.sisters = self.scorer.sisters
        self.find_sources = SourceFinder(self.sisters, model.selection)
        self.clades = Clades.of(self.sisters.distances[:-1, :-1])
        self.expectations = model.prior_expectations
        self.prior = open_prior(self.expectations)
        self.effort = _effort(windows, n_iter)

    def __call__(self, sample: Sample, seed: int) -> LinkagePosterior:
        return self.solve(self.pose(sample), np.random.default_rng(seed))

    def pose(self, sample: Sample) -> Problem:
        """Find the sources that the sample may have, and their likelihood and prior."""
        evidence, model = self.scorer.score(sample), self.scorer.model
        sources = self.find_sources(evidence.candidates, evidence.shares, len(sample.informative))
        weighed = weigh_evidence(model, self.genome, evidence, sources, self.sisters.typical_drift)
        return Problem(evidence, sources, weighed, self.prior, self.expectations)

    def solve(self, problem: Problem, rng: np.random.Generator) -> LinkagePosterior:
        """Draw the sample's pedigrees and then its genomes, and choose the estimate."""
        chains = sample_states(problem.target, problem.simple, problem.shares, self.effort, rng)
        states, populations = chains.draws.ravel(), problem.populations
        genomes = draw_genomes(problem.weighed.likelihood, states, len(populations), rng)
        draws = AncestryDraws.of(states, *genomes, populations)
        estimate = least_loss(self.clades, draws.populations, draws.shares)
        draws = draws.scattered(self.scorer.model.scatter, rng)
        return LinkagePosterior(draws, estimate, problem, self.genome, chains)


def _effort(windows: Windows, n_iter: int | str) -> Effort:
    if not isinstance(n_iter, str):
        return Effort.fixed(int(n_iter), _N_CHAINS, _N_DRAWS)
    length = _WINDOW_ITERATIONS // len(windows.gaps) if windows.is_linked else _LONGEST_CHAIN
    length = min(max(length, _SHORTEST_CHAIN), _LONGEST_CHAIN)
    return replace(Effort.fixed(length, _N_CHAINS, _N_DRAWS), longest=2 * length)
