"""Decode windows by a stay-or-redraw chain, fitting the sample's shares and generations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from skancestry._solvers.decoders._flip_loops import flip_posteriors
from skancestry._solvers.decoders._pairs import Copies, by_copy
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.hmm import _engine
from skancestry._solvers.hmm._fitting import (
    likeliest_redraws,
    relative_likelihoods,
    starting_shares,
)

# The probabilities of a phase switch between two windows that are tried, from a true phase to a
# random one. The search starts from the middle one.
_FLIPS = (1e-4, 0.01, 0.04, 0.15, 0.5)
# The EM steps that refine the shares.
_EM_STEPS = 3

# A forward-backward pass. It takes the redraw probabilities, the shares and the switch probability,
# and returns the log-likelihood and the posteriors.
Passes = Callable[[np.ndarray, np.ndarray, float], tuple[float, np.ndarray]]


def decode_chain(scores: WindowScores, gaps: np.ndarray, shares: np.ndarray) -> Copies:
    """Decode a sample's window scores, starting from the candidates' rough `shares`.

    Returns each copy's posteriors, (2, n_windows, c), and paths.
    """
    if scores.by_haplotype is not None:
        by_window = relative_likelihoods(scores.by_haplotype, 2).transpose(1, 0, 2)
        return flip_chain(np.stack([by_window, by_window], axis=1), gaps, shares)
    emissions = relative_likelihoods(scores.pairs(), (1, 2)).astype(np.float32)

    def passes(redraws: np.ndarray, shares: np.ndarray, _: float) -> tuple[float, np.ndarray]:
        return _engine.forward_backward(emissions, np.stack([redraws, redraws]), shares, shares)

    return by_copy(_fit(passes, gaps, shares)[1])


def flip_chain(emissions: np.ndarray, gaps: np.ndarray, shares: np.ndarray) -> Copies:
    """Decode two haplotypes that may have switch errors.

    `emissions` are laid out as `flip_posteriors` takes them.
    """
    passes = partial(flip_posteriors, np.ascontiguousarray(emissions, float))
    posteriors = _fit(passes, gaps, shares, _FLIPS)[1]
    return Copies(posteriors, posteriors.argmax(axis=2))


def _fit(
    passes: Passes, gaps: np.ndarray, shares: np.ndarray, flips: tuple[float, ...] = (0.0,)
) -> tuple[float, np.ndarray]:
    """Choose the generations and the switch probability by likelihood, then refine the shares.

    Returns the last result of `passes`: a log-likelihood, and posteriors with three axes, of which
    the last is the populations.
    """
    shares = starting_shares(shares)
    redraws = likeliest_redraws(lambda each: passes(each, shares, flips[len(flips) // 2])[0], gaps)
    fits = {flip: passes(redraws, shares, flip) for flip in flips}
    flip, fit = max(fits.items(), key=lambda item: item[1][0])
    for _ in range(_EM_STEPS):
        totals = fit[1].sum(axis=(0, 1), dtype=float)
        fit = passes(redraws, totals / totals.sum(), flip)
    return fit
