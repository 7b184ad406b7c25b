"""The references whose haplotypes can be credited to one population."""

import numpy as np

PUREBRED_SHARE = 0.95


def is_purebred(Y: np.ndarray) -> np.ndarray:
    """A mask of the rows of shares."""
    return Y.max(axis=1) >= PUREBRED_SHARE


def purebred_members(Y: np.ndarray) -> list[np.ndarray]:
    """The rows that are purebreds of each population."""
    return [np.flatnonzero(column >= PUREBRED_SHARE) for column in Y.T]
