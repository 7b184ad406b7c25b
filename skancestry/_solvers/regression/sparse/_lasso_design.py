"""The training data of a sparse regression, laid out for coordinate descent."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from skancestry._kernels import Centered, require_memory, run_chunks, spans
from skancestry._solvers.regression.sparse._lasso_loops import add_fitted

# The SNPs in a block of a product. It is fixed, so that no result depends on the number of threads.
_SNPS_PER_BLOCK = 1024
# A variation below this is the rounding error of a constant.
_ROUNDING = 1e-12
# The folds that the memory estimate allows for. With weights, each has its own copy of X.
_N_FOLDS = 5
# The memory per coefficient, for its value and gradient in each fold.
_BYTES_PER_COEFFICIENT = 100


@dataclass(frozen=True)
class Design:
    """SNPs and shares of the training samples, with a sample in each column.

    Folds share one ``snps`` array: ``training`` is 1 for their samples and 0 for the
    held-out ones, and the loops subtract ``means`` as they go.
    """

    snps: np.ndarray  # (p, n)
    means: np.ndarray  # (p,)
    norms: np.ndarray  # (p,) sums of squares about the means
    training: np.ndarray  # (n,)
    shares: np.ndarray  # (b, n), centred, and zero where held out
    n_samples: float  # the sum of the training samples' weights
    n_panel: float  # that sum with the held-out samples included
    n_rows: int  # the number of training samples

    @property
    def is_fold(self) -> bool:
        return self.n_samples < self.n_panel

    def correlate(self, residual: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The mean product of each row of ``residual`` with each SNP."""
        scaled = (residual / self.n_samples).astype(self.snps.dtype)
        products = np.empty((len(residual), len(self.snps)), self.snps.dtype)
        blocks = _blocks(len(self.snps))

        def multiply(start: int, stop: int) -> None:
            for block in blocks[start:stop]:
                products[:, block] = (self.snps[block] @ scaled.T).T

        run_chunks(multiply, len(blocks), n_jobs)
        return products

    def fitted(self, coef: np.ndarray) -> np.ndarray:
        """The fitted values of ``coef`` (b, p), zero where held out."""
        return _product(self.snps, self.means, coef) * self.training

    def covariance(self, residual: np.ndarray) -> np.ndarray:
        """The covariance of residuals.

        A population whose share is constant here gets a variance of 1, which keeps
        it apart from the others and its precision finite.
        """
        residual = residual.astype(np.float64)
        is_constant = ~self.shares.any(axis=1)
        return residual @ residual.T / self.n_samples + np.diag(is_constant)


class Fold:
    """A ``Design`` on some of the samples, which can predict the rest.

    ``snps`` (p, m) is centred on all samples, ``Y`` is (m, b), and ``held_out`` lists
    the samples to leave out. Weighted samples come multiplied by their weights' ``roots``.
    """

    def __init__(
        self, snps: np.ndarray, Y: np.ndarray, held_out: np.ndarray, roots: np.ndarray | None = None
    ) -> None:
        roots = np.ones(len(Y)) if roots is None else roots
        training = np.ones(len(Y), snps.dtype)
        training[held_out] = 0
        kept = np.flatnonzero(training)

        total = float(roots[kept] @ roots[kept])
        averaging = roots[kept] / total

        centred = Y - np.outer(roots, averaging @ Y[kept])
        self.held_out_shares = centred[held_out]
        varies = np.ptp(Y[kept] / roots[kept, None], axis=0) > _ROUNDING
        shares = (centred * varies).T * training
        self._means = np.empty(len(snps), snps.dtype)
        norms = np.empty(len(snps))
        for block in _blocks(len(snps)):
            values = snps[block].take(kept, axis=1).astype(np.float64)
            self._means[block] = means = values @ averaging
            squares = np.einsum("ji,ji->j", values, values)
            within = squares - total * means**2
            norms[block] = within * (within > _ROUNDING * squares)
        # The loops subtract one mean from all samples, which is wrong for weighted ones. So centre
        # a copy.
        if (roots != 1).any():
            snps = snps - np.outer(self._means, roots.astype(snps.dtype))
            self._means[:] = 0
        self._snps, self._held_out = snps, held_out

        shares = np.ascontiguousarray(shares, snps.dtype)
        sizes = total, total + float(roots[held_out] @ roots[held_out]), len(kept)
        self.design = Design(snps, self._means, norms, training, shares, *sizes)
        if len(kept) > 2 * (len(snps) + len(shares)):
            self.design = _compress(self.design)

    def predict(self, coef: np.ndarray) -> np.ndarray:
        """Predict ``held_out_shares`` by ``coef``, (b, p). Both lack the intercept."""
        fitted = _product(self._snps, self._means, coef)
        return fitted[:, self._held_out].T


def load_snps(X: Centered, n_populations: int, dtype: type) -> np.ndarray:
    """X as floats with a SNP in each row, so that a SNP's samples lie together."""
    m, p = X.shape
    # Compressing a tall problem takes two more copies.
    copies = 3 if m > 2 * (p + n_populations) else 1
    copies += _N_FOLDS * (X.roots != 1).any()
    require_memory(
        p * (copies * m * np.dtype(dtype).itemsize + _BYTES_PER_COEFFICIENT * n_populations),
        f"A sparse regression on {m:,} samples and {p:,} SNPs",
        "Select fewer SNPs with skancestry.feature_selection, or use Ridge.",
    )
    snps: np.ndarray = np.empty((p, m), dtype)
    for block in _blocks(p):
        snps[block] = X.columns(block).T
    return snps


def _blocks(n_snps: int) -> list[slice]:
    """Fixed blocks, so that rounding does not depend on the number of threads."""
    return spans(n_snps, _SNPS_PER_BLOCK)


def _product(snps: np.ndarray, means: np.ndarray, coef: np.ndarray) -> np.ndarray:
    fitted = np.zeros((len(coef), snps.shape[1]), snps.dtype)
    add_fitted(snps, means, coef, fitted)
    return fitted


def _compress(design: Design) -> Design:
    """Replace many samples by p + b artificial ones that have the same cross-products."""
    p = len(design.snps)
    centred = (design.snps - design.means[:, None]) * design.training
    stacked = np.vstack([centred, design.shares]).T
    _, R = scipy.linalg.qr(stacked, mode="raw", overwrite_a=True)
    rows = np.ascontiguousarray(R.T)
    return replace(
        design,
        snps=rows[:p],
        means=np.zeros_like(design.means),
        training=np.ones_like(rows[0]),
        shares=rows[p:],
    )
