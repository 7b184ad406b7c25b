"""The error to expect of a model, and how far its intervals must widen, from held-out crosses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from skancestry._kernels import record
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.validation._breeding import KINDS_OF_CROSS, OLD, TREES

PUREBREDS, RECENT_CROSSES, OLD_MIXTURES = "purebreds", "recent crosses", "old mixtures"
# One round of crosses for `calibrate`.
TRIAL_KINDS = (*TREES[:1] * 2, *KINDS_OF_CROSS, *[f"{OLD}{age}" for age in (10, 20, 50, 100)] * 2)
# What held-out crosses show on most panels, for a posterior that cannot be tried on any.
UNTESTED_SD = 0.02
# The confidence level of the intervals that are validated.
TESTED_LEVEL = 0.95
_Z = ndtri((1 + TESTED_LEVEL) / 2)
MIN_TESTED_SHARE = 0.02
# The few old crosses can all fall inside a trial model's intervals, which are wider than the final
# model's. So this part of their error always counts as unseen, and none looks less old than this.
_OLD_FLOOR, _LEAST_OLD = 0.5, 0.4


@record
@dataclass(frozen=True, eq=False)
class Validation:
    """Each held-out cross's misassigned share, and the mean for each kind of sample.

    ``interval_sd`` is the error beyond the model's own intervals, in a recent cross and in an old
    mixture. It is the same for every share: the largest errors are ancestors that were put at 0.
    """

    errors: np.ndarray
    expected_errors: dict[str, float]
    interval_sd: np.ndarray

    @classmethod
    def untested(cls, interval_sd: float) -> Validation:
        return cls(np.empty(0), {}, np.full(2, interval_sd))

    def sd(self, posterior: Posterior) -> float:
        """The standard deviation to add to one sample's shares."""
        variance = np.interp(posterior.old_mixture_probability(), [0, 1], self.interval_sd**2)
        return float(np.sqrt(variance))

    def interval(self, posterior: Posterior, level: float) -> np.ndarray:
        """The low and the high ends, (2, n_populations)."""
        shares = posterior.shares()
        extra = ndtri((1 + level) / 2) * self.sd(posterior)
        # The crosses had every SNP. At worst all their error was noise, which grows so with fewer.
        extra /= np.sqrt(posterior.information)
        reach = np.hypot(posterior.interval(level) - shares, extra)
        return np.clip([shares - reach[0], shares + reach[1]], 0, 1)


def calibrate(
    posteriors: Sequence[Posterior], truth: np.ndarray, kinds: Sequence[str]
) -> Validation:
    """Compare the `posteriors` of crosses of these `kinds` with their true shares."""
    shares = np.array([each.shares() for each in posteriors])
    low, high = np.stack([each.interval(TESTED_LEVEL) for each in posteriors], axis=1)
    errors, expected = measure_errors(posteriors, truth, kinds)
    groups = np.array([group_of(kind) for kind in kinds])
    reach = np.where(truth < shares, shares - low, high - shares)
    needed = np.sqrt(np.maximum((truth - shares) ** 2 - reach**2, 0))
    is_tested = truth > MIN_TESTED_SHARE
    is_old = groups == OLD_MIXTURES
    sds = [_least_sd(needed[rows][is_tested[rows]]) for rows in (~is_old, is_old)]
    looks_old = np.array([each.old_mixture_probability() for each in posteriors])[:, None]
    if not looks_old.any():
        # The model cannot tell them apart, so one width must serve both.
        sds = [max(sds)] * 2
    elif is_old.any():
        # An old mixture gets its width only as far as it looks old. One that looks recent is
        # beyond the reach of any width, and would only widen the others'.
        if (is_seen := is_old & (looks_old[:, 0] >= _LEAST_OLD)).any():
            is_old = is_seen
        rest = np.maximum(needed**2 - (1 - looks_old) * (_Z * sds[0]) ** 2, 0)
        scaled = np.sqrt(rest / np.maximum(looks_old, _LEAST_OLD))
        sds[1] = max(
            _least_sd(scaled[is_old][is_tested[is_old]]), _OLD_FLOOR * errors[is_old].mean()
        )
    return Validation(errors, expected, np.array(sds))


def measure_errors(
    posteriors: Sequence[Posterior], truth: np.ndarray, kinds: Sequence[str]
) -> tuple[np.ndarray, dict[str, float]]:
    """Each cross's misassigned share, and the mean to expect in each group of `kinds`."""
    errors = 1 - np.minimum(truth, [each.nearest_fit() for each in posteriors]).sum(axis=1)
    errors, groups = np.maximum(errors, 0), np.array([group_of(kind) for kind in kinds])
    # A few purebreds can all be right by luck, but their posteriors still show the risk.
    risks = np.array([each.expected_error() or 0.0 for each in posteriors])
    expected = {
        group: float(max(errors[groups == group].mean(), risks[groups == group].mean()))
        for group in (PUREBREDS, RECENT_CROSSES, OLD_MIXTURES)
        if group in groups
    }
    return errors, expected


def group_of(kind: str) -> str:
    return (
        OLD_MIXTURES if kind.startswith(OLD) else PUREBREDS if kind == TREES[0] else RECENT_CROSSES
    )


def _least_sd(needed: np.ndarray) -> float:
    """The one that would cover a new share at the tested level, by the conformal rank."""
    if not len(needed):
        return 0.0
    rank = min(int(np.ceil(TESTED_LEVEL * (len(needed) + 1))), len(needed))
    return float(np.sort(needed)[rank - 1] / _Z)
