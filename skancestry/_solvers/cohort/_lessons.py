"""What one sample of a cohort can teach, and how the teachers are related."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import as_matrix
from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage._reader import LinkageReader
from skancestry._solvers.linkage.summaries._draws import UNKNOWN
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior
from skancestry._solvers.panel._families import Families, find_families
from skancestry._solvers.panel._unexplained import POOR_CALLS

# A teacher is described by at most so many populations, which are those that it has most of.
MOST_POPULATIONS = 8
# So many of a teacher's draws are followed along its chromosomes. Many teachers share the noise.
_N_DRAWS = 6
# A window gives its haplotypes if both are of one population with this probability.
_SURE = 0.75
# With a lower call rate, a teacher's haplotypes would be mostly imputed from the references.
_LEAST_CALL_RATE_TO_DONATE = 0.9
# The samples are compared at so many SNPs, which tell first cousins from strangers.
_COMPARED_SNPS = 4096
# Two calls of one animal differ by less than this part of its heterozygosity, in mean square. A
# parent and its offspring differ by all of it.
_DUPLICATE_DISTANCE = 0.5
# The mean squared difference is shrunk towards that of strangers, as if by so many SNPs.
_DOUBTING_SNPS = 4


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """One teacher's calls and its ancestry.

    Attributes
    ----------
    calls : ndarray of shape (n_snps,)
    hypotheses : Hypotheses
    populations : ndarray of shape (MOST_POPULATIONS,)
    shares : ndarray of shape (n_windows, MOST_POPULATIONS)
        Each window's expected shares of those populations. Without a map there is one window.
    has_true_calls : bool
        False where shallow reads or allelic dropout leave the alleles in doubt.
    haplotypes : ndarray of bool, of shape (2, n_sites), or None
        Its phased alleles at the donors' sites.
    origins : ndarray of shape (n_windows,), or None
        The population that both haplotypes surely come from, or else `UNKNOWN`.
    """

    calls: np.ndarray
    hypotheses: Hypotheses
    populations: np.ndarray
    shares: np.ndarray
    has_true_calls: bool
    haplotypes: np.ndarray | None = None
    origins: np.ndarray | None = None


def lesson_of(reader: LinkageReader, posterior: LinkagePosterior) -> Lesson | None:
    """None for a sample with poor calls."""
    if posterior.diagnosis().reason == POOR_CALLS:
        return None
    evidence, draws, scorer = posterior.evidence, posterior.draws(), reader.scorer
    sample, is_linked = evidence.as_called, scorer.windows.is_linked
    local = draws.shares.mean(axis=0)[None]
    if is_linked:
        pairs = posterior.along.mean_pairs(_N_DRAWS)
        local = (pairs.sum(axis=1) + pairs.sum(axis=2)) / 2
    known = np.flatnonzero(draws.populations != UNKNOWN)
    leading = known[np.argsort(-local.sum(axis=0)[known])[:MOST_POPULATIONS]]
    padding = 0, MOST_POPULATIONS - len(leading)
    has_true_calls = sample.likelihoods is None and not evidence.dropout

    haplotypes = origins = None
    can_donate = has_true_calls and sample.information > _LEAST_CALL_RATE_TO_DONATE
    if can_donate and scorer.haplotypes and evidence.haplotypes.by_copying is not None:
        phased = scorer.haplotypes.phase(sample, evidence.candidates)[1][1]
        haplotypes = scorer.haplotypes.phaser.lanes.in_order(phased) > 0.5
        alike = np.diagonal(pairs, axis1=1, axis2=2)
        likeliest = draws.populations[alike.argmax(axis=1)]
        origins = np.where(alike.max(axis=1) > _SURE, likeliest, UNKNOWN)
    return Lesson(
        calls=sample.calls,
        hypotheses=Hypotheses.of(posterior),
        populations=np.pad(draws.populations[leading], padding),
        shares=np.pad(local[:, leading], ((0, 0), padding)).astype(np.float32),
        has_true_calls=has_true_calls,
        haplotypes=haplotypes,
        origins=origins,
    )


class Fingerprints:
    """Some of the teachers' calls, by which any sample finds the teacher that is most like it."""

    def __init__(self, calls: list[np.ndarray]) -> None:
        n_called = sum(each >= 0 for each in calls)
        common = np.flatnonzero(n_called >= np.max(n_called) / 2)
        self.snps = common[:: -(-len(common) // _COMPARED_SNPS)]
        self.calls = np.array([each[self.snps] for each in calls])
        is_called, dosages = self.calls >= 0, np.maximum(self.calls, 0)
        self.powers = np.array([is_called, dosages, dosages**2], np.float32)

    def distances(self, calls: np.ndarray) -> np.ndarray:
        """The mean squared difference from each teacher, over the SNPs that both have."""
        own = calls[self.snps].astype(np.float32)
        is_called, dosages = (own >= 0).astype(np.float32), np.maximum(own, 0)
        none, first, second = self.powers
        squares = second @ is_called - 2 * (first @ dosages) + none @ dosages**2
        return (squares + _DOUBTING_SNPS) / (none @ is_called + _DOUBTING_SNPS)

    def nearest(self, sample: Sample) -> int:
        return int(self.distances(sample.calls).argmin())


def without_duplicates(lessons: list[Lesson]) -> list[Lesson]:
    """Keep one lesson of each animal, which is the one with the most calls."""
    lessons = sorted(lessons, key=lambda lesson: -np.count_nonzero(lesson.calls >= 0))
    prints, kept = Fingerprints([lesson.calls for lesson in lessons]), []
    for row, lesson in enumerate(lessons):
        called = prints.calls[row][prints.calls[row] >= 0]
        n_heterozygous = _DUPLICATE_DISTANCE * np.count_nonzero(called == 1) + 2 * _DOUBTING_SNPS
        limit = n_heterozygous / (len(called) + _DOUBTING_SNPS)
        if not (prints.distances(lesson.calls)[:row] < min(limit, _DUPLICATE_DISTANCE)).any():
            kept.append(lesson)
    return kept


def families_of(lessons: list[Lesson], prints: Fingerprints, n_populations: int) -> Families:
    """The teachers' families, found as the references' are, by their estimated shares."""
    shares = np.array(
        [np.bincount(each.populations, each.shares.mean(0), n_populations) for each in lessons]
    )
    shares[shares.sum(axis=1) == 0] = 1  # Wholly unknown.
    shares = shares[:, shares.any(axis=0)]
    calls = as_matrix(np.where(prints.calls < 0, np.nan, prints.calls))
    return find_families(calls, shares / shares.sum(axis=1, keepdims=True))
