"""Find SNPs at which one population's references count the other allele.

That happens when a population was typed apart from the others, and some SNPs were read on the other
strand. Its frequency there is the mirror image of theirs, 1 - p for p, and every query that was
typed in the same way seems to descend from it.

Frequencies are compared as angles, ``2 arcsin(sqrt(p))``, on which drift and sampling have about
the same spread at every frequency. The mirror image of an angle is pi minus it.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtri

from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import informative_columns
from skancestry._solvers.panel._purebreds import is_purebred

# Smaller panels are not tested. Their SNPs were often chosen for large differences, which look like
# mirror images.
_FEWEST_SNPS = 500
# A frequency from fewer calls than this is too rough to compare.
_FEWEST_CALLS = 5
# Drift is measured at SNPs whose minor allele has at least this frequency, far from the bounds.
_COMMON = 0.2
# The probability that drift alone makes some SNP of a panel an outlier.
_FALSE_ALARMS_PER_PANEL = 0.05
# A SNP fits the mirror image if it lies within this many standard deviations of it.
_FITS_WITHIN = 2.5
# A population needs this many mirrored SNPs to be reported. One or two may well be under selection.
_FEWEST_MIRRORED = 3
# At least this fraction of a population's outliers must be mirror images. Selection leaves outliers
# of every kind, and wrong strands leave only mirror images.
_LEAST_MIRRORED_PART = 0.75
# Only SNPs above this minor allele frequency count as evidence, since any fixed difference looks
# like a mirror image.
_POLYMORPHIC = 0.02
# The EM steps that estimate the fraction of mirrored SNPs.
_EM_STEPS = 20


def find_mirrored_snps(X: Matrix, Y: np.ndarray) -> dict[int, np.ndarray]:
    """Map each population that has mirrored SNPs to the columns that are likely to be so."""
    if X.shape[1] < _FEWEST_SNPS or not X.is_dosage:
        return {}
    members = (Y.argmax(axis=1)[:, None] == np.arange(Y.shape[1])) * is_purebred(Y)[:, None] * 1.0
    own, others = _angles(members, informative_columns(X))
    spreads = {k: _spread_if_mirrored(own[k], others[k], own.size) for k in range(len(own))}
    if not (suspects := [k for k, spread in spreads.items() if spread]):
        return {}
    blocks = X.map_columns(partial(_angles, members, populations=suspects))
    own, others = np.concatenate(list(blocks), axis=2)
    return {k: _likelier_mirrored(a, b, spreads[k]) for k, a, b in zip(suspects, own, others)}


def _angles(members: np.ndarray, X: Matrix, populations: list[int] | None = None) -> np.ndarray:
    """Return each population's angles and the median of the others', (2, n_populations, n_snps)."""
    sums, n_calls = X.group_sums(members)
    frequencies = np.clip(sums / np.maximum(2 * n_calls, 1), 0, 1)
    angles = np.where(n_calls >= _FEWEST_CALLS, 2 * np.arcsin(np.sqrt(frequencies)), np.nan)
    # NaN sorts last. Leaving out a population's own angle moves the median by at most one place.
    ordered = np.pad(np.sort(angles, axis=1), ((0, 0), (0, 1)), constant_values=np.nan)
    own = angles if populations is None else angles[:, populations]
    n_others = np.maximum((n_calls >= _FEWEST_CALLS).sum(axis=1, keepdims=True) - 1, 1)
    middle = []
    for place in (n_others - 1) // 2, n_others // 2:
        at, after = (np.take_along_axis(ordered, place + step, axis=1) for step in (0, 1))
        middle.append(np.where(own > at, at, after))
    return np.stack([own.T, np.mean(middle, axis=0).T])


def _spread_if_mirrored(own: np.ndarray, others: np.ndarray, n_tests: int) -> float:
    """The standard deviation of a population's drift, or 0 unless its outliers are mirrored."""
    difference = np.abs(own - others)
    from_mirror = np.abs(own + others - np.pi)
    minor = 0.5 - np.abs(np.cos(others)) / 2
    is_common = (minor > _COMMON) & ~np.isnan(own)
    if is_common.sum() < _FEWEST_SNPS * _COMMON:
        return 0.0
    spread = float(np.median(difference[is_common]) / ndtri(0.75))
    is_far = difference > -ndtri(_FALSE_ALARMS_PER_PANEL / n_tests / 2) * spread
    is_mirrored = is_far & (from_mirror < _FITS_WITHIN * spread)
    is_shown = (is_mirrored & (minor > _POLYMORPHIC)).sum() >= _FEWEST_MIRRORED
    return spread if is_shown and is_mirrored.sum() >= _LEAST_MIRRORED_PART * is_far.sum() else 0.0


def _likelier_mirrored(own: np.ndarray, others: np.ndarray, spread: float) -> np.ndarray:
    """Fit a mixture of SNPs that scatter about the others' angle, and about its mirror image."""
    known = np.flatnonzero(~np.isnan(own + others))
    log_ratio = ((own - others) ** 2 - (own + others - np.pi) ** 2)[known] / (2 * spread**2)
    share = _FEWEST_MIRRORED / len(known)
    for _ in range(_EM_STEPS):
        share = expit(log_ratio + logit(share)).mean()
    return known[log_ratio + logit(share) > 0]
