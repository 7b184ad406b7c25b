"""Add the haplotypes of a cohort's confident tracts to the references'.

A tract is short, so each new donor is a patchwork. It follows one teacher for as long as that
teacher's tract lasts, and then takes up another. Where there is none, it repeats a reference.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.cohort._frequencies import FEWEST_TEACHERS, MOST_PER_REFERENCE
from skancestry._solvers.cohort._lessons import Lesson
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.phasing._donor_panel import DonorPanel

# There are as many new pairs of donors as this part of the windows can fill.
_FILLED_PART = 0.25


def with_donors(
    model: LinkageModel, windows: Windows, lessons: list[Lesson], rng: np.random.Generator
) -> LinkageModel:
    """The model with the donors of these `lessons`, of which the first are preferred."""
    lessons = [lesson for lesson in lessons if lesson.haplotypes is not None]
    if not model.donors or len(lessons) < FEWEST_TEACHERS:
        return model
    sites, old = np.flatnonzero(np.asarray(model.copied_snps)), model.donors
    origins = np.array([lesson.origins for lesson in lessons])
    haplotypes, window_of = np.array([each.haplotypes for each in lessons]), windows.of_snps[sites]
    donors = DonorPanel.pack(
        _extended(old.alleles(k), haplotypes, origins == k, window_of)
        for k in range(len(old.sizes))
    )
    confusion = model.population_confusion
    if confusion is not None:
        # More donors match anyone's haplotypes more often.
        confusion = confusion * np.maximum(donors.sizes, 1) / np.maximum(old.sizes, 1)
        confusion /= confusion.sum(axis=1, keepdims=True)
    dealt = donors.dealt(windows.places[sites], rng)
    return replace(model, donors=dealt, population_confusion=confusion)


def _extended(
    references: np.ndarray, haplotypes: np.ndarray, is_own: np.ndarray, window_of: np.ndarray
) -> np.ndarray:
    """One population's donors. `is_own` says which teachers have it in each window."""
    if np.count_nonzero(is_own.any(axis=1)) < FEWEST_TEACHERS:
        return references
    n_filled = int(np.quantile(is_own.sum(axis=0), 1 - _FILLED_PART))
    n_pairs = min(n_filled, MOST_PER_REFERENCE * len(references) // 2)
    if not n_pairs:
        return references
    teachers = _followed(is_own, n_pairs)[:, window_of]
    taught = haplotypes[teachers, :, np.arange(len(window_of))].mT.reshape(2 * n_pairs, -1)
    repeated = references[np.arange(2 * n_pairs) % len(references)]
    return np.vstack([references, np.where(np.repeat(teachers, 2, axis=0) < 0, repeated, taught)])


@jit
def _followed(is_own: np.ndarray, n_pairs: int) -> np.ndarray:
    """The teacher that each new pair of donors follows in each window, or -1."""
    n_teachers, n_windows = is_own.shape
    followed, now = np.empty((n_pairs, n_windows), np.int32), np.full(n_pairs, -1, np.int32)
    is_taken = np.zeros(n_teachers, np.bool_)
    for window in range(n_windows):
        teacher = 0
        for pair in range(n_pairs):
            if now[pair] >= 0 and not is_own[now[pair], window]:
                is_taken[now[pair]], now[pair] = False, -1
            while now[pair] < 0 and teacher < n_teachers:
                if is_own[teacher, window] and not is_taken[teacher]:
                    now[pair], is_taken[teacher] = teacher, True
                teacher += 1
            followed[pair, window] = now[pair]
    return followed
