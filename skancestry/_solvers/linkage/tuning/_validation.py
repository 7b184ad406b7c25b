"""Try the linkage model on held-out crosses of every kind and age."""

from __future__ import annotations

from itertools import chain

import numpy as np

from skancestry._kernels import run_each
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage.summaries._posterior import DrawnPosterior
from skancestry._solvers.linkage.tuning._trial import LinkageTrial, samples_of
from skancestry._solvers.validation._calibration import (
    MIN_TESTED_SHARE,
    TESTED_LEVEL,
    TRIAL_KINDS,
    Validation,
    measure_errors,
)

# Each of `TRIAL_KINDS` is bred so many times.
_N_ROUNDS = 3
# The values of ``LinkageModel.scatter`` that are tried.
_SCATTERS = (0.0, 0.01, 0.02, 0.03, 0.045, 0.06, 0.08)


def validate(trials: list[LinkageTrial], n_jobs: int | None) -> tuple[Validation, float]:
    """The errors to expect, and ``LinkageModel.scatter``."""
    kinds = [list(TRIAL_KINDS * _N_ROUNDS)[turn :: len(trials)] for turn in range(len(trials))]
    bred = [trial.split.crosses(own, trial.rng) for trial, own in zip(trials, kinds)]
    tasks = [(trial, each) for trial, own in zip(trials, bred) for each in samples_of(own.matrix)]

    def read(number: int) -> DrawnPosterior:
        trial, sample = tasks[number]
        return trial.reader(Sample(sample.calls), number).summary()

    truth = np.concatenate([each.shares for each in bred])
    posteriors = run_each(read, len(tasks), n_jobs)
    errors, expected = measure_errors(posteriors, truth, list(chain(*kinds)))
    return Validation(errors, expected, np.zeros(2)), least_scatter(
        posteriors, truth, trials[0].rng
    )


def least_scatter(
    posteriors: list[DrawnPosterior], truth: np.ndarray, rng: np.random.Generator
) -> float:
    """The least scatter at which the intervals miss no more true shares than chance allows.

    A share that is the same in every draw does not count, since no scatter would widen it.
    """
    allowed = 1 - TESTED_LEVEL
    for scatter in _SCATTERS:
        ends = [each.scattered(scatter, rng).interval(TESTED_LEVEL) for each in posteriors]
        low, high = np.stack(ends, axis=1)
        is_tested = (truth > MIN_TESTED_SHARE) & (high - low > 1e-6)
        n_missed = np.count_nonzero(is_tested & ((truth < low) | (truth > high)))
        n_expected = allowed * np.count_nonzero(is_tested)
        if n_missed <= n_expected + np.sqrt(n_expected) / 2:
            break
    return scatter
