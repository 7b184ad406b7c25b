"""The misassigned share, which is the error measure, and the estimate that minimises it."""

import numpy as np


def misassigned(true: np.ndarray, estimated: np.ndarray) -> np.ndarray:
    """Per row, the share of the genome given to the wrong populations: half the L1 distance."""
    return 1 - np.minimum(true, estimated).sum(axis=1)


def least_misassigned(ordered: np.ndarray) -> np.ndarray:
    """Return the point of the simplex with the least mean L1 distance to posterior draws.

    `ordered` holds the draws, (n_draws, n_populations), with each column sorted. The answer takes
    the same quantile of every population's share: the quantile at which the shares sum to 1.
    """
    totals = ordered.sum(axis=1)
    above = min(max(int(np.searchsorted(totals, 1.0)), 1), len(totals) - 1)
    step = totals[above] - totals[above - 1]
    weight = np.clip((1 - totals[above - 1]) / step, 0, 1) if step > 0 else 1.0
    shares = weight * ordered[above] + (1 - weight) * ordered[above - 1]
    return shares / shares.sum()
