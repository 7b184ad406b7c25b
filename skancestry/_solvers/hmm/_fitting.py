"""The steps that the decoders share when they fit a sample's shares and generations to a chain."""

from collections.abc import Callable

import numpy as np

from skancestry._solvers.hmm._engine import redraw_probabilities

# The generations since admixture that are tried, from a first cross to an old mixture.
GENERATIONS = 2.0 ** np.arange(-2, 8)
# Added to each starting share, since EM could never leave a share of 0.
_START_SHARE = 0.01
# No window rules a population out by more than this many nats, so that no product underflows.
_MAX_EVIDENCE = 30.0


def starting_shares(rough: np.ndarray) -> np.ndarray:
    """Turn `rough` shares into a start for EM: positive, and summing to 1."""
    shares = rough + _START_SHARE
    return shares / shares.sum()


def relative_likelihoods(scores: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Convert log-likelihoods to positive emissions whose largest along `axis` is 1."""
    return np.exp(np.maximum(scores - scores.max(axis=axis, keepdims=True), -_MAX_EVIDENCE))


def likeliest_redraws(
    log_likelihood: Callable[[np.ndarray], float],
    gaps: np.ndarray,
    generations: np.ndarray = GENERATIONS,
) -> np.ndarray:
    """Return the redraw probabilities across `gaps` at the likeliest of the `generations`.

    `log_likelihood` runs the chain on one set of redraw probabilities.
    """
    return max((redraw_probabilities(gaps, each) for each in generations), key=log_likelihood)
