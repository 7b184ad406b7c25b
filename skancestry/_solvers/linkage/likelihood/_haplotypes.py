"""Score a sample's windows by the haplotypes that it shares with each candidate population."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage.likelihood._copying import MISCOPY, Copier
from skancestry._solvers.linkage.likelihood._table_loops import WORST_MATCH
from skancestry._solvers.phasing._blocks import block_starts
from skancestry._solvers.phasing._donor_panel import dealt_stretches
from skancestry._solvers.phasing._phaser import Phaser
from skancestry._solvers.scorers._block_haplotypes import HaplotypeModel, donors_in_blocks

# With fewer calls a window, a query's phase would only confirm the first guess at its ancestry.
MIN_CALLS_TO_PHASE = 4
# In cM. A longer window counts as several of these.
PHASING_WINDOW = 3.0
# A sample with this part of the sites is read in the blocks of all of them, which are counted once.
_MIN_CALL_RATE_FOR_SHARED_BLOCKS = 0.75
# Reads are phased at any depth, and trusted by half at so many calls' worth a window.
_HALF_PHASED = MIN_CALLS_TO_PHASE + 1
# A phase that is trusted less than this is not worth the time.
_MIN_PHASE_QUALITY = 0.05
# The references stand for the great-grandparents, whose haplotypes have since recombined.
_MEIOSES = 3
# A sample is phased against the donors of so many of its leading candidates.
_MAX_PHASING_POPULATIONS = 12


@dataclass(frozen=True)
class HaplotypeScores:
    """The evidence of haplotypes for c candidates, in one of two forms or in neither.

    Attributes
    ----------
    by_copying : ndarray of shape (2 phasings, 2 copies, n_windows, c)
        The log-likelihood of each of the sample's haplotypes, as a copy of each one's donors.
    by_blocks : ndarray of shape (len(block_windows), c, c)
        For calls too few to phase: the likelihood of each pair, summed over the phases.
    block_windows : ndarray
        The windows in the middle of those blocks.
    quality : float
        Shallow reads are phased by guesses that copying would confirm. So the haplotypes keep only
        this part of their weight, and allele frequencies take over the rest.
    """

    by_copying: np.ndarray | None = None
    by_blocks: np.ndarray | None = None
    block_windows: np.ndarray | None = None
    quality: float = 1.0

    @cached_property
    def copied(self) -> np.ndarray:
        """``by_copying`` as likelihoods, relative to the best candidate's and never 0."""
        assert self.by_copying is not None
        best = np.ascontiguousarray(np.moveaxis(self.by_copying, -1, 0)).max(axis=0)
        return np.exp(np.maximum(self.by_copying - best[..., None], WORST_MATCH))


class HaplotypeScorer:
    """Scores any sample against the donors of one model."""

    def __init__(self, model: LinkageModel, windows: Windows) -> None:
        assert model.donors
        self.model, self.donors, self.windows = model, model.donors, windows
        self.sites = sites = np.flatnonzero(np.asarray(model.copied_snps))
        self.window_of = windows.of_snps
        self.phaser = Phaser(model.donors, windows.places[sites])
        self.stretches = dealt_stretches(windows.places[sites])
        at_sites = model.frequencies[:, sites], self.window_of[sites], len(windows.gaps)
        self.n_spans = len(windows.gaps) * max(model.window_size / PHASING_WINDOW, 1)
        self.copier = Copier(model.donors, self.phaser.lanes, *at_sites)

    def score(
        self, sample: Sample, candidates: np.ndarray, leading: np.ndarray, allele_error: float = 0.0
    ) -> HaplotypeScores:
        """The sample is phased against the first few of the `leading` populations."""
        quality, called = 1.0, np.flatnonzero(sample.calls[self.sites] >= 0)
        if sample.likelihoods is not None:
            per_window = sample.density * len(self.sites) / self.n_spans
            quality = 1 / (1 + (_HALF_PHASED / per_window) ** 2)
            if quality < _MIN_PHASE_QUALITY:
                return HaplotypeScores(quality=0.0)
        if (
            sample.likelihoods is not None
            or len(called) >= MIN_CALLS_TO_PHASE * self.n_spans * sample.coverage
        ):
            phased, miscopy = self.phase(sample, leading), max(MISCOPY, min(allele_error, 0.25))
            scores = self.copier.scores(*phased, candidates, self.model.copying_rate, miscopy)
            return HaplotypeScores(by_copying=scores, quality=quality)
        if not len(called):
            return HaplotypeScores(quality=0.0)
        if len(called) >= _MIN_CALL_RATE_FOR_SHARED_BLOCKS * len(self.sites) * sample.coverage:
            blocks, rows = replace(self._all_blocks, **self._smoothing), candidates
        else:
            blocks, rows = self.haplotypes_at(called, candidates), np.arange(len(candidates))
        middles = self.window_of[blocks.haplotypes.middles]
        windows, of_block = np.unique(middles, return_inverse=True)
        calls = sample.calls[blocks.haplotypes.snps]
        tables = blocks.tables(calls, rows, of_block, len(windows), _MEIOSES)[0]
        return HaplotypeScores(by_blocks=tables, block_windows=windows)

    @cached_property
    def _all_blocks(self) -> HaplotypeModel:
        return self.haplotypes_at(np.arange(len(self.sites)), np.arange(len(self.donors.sizes)))

    @property
    def _smoothing(self) -> dict[str, Any]:
        return {"recombination": self.model.recombination, "pseudocount": self.model.pseudocount}

    def phase(self, sample: Sample, leading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The genotypes' likelihoods in lanes, and two phasings of them."""
        likelihoods = sample.genotype_likelihoods
        if len(self.sites) < len(sample.calls):
            likelihoods = likelihoods.take(self.sites, axis=1)
        likelihoods = self.phaser.lanes.lay(likelihoods, 1)
        return likelihoods, self.phaser.phasings(likelihoods, leading[:_MAX_PHASING_POPULATIONS])

    def haplotypes_at(self, called: np.ndarray, populations: np.ndarray) -> HaplotypeModel:
        """The donors' haplotypes in blocks of some of their sites alone."""
        model, snps = self.model, self.sites[called]
        cm = self.windows.places[snps]
        starts = block_starts(self.stretches[called], cm)
        counts = donors_in_blocks(self.donors, populations, called, starts)
        frequencies = model.frequencies[np.ix_(populations, snps)]
        return HaplotypeModel(replace(counts, snps=snps), frequencies, cm, **self._smoothing)

    def is_one_haplotype(self, sample: Sample, leading: np.ndarray) -> bool:
        """Whether a sample without heterozygotes is an inbred line, and not one read a site.

        A line copies the donors well. Single reads keep changing between two haplotypes, which a
        higher rate of miscopying explains better.
        """
        leading = leading[:_MAX_PHASING_POPULATIONS]
        arguments = *self.phase(sample, leading), leading, self.model.copying_rate
        exact, loose = (
            self.copier.scores(*arguments, miscopy).max(axis=3).sum()
            for miscopy in (MISCOPY, 5 * MISCOPY)
        )
        return bool(exact > loose)
