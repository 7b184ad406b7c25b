"""What the first crosses of held-out references show.

In a first cross the truth is known in every window: one copy is from each of two populations.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import run_each
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage.likelihood._haplotypes import HaplotypeScores
from skancestry._solvers.linkage.likelihood._scorer import LinkageScorer
from skancestry._solvers.scorers._frequency_loops import pair_scores


@dataclass(frozen=True)
class FirstCross:
    """One cross's scores for c ``candidates``. Its ``parents`` are places among those.

    ``by_frequency``, of shape (2, n_windows, c), is the log-likelihood of each candidate in the
    place of one parent, given the other. It is already discounted for linkage disequilibrium.
    """

    candidates: np.ndarray
    parents: np.ndarray
    by_frequency: np.ndarray
    haplotypes: HaplotypeScores

    @property
    def has_haplotypes(self) -> bool:
        return self.haplotypes.by_copying is not None or self.haplotypes.by_blocks is not None

    def donor_likelihoods(self, other: np.ndarray) -> np.ndarray:
        """The likelihood that each candidate's donors match one copy, (n_phasings, n_windows, c).

        The other copy is matched by the candidates' donors in the proportions of `other`.
        """
        other = other.astype(np.float32)
        if self.haplotypes.by_blocks is not None:
            return (self.haplotypes.by_blocks @ other)[None]
        copied = self.haplotypes.copied
        return (copied * (copied @ other)[:, ::-1, :, None]).sum(axis=1)


def score_first_crosses(
    scorer: LinkageScorer, samples: list[Sample], parents: np.ndarray, n_jobs: int | None
) -> list[FirstCross]:
    """`parents` has two populations for each sample, or one for a purebred."""

    def score(row: int) -> FirstCross:
        # A copy of the sample, so that what it caches is not kept for every cross.
        found = scorer.score(Sample(samples[row].calls), parents[row])
        n_candidates, places = len(found.candidates), np.resize(np.arange(parents.shape[1]), 2)
        arguments = found.basis, np.arange(n_candidates), scorer.windows.bounds
        pairs = pair_scores(found.sample.genotype_likelihoods, *arguments)
        by_frequency = pairs[:, places[::-1], :n_candidates].swapaxes(0, 1)
        return FirstCross(
            found.candidates, places, by_frequency * found.ld_weights[:, None], found.haplotypes
        )

    return run_each(score, len(samples), n_jobs)
