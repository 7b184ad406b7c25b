"""Gibbs sampling of the discrete fragmentation-coagulation process of a population's haplotypes."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, gammaln

from skancestry._kernels import run_each
from skancestry._kernels._vectors import LANES
from skancestry._solvers.founders._mcmc import draws, grid_gibbs
from skancestry._solvers.founders._partition_loops import (
    BLOCK_SLOTS,
    FRAGMENT_SLOTS,
    N_FRAGMENTS,
    SIZE,
    redraw_path,
)
from skancestry._solvers.founders._pieces import (
    Piece,
    chain_of,
    edge_bounds,
    reference_haplotypes,
    stretches,
)
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._site_chain import SiteChain
from skancestry._solvers.hmm._site_loops import HUB

# The weight of the Beta prior on a block's allele: small, so that most blocks have one allele.
ALLELE_PRIOR = 0.03
# The mean of the normal prior on the log concentration.
LOG_CONCENTRATION = 0.5
# The prior median of a discount's odds across 1 cM. It grows only with the square root of the gap,
# since a short gap may hold a recombination hot spot that the map averages away.
ODDS_AT_ONE_CM = 0.3
# The prior standard deviation of the log concentration and of the discounts' log odds.
PRIOR_SD = 1.0
# Each sampler covers about this many SNPs: enough to learn its rates from, and few enough to stay
# in the cache.
_STRETCH = 600


def fit_frag_coag(
    panel: Panel,
    gaps: np.ndarray,
    n_iter: int,
    n_draws: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> list[SiteChain]:
    """Return a chain of all populations for each posterior draw.

    `gaps` are the cM before each SNP, infinite where a chromosome starts.
    """
    n_parts = -(-len(gaps) // _STRETCH)
    parts = stretches(np.arange(n_parts) * len(gaps) // n_parts, len(gaps))
    frequencies = panel.frequencies
    generators = rng.spawn(len(frequencies))

    def sample(k: int) -> list[SiteChain]:
        rows = reference_haplotypes(panel, k)
        own = generators[k].spawn(n_parts)

        def along(index: int) -> list[Piece]:
            part = parts[index]
            spacing = np.append(np.inf, gaps[part][1:])
            sampler = PartitionSampler(rows[:, part], frequencies[k, part], spacing, own[index])
            return [sampler.predictive() for _ in draws(sampler.sweep, n_iter, n_draws)]

        return [chain_of(pieces) for pieces in zip(*run_each(along, n_parts, n_jobs))]

    return [SiteChain.join(chains) for chains in zip(*map(sample, range(len(frequencies))))]


class PartitionSampler:
    """Samples the partitions of `haplotypes`, (n, n_snps) with -1 for missing, along the SNPs.

    `gaps`, in cM, are positive, and infinite where a chromosome starts. Those within a factor
    of two share a discount. The first `sweep` places the haplotypes one after another.
    """

    def __init__(
        self,
        haplotypes: np.ndarray,
        frequencies: np.ndarray,
        gaps: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.haplotypes = np.array(haplotypes, np.int8, order="C")
        self.rng = rng
        self.allele_priors = ALLELE_PRIOR * np.c_[1 - frequencies, frequencies].astype(float)
        self.linked = np.flatnonzero(np.isfinite(gaps))
        octaves = np.rint(np.log2(gaps[self.linked]))
        octaves, self.classes = np.unique(octaves, return_inverse=True)
        self.prior_log_odds = np.log(ODDS_AT_ONE_CM * 2 ** (octaves / 2))
        self.log_odds = self.prior_log_odds
        self.concentration = np.exp(LOG_CONCENTRATION)
        self.paths = np.full((*haplotypes.shape, 2), -1, np.int32)
        self.blocks = np.zeros((len(gaps), 5, 0), np.float32)
        self.fragments = np.zeros((len(gaps), 3, 0), np.int32)
        self.totals = np.zeros((len(gaps), 3), np.int32)

    @property
    def discounts(self) -> np.ndarray:
        """The discount of the gap before each SNP, which is 1 where a chromosome starts."""
        found = np.ones(len(self.totals))
        found[self.linked] = expit(self.log_odds)[self.classes]
        return found

    def sweep(self) -> None:
        """Redraw every path, and then the discounts and the concentration."""
        self.redraw_paths()
        self.redraw_rates()

    def redraw_paths(self) -> None:
        rates = tuple(map(np.float32, (self.allele_priors, self.discounts, self.concentration)))
        for row in self.rng.permutation(len(self.paths)):
            self._make_room()
            state = self.blocks, self.fragments, self.totals, self.paths[row]
            uniforms = self.rng.random(len(self.totals))
            redraw_path(self.haplotypes[row], *rates, *state, uniforms, self._messages)

    def redraw_rates(self) -> None:
        n, n_classes = len(self.paths), len(self.log_odds)
        n_blocks = np.count_nonzero(self.blocks[:, SIZE], axis=1)
        n_fragments = self.totals[self.linked, N_FRAGMENTS]
        extra = n_fragments - n_blocks[self.linked] - n_blocks[self.linked - 1]
        extra = np.bincount(self.classes, extra, n_classes)
        sizes = self._tally(self.fragments[self.linked, SIZE])
        counts = self._tally(n_fragments[:, None])
        n_starts = len(n_blocks) - len(self.linked)

        def coagulation(ratios: np.ndarray) -> np.ndarray:
            classes, values, weights = counts
            terms = gammaln(ratios[:, classes]) - gammaln(ratios[:, classes] + values)
            return terms @ weights

        def of_log_odds(grid: np.ndarray) -> np.ndarray:
            discounts = expit(grid)
            (classes, values, weights) = sizes
            terms = gammaln(values - discounts[:, classes]) - gammaln(1 - discounts)[:, classes]
            prior = -0.5 * ((grid - self.prior_log_odds) / PRIOR_SD) ** 2
            fragmentation = terms @ weights + extra * np.log(discounts)
            return prior + fragmentation + coagulation(self.concentration / discounts)

        def of_log_concentration(grid: np.ndarray) -> np.ndarray:
            prior = -0.5 * ((grid - LOG_CONCENTRATION) / PRIOR_SD) ** 2
            starts = n_starts * (gammaln(np.exp(grid)) - gammaln(np.exp(grid) + n))
            merges = coagulation(np.exp(grid) / expit(self.log_odds)).sum(axis=1, keepdims=True)
            return prior + starts + merges + n_blocks.sum() * grid

        self.log_odds = grid_gibbs(self.log_odds, of_log_odds, self.rng)
        start = np.log([self.concentration])
        self.concentration = np.exp(grid_gibbs(start, of_log_concentration, self.rng)[0])

    def predictive(self) -> Piece:
        """Return the predictive chain of a new haplotype.

        The states at each SNP are the existing blocks, and last a new block.
        """
        blocks = np.pad(self.blocks, ((0, 0), (0, 0), (0, 1)))
        is_state = blocks[:, SIZE] > 0
        is_state[:, -1] = True
        places = is_state.cumsum(axis=1) - 1
        (at, slots) = np.nonzero(is_state)
        size, called, ones, n_in, n_out = blocks[at, :, slots].T
        discounts = np.append(self.discounts, 1)
        own = places[at, slots]
        is_new = size == 0

        # A haplotype either follows an existing fragment of its block, or forms a new fragment,
        # which the chain represents by the silent hub state.
        snps, slot = np.nonzero(self.fragments[:, SIZE])
        members, source, target = self.fragments[snps, :, slot].T
        following = (members - discounts[snps]) / blocks[snps - 1, SIZE, source]
        leaving = np.where(is_new, 1, discounts[at + 1] * n_out / np.maximum(size, 1))
        joining = np.where(is_new, self.concentration, discounts[at] * n_in)
        joining /= np.bincount(at, joining)[at]
        hub = np.full(len(at), HUB)
        edges = np.hstack(
            [
                np.array([snps, places[snps - 1, source], places[snps, target], following]),
                np.array([at + 1, own, hub, leaving])[:, discounts[at + 1] < 1],
                np.array([at, hub, own, joining])[:, discounts[at] < 1],
            ]
        )
        edges = edges[:, np.argsort(edges[0], kind="stable")]
        return Piece(
            is_state.sum(axis=1),
            (ones + self.allele_priors[at, 1]) / (called + ALLELE_PRIOR),
            np.where(is_new, self.concentration, size) / (len(self.paths) + self.concentration),
            edges[1],
            edges[2],
            edges[3],
            edge_bounds(edges[0], len(blocks)),
            np.zeros(len(blocks)),
        )

    def _tally(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Tally the positive `values` by their gap's class.

        Returns the classes and values of the distinct pairs, and their counts,
        (n_pairs, n_classes).
        """
        width = len(self.paths) + 1
        table = np.bincount((width * self.classes[:, None] + values)[values > 0])
        classes, found = np.divmod(np.flatnonzero(table), width)
        return classes, found, np.eye(len(self.log_odds))[classes] * table[table > 0, None]

    def _make_room(self) -> None:
        more = (0, 0), (0, 0), (0, LANES)
        if self.totals[:, BLOCK_SLOTS].max() == self.blocks.shape[2]:
            self.blocks = np.pad(self.blocks, more)
            self._messages = np.zeros_like(self.blocks[:, :2])
        if self.totals[:, FRAGMENT_SLOTS].max() == self.fragments.shape[2]:
            self.fragments = np.pad(self.fragments, more)
