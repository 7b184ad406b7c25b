"""Maximise the admixture likelihood over all shares and frequencies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skancestry._solvers.clustering._calls import Calls
from skancestry._solvers.clustering._loops import LEAST_FREQUENCY, LEAST_LEFT

# Starts are compared once a round gains less than this per called allele. Their ranking seldom
# changes later.
ROUGH_GAIN = 2e-7
# The smallest gain in a round that single precision can resolve.
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Maximum:
    """Shares (n, K) and frequencies (p, K), and how the search for them ended."""

    shares: np.ndarray
    frequencies: np.ndarray
    log_likelihood: float
    n_iter: int
    converged: bool


def best_of(
    calls: Calls, starts: Iterable[np.ndarray], least_gain: float, max_iter: int
) -> Maximum:
    """Maximise roughly from each of the starting shares, and then refine the best result.

    The refinement stops once a round gains less than ``least_gain`` per called allele.
    """
    rough = max(ROUGH_GAIN, least_gain)
    climbs = (_climb(calls, Q, _first_frequencies(calls, Q), rough, max_iter) for Q in starts)
    best = max(climbs, key=lambda found: found.log_likelihood)
    if least_gain >= rough or not best.converged:
        return best
    return _climb(calls, best.shares, best.frequencies, least_gain, max_iter, best.n_iter)


def _first_frequencies(calls: Calls, Q: np.ndarray) -> np.ndarray:
    """Return starting frequencies for the shares Q, by Newton steps from one half.

    For hard clusters those lead to the clusters' mean frequencies.
    """
    F = np.full((calls.codes.shape[1], Q.shape[1]), 0.5, np.float32)
    for _ in range(2):
        F, _ = calls.step_frequencies(Q, F)
    return F


def _climb(
    calls: Calls, Q: np.ndarray, F: np.ndarray, least_gain: float, max_iter: int, done: int = 0
) -> Maximum:
    """Newton steps on the frequencies and the shares in turn, with Nesterov's momentum on both.

    Without momentum the steps converge slowly, since shares and frequencies can trade against each
    other at almost no loss. The momentum is dropped whenever a step turns against it.
    """
    enough = max(least_gain * calls.n_alleles, _LEAST_GAIN)
    ahead_Q = Q
    ahead_F = F
    streak = 0
    n_iter = done
    gain = np.inf
    while gain >= enough and n_iter < max_iter:
        before_Q = Q
        before_F = F
        n_iter = n_iter + 1
        F, by_frequencies = calls.step_frequencies(ahead_Q, ahead_F)
        Q, by_shares = calls.step_shares(ahead_Q, F)
        gain = by_frequencies + by_shares
        streak = streak + 1 if np.sum((Q - ahead_Q) * (Q - before_Q)) > 0 else 0
        momentum = np.float32(streak / (streak + 3))
        ahead_Q = np.maximum(Q + momentum * (Q - before_Q), 0)
        ahead_Q /= ahead_Q.sum(axis=1, keepdims=True)
        low, high = (np.maximum(LEAST_LEFT * each, LEAST_FREQUENCY) for each in (F, 1 - F))
        ahead_F = np.clip(F + momentum * (F - before_F), low, 1 - high)
    return Maximum(Q, F, float(calls.log_likelihoods(Q, F).sum()), n_iter, gain < enough)
