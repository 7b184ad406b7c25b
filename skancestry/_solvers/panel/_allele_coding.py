"""Check whether calls without allele names count the same alleles as the references did.

Where the other allele is counted, a sample is homozygous for an allele that is rare in every
population. A real outgroup has such alleles too, but mostly as a heterozygote, unless it is also
short of heterozygotes everywhere else. Several samples together can reveal a much smaller number of
swapped columns than one can.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._kernels import Matrix, record

# The tested SNPs are chosen among at most this many, evenly spaced.
_MAX_CANDIDATES = 4096
# At most this many rare SNPs are chosen, and as many common ones. They measure a rate to about 2%.
_MAX_CHOSEN = 512
# No test is made with fewer SNPs than this.
_MIN_CHOSEN = 30
# An allele counts as rare up to this frequency.
_MAX_RARE_FREQUENCY = 0.2
# The rate of rare homozygotes that any sample is allowed, for genotyping errors.
_TOLERATED_RATE = 0.05
# The most that is allowed on top of that, for the rare alleles that an inbred outgroup has fixed.
_MAX_FIXED = 0.3
# The limit on a sample's mean frequency of the rare alleles. In shuffled columns it is a half,
# while drift leaves it well below.
_MAX_FREQUENCY = 0.36
# The counted allele is taken to be chosen without regard to frequency if its mean at the common
# SNPs is this close to a half.
_EVEN_WITHIN = 0.05
# A rate must exceed its limit by this many standard errors.
_STANDARD_ERRORS = 4
# The joint test uses the SNPs with at least this many calls.
_MIN_SAMPLES = 4
# It needs this fraction of the references' diversity. Samples with less may have drifted to any
# fixed difference.
_MIN_DIVERSITY = 0.5
# A rare allele counts as fixed in the samples at this frequency.
_FIXED = 0.85
# It counts as midway in this range of frequencies.
_MIDWAY = (0.35, 0.75)
# Drift fixes at most this many rare alleles for each that it leaves midway.
_FIXED_PER_MIDWAY = 0.5
# This further fraction of fixed alleles is always tolerated.
_TOLERATED_FIXED = 0.01
# A file that counts its minor alleles is "folded". Once a few samples have been removed from it,
# the counted allele may still be the major one at this fraction of the common SNPs.
_STRAY_MAJOR = 0.02
# Within each single population of a folded file, it is the major one at more than this fraction.
_USUAL_MAJOR = 0.1
# The test for separate folding needs more expected crossings of one half than this. Fewer can fail
# to occur by chance.
_MIN_CROSSINGS = 10


@record
@dataclass(frozen=True, eq=False)
class AlleleCoding:
    """SNPs at which one allele is ``rare`` in all populations, and ``common`` ones to compare.

    ``is_counted`` tells whether the rare allele is the counted one. ``tilt`` is the slope of the
    rare alleles' mean frequency on that of the counted alleles at the common SNPs, in a sample
    whose columns are shuffled. ``folded`` has the common SNPs' frequencies, if the references count
    their own minor alleles throughout, or their major ones.
    """

    rare: np.ndarray
    is_counted: np.ndarray
    common: np.ndarray
    tilt: float
    folded: np.ndarray | None = None

    @classmethod
    def fit(cls, X: Matrix, Y: np.ndarray) -> AlleleCoding | None:
        """Choose the SNPs to test by, or return None if too few have a rare allele."""
        step = -(-X.shape[1] // _MAX_CANDIDATES)
        main = Y.argmax(axis=1)
        some = X if step == 1 else X.take(columns=slice(None, None, step))
        sums, sizes = some.group_sums(1.0 * (main[:, None] == np.unique(main)))
        known = np.flatnonzero(sizes.all(axis=1))
        frequencies = sums[known] / sizes[known] / 2
        mean = frequencies.mean(axis=1)
        minor = np.minimum(mean, 1 - mean)
        of_rare = np.where(mean[:, None] < 0.5, frequencies, 1 - frequencies)
        highest = of_rare.max(axis=1)
        count = min(max(len(known) // 4, 2 * _MIN_CHOSEN), _MAX_CHOSEN)
        rare = np.sort(np.argsort(minor + highest, kind="stable")[:count])
        rare = rare[minor[rare] <= _MAX_RARE_FREQUENCY]
        if of_rare[rare].sum(axis=0).max() > _MAX_RARE_FREQUENCY * len(rare):
            # One population carries many of these alleles, so keep only those that are rare in
            # every one.
            rare = rare[highest[rare] <= _MAX_RARE_FREQUENCY]
        if len(rare) < _MIN_CHOSEN:
            return None
        common = np.sort(np.argsort(-minor, kind="stable")[:count])
        is_even = abs(mean[common].mean() - 0.5) < _EVEN_WITHIN
        tilt = float(is_even * np.mean(np.sign(0.5 - mean[rare])))
        pooled = sums[known[common]].sum(axis=1) / sizes[known[common]].sum(axis=1) / 2
        folded = pooled if _is_folded(pooled, frequencies[common]) else None
        return cls(step * known[rare], mean[rare] < 0.5, step * known[common], tilt, folded)

    def read(self, X: Matrix) -> Matrix:
        """Return the rare and then the common columns of X, which the two tests take."""
        return X.take(columns=np.append(self.rare, self.common)).load()

    def contradicts(self, some: Matrix) -> np.ndarray:
        """Return whether each row has more rare alleles or rare homozygotes than is plausible."""
        rare, common = np.split(some.calls(), [len(self.rare)], axis=1)
        n = np.maximum((rare >= 0).sum(axis=1), 1)
        homozygous = (rare == 2 * self.is_counted).sum(axis=1) / n
        # The pseudocount gives a sample without any heterozygote the largest allowance.
        heterozygous = ((rare == 1).sum(axis=1) + 2) / n + 0.02
        n_common = np.maximum((common >= 0).sum(axis=1), 1)
        outbred = np.clip(2 * (common == 1).sum(axis=1) / n_common, 0.01, 1)
        # At inbreeding F and allele frequency f, the ratio of homozygotes to heterozygotes is (F /
        # (1 - F) + f) / 2. Twice that is allowed.
        expected = heterozygous * (1 / outbred - 1 + _MAX_RARE_FREQUENCY)
        limit = _TOLERATED_RATE + np.minimum(expected, _MAX_FIXED)
        frequency = homozygous + (rare == 1).sum(axis=1) / (2 * n)
        frequency -= self.tilt * np.where(common >= 0, common - 1, 0).sum(axis=1) / (2 * n_common)
        n_alleles = (1 + outbred) / (1 / n + self.tilt**2 / n_common)
        return (n >= _MIN_CHOSEN) & (
            _exceeds(homozygous, limit, n) | _exceeds(frequency, _MAX_FREQUENCY, n_alleles)
        )

    def contradicts_together(self, some: Matrix) -> bool:
        """Return whether the rows' joint allele frequencies contradict the references' coding."""
        n_calls, mean, _ = some.column_moments()
        rare, common = np.split(mean / 2, [len(self.rare)])
        n_rare, n_common = np.split(n_calls, [len(self.rare)])
        rare = np.where(self.is_counted, rare, 1 - rare)[n_rare >= _MIN_SAMPLES]
        if (n_common > 0).sum() < _MIN_CHOSEN:
            return False
        common = common[n_common > 0]
        diversity = np.mean(4 * common * (1 - common))
        if len(rare) >= _MIN_CHOSEN and diversity > _MIN_DIVERSITY:
            midway = np.mean((rare >= _MIDWAY[0]) & (rare < _MIDWAY[1]))
            limit = _TOLERATED_FIXED + _FIXED_PER_MIDWAY * midway
            if _exceeds(np.mean(rare >= _FIXED), limit, len(rare)):
                return True
        if self.folded is None or not diversity:
            return False
        return _are_folded_apart(self.folded[n_common > 0], common)


def _is_folded(pooled: np.ndarray, by_population: np.ndarray) -> bool:
    """Whether the pooled frequencies lie to one side of a half, though no population's do."""
    side = np.sign(0.5 - pooled.mean())
    if np.mean(side * (pooled - 0.5) > 0) > _STRAY_MAJOR:
        return False
    return bool((side * (by_population - 0.5) > 0).mean(axis=0).min() > _USUAL_MAJOR)


def _are_folded_apart(reference: np.ndarray, query: np.ndarray) -> bool:
    """Return whether the query was folded separately: too few frequencies have crossed a half.

    PLINK 1 counts each file's own minor allele, so two files disagree at common SNPs alone.
    """
    room = np.sign(0.5 - reference.mean()) * (0.5 - np.stack([reference, query]))
    shifts = np.sort(np.abs(query - reference))
    expected = np.sum(1 - np.searchsorted(shifts, room[0], "right") / len(shifts)) / 2
    allowed = min(_STRAY_MAJOR * len(query), (expected - _MIN_CROSSINGS) / 4)
    return bool((room < 0).sum() < allowed)


def _exceeds(rate: Any, limit: Any, n: Any) -> np.ndarray:
    return rate > limit + _STANDARD_ERRORS * np.sqrt(limit * (1 - limit) / n)
