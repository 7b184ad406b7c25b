"""Find a sample's parent among the donors, and take it out.

A sire that is also a reference fits its offspring far better than its breed does, and that spills
over to the dam's copy. Donors are dealt, so the parent is sought stretch by stretch: it is the two
haplotypes that are never both opposite to the sample where that is homozygous.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._packed_loops import popcount
from skancestry._kernels._vectors import LANES
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._lanes import WORD

# A parent's pair has at most this part of the opposite homozygotes of the best pair without it.
# Other animals have about two thirds. A first look at a few stretches allows for their noise.
_PARENT_RATIO, _RATIO_AT_FIRST, _N_AT_FIRST = 0.2, 0.35, 10
_MIN_OPPOSITE = 10
# A population's only animals are what is known of it, and must stay.
_MIN_DONORS = 8


class ParentFinder:
    """For `donors` whose sites lie in these `stretches`."""

    def __init__(self, donors: DonorPanel, stretches: np.ndarray) -> None:
        self.donors, n_words = donors, donors.words.shape[1]
        self.edges = edges = np.flatnonzero(np.diff(stretches, prepend=-1, append=-1))
        # Each stretch's words, by their number along the genome, and the bits of them that it has.
        words = edges[:-1, None] // WORD + np.arange(np.diff(edges).max() // WORD + 2)
        sites = words[..., None] * WORD + np.arange(WORD)
        is_own = (edges[:-1, None, None] <= sites) & (sites < edges[1:, None, None])
        self.masks = np.packbits(is_own, axis=2, bitorder="little").view("<u4")[..., 0]
        self.words = np.minimum(words, (donors.n_sites - 1) // WORD)
        self.places = self.words % n_words * LANES + self.words // n_words

    def find(self, calls: np.ndarray, population: int) -> np.ndarray | None:
        """The parent's two donors in each stretch, (n_stretches, 2), if the population has it."""
        if self.donors.sizes[population] < _MIN_DONORS:
            return None
        is_homozygous = np.zeros((2, -(-len(calls) // WORD) * WORD), bool)
        is_homozygous[:, : len(calls)] = calls == 0, calls == 2
        homozygous = np.packbits(is_homozygous, axis=1, bitorder="little").view("<u4")
        step = max(len(self.words) // _N_AT_FIRST, 1)
        _, least, without = self._best_pairs(homozygous, population, slice(None, None, step))
        if least >= _RATIO_AT_FIRST * without:
            return None
        pairs, least, without = self._best_pairs(homozygous, population, slice(None))
        return pairs if without >= _MIN_OPPOSITE and least < _PARENT_RATIO * without else None

    def without(
        self, model: LinkageModel, candidates: np.ndarray, parents: dict[int, np.ndarray]
    ) -> LinkageModel:
        """The model of the candidates alone, less what `find` found in some of them."""
        frequencies, sites = (
            model.frequencies[candidates],
            np.flatnonzero(np.asarray(model.copied_snps)),
        )
        haplotypes = [self.donors.alleles(k) for k in candidates]
        for place, k in enumerate(candidates):
            if k not in parents:
                continue
            alleles, n = haplotypes[place], len(haplotypes[place])
            is_parent = (np.arange(n)[:, None, None] == parents[k]).any(axis=2)
            order = np.repeat(
                np.argsort(is_parent, axis=0, kind="stable"), np.diff(self.edges), axis=1
            )
            alleles = np.take_along_axis(alleles, order, axis=0)
            haplotypes[place] = alleles[:-2]
            frequencies[place, sites] = _less_a_parent(frequencies[:, sites], place, alleles)
        return replace(model, frequencies=frequencies, donors=DonorPanel.pack(haplotypes))

    def _best_pairs(
        self, homozygous: np.ndarray, population: int, some: slice
    ) -> tuple[np.ndarray, int, int]:
        """Each stretch's pair with the fewest opposite homozygotes; their sum, and the next's."""
        own = self.donors.words[slice(*self.donors.bounds[population : population + 2])]
        alleles, (zeros, ones) = (
            own.reshape(len(own), -1).T[self.places[some]],
            homozygous[:, self.words[some], None],
        )
        opposite = (alleles & zeros | ~alleles & ones) & self.masks[some, :, None]
        return _least_opposite(np.ascontiguousarray(opposite))


@jit
def _least_opposite(opposite: np.ndarray) -> tuple[np.ndarray, int, int]:
    """As `_best_pairs`, from the donors' opposite bits, (n_stretches, n_words, n_donors)."""
    n_stretches, n_words, n = opposite.shape
    pairs, counts = np.zeros((n_stretches, 2), np.intp), np.empty((n, n), np.int32)
    best = without = 0
    for stretch in range(n_stretches):
        counts[:] = 0
        for word in range(n_words):
            bits = opposite[stretch, word]
            for i in range(n):
                for j in range(i):
                    counts[i, j] += popcount(np.uint32(bits[i] & bits[j]))
        least = next_least = np.iinfo(np.int32).max
        first = second = 0
        for i in range(n):
            for j in range(i):
                if counts[i, j] < least:
                    least, first, second = counts[i, j], j, i
        for i in range(n):
            for j in range(0 if i in (first, second) else i):
                if j != first and j != second:
                    next_least = min(next_least, counts[i, j])
        pairs[stretch, 0], pairs[stretch, 1] = first, second
        best, without = best + least, without + next_least
    return pairs, best, without


def _less_a_parent(frequencies: np.ndarray, population: int, alleles: np.ndarray) -> np.ndarray:
    """One population's shrunk frequencies, as they would be without its last two donors."""
    own, counted = frequencies[population], alleles.mean(axis=0)
    others = np.delete(frequencies, population, axis=0).mean(axis=0)
    # Where no donor has an allele, its frequency is all prior, which tells the prior's weight.
    unseen = np.concatenate(
        [np.c_[own, others][counted == 0], 1 - np.c_[own, others][counted == 1]]
    )
    prior = np.clip(unseen[:, 0].sum() / max(unseen[:, 1].sum(), 1e-9), 0, 1)
    moved = own + (1 - prior) * (alleles[:-2].mean(axis=0) - counted)
    low, high = np.minimum(own, prior * others), np.maximum(own, 1 - prior * (1 - others))
    return np.clip(moved, np.maximum(low, own / 4), np.minimum(high, 1 - (1 - own) / 4))
