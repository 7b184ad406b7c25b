"""One sample, as the genetic models read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from skancestry._kernels import Matrix

# The likelihoods of the genotypes 0, 1 and 2 (rows), given the calls 0, 1, 2 and missing.
_OF_CALLS = np.array([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]], np.float32)
# A gap between two calls that is so many times the usual one is a region that was not typed.
_GAP_FACTOR = 25


@dataclass(frozen=True)
class Sample:
    """``calls``, (n_snps,) int8 with -1 for missing, and what else is known.

    ``haplotypes`` has shape (2, n_snps). ``likelihoods``, (3, n_snps) float32, are those of the
    genotypes 0, 1 and 2 where the calls are not certain.
    """

    calls: np.ndarray
    haplotypes: np.ndarray | None = None
    likelihoods: np.ndarray | None = None

    @classmethod
    def of(cls, X: Matrix, row: int) -> Sample:
        one = X.take(rows=slice(row, row + 1))
        haplotypes = np.ascontiguousarray(one.haplotypes()[0]) if X.is_phased else None
        # Deep reads leave no doubt of the calls, which take the quicker paths.
        if (likelihoods := one.likelihoods()) is not None:
            likelihoods = np.ascontiguousarray(likelihoods[0].T) if one.is_shallow()[0] else None
        return cls(np.ascontiguousarray(one.calls()[0]), haplotypes, likelihoods)

    def only(self, is_kept: np.ndarray) -> Sample:
        """Unphased, and with the other SNPs missing."""
        likelihoods = self.likelihoods
        if likelihoods is not None:
            likelihoods = np.where(is_kept, likelihoods, np.float32(1))
        return Sample(np.where(is_kept, self.calls, np.int8(-1)), None, likelihoods)

    @cached_property
    def genotype_likelihoods(self) -> np.ndarray:
        """Shape (3, n_snps), with a greatest value of 1 at each SNP; a missing call has three."""
        return _OF_CALLS.take(self.calls, axis=1) if self.likelihoods is None else self.likelihoods

    @cached_property
    def is_informative(self) -> np.ndarray:
        """Whether each SNP has any evidence."""
        return self.calls >= 0 if self.likelihoods is None else self.likelihoods.min(axis=0) < 1

    @cached_property
    def informative(self) -> np.ndarray:
        """The SNPs with any evidence."""
        return np.flatnonzero(self.is_informative)

    @cached_property
    def information(self) -> float:
        """From 0 to 1: the call rate for certain calls, and a half for one read at every SNP."""
        if self.likelihoods is None:
            return np.count_nonzero(self.calls >= 0) / len(self.calls)
        # How much of a genotype's variance the evidence removes, at an allele frequency of 1/2.
        none, one, two = self.likelihoods
        total = none + 2 * one + two
        return float(1 - 2 * np.mean((none + two) / total - ((two - none) / total) ** 2))

    @cached_property
    def coverage(self) -> float:
        """The part of the genome that has calls, as when a file holds only some chromosomes."""
        gaps = np.diff(np.concatenate([[-1], self.informative, [len(self.calls)]])) - 1
        some = np.sort(gaps[:: len(gaps) // 100 + 1])
        longest_by_chance = _GAP_FACTOR * (1 + some[len(some) // 2])
        return max(1 - gaps[gaps > longest_by_chance].sum() / len(self.calls), 1 / len(self.calls))

    @cached_property
    def density(self) -> float:
        """The `information` within that part."""
        return min(self.information / self.coverage, 1.0)

    def seed(self, model_seed: int) -> int:
        """A 32-bit seed from the model's and the calls, and so not from any other sample."""
        digest = blake2b(self.calls.data, digest_size=4, key=b"%d" % model_seed)
        return int.from_bytes(digest.digest(), "little")
