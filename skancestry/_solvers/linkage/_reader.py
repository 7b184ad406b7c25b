"""Prediction: from one sample to its posterior under the linkage model."""

from __future__ import annotations

import numpy as np

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage.likelihood._builder import X, weigh_evidence
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._scorer import LinkageScorer
from skancestry._solvers.linkage.likelihood._sources import SourceFinder, Sources
from skancestry._solvers.linkage.prior._prior import open_prior
from skancestry._solvers.linkage.sampler._genomes import draw_genomes
from skancestry._solvers.linkage.sampler._metropolis import make_target
from skancestry._solvers.linkage.sampler._proposals import similar_proposal
from skancestry._solvers.linkage.sampler._search import Effort, sample_states, simple_crosses
from skancestry._solvers.linkage.summaries._draws import UNKNOWN, AncestryDraws
from skancestry._solvers.linkage.summaries._estimate import Clades, least_loss
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior

# A chain's length times the number of windows. Few windows are cheap, and leave more open.
_WINDOW_ITERATIONS = 480_000
# The limits on that length.
_SHORTEST_CHAIN = 600
_LONGEST_CHAIN = 2000
# The draws of a sample's state. They put a probability of 5% within about 1.5%.
_N_DRAWS = 200
# Every source is proposed at least as often as one with a share of 1%.
_LEAST_GUIDE = 0.1


class LinkageReader:
    """Reads any sample under one model. Threads share it."""

    def __init__(self, model: LinkageModel, windows: Windows, n_iter: int | str = "auto") -> None:
        self.scorer = LinkageScorer(model, windows)
        self.genome = Genome(windows, np.nan_to_num(model.window_size), is_exact=False)
        self.sisters = self.scorer.sisters
        self.find_sources = SourceFinder(self.sisters)
        self.clades = Clades.of(self.sisters.distances[:-1, :-1])
        self.clades = self.clades._replace(weights=np.where(np.arange(len(self.clades.weights)) > len(model.frequencies), X("CLADE", 1), 1) * self.clades.weights)
        self.prior = open_prior(len(model.frequencies))
        if X("EQUAL", 0):
            from skancestry._solvers.linkage.prior._prior import closed_prior
            self.prior = self.prior._replace(trees=closed_prior(len(model.frequencies) + 1).trees)
        if X("NODIST", 0):
            self.prior = self.prior._replace(distances=self.prior.distances[:1])
        if X("UNK", 0):
            self.prior.names[:, 1:] += X("UNK", 0)
        self.effort = _effort(windows, n_iter)
        self.scatter = 0.0

    def __call__(self, sample: Sample, seed: int) -> LinkagePosterior:
        rng, model = np.random.default_rng(seed), self.scorer.model
        evidence = self.scorer.score(sample)
        sources = self.find_sources(evidence.candidates, evidence.shares)
        weighed = weigh_evidence(model, self.genome, evidence, sources, self.sisters.typical_drift)
        n_sources, n_known = len(sources.weights), len(sources.candidates)

        prior = self.prior.for_sources(sources.log_chances, n_known)
        prior = prior._replace(distances=prior.distances[: weighed.n_distances])
        shares = np.zeros(n_sources)
        shares[:n_known] = weighed.shares[:n_known] + weighed.shares[n_known:].sum() / n_known
        target = make_target(weighed.likelihood, prior, _proposal(sources, shares))
        simple = simple_crosses(target)
        chains = sample_states(target, simple, shares, self.effort, rng)

        states = chains.draws.ravel()
        populations = np.append(sources.candidates, np.full(n_sources - n_known, UNKNOWN))
        genomes = draw_genomes(weighed.likelihood, states, n_sources, rng)
        draws = AncestryDraws.of(states, *genomes, populations)
        estimate = least_loss(self.clades, draws.populations, draws.shares)
        estimate += X("MEAN", 0) * (draws.shares.mean(axis=0) - estimate)
        return LinkagePosterior(
            draws.scattered(self.scatter, rng) if self.scatter else draws,
            estimate,
            len(model.frequencies),
            genome=self.genome,
            chains=chains,
            populations=populations,
            evidence=evidence,
            weighed=weighed,
            sources=sources,
            purebreds=simple["log_posterior"][:, :n_sources],
        )


def _effort(windows: Windows, n_iter: int | str) -> Effort:
    if not isinstance(n_iter, str):
        return Effort(lengths=(int(n_iter),), n_chains=4, n_draws=_N_DRAWS)
    length = _WINDOW_ITERATIONS // len(windows.gaps) if windows.is_linked else _LONGEST_CHAIN
    length = int(X("LEN", 1) * min(max(length, _SHORTEST_CHAIN), _LONGEST_CHAIN))
    return Effort(lengths=(length, length), n_chains=int(X('CHAINS', 4)), n_draws=_N_DRAWS)


def _proposal(sources: Sources, shares: np.ndarray) -> np.ndarray:
    """Half of the proposals go where the sample's shares are, and half to similar sources."""
    guide = np.sqrt(shares) + _LEAST_GUIDE * np.exp(sources.log_chances / 2)
    similar = similar_proposal(sources.distances) * np.exp(sources.log_chances / 2)
    return (guide / guide.sum() + similar / similar.sum(axis=1, keepdims=True)) / 2
