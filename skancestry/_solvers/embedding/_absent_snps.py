"""Leave out the SNPs at which no sample has a call, as where the queries come from a small chip."""

import numpy as np

from skancestry._kernels import Matrix


def without_absent_snps(X: Matrix) -> tuple[Matrix, np.ndarray | slice]:
    """Return X at the SNPs that have a call, and their index. The rest add nothing to products."""
    is_absent = X.missing().all(axis=0)
    # A matrix cannot do without columns altogether.
    if not is_absent.any() or is_absent.all():
        return X, slice(None)
    called = np.flatnonzero(~is_absent)
    return X.take(columns=called), called
