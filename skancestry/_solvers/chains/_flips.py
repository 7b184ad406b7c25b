"""Decode two haplotypes' scores along the genome, and undo the switch errors that they show."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._solvers.decoders._flip_loops import flip_posteriors
from skancestry._solvers.hmm import _engine
from skancestry._solvers.hmm._fitting import GENERATIONS, relative_likelihoods

# To save time, windows are merged into about this many runs while the shares, generations and
# switch rate are fitted.
_N_RUNS = 1500
# At most this many populations are candidates in the final decoding.
_N_CANDIDATES = 12
# A candidate's posterior must exceed this somewhere in the genome.
_MIN_POSTERIOR = 0.05
# The generations since admixture that are assumed while the candidates are chosen.
_START_GENERATIONS = 8.0
# The rates of switch errors per cM that are tried.
_SWITCH_RATES = (0.005, 0.02, 0.08, 0.3, 1.0)
# Switch errors are assumed only if they raise the log-likelihood by this many nats. A false repair
# would swap the rest of a chromosome, so the gain must exceed that of two tracts that end at the
# same place by chance.
_MIN_GAIN = 6.0
# The two haplotypes' changes of ancestry count as one switch error if they lie within this many cM.
_SWITCH_SPREAD = 1.0
# Added to each share, since EM could never leave a share of 0.
_SHARE_PSEUDOCOUNT = 0.002
# The EM steps that refine the shares.
_EM_STEPS = 4


class Repaired(NamedTuple):
    """Each copy's ``probabilities`` and ``paths`` among the ``candidates``, by window.

    Where ``is_swapped``, the first copy is the second haplotype.
    """

    probabilities: np.ndarray
    paths: np.ndarray
    candidates: np.ndarray
    is_swapped: np.ndarray


def runs_of(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge windows into runs, none of which spans two chromosomes.

    Returns the first window of each run, and the cM before the run.
    """
    firsts = np.union1d(
        np.arange(0, len(gaps), -(-len(gaps) // _N_RUNS)), np.flatnonzero(np.isinf(gaps))
    )
    places = np.cumsum(np.nan_to_num(gaps, posinf=0))
    centres = np.add.reduceat(places, firsts) / np.diff(firsts, append=len(gaps))
    return firsts, np.where(np.isinf(gaps[firsts]), np.inf, np.diff(centres, prepend=0))


def independent_copies(
    scores: np.ndarray, gaps: np.ndarray, generations: float, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """Run forward-backward on each of two haplotypes, assuming that their phase is right.

    `scores` are log-likelihoods, (2, n_windows, c). Returns the total log-likelihood, and
    posteriors of the same shape.
    """
    redraws = np.tile(_engine.redraw_probabilities(gaps, generations), 2)
    emissions = relative_likelihoods(scores, 2).reshape(len(redraws), -1)
    log_likelihood, found = _engine.forward_backward(*_engine.haploid(emissions, redraws, shares))
    return log_likelihood + scores.max(axis=2).sum(dtype=float), found.reshape(scores.shape)


def decode_haplotypes(scores: np.ndarray, gaps: np.ndarray) -> Repaired:
    """Decode two haplotypes' ancestry, and repair their switch errors if they show any.

    `scores` are log-likelihoods, (2, n_windows, n_populations), and `gaps` the cM before each
    window.
    """
    firsts, run_gaps = runs_of(gaps)
    by_run = np.add.reduceat(scores, firsts, axis=1)
    n = scores.shape[2]
    rough = independent_copies(by_run, run_gaps, _START_GENERATIONS, np.full(n, 1 / n))[1]
    rough = independent_copies(by_run, run_gaps, _START_GENERATIONS, _shares(rough))[1]
    order = np.argsort(-rough.sum(axis=(0, 1)))
    candidates = order[rough.max(axis=(0, 1))[order] > min(_MIN_POSTERIOR, 0.5 / n)][:_N_CANDIDATES]
    scores = scores[..., candidates]
    by_run = by_run[..., candidates]
    shares = _shares(rough[..., candidates])

    def likeliest_generations(rate: float) -> tuple[float, float]:
        return max((_decode(by_run, run_gaps, g, shares, rate)[0], g) for g in GENERATIONS)

    (best, generations) = likeliest_generations(0.0)
    rate = 0.0
    # Unmodelled switch errors inflate the estimated generations, so cap those while searching for
    # the switch rate.
    start = min(generations, _START_GENERATIONS)
    likeliest = max(
        _SWITCH_RATES, key=lambda each: _decode(by_run, run_gaps, start, shares, each)[0]
    )
    with_errors, fewer = likeliest_generations(likeliest)
    if with_errors > best + _MIN_GAIN:
        generations, rate = fewer, likeliest
    for _ in range(_EM_STEPS):
        shares = _shares(_decode(by_run, run_gaps, generations, shares, rate)[1])
    found = _decode(scores, gaps, generations, shares, rate)[1].astype(np.float32)
    paths = found.argmax(axis=2)
    is_swapped = np.zeros(len(gaps), bool)
    if rate:
        paths, is_swapped = repair(paths, gaps)
    return Repaired(
        np.where(is_swapped[:, None], found[::-1], found), paths, candidates, is_swapped
    )


def repair(paths: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undo the switch errors in `paths`, (2, n_windows), where the copies exchange ancestries.

    Returns the repaired paths, and a mask of the windows in which they were swapped. A switch error
    shows only where the two ancestries differ.
    """
    chromosomes = np.cumsum(np.isinf(gaps))
    places = np.cumsum(np.nan_to_num(gaps, posinf=0))
    differing = np.flatnonzero(paths[0] != paths[1])
    left, right = differing[:-1], differing[1:]
    is_near = (right == left + 1) | (places[right] - places[left] <= _SWITCH_SPREAD)
    is_exchange = (paths[:, left] == paths[::-1, right]).all(axis=0)
    is_error = is_exchange & is_near & (chromosomes[left] == chromosomes[right])
    paths = paths.copy()
    turns = np.zeros(len(gaps), int)
    for before, after in zip(left[is_error], right[is_error]):
        middle = (before + after + 1) // 2
        paths[:, before:middle], paths[:, middle:after] = paths[:, [before]], paths[:, [after]]
        turns[middle] = 1
    counts = np.cumsum(turns)
    is_swapped = (counts - counts[np.isinf(gaps)][chromosomes - 1]) % 2 == 1
    return np.where(is_swapped, paths[::-1], paths), is_swapped


def _decode(
    scores: np.ndarray, gaps: np.ndarray, generations: float, shares: np.ndarray, rate: float
) -> tuple[float, np.ndarray]:
    """Return the log-likelihood and the posteriors, with `rate` switch errors per cM.

    The switch probability is the same between all windows, whatever their distance.
    """
    if not rate:
        return independent_copies(scores, gaps, generations, shares)
    flip = -np.expm1(-2 * rate * gaps[np.isfinite(gaps)].sum() / len(gaps)) / 2
    by_window = relative_likelihoods(scores, 2).transpose(1, 0, 2)
    emissions = np.repeat(by_window[:, None], 2, axis=1).astype(float, "C")
    redraws = _engine.redraw_probabilities(gaps, generations)
    log_likelihood, found = flip_posteriors(emissions, redraws, shares, flip)
    return log_likelihood + scores.max(axis=2).sum(dtype=float), found


def _shares(posteriors: np.ndarray) -> np.ndarray:
    shares = posteriors.mean(axis=(0, 1), dtype=float) + _SHARE_PSEUDOCOUNT
    return shares / shares.sum()
