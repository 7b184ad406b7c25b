"""The copying HMM, whose states are reference haplotypes.

It plays the part of `SiteChain` where the states are too many for a table of their alleles.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skancestry._kernels import record
from skancestry._kernels._vectors import LANES, aligned_zeros
from skancestry._solvers.hmm._checkpoints import forward_backward_at
from skancestry._solvers.hmm._donor_loops import sweep
from skancestry._solvers.hmm._site_chain import AncestryMoves

_NO_SITES = np.empty(0, np.intp)


@record
@dataclass(frozen=True, eq=False)
class DonorBits:
    """The donors' alleles, packed in groups of `LANES` donors.

    Bit i of ``bits[snp, group]`` is the allele of the group's donor i. Population k has
    ``sizes[k]`` donors, and no group mixes populations.
    """

    bits: np.ndarray
    sizes: np.ndarray

    def __post_init__(self) -> None:
        # The loops do not check bounds, and the arrays may come from a model file.
        if self.sizes.min() < 1 or self.bits.shape[1:] != (len(self.owners),):
            raise ValueError("The donors' bits do not fit their numbers.")

    @classmethod
    def pack(cls, haplotypes: Iterable[np.ndarray]) -> DonorBits:
        """Pack each population's alleles, which have the shape (n_haplotypes, n_snps)."""
        columns, sizes = [], []
        for alleles in haplotypes:
            padded = np.pad(alleles, ((0, -len(alleles) % LANES), (0, 0)))
            columns.append(np.packbits(padded.T.copy(), axis=1, bitorder="little"))
            sizes.append(len(alleles))
        return cls(np.hstack(columns).view("<u2"), np.array(sizes))

    @cached_property
    def owners(self) -> np.ndarray:
        """The population of each group."""
        return np.repeat(np.arange(len(self.sizes)), -(-self.sizes // LANES))

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each donor's number within its population, (n_groups, LANES), or -1 for an empty lane."""
        within = np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)
        numbers = within[:, None] * LANES + np.arange(LANES)
        return np.where(numbers < self.sizes[self.owners, None], numbers, -1)

    def chain(
        self,
        sources: np.ndarray,
        miscopies: ArrayLike,
        crossings: ArrayLike = 0.0,
        *,
        barred: np.ndarray | bool = False,
    ) -> DonorChain:
        """Build a chain whose layer k draws a population from ``sources[k]``, and then a donor.

        Donors that are `barred` are never drawn. `miscopies` is broadcast against `sources`, and
        `barred` against `numbers`.
        """
        layers, groups = np.nonzero(sources[:, self.owners])
        allowed = (self.numbers >= 0) & ~np.asarray(barred)
        owners = self.owners[groups]
        each = sources[layers, owners] / np.bincount(self.owners, allowed.sum(axis=1))[owners]
        return DonorChain(
            self.bits,
            groups.copy(),
            np.searchsorted(layers, np.arange(len(sources) + 1)),
            (allowed[groups] * each[:, None]).astype(np.float32),
            np.broadcast_to(miscopies, sources.shape)[layers, owners].astype(np.float32),
            np.full(len(self.bits), crossings, np.float32),
        )


class DonorChain(NamedTuple):
    """A haplotype copies one donor at a time, within one of several layers, such as ancestries.

    Layer k has the rows ``bounds[k]:bounds[k + 1]``. Row r copies the group ``groups[r]`` with the
    error ``miscopies[r]``, and ``priors[r]`` are its donors' probabilities on entering the layer.
    ``crossings[snp]`` is the probability that a haplotype that keeps its donor animal switches to
    that animal's other haplotype, which is the neighbouring bit.
    """

    bits: np.ndarray
    groups: np.ndarray
    bounds: np.ndarray
    priors: np.ndarray
    miscopies: np.ndarray
    crossings: np.ndarray

    def posteriors(
        self, moves: AncestryMoves, alleles: np.ndarray, sites: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return a haplotype's log-likelihood, and its layers' posteriors, (n_sites, n_layers)."""
        totals = np.empty((2, len(alleles)), np.float32)

        def run(snps: np.ndarray, is_backward: bool, *buffers: np.ndarray) -> None:
            message, slots, filtered, posteriors = buffers
            written = totals[int(is_backward)]
            sweep(
                *self,
                *moves,
                alleles,
                snps,
                is_backward,
                message,
                slots,
                filtered,
                written,
                posteriors,
            )

        joint = np.empty((len(sites), len(self.bounds) - 1), np.float32)
        forward_backward_at(run, self._start(), len(alleles), sites, joint)
        return np.log(totals[0], dtype=float).sum(), joint / joint.sum(axis=1, keepdims=True)

    def one_way(
        self,
        moves: AncestryMoves,
        alleles: np.ndarray,
        is_backward: bool = False,
        sites: np.ndarray = _NO_SITES,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the forward pass alone, or the same recursion from the far end if `is_backward`.

        Returns the probability of each allele given those already passed, and the filtered state
        probabilities at `sites`, (n_sites, n_states).
        """
        snps = np.arange(len(alleles))
        totals = np.empty(len(alleles), np.float32)
        order = snps[::-1].copy() if is_backward else snps
        slots = np.full(len(snps), -1)
        slots[sites] = np.arange(len(sites))
        saved = np.empty((len(sites), *self.priors.shape), np.float32)
        outputs = saved, totals, np.empty((0, 0), np.float32)
        sweep(*self, *moves, alleles, order, is_backward, self._start(), slots, *outputs)
        return totals, saved.reshape(len(sites), self.priors.size) / totals[sites, None]

    def _start(self) -> np.ndarray:
        message = aligned_zeros(len(self.groups), LANES)
        message[:] = self.priors
        return message
