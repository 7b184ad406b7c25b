"""A normal distribution of haplotypes for each window and population: Multimix and PCAdmix."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from skancestry._kernels import record, run_each, spans
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.windows._references import (
    Fold,
    WindowedHaplotypes,
    confusion_matrix,
    cut,
)

# The ridges that are tried, from the customary value to above an allele's greatest variance.
_RIDGES = 0.005 * 3.0 ** np.arange(5)
# Batches of this many alleles stay in the processor's cache.
_BATCH = 1 << 17


def normal_log_densities(references: np.ndarray, points: np.ndarray, ridge: float) -> np.ndarray:
    """The log density of `points`, (..., h, m), under the normal of `references`, (..., n, m).

    Its covariance is theirs plus `ridge` times the identity. A coordinate that is 0 throughout
    adds nothing, since the constant ``-m log(2 pi ridge) / 2`` is left out.
    """
    n, m = references.shape[-2:]
    mean = references.mean(axis=-2, keepdims=True)
    factor = (references - mean) * np.float32((max(n - 1, 1) * ridge) ** -0.5)
    residuals = (points - mean) * np.float32(ridge**-0.5)
    if n < m:  # Woodbury's identity gives the smaller system.
        log_root, explained = _whiten(factor @ factor.mT, residuals @ factor.mT)
        return (explained - (residuals**2).sum(axis=-1)) / 2 - log_root
    log_root, squares = _whiten(factor.mT @ factor, residuals)
    return -squares / 2 - log_root


def _whiten(gram: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return half of log det A, and r A⁻¹ rᵀ for each r of `rows`, where A = I + `gram`."""
    # NumPy has no batched triangular solve, but bordering a Cholesky factor performs one.
    n, h = gram.shape[-1], rows.shape[-2]
    bordered = np.zeros((*gram.shape[:-2], n + h, n + h))
    bordered[..., :n, :n], bordered[..., n:, :n] = gram, rows
    np.einsum("...ii->...i", bordered)[...] += np.repeat([1, 1e30], [n, h])
    root = np.linalg.cholesky(bordered)[..., :n]
    log_root = np.log(root.diagonal(axis1=-2, axis2=-1)).sum(axis=-1, keepdims=True)
    return log_root, (root[..., n:, :] ** 2).sum(axis=-1)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the span of each matrix's columns, padded with zeros."""
    basis, values, _ = np.linalg.svd(columns, full_matrices=False)
    # A smaller singular value is float32 rounding error.
    return basis * (values > 1e-5 * values[..., :1])[..., None, :]


@record
@dataclass(frozen=True, eq=False)
class GaussianWindows:
    """The references, from which each window's normal is built on the SNPs that a sample has.

    Attributes
    ----------
    references : WindowedHaplotypes
    axes : ndarray of shape (n_windows, width, n_axes) or None
        An orthonormal basis of each window's loadings, on which haplotypes are projected first.
    ridge : float
        Added to each variance.
    misfit : ndarray of shape (n_populations, n_populations) or None
        The chance that a window of the row's population fits the column's best.
    """

    references: WindowedHaplotypes
    axes: np.ndarray | None = None
    ridge: float = 0.0
    misfit: np.ndarray | None = None

    def score(self, sample: Sample, candidates: np.ndarray, windows: Windows) -> WindowScores:
        assert sample.haplotypes is not None
        points = cut(sample.haplotypes, self.references.columns)
        bounds = self.references.bounds
        groups = [np.arange(bounds[k], bounds[k + 1]) for k in candidates]
        densities = self._densities(np.arange(len(points)), points, groups)
        by_window = self._softened(densities, candidates)
        return WindowScores(candidates, by_haplotype=by_window.transpose(1, 0, 2))

    def tuned(
        self, folds: list[Fold], ridge: float | None, has_misfit: bool, n_jobs: int | None
    ) -> GaussianWindows:
        """Return the model with its ridge chosen on the `folds`, unless `ridge` gives it.

        The best ridge gives held-out windows the highest log probability of their true population.
        """
        ridges = _RIDGES if ridge is None else [ridge]
        stored = self.references.sorted()
        if not folds:
            return replace(self, references=stored, ridge=float(ridges[-1]))
        owners = self.references.owners
        truth = np.concatenate([np.tile(owners[each.test], len(each.windows)) for each in folds])
        everyone = np.arange(len(self.references.bounds) - 1)

        def attempt(number: int) -> tuple[float, GaussianWindows]:
            model = replace(self, ridge=float(ridges[number]))
            densities = np.vstack([model._held_out_densities(fold) for fold in folds])
            if has_misfit:
                counts = np.zeros((len(everyone),) * 2)
                np.add.at(counts, (truth, densities.argmax(axis=1)), 1)
                model = replace(model, misfit=confusion_matrix(counts))
            named = log_softmax(model._softened(densities, everyone), axis=1)
            return named[np.arange(len(truth)), truth].mean(), model

        _, best = max(run_each(attempt, len(ridges), n_jobs), key=lambda each: each[0])
        return replace(best, references=stored)

    def _held_out_densities(self, fold: Fold) -> np.ndarray:
        references = self.references
        groups = np.split(fold.train, np.searchsorted(fold.train, references.bounds[1:-1]))
        points = references.alleles(fold.windows, fold.test).view(np.int8)
        return self._densities(fold.windows, points, groups).reshape(-1, len(groups))

    def _densities(
        self, windows: np.ndarray, points: np.ndarray, groups: list[np.ndarray]
    ) -> np.ndarray:
        """Return the points' log densities under each group, (n_windows, n_points, n_groups).

        SNPs that a point lacks are marginalised out.
        """
        found = np.empty((*points.shape[:2], len(groups)))
        per_window = points.shape[2] * (points.shape[1] + max(map(len, groups)))
        for part in spans(len(windows), -(-_BATCH // per_window)):
            is_called = (points[part].min(axis=1, keepdims=True) >= 0).astype(np.float32)
            axes = self._called_axes(windows[part], is_called)

            def coordinates(alleles: np.ndarray) -> np.ndarray:
                return alleles * is_called if axes is None else alleles @ axes  # noqa: B023

            own = coordinates(points[part])
            for k, rows in enumerate(groups):
                theirs = coordinates(self.references.alleles(windows[part], rows))
                found[part, :, k] = normal_log_densities(theirs, own, self.ridge)
        return found

    def _called_axes(self, windows: np.ndarray, is_called: np.ndarray) -> np.ndarray | None:
        if self.axes is None:
            return None
        axes = self.axes[windows] * is_called.mT
        has_lost = (axes != self.axes[windows]).any(axis=(1, 2))
        axes[has_lost] = orthonormal(axes[has_lost])
        return axes

    def _softened(self, densities: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Mix the log densities by ``misfit``, to allow for windows that fit wrongly."""
        if self.misfit is None:
            return densities
        misfit = self.misfit[np.ix_(candidates, candidates)]
        return np.log(softmax(densities, axis=-1) @ (misfit.T / misfit.sum(axis=1)))
