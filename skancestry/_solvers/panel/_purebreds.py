"""The references whose haplotypes can be credited to one population."""

import numpy as np

# A reference counts as a purebred if it has at least this share of one population.
PUREBRED_SHARE = 0.95


def is_purebred(Y: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of the shares Y that are purebreds."""
    return Y.max(axis=1) >= PUREBRED_SHARE


def purebred_members(Y: np.ndarray) -> list[np.ndarray]:
    """The rows that are purebreds of each population."""
    return [np.flatnonzero(column >= PUREBRED_SHARE) for column in Y.T]


def has_purebreds_of_all(Y: np.ndarray) -> bool:
    """Return whether every population with references has a purebred, as haplotype models need.

    Any population's haplotypes fit a genome better than its allele frequencies do, so one that is
    known only from crossbreds would lose its whole share to those with purebreds.
    """
    return bool(((Y.max(axis=0) >= PUREBRED_SHARE) | ~Y.any(axis=0)).all())
