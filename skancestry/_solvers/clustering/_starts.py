"""Starting points for the admixture likelihood: k-means clusters of the principal axes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from skancestry._kernels import Matrix
from skancestry._solvers.embedding._axes import Axes
from skancestry._solvers.embedding._standardised import Standardised

# The principal axes are computed from at most this many samples, so that they take seconds.
_MOST_SAMPLES = 3000
# They use at most this many SNPs, for the same reason.
_MOST_SNPS = 30_000


def starting_points(X: Matrix, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each sample's scores on the axes that `starts` uses, for a K up to ``most``.

    They are scaled halfway to equal variance, or k-means would cut the strongest cline into pieces
    before it saw a weaker split.
    """
    count = 2 * most
    X = X.take(columns=slice(None, None, -(-X.shape[1] // _MOST_SNPS))).load()
    rows = np.sort(rng.permutation(X.shape[0])[:_MOST_SAMPLES])
    axes = Axes.of(Standardised(X.take(rows=rows)), count)
    scores = axes.scores(count)
    if len(rows) < X.shape[0]:
        own = scores
        scores = axes.projection(count).scores(X)
        scores[rows] = own
    return scores * axes.values[:count] ** -0.25


def starts(
    points: np.ndarray, K: int, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield up to ``count`` distinct starting shares, from k-means on the leading axes.

    The first uses K - 1 axes and the best of ten k-means runs. Later ones add axes, and run once.
    """
    seen = set()
    for start in range(count):
        used = points[:, : K - 1 + start % K]
        if len(np.unique(used.round(6), axis=0)) < K or K == 1:
            yield rng.dirichlet(np.ones(K), len(points)).astype(np.float32)
            continue
        search = KMeans(K, n_init=1 if start else 10, random_state=int(rng.integers(2**31)))
        clusters = pd.factorize(search.fit(used).labels_)[0]
        if (key := clusters.tobytes()) not in seen:
            seen.add(key)
            yield np.eye(K, dtype=np.float32)[clusters]
