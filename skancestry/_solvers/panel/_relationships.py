"""How closely the members of one population are related, with no allele frequencies assumed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from skancestry._kernels import jit

# A pair counts as unrelated if their shared calls hold less than this fraction of the variance.
_MIN_OVERLAP = 0.01
# If the median pair has this relationship, nearly that of half sibs, most pairs are relatives.
_MIN_MEDIAN_OF_FAMILY = 0.2
# The error that the genome's halves show is multiplied by this, since animals also differ in
# inbreeding.
_MARGIN = 1.5


@dataclass(frozen=True)
class RelationshipScale:
    """The scale of relationships in a population, set by what its unrelated members look like.

    A relationship is 1 for duplicates, 1/2 for full sibs or a parent and its offspring, and 1/4
    for half sibs. It is one minus a pair's squared distance over that of an unrelated pair: the
    median pair, or twice the heterozygosity if that is more, as in KING (Manichaikul et al.
    2010). The latter detects a population that is one family, but needs outbred calls.

    ``noise`` is the standard error of a relationship at all the SNPs.
    """

    center: np.ndarray
    variance: np.ndarray
    are_calls: bool
    distance: float = 1.0
    mismatch: float = 1.0
    noise: float = np.inf

    @classmethod
    def fit(cls, values: np.ndarray, are_calls: bool) -> tuple[RelationshipScale, np.ndarray]:
        """Return the scale of two or more rows, with NaN for missing, and their relationships."""
        center, variance, fourth = _moments(np.ascontiguousarray(values))
        # The variance of a squared difference is twice the fourth moment plus twice the squared
        # variance.
        scatter = np.sqrt(2 * np.maximum(fourth, 3 * variance**2).sum() + 2 * variance @ variance)

        sums = cls(center, variance, are_calls)._pair_sums(values, values)
        distance, heterozygosity, overlap = sums
        pairs = np.tri(len(values), k=-1, dtype=bool) & (overlap > _MIN_OVERLAP)
        if not pairs.any():
            return cls(center, variance, are_calls), np.zeros(pairs.shape)
        apart, hets = distance[pairs], heterozygosity[pairs]
        ordered = np.sort([apart, hets, apart + hets])
        last = len(apart) - 1
        typical, outbred, mismatch = ordered[:, last // 2]
        unrelated = max(typical, outbred, 1e-12)
        # SNPs in LD are noisier than their number suggests. So the noise is also measured from the
        # pairs that are further apart than the median, a tail that relatives do not affect.
        unlinked = scatter / variance.sum()
        far_tail = ordered[0, int(0.84 * last)] - typical
        if typical < (1 - _MIN_MEDIAN_OF_FAMILY) * outbred:
            # If most pairs are relatives, that tail overstates the noise. The disagreement between
            # the genome's halves measures it instead.
            half = values[:, : -(-values.shape[1] // 2)]
            scale = cls(center[: half.shape[1]], variance[: half.shape[1]], False)
            gaps = np.abs(scale._pair_sums(half, half)[0] - distance)[pairs]
            far_tail = min(far_tail, _MARGIN * np.median(gaps) / ndtri(0.75))
        noise = max(unlinked, far_tail) / unrelated
        scale = cls(center, variance, are_calls, unrelated, max(mismatch, 2 * outbred), noise)
        return scale, scale._from_sums(*sums)

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The relationship of each row of ``first`` with each of ``second``."""
        return self._from_sums(*self._pair_sums(first, second))

    def _from_sums(
        self, distance: np.ndarray, heterozygosity: np.ndarray, overlap: np.ndarray
    ) -> np.ndarray:
        related = 1 - distance / self.distance
        if self.are_calls:
            # Among inbred animals, outbred ones are close in distance without sharing more alleles.
            # So cap the relationship by allele sharing.
            by_alleles = 2 * (1 - (distance + heterozygosity) / max(self.mismatch, 1e-12))
            related = np.minimum(related, by_alleles + 2 * self.noise)
        if overlap.min() >= 1:
            return related.clip(-1, 1)
        # Shrink the relationship of a pair with few shared calls by three times their extra
        # standard error.
        doubt = 3 * self.noise * (np.maximum(overlap, _MIN_OVERLAP) ** -0.5 - 1)
        related = np.where(related > 0, np.maximum(related - doubt, 0), related)
        return np.where(overlap > _MIN_OVERLAP, np.clip(related, -1, 1), 0)

    def _pair_sums(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each pair's squared distance, heterozygotes and overlap, over their shared calls.

        The first two are per unit of variance at those calls. The overlap is the fraction of the
        total variance that lies there.
        """
        total = max(self.variance.sum(), 1e-20)
        if second is first and not np.isnan(first).any():
            deviations = first - self.center
            gram = deviations @ deviations.T / total
            own = gram.diagonal()
            hets = self.are_calls * (first == 1).sum(axis=1) / total
            overlap = np.full(gram.shape, float(total > 1e-20))
            return np.maximum(own[:, None] + own - 2 * gram, 0), hets[:, None] + hets, overlap
        left = self._parts(first)
        right = left if second is first else self._parts(second)
        (a, called_a, het_a), (b, called_b, het_b) = left, right
        shared = np.maximum((called_a * self.variance) @ called_b.T, 1e-30)

        def at_shared_calls(of_first: np.ndarray, of_second: np.ndarray) -> np.ndarray:
            sums = of_first @ called_b.T
            return sums + (sums.T if second is first else called_a @ of_second.T)

        distance = at_shared_calls(a**2, b**2) - 2 * (a @ b.T)
        heterozygotes = at_shared_calls(het_a, het_b)
        return np.maximum(distance, 0) / shared, heterozygotes / shared, shared / total

    def _parts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        is_called = ~np.isnan(values)
        return (
            _zero_if_nan(values - self.center),
            is_called.astype(values.dtype),
            self._heterozygotes(values),
        )

    def _heterozygotes(self, values: np.ndarray) -> np.ndarray:
        return (values == 1).astype(values.dtype) if self.are_calls else np.zeros_like(values)


@jit
def _moments(values: np.ndarray) -> np.ndarray:
    """Each column's mean, variance and fourth central moment, over its calls."""
    n_calls = np.zeros_like(values[0])
    moments = np.zeros((3, values.shape[1]), values.dtype)
    mean, variance, fourth = moments[0], moments[1], moments[2]
    zero, one = values.dtype.type(0), values.dtype.type(1)
    for i in range(len(values)):
        for j in range(len(mean)):
            is_called = values[i, j] == values[i, j]
            n_calls[j] += one if is_called else zero
            mean[j] += values[i, j] if is_called else zero
    for j in range(len(mean)):
        mean[j] /= max(n_calls[j], one)
    for i in range(len(values)):
        for j in range(len(mean)):
            deviation = values[i, j] - mean[j] if values[i, j] == values[i, j] else zero
            variance[j] += deviation * deviation
            fourth[j] += (deviation * deviation) * (deviation * deviation)
    for j in range(len(mean)):
        variance[j] /= max(n_calls[j] - one, one)
        fourth[j] /= max(n_calls[j], one)
    return moments


def _zero_if_nan(values: np.ndarray) -> np.ndarray:
    values[np.isnan(values)] = 0
    return values
