"""Genotype likelihoods, as from low-pass sequence, at four bytes a site."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha1
from typing import Any

import numpy as np

from skancestry._kernels._jit import jit
from skancestry._kernels._matrix import MISSING, Matrix
from skancestry._kernels._packed import PackedMatrix
from skancestry._kernels._tiled import TiledMatrix

# Log-likelihoods are stored in steps of a hundredth of a phred, or 0.2%, so that a VCF's PL is held
# exactly.
STEPS_PER_DECADE = 1000
# The cap on a stored ratio. A genotype 1e16 times less likely than the best is ruled out, whatever
# its frequency.
_MAX_STEPS = 16 * STEPS_PER_DECADE
# Likelihoods within this many steps, or 5%, count as equal ones that were rounded, such as 0.33,
# 0.33 and 0.34.
_EQUAL_STEPS = 20
# The likelihood of a genotype that lies each number of steps below the best.
BY_STEPS = (10.0 ** (-np.arange(_MAX_STEPS + 1) / STEPS_PER_DECADE)).astype(np.float32)


def read_log_chances(error: float) -> np.ndarray:
    """The log10 chance of a read of the counted allele, and of the other, by genotype: (2, 3)."""
    chances = np.array([error, 0.5, 1 - error], np.float32).clip(1e-30, None)
    return np.log10([chances, chances[::-1]])


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodMatrix(TiledMatrix):
    """Each homozygote's log-likelihood minus the heterozygote's: int16 of shape (n, 2, p).

    Both are zero at a site without reads, which counts as missing. Its calls, its values and its
    products are those of the likeliest genotypes. Those use no prior, so at any depth they are
    right on average, though with too many homozygotes.
    """

    planes: np.ndarray

    @classmethod
    def from_log10(cls, logs: np.ndarray) -> LikelihoodMatrix:
        """Build from the log10 likelihoods of 0, 1 and 2 copies, (n, p, 3). NaN means no reads."""
        planes = np.empty((len(logs), 2, logs.shape[1]), np.int16)
        _quantise(np.ascontiguousarray(logs, np.float32), planes)
        return cls(planes)

    @classmethod
    def from_likelihoods(cls, likelihoods: np.ndarray) -> LikelihoodMatrix:
        """Build from likelihoods on any scale, (n, p, 3). NaN, or three zeros, means no reads."""
        with np.errstate(divide="ignore"):
            return cls.from_log10(np.log10(likelihoods))

    @classmethod
    def from_reads(cls, counted: np.ndarray, other: np.ndarray, error: float) -> LikelihoodMatrix:
        """Build from each allele's read counts, (n, p), and the reads' `error` rate."""
        reads = np.stack([counted, other], axis=-1).astype(np.float32)
        return cls.from_log10(reads @ read_log_chances(error))

    @classmethod
    def of(cls, X: Matrix) -> LikelihoodMatrix:
        """Load X if it holds likelihoods, or else convert its calls to certain likelihoods."""
        if isinstance(X := X.load(), cls):
            return X
        calls = X.calls()
        by_call = np.array([[1, -1, 0, 0], [0, -1, 1, 0]], np.int16) * np.int16(_MAX_STEPS)
        return cls(np.stack([plane[calls] for plane in by_call], axis=1))

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[0], self.planes.shape[2]

    @property
    def has_likelihoods(self) -> bool:
        return True

    def likelihoods(self) -> np.ndarray:
        likelihoods = np.empty((*self.shape, 3), np.float32)
        _expand(np.ascontiguousarray(self.planes), BY_STEPS, likelihoods)
        return likelihoods

    def take(self, rows: Any = None, columns: Any = None) -> LikelihoodMatrix:
        planes = self.planes if rows is None else self.planes[rows]
        if columns is None or isinstance(columns, slice):
            return LikelihoodMatrix(planes if columns is None else planes[:, :, columns])
        return LikelihoodMatrix(planes.take(np.arange(self.shape[1])[columns], axis=2))

    def align(self, source: np.ndarray, swap: np.ndarray) -> LikelihoodMatrix:
        columns = source + self.shape[1] * np.stack([swap, ~np.asarray(swap, bool)])
        planes = self.planes.reshape(len(self.planes), -1).take(columns, axis=1)
        planes *= source >= 0
        return LikelihoodMatrix(planes)

    def calls(self) -> np.ndarray:
        zero, two = self.planes[:, 0], self.planes[:, 1]
        calls = (two > np.maximum(zero, 0)).view(np.int8) - (zero > np.maximum(two, 0))
        return calls + 1 + np.int8(MISSING - 1) * self.missing()

    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        return self._likeliest.to_array(dtype)

    def missing(self) -> np.ndarray:
        return (self.planes[:, 0] | self.planes[:, 1]) == 0

    def call_counts(self) -> np.ndarray:
        return self._likeliest.call_counts()

    def effective_calls(self) -> np.ndarray:
        total = np.empty(self.shape[0])
        _sum_reliabilities(np.ascontiguousarray(self.planes), BY_STEPS, total)
        return total

    def column_moments(self) -> np.ndarray:
        return self._likeliest.column_moments()

    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._likeliest.group_sums(Y)

    def fingerprint(self) -> bytes:
        digest = sha1(np.ascontiguousarray(self.planes).data, usedforsecurity=False)
        return digest.digest() + repr(self.planes.shape).encode()

    def _tile(self, rows: slice, columns: slice, center: np.ndarray) -> np.ndarray:
        return self._likeliest._tile(rows, columns, center)

    @cached_property
    def _likeliest(self) -> PackedMatrix:
        return PackedMatrix.from_calls(self.calls())


@jit
def _quantise(logs: np.ndarray, planes: np.ndarray) -> None:
    for i in range(logs.shape[0]):
        for j in range(logs.shape[1]):
            zero, one, two = logs[i, j, 0], logs[i, j, 1], logs[i, j, 2]
            best = max(zero, one, two)
            planes[i, 0, j] = planes[i, 1, j] = 0
            # Equal likelihoods fail this test and stay missing, as do a NaN and three infinities.
            if (3 * best - zero - one - two) * STEPS_PER_DECADE > 2 * _EQUAL_STEPS:
                middle = _steps(best - one)
                planes[i, 0, j] = middle - _steps(best - zero)
                planes[i, 1, j] = middle - _steps(best - two)


@jit
def _steps(decades: float) -> int:
    return int(min(decades * STEPS_PER_DECADE + 0.5, _MAX_STEPS))


@jit
def _site(zero: int, two: int, by_steps: np.ndarray) -> tuple[float, float, float]:
    best = max(zero, two, 0)
    return (
        by_steps[min(best - zero, _MAX_STEPS)],
        by_steps[min(best, _MAX_STEPS)],
        by_steps[min(best - two, _MAX_STEPS)],
    )


@jit
def _expand(planes: np.ndarray, by_steps: np.ndarray, out: np.ndarray) -> None:
    for i in range(planes.shape[0]):
        for j in range(planes.shape[2]):
            out[i, j, 0], out[i, j, 1], out[i, j, 2] = _site(
                planes[i, 0, j], planes[i, 1, j], by_steps
            )


@jit
def _sum_reliabilities(planes: np.ndarray, by_steps: np.ndarray, out: np.ndarray) -> None:
    """Sum over each row the fraction of a genotype's variance that its reads remove.

    The allele frequency is taken to be one half.
    """
    for i in range(planes.shape[0]):
        out[i] = 0
        for j in range(planes.shape[2]):
            zero, one, two = _site(planes[i, 0, j], planes[i, 1, j], by_steps)
            total = zero + 2 * one + two
            out[i] += 1 - 2 * ((zero + two) * total - (two - zero) ** 2) / total**2
