"""Score a sample's windows by the frequencies of its short haplotypes, as Doehring does."""

import math

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import Shortlister
from skancestry._solvers.hmm._lanes import LaneLayout
from skancestry._solvers.scorers._block_loops import mix_tables
from skancestry._solvers.scorers._block_windows import block_windows
from skancestry._solvers.scorers._pedigree_model import PedigreeModel, Recounter

# The number of candidates is chosen so that the blocks times the pairs of candidates stay near
# this.
_TABLE_BUDGET = 2_000_000
# The shortlist holds at least this many populations, whatever the budget.
_MIN_CANDIDATES = 24
# The references stand for the great-grandparents, whose haplotypes have recombined in three
# meioses.
_MEIOSES = 3


class PedigreeScorer:
    """Scores any sample, whose SNPs are in the order of ``windows``, under one model."""

    def __init__(self, model: PedigreeModel, genetic_map: GeneticMap) -> None:
        self.model = model
        self.recounter = Recounter(model, genetic_map)
        self.windows = block_windows(model.haplotypes, genetic_map)
        self.shortlister = Shortlister(model.allele_frequencies, self.windows)
        affordable = int(np.sqrt(_TABLE_BUDGET / len(model.haplotypes.totals)))
        self.n_candidates = min(max(affordable, _MIN_CANDIDATES), len(model.resemblance))

    def candidates(self, sample: Sample) -> np.ndarray:
        """Shortlist the populations to score, by their allele frequencies.

        First come the populations that have a rough share or resemble one that has. The remaining
        places go to those that would best explain some tract.
        """
        if self.n_candidates == len(self.model.resemblance):
            return np.arange(self.n_candidates)
        order, shares = self.shortlister.rank(sample)
        is_supported = (shares + self.model.resemblance @ shares)[order] > 1 / self.n_candidates
        return np.sort(order[np.argsort(~is_supported, kind="stable")[: self.n_candidates]])

    def tables(self, sample: Sample, candidates: np.ndarray, layout: LaneLayout) -> np.ndarray:
        """The tempered likelihoods of each pair of candidates, (c, c, n_rows, LANES)."""
        model = self.model
        calls = sample.calls
        places = layout.places[self.windows.of_snps]
        if self.recounter.is_low_density(calls):
            sites = sample.informative
            model = self.recounter.at(sites)
            calls = calls[sites]
            places = places[sites]
        of_block = places[
            (model.haplotypes.block_starts[:-1] + model.haplotypes.block_starts[1:]) // 2
        ]
        tables = model.tables(calls, candidates, of_block, math.prod(layout.shape), _MEIOSES)[0]
        _temper(tables, model.power, sample.information)
        mixing = model.resemblance[np.ix_(candidates, candidates)]
        mixing /= mixing.sum(axis=1, keepdims=True)
        by_pair = np.ascontiguousarray(tables.reshape(len(tables), -1).T)
        by_pair = by_pair.reshape(*mixing.shape, *layout.shape)
        mix_tables(by_pair, mixing, tables.reshape(by_pair.shape))
        _temper(by_pair, model.mixed_power, sample.information)
        return by_pair


def power_at(power: float, call_rate: float) -> float:
    """Return the likelihood's tempering power for a sample with this call rate.

    The power corrects for LD between SNPs, so it rises towards 1 as the called SNPs thin out.
    """
    return 1 / (1 + (1 / power - 1) * call_rate)


def _temper(tables: np.ndarray, power: float, call_rate: float) -> None:
    if power < 1:
        np.log(tables, out=tables)
        np.exp(np.multiply(tables, np.float32(power_at(power, call_rate)), out=tables), out=tables)
