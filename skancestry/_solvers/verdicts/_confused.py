"""Populations between which a sample's share cannot be divided, though their sum is known."""

from __future__ import annotations

import numpy as np

# A share counts as vague if its draws have this standard deviation, which is an interval about 12
# percentage points wide.
_VAGUE_SD = 0.03
# A sum is reported only if its standard deviation is at most this part of each member's.
_SHARPER = 0.5
# A sum of more populations than this would tell the reader little.
_MOST_MEMBERS = 4


def confused_sets(draws: np.ndarray) -> list[list[int]]:
    """Disjoint sets of populations, from draws of one sample's shares, (d, n_populations)."""
    sds = draws.std(axis=0)
    free, sets = [k for k in np.argsort(-sds).tolist() if sds[k] >= _VAGUE_SD * _SHARPER], []
    while free and sds[free[0]] >= _VAGUE_SD:
        members, others = free[:1], free[1:]
        free = free[1:]
        # Never include every population, since that sum is always 1.
        while others and len(members) < min(_MOST_MEMBERS, draws.shape[1] - 1):
            with_each = (draws[:, members].sum(axis=1, keepdims=True) + draws[:, others]).std(
                axis=0
            )
            members.append(others.pop(with_each.argmin()))
            if with_each.min() <= _SHARPER * sds[members].min():
                sets.append(members)
                free = others
                break
    return sets
