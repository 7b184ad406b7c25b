"""LAMP: every overlapping window votes for its likeliest pair of populations."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from skancestry._kernels import record
from skancestry._solvers.decoders._vote import Ballots
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.scorers._frequency_loops import pair_scores
from skancestry._solvers.windows._pruning import unlinked_snps
from skancestry._solvers.windows._tiles import Tiles, running_totals

# The window lengths in cM that are tried, from the tracts of about a hundred generations to whole
# chromosomes.
_LENGTHS = 2.5 * 1.5 ** np.arange(13)
# The EM steps that refine the shares.
_EM_STEPS = 4
# Added to each starting share, since EM could never leave a share of 0.
_START_SHARE = 0.01
# Added to each share after a step, for the same reason.
_MIN_SHARE = 1e-4


@record
@dataclass(frozen=True, eq=False)
class PrunedFrequencies:
    """The ``frequencies``, (n_populations, n_kept), of the SNPs for which ``is_kept`` is true."""

    frequencies: np.ndarray
    is_kept: np.ndarray

    @classmethod
    def fit(cls, panel: Panel, max_r2: float) -> PrunedFrequencies:
        is_kept = unlinked_snps(panel.X, panel.Y, panel.genetic_map, max_r2)
        return cls(panel.frequencies.compress(is_kept, axis=1), is_kept)

    def score(self, sample: Sample, candidates: np.ndarray, windows: Windows) -> PrunedScores:
        bounds = np.append(0, np.cumsum(self.is_kept))[windows.bounds]
        likelihoods = sample.genotype_likelihoods.compress(self.is_kept, axis=1)
        padded = pair_scores(likelihoods, self.frequencies, candidates, bounds)
        c = len(candidates)
        read = sample.calls[self.is_kept], self.frequencies[candidates].T, bounds
        return PrunedScores(candidates, padded[:, :c, :c], read=read)


@dataclass(frozen=True, kw_only=True)
class PrunedScores(WindowScores):
    """Scores of the pruned SNPs, with the data behind them.

    ``read`` holds their calls, the candidates' frequencies, (n_kept, c), and the tiles' bounds.
    """

    read: tuple[np.ndarray, np.ndarray, np.ndarray]


class PairWindows:
    """One sample's log-likelihoods by tile and pair, (n_tiles, c, c), summed over any window."""

    def __init__(self, by_pair: np.ndarray, tiles: Tiles) -> None:
        self.tiles, self.n_states = tiles, by_pair.shape[1]
        self.pairs = np.column_stack(np.triu_indices(self.n_states))
        self.totals = running_totals(by_pair[:, *self.pairs.T])

    def log_prior(self, shares: np.ndarray) -> np.ndarray:
        """Return the log prior probability of each of ``pairs``, under random mating."""
        first, second = self.pairs.T
        return np.log(shares[first] * shares[second] * (1 + (first != second)))

    def fit(self, shares: np.ndarray, length: float | None) -> LampFit:
        """Fit the shares by marginal likelihood, and the window length too unless it is given.

        The sliding windows are `OVERLAP` tilings of the genome, each of independent windows.
        """
        shares = _floored(shares + _START_SHARE)
        if length is None:
            lengths = _LENGTHS[: np.searchsorted(_LENGTHS, 3 * self.tiles.extents.max()) + 1]
            fits = [_log_evidence(self.sliding(shares, each)[2]) for each in lengths]
            length = float(lengths[np.argmax(fits)])
        for _ in range(_EM_STEPS):
            starts, stops, scores = self.sliding(shares, length)
            weights = (stops - starts) @ softmax(scores, axis=1)
            shares = _floored(np.bincount(self.pairs.ravel(), np.repeat(weights, 2)))
        return LampFit(self, shares, length)

    def sliding(self, shares: np.ndarray, length: float) -> tuple[np.ndarray, ...]:
        """The windows' starts and stops, and each pair's log prior plus log-likelihood."""
        starts, stops = self.tiles.sliding(length)
        return starts, stops, self.totals[stops] - self.totals[starts] + self.log_prior(shares)


@dataclass(frozen=True)
class LampFit:
    """A sample's ``scores``, with its ``shares`` and its windows' ``length`` in cM."""

    scores: PairWindows
    shares: np.ndarray
    length: float

    def ballots(self) -> Ballots:
        """Return each window's vote for its likeliest pair, weighted by its number of tiles."""
        starts, stops, scores = self.scores.sliding(self.shares, self.length)
        return Ballots(starts, stops, self.scores.pairs[scores.argmax(axis=1)], stops - starts)


def _log_evidence(scores: np.ndarray) -> float:
    # SciPy's logsumexp takes several times as long, and this is most of a sample's time.
    top = scores.max(axis=1, keepdims=True)
    ratios = np.exp(np.maximum(scores - top, -30), dtype=np.float32)
    return top.sum() + np.log(ratios.sum(axis=1)).sum(dtype=float)


def _floored(weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum() + _MIN_SHARE
    return shares / shares.sum()
