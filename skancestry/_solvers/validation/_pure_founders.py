"""Leave out the founders that are not the purebreds that their labels say."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._solvers.admixture._intervals import admixture_intervals
from skancestry._solvers.admixture._shares import admixture_shares
from skancestry._solvers.validation._calibration import TESTED_LEVEL
from skancestry._solvers.validation._splits import Split

# A founder is left out if its estimated share of its own population is below this.
_IMPURE_SHARE = 0.5
# The high end of that share's interval must also be below this, the share in a backcross.
_IMPURE_HIGH = 0.75
# At most this fraction of the founders is left out. If more seem impure, the fault is the model's,
# and must show in its error.
_MAX_IMPURE = 0.125
# The check uses at most this many SNPs, which is enough to tell a purebred from a first cross.
_MAX_SNPS = 8192
# The tolerance of the founders' shares, which need only be rough.
_TOL = 1e-3


def with_pure_founders(split: Split, F: np.ndarray, n_jobs: int | None) -> Split:
    """Return `split` without its clearly crossbred founders, whose offspring's truth is unknown."""
    founders = split.founders
    columns = np.arange(0, F.shape[1], -(-F.shape[1] // _MAX_SNPS))
    X = founders.X.take(columns=columns).load()
    F = F[:, columns]
    shares = admixture_shares(X, F, tol=_TOL, n_jobs=n_jobs)
    own = np.vecdot(shares, founders.Y)
    rows = np.argsort(own)[: int(_MAX_IMPURE * len(own))]
    if len(rows := rows[own[rows] < _IMPURE_SHARE]):
        _, high = admixture_intervals(
            X.take(rows=rows),
            F,
            shares[rows],
            founders.genetic_map.take(columns),
            TESTED_LEVEL,
            n_jobs,
        )
        rows = rows[np.vecdot(high, founders.Y[rows]) < _IMPURE_HIGH]
    return replace(split, founders=founders.take(np.delete(np.arange(len(own)), rows)))
