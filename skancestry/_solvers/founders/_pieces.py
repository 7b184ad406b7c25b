"""A population's `SiteChain`, learned in pieces of the genome and put together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._site_chain import SiteChain

# Emission probabilities are kept this far from 0 and 1, to allow for genotyping errors.
_TYPING_ERROR = 1e-3


class Piece(NamedTuple):
    """A stretch of one population's chain, in the terms of `SiteChain.sparse`."""

    sizes: np.ndarray
    alleles: np.ndarray
    entry: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    edge_bounds: np.ndarray
    keep: np.ndarray


def chain_of(pieces: Sequence[Piece]) -> SiteChain:
    """Join `pieces` into one chain. Where no edge leads to a SNP, its state is drawn afresh."""
    offsets = np.cumsum([0, *(len(piece.weights) for piece in pieces)])
    moved = [p._replace(edge_bounds=p.edge_bounds + offset) for p, offset in zip(pieces, offsets)]
    whole = Piece(*map(np.concatenate, zip(*moved)))
    return SiteChain.sparse(
        whole.sizes,
        np.clip(whole.alleles, _TYPING_ERROR, 1 - _TYPING_ERROR),
        whole.entry,
        (whole.sources, whole.targets, whole.weights),
        whole.edge_bounds,
        keep=whole.keep,
        redraw=whole.edge_bounds[:, 0] == whole.edge_bounds[:, 1],
    )


def edge_bounds(snps: np.ndarray, n_snps: int) -> np.ndarray:
    """Return `Piece.edge_bounds`, given the SNP that each edge leads to, in ascending order."""
    return np.searchsorted(snps, np.arange(n_snps)[:, None] + np.arange(2))


def reference_haplotypes(panel: Panel, population: int) -> np.ndarray:
    """A phased panel's purebreds, (2 n, n_snps) int8 with -1 for missing."""
    return panel.X.take(rows=panel.members[population]).haplotypes().reshape(-1, panel.X.shape[1])


def stretches(starts: np.ndarray, n_snps: int) -> list[slice]:
    """Return the slices from each of `starts` to the next, the last of which ends at `n_snps`."""
    return list(map(slice, starts, [*starts[1:], n_snps]))


def frequency_chain(frequencies: np.ndarray) -> SiteChain:
    """Return a chain with one state per population, which emits by its allele frequencies.

    Every haplotype model reduces to this without linkage.
    """
    one = np.ones(1)
    return SiteChain.join([SiteChain.dense(row[:, None], one, one) for row in frequencies])
