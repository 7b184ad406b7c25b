"""Samples as least-squares mixes of the populations' means, from inner products alone.

All that is needed of a sample is one small matrix: the inner products, over its calls, of the
populations' deviations, a variance column, and its own deviation, in that order. Taking a
reference's family out of the means is an update of rank two to that matrix.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skancestry._kernels import Matrix, jit, run_each, single_threaded_blas, spans
from skancestry._solvers._simplex import descend, minimize_quadratic
from skancestry._solvers.panel._design import Design, symmetric_products
from skancestry._solvers.panel._means import PopulationMeans

# The four vectors of `Mixes.products`. The first is the best-fitting mix of the means.
MIX = 0
# The mix that the sample's label names.
LABEL = 1
# The variance column.
VARIANCE = 2
# The sample's own deviation.
SAMPLE = 3
# SNPs with a smaller mean dosage of the minor allele are left out. At a frequency under 5%, a wrong
# call outweighs the signal.
MIN_MEAN_DOSAGE = 0.1
# If fewer SNPs than this are reliable, all that vary are used.
_MIN_SNPS_TO_CHOOSE = 200
# The most iterations of the correction for the means' sampling noise.
_MAX_CORRECTIONS = 20
# That correction has converged once no share changes by this much.
_SETTLED = 0.02
# Up to this fraction of missing calls are treated as average SNPs, which saves a Gram matrix for
# the sample and moves a sum by about 0.2%.
_AVERAGED_GAPS = 0.01
# That shortcut needs at least this many SNPs.
_MIN_SNPS_TO_AVERAGE = 4096
# A block of samples has about this many calls or inner products, so that it stays in the cache.
_BLOCK_ENTRIES = 1 << 19


@dataclass(frozen=True)
class Mixes:
    """Each sample's best ``shares``, and sums over its ``n_calls`` calls.

    The sums are corrected for the means' sampling noise. ``products``, (n, 4, 4), are the inner
    products among the vectors `MIX`, `LABEL`, `VARIANCE` and `SAMPLE`. ``within`` and ``between``
    are the variances within and between the mix's populations. ``noise`` is the variance of the
    mix's mean as a fraction of ``within``, and ``label_noise`` is that of the label's mean.
    """

    shares: np.ndarray
    products: np.ndarray
    within: np.ndarray
    between: np.ndarray
    noise: np.ndarray
    label_noise: np.ndarray
    n_calls: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[Mixes]) -> Mixes:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))

    def distance(self, first: int, second: int) -> np.ndarray:
        """The squared distance between two of the vectors."""
        products = self.products
        return (
            products[:, first, first] + products[:, second, second] - 2 * products[:, first, second]
        )


def reliable_columns(populations: PopulationMeans, is_dosage: bool) -> np.ndarray:
    """Return the well-typed, common SNPs, shuffled so that any first few are a fair sample."""
    # A population without calls at a SNP has a deviation of exactly zero.
    n_known = np.count_nonzero(populations.deviations, axis=1)
    varies = (n_known > 0) | (populations.variance > 0)
    chosen = varies & (n_known == n_known.max())
    if is_dosage:
        chosen &= np.abs(populations.center - 1) < 1 - MIN_MEAN_DOSAGE
    columns = np.flatnonzero(chosen if chosen.sum() >= _MIN_SNPS_TO_CHOOSE else varies)
    return np.random.default_rng(0).permutation(columns).astype(np.int32)


class MeanMixture:
    """Fits samples as mixes of the populations' means, at the SNPs `columns`.

    ``noise`` is the means' covariance per unit of variance. The variance column is one minus the
    mean for dosages, and otherwise the standard deviation.
    """

    def __init__(
        self, populations: PopulationMeans, columns: np.ndarray, noise: np.ndarray, is_dosage: bool
    ) -> None:
        self.center = populations.center[columns]
        self.noise = noise
        self.is_dosage = is_dosage
        variance = 1 - self.center if is_dosage else np.sqrt(populations.variance[columns])
        # Single precision is ample for dosages, whereas other numbers may be of any size.
        parts = populations.deviations.take(columns, axis=0), variance[:, None]
        dtype = np.float32 if is_dosage else np.float64
        self.basis: np.ndarray = np.hstack(parts, dtype=dtype)
        self.gram = (self.basis.T @ self.basis).astype(np.float64)

    def fit(self, X: Matrix) -> Mixes:
        """The mix of each row of X, which has just the mixture's SNPs."""
        (n, p), n_calls = X.shape, X.call_counts()
        own = np.empty((n, len(self.gram) + 1))
        own[:, :-1] = X.rough_dot(self.basis, self.center)
        for part in self._blocks(n):
            deviations = self._deviations(X.take(rows=part))[0]
            own[part, -1] = np.vecdot(deviations, deviations)

        def solve(rows: np.ndarray, grams: np.ndarray, scale: np.ndarray) -> Mixes:
            labels = np.zeros((len(rows), len(self.noise)))
            return self._solve(grams, scale, own[rows], self.noise[None], labels, n_calls[rows])

        is_averaged = n_calls >= p * (1 - _AVERAGED_GAPS * (p >= _MIN_SNPS_TO_AVERAGE))
        averaged = np.flatnonzero(is_averaged)
        others = np.flatnonzero(~is_averaged)
        parts = [solve(averaged, self.gram[None], n_calls[averaged] / p)] if len(averaged) else []
        for rows in (others[part] for part in self._blocks(len(others))):
            parts.append(solve(rows, self._grams(X.take(rows=rows).missing()), np.ones(len(rows))))
        places = np.argsort(np.append(averaged, others))
        return Mixes(*(values[places] for values in vars(Mixes.join(parts)).values()))

    def fit_held_out(self, X: Matrix, design: Design, rows: np.ndarray) -> Mixes:
        """Fit the given `rows` of the references X, each with its family left out of the means."""
        blocks, n_calls = [rows[part] for part in self._blocks(len(rows))], X.call_counts()
        with single_threaded_blas():
            parts = run_each(lambda i: self._held_out(X, design, blocks[i], n_calls), len(blocks))
        return Mixes.join(parts)

    def _held_out(self, X: Matrix, design: Design, block: np.ndarray, n_calls: np.ndarray) -> Mixes:
        basis = self.basis
        deviations, missing = self._deviations(X.take(rows=block))
        products = np.empty((len(block), len(self.gram) + 1, len(self.gram) + 1))
        products[:, :-1, :-1], labels = self._grams(missing), design.Y[block]
        products[:, -1, :-1] = products[:, :-1, -1] = deviations @ basis
        products[:, -1, -1] = np.vecdot(deviations, deviations)
        # Take the inner products of the family's summed residuals with each vector, and with
        # themselves.
        residual = np.column_stack([-labels, np.zeros(len(block)), np.ones(len(block))])
        along = np.matmul(products, residual[..., None])[..., 0]
        square = (along * residual).sum(axis=1)
        if len(kin := np.flatnonzero(design.sizes[design.units[block]] > 1)):
            sums = self._family_residuals(X, design, block[kin]) * ~missing[kin]
            along[kin, :-1], along[kin, -1] = sums @ basis, np.vecdot(sums, deviations[kin])
            square[kin] = np.vecdot(sums, sums)
        pull, noise = design.without_families(block)
        shift = np.column_stack([pull, np.zeros((len(block), 2))])
        products -= symmetric_products(shift, along - shift * square[:, None] / 2)
        grams = products[:, :-1, :-1].copy()
        own = products[:, -1]
        return self._solve(grams, np.ones(len(block)), own, noise, labels, n_calls[block])

    def _family_residuals(self, X: Matrix, design: Design, rows: np.ndarray) -> np.ndarray:
        basis = self.basis
        units, index = np.unique(design.units[rows], return_inverse=True)
        members = np.flatnonzero(np.isin(design.units, units))
        sums, counts = X.take(rows=members).group_sums(1.0 * (design.units[members, None] == units))
        means = self.center + design.shares[units].astype(basis.dtype) @ basis[:, :-1].T
        return (sums.T - counts.T * means).astype(basis.dtype)[index]

    def _blocks(self, n: int) -> list[slice]:
        return spans(n, max(8, _BLOCK_ENTRIES // max(len(self.basis), self.gram.size)))

    def _deviations(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        deviations = X.to_array(self.basis.dtype)
        missing = np.isnan(deviations)
        deviations -= self.center.astype(deviations.dtype)
        deviations[missing] = 0
        return deviations, missing

    def _grams(self, missing: np.ndarray) -> np.ndarray:
        """The basis' inner products over each row's calls."""
        grams = np.repeat(self.gram[None], len(missing), axis=0)
        for row in np.flatnonzero(missing.any(axis=1)):
            is_mostly_called = 2 * np.count_nonzero(missing[row]) < len(self.basis)
            fewer = self.basis.compress(missing[row] == is_mostly_called, axis=0)
            gram = fewer.T @ fewer
            grams[row] = self.gram - gram if is_mostly_called else gram
        return grams

    def _solve(
        self,
        grams: np.ndarray,
        scale: np.ndarray,
        own: np.ndarray,
        noise: np.ndarray,
        labels: np.ndarray,
        n_calls: np.ndarray,
    ) -> Mixes:
        """Solve for each row's shares, and reduce its inner products to a `Mixes`.

        A row's inner products are its ``scale`` times ``grams``, with ``own`` as the last row and
        column. ``grams`` and ``noise`` hold one matrix for each row, or one for all.
        """
        (n, b) = labels.shape
        scale = scale[:, None]
        own = own.astype(float)
        squares = scale * np.einsum("ikk->ik", grams)[:, :b]
        within = np.repeat(scale * grams[:, b, b, None], b, axis=1)
        # Under Hardy-Weinberg the variance is half the sum of 1 - (1 - mean)². The means' sampling
        # noise biases that downward, which the divisor corrects.
        if self.is_dosage:
            homozygosity = within - 2 * scale * grams[:, b, :b] + squares
            within = n_calls[:, None] - homozygosity
            within /= 2 - np.minimum(np.einsum("ikk->ik", noise), 1)
        root = np.sqrt(np.maximum(within, 0))
        shares = np.zeros((n, b))
        _corrected_shares(
            grams, own / scale, np.ascontiguousarray(noise), root / scale**0.5, shares
        )
        squares = squares - np.einsum("ikk->ik", noise) * root**2

        vectors = np.zeros((n, 3, b + 1))
        small = np.empty((n, 4, 4))
        vectors[:, MIX, :b] = shares
        vectors[:, LABEL, :b] = labels
        vectors[:, VARIANCE, b] = 1
        small[:, :3, :3] = scale[..., None] * _forms(vectors, grams)
        small[:, SAMPLE, :3] = small[:, :3, SAMPLE] = np.vecdot(vectors, own[:, None, :-1])
        small[:, SAMPLE, SAMPLE] = own[:, -1]
        mixes = vectors[:, :2, :b]
        forms = _forms(np.concatenate([mixes, mixes * root[:, None]], axis=1), noise)
        small[:, :2, :2] -= forms[:, 2:, 2:]
        noises = np.einsum("ikk->ik", forms[:, :2, :2])
        between = np.maximum(np.vecdot(shares, squares) - small[:, MIX, MIX], 0)
        within = np.vecdot(shares, root**2) + 1e-9
        return Mixes(shares, small, within, between, noises[:, MIX], noises[:, LABEL], n_calls)


def _forms(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """V M Vᵀ for each row's vectors, in a single product where all have one matrix."""
    images = vectors.reshape(len(matrices), -1, vectors.shape[2]) @ matrices
    return images.reshape(vectors.shape) @ vectors.mT


@jit
def _corrected_shares(
    grams: np.ndarray,
    targets: np.ndarray,
    noises: np.ndarray,
    roots: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Write to `shares` the least-squares shares, corrected for the means' sampling noise.

    Subtracting the noise from the Gram matrix can make the problem non-convex, so it enters the
    linear term by fixed-point iteration.
    """
    n, b = shares.shape
    linear = np.empty(b)
    for i in range(n):
        gram = grams[i % len(grams)]
        noise = noises[i % len(noises)]
        root = roots[i]
        for step in range(_MAX_CORRECTIONS):
            for k in range(b):
                linear[k] = targets[i, k]
            for m in range(b):
                if shares[i, m] > 0:
                    for k in range(b):
                        linear[k] += noise[m, k] * root[k] * (root[m] * shares[i, m])
            found = (
                descend(gram, linear, shares[i].copy())
                if step
                else minimize_quadratic(gram, linear)
            )
            change = 0.0
            for k in range(b):
                change = max(change, abs(found[k] - shares[i, k]))
                shares[i, k] = found[k]
            if change < _SETTLED:
                break
