"""What each window of a sample says about the pair of populations that it came from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import Matrix, jit, record
from skancestry._solvers.admixture._shares import admixture_shares
from skancestry._solvers.haplotypes._blocks import block_starts
from skancestry._solvers.haplotypes._copying_loops import copying_scores
from skancestry._solvers.haplotypes._donors import Donors, phase_query, site_gaps
from skancestry._solvers.haplotypes._model import HaplotypeModel
from skancestry._solvers.hmm._windows import Windows

# The call rates at which the weights are learned.
CALL_RATES = (1 / 16, 1 / 4, 1.0)
_MISCOPY = 0.01
_SHORTLIST_BUDGET = 200_000
_MAX_PHASING_POPULATIONS = 12
# With fewer calls a window, a query's phase would only confirm the first guess at its ancestry.
MIN_CALLS_TO_PHASE = 4


@record
@dataclass(frozen=True, eq=False)
class LinkageModel:
    """The references as `LinkageHMM` keeps them. SNPs are in the order of the windows.

    Attributes
    ----------
    window_size : float
        In cM; NaN where the SNPs count as unlinked.
    frequencies : ndarray of shape (n_populations, n_snps)
    redundancy : ndarray of shape (n_windows,)
        How many other SNPs of a window repeat each one, through linkage disequilibrium.
    weights : ndarray of shape (len(CALL_RATES), 2)
        The powers of the frequency likelihood and of the copying likelihood.
    donors, copied_snps, copying_rate
        The phased references (None where haplotypes add nothing), a mask of the SNPs at which
        they are copied, and the donor changes per cM times the number of donors.
    recombination, novelty : float
        The smoothing of the donors' haplotypes for a sample with too few calls to phase.
    sharing : ndarray of shape (n_populations, n_populations)
        How often a window from the row's population is a copy from the column's.
    power : float
        The power of a whole genome's likelihood as evidence of its family tree. It is below 1
        where purebreds themselves carry stretches of other populations.
    spread : float
        The error that the posterior does not account for, which widens the intervals.
    """

    window_size: float
    frequencies: np.ndarray
    redundancy: np.ndarray
    weights: np.ndarray
    donors: Donors | None = None
    copied_snps: np.ndarray | None = None
    copying_rate: float = 0.0
    recombination: float = HaplotypeModel.recombination
    novelty: float = HaplotypeModel.novelty
    sharing: np.ndarray | None = None
    power: float = 1.0
    spread: float = 0.0

    def weights_at(self, call_rate: float) -> list[np.float32]:
        """Fewer calls repeat each other less, so each counts for more."""
        place = np.log(max(call_rate, CALL_RATES[0]))
        return [np.float32(np.interp(place, np.log(CALL_RATES), each)) for each in self.weights.T]

    def power_at(self, call_rate: float) -> float:
        """Fewer calls cannot see the foreign stretches of purebreds, so need no discount."""
        return float(
            np.interp(np.log(max(call_rate, 1e-9)), np.log(CALL_RATES[::2]), [1, self.power])
        )


@dataclass(frozen=True)
class Evidence:
    """A sample's log-likelihoods for its c candidate populations, before any weight.

    `pairs`, (n_windows, c + 1, c + 1), is by allele frequencies; its last state is an unknown
    population. `copies`, (2 phasings, 2 haplotypes, n_windows, c), is by copying. Calls too few
    to phase give `blocks` in its place: like `pairs`, at the windows `block_windows`, and summed
    over the phases. `quadratic` stands in for all where the SNPs are unlinked.
    """

    candidates: np.ndarray
    shares: np.ndarray
    call_rate: float
    pairs: np.ndarray | None = None
    copies: np.ndarray | None = None
    blocks: np.ndarray | None = None
    block_windows: np.ndarray | None = None
    quadratic: np.ndarray | None = None

    def copied(self, sharing: np.ndarray) -> np.ndarray:
        """Each haplotype's likelihood by its ancestry, which may have it from another's donors."""
        assert self.copies is not None
        rows = sharing[np.ix_(self.candidates, self.candidates)]
        rows = np.vstack([rows, np.full(len(rows), 1 / len(rows))]).astype(np.float32)
        return (
            np.exp(np.maximum(self.copies - self.copies.max(axis=3, keepdims=True), -30)) @ rows.T
        )

    def log_emissions(self, model: LinkageModel) -> np.ndarray:
        """The weighted blend, shaped like `pairs`."""
        assert self.pairs is not None
        by_frequency, by_copying = model.weights_at(self.call_rate)
        scores = by_frequency * self.pairs
        if model.sharing is None or by_copying == 0:
            return scores
        if self.blocks is not None:
            scores[self.block_windows] += by_copying * self.blocks
        elif self.copies is not None:
            single = self.copied(model.sharing)
            # The phase is trusted within a window only, so both orders of the pair count.
            both = single[:, 0, :, :, None] * single[:, 1, :, None, :]
            scores += by_copying * np.log(both + both.swapaxes(2, 3)).mean(axis=0)
        return scores


class EvidenceReader:
    """Turns samples into `Evidence` under one model."""

    def __init__(self, model: LinkageModel, windows: Windows) -> None:
        self.model, self.windows = model, windows
        self.by_snp = np.ascontiguousarray(model.frequencies.T)
        self.window_of = windows.of_snps
        self.donor_frequencies = model.donors.frequencies() if model.donors else None

    def rough_shares(self, X: Matrix, n_jobs: int | None) -> np.ndarray:
        """Maximum-likelihood shares without linkage, rounded so that no chain feels their noise."""
        return admixture_shares(X, self.model.frequencies, tol=1e-6, n_jobs=n_jobs).round(3)

    def read(
        self, calls: np.ndarray, shares: np.ndarray, parents: np.ndarray | None = None
    ) -> Evidence:
        """The evidence in `calls`. A first cross's `parents` become its first two candidates."""
        mixture = (shares / shares.sum()).astype(np.float32) @ self.model.frequencies
        # Few calls shortlist poorly. First crosses are compared, so they all get the same number.
        n_calls = np.count_nonzero(calls >= 0) if parents is None else len(calls)
        n_candidates = int(np.clip(_SHORTLIST_BUDGET // max(n_calls, 1), 20, 48))
        candidates = self._shortlist(calls, shares, mixture, n_candidates)
        n_sites = len(self._sites(calls)) if self.model.donors else 0
        is_phased = n_sites >= MIN_CALLS_TO_PHASE * len(self.windows.gaps)
        phasings = self.phase(calls, candidates, shares) if is_phased else None
        if parents is not None:
            others = candidates[~np.isin(candidates, parents)]
            candidates = np.append(parents, others)[: len(candidates)]
        # Tuning reads only the parents' rows.
        rows = slice(None if parents is None else 2)
        chosen, call_rate = self.model.frequencies[candidates], (calls >= 0).mean()
        worth = (1 / (1 + call_rate * self.model.redundancy)).astype(np.float32)
        found = Evidence(candidates, shares[candidates], call_rate)
        if self.windows.is_linked or parents is not None:
            states = np.ascontiguousarray(np.vstack([chosen, chosen.mean(axis=0)]).T)
            pairs = _pair_scores(calls, states, self.windows.bounds)
            found = replace(found, pairs=pairs[:, rows] * worth[:, None, None])
        if not self.windows.is_linked:
            centre = shares[candidates] / shares.sum()
            quadratic = _quadratic(calls, worth[self.window_of], chosen, mixture, centre)
            return replace(found, quadratic=quadratic)
        if phasings:
            return replace(found, copies=self.copy(calls, phasings, candidates))
        if n_sites:
            windows, tables = self._block_tables(calls, candidates)
            return replace(found, blocks=np.log(tables[:, rows]), block_windows=windows)
        return found

    def haplotypes_at(self, sites: np.ndarray, populations: np.ndarray) -> HaplotypeModel:
        """The donors' haplotypes in blocks of these SNPs alone."""
        model, cm = self.model, self.windows.places[sites]
        assert model.donors
        chromosomes = np.cumsum(np.isinf(self.windows.gaps))[self.window_of[sites]]
        counts = model.donors.in_blocks(populations, sites, block_starts(chromosomes, cm))
        frequencies = model.frequencies[np.ix_(populations, sites)]
        return HaplotypeModel(counts, frequencies, cm, model.recombination, model.novelty)

    def phase(self, calls: np.ndarray, candidates: np.ndarray, shares: np.ndarray) -> list:
        """Phase a sample against the leading candidates' donors."""
        assert self.model.donors
        leading, weights = candidates[:_MAX_PHASING_POPULATIONS], np.zeros(len(shares))
        weights[leading] = shares[leading] + 0.03
        return phase_query(
            self.model.donors, weights, calls, self._sites(calls), self.windows.places
        )

    def copy(
        self, calls: np.ndarray, phasings: list, candidates: np.ndarray, rate: float | None = None
    ) -> np.ndarray:
        """Score one phasing forwards and the other backwards, so that their lags cancel."""
        donors, sites = self.model.donors, self._sites(calls)
        assert donors
        sizes = donors.sizes.astype(np.float32)
        rates = np.float32(rate or self.model.copying_rate) / np.maximum(sizes, 1)
        panel = donors.bits, donors.bounds, donors.present, self.by_snp, self.donor_frequencies
        scores = np.zeros((2, 2, len(self.windows.gaps), len(candidates)), np.float32)
        for pair, order, found in zip(phasings, (sites, sites[::-1].copy()), scores):
            route = order, site_gaps(self.windows.places, order), self.window_of
            copying_scores(*panel, sizes, rates, candidates, *route, _MISCOPY, pair, found)
        return scores

    def _block_tables(self, calls: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, ...]:
        """The windows in the middle of the blocks, and their likelihoods by pair of states."""
        sites = self._sites(calls)
        found = self.haplotypes_at(sites, candidates)
        windows, of_block = np.unique(self.window_of[found.haplotypes.middles], return_inverse=True)
        tables = found.tables(calls[sites], np.arange(len(candidates)), of_block, len(windows))[0]
        for axis in (1, 2):
            tables = np.concatenate([tables, tables.mean(axis=axis, keepdims=True)], axis=axis)
        return windows, tables

    def _sites(self, calls: np.ndarray) -> np.ndarray:
        assert self.model.copied_snps is not None
        return np.flatnonzero((calls >= 0) & self.model.copied_snps)

    def _shortlist(
        self, calls: np.ndarray, shares: np.ndarray, mixture: np.ndarray, count: int
    ) -> np.ndarray:
        """The populations with large shares, then those that would best explain some stretch."""
        gains = _stretch_gains(calls, self.by_snp, mixture, self.windows.bounds)
        order = np.lexsort((-gains, -np.where(shares > 0.03, shares, 0)))
        return order[:count] if len(order) > 1.25 * count else order


def _quadratic(
    calls: np.ndarray,
    worth: np.ndarray,
    frequencies: np.ndarray,
    mixture: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Expand the admixture log-likelihood about its maximum, as b'q - q'Hq/2; stack H and b."""
    worth = worth * (calls >= 0)
    counted, other = worth * calls / mixture, worth * (2 - calls) / (1 - mixture)
    deviations = frequencies - mixture
    curvature = ((deviations * (counted / mixture + other / (1 - mixture))) @ deviations.T).astype(
        float
    )
    return np.vstack([curvature, deviations @ (counted - other) + curvature @ shares])


@jit(fastmath=True)
def _pair_scores(calls: np.ndarray, frequencies: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    n_states = frequencies.shape[1]
    scores = np.zeros((len(bounds) - 1, n_states, n_states), np.float32)
    mixed, single = np.ones((n_states, n_states)), np.ones(n_states)
    for w in range(len(bounds) - 1):
        for snp in range(bounds[w], bounds[w + 1]):
            if calls[snp] == 1:
                for a in range(n_states):
                    own = frequencies[snp, a]
                    for b in range(a + 1):
                        mixed[a, b] *= own + frequencies[snp, b] * (1 - 2 * own)
            elif calls[snp] >= 0:
                for a in range(n_states):
                    single[a] *= abs(1 - calls[snp] / 2 - frequencies[snp, a])
            if snp == bounds[w + 1] - 1 or (snp - bounds[w]) % 40 == 39:  # Before any underflow.
                for a in range(n_states):
                    for b in range(a + 1):
                        scores[w, a, b] += np.log(mixed[a, b] * single[a] * single[b])
                        scores[w, b, a], mixed[a, b] = scores[w, a, b], 1.0
                for a in range(n_states):
                    single[a] = 1.0
    return scores


@jit(fastmath=True)
def _stretch_gains(
    calls: np.ndarray, frequencies: np.ndarray, mixture: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The log-likelihood gained where each population may replace one copy of `mixture`."""
    n_populations = frequencies.shape[1]
    gains, inside = np.zeros(n_populations), np.full(n_populations, 0.05)
    ratios = np.ones(n_populations)
    for w in range(len(bounds) - 1):
        for snp in range(bounds[w], bounds[w + 1]):
            if calls[snp] >= 0:
                expected = mixture[snp]
                slope = (calls[snp] / expected - (2 - calls[snp]) / (1 - expected)) / 2
                for k in range(n_populations):
                    ratios[k] *= 1 + slope * (frequencies[snp, k] - expected)
        for k in range(n_populations):
            weight = (0.9 * inside[k] + 0.005) * np.sqrt(min(max(ratios[k], 1e-30), 1e30))
            total = weight + 0.995 - 0.9 * inside[k]
            gains[k] += np.log(total)
            inside[k], ratios[k] = weight / total, 1.0
    return gains
