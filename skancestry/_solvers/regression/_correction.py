"""Fit the calibration for new, unrelated samples from the references' held-out predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._folds import is_sole_family
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.regression._calibration import Calibration, calibrate
from skancestry._solvers.regression._references import References, unit_sums

# Heterozygosity is measured on at most this many SNPs, which give it to about 2%.
_SNPS_FOR_HETEROZYGOSITY = 4096
# However noisy a population's only family is, it keeps this fraction of its signal.
_LEAST_KEPT = 0.1
# The relative standard deviation of the signal that sampling theory says a sole family loses.
_THEORY_SD = 0.25
# The floor on the noise, relative to the signal, where it cannot be measured. Inbred founders have
# no sampling noise, but SNPs sample their descendants' genomes unevenly.
_LEAST_NOISE = 0.05
# The relationship of full sibs, at which the noise inflation is capped. Closer relatives are
# replicates of one line, whose descendants are no more distant.
_FULL_SIBS = 0.5


def fit_correction(
    references: References,
    held_out: np.ndarray,
    parts: np.ndarray,
    crosses: np.ndarray,
    populations: PopulationMeans,
    raw: Callable[[Matrix], np.ndarray],
) -> Calibration:
    """Fit the calibration from the held-out predictions of references and crosses.

    ``held_out`` has the references' rows, and then those of crosses with the shares ``crosses``.
    Rows with the same code in ``parts`` were held out together. ``raw`` is the fitted model's raw
    prediction.
    """
    X = references.X
    Y = references.Y
    of_crosses = np.ones(len(crosses))
    weights = np.append(references.weights, of_crosses)
    # Each fold's model centred X on its own training rows. Shift its predictions to the whole
    # panel's mean.
    sums = unit_sums(weights[:, None] * np.nan_to_num(held_out), parts)
    held_out = held_out - sums / weights.sum()

    # A reference's signal is proportional to its call rate, so scale it up to complete calls.
    main = Y.argmax(axis=1)
    n_calls = X.call_counts()
    held_out[: len(Y)] *= max(np.count_nonzero(references.centered.n_calls), 1) / n_calls[:, None]
    votes = _relative(n_calls, main) ** 2 * references.weights / references.weights.mean()
    # Relatives share their errors, so a whole family has the weight of one animal.
    votes /= np.bincount(references.units)[references.units]
    votes[references.is_singleton] = 0
    found = calibrate(held_out, np.vstack([Y, crosses]), np.append(votes, of_crosses))

    is_single = np.count_nonzero(Y, axis=0) == 1
    is_sole = is_single.copy()
    is_sole[main[is_sole_family(main, references.families.codes) & (Y.max(axis=1) == 1)]] = True
    if not is_sole.any():
        return found
    response = np.linalg.lstsq(Y, np.concatenate(list(X.map_rows(raw))))[0]
    return _with_sole_families(found, references, populations, response, is_sole, is_single)


def _relative(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value over the largest of its group."""
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, values)
    return values / largest[groups]


def _with_sole_families(
    found: Calibration,
    references: References,
    populations: PopulationMeans,
    response: np.ndarray,
    is_sole: np.ndarray,
    is_single: np.ndarray,
) -> Calibration:
    """Correct the populations that have one animal or one family, which cannot be held out.

    A model learns the noise of a population's mean as if it were signal, and a new animal lacks
    that noise. Its size follows from the heterozygosity, so an inbred founder loses nothing.
    """
    Y = references.Y
    deviations = populations.deviations.astype(float)
    deviations -= deviations.mean(axis=1, keepdims=True)
    inverse = np.linalg.pinv(deviations.T @ deviations, 1e-10, hermitian=True)
    # The inverse's diagonal is one over a mean's squared distance from any mix of the others.
    closeness = np.maximum(np.diag(inverse), 1e-300)
    signal = inverse @ response / closeness[:, None]
    n = Y.sum(axis=0)
    effective = references.families.weights @ Y
    noise = _variances(references, populations, is_sole) * closeness

    # The populations that could be held out show how much signal this model loses per unit of that
    # noise.
    strength = 1.0
    if (predicted := (noise / effective)[~is_sole].sum()) > 0:
        shown = np.diag(response - found.confusion) / np.maximum(np.diag(signal), 1e-300)
        strength = max(np.clip(shown, 0, 1)[~is_sole].sum() / predicted, 1)
    # Relatives were held out one by one, which has already shown the noise that they do not share.
    relationship = np.where(is_single, 1, (n / effective - 1) / np.maximum(n - 1, 1))
    kept = np.clip(1 - noise * relationship, 0, 1) ** strength
    lost = is_sole * (1 - np.maximum(kept, _LEAST_KEPT))
    confusion = np.where(is_single[:, None], response, found.confusion) - lost[:, None] * signal
    if found.is_measured:
        shared = np.minimum(relationship, _FULL_SIBS) * is_sole
        inflation = 1 / (1 - np.average(shared, weights=n * ~is_single + 1e-9))
    # The noise was not measured, so guess it in proportion to the signal.
    else:
        inflation = (
            max(lost.mean(), _LEAST_NOISE) * np.sum(confusion**2) / np.sum(found.confusion**2)
        )
    return replace(
        found,
        confusion=confusion,
        noise=found.noise * max(inflation, 1e-24),
        slope_variance=np.where(is_single, 0, found.slope_variance) + (_THEORY_SD * lost) ** 2,
    )


def _variances(
    references: References, populations: PopulationMeans, is_sole: np.ndarray
) -> np.ndarray:
    """Each population's variance among unrelated members, summed over the SNPs.

    Under random mating that is its heterozygosity. The populations with several families tell
    how much more it is, as among inbred lines or where X is not genotypes.
    """
    X, Y = references.X, references.Y
    heterozygosity = np.zeros(Y.shape[1])
    if X.is_dosage:
        step = -(-X.shape[1] // _SNPS_FOR_HETEROZYGOSITY)
        some = X.take(columns=slice(None, None, step))
        counts = np.concatenate(list(some.map_rows(_heterozygotes)))
        rates = counts / np.maximum(some.call_counts(), 1)
        heterozygosity = rates @ Y / Y.sum(axis=0) * np.count_nonzero(references.centered.n_calls)
    if is_sole.all():
        return heterozygosity
    usual = np.average(heterozygosity[~is_sole], weights=Y.sum(axis=0)[~is_sole])
    return heterozygosity + max(populations.variance.sum() - usual, 0)


def _heterozygotes(X: Matrix) -> np.ndarray:
    values = X.to_array(np.float32)
    return np.nansum(values * (2 - values), axis=1)
