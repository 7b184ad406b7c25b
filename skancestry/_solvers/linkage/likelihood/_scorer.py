"""Gather one sample's evidence: its candidate populations, its call quality and its haplotypes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import Shortlister
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._outside import Sisters
from skancestry._solvers.linkage.likelihood._copying import MISCOPY
from skancestry._solvers.linkage.likelihood._dropout import estimate_dropout, with_dropout
from skancestry._solvers.linkage.likelihood._haplotypes import (
    MIN_CALLS_TO_PHASE,
    HaplotypeScorer,
    HaplotypeScores,
)
from skancestry._solvers.linkage.likelihood._parents import ParentFinder
from skancestry._solvers.linkage.sampler._proposals import likely_populations
from skancestry._solvers.panel._call_quality import assess_calls, poor_typing_chance

# Few calls shortlist poorly, so they keep more candidates: this many calls' worth of them.
_SHORTLIST_CALLS = 200_000
# The limits on that number.
_FEWEST_CANDIDATES = 11
_MOST_FOR_FEW_CALLS = 47
# A sample with many calls may have up to so many, if its frequencies support them.
_MOST_SUPPORTED = 31
# Without a map there are no tables by pair, so far more candidates can be afforded.
_MOST_UNLINKED = 127
# So many of them are kept once their blocks of haplotypes have been scored.
_KEPT_BY_BLOCKS = 32
# The first crosses of the tuning are compared, so they all get at least this same number.
_CANDIDATES_IN_TUNING = 20
# Donors that match this part of a sample's windows are evidence for their relatives, so they stay.
_MIN_MATCHES = 0.01
# Rough shares give a population that the sample lacks up to about this much.
_LEAST_UNTYPED_SHARE = 0.03
# A purebred parent gives a half, which rough shares may understate.
_PARENT_SHARE = 0.35


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one sample shows, before any weight or prior.

    Attributes
    ----------
    sample, as_called : Sample
        The sample with any allelic dropout allowed for, and as it came.
    candidates, shares : ndarray of shape (c,)
        The populations that it may have, from the likeliest, and their rough shares.
    basis : ndarray of shape (c + 2, n_snps)
        The basis of `Sources`, as this sample's calls would read it.
    ld_weights : ndarray of shape (n_windows,)
        The discount on each window's SNPs for repeating each other.
    error_rate, dropout : float
        The part of its calls that are random, and of its heterozygotes that were lost.
    poor_chance : float
        The chance of many such faults, by its call rate alone.
    is_mixed_dna : bool
        Whether the calls are those of two animals together.
    haplotypes : HaplotypeScores
    """

    sample: Sample
    as_called: Sample
    candidates: np.ndarray
    shares: np.ndarray
    basis: np.ndarray
    ld_weights: np.ndarray
    error_rate: float
    dropout: float
    poor_chance: float
    is_mixed_dna: bool
    haplotypes: HaplotypeScores


class LinkageScorer:
    """Scores any sample under one model."""

    def __init__(self, model: LinkageModel, windows: Windows) -> None:
        self.model, self.windows = model, windows
        self.shortlister = Shortlister(model.frequencies, windows)
        self.sisters = Sisters.of(model.frequencies)
        self.lost_alleles = self.sisters.lost_alleles
        self.centre = model.frequencies.mean(axis=0)
        self.haplotypes = HaplotypeScorer(model, windows) if model.donors else None
        if self.haplotypes:
            self.parent_finder = ParentFinder(self.haplotypes.donors, self.haplotypes.stretches)

    def use(self, model: LinkageModel) -> None:
        """Take other weights for the same references."""
        self.model = model
        if not model.donors:
            self.haplotypes = None
        if self.haplotypes:
            self.haplotypes.model = model

    def score(self, sample: Sample, parents: np.ndarray | None = None) -> Evidence:
        """A first cross's `parents`, where they are known, become its first two candidates."""
        sample = self._at_comparable_snps(sample)
        leading, shares = self._shortlist(sample, is_tuning=parents is not None)
        candidates = leading
        if parents is not None:
            candidates = np.append(parents, leading[~np.isin(leading, parents)])[: len(leading)]
        blend = self.shortlister.mixture(shares)
        error_rate, dropout, is_mixed_dna, poor_chance = 0.0, 0.0, False, poor_typing_chance(1.0)
        if sample.likelihoods is None:
            poor_chance = poor_typing_chance(sample.density)
            error_rate, is_mixed_dna = assess_calls(
                sample.calls, blend, self.lost_alleles, poor_chance
            )
            dropout = self._dropout(sample, leading, shares, blend, poor_chance)
        read = with_dropout(sample, dropout, blend) if dropout else sample

        frequencies, rows, scorer = self.model.frequencies, candidates, self.haplotypes
        if parents is None and (reduced := self._without_parents(read, candidates, shares)):
            frequencies, scorer = reduced.frequencies, HaplotypeScorer(reduced, self.windows)
            rows = leading = np.arange(len(candidates))
        # A random call has one of its two alleles wrong on average.
        allele_error = error_rate / 2
        haplotypes = HaplotypeScores(quality=0.0)
        if scorer:
            haplotypes = scorer.score(read, rows, leading, allele_error)
        if haplotypes.by_blocks is not None and parents is None:
            kept = _supported_by_blocks(haplotypes.by_blocks)
            candidates, rows = candidates[kept], rows[kept]
            haplotypes = replace(haplotypes, by_blocks=haplotypes.by_blocks[:, kept[:, None], kept])
        return Evidence(
            sample=read,
            as_called=sample,
            candidates=candidates,
            shares=shares[candidates] + 1e-9 * (not shares[candidates].any()),
            basis=_as_read(frequencies, rows, self.centre, allele_error),
            ld_weights=(1 / (1 + read.density * self.model.redundancy)).astype(np.float32),
            error_rate=error_rate,
            dropout=dropout,
            poor_chance=poor_chance,
            is_mixed_dna=is_mixed_dna,
            haplotypes=haplotypes if scorer else replace(haplotypes, quality=1.0),
        )

    def _at_comparable_snps(self, sample: Sample) -> Sample:
        """Only the shared SNPs, if the sample may descend from a population that lacks the others.

        At those, that population would lose its share to the ones that were typed.
        """
        if self.model.shared_snps is None:
            return sample
        shared = sample.only(self.model.shared_snps)
        if not len(shared.informative):
            return sample
        on_smaller_chip = self.shortlister.rough_shares(shared)[self.model.on_smaller_chip].sum()
        return shared if on_smaller_chip > _LEAST_UNTYPED_SHARE else sample

    def _shortlist(self, sample: Sample, is_tuning: bool) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, from the likeliest, and the rough shares of all the populations."""
        if is_tuning:
            count = _SHORTLIST_CALLS // len(sample.calls)
            count = min(max(count, _CANDIDATES_IN_TUNING), _MOST_FOR_FEW_CALLS)
            return self.shortlister.leading(sample, count, count)
        # Where haplotypes are few enough to count for all, they shorten the list themselves.
        is_sparse = (
            self.haplotypes and len(sample.calls) < MIN_CALLS_TO_PHASE * self.haplotypes.n_spans
        )
        is_cheap = not self.windows.is_linked or (is_sparse and sample.likelihoods is None)
        limit = _MOST_UNLINKED if is_cheap else _MOST_FOR_FEW_CALLS
        fewest = _SHORTLIST_CALLS // max(len(sample.informative), 1)
        fewest = min(max(fewest, _FEWEST_CANDIDATES), limit)
        most = max(fewest, _MOST_SUPPORTED)
        candidates, shares = self.shortlister.leading(sample, fewest, most)
        if self.model.population_confusion is not None and len(candidates) < len(shares):
            matches = shares @ self.model.population_confusion
            matches[candidates] = 0
            count = min(np.sum(matches > _MIN_MATCHES), most - len(candidates))
            candidates = np.append(candidates, np.argsort(-matches)[: max(count, 0)])
        return candidates, shares

    def _dropout(
        self,
        sample: Sample,
        leading: np.ndarray,
        shares: np.ndarray,
        blend: np.ndarray,
        poor_chance: float,
    ) -> float:
        inbreeding = float(shares**2 @ self.model.inbreeding)
        dropout = estimate_dropout(sample, self.model.frequencies, shares, inbreeding, poor_chance)
        lacks_all = dropout > 1 - 5 * MISCOPY
        if lacks_all and self.haplotypes and self.haplotypes.is_one_haplotype(sample, leading):
            return 0.0
        return dropout

    def _without_parents(
        self, sample: Sample, candidates: np.ndarray, shares: np.ndarray
    ) -> LinkageModel | None:
        """The candidates' model without the sample's parents, if any is among the references."""
        if not self.haplotypes or sample.likelihoods is not None:
            return None
        calls, found = sample.calls[self.haplotypes.sites], {}
        for population in candidates[shares[candidates] > _PARENT_SHARE]:
            if (pairs := self.parent_finder.find(calls, population)) is not None:
                found[population] = pairs
        return self.parent_finder.without(self.model, candidates, found) if found else None


def _supported_by_blocks(tables: np.ndarray) -> np.ndarray:
    """The places of the candidates that best explain some blocks, from the best."""
    weights = likely_populations(np.ascontiguousarray(np.moveaxis(tables, 0, -1)))
    return np.argsort(-weights, kind="stable")[:_KEPT_BY_BLOCKS]


@jit(fastmath=True)
def _as_read(
    frequencies: np.ndarray, rows: np.ndarray, centre: np.ndarray, allele_error: float
) -> np.ndarray:
    """These rows, the centre and one half, as the chance of reading the counted allele."""
    basis = np.empty((len(rows) + 2, len(centre)), np.float32)
    error, kept = np.float32(allele_error), np.float32(1 - 2 * allele_error)
    for place in range(len(rows)):
        for snp in range(len(centre)):
            basis[place, snp] = error + kept * frequencies[rows[place], snp]
    for snp in range(len(centre)):
        basis[-2, snp], basis[-1, snp] = error + kept * centre[snp], 0.5
    return basis
