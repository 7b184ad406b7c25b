"""Give a cluster the same number at each K."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def aligned(tables: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Reorder the columns of share tables, given by rising K, to match the table before.

    The clusters that match none of the previous table's come last.
    """
    result = [tables[0]]
    for table in tables[1:]:
        _, matched = linear_sum_assignment(cdist(result[-1].T, table.T, "sqeuclidean"))
        new = np.setdiff1d(np.arange(table.shape[1]), matched)
        result.append(table[:, np.concatenate([matched, new])])
    return result
