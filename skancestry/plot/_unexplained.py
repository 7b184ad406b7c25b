"""The part of a genome that comes from no population of the panel, as one more column."""

from __future__ import annotations

import pandas as pd

from skancestry._solvers.genome._windows import UNKNOWN_NAME

# An unexplained share above this, which is nearly a great-grandparent's, is pointed out.
NOTABLE_UNEXPLAINED = 0.1
# Rounded shares may miss a sum of 1 by this much.
_ROUNDING = 0.01


def with_unexplained(shares: pd.DataFrame) -> pd.DataFrame:
    """Add a last column for what each row lacks of 1, if any row lacks more than rounding explains.

    A table that has a result's ``unexplained_share`` column gives the same. A row of NaN stays so.
    """
    totals = shares.sum(axis=1, skipna=False)
    if (shares < 0).any(axis=None) or (totals > 1 + _ROUNDING).any():
        raise ValueError(
            "Each row must be shares that sum to 1 at most. Pass the populations' columns only."
        )
    known = shares.drop(columns=[UNKNOWN_NAME, "unexplained_share"], errors="ignore")
    lacking = (1 - known.sum(axis=1, skipna=False)).clip(lower=0)
    return known.assign(**{UNKNOWN_NAME: lacking}) if (lacking > _ROUNDING).any() else known
