"""The SNPs that all populations were typed at, where a panel is merged from several chips.

A regression takes a missing call for the mean. At the SNPs that a population lacks, its
descendants then look like its nearest relatives that have them, and those take its share.
"""

import numpy as np

from skancestry._kernels import Matrix

# A sample with less than this fraction of the SNPs was typed on a smaller chip. Failed calls stay
# well below a fifth.
_LOW_DENSITY = 0.8
# The shared SNPs must make up this fraction of the smallest chip. Otherwise the gaps are scattered,
# as in sequence data, and too few SNPs are shared to be of use.
_LEAST_PART = 0.1
# This many shared SNPs are enough, whatever their fraction.
_ENOUGH_SNPS = 1000


def shared_snps(X: Matrix, Y: np.ndarray, n_calls: np.ndarray) -> np.ndarray | None:
    """Return a mask of the SNPs to fit on, or None for all. ``n_calls`` counts each row's calls."""
    is_low = n_calls < _LOW_DENSITY * X.shape[1]
    is_mostly_low = 2 * (is_low @ Y) >= Y.sum(axis=0)
    if not is_mostly_low.any():
        return None
    is_called = X.column_moments()[0] > 0
    members = (Y.argmax(axis=1)[:, None] == np.flatnonzero(is_mostly_low)) & is_low[:, None]
    chips = X.group_sums(members[:, members.any(axis=0)].astype(float))[1] > 0
    chips = chips[:, chips.sum(axis=0) < _LOW_DENSITY * is_called.sum()]
    if not chips.size:
        return None
    shared = np.asarray(chips.all(axis=1))
    is_enough = shared.sum() >= min(_LEAST_PART * chips.sum(axis=0).min(), _ENOUGH_SNPS)
    return shared if is_enough else None
