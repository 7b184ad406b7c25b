"""Whether calls that come without allele names count the alleles that the references did.

Where the other allele is counted, a sample is homozygous for an allele that is rare in every
population. A real outgroup has such alleles too, but mostly as a heterozygote, unless it is also
short of heterozygotes everywhere else. Several samples together show much fewer such columns.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._kernels import Matrix, record

# SNPs to choose among, and to choose: they measure a rate to about 2%.
_MAX_CANDIDATES, _MAX_CHOSEN = 4096, 512
_MIN_CHOSEN = 30
_MAX_RARE_FREQUENCY = 0.2
# Allowed for wrong calls, and for the rare alleles that even an inbred outgroup has fixed.
_TOLERATED_RATE, _MAX_FIXED = 0.05, 0.3
# In shuffled columns the rare alleles have a frequency of a half; drift leaves them well below.
_MAX_FREQUENCY = 0.36
_EVEN_WITHIN = 0.05
_STANDARD_ERRORS = 4
# Samples with under half of the references' diversity may have drifted to any fixed difference.
_MIN_SAMPLES, _MIN_DIVERSITY = 4, 0.5
# Short of that, drift fixes fewer rare alleles than half of those that it leaves midway.
_FIXED, _MIDWAY, _FIXED_PER_MIDWAY, _TOLERATED_FIXED = 0.85, (0.35, 0.75), 0.5, 0.01
# Parts of the common SNPs whose counted allele is the major one: once a few samples have left a
# file that counts its minor alleles, and at the least in any one of its populations.
_STRAY_MAJOR, _USUAL_MAJOR = 0.02, 0.1
# Fewer frequencies than this can fail to cross a half by chance.
_MIN_CROSSINGS = 10


@record
@dataclass(frozen=True, eq=False)
class AlleleCoding:
    """SNPs at which one allele is ``rare`` in all populations, and ``common`` ones to compare.

    ``is_counted`` tells whether the rare allele is the counted one. ``tilt`` is how far the rare
    allele's frequency follows the counted one's at the common SNPs, once columns are shuffled.
    ``folded`` has the common SNPs' frequencies, if the references count their own minor
    alleles throughout, or their major ones.
    """

    rare: np.ndarray
    is_counted: np.ndarray
    common: np.ndarray
    tilt: float
    folded: np.ndarray | None = None

    @classmethod
    def fit(cls, X: Matrix, Y: np.ndarray) -> AlleleCoding | None:
        """None where too few SNPs have a rare allele to tell by."""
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
            rare = rare[highest[rare] <= _MAX_RARE_FREQUENCY]  # One population stands apart.
        if len(rare) < _MIN_CHOSEN:
            return None
        common = np.sort(np.argsort(-minor, kind="stable")[:count])
        is_even = abs(mean[common].mean() - 0.5) < _EVEN_WITHIN
        tilt = float(is_even * np.mean(np.sign(0.5 - mean[rare])))
        pooled = sums[known[common]].sum(axis=1) / sizes[known[common]].sum(axis=1) / 2
        folded = pooled if _is_folded(pooled, frequencies[common]) else None
        return cls(step * known[rare], mean[rare] < 0.5, step * known[common], tilt, folded)

    def read(self, X: Matrix) -> Matrix:
        """The rare and then the common columns, which the two tests take."""
        return X.take(columns=np.append(self.rare, self.common)).load()

    def contradicts(self, some: Matrix) -> np.ndarray:
        """Whether each row has more rare alleles, or homozygotes for them, than any genome."""
        rare, common = np.split(some.calls(), [len(self.rare)], axis=1)
        n = np.maximum((rare >= 0).sum(axis=1), 1)
        homozygous = (rare == 2 * self.is_counted).sum(axis=1) / n
        # A pseudocount, so that a sample without any heterozygote is allowed the most.
        heterozygous = ((rare == 1).sum(axis=1) + 2) / n + 0.02
        n_common = np.maximum((common >= 0).sum(axis=1), 1)
        outbred = np.clip(2 * (common == 1).sum(axis=1) / n_common, 0.01, 1)
        # At inbreeding F and frequency f, homozygotes are (F / (1 - F) + f) / 2 of heterozygotes.
        # Twice that is allowed.
        expected = heterozygous * (1 / outbred - 1 + _MAX_RARE_FREQUENCY)
        limit = _TOLERATED_RATE + np.minimum(expected, _MAX_FIXED)
        frequency = homozygous + (rare == 1).sum(axis=1) / (2 * n)
        frequency -= self.tilt * np.where(common >= 0, common - 1, 0).sum(axis=1) / (2 * n_common)
        n_alleles = (1 + outbred) / (1 / n + self.tilt**2 / n_common)
        return (n >= _MIN_CHOSEN) & (
            _exceeds(homozygous, limit, n) | _exceeds(frequency, _MAX_FREQUENCY, n_alleles)
        )

    def contradicts_together(self, some: Matrix) -> bool:
        """Whether the rows' allele frequencies show what no row does alone."""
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
    """Whether frequencies that differ this much should have crossed a half, and have not.

    PLINK 1 counts each file's own minor allele, so two files disagree at common SNPs alone.
    """
    room = np.sign(0.5 - reference.mean()) * (0.5 - np.stack([reference, query]))
    shifts = np.sort(np.abs(query - reference))
    expected = np.sum(1 - np.searchsorted(shifts, room[0], "right") / len(shifts)) / 2
    allowed = min(_STRAY_MAJOR * len(query), (expected - _MIN_CROSSINGS) / 4)
    return bool((room < 0).sum() < allowed)


def _exceeds(rate: Any, limit: Any, n: Any) -> np.ndarray:
    return rate > limit + _STANDARD_ERRORS * np.sqrt(limit * (1 - limit) / n)
