"""Find populations in unlabelled genotypes, and how many there are."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skancestry._genotypes._arrays import require_dosages
from skancestry._kernels import Matrix, require_memory
from skancestry._solvers.clustering._calls import Calls
from skancestry._solvers.clustering._held_out import (
    close_families,
    held_out_errors,
    simplest_adequate,
)
from skancestry._solvers.clustering._maximise import Maximum, best_of
from skancestry._solvers.clustering._starts import starting_points, starts

# The largest K that is tried unless the user asks for more. A round's time grows with K squared.
MOST_SOUGHT = 20
# The search ends after this many candidates in a row that do not improve on the best.
_PATIENCE = 2
# K is chosen on at most this many samples.
_MOST_SAMPLES = 5000
# The rounds converge slowly, so the gain still to come may be this many times the last round's.
_REMAINING_ROUNDS = 200
# The peak memory per call: two tiled layouts and the calls as read, and while K is chosen the
# hidden calls and their mask.
_BYTES_PER_CALL = 7
# The peak memory per site with genotype likelihoods, which take four bytes in each copy.
_BYTES_PER_LIKELIHOOD = 30


class ClusterSearch:
    """Chooses K and fits the unsupervised admixture model to one X.

    ``candidates`` are the values of K to try, in rising order. None tries 1, 2, 3 and so on.
    """

    def __init__(
        self,
        X: Matrix,
        candidates: Sequence[int] | None,
        *,
        n_init: int,
        max_iter: int,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        require_dosages(X, "Finding populations")
        n, p = X.shape
        most = max(candidates or [min(MOST_SOUGHT, n)])
        if most > n:
            raise ValueError(f"{n} samples cannot show {most} populations.")
        per_site = _BYTES_PER_LIKELIHOOD if X.has_likelihoods else _BYTES_PER_CALL
        require_memory(
            per_site * n * p + 4 * most * (most + 10) * (n + p),
            f"Clustering {n:,} samples by {p:,} SNPs into {most} populations",
            "Use fewer SNPs: linked ones add little.",
        )
        self.X = X.load()
        self.n_init = n_init
        self.max_iter = max_iter
        self.candidates, self.seed, self.n_jobs = candidates, seed, n_jobs

    def choose(self, groups: np.ndarray) -> tuple[int, pd.Series | None]:
        """Return the best K, and each tried candidate's cross-validation error.

        `groups` are the samples' family codes, with -1 for unknown.
        """
        candidates = self.candidates
        if candidates is not None and len(candidates) == 1:
            return candidates[0], None
        rng = np.random.default_rng(self.seed)
        rows = np.sort(rng.permutation(len(groups))[:_MOST_SAMPLES])
        X = self.X.take(rows=rows)
        tried = range(1, min(MOST_SOUGHT, len(rows)) + 1) if candidates is None else candidates
        families = close_families(X, groups[rows])
        errors = []
        for each in held_out_errors(
            X, families, tried, self.n_init, self.max_iter, rng, self.n_jobs
        ):
            errors.append(each)
            if candidates is None and len(errors) - 1 - simplest_adequate(errors) >= _PATIENCE:
                break
        best = tried[simplest_adequate(errors)]
        if candidates is None and best == MOST_SOUGHT:
            warnings.warn(
                f"The held-out error still falls at {best} populations, where the search ends. "
                "Name larger numbers to try them.",
                stacklevel=2,
            )
        index = pd.Index(tried[: len(errors)], name="K")
        return best, pd.Series(np.sum(errors, axis=1), index, name="held_out_error")

    def fit(self, K: int, tol: float) -> Maximum:
        """Return the best fit of K populations from several starts, largest population first."""
        rng = np.random.default_rng([self.seed, K])
        tables = starts(starting_points(self.X, K, rng), K, self.n_init, rng)
        calls = Calls.of(self.X, self.n_jobs)
        found = best_of(calls, tables, tol / _REMAINING_ROUNDS, self.max_iter)
        if not found.converged:
            warnings.warn(
                f"The {K} populations did not converge in {self.max_iter} rounds. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        order = np.argsort(-found.shares.sum(axis=0), kind="stable")
        shares = found.shares[:, order].astype(float)
        shares /= shares.sum(axis=1, keepdims=True)
        return replace(found, shares=shares, frequencies=found.frequencies[:, order])
