"""Shrink each population's allele frequencies towards what related populations predict."""

from collections.abc import Iterator

import numpy as np

from skancestry._kernels import spans

# Allele frequencies are kept this far from 0 and 1, so that every likelihood is finite.
MIN_FREQUENCY = 1e-5
# The prior is fitted on at most this many evenly spaced SNPs.
_MAX_SNPS_FOR_PRIOR = 20_000
# With fewer varying SNPs than this, no prior is fitted.
_MIN_SNPS_FOR_PRIOR = 4
# The frequencies are updated this many SNPs at a time, to bound memory.
_BLOCK = 4096
# The weights that are tried for shrinking the populations' covariance towards its diagonal.
_RIDGES = (0.001, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
# A linear prediction can leave (0, 1), so it is clipped to keep at least this fraction of each
# allele's mean frequency.
_KEPT_OF_MEAN = 0.25
# The least strength of the prior, in alleles.
_MIN_STRENGTH = 0.5
# A population with less than this fraction of the panel's diversity is an inbred line.
_MAX_DIVERSITY_OF_LINE = 0.1
# An inbred line's prior is negligible, so it keeps its own alleles and uses the prior only where it
# has no call.
_STRENGTH_FOR_LINE = 1e-3
# If the same populations all lack this fraction of the SNPs, they were typed on another chip.
_MIN_PART_OF_CHIP = 0.02
# A chip's own SNPs must also number at least this many.
_MIN_SNPS_OF_CHIP = 50


def shrink(
    observed: np.ndarray, n_alleles: np.ndarray, prior_weight: float | np.ndarray = 1.0
) -> None:
    """Replace the observed frequencies and allele counts, (b, p), by the posterior's, in place.

    SNPs that some populations lack get a prior of their own, since fewer populations predict less
    well. ``prior_weight`` multiplies the prior's fitted strength. It is one number, or one for each
    population.
    """
    is_typed = n_alleles > 0
    is_varying = np.ptp(observed, axis=0) > 0
    if is_varying.sum() < _MIN_SNPS_FOR_PRIOR:
        return
    is_complete = is_varying & is_typed.all(axis=0)
    used = _spaced(is_complete if is_complete.sum() >= _MIN_SNPS_OF_CHIP else is_varying)
    weights, strength = _fit_prior(observed[:, used], n_alleles[:, used])
    is_left = np.ones(observed.shape[1], bool)
    for typed, on_chip in _chips(is_typed):
        own_weights = np.eye(len(weights))
        own_strength = strength.copy()
        if (on_chip & is_varying).sum() >= _MIN_SNPS_FOR_PRIOR:
            at = np.ix_(typed, _spaced(on_chip & is_varying))
            own_weights[np.ix_(typed, typed)], own_strength[typed] = _fit_prior(
                observed[at], n_alleles[at]
            )
        # The untyped populations predict one another too, so they are solved together.
        coupling = np.eye((~typed).sum()) - weights[np.ix_(~typed, ~typed)]
        own_weights[~typed] = np.linalg.solve(coupling, weights[~typed] * typed)
        _update(observed, n_alleles, own_weights, prior_weight * own_strength, on_chip)
        is_left &= ~on_chip
    _update(observed, n_alleles, weights, prior_weight * strength, is_left)


def _spaced(is_usable: np.ndarray) -> np.ndarray:
    columns = np.flatnonzero(is_usable)
    return columns[:: -(-len(columns) // _MAX_SNPS_FOR_PRIOR)]


def _chips(is_typed: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each chip, a mask of the populations that have its SNPs and a mask of those."""
    needed = max(_MIN_SNPS_OF_CHIP, _MIN_PART_OF_CHIP * is_typed.shape[1])
    if (~is_typed.all(axis=0)).sum() < needed:
        return
    bits = np.ascontiguousarray(np.packbits(is_typed, axis=0).T).view(f"V{-(-len(is_typed) // 8)}")
    _, firsts, pattern, sizes = np.unique(
        bits.ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    for chip in np.flatnonzero(sizes >= needed):
        typed = is_typed[:, firsts[chip]]
        if typed.any() and not typed.all():
            yield typed, pattern == chip


def _update(
    observed: np.ndarray,
    n_alleles: np.ndarray,
    weights: np.ndarray,
    strength: np.ndarray,
    is_wanted: np.ndarray,
) -> None:
    for part in spans(observed.shape[1], _BLOCK):
        if is_wanted[part].any():
            own, counts = observed[:, part], n_alleles[:, part]
            prior_alleles = (strength[:, None] * is_wanted[part]).astype(np.float32)
            counts += prior_alleles
            own += (
                (_predict(weights.astype(np.float32), own) - own)
                * prior_alleles
                / np.maximum(counts, 1e-9)
            )


def _fit_prior(observed: np.ndarray, n_alleles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights that predict each population from the others, and the prior's strengths."""
    observed = observed.astype(np.float64)
    mean = observed.mean(axis=0)
    scale = 1 / np.maximum(mean * (1 - mean), MIN_FREQUENCY)
    deviations = (observed - mean) * np.sqrt(scale)
    # Cross-validate the weights between two halves of the SNPs, since with few SNPs they overfit.
    halves = [slice(0, None, 2), slice(1, None, 2)]
    covariances = [deviations[:, half] @ deviations[:, half].T for half in halves]

    def held_out_error(ridge: float) -> float:
        error = np.zeros(len(observed))
        for train, test in (covariances, covariances[::-1]):
            contrast = np.eye(len(observed)) - _kriging_weights(train, ridge)
            error += (contrast @ test * contrast).sum(axis=1)
        return float(np.log(np.maximum(error, 1e-12)).sum())

    ridge = min(_RIDGES, key=held_out_error)
    departure, room = np.zeros((2, len(observed)))
    for half, covariance in zip(halves, covariances[::-1]):
        own, counts = observed[:, half], n_alleles[:, half]
        predicted = _predict(_kriging_weights(covariance, ridge), own)
        noise = own * (1 - own) / np.maximum(counts - 1, 1)
        departure += (((own - predicted) ** 2 - noise) * (counts > 0)) @ scale[half]
        room += (predicted * (1 - predicted) * (counts > 0)) @ scale[half]

    weights = _kriging_weights(covariances[0] + covariances[1], ridge)
    # A prediction's error is at least the sampling noise of the frequencies that it is made from.
    least = weights**2 @ (1 / np.maximum(n_alleles.mean(axis=1), 1))
    drift = np.maximum(departure / np.maximum(room, 1e-12), least)
    strength = np.maximum(1 / drift - 1, _MIN_STRENGTH)
    diversity = (observed * (1 - observed) * (n_alleles > 0)).sum(axis=1)
    is_line = diversity < _MAX_DIVERSITY_OF_LINE * ((n_alleles > 0) @ (mean * (1 - mean)))
    return weights, np.where(is_line, _STRENGTH_FOR_LINE, strength)


def _kriging_weights(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """Return the matrix whose row k predicts population k from the others, and sums to one."""
    variances = np.diag(covariance) + 1e-6 * covariance.trace()
    precision = np.linalg.inv((1 - ridge) * covariance + ridge * np.diag(variances))
    # The frequency that all populations share is unknown, so it is integrated out.
    totals = precision.sum(axis=1)
    precision -= np.outer(totals, totals) / totals.sum()
    return np.eye(len(precision)) - precision / np.diag(precision)[:, None]


def _predict(weights: np.ndarray, observed: np.ndarray) -> np.ndarray:
    mean = observed.mean(axis=0)
    return np.clip(weights @ observed, _KEPT_OF_MEAN * mean, 1 - _KEPT_OF_MEAN * (1 - mean))
