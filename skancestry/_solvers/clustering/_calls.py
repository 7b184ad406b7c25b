"""Genotypes laid out for many passes of the admixture likelihood, with its Newton steps."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from skancestry._kernels import LikelihoodMatrix, Matrix, run_chunks
from skancestry._kernels._likelihoods import BY_STEPS
from skancestry._solvers.clustering._likelihood_loops import (
    NO_READS,
    site_codes,
    sum_site_log_likelihoods,
)
from skancestry._solvers.clustering._loops import (
    BLOCK,
    NO_CALL,
    PER_ALLELE,
    STRIP,
    differentiate,
    solve_in_box,
    solve_on_simplex,
    sum_log_likelihoods,
)

# The number of calls in a thread's task. It is fixed, so that no sum depends on the number of
# threads.
_CALLS_PER_TASK = 1 << 19
# The likelihood is summed over this many calls at a time, which fit in the processor's cache.
_CALLS_IN_CACHE = 1 << 15


class Calls:
    """The genotypes: ``codes`` is (samples, SNPs), bytes of dosages or likelihoods' `site_codes`.

    Shares Q are (samples, K) and frequencies F are (SNPs, K), both in single precision.
    """

    def __init__(self, codes: np.ndarray, n_jobs: int | None = None) -> None:
        self.codes, self.n_jobs = codes, n_jobs
        self.has_likelihoods = codes.dtype != np.uint8
        self.missing = codes.dtype.type(NO_READS if self.has_likelihoods else NO_CALL)
        self.n_alleles = 2 * int(np.count_nonzero(codes != self.missing))

    @classmethod
    def of(cls, X: Matrix, n_jobs: int | None = None) -> Calls:
        if X.has_likelihoods:
            return cls(site_codes(LikelihoodMatrix.of(X).planes), n_jobs)
        codes = np.empty(X.shape, np.uint8)
        for rows, block in X.row_blocks():
            codes[rows] = np.fmin(np.rint(block.to_array(np.float32) * PER_ALLELE), NO_CALL)
        return cls(codes, n_jobs)

    def without(self, hidden: np.ndarray) -> Calls:
        """Return a copy in which the calls under the mask `hidden` are missing."""
        return Calls(np.where(hidden, self.missing, self.codes), self.n_jobs)

    def step_frequencies(self, Q: np.ndarray, F: np.ndarray) -> tuple[np.ndarray, float]:
        """Return F after a Newton step at each SNP, and the step's predicted gain."""
        return self._step(self._by_snp, F, Q, Q, solve_in_box)

    def step_shares(self, Q: np.ndarray, F: np.ndarray) -> tuple[np.ndarray, float]:
        """Return Q after a Newton step for each sample, and the step's predicted gain."""
        # The shares sum to 1, so centring F leaves the step unchanged and reduces the rounding
        # error.
        centred = F - F.mean(axis=1, keepdims=True)
        return self._step(self._by_sample, Q, F, centred, solve_on_simplex)

    def log_likelihoods(self, Q: np.ndarray, F: np.ndarray) -> np.ndarray:
        """Return each SNP's log-likelihood, in double precision.

        A call x adds ``x log h + (2 - x) log(1 - h)``, where h is its expected frequency.
        """
        shares = Q / Q.sum(axis=1, keepdims=True, dtype=float)
        frequencies = F.T.astype(float)

        def total(start: int, stop: int) -> np.ndarray:
            codes = np.ascontiguousarray(self.codes[:, start:stop])
            h = shares @ frequencies[:, start:stop]
            if self.has_likelihoods:
                return sum_site_log_likelihoods(codes, h, BY_STEPS)
            return sum_log_likelihoods(codes, h)

        size = max(_CALLS_IN_CACHE // len(Q), 8)
        return np.concatenate(run_chunks(total, len(F), self.n_jobs, size=size))

    @cached_property
    def _by_snp(self) -> np.ndarray:
        return _squares(self.codes, self.missing)

    @cached_property
    def _by_sample(self) -> np.ndarray:
        return _squares(self.codes.T, self.missing)

    def _step(
        self,
        squares: np.ndarray,
        own: np.ndarray,
        others: np.ndarray,
        factors: np.ndarray,
        solve: Callable[..., float],
    ) -> tuple[np.ndarray, float]:
        """Take a Newton step on each row of `own`, which is Q or F, with `others` held fixed."""
        K = own.shape[1]
        first, second = np.tril_indices(K)
        strips = _strips(own)
        mixing = _padded(others, STRIP, 1).reshape(-1, STRIP, K)
        linear = _strips(_padded(factors, 1, BLOCK))
        whole_blocks = (0, -len(first) % BLOCK)
        quadratic = linear.take(np.pad(first, whole_blocks), axis=1)
        quadratic *= linear.take(np.pad(second, whole_blocks), axis=1)

        def run(start: int, stop: int) -> float:
            gradients, hessians = (
                np.zeros((stop - start, *each.shape[1:]), np.float32)
                for each in (linear, quadratic)
            )
            part = strips[start:stop]
            differentiate(squares[start:stop], part, mixing, linear, quadratic, gradients, hessians)
            return solve(gradients, hessians, part)

        size = max(1, _CALLS_PER_TASK // squares[0].size)
        gain = sum(run_chunks(run, len(strips), self.n_jobs, size=size))
        return strips.transpose(0, 2, 1).reshape(-1, K)[: len(own)], gain


def _padded(table: np.ndarray, height: int, width: int, fill: int = 0) -> np.ndarray:
    """Pad `table` with `fill` to whole multiples of ``height`` and ``width``."""
    n, m = table.shape
    padded = np.full((n + -n % height, m + -m % width), fill, table.dtype)
    padded[:n, :m] = table
    return padded


def _strips(table: np.ndarray) -> np.ndarray:
    """Cut a table of shape (n, K) into transposed strips, (n_strips, K, `STRIP`)."""
    return _padded(table, STRIP, 1).reshape(-1, STRIP, table.shape[1]).transpose(0, 2, 1).copy()


def _squares(codes: np.ndarray, missing: int) -> np.ndarray:
    """Cut `codes` into square tiles, of shape (strips of columns, strips of rows, `STRIP`²)."""
    padded = _padded(codes, STRIP, STRIP, missing)
    squares = padded.reshape(len(padded) // STRIP, STRIP, -1, STRIP).transpose(2, 0, 1, 3)
    return np.ascontiguousarray(squares).reshape(*squares.shape[:2], STRIP * STRIP)
