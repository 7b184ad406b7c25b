"""All that a model says about some samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skancestry._solvers.panel._unexplained import Diagnoses

DEFAULT_OUTPUTS = ("unexplained", "unexplained_share", "assignment", "pedigrees", "tracts")
OUTPUTS = (*DEFAULT_OUTPUTS, "likeliest_tree", "draws", "hypotheses")


@dataclass(frozen=True)
class Assessment:
    """The result of an estimator's ``assess``. What a model does not give is None.

    Attributes
    ----------
    shares, low, high : ndarray of shape (n_samples, n_populations)
        The estimates, and the ends of their intervals. A row of ``shares`` sums to 1 with
        ``unexplained_share``.
    unexplained : ndarray of bool, of shape (n_samples,)
        Whether no mix of the references explains the sample.
    unexplained_share : ndarray of shape (n_samples,)
        The share of the genome that comes from populations that the panel lacks.
    pedigrees : list
        Each sample's posterior over family trees.
    tracts : DataFrame
        Local ancestry, a row per tract; ``sample`` is the row number in X.
    flag_score : ndarray of shape (n_samples,)
        How badly the references fit: above 1 where ``unexplained``, NaN with too few calls to tell.
    flag_reason : ndarray of str, of shape (n_samples,)
        ``"unknown_population"`` or ``"poor_calls"`` for an unexplained sample. For an explained
        one, ``"inbred"`` or empty.
    excess_homozygosity : ndarray of shape (n_samples,)
        The part that it lacks of the heterozygotes that its ancestry predicts.
    draws : list
        Each sample's joint posterior of its two copies' shares, where ``outputs`` names it.
    nearest_fit : ndarray of shape (n_samples, n_populations)
        What ``predict`` gives: the shares, with the unexplained one given to its nearest
        populations.
    unexplained_nearest : list
        The names of those populations, nearest first. Empty without an unexplained share.
    expected_error : ndarray of shape (n_samples,)
        The share of this sample's genome that ``shares`` can be expected to misassign.
    assignment : ndarray of shape (n_samples, n_populations + 1)
        If the sample is purebred, the probability that it is of each population, or last of none.
    likeliest_tree : list
        Each sample's first pedigree, or None for an older mixture, where ``outputs`` names it. It
        takes less time than ``pedigrees``.
    hypotheses : list
        What the default's ``mixture`` needs of each sample, where ``outputs`` names it.
    """

    shares: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    unexplained: np.ndarray | None = None
    unexplained_share: np.ndarray | None = None
    pedigrees: list[Any] | None = None
    tracts: pd.DataFrame | None = None
    flag_score: np.ndarray | None = None
    flag_reason: np.ndarray | None = None
    excess_homozygosity: np.ndarray | None = None
    draws: list[Any] | None = None
    nearest_fit: np.ndarray | None = None
    unexplained_nearest: list[Any] | None = None
    expected_error: np.ndarray | None = None
    assignment: np.ndarray | None = None
    likeliest_tree: list[Any] | None = None
    hypotheses: list[Any] | None = None

    @property
    def _draws_hold_unknown(self) -> bool:
        """Whether the draws allow for ancestors that the panel lacks, as the default's do."""
        return bool(self.draws) and self.unexplained_share is not None


def with_diagnoses(found: Assessment, diagnoses: Diagnoses | None) -> Assessment:
    """Add the flag, if the model has one."""
    if diagnoses is None:
        return found
    return replace(
        found,
        unexplained=diagnoses.score > 1,
        flag_score=diagnoses.score,
        flag_reason=diagnoses.reason,
        excess_homozygosity=diagnoses.excess_homozygosity,
    )


def join_assessments(parts: Sequence[Assessment]) -> Assessment:
    """One assessment from those of consecutive blocks of samples."""
    joined: dict[str, Any] = {}
    starts = np.cumsum([0, *(len(part.shares) for part in parts)])
    for name, first in vars(parts[0]).items():
        values = [getattr(part, name) for part in parts]
        if isinstance(first, pd.DataFrame):
            shifted = [t.assign(sample=t["sample"] + start) for t, start in zip(values, starts)]
            joined[name] = pd.concat(shifted, ignore_index=True)
        elif isinstance(first, list):
            joined[name] = [item for value in values for item in value]
        elif first is not None:
            joined[name] = np.concatenate(values)
    return Assessment(**joined)
