"""A small HMM of each population's haplotypes, as in LAMP-LD and GEDI-ADMX."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skancestry._kernels import record, require_memory, run_chunks
from skancestry._kernels._vectors import LANES
from skancestry._solvers.founders._baum_welch import baum_welch
from skancestry._solvers.founders._pair_loops import CODES_PER_NAT, pair_passes

# The compiled loops keep one founder in each SIMD lane.
MAX_FOUNDERS = LANES
# The total pseudocount of the transitions out of a founder. Without pseudocounts a haplotype that
# the references lack would be impossible, while a whole count would swamp a founder's few members.
_TRANSITION_PRIOR = 0.25
# The pseudocount of each of a founder's two alleles.
_EMISSION_PRIOR = 0.025
# The Baum-Welch iterations. More fit the references better, but other haplotypes no better.
_N_ITER = 15
# The probability of keeping the founder, as opposed to drawing one at random, at the start of
# training.
_START_STAY = 0.9


@record
@dataclass(frozen=True)
class FounderHMMs:
    """An HMM for each population and segment, whose founders have their own parameters at each SNP.

    Segment ``s`` holds the SNPs ``bounds[s]:bounds[s + 1]``. ``codes`` has shape (n_populations,
    n_snps, n_founders, n_founders + 2): the probabilities of moving from a founder of the previous
    SNP to each founder, and then of that row's founder emitting alleles 0 and 1, at a byte each.

    The methods take the likelihoods of the three genotypes, (n_snps, 3), and pairs of populations,
    (n_pairs, 2). With `HAPLOID` first in a pair, genotypes 0 and 1 are a haplotype's alleles.
    """

    bounds: np.ndarray
    codes: np.ndarray

    def __post_init__(self) -> None:
        # The loops do not check bounds, and the arrays may come from a model file.
        _, n_snps, n_founders, width = self.codes.shape
        is_tiling = self.bounds[[0, -1]].tolist() == [0, n_snps] and np.diff(self.bounds).min() > 0
        is_whole = self.codes.dtype == np.uint8 and 0 < n_founders == width - 2 <= MAX_FOUNDERS
        if not (is_tiling and is_whole):
            raise ValueError("The founder HMMs' segments and parameters do not fit together.")

    @classmethod
    def fit(
        cls,
        haplotypes: Sequence[np.ndarray],
        bounds: np.ndarray,
        n_founders: int,
        rng: np.random.Generator,
        n_jobs: int | None = None,
    ) -> FounderHMMs:
        """Train on each population's haplotypes, (n_haplotypes, n_snps) with -1 for missing."""
        bounds = np.asarray(bounds, np.intp)
        shape = len(haplotypes), int(bounds[-1]), n_founders, n_founders + 2
        require_memory(
            (shape[0] + 16.0) * np.prod(shape[1:]),
            "The founder HMMs",
            "Use fewer founders or SNPs, or LinkageHMM.",
        )
        codes = np.empty(shape, np.uint8)
        for own, rows in zip(codes, haplotypes):
            transitions, ones = _train(rows, bounds, n_founders, rng, n_jobs)
            own[..., :-2], own[..., -2], own[..., -1] = map(_encode, (transitions, 1 - ones, ones))
        return cls(bounds, codes)

    def pair_log_likelihoods(self, likelihoods: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The log-likelihood of each segment under each pair, (n_segments, n_pairs)."""
        steps = np.log(pair_passes(self.codes, self.bounds, pairs, likelihoods, False)[0])
        return np.add.reduceat(steps, self.bounds[:-1], axis=1, dtype=float).T

    def genotype_probabilities(self, likelihoods: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The chance of each SNP's data given the rest of its segment, (n_pairs, n_snps)."""
        return pair_passes(self.codes, self.bounds, pairs, likelihoods, True)[2]

    def split_log_likelihoods(
        self, likelihoods: np.ndarray, segment: int, pairs: np.ndarray
    ) -> np.ndarray:
        """Return a segment's log-likelihood for each place of a change between the two `pairs`.

        Entry i has the first i SNPs from the first pair of populations, and the rest from the
        second.
        """
        bounds = self.bounds[segment : segment + 2]
        found = pair_passes(self.codes, bounds, pairs, likelihoods[bounds[0] : bounds[1]], True)
        before, after = np.log(found[[0, 1], [0, 1]], dtype=float)
        return after.sum() + np.append(0, np.cumsum(before - after))


def _train(
    haplotypes: np.ndarray,
    bounds: np.ndarray,
    n_founders: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    alleles = np.ascontiguousarray(haplotypes.T, np.int8)
    n_snps, n_haplotypes = alleles.shape
    # Each founder starts as a noisy copy of a reference. The noise breaks ties between equal
    # references.
    order = rng.random((len(bounds) - 1, n_haplotypes)).argsort(axis=1)
    seeds = np.repeat(order[:, np.arange(n_founders) % n_haplotypes], np.diff(bounds), axis=0)
    start = np.array([0.1, 0.7, 0.4], np.float32)[np.take_along_axis(alleles, seeds, axis=1)]
    emissions = start + 0.2 * rng.random(start.shape, np.float32)
    moves = _START_STAY * np.eye(n_founders) + (1 - _START_STAY) / n_founders
    transitions = np.tile(moves.astype(np.float32), (n_snps, 1, 1))
    transitions[bounds[:-1]] = 1 / n_founders

    def train(first: int, last: int) -> None:
        priors = _TRANSITION_PRIOR / n_founders, _EMISSION_PRIOR
        baum_welch(alleles, bounds[first : last + 1], transitions, emissions, *priors, _N_ITER)

    run_chunks(train, len(bounds) - 1, n_jobs)
    return transitions, emissions


def _encode(probabilities: np.ndarray) -> np.ndarray:
    return np.minimum(np.rint(-CODES_PER_NAT * np.log(probabilities)), 255).astype(np.uint8)
