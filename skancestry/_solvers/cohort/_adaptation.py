"""Adapt the linkage model to a cohort, without scoring any sample against what it taught.

The teachers are dealt into folds, with each family in one. Each fold has a model that only the
other folds have taught. A sample is read by the model of the teacher that is most like it, which
is itself, its duplicate or its closest relative.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skancestry._kernels import run_each
from skancestry._solvers.cohort._donors import with_donors
from skancestry._solvers.cohort._frequencies import Alleles
from skancestry._solvers.cohort._hypotheses import Hypotheses
from skancestry._solvers.cohort._lessons import (
    Fingerprints,
    Lesson,
    families_of,
    lesson_of,
    without_duplicates,
)
from skancestry._solvers.cohort._prior import learn_prior, suspicions
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._problem import Problem
from skancestry._solvers.linkage._reader import LinkageReader
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior
from skancestry._solvers.panel._families import Families

_N_FOLDS = 5
# A cohort teaches through at most so many of its samples, and so many of their calls.
_MOST_TEACHERS = 600
_MOST_CALLS = 100_000_000
# A teacher gives no alleles if an ancestor that the panel lacks is likelier than this.
_MOST_DOUBT = 0.2


def choose_teachers(n_samples: int, n_snps: int, seed: int) -> np.ndarray:
    """The rows of a cohort that teach, in order."""
    count = min(_MOST_TEACHERS, max(_MOST_CALLS // n_snps, _N_FOLDS))
    return np.sort(np.random.default_rng(seed).choice(n_samples, min(count, n_samples), False))


@dataclass(frozen=True)
class Folds:
    """Each fold's model, and each teacher's fold. They hold teachers' calls, and are not saved."""

    models: list[LinkageModel]
    fingerprints: Fingerprints
    of_teachers: np.ndarray

    def of(self, sample: Sample) -> int:
        """The fold whose model may read this sample."""
        return int(self.of_teachers[self.fingerprints.nearest(sample)])


class FoldReader:
    """Reads each sample under its fold's model. Threads share it."""

    def __init__(self, folds: Folds, windows: Windows, n_iter: int | str) -> None:
        self.folds = folds
        self.readers = [LinkageReader(model, windows, n_iter) for model in folds.models]

    def __call__(self, sample: Sample, seed: int) -> LinkagePosterior:
        return self.readers[self.folds.of(sample)](sample, seed)

    def pose(self, sample: Sample) -> Problem:
        return self.readers[self.folds.of(sample)].pose(sample)


def adapt(
    model: LinkageModel,
    windows: Windows,
    teachers: Sequence[Callable[[], Sample]],
    seed: int,
    n_iter: int | str,
    n_jobs: int | None,
) -> tuple[LinkageModel, Folds | None]:
    """The model that all have taught, and the folds. Each of the `teachers` loads a sample."""
    reader = LinkageReader(model, windows, n_iter)

    def study(number: int) -> Lesson | None:
        sample = teachers[number]()
        return lesson_of(reader, reader(sample, sample.seed(seed)))

    if not (lessons := [each for each in run_each(study, len(teachers), n_jobs) if each]):
        return model, None
    return _teach(model, windows, without_duplicates(lessons), seed, n_jobs)


def _teach(
    model: LinkageModel, windows: Windows, lessons: list[Lesson], seed: int, n_jobs: int | None
) -> tuple[LinkageModel, Folds]:
    prints = Fingerprints([lesson.calls for lesson in lessons])
    families = families_of(lessons, prints, len(model.frequencies))
    folds = _deal(families, lessons)
    hypotheses = Hypotheses.join([lesson.hypotheses for lesson in lessons])
    usual, bounds = model.prior_expectations, windows.bounds
    alleles = Alleles(lessons, model.frequencies, bounds if windows.is_linked else bounds[[0, -1]])

    doubt = suspicions(hypotheses, families.weights, usual)
    is_trusted = (doubt < _MOST_DOUBT) & [lesson.has_true_calls for lesson in lessons]
    drifts = alleles.drifts(families.weights * is_trusted, folds)

    def without(fold: int) -> LinkageModel:
        weights = families.weights * (folds != fold)
        taught = replace(
            model,
            expectations=learn_prior(hypotheses, weights, usual),
            frequencies=alleles.frequencies(weights * is_trusted, drifts),
        )
        # The least related teachers give their haplotypes first.
        order = np.argsort(-weights, kind="stable")
        donors = [lessons[row] for row in order if weights[row] and is_trusted[row]]
        return with_donors(taught, windows, donors, np.random.default_rng(seed))

    *models, whole = run_each(without, folds.max() + 2, n_jobs)
    return whole, Folds(models, prints, folds)


def _deal(families: Families, lessons: list[Lesson]) -> np.ndarray:
    """Each teacher's fold. The families of one population go to the folds in turn."""
    main = np.array([lesson.populations[0] for lesson in lessons])
    firsts, sizes = np.unique(families.codes, return_index=True, return_counts=True)[1:]
    order = np.lexsort((-sizes, main[firsts]))
    return (np.argsort(order) % _N_FOLDS)[families.codes]
