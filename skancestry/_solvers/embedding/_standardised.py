"""Genotypes under Patterson's scaling, and the leading eigenvectors of their products."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import get_blas_funcs, ssyrk
from scipy.sparse.linalg import LinearOperator, eigsh

from skancestry._kernels import Centered, Matrix, spans

# Lanczos' method beats a dense solver if less than this fraction of the eigenvectors is wanted.
_LANCZOS_PART = 0.03
# A smaller matrix always goes to the dense solver.
_MIN_LANCZOS_SIZE = 500
# Lanczos' method runs in single precision if the tolerance is looser than this.
_LEAST_SINGLE_TOL = 1e-4
# SNPs are standardised this many at a time, so that they stay in the cache.
_TILE_COLUMNS = 256
# Eigenvalues below this fraction of the largest are single-precision rounding, and are dropped.
_LEAST_EIGENVALUE = 1e-6


class Standardised:
    """Z = (X - mean) * scale, with zero for a missing call, never formed whole.

    Dosages are divided by ``sqrt(p (1 - p))``, where p is half the mean, and other numbers by
    their standard deviation. A column that does not vary has a scale of zero.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self._centered = Centered(matrix)
        self._is_dosage = matrix.is_dosage
        self.mean, squares = self._centered.mean, self._centered.squared_norms()
        variance = self.mean * (2 - self.mean) / 4 if self._is_dosage else squares / self.shape[0]
        self.scale = np.zeros(len(squares))
        self.scale[squares > 0] = variance[squares > 0] ** -0.5
        self.total = float(squares @ self.scale**2)
        self.is_wide = self.shape[0] <= self.shape[1]
        self.rank = min(self.shape[0] - 1, int(np.count_nonzero(self.scale)))

    def gram(self) -> np.ndarray:
        """Z Zᵀ. Each block of SNPs is multiplied in single precision, which is twice as fast."""
        upper = np.zeros((self.shape[0],) * 2)
        # Values other than dosages may lie far from zero, so they are centred in double precision.
        dtype = np.float32 if self._is_dosage else np.float64
        for part, block in self.matrix.column_blocks():
            mean = self.mean[part].astype(dtype)
            scale = self.scale[part].astype(dtype)
            total = np.zeros(upper.shape, np.float32, "F")
            for columns in spans(block.shape[1], _TILE_COLUMNS):
                tile = block.take(columns=columns).to_array(dtype)
                tile -= mean[columns]
                tile[np.isnan(tile)] = 0
                tile *= scale[columns]
                total = ssyrk(1.0, tile.T, beta=1.0, c=total, trans=True, overwrite_c=True)
            upper += total
        return upper + np.triu(upper, 1).T

    @cached_property
    def products(self) -> np.ndarray:
        """The smaller of Z Zᵀ and Zᵀ Z, which have the same eigenvalues."""
        if self.is_wide:
            return self.gram()
        return self._centered.covariance() * np.outer(self.scale, self.scale)

    def t_dot(self, A: np.ndarray) -> np.ndarray:
        """Zᵀ A."""
        return self._centered.t_dot(A) * self.scale[:, None]

    def leading(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return up to ``count`` leading eigenvalues of Z Zᵀ, and their unit vectors."""
        values, vectors = leading_eigenpairs(self.products, min(count, self.rank))
        if not self.is_wide:
            vectors = self._centered.dot(vectors * self.scale[:, None] / np.sqrt(values))
        return values, with_fixed_signs(vectors)


def leading_eigenpairs(
    matrix: np.ndarray, count: int, tol: float | None = 1e-8
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` largest positive eigenvalues of a symmetric matrix, and their vectors.

    ``tol=None`` rules out Lanczos' method, which may miss the copies of a repeated eigenvalue.
    """
    n = len(matrix)
    if count == 0 or not matrix.any():
        return np.empty(0), np.empty((n, 0))
    if tol and n >= _MIN_LANCZOS_SIZE and count <= _LANCZOS_PART * n:
        start = np.random.default_rng(0).standard_normal(n)
        # The time goes to reading the matrix, so only a triangle is read, and in single precision
        # where the tolerance allows.
        columns = np.asfortranarray(matrix.T, np.float32 if tol > _LEAST_SINGLE_TOL else float)
        times = partial(get_blas_funcs("symv", [columns]), 1, columns)
        operator = LinearOperator(matrix.shape, times, dtype=float)
        values, vectors = eigsh(operator, count, which="LA", v0=start, tol=tol)
    else:
        values, vectors = eigh(matrix, subset_by_index=(max(n - count, 0), n - 1))
    order = np.argsort(-values)[: np.count_nonzero(values > _LEAST_EIGENVALUE * values.max())]
    return values[order], vectors[:, order]


def with_fixed_signs(vectors: np.ndarray) -> np.ndarray:
    """Flip each column so that its largest entry is positive, which makes plots reproducible."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(vectors.shape[1])])
