"""From a sample to its posterior under `DBAncestry`'s model."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import require_memory, thread_count
from skancestry._solvers._error import least_misassigned
from skancestry._solvers.genome._panel import squared_distances
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import thinned
from skancestry._solvers.genome._windows import is_mostly_mapped
from skancestry._solvers.linkage.likelihood._admixture import fit_admixture
from skancestry._solvers.linkage.likelihood._builder import (
    SUMMARY_SNPS,
    telling_sites,
    with_exact_snps,
)
from skancestry._solvers.linkage.likelihood._evaluation import Weights, make_likelihood
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._homozygosity import NO_HOMOZYGOSITY
from skancestry._solvers.linkage.prior._prior import closed_prior
from skancestry._solvers.linkage.sampler._genomes import draw_genomes
from skancestry._solvers.linkage.sampler._proposals import (
    likely_populations,
    similar_proposal,
    uniform_proposal,
)
from skancestry._solvers.linkage.sampler._search import Chains, Effort, sample_states
from skancestry._solvers.linkage.sampler._target import make_target
from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._pedigrees import (
    PedigreePosterior,
    nearest_trees,
    summarise_trees,
)
from skancestry._solvers.linkage.summaries._posterior import SampledPosterior
from skancestry._solvers.scorers._pedigree import PedigreeScorer, power_at
from skancestry._solvers.scorers._pedigree_model import PedigreeModel
from skancestry._solvers.tuning._pedigree_chains import sample_trees

# The warm-up starts as if there were only so many windows, so that chains can leave poor modes.
_WINDOWS_WHEN_HOT = 10
# The shares of least expected error drop every ancestor below even odds. The posterior mean keeps
# them all, but spreads its mass thinly. The estimate gives the mean this weight.
_MEAN_WEIGHT = 0.5


class PedigreeModelPosterior(SampledPosterior):
    """Its family trees come from chains of their own, `trees`, which ran until they converged."""

    def __init__(self, *arguments: Any, trees: Chains, **sampled: Any) -> None:
        super().__init__(*arguments, **sampled)
        self.trees = trees

    def pedigree(self, names: Sequence[Hashable], level: float) -> PedigreePosterior:
        is_tree = nearest_trees(self.chains.draws.ravel(), self.draws(), self.populations)[1]
        slots = self.populations[self.trees.draws["slots"].reshape(-1, 8)]
        is_counted = np.ones(len(slots), bool)
        return summarise_trees(self.trees, slots, is_counted, is_tree.mean(), names, level)


class PedigreeReader:
    """Runs chains over the trees for each of `tree_lengths`, and then over mixtures too."""

    def __init__(
        self,
        model: PedigreeModel,
        genetic_map: GeneticMap,
        tree_lengths: Sequence[int],
        effort: Effort,
        n_jobs: int | None,
        prior: str = "trees",
        proposal: str = "likely",
    ) -> None:
        self.model, self.proposal, self.is_linked = model, proposal, is_mostly_mapped(genetic_map)
        self.tree_lengths, self.effort = tree_lengths, effort
        self.scorer = PedigreeScorer(model, genetic_map)
        self.genome = Genome(self.scorer.windows, 0.0, is_exact=True)
        self.prior = closed_prior(len(model.resemblance), prior == "uniform")
        self.first_power = min(_WINDOWS_WHEN_HOT / len(self.scorer.windows.gaps), 0.5)
        self.distances = squared_distances(model.allele_frequencies)
        # Each thread holds a sample's tables in two layouts.
        size = 8 * math.prod(self.genome.layout.shape) * self.scorer.n_candidates**2
        advice = "Give a genetic map, fewer SNPs or fewer jobs."
        require_memory(size * thread_count(n_jobs), "The likelihood tables", advice)

    def __call__(self, sample: Sample, seed: int) -> PedigreeModelPosterior:
        rng, candidates = np.random.default_rng(seed), self.scorer.candidates(sample)
        linked, unlinked = self.genome.linked, self.genome.unlinked
        if self.is_linked:
            tables = self.scorer.tables(sample, candidates, self.genome.layout)
            linked = linked._replace(near=tables)
            shares = weights = likely_populations(tables)
        else:
            unlinked, shares = self._unlinked(sample, candidates)
            weights = np.sqrt(shares) + 0.1
        likelihood = make_likelihood(linked, unlinked, NO_HOMOZYGOSITY, Weights())
        prior = self.prior.for_sources(candidates, np.empty(0))
        target = make_target(likelihood, prior, self._proposal(candidates, weights / weights.sum()))
        trees = sample_trees(target, self.tree_lengths, self.effort.n_chains, self.first_power, rng)
        chains = sample_states(target, trees.draws, shares, self.effort, rng)
        states = chains.draws.ravel()
        genomes = draw_genomes(likelihood, states, len(candidates), rng)
        draws = AncestryDraws.of(states, *genomes, candidates)
        least = least_misassigned(np.sort(draws.shares, axis=0))
        return PedigreeModelPosterior(
            draws,
            least + _MEAN_WEIGHT * (draws.shares.mean(axis=0) - least),
            len(self.model.resemblance),
            trees=trees,
            genome=self.genome,
            likelihood=likelihood,
            chains=chains,
            populations=candidates,
        )

    def _unlinked(self, sample: Sample, candidates: np.ndarray) -> tuple[Any, np.ndarray]:
        """The likelihood without a map, and the admixture model's shares."""
        frequencies, evenly = (
            self.model.allele_frequencies[candidates],
            np.ones(len(sample.calls), "f4"),
        )
        start = self.scorer.shortlister.rough_shares(sample)[candidates]
        sites = thinned(sample.informative, SUMMARY_SNPS)
        fit = fit_admixture(
            sample.genotype_likelihoods, frequencies, evenly, start / start.sum(), sites
        )
        power = power_at(self.model.power * self.model.mixed_power, sample.information)
        each = np.eye(len(candidates))
        unlinked = self.genome.unlinked._replace(
            quadratic=fit.of_blends(each, power), sisters=np.arange(len(candidates))
        )
        sites = telling_sites(sample, frequencies[fit.shares > 0])
        return with_exact_snps(unlinked, sample, frequencies, sites, each, fit, power), fit.shares

    def _proposal(self, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.proposal == "uniform":
            return uniform_proposal(len(candidates))
        if self.proposal == "similar":
            return similar_proposal(self.distances[np.ix_(candidates, candidates)])
        return weights[None]
