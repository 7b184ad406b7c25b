"""The SNPs on which references from several chips can be compared."""

import numpy as np

from skancestry._kernels import Matrix

# A population that lacks more than this fraction of the SNPs was typed on a smaller chip. Failed
# calls seldom cost that many.
_MAX_FAILED = 0.1
# The shared SNPs are never used if there are fewer than this.
_MIN_SHARED = 50
# The shared SNPs must make up this fraction of the smallest chip. Otherwise the gaps are scattered,
# as in sequence data, and too few SNPs are shared to be of use.
_LEAST_PART = 0.1
# This many shared SNPs are enough, whatever their fraction.
_ENOUGH_SNPS = 1000


def shared_snps(X: Matrix, Y: np.ndarray) -> np.ndarray | None:
    """A mask of the SNPs at which every population is typed; None if all SNPs will do.

    At the others, a population that was not typed would lose its share to those that were.
    """
    found = smaller_chips(X, Y)
    return None if found is None else found[1]


def smaller_chips(X: Matrix, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A mask of the populations that lack many SNPs, and the mask of `shared_snps`."""
    if X.call_counts().min() >= (1 - _MAX_FAILED) * X.shape[1]:
        return None
    n_called = X.group_sums(Y)[1]
    is_typed = n_called >= n_called.max(axis=0) / 4
    on_smaller_chip = is_typed.mean(axis=0) < 1 - _MAX_FAILED
    is_shared = is_typed[:, on_smaller_chip].all(axis=1)
    needed = np.clip(_LEAST_PART * is_typed.sum(axis=0).min(), _MIN_SHARED, _ENOUGH_SNPS)
    return (on_smaller_chip, is_shared) if needed <= is_shared.sum() < len(is_shared) else None
