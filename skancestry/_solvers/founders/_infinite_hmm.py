"""A slice sampler for the infinite HMM: founders that all populations share, of unknown number."""

from __future__ import annotations

from copy import copy

import numpy as np
from scipy.special import expit, logit

from skancestry._kernels import run_each
from skancestry._kernels._vectors import LANES
from skancestry._solvers.founders._founder_path_loops import count_paths, draw_paths
from skancestry._solvers.founders._mcmc import draws, grid_gibbs
from skancestry._solvers.founders._pieces import Piece, chain_of, reference_haplotypes, stretches
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._site_chain import SiteChain
from skancestry._solvers.hmm._site_loops import HUB

# The concentration of the Dirichlet process from which the founders' shared weights are drawn.
GAMMA = 2.0
# The concentration of each row of transitions around those weights.
ALPHA = 8.0
# The Beta prior on a founder's probability of emitting the other allele. Its mean is 1%.
MUTATION_PRIOR = 0.5, 49.5
# The mean of the normal prior on the logarithm of a population's jumps per cM.
LOG_RATE = 0.0
# The standard deviation of that prior.
LOG_RATE_SD = 1.5
# The floor on a transition probability. It is far below any that matters, and far above float32's
# slow subnormal numbers.
_LEAST_MOVE = 1e-12
# The floor on a mutation probability, for the same reason.
_LEAST_MUTATION = 1e-6


def fit_infinite_hmm(
    panel: Panel,
    gaps: np.ndarray,
    segment_size: int,
    n_iter: int,
    n_draws: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[list[SiteChain], np.ndarray]:
    """Return a chain of all populations for each draw, and each segment's final founder count."""
    groups = [reference_haplotypes(panel, k) for k in range(len(panel.members))]
    haplotypes = np.vstack(groups)
    bounds = np.cumsum([0, *map(len, groups)])
    frequencies = panel.frequencies.mean(axis=0)
    segments = _segments(gaps, segment_size)
    generators = rng.spawn(len(segments))
    # The sampler loses founders far more readily than it creates them, so it starts with plenty.
    n_start = int(np.ceil(np.sqrt(2 * len(haplotypes))))

    def sample(index: int) -> list[FounderSampler]:
        part = segments[index]
        data = haplotypes[:, part], bounds, frequencies[part], gaps[part][1:]
        sampler = FounderSampler(*data, n_start, generators[index])
        return [copy(sampler) for _ in draws(sampler.sweep, n_iter, n_draws)]

    def join(samplers: tuple[FounderSampler, ...]) -> SiteChain:
        pieces = [
            sampler.predictive(None if np.isinf(gaps[part.start]) else before)
            for sampler, before, part in zip(samplers, (None, *samplers), segments)
        ]
        return SiteChain.join([chain_of(own) for own in zip(*pieces)])

    by_draw = list(zip(*run_each(sample, len(segments), n_jobs)))
    return list(map(join, by_draw)), np.array([each.n_founders for each in by_draw[-1]])


def _segments(gaps: np.ndarray, size: int) -> list[slice]:
    """Each chromosome in equal parts of about `size` SNPs."""
    starts = []
    for chromosome in stretches(np.flatnonzero(np.isinf(gaps)), len(gaps)):
        length = chromosome.stop - chromosome.start
        count = max(round(length / size), 1)
        starts.append(chromosome.start + np.arange(count) * length // count)
    return stretches(np.concatenate(starts), len(gaps))


class FounderSampler:
    """Samples the paths of `haplotypes`, (n, n_snps) with -1 for missing, through one segment.

    Population k has the rows ``bounds[k]:bounds[k + 1]``. `gaps` are the cM between the SNPs, and
    a founder has allele 1 with the chances `frequencies`. Only founders in use are kept:
    ``weights`` has theirs, and last the sum of the others'.
    """

    def __init__(
        self,
        haplotypes: np.ndarray,
        bounds: np.ndarray,
        frequencies: np.ndarray,
        gaps: np.ndarray,
        n_start: int,
        rng: np.random.Generator,
    ) -> None:
        self.haplotypes = np.array(haplotypes, np.int8, order="C")
        self.bounds = bounds
        self.frequencies, self.gaps, self.rng = frequencies, gaps, rng
        self.log_rates = np.full(len(bounds) - 1, LOG_RATE)
        nearest = _clusters(self.haplotypes, n_start, rng)
        n_founders = nearest.max() + 1
        jumps = np.zeros(haplotypes.shape, bool)
        jumps[:, 0] = True
        self.set_paths(np.repeat(nearest[:, None], haplotypes.shape[1], 1).astype(np.int32), jumps)
        self.weights = np.full(n_founders + 1, 1 / (n_founders + 1))
        self.mutation = np.full(n_founders, MUTATION_PRIOR[0] / sum(MUTATION_PRIOR))
        self._is_started = False

    @property
    def n_founders(self) -> int:
        return len(self.mutation)

    def set_paths(self, paths: np.ndarray, jumps: np.ndarray) -> None:
        """Store the paths and their jumps, and count them.

        Founders are numbered from 0 without gaps.
        """
        self.paths, self.jumps = paths, jumps
        n_founders = paths.max() + 1
        n_snps = paths.shape[1]
        n_populations = len(self.log_rates)
        self.seen = np.zeros((n_snps, n_founders, 3), np.int32)
        self.moves = np.zeros((n_populations, n_founders + 1, n_founders), np.int32)
        self.n_jumps = np.zeros((n_populations, n_snps), np.int32)
        count_paths(self.haplotypes, self.bounds, paths, jumps, self.seen, self.moves, self.n_jumps)

    def sweep(self) -> None:
        """Redraw all parameters given the paths, and then the paths.

        A slice variable, drawn below the smallest weight in use, leaves finitely many founders to
        choose from. Its density depends on that weight, which a Metropolis-Hastings step corrects
        for.
        """
        rng = self.rng
        self.weights = rng.dirichlet(np.append(self._tables(), GAMMA))
        if self._is_started:  # The starting paths have no jumps to learn from.
            self.log_rates = grid_gibbs(self.log_rates, self._log_rate_posterior, rng)
        self._is_started = True
        alleles = rng.random(self.seen.shape[:2]) < self._founder_alleles()
        unlike = np.where(alleles, self.seen[..., 0], self.seen[..., 1]).sum(axis=0)
        alike = self.seen[..., :2].sum(axis=(0, 2)) - unlike
        self.mutation = _mutation(unlike, alike, rng)

        least = self.weights[:-1].min()
        weights = np.append(self.weights[:-1], _sticks(self.weights[-1], least * rng.random(), rng))
        none = np.zeros(len(weights) - 1 - self.n_founders)
        mutation = np.append(self.mutation, _mutation(none, none, rng))
        fresh = rng.random((len(alleles), len(none))) < self.frequencies[:, None]
        ones = np.abs(np.hstack([alleles, fresh]) - mutation)
        paths, jumps = self._draw_paths(weights, ones)

        is_used = np.bincount(paths[jumps], minlength=len(mutation)) > 0
        if rng.random() * weights[:-1][is_used].min() < least:
            self.weights = np.append(
                weights[:-1][is_used], weights[np.append(~is_used, True)].sum()
            )
            self.mutation = mutation[is_used]
            self.set_paths((np.cumsum(is_used, dtype=np.int32) - 1).take(paths), jumps)

    def predictive(self, before: FounderSampler | None = None) -> list[Piece]:
        """Return each population's predictive chain, at the posterior means given the paths.

        The founders that a population does not use are merged into one last state. The transitions
        from the segment `before` are counted from the population's own haplotypes.
        """
        n_snps = len(self.seen)
        founders = self._founder_alleles()
        ones = np.c_[founders + self.mutation * (1 - 2 * founders), self.frequencies]
        pieces = []
        for k, keep in enumerate(self._keep()):
            own, first, _ = self._states(k)
            others = self.weights + _LEAST_MOVE
            others[own] = 0
            shared = np.append(self.weights[own], others.sum())
            entry = np.bincount(first, minlength=len(shared)) + ALPHA * shared
            entry /= entry.sum()
            edges = _edges(np.pad(self.moves[k][np.ix_(own, own)], (0, 1)), shared)
            bounds = np.tile([0, edges.shape[1]], (n_snps, 1))
            if before:
                earlier, _, last = before._states(k)
                counts = np.zeros((len(earlier) + 1, len(shared)))
                np.add.at(counts, (last, first), 1)
                edges = np.hstack([edges, _edges(counts, entry)])
            bounds[0] = bounds[0, 1], edges.shape[1]
            alleles = np.c_[ones[:, own], ones @ others / others.sum()].ravel()
            sizes = np.full(n_snps, len(shared))
            (sources, targets, weights) = edges
            entry = np.tile(entry, n_snps)
            pieces.append(Piece(sizes, alleles, entry, sources, targets, weights, bounds, keep))
        return pieces

    def _states(self, population: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the founders that a population uses, and its haplotypes' first and last states."""
        own = np.flatnonzero(self.moves[population].any(axis=0))
        paths = self.paths[self.bounds[population] : self.bounds[population + 1]]
        return own, np.searchsorted(own, paths[:, 0]), np.searchsorted(own, paths[:, -1])

    def _tables(self) -> np.ndarray:
        """Draw each founder's number of tables in the Chinese restaurant franchise.

        That is the number of jumps to it that were drawn from the shared weights.
        """
        cells = np.flatnonzero(self.moves)
        counts = self.moves.ravel()[cells]
        founders = np.repeat(cells % self.n_founders, counts)
        earlier = np.arange(len(founders)) - np.repeat(np.cumsum(counts) - counts, counts)
        prior = ALPHA * self.weights[founders]
        return np.bincount(founders, self.rng.random(len(prior)) * (prior + earlier) < prior)

    def _log_rate_posterior(self, grid: np.ndarray) -> np.ndarray:
        """Return the unnormalised log posterior of each population's log jump rate on `grid`."""
        events = np.exp(grid)[..., None] * self.gaps
        jumps = self.n_jumps[:, 1:]
        stays = np.diff(self.bounds)[:, None] - jumps
        likelihood = (jumps * np.log(-np.expm1(-events)) - stays * events).sum(axis=2)
        return likelihood - 0.5 * ((grid - LOG_RATE) / LOG_RATE_SD) ** 2

    def _founder_alleles(self) -> np.ndarray:
        """The chance that each founder has allele 1, (n_snps, n_founders)."""
        excess = self.seen[..., 0] - self.seen[..., 1]
        return expit(logit(self.frequencies)[:, None] + excess * logit(self.mutation))

    def _keep(self) -> np.ndarray:
        """Return each population's probability of not jumping on the way to each SNP."""
        return np.exp(-np.outer(np.exp(self.log_rates), np.append(np.inf, self.gaps)))

    def _draw_paths(self, weights: np.ndarray, ones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (n_snps, n_founders), used = ones.shape, self.n_founders
        shapes = np.tile(ALPHA * weights, (len(self.moves), n_founders + 1, 1))
        shapes[:, :used, :used] += self.moves[:, :-1]
        shapes[:, -1, :used] += self.moves[:, -1]
        drawn = self.rng.standard_gamma(shapes)
        drawn = np.maximum(drawn[..., :-1] / drawn.sum(axis=2, keepdims=True), _LEAST_MOVE)

        width = -(-n_founders // 4) * 4
        moves = np.zeros((len(drawn), width + 1, width), np.float32)
        moves[:, :n_founders, :n_founders], moves[:, -1, :n_founders] = drawn[:, :-1], drawn[:, -1]
        padded = np.zeros((n_snps, width), np.float32)
        padded[:, :n_founders] = ones
        uniforms = self.rng.random((len(self.paths), n_snps + 1))
        work = np.zeros((2, n_snps + 1, width, LANES), np.float32)
        found = np.empty_like(self.paths), np.empty_like(self.jumps)
        keep = self._keep().astype(np.float32)
        draw_paths(self.haplotypes, self.bounds, padded, moves, keep, uniforms, *work, *found)
        return found


def _edges(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the rows of sources, targets and weights of a transition matrix's edges.

    The counted transitions are direct edges, and the `prior` goes through the silent hub state.
    """
    totals = counts.sum(axis=1) + ALPHA
    (sources, targets) = np.nonzero(counts)
    return np.hstack(
        [
            [sources, targets, counts[sources, targets] / totals[sources]],
            [np.arange(len(totals)), np.full(len(totals), HUB), ALPHA / totals],
            [np.full(len(prior), HUB), np.arange(len(prior)), prior],
        ]
    )


def _mutation(unlike: np.ndarray, alike: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.beta(MUTATION_PRIOR[0] + unlike, MUTATION_PRIOR[1] + alike)
    return np.maximum(drawn, _LEAST_MUTATION)


def _sticks(rest: float, least: float, rng: np.random.Generator) -> list[float]:
    """Break `rest` by stick-breaking; return the weights above `least`, then the others' sum."""
    found, small = [], 0.0
    while rest > least:
        stick = rest * rng.beta(1, GAMMA)
        if stick > least:
            found.append(stick)
        else:
            small += stick
        rest -= stick
    return [*found, rest + small]


def _clusters(haplotypes: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Pick up to `n_clusters` haplotypes by k-means++, and number each haplotype's nearest."""
    signs = np.array([-1, 1, 0], np.float32)[haplotypes]
    called = np.abs(signs)
    nearest = np.zeros(len(signs), int)
    least = np.full(len(signs), signs.shape[1] * 2.0 + 1)
    for cluster in range(n_clusters):
        if not least.any():
            break
        row = rng.choice(len(signs), p=least / least.sum())
        distances = called @ called[row] - signs @ signs[row]
        nearest[distances < least] = cluster
        least = np.minimum(distances, least)
    return np.unique(nearest, return_inverse=True)[1]
