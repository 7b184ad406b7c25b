"""The one rule for references that belie their labels, which `fit` and `check_panel` share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from skancestry._kernels import Matrix, digest, remember
from skancestry._solvers.panel._design import Design
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._mean_mixture import (
    LABEL,
    MIX,
    SAMPLE,
    MeanMixture,
    Mixes,
    reliable_columns,
)
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.panel._purebreds import is_purebred
from skancestry._solvers.panel._resolution import held_out_log_likelihoods

MISLABELLED, CROSSBRED, OUTLYING = "mislabelled", "crossbred", "outlying"
_FALSE_ALARMS_PER_PANEL = 0.05
# Parts of the own share of a population's median reference. A backcross has 3/4.
_CROSSBRED_BELOW = 0.8
_MISLABELLED_BELOW = 0.25
_OUTLYING_DEVIATIONS = 3
# The noise that is taken off a mean of few references varies by this part, with their inbreeding.
_DOUBT_OF_NOISE = 0.2


@dataclass(frozen=True)
class Suspects:
    """Rows of doubtful references, the worst first, with their problems and held-out shares."""

    rows: np.ndarray
    problems: np.ndarray
    shares: np.ndarray

    @property
    def mislabelled(self) -> np.ndarray:
        return np.sort(self.rows[self.problems == MISLABELLED])


def find_suspects(X: Matrix, Y: np.ndarray, families: Families) -> Suspects:
    """Fit each reference as a mix of the populations, with its family left out.

    It is a suspect if it gets far less of its own population than the others of its label do, on
    evidence that stands out in the panel. It is mislabelled only if another population is also
    decisively likelier than its own. X holds the panel's `informative_columns`.
    """
    key, Y = None, np.ascontiguousarray(Y)
    if fingerprint := X.fingerprint():  # The fit command asks twice: to fit, and to report.
        key = "suspects", fingerprint, digest(Y), digest(families.codes), digest(families.weights)
    return remember(key, partial(_find_suspects, X, Y, families))


def _find_suspects(X: Matrix, Y: np.ndarray, families: Families) -> Suspects:
    populations, is_dosage = population_means(X, Y), X.is_dosage
    columns = np.sort(reliable_columns(populations, is_dosage))
    X = X.take(columns=columns)
    design = Design(Y, families, max(X.call_counts().mean(), 1) / max(len(columns), 1))
    rows = design.testable_rows()
    if len(rows) == 0 or len(columns) == 0:
        return Suspects(np.empty(0, int), np.empty(0, str), Y[:0])
    mixes = MeanMixture(populations, columns, design.noise, is_dosage).fit_held_out(X, design, rows)

    agreement = np.minimum(mixes.shares, Y[rows]).sum(axis=1)
    stands_out = _stands_out(mixes)
    main = Y[rows].argmax(axis=1)
    typical = pd.Series(agreement).groupby(main).transform("median").to_numpy()
    # Where half of a population disagrees with the rest, nothing says which half is wrong.
    is_settled = (np.bincount(main, stands_out) < np.bincount(main) / 2)[main]
    relative = agreement / np.maximum(typical, 1e-9)
    problems = np.where(relative < _MISLABELLED_BELOW, MISLABELLED, CROSSBRED)
    # Relatives that resemble no other population may be a distinct line of their own.
    is_line = (families.weights[rows] < 1) & _is_far_from_every_mix(mixes)
    problems = np.where(is_line | ~is_settled, OUTLYING, problems)
    found = np.flatnonzero(stands_out & (relative < _CROSSBRED_BELOW))
    found = found[np.argsort(relative[found], kind="stable")]
    if is_dosage and len(accused := found[problems[found] == MISLABELLED]):
        problems[accused[_could_be_as_labelled(X, Y, families, rows[accused])]] = OUTLYING
    return Suspects(rows[found], problems[found], mixes.shares[found])


def _could_be_as_labelled(
    X: Matrix, Y: np.ndarray, families: Families, rows: np.ndarray
) -> np.ndarray:
    """Whether each of `rows` may be a true purebred that lies in the overlap of two populations.

    The chance that another population is t times as likely as the true one is at most 1 / t. So
    among all the references and populations, chance alone seldom gives odds above the limit here.
    """
    others = np.setdiff1d(np.arange(len(Y)), rows)
    if not Y[others].any(axis=0).all():
        return np.ones(len(rows), bool)
    scores = held_out_log_likelihoods(X, Y, families, others, rows)
    lead = scores.max(axis=1) - scores[np.arange(len(rows)), Y[rows].argmax(axis=1)]
    return is_purebred(Y[rows]) & (lead < np.log(Y.size / _FALSE_ALARMS_PER_PANEL))


def _stands_out(mixes: Mixes) -> np.ndarray:
    """Whether the best shares fit far better than the label's, by the panel's standards."""
    gain = mixes.distance(SAMPLE, LABEL) - mixes.distance(SAMPLE, MIX)
    doubt = _DOUBT_OF_NOISE * (mixes.noise + mixes.label_noise) * mixes.within
    variance = mixes.within * (1 + mixes.label_noise) / np.maximum(mixes.n_calls, 1)
    evidence, least = np.sqrt(np.maximum([gain, gain - doubt], 0) / variance)
    middle, upper = np.quantile(evidence, [0.5, 0.75])
    # Evidence is in standard errors of unlinked SNPs, so it varies by at least one.
    deviation = max((upper - middle) / ndtri(0.75), 1)
    return least > middle - ndtri(_FALSE_ALARMS_PER_PANEL / len(evidence)) * deviation


def _is_far_from_every_mix(mixes: Mixes) -> np.ndarray:
    residual = mixes.distance(SAMPLE, MIX) / mixes.within
    middle, upper = np.quantile(residual, [0.5, 0.75])
    return residual > middle + _OUTLYING_DEVIATIONS * (upper - middle) / ndtri(0.75)
