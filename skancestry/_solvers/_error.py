"""The error measure, and the estimate that makes it least."""

import numpy as np


def misassigned(true: np.ndarray, estimated: np.ndarray) -> np.ndarray:
    """Per row, the share of the genome given to the wrong populations: half the L1 distance."""
    return 1 - np.minimum(true, estimated).sum(axis=1)


def least_misassigned(ordered: np.ndarray) -> np.ndarray:
    """The simplex row nearest in mean L1 distance to draws, given with each column sorted.

    That is one quantile of every population's share: the one at which they sum to 1.
    """
    totals = ordered.sum(axis=1)
    above = min(max(int(np.searchsorted(totals, 1.0)), 1), len(totals) - 1)
    step = totals[above] - totals[above - 1]
    weight = np.clip((1 - totals[above - 1]) / step, 0, 1) if step > 0 else 1.0
    shares = weight * ordered[above] + (1 - weight) * ordered[above - 1]
    return shares / shares.sum()
