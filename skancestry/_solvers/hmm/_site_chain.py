"""The HMM whose state at each SNP is a population and one of that population's own states.

Between two SNPs a haplotype either stays in its population and moves by that population's own
chain, or enters a population afresh. `SiteChain` holds what the references determine, and
`AncestryMoves` what depends on the sample. Genotypes are emitted by two independent copies.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skancestry._kernels import record
from skancestry._kernels._vectors import LANES, aligned_zeros
from skancestry._solvers.hmm._checkpoints import forward_backward_at
from skancestry._solvers.hmm._engine import redraw_probabilities
from skancestry._solvers.hmm._site_loops import has_stray_edges, sweep


@record
@dataclass(frozen=True, eq=False)
class SiteChain:
    """Each population's chain of states. Build one with `dense` or `sparse`, and `join` them.

    At SNP j, population k has the states ``starts[k, j]:starts[k, j + 1]``. For each state,
    ``alleles`` holds its probability of emitting allele 1, and ``entry`` its probability when the
    population is entered afresh.

    A haplotype that stays in k on its way to j keeps its state's number with probability
    ``keep[k, j]``, and draws from ``entry`` with probability ``redraw[k, j]``. Otherwise it follows
    one of the edges in the range ``edge_bounds[k, j]``. Their ``sources`` and ``targets`` count
    from the population's first state at their SNP, and their ``weights`` sum to 1 for each source.
    Edges may lead into a silent state, numbered `HUB`. The edges out of it must come after those.
    """

    starts: np.ndarray
    alleles: np.ndarray
    entry: np.ndarray
    keep: np.ndarray
    redraw: np.ndarray
    edge_bounds: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        # The loops do not check bounds, and the arrays may come from a model file.
        sizes = np.diff(self.starts)
        bounds = self.edge_bounds
        is_whole = (
            self.keep.shape == self.redraw.shape == sizes.shape
            and bounds.shape == (*sizes.shape, 2)
            and min(sizes.min() - 1, self.starts.min(), bounds.min()) >= 0
            and self.starts.max() <= len(self.alleles) == len(self.entry)
            and bounds.max() <= len(self.sources) == len(self.targets) == len(self.weights)
            and not has_stray_edges(sizes, bounds, self.sources, self.targets)
        )
        if not is_whole:
            raise ValueError("The chain's states and edges do not fit together.")

    @classmethod
    def sparse(
        cls,
        sizes: np.ndarray,
        alleles: np.ndarray,
        entry: np.ndarray,
        edges: tuple[np.ndarray, np.ndarray, np.ndarray],
        edge_bounds: np.ndarray,
        *,
        keep: ArrayLike = 0.0,
        redraw: ArrayLike = 0.0,
    ) -> SiteChain:
        """Build one population's chain from a list of edges, with ``sizes[j]`` states at SNP j.

        `edges` are (sources, targets, weights), and `edge_bounds` is (n_snps, 2).
        """
        sources, targets, weights = edges
        return cls(
            np.append(0, np.cumsum(sizes, dtype=np.int64))[None],
            np.array(alleles, np.float32).ravel(),
            np.array(entry, np.float32).ravel(),
            np.full((1, len(sizes)), keep, np.float32),
            np.full((1, len(sizes)), redraw, np.float32),
            np.array(edge_bounds, np.int64, order="C")[None],
            sources.astype(np.uint16),
            targets.astype(np.uint16),
            weights.astype(np.float32),
        )

    @classmethod
    def dense(
        cls,
        alleles: np.ndarray,
        entry: np.ndarray,
        transitions: np.ndarray,
        *,
        keep: ArrayLike = 0.0,
        redraw: ArrayLike = 0.0,
    ) -> SiteChain:
        """Build one population's chain from full matrices. `alleles` is (n_snps, n_states).

        `entry` and `transitions`, [from, to], are given for each SNP or once for all. Transitions
        of 0 take no time or memory.
        """
        n_snps, n_states = alleles.shape
        matrices = transitions.reshape(-1, n_states, n_states)
        snps, sources, targets = np.nonzero(matrices)
        bounds = np.searchsorted(snps, np.arange(len(matrices))[:, None] + np.arange(2))
        return cls.sparse(
            np.full(n_snps, n_states),
            alleles,
            np.broadcast_to(entry, alleles.shape),
            (sources, targets, matrices[snps, sources, targets]),
            np.broadcast_to(bounds, (n_snps, 2)),
            keep=keep,
            redraw=redraw,
        )

    @classmethod
    def join(cls, chains: Sequence[SiteChain]) -> SiteChain:
        """Concatenate the populations of all these chains, in order."""
        parts = {f.name: [getattr(chain, f.name) for chain in chains] for f in fields(cls)}
        for bounds, items in (("starts", "alleles"), ("edge_bounds", "weights")):
            offsets = np.cumsum([0, *map(len, parts[items])])
            parts[bounds] = [part + offset for part, offset in zip(parts[bounds], offsets)]
        return cls(**{name: np.concatenate(arrays) for name, arrays in parts.items()})


class AncestryMoves(NamedTuple):
    """The transition probabilities between ancestries, as float32.

    On the way to SNP j, ``stay[j, k]`` is the probability of following population k's own chain,
    and ``moves[j, k, l]`` that of leaving k to enter l afresh. Where a chromosome starts, as at SNP
    0, ``stay`` is 0 and each row of ``moves`` is the shares.
    """

    stay: np.ndarray
    moves: np.ndarray

    @classmethod
    def redrawn(cls, gaps: np.ndarray, generations: float, shares: np.ndarray) -> AncestryMoves:
        """Return transitions in which each recombination since admixture draws from `shares`.

        `gaps` are the cM before each SNP.
        """
        chances = redraw_probabilities(gaps, generations).astype(np.float32)[:, None]
        rows = np.tile(shares.astype(np.float32), len(shares))
        moves = (chances * rows).reshape(len(gaps), len(shares), len(shares))
        return cls(np.repeat(1 - chances, len(shares), axis=1), moves)


def haploid_posteriors(
    chain: SiteChain,
    populations: np.ndarray,
    moves: AncestryMoves,
    haplotypes: np.ndarray,
    sites: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihoods of up to `LANES` haplotypes, and their ancestry at the ascending `sites`.

    `haplotypes` is (n, n_snps), with -1 for missing. The posteriors are
    (n, n_sites, n_populations), among the chain's `populations`, to which `moves` refers.
    """
    n_haplotypes, n_snps = haplotypes.shape
    evidence = np.ones((n_snps, 2, LANES), np.float32)
    for allele in range(2):
        evidence[:, allele, :n_haplotypes] = 1 - allele != haplotypes.T
    log_likelihoods, joint = _run(chain, populations, moves, evidence, sites, n_haplotypes)
    return log_likelihoods, np.moveaxis(joint / joint.sum(axis=1, keepdims=True), 2, 0)


def diploid_posteriors(
    chain: SiteChain,
    populations: np.ndarray,
    moves: AncestryMoves,
    likelihoods: np.ndarray,
    sites: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The log-likelihood of unphased genotypes, and their pair of ancestries at `sites`.

    `likelihoods` is (n_snps, 3), at most 1. The posteriors are symmetric, of shape
    (n_sites, n_populations, n_populations). Time is proportional to states times edges.
    """
    evidence = np.array(likelihoods[:, :, None], np.float32, order="C")
    log_likelihoods, joint = _run(chain, populations, moves, evidence, sites, len(populations))
    return float(log_likelihoods[0]), joint / joint.sum(axis=(1, 2), keepdims=True)


def _run(
    chain: SiteChain,
    populations: np.ndarray,
    moves: AncestryMoves,
    evidence: np.ndarray,
    sites: np.ndarray,
    n_groups: int,
) -> tuple[np.ndarray, np.ndarray]:
    n_snps = len(evidence)
    is_diploid = evidence.shape[1] == 3
    n_states = int(np.diff(chain.starts[populations]).sum(axis=0).max())
    shape = n_states + 1, -(-n_states // LANES) * LANES if is_diploid else LANES
    forward = aligned_zeros(*shape)
    forward[0, : 1 if is_diploid else LANES] = forward[-1] = 1
    arrays = tuple(getattr(chain, field.name) for field in fields(chain))
    scratch = tuple(aligned_zeros(rows, shape[1]) for rows in (n_states, len(populations), 2))
    model = arrays, populations.astype(np.intp), *moves, evidence, is_diploid, scratch
    totals = np.empty((2, n_snps, LANES), np.float32)

    def run(snps: np.ndarray, is_backward: bool, *buffers: np.ndarray) -> None:
        message, slots, filtered, posteriors = buffers
        written = totals[int(is_backward)]
        sweep(*model, snps, is_backward, message, slots, filtered, written, posteriors)

    joint = np.empty((len(sites), len(populations), n_groups), np.float32)
    forward_backward_at(run, forward, n_snps, sites, joint)
    return np.log(totals[0, :, : 1 if is_diploid else n_groups], dtype=float).sum(axis=0), joint
