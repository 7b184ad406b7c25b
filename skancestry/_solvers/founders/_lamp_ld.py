"""LAMP-LD: founder HMMs score segments, and a second, shifted set places the breakpoints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from skancestry._kernels import record
from skancestry._solvers.founders._founder_hmm import FounderHMMs
from skancestry._solvers.founders._pair_loops import HAPLOID
from skancestry._solvers.founders._pieces import reference_haplotypes
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows

# A haplotype's alleles 0, 1 and missing, as the genotype likelihoods that a haploid pair takes.
_OF_ALLELES = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]], np.float32)


@dataclass(frozen=True, kw_only=True)
class SegmentScores(WindowScores):
    """The scores of a sample's segments, with their ``gaps`` and its `SegmentScorer.refine`."""

    gaps: np.ndarray
    refine: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@record
@dataclass(frozen=True, eq=False)
class SegmentScorer:
    """Founder HMMs of segments that lie ``gaps`` cM apart.

    ``shifted`` holds a second set, offset by half a segment, which places the breakpoints. Each
    segment is a run of whole windows.
    """

    hmms: FounderHMMs
    shifted: FounderHMMs
    gaps: np.ndarray

    @classmethod
    def fit(
        cls,
        panel: Panel,
        size: float,
        n_founders: int,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> SegmentScorer:
        """Train both sets of HMMs on segments of `size` cM."""
        windows = panel.windows
        (edges, gaps) = _segments(panel.windows, size)
        haplotypes = [reference_haplotypes(panel, k) for k in range(len(panel.members))]
        ends = edges[np.isinf(np.append(gaps, np.inf))]
        hmms, shifted = (
            FounderHMMs.fit(haplotypes, windows.bounds[each], n_founders, rng, n_jobs)
            for each in (edges, np.union1d(_middles(edges), ends))
        )
        return cls(hmms, shifted, gaps)

    def score(self, sample: Sample, candidates: np.ndarray, windows: Windows) -> SegmentScores:
        likelihoods = sample.genotype_likelihoods.T
        c = len(candidates)
        refine = partial(self.refine, likelihoods, candidates, windows)
        if sample.haplotypes is not None:
            alone = np.c_[np.full(c, HAPLOID), candidates]
            found = [
                self.hmms.pair_log_likelihoods(_OF_ALLELES[h], alone) for h in sample.haplotypes
            ]
            return SegmentScores(candidates, None, np.array(found), gaps=self.gaps, refine=refine)
        first, second = np.triu_indices(c)
        by_pair = np.empty((len(self.gaps), c, c))
        by_pair[:, first, second] = by_pair[:, second, first] = self.hmms.pair_log_likelihoods(
            likelihoods, candidates[np.c_[first, second]]
        )
        return SegmentScores(candidates, by_pair, gaps=self.gaps, refine=refine)

    def refine(
        self,
        likelihoods: np.ndarray,
        candidates: np.ndarray,
        windows: Windows,
        probabilities: np.ndarray,
        paths: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Convert each copy's `probabilities` and `paths` from segments to windows.

        Where the pair of populations changes, the breakpoint moves to its posterior median between
        the two segments' middles. The probabilities are interpolated by its cumulative posterior.
        """
        edges = np.searchsorted(windows.bounds, self.hmms.bounds)
        middles = _middles(edges)
        fine, moved = (np.repeat(each, np.diff(edges), axis=1) for each in (probabilities, paths))
        differs = np.diff(np.sort(paths, axis=0)).any(axis=0) & np.isfinite(self.gaps[1:])
        for left in np.flatnonzero(differs):
            low, high = middles[left : left + 2]
            places = windows.bounds[low : high + 1]
            pairs = paths[:, left : left + 2]
            segment = int(np.searchsorted(self.shifted.bounds, places[0]))
            scores = self.shifted.split_log_likelihoods(likelihoods, segment, candidates[pairs.T])
            chances = softmax(scores[places - places[0]])
            passed = np.cumsum(chances)[:-1]
            before = probabilities[:, left, None]
            after = probabilities[:, left + 1, None]
            fine[:, low:high] = before + passed[:, None] * (after - before)
            moved[:, low:high] = pairs[:, (passed > 0.5).astype(int)]
        return fine, moved


def _segments(windows: Windows, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the segments' edges as window indices, and the cM before each segment."""
    opens = np.isinf(windows.gaps)
    places = windows.places[windows.bounds[:-1]]
    cells = (places - places[opens][np.cumsum(opens) - 1]) // size
    edges = np.append(np.flatnonzero(opens | (np.diff(cells, prepend=0) != 0)), len(opens))
    bounds = windows.bounds[edges]
    centres = np.add.reduceat(windows.places, bounds[:-1]) / np.diff(bounds)
    return edges, np.where(opens[edges[:-1]], np.inf, np.diff(centres, prepend=0))


def _middles(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) // 2
