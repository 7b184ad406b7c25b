"""Paint haplotypes as mosaics of the references', and read ancestry from the painting."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import record, require_memory, run_each
from skancestry._kernels._vectors import LANES
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped, map_length
from skancestry._solvers.hmm import _engine
from skancestry._solvers.hmm._donor_chain import DonorBits
from skancestry._solvers.hmm._fitting import likeliest_redraws, starting_shares
from skancestry._solvers.panel._folds import held_out_units
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._lanes import jump_chances, site_gaps
from skancestry._solvers.scorers._painting_loops import copying_pass
from skancestry._solvers.scorers._tempering import fit_powers

# Fewer calls blur a painting, so the references are painted at each of these call rates.
CALL_RATES = 3.0 ** np.arange(-3, 1)
# The rates of donor changes per cM that are tried.
_RATES = 0.02 * 2.0 ** np.arange(12)
# The probabilities of an allele differing from its donor's that are tried.
_MISCOPIES = (3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1)
# The generations since admixture that are tried.
_GENERATIONS = 1.5 ** np.arange(13)
# About this many reference haplotypes are painted in all, to learn the populations' copying
# profiles.
_N_PROFILED = 240
# About this many of those are used to choose the rate and the allele error.
_N_TUNED = 6
# The number of resampled paintings behind an interval.
_N_RESAMPLES = 200
# The most windows in a genome, which bounds the memory of a painting.
_MAX_WINDOWS = 5000
# Windows are sized to hold at least this many SNPs on average, unless they would exceed 2 cM.
_SNPS_PER_WINDOW = 8
# Local ancestry is decoded among this many populations, those with the largest shares.
_MAX_LOCAL_POPULATIONS = 16
# An unknown ancestry is reported only if it makes the sample 100 times likelier.
_UNKNOWN_GAIN = np.log(100)


@record
@dataclass(frozen=True, eq=False)
class PaintingModel:
    """The references as `ChromoPainter` keeps them. SNPs are in the order of the windows.

    Attributes
    ----------
    window_size : float
        In cM; NaN where the SNPs count as unlinked.
    donors : DonorPanel
    rate, miscopy : float
        The donor changes per cM, and the chance that an allele differs from the donor's.
    paintings, painted : ndarray of shapes (len(CALL_RATES), m, n_populations) and (m,)
        The lengths that reference haplotypes copy from other families, and their own populations.
    powers : ndarray of shape (len(CALL_RATES),)
        The weight of one window's donors as evidence of its ancestry.
    """

    window_size: float
    donors: DonorPanel
    rate: float
    miscopy: float
    paintings: np.ndarray
    painted: np.ndarray
    powers: np.ndarray


def painting_windows(genetic_map: GeneticMap, size: float) -> Windows:
    """Rebuild the windows of a model whose ``window_size`` is `size`."""
    return Windows.of(genetic_map, size, len(genetic_map.cm))


class Painter:
    """Finds the donors' posterior at the middle SNP of each window."""

    def __init__(self, donors: DonorPanel, windows: Windows) -> None:
        packed = DonorBits.pack(map(donors.alleles, range(len(donors.sizes))))
        self.windows = windows
        self.bits = packed.bits
        # Population k's donors fill the groups bounds[k]:bounds[k + 1].
        self.bounds = np.searchsorted(packed.owners, np.arange(len(donors.sizes) + 1))
        self.present = (packed.numbers >= 0).astype(np.float32)
        self.probes = np.full(len(windows.snps), -1)
        self.probes[windows.middles] = np.arange(len(windows.gaps))
        self.shape = len(windows.gaps), len(self.present), LANES
        require_memory(4 * math.prod(self.shape), "Painting a haplotype", "Use fewer references.")

    def paint(
        self, alleles: np.ndarray, rate: float, miscopy: float, own: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """Return a haplotype's log-likelihood, and each window's posterior over donor populations.

        `own` lists the donors that may not be copied, by their index across all groups.
        """
        weights = self.present.copy()
        if own is not None:
            weights.ravel()[own] = 0
        weights /= weights.sum()
        sites = np.flatnonzero((alleles >= 0) | (self.probes >= 0))
        posteriors = np.empty(self.shape, np.float32)
        for is_return, order in ((False, sites), (True, sites[::-1].copy())):
            jumps = jump_chances(site_gaps(self.windows.places[order]), rate)
            log_likelihood = copying_pass(
                self.bits,
                weights,
                order,
                jumps,
                miscopy,
                alleles,
                self.probes,
                posteriors,
                is_return,
            )
        by_group = posteriors @ np.ones(LANES, np.float32)
        copied = np.add.reduceat(by_group, self.bounds[:-1], axis=1)
        return log_likelihood, copied / copied.sum(axis=1, keepdims=True)


def painting_window_size(genetic_map: GeneticMap) -> float:
    """Return the window length in cM, or NaN if the SNPs are treated as unlinked."""
    if not is_mostly_mapped(genetic_map):
        return np.nan
    n_windows = min(_MAX_WINDOWS, len(genetic_map.cm) / _SNPS_PER_WINDOW)
    length = map_length(genetic_map)
    return max(min(length / n_windows, 2.0), length / _MAX_WINDOWS, 1e-3)


def fit_painting_model(
    panel: Panel, size: float, rng: np.random.Generator, n_jobs: int | None
) -> PaintingModel:
    """Pack the purebreds of each population, and paint some of them against the other families."""
    X, windows, members = panel.X, panel.windows, panel.members
    require_memory(3 * X.shape[0] * X.shape[1], "Packing the haplotypes", "Use fewer SNPs.")
    haplotypes = [X.take(rows=rows).haplotypes() for rows in members]
    donors = DonorPanel.pack(map(panel.haplotypes, range(len(members))))
    painter = Painter(donors, windows)

    tests = []
    all_units = held_out_units(panel.Y.argmax(axis=1), panel.families.codes)
    for k, alleles in enumerate(haplotypes):
        units = np.repeat(all_units[members[k]], 2)
        count = max(8, min(_N_PROFILED // len(members), X.shape[1] // 10))
        for index in rng.permutation(2 * len(alleles))[:count]:
            own = painter.bounds[k] * LANES + np.flatnonzero(units == units[index])
            tests.append((k, own, alleles[index // 2, index % 2].copy()))
    rate, miscopy = _likeliest_parameters(painter, tests[:: -(-len(tests) // _N_TUNED)])
    painted = np.array([k for k, _, _ in tests])
    paintings, powers = [], []
    for call_rate in CALL_RATES:
        is_called = np.array([rng.random(X.shape[1], np.float32) < call_rate for _ in tests])

        def paint(row: int, is_called: np.ndarray = is_called) -> np.ndarray:
            alleles = np.where(is_called[row], tests[row][2], np.int8(-1))
            return _coarsen(painter.paint(alleles, rate, miscopy, tests[row][1])[1], windows)

        stretches = np.array(run_each(paint, len(tests), n_jobs))
        _credit_singletons(stretches, painted, donors.sizes[painted] == 2)
        paintings.append(stretches[:, 0].sum(axis=1))
        profiles = _profiles(paintings[-1], painted)
        scores = stretches[:, 1] @ np.log(profiles + 1e-4).T
        ratios = [
            np.roll(each - each[:, [k]], -k, axis=1)[None] for each, k in zip(scores, painted)
        ]
        powers.append(fit_powers(ratios, (1, 4))[0])
    return PaintingModel(
        size, donors, rate, miscopy, np.array(paintings), painted, np.array(powers)
    )


def _coarsen(copied: np.ndarray, windows: Windows) -> np.ndarray:
    """Sum the copied lengths and the copied windows over stretches of 20 windows or more.

    The result has the shape (2, n_stretches, n_populations).
    """
    starts = np.arange(0, len(copied), max(20, len(copied) // 250))
    return np.add.reduceat(np.stack([copied * windows.lengths[:, None], copied]), starts, axis=1)


def _credit_singletons(
    stretches: np.ndarray, painted: np.ndarray, is_singleton: np.ndarray
) -> None:
    """Correct in place the paintings of animals that are alone in their population.

    They have no donor of their own population, so they get the others' mean share of self-copying.
    """
    own = stretches[np.arange(len(painted)), 0, :, painted].sum(axis=1)[~is_singleton]
    usual = own.mean() if len(own) else 0.5
    for row in np.flatnonzero(is_singleton):
        totals = stretches[row].sum(axis=2)
        stretches[row] *= 1 - usual
        stretches[row, :, :, painted[row]] = usual * totals


def _likeliest_parameters(painter: Painter, tests: list) -> tuple[float, float]:
    def log_likelihood(rate: float, miscopy: float) -> float:
        return sum(painter.paint(alleles, rate, miscopy, own)[0] for _, own, alleles in tests)

    rate = max(_RATES, key=lambda rate: log_likelihood(rate, _MISCOPIES[2]))
    return float(rate), max(_MISCOPIES, key=lambda miscopy: log_likelihood(rate, miscopy))


def _profiles(paintings: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """Return each population's mean painting, (n_populations, n_populations)."""
    return np.array([paintings[painted == k].mean(axis=0) for k in range(paintings.shape[1])])


class Painting(Posterior):
    """One sample's painting, and the shares and local ancestry that follow from it."""

    def __init__(self, model: PaintingModel, painter: Painter, pair: np.ndarray, seed: int) -> None:
        self.painted = model.painted
        self.windows = painter.windows
        self.seed = seed
        self.copied = np.stack([painter.paint(each, model.rate, model.miscopy)[1] for each in pair])
        place = np.log(max((pair >= 0).mean(), CALL_RATES[0]))
        blend = [np.interp(place, np.log(CALL_RATES), each) for each in np.eye(len(CALL_RATES))]
        self.paintings = np.tensordot(blend, model.paintings, 1)
        self.power = blend @ model.powers
        self.profiles = _profiles(self.paintings, model.painted)
        self.gram = self.profiles @ self.profiles.T
        self.lengths = self.windows.lengths @ self.copied.mean(axis=0)
        self._shares = self._unmix(self.lengths)
        self.states = np.argsort(-self._shares)[:_MAX_LOCAL_POPULATIONS]

    def shares(self) -> np.ndarray:
        return self._shares * (1 - (self._unexplained or 0.0))

    def nearest_fit(self) -> np.ndarray:
        return self._shares

    def interval(self, level: float) -> np.ndarray:
        """Return a bootstrap interval, from the scatter of the references' own paintings."""
        sizes = np.bincount(self.painted)[self.painted]
        residuals = self.paintings - self.profiles[self.painted]
        # A population with share q adds q / 2 of the variance of one haplotype's painting. The
        # second term is the sampling variance of its profile.
        shares = self._shares[self.painted]
        scale = np.sqrt((shares / 2 + shares**2 / sizes) / np.maximum(sizes - 1, 1))
        noise = (
            np.random.default_rng(self.seed).standard_normal((_N_RESAMPLES, len(scale))) * scale
        ) @ residuals
        draws = [self._unmix(lengths) for lengths in self.lengths + noise]
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.array(
            [np.minimum(low * self.shares().sum(), self.shares()), np.maximum(high, self._shares)]
        )

    def local(self) -> np.ndarray:
        posteriors = np.zeros(self.copied.shape, np.float32)
        for copied, posterior in zip(self.copied, posteriors):
            chain = _fit_chain(
                self._emissions(copied)[:, :-1], self.windows.gaps, self._shares[self.states]
            )
            posterior[:, self.states] = _engine.forward_backward(*chain)[1][:, 0]
        return posteriors

    def unexplained_share(self) -> float | None:
        return self._unexplained

    @cached_property
    def _unexplained(self) -> float | None:
        """Return the share of an extra ancestry whose profile is the mean of all populations'.

        It is 0 unless that ancestry clearly improves the fit, and None without a map.
        """
        if not self.windows.is_linked:
            return None
        shares, gaps = self._shares[self.states], self.windows.gaps
        gain, share = 0.0, 0.0
        for emissions in map(self._emissions, self.copied):
            wider = _fit_chain(emissions, gaps, np.append(shares, 0.2))
            log_likelihood, posterior = _engine.forward_backward(*wider)
            gain += (
                log_likelihood - _engine.forward(*_fit_chain(emissions[:, :-1], gaps, shares))[0]
            )
            share += self.windows.lengths @ posterior[:, 0, -1] / 2
        return share if gain > _UNKNOWN_GAIN else 0.0

    def _emissions(self, copied: np.ndarray) -> np.ndarray:
        """Return each window's likelihood under the profiles of ``states`` and an unknown one."""
        profiles = np.vstack([self.profiles[self.states], self.profiles.mean(axis=0)])
        scores = self.power * copied @ np.log(profiles + 1e-4).T
        return np.exp(scores - scores.max(axis=1, keepdims=True))

    def _unmix(self, lengths: np.ndarray) -> np.ndarray:
        """Return the shares whose mixture of profiles is nearest to the copied `lengths`."""
        return minimize_quadratic(self.gram, self.profiles @ lengths)


def _fit_chain(emissions: np.ndarray, gaps: np.ndarray, shares: np.ndarray) -> tuple:
    """Fit the generations and the shares, and return the engine's arguments for them."""
    emissions, first = _engine.haploid(emissions, gaps, shares)[::2]
    shares = starting_shares(shares)

    def log_likelihood(redraws: np.ndarray) -> float:
        return _engine.forward(emissions, np.tile(redraws, (2, 1)), first, shares)[0]

    redraw = np.tile(likeliest_redraws(log_likelihood, gaps, _GENERATIONS), (2, 1))
    for _ in range(2):
        posterior = _engine.forward_backward(emissions, redraw, first, shares)[1]
        shares = (shares + posterior.mean(axis=(0, 1))) / 2
    return emissions, redraw, first, shares
