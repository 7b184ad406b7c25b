"""Leave out the founders that are not the purebreds that their labels say."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._solvers.admixture._intervals import admixture_intervals
from skancestry._solvers.admixture._shares import admixture_shares
from skancestry._solvers.validation._estimates import TESTED_LEVEL
from skancestry._solvers.validation._splits import Split

# A founder is no purebred if it is surely no more than a backcross, and likely under half its own.
_IMPURE_SHARE, _IMPURE_HIGH = 0.5, 0.75
# If more seem impure, the fault is the model's, and must show in its error.
_MAX_IMPURE = 0.125
# Enough to tell a purebred from a first cross.
_MAX_SNPS, _TOL = 8192, 1e-3


def with_pure_founders(split: Split, F: np.ndarray, n_jobs: int | None) -> Split:
    """Without the few founders that are plainly crossbred, whose offspring's truth is unknown."""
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
